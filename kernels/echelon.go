package kernels

import "slices"

// An EchelonPlan says what [Echelon] clears and where it stops, and takes what it finds.
type EchelonPlan struct {
	// Scales are the sizes of the columns in the caller's units.
	Scales []float64
	// Negligible is the length up to which the rest of a column is cleared.
	Negligible float64
	// EvenSpread ends the work once the scales of the columns that have a rest are within that ratio.
	EvenSpread float64

	// Steps is the number of rows that were finished.
	Steps int
	// Live holds the scales of the columns that then had a rest, and zeros for the others.
	Live []float64
}

// Echelon overwrites the column-major M, of full row rank and with columns of about length 1, with QᵀM. That is the R of a pivoted
// QR, with the columns left in their places. It takes first those that are longest in M·diag(scales), and clears the rest of a column
// once that is negligible. So a long column that repeats others is expressed by them alone, and its noise outweighs no short one.
func Echelon(team *Team, m Matrix[float64], plan *EchelonPlan) {
	n := m.Cols
	p := pivotedQR{
		team: team, a: m, both: Reflectors[float64]{v: m}, negligible: plan.Negligible,
		order: make([]int, n), heights: make([]int, n),
		squares: make([]float64, n), rests: make([]float64, n), checked: make([]float64, n), work: make([]float64, n),
	}
	for j, scale := range plan.Scales {
		if scale > 0 {
			p.squares[j] = 1
		}
	}
	p.start()
	p.measureRests(0, 0)
	plan.Steps, plan.Live = 0, p.liveScales(plan.Scales)
	for plan.Steps < m.Rows && spreadExceeds(plan.Live, plan.EvenSpread) {
		plan.Steps = p.eliminatePanel(plan.Steps, plan.Scales)
		plan.Live = p.liveScales(plan.Scales)
	}
	for j, rest := range p.rests {
		if rest == 0 {
			clear(m.column(j)[p.heights[j]:])
		}
	}
	for j := range n {
		for p.order[j] != j {
			p.swapColumns(j, p.order[j])
		}
	}
}

// liveScales returns the scales of the columns that have a rest, and zero for the others.
func (p *pivotedQR) liveScales(scales []float64) []float64 {
	live := make([]float64, len(scales))
	for j, column := range p.order {
		if p.rests[j] > 0 {
			live[column] = scales[column]
		}
	}
	return live
}

// spreadExceeds reports whether the largest size is more than so many times another that is not zero.
func spreadExceeds(sizes []float64, ratio float64) bool {
	largest := slices.Max(sizes)
	return slices.ContainsFunc(sizes, func(size float64) bool { return size > 0 && ratio*size < largest })
}
