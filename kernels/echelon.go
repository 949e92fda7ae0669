package kernels

import (
	"cmp"
	"math"
	"slices"
)

const (
	// echelonPanel is the number of columns that compete between two updates of the rest.
	echelonPanel = 48
	// echelonLeeway is how far a candidate may fall short of the longest rest, in the caller's units.
	echelonLeeway = 8
	// echelonShare is how much of its rest it must keep until it becomes a pivot.
	echelonShare = 0.25
)

// Echelon overwrites the column-major M, of full row rank, with QᵀM. That is a pivoted QR factorisation which leaves
// the columns in their places. It takes first those that are longest in M·diag(scales), and clears the rest of a column once
// that is negligible. So a long column that repeats others is expressed by them alone, and its noise outweighs no short one.
//
// It stops once the scales of the columns that have a rest are within evenSpread. It returns the rows that are
// finished, and those scales, with zeros for the other columns.
func Echelon(team *Team, m Matrix[float64], scales []float64, negligible, evenSpread float64) (steps int, live []float64) {
	e := echelon{team: team, m: m, live: slices.Clone(scales), rests: make([]float64, m.Cols), negligible: negligible}
	e.measure(0)
	for e.steps < m.Rows && e.uneven(evenSpread) {
		team.Check()
		e.eliminate(e.candidates())
	}
	return e.steps, e.live
}

// An echelon is that factorisation in progress.
type echelon struct {
	team       *Team
	m          Matrix[float64]
	live       []float64
	rests      []float64 // the norms of the columns, from row steps on
	negligible float64
	steps      int
}

func (e *echelon) uneven(evenSpread float64) bool {
	largest := slices.Max(e.live)
	return slices.ContainsFunc(e.live, func(scale float64) bool { return scale > 0 && evenSpread*scale < largest })
}

// candidates returns, of the columns whose rests are nearly the longest in the caller's units,
// those that have lost the least to cancellation.
func (e *echelon) candidates() []int {
	longest := 0.0
	for j, rest := range e.rests {
		longest = max(longest, rest*e.live[j])
	}
	var chosen []int
	for j, rest := range e.rests {
		if rest > 0 && echelonLeeway*rest*e.live[j] >= longest {
			chosen = append(chosen, j)
		}
	}
	slices.SortFunc(chosen, func(i, j int) int { return cmp.Or(cmp.Compare(e.rests[j], e.rests[i]), i-j) })
	return chosen[:min(len(chosen), echelonPanel)]
}

// eliminate takes pivots from a copy of the candidates, and then reflects all columns at once.
func (e *echelon) eliminate(candidates []int) {
	first, rest := e.steps, e.m.from(e.steps, 0)
	panel, panelScratch := scratchColumns[float64](rest.Rows, len(candidates))
	defer panelScratch.Release()
	GatherColumns(nil, panel, rest, candidates)
	h := e.factorPanel(panel, candidates)

	count := h.v.Cols
	t, scratch := scratchColumns[float64](count, count)
	defer scratch.Release()
	h.formTriangle(e.team, t)
	reflect(e.team, h.v, t.T(), rest, rest.Rows)
	for step, j := range candidates[:count] {
		clear(rest.column(j)[step+1:])
	}
	e.steps += count
	e.measure(first)
}

// factorPanel returns at least one reflector, in the first columns of the panel. It moves their candidates to the front.
func (e *echelon) factorPanel(panel Matrix[float64], candidates []int) Reflectors[float64] {
	h := Reflectors[float64]{v: panel, tau: make([]float64, panel.Cols)}
	work, spare := make([]float64, panel.Cols), make([]float64, panel.Rows)
	count := 0
	for pivot := 0; pivot >= 0; pivot = e.nextPivot(panel, candidates, count) {
		column := panel.column(count)
		copy(spare, panel.column(pivot))
		copy(panel.column(pivot), column)
		copy(column, spare)
		candidates[count], candidates[pivot] = candidates[pivot], candidates[count]

		clear(column[:count])
		_, h.tau[count] = microFor[float64]().reflector(column[count:])
		h.reflectBy(count, panel.from(0, count+1), work)
		count++
	}
	return h.block(0, count)
}

// nextPivot returns the place of the candidate with the longest rest after so many steps, or −1 if all have lost too much.
func (e *echelon) nextPivot(panel Matrix[float64], candidates []int, steps int) int {
	pivot, longest := -1, e.negligible
	for place := steps; place < panel.Cols; place++ {
		below := panel.column(place)[steps:]
		if rest := math.Sqrt(Dot(below, below)); rest > longest && rest >= echelonShare*e.rests[candidates[place]] {
			pivot, longest = place, rest
		}
	}
	return pivot
}

// measure renews the rests, given the row at which the last panel began. Later reflectors do not
// change the norm below a row, so it still shows at which step a column became negligible.
func (e *echelon) measure(first int) {
	e.team.RowRanges(e.m.Cols, e.m.Rows-first, func(lo, hi int) {
		for j := lo; j < hi; j++ {
			column, height := e.m.column(j), e.steps
			squares := Dot(column[height:], column[height:])
			e.rests[j] = math.Sqrt(squares)
			if e.live[j] > 0 && e.rests[j] > e.negligible {
				continue
			}
			for ; height > first; height-- {
				if squares += square(column[height-1]); squares > square(e.negligible) {
					break
				}
			}
			clear(column[height:])
			e.rests[j], e.live[j] = 0, 0
		}
	})
}
