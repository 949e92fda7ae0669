package kernels

import "math"

// Tiny members have their complete orthogonal decomposition across lanes. With R = [R₁ R₂], reflectors from
// the right fold R₂ into the triangle, R = [S 0]·Zᵀ. They leave a lane of full rank as it is.

// FitsLaneLeastSquares reports whether [SmallLeastSquares] can interleave members of a shape.
func FitsLaneLeastSquares(rows, cols, targets int) bool {
	const mostValues, mostEntries = 32, 4000
	return min(rows, cols) <= mostValues && max(rows, cols)*(min(rows, cols)+targets) <= mostEntries
}

// leastSquaresAcrossLanes is SmallLeastSquares for such members.
func leastSquaresAcrossLanes[S Float](team *Team, a, b, x Batch[S], plan RankPlan, estimates []RankEstimate) {
	m, n, k := a.Rows, a.Cols, b.Cols
	short := min(m, n)
	entries := 2*laneEntries(m, n) + laneEntries(m, k) + m + k + 16*(n+2) +
		4*laneEntries(short, n) + 2*laneEntries(n, k)
	if plan.Floor != nil {
		entries += 3*laneEntries(short, n) + laneEntries(short, k) + 17*(n+2)
	}
	cost := memberCost{entries: entries, work: 4*m*(n+k)*short + 256*n}
	eachGroup(team, a.Count, cost, func(g *group[float64], lo, hi int) {
		design, targets := interleaveByRows(g, a.members(lo, hi)), interleave(g, b.members(lo, hi))
		c := laneComplete{lanePivotedQR: newLanePivotedQR(g, &plan, design, targets, estimates[lo:hi])}
		if plan.Offsets != nil {
			c.offsets = plan.Offsets[lo*n : hi*n]
		}
		if c.solve() {
			scatterLanes(x.members(lo, hi), &c)
		}
	})
}

// A laneComplete is [complete] for a group.
type laneComplete struct {
	lanePivotedQR
	// s is the triangle, and y its solution. Both are zero beyond a lane's rank.
	s, y laneMatrix[float64]
	// tails holds R₂, and then the reflectors, from the group's least rank on. rest holds those rows of X.
	tails, rest laneMatrix[float64]
	taus        laneVector[float64]
	// offsets are the group's part of the plan's.
	offsets []float64
}

// solve fills the estimates, and reports whether any lane has a solution.
func (c *laneComplete) solve() bool {
	c.measure()
	evenSpread := c.plan.EvenSpread
	if c.plan.Floor != nil {
		c.cut()
		evenSpread = 0 // pivoting on the rows leaves those that are zero so
	}
	rank := c.factor(evenSpread)
	if rank == 0 {
		return false
	}
	c.split(rank)
	c.estimateOnUnitColumns()
	c.foldTails()
	c.estimateLargest()
	if c.plan.Lambda > 0 {
		c.solvePenalized()
	}
	c.invertDiagonal(c.s)
	c.estimateSmallest()
	c.finishEstimates()
	if c.plan.Lambda == 0 {
		c.substitute(c.s)
	}
	c.expand()
	return true
}

// measure starts the estimates. It clears the lanes with a column whose squares could underflow.
func (c *laneComplete) measure() {
	m, n := c.a.rows, c.a.cols
	rowSquares, totals := c.vector(m), c.perLane()
	for i := range m {
		c.addSquares(rowSquares.entry(i), c.a.row(i))
	}
	for j := range n {
		c.micro.axpy(1, c.squares.entry(j)[:c.count], totals)
	}
	for k := range c.count {
		least, most := c.squares.positiveRange(k)
		leastRow, mostRow := rowSquares.positiveRange(k)
		c.estimates[k] = RankEstimate{
			Frobenius: math.Sqrt(totals[k]), Shortest: math.Sqrt(least), Longest: math.Sqrt(most),
			RowSpread: math.Sqrt(mostRow / leastRow),
		}
	}
	for j := range n {
		for k, square := range c.squares.entry(j)[:c.count] {
			if square < leastSafeSquare && largestEntry(c.a.lane(k).Block(0, j, m, 1)) != 0 {
				Fill(nil, c.a.lane(k), Whole, 0)
			}
		}
	}
}

// split divides the given rows of R between s and tails, at each lane's own rank.
func (c *laneComplete) split(rank int) {
	n, least := c.a.cols, rank
	for k := range c.count {
		least = min(least, c.estimates[k].Rank)
	}
	c.s, c.y = c.a.block(0, 0, rank, rank), c.b.block(0, 0, rank, c.b.cols)
	c.tails, c.rest, c.taus = c.matrix(rank, n-least), c.zeros(n-least, c.b.cols), c.vector(rank)
	for i := 0; i < rank && least < n; i++ {
		c.copyVector(c.tails.row(i), c.a.row(i).slice(least, n))
	}
	for k := range c.count {
		own := c.estimates[k].Rank
		for j := least; j < own; j++ {
			c.tails.column(0, j-least).clearLane(k)
		}
		for j := own; j < rank; j++ {
			c.s.column(0, j).clearLane(k)
		}
	}
}

// foldTails clears R₂ from the last row up, and leaves the reflectors in its place.
func (c *laneComplete) foldTails() {
	for i := c.s.rows - 1; i >= 0 && c.tails.cols > 0; i-- {
		corner, v, tau := c.s.entry(i, i), c.tails.row(i), c.taus.entry(i)
		c.makeSplitReflector(corner, v, c.beta, tau)
		copy(corner, c.beta)
		c.reflectSplit(v, tau, c.s.column(0, i), c.tails.block(0, 0, i, v.length).t(), c.work)
	}
}

// expand overwrites [y; rest] with Z times it.
func (c *laneComplete) expand() {
	for i := 0; i < c.s.rows && c.tails.cols > 0; i++ {
		c.reflectSplit(c.tails.row(i), c.taus.entry(i), c.y.row(i), c.rest, c.work)
	}
}

// solvePenalized finds y from the QR factorisation of [√λ·I 0; S y], which leaves S as it is.
func (c *laneComplete) solvePenalized() {
	rank, targets := c.y.rows, c.y.cols
	top, below := c.zeros(rank, rank), c.clone(c.s)
	projected := c.zeros(rank, targets)
	for j := range rank {
		corner, v := top.entry(j, j), below.column(0, j).slice(0, j+1)
		c.fill(corner, math.Sqrt(c.plan.Lambda))
		c.makeSplitReflector(corner, v, c.beta, c.tau)
		copy(corner, c.beta)
		c.reflectSplit(v, c.tau, top.row(j).slice(j+1, rank), below.block(0, j+1, j+1, rank-j-1), c.work)
		c.reflectSplit(v, c.tau, projected.row(j), c.y.block(0, 0, j+1, targets), c.work)
	}
	c.y = projected
	c.invertDiagonal(top)
	c.substitute(top)
}

// substitute overwrites y with U⁻¹y.
func (c *laneComplete) substitute(u laneMatrix[float64]) {
	for j := range c.y.cols {
		c.solveUpper(u, c.y.column(0, j))
	}
}

// invertDiagonal readies a triangle for substitution. A zero stays, so the unknowns beyond a lane's rank are zero.
func (c *laneComplete) invertDiagonal(u laneMatrix[float64]) {
	for j := range u.rows {
		entries := u.entry(j, j)[:c.count]
		for k, entry := range entries {
			if entry != 0 {
				entries[k] = 1 / entry
			}
		}
	}
}

// estimateOnUnitColumns takes R₁·D⁻¹, whose least singular value is at most that of R·D⁻¹, for the graded lanes.
func (c *laneComplete) estimateOnUnitColumns() {
	anyGraded := false
	for k := range c.count {
		anyGraded = anyGraded || c.plan.graded(&c.estimates[k])
	}
	if !anyGraded || c.plan.Floor != nil {
		return
	}
	triangle, x, lengths := c.clone(c.s), c.vector(c.s.rows), c.vector(c.s.rows)
	c.invertDiagonal(triangle)
	for j := range lengths.length {
		for k, square := range c.squares.entry(j)[:c.count] {
			lengths.entry(j)[k] = math.Sqrt(square)
		}
	}
	inverse := c.growth(&x, estimateRounds, func() { // D·(R₁ᵀR₁)⁻¹·D
		c.multiply(lengths, x)
		c.solveLower(triangle.t(), x)
		c.solveUpper(triangle, x)
		c.multiply(lengths, x)
	})
	for k := range c.count {
		if e := &c.estimates[k]; c.plan.graded(e) {
			e.UnitSmallest = 1 / inverse[k]
		}
	}
}

// estimateLargest iterates on SᵀS. A cut may have found the value already.
func (c *laneComplete) estimateLargest() {
	x, image := c.vector(c.s.rows), c.vector(c.s.rows)
	largest := c.growth(&x, powerRounds, func() {
		clear(image.data)
		c.addProduct(1, c.s, x, image)
		clear(x.data)
		c.addProduct(1, c.s.t(), image, x)
	})
	for k := range c.count {
		e := &c.estimates[k]
		e.Largest = max(e.Largest, largest[k])
	}
}

// estimateSmallest does so on its inverse, once the diagonal of S is inverted.
func (c *laneComplete) estimateSmallest() {
	x := c.vector(c.s.rows)
	inverse := c.growth(&x, estimateRounds, func() {
		c.solveLower(c.s.t(), x)
		c.solveUpper(c.s, x)
	})
	for k := range c.count {
		if e := &c.estimates[k]; e.Smallest == 0 {
			e.Smallest = 1 / inverse[k]
		}
	}
}

// finishEstimates turns the squares that were dropped into norms. Short rows go unchecked.
func (c *laneComplete) finishEstimates() {
	for k := range c.count {
		e := &c.estimates[k]
		e.UnitSmallest = max(e.UnitSmallest, e.Smallest/e.Longest)
		e.Dropped, e.UnitDropped = math.Sqrt(e.Dropped), math.Sqrt(e.UnitDropped)
		if c.plan.hasShortRows(e, min(c.a.rows, c.a.cols)) {
			e.ShortRowsDropped = math.Inf(1)
		}
	}
}

// scatterLanes sets each member of X to its lane's solution, in the order of its own columns.
// Adding 0 clears the sign of a zero, which the other lanes may have touched.
func scatterLanes[S Float](x Batch[S], c *laneComplete) {
	least := x.Rows - c.rest.rows
	for k := range c.count {
		member, rank := x.Data[k*x.Stride:], c.estimates[k].Rank
		for i := range x.Rows {
			source, row := &c.y, i
			if i >= rank {
				source, row = &c.rest, i-least
			}
			column := int(c.order.entry(i)[k]) // of A, and so the row of X
			from, to := source.data[source.index(row, 0)+k:], member[column*x.RowStride:]
			for j := range x.Cols {
				to[j*x.ColStride] = S(from[j*source.colStride]) + 0
			}
		}
	}
}
