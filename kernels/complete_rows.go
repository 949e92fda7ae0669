package kernels

import "math"

// A row far shorter than the rest could hold a direction of its own that lies below their rounding.
// It does not if it lies in the row space that was kept, to within its own.

// measureShortRows sets ShortRowsDropped for a solved member, given its A.
func measureShortRows[S Float](c *complete, a Matrix[S]) {
	if !c.plan.hasShortRows(&c.RankEstimate, min(a.Rows, a.Cols)) {
		return
	}
	longest := largestMagnitude(c.rowSquares)
	var short []int
	for i, square := range c.rowSquares {
		if square > 0 && square*c.plan.ShortRow*c.plan.ShortRow < longest {
			short = append(short, i)
		}
	}
	if len(short) == 0 {
		return
	}
	if 2*len(short) > a.Rows {
		c.ShortRowsDropped = math.Inf(1)
		return
	}
	rows, scratch := scratchColumns[float64](len(short), a.Cols)
	defer scratch.Release()
	for j, column := range c.order {
		for at, i := range short {
			*rows.At(at, j) = float64(*a.At(i, column))
		}
	}
	before := c.unitSquares(rows)
	c.removeRowSpace(rows)
	c.restoreColumns(rows)
	sum := 0.0
	for at, left := range c.unitSquares(rows) {
		sum += left / before[at]
	}
	c.ShortRowsDropped = math.Sqrt(sum / float64(a.Rows))
}

// unitSquares returns the squared length of each row of M·D⁻¹.
func (c *complete) unitSquares(m Matrix[float64]) []float64 {
	sums := make([]float64, m.Rows)
	for j, square := range c.squares {
		if square == 0 {
			continue
		}
		for i, entry := range m.column(j) {
			sums[i] += entry * entry / square
		}
	}
	return sums
}
