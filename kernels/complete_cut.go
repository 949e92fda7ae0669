package kernels

import (
	"math"
	"slices"
)

// Pivots find the rank only where the singular values have a gap. Otherwise A = Q·R and R·D⁻¹ = U·Σ·Vᵀ say what to
// keep. D = I unless the columns are graded. With only those columns of U, UᵀR·X = UᵀQᵀB has a rank that is plain.

// cut replaces A and B by that problem. An A that is not tall stands for R as it is.
func (c *laneComplete) cut() {
	rows := min(c.a.rows, c.a.cols)
	for j := 0; j < rows && c.a.rows > rows; j++ {
		c.eliminate(j)
	}
	r, projected := c.a.block(0, 0, rows, c.a.cols), c.b.block(0, 0, rows, c.b.cols)
	svd := laneSVD[float64]{group: c.group, factors: c.perLane(), failed: make([]bool, c.count)}
	squares := c.uncentredSquares()
	scaled := c.inUnits(r, squares)
	svd.normalize(scaled.t())
	svd.factor(scaled.t(), rightVectors)
	u := svd.right
	for k := range c.count {
		c.setFloors(k, squares, c.dropNoise(k, &svd))
	}

	c.a, c.b = c.zeros(r.cols, rows).t(), c.zeros(projected.cols, rows).t()
	c.addProducts(1, r.t(), u, c.a.t())
	c.addProducts(1, projected.t(), u, c.b.t())
}

// uncentredSquares returns D², and brings any offsets into the estimates. Columns are graded if they are so before centring or after.
func (c *laneComplete) uncentredSquares() laneVector[float64] {
	if c.offsets == nil {
		return c.squares
	}
	n := c.a.cols
	squares := c.vector(n)
	for k := range c.count {
		e, total := &c.estimates[k], 0.0
		for j, offset := range c.offsets[k*n:][:n] {
			whole := c.squares.entry(j)[k] + square(offset)
			squares.entry(j)[k], total = whole, total+whole
		}
		e.Frobenius = math.Sqrt(total)
		if least, most := squares.positiveRange(k); most/least > square(e.Longest/e.Shortest) {
			e.Shortest, e.Longest = math.Sqrt(least), math.Sqrt(most)
		}
	}
	return squares
}

// inUnits returns R·D⁻¹, given D².
func (c *laneComplete) inUnits(r laneMatrix[float64], squares laneVector[float64]) laneMatrix[float64] {
	scaled, inverses := c.clone(r), c.perLane()
	for j := range r.cols {
		for k, square := range squares.entry(j)[:c.count] {
			inverses[k] = 1
			if square > 0 && c.plan.graded(&c.estimates[k]) {
				inverses[k] = 1 / math.Sqrt(square)
			}
		}
		c.scale(scaled.column(0, j), inverses)
	}
	return scaled
}

// dropNoise clears lane k of the columns of U whose values are noise, and records the extremes of the others.
// It returns the share of its length at which a column should then drop out.
func (c *laneComplete) dropNoise(k int, svd *laneSVD[float64]) (negligible float64) {
	var room [mostSmallValues]float64
	values, e := room[:svd.d.length], &c.estimates[k]
	for j := range values {
		values[j] = math.Abs(svd.d.entry(j)[k]) / svd.factors[k]
	}
	largest, graded := slices.Max(values), c.plan.graded(e)
	floor := c.plan.Floor(largest, e.Frobenius, graded)
	rank, least, dropped := 0, largest, 0.0
	for j, value := range values {
		if value > floor && !svd.failed[k] {
			rank, least = rank+1, min(least, value)
		} else {
			dropped = max(dropped, value)
			svd.right.column(0, j).clearLane(k)
		}
	}
	if !graded {
		e.Largest, e.Smallest = largest, least
		return 0
	}
	e.UnitSmallest = least
	if rank == c.a.cols { // so no column repeats others
		return 0
	}
	return c.plan.Cleared(rank, largest, least, dropped)
}

// setFloors has the columns of lane k drop out at that share of D, given D².
func (c *laneComplete) setFloors(k int, squares laneVector[float64], negligible float64) {
	for j := range squares.length {
		c.floors.entry(j)[k] = square(negligible) * squares.entry(j)[k] * c.weights.entry(j)[k]
	}
}
