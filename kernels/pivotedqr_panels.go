package kernels

import (
	"cmp"
	"math"
	"slices"
)

// A large pivotedQR spends its time in products. Pivots are taken from a copy of a few candidates for
// as long as those keep enough of their rests, and the other columns then meet all the reflectors at once.

const (
	// candidateLeeway is how far a candidate's rest may fall short of the longest.
	candidateLeeway = 8
	// leastKept is the share of its rest that it must keep until it becomes a pivot.
	leastKept = 0.25
)

// factorInPanels is factor for such a matrix, whose long rows come first.
func (p *pivotedQR) factorInPanels(plan RankPlan) (rank int) {
	p.start()
	lengths := make([]float64, len(p.squares))
	for j, squared := range p.squares {
		lengths[j] = math.Sqrt(squared)
	}
	for rank < min(p.a.Rows, p.a.Cols) && slices.Max(p.rests) > 0 {
		rank = p.eliminatePanel(rank, lengths, plan.Negligible)
		if rank > plan.MostRank {
			return 0
		}
	}
	return rank
}

// sortRows orders the rows of A and B by descending size. That serves as pivoting on them does (Cox and Higham, 1998).
func (p *pivotedQR) sortRows(sizes []float64) {
	order, old := make([]int, len(sizes)), make([]float64, len(sizes))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(sizes[j], sizes[i]), i-j) })
	for j := range p.both.v.Cols {
		column := p.both.v.column(j)
		copy(old, column)
		for i, from := range order {
			column[i] = old[from]
		}
	}
}

// eliminatePanel takes at least one pivot after the first rank, and returns the new rank.
// lengths holds those of the columns in the caller's units and order.
func (p *pivotedQR) eliminatePanel(rank int, lengths []float64, negligible float64) int {
	p.team.Check()
	rest, candidates := p.both.v.from(rank, 0), p.candidates(lengths)
	panel, panelScratch := scratchColumns[float64](rest.Rows, len(candidates))
	defer panelScratch.Release()
	for place, c := range candidates {
		copy(panel.column(place), rest.column(c.column))
	}
	h := p.factorPanel(panel, candidates, negligible)
	count := h.v.Cols
	p.advance(rank, candidates[:count])

	t, scratch := scratchColumns[float64](count, count)
	defer scratch.Release()
	h.formTriangle(p.team, t)
	reflect(p.team, h.v, t.T(), rest.from(0, rank), rest.Rows)
	p.measureRests(rank, rank+count, negligible)
	return rank + count
}

// A candidate is a column, with the share of its squared length that is left now and was left when the panel began.
type candidate struct {
	column        int
	share, before float64
	nearness      float64 // its rest then, over the longest
}

// merit heeds the length too, so that rounding does not choose among columns that have lost nothing.
func (c candidate) merit() float64 { return c.share * c.nearness }

// candidates returns, of the columns whose rests are nearly the longest, those that have lost the least to cancellation.
// So a short term goes before its sum with a long one, as with [pivotWeight].
func (p *pivotedQR) candidates(lengths []float64) []candidate {
	width := min(max(p.a.Cols/8, 16), 48)
	longest := 0.0
	for j, rest := range p.rests {
		if rest > 0 {
			p.work[j] = math.Sqrt(rest/p.squares[j]) * lengths[p.order[j]]
			longest = max(longest, p.work[j])
		}
	}
	best := make([]candidate, 0, width+1)
	for j, rest := range p.rests {
		if rest == 0 || candidateLeeway*p.work[j] < longest {
			continue
		}
		share, place := rest/p.squares[j], len(best)
		c := candidate{column: j, share: share, before: share, nearness: p.work[j] / longest}
		for place > 0 && best[place-1].merit() < c.merit() {
			place--
		}
		if place < width {
			best = slices.Insert(best, place, c)
			best = best[:min(len(best), width)]
		}
	}
	return best
}

// factorPanel returns at least one reflector, in the first columns of the panel. It moves their candidates to the front.
func (p *pivotedQR) factorPanel(panel Matrix[float64], candidates []candidate, negligible float64) Reflectors[float64] {
	h := Reflectors[float64]{v: panel, tau: make([]float64, panel.Cols)}
	count := 0
	for pivot := 0; pivot >= 0 && count < panel.Rows; count++ {
		swapVectors(panel.column(count), panel.column(pivot))
		candidates[count], candidates[pivot] = candidates[pivot], candidates[count]
		column := panel.column(count)
		clear(column[:count])
		_, h.tau[count] = microFor[float64]().reflector(column[count:])
		h.reflectBy(count, panel.from(0, count+1), p.work)

		pivot = -1
		for place := count + 1; place < len(candidates); place++ {
			c := &candidates[place]
			c.share -= square(*panel.At(count, place)) / p.squares[c.column]
			keptEnough := c.share > max(square(negligible), square(leastKept)*c.before)
			if keptEnough && (pivot < 0 || c.merit() > candidates[pivot].merit()) {
				pivot = place
			}
		}
	}
	return h.block(0, count)
}

// advance swaps the pivots into the columns from rank on.
func (p *pivotedQR) advance(rank int, pivots []candidate) {
	for step := range pivots {
		to, from := rank+step, pivots[step].column
		p.swapColumns(to, from)
		p.rests[to], p.heights[to] = 0, to+1
		for later := step + 1; later < len(pivots); later++ {
			if pivots[later].column == to {
				pivots[later].column = from
			}
		}
	}
}

// measureRests renews them once the rows from first up to rank are finished. Later reflectors do not
// change the norm below a row, so that still shows at which step a column dropped out.
func (p *pivotedQR) measureRests(first, rank int, negligible float64) {
	p.team.RowRanges(p.a.Cols-rank, p.a.Rows-first, func(lo, hi int) {
		for j := rank + lo; j < rank+hi; j++ {
			if p.rests[j] == 0 {
				continue
			}
			column, floor := p.a.column(j), square(negligible)*p.squares[j]
			rest, height := Dot(column[rank:], column[rank:]), rank
			p.rests[j] = rest
			if rest <= floor {
				p.rests[j] = 0
			}
			for height > first && rest+square(column[height-1]) <= floor {
				height--
				rest += square(column[height])
			}
			p.heights[j] = height
		}
	})
}
