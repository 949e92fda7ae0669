package kernels

import (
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

// factorInPanels is factorSingly for such a matrix. Its last panel may go beyond most.
func (p *pivotedQR) factorInPanels(most int) (rank int) {
	const lowRank = 8 // which would not repay a panel
	rank = p.factorSingly(min(most, lowRank))
	lengths := make([]float64, len(p.squares))
	for j, squared := range p.squares {
		lengths[p.order[j]] = math.Sqrt(squared)
	}
	for rank < most && !p.finished(rank) {
		rank = p.eliminatePanel(rank, lengths)
	}
	return rank
}

// eliminatePanel takes at least one pivot after the first rank, and returns the new rank.
// lengths holds those of the columns in the caller's units and order.
func (p *pivotedQR) eliminatePanel(rank int, lengths []float64) int {
	p.team.Check()
	width := min(max(p.a.Cols/8, 8), 48)
	rest, candidates := p.both.v.from(rank, 0), p.candidates(make([]candidate, 0, width+1), lengths)
	panel, panelScratch := scratchColumns[float64](rest.Rows, len(candidates))
	defer panelScratch.Release()
	for place, c := range candidates {
		copy(panel.column(place), rest.column(c.column))
	}
	h, raised := p.factorPanel(panel, candidates)
	count := h.v.Cols
	p.advance(rank, candidates[:count])
	later := rest.from(0, rank)
	for j := range later.Cols {
		column := later.column(j)
		for to, from := range raised {
			column[to], column[from] = column[from], column[to]
		}
	}

	t, scratch := scratchColumns[float64](count, count)
	defer scratch.Release()
	h.formTriangle(p.team, t)
	reflect(p.team, h.v, t.T(), later, later.Rows)
	p.measureRests(rank, rank+count)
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
// So a short term goes before its sum with a long one, as with [pivotWeight]. They fill all but one place of the empty best.
func (p *pivotedQR) candidates(best []candidate, lengths []float64) []candidate {
	width, longest := cap(best)-1, 0.0
	for j, rest := range p.rests {
		if rest > 0 {
			p.work[j] = math.Sqrt(rest/p.squares[j]) * lengths[p.order[j]]
			longest = max(longest, p.work[j])
		}
	}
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
// The rows that it has raised, one after another, must be raised in the other columns before those are reflected.
func (p *pivotedQR) factorPanel(panel Matrix[float64], candidates []candidate) (h Reflectors[float64], raised []int) {
	h = Reflectors[float64]{v: panel, tau: make([]float64, panel.Cols)}
	count := 0
	for pivot := 0; pivot >= 0 && count < panel.Rows; count++ {
		swapVectors(panel.column(count), panel.column(pivot))
		candidates[count], candidates[pivot] = candidates[pivot], candidates[count]
		if p.pivotsRows {
			raised = append(raised, count+raiseLargest(panel.from(count, 0), count))
		}
		column := panel.column(count)
		clear(column[:count])
		_, h.tau[count] = microFor[float64]().reflector(column[count:])
		h.reflectBy(count, panel.from(0, count+1), p.work)

		pivot = -1
		for place := count + 1; place < len(candidates); place++ {
			c := &candidates[place]
			c.share -= square(*panel.At(count, place)) / p.squares[c.column]
			keptEnough := c.share > max(square(p.negligible), square(leastKept)*c.before)
			if keptEnough && (pivot < 0 || c.merit() > candidates[pivot].merit()) {
				pivot = place
			}
		}
	}
	return h.block(0, count), raised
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
func (p *pivotedQR) measureRests(first, rank int) {
	p.team.RowRanges(p.a.Cols-rank, p.a.Rows-first, func(lo, hi int) { p.measureRange(first, rank, rank+lo, rank+hi) })
}

// measureRange does so for the columns [lo, hi).
func (p *pivotedQR) measureRange(first, rank, lo, hi int) {
	for j := lo; j < hi; j++ {
		if p.rests[j] == 0 {
			continue
		}
		column, floor := p.a.column(j), square(p.negligible)*p.squares[j]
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
}
