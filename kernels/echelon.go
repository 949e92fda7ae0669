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
	const mostSingly = 1 << 10 // entries, up to which a panel would not repay its setting up
	n := m.Cols
	indices, room := make([]int, 2*n), make([]float64, 5*n)
	p := pivotedQR{
		team: team, a: m, both: Reflectors[float64]{v: m, tau: room[4*n:]}, negligible: plan.Negligible,
		order: indices[:n], heights: indices[n:],
		squares: room[:n], rests: room[n : 2*n], checked: room[2*n : 3*n], work: room[3*n : 4*n],
	}
	for j, scale := range plan.Scales {
		if scale > 0 {
			p.squares[j] = 1
		}
	}
	p.start()
	p.measureRests(0, 0)
	plan.Steps, plan.Live = 0, make([]float64, n)
	p.findLive(plan)
	for plan.Steps < m.Rows && spreadExceeds(plan.Live, plan.EvenSpread) {
		if m.Rows*n <= mostSingly {
			plan.Steps = p.eliminateBest(plan.Steps, plan.Scales)
		} else {
			plan.Steps = p.eliminatePanel(plan.Steps, plan.Scales)
		}
		p.findLive(plan)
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

// eliminateBest is eliminatePanel for the best candidate alone.
func (p *pivotedQR) eliminateBest(rank int, lengths []float64) int {
	var room [2]candidate
	p.swapColumns(rank, p.candidates(room[:0], lengths)[0].column)
	v := p.a.column(rank)[rank:]
	var beta float64
	beta, p.both.tau[rank] = microFor[float64]().reflector(v)
	p.reflectRest(rank)
	v[0], p.rests[rank], p.heights[rank] = beta, 0, rank+1
	p.measureRange(rank, rank+1, rank+1, p.a.Cols)
	return rank + 1
}

// findLive renews the plan's Live.
func (p *pivotedQR) findLive(plan *EchelonPlan) {
	for j, column := range p.order {
		plan.Live[column] = 0
		if p.rests[j] > 0 {
			plan.Live[column] = plan.Scales[column]
		}
	}
}

// spreadExceeds reports whether the largest size is more than so many times another that is not zero.
func spreadExceeds(sizes []float64, ratio float64) bool {
	largest := slices.Max(sizes)
	return slices.ContainsFunc(sizes, func(size float64) bool { return size > 0 && ratio*size < largest })
}
