package kernels

import "math"

// interleaves reports whether the products of an m×n A, m ≥ n, with k targets run across
// lanes. Those of a larger one fill whole vectors by themselves, and sum in shorter runs.
func interleaves(m, n, k int, tall bool) bool {
	const longest, mostEntries, mostWork = 512, 1600, 20000
	const shortRow, longestRow, mostWideEntries = 48, 256, 640
	entries := m * max(n, k)
	if !tall && m > shortRow { // the rows of the A that was given, and of its X, are already long
		return m <= longestRow && entries <= mostWideEntries
	}
	return m <= longest && entries <= mostEntries && m*n*n <= mostWork
}

// A design holds the A, B and X of a group, and does the work of [laneRidge] that needs them.
// Making one fills both triangles of the Gram matrix and the first right-hand side.
type design[T Float] interface {
	// Advance adds Y to X, or AᵀY unless A is tall.
	Advance(y laneMatrix[T])
	// Residual turns the zeros of r into Aᵀ(B − A·X), or B − A·X unless A is tall, in at least the lanes that are wanted.
	Residual(r laneMatrix[T], wanted []T)
	// MeasureMisfits sets the Misfit of the lanes that are wanted.
	MeasureMisfits(estimates []RidgeEstimate, wanted []T)
}

// ridgeMembers are a group's problems in the caller's memory. An absent B is the identity.
type ridgeMembers[S Float] struct{ a, b, x Batch[S] }

// tall reports whether the Gram matrix is AᵀA. For a square A that one is blind to the columns' units.
func (p *ridgeMembers[S]) tall() bool { return p.b.present() && p.a.Rows >= p.a.Cols }

// startTargets readies an estimate for addTarget.
func (e *RidgeEstimate) startTargets() { e.LeastTarget, e.LargestTarget = 1, 1 }

// addTarget takes in the entry of the greatest magnitude in a column of B.
func (e *RidgeEstimate) addTarget(entry float64) {
	if size := math.Abs(entry); size != 0 {
		e.LeastTarget, e.LargestTarget = min(e.LeastTarget, size), max(e.LargestTarget, size)
	}
}

// boundTargets takes in bounds on the squares of all such entries, which are quicker to find. It reports
// false, and does nothing, unless they are far from the limits of any precision.
func (e *RidgeEstimate) boundTargets(below, above float64) bool {
	const limit = 0x1p18
	if !(below >= 1/(limit*limit) && above <= limit*limit) {
		return false
	}
	e.LeastTarget, e.LargestTarget = 1/limit, limit
	return true
}

// A laneDesign has its members interleaved.
type laneDesign[T, S Float] struct {
	*group[T]
	given         ridgeMembers[S]
	tall          bool
	a, b, x, rest laneMatrix[T]
}

func newLaneDesign[T, S Float](g *group[T], p ridgeMembers[S], gram, right laneMatrix[T], estimates []RidgeEstimate,
) laneDesign[T, S] {
	d := laneDesign[T, S]{group: g, given: p, tall: p.tall(), x: zerosLike(g, p.x)}
	if p.sumsWhereTheyLie() {
		sumEachMember(g, p, gram, right)
		boundTargets(g, p, gram, right, estimates)
		return d
	}
	d.loadData()
	long := d.a.t()
	if d.tall {
		long = d.a
	}
	for j := range gram.cols {
		g.addProduct(1, long.from(0, j).t(), long.column(0, j), gram.column(j, j))
	}
	g.mirrorLower(gram)
	d.project(right, d.b)
	g.measureTargets(d.b, estimates)
	return d
}

// loadData interleaves A and B, which long members need only for refinement.
func (d *laneDesign[T, S]) loadData() {
	if d.a.rows > 0 {
		return
	}
	d.a = interleave(d.group, d.given.a)
	if d.given.b.present() {
		d.b = interleave(d.group, d.given.b)
	} else {
		d.b = d.identity(d.a.rows, d.a.rows)
	}
}

func (g *group[T]) measureTargets(b laneMatrix[T], estimates []RidgeEstimate) {
	largest := g.perLane()
	for k := range estimates {
		estimates[k].startTargets()
	}
	for j := range b.cols {
		g.findLargest(largest, b.column(0, j))
		for k := range estimates {
			estimates[k].addTarget(float64(largest[k]))
		}
	}
}

// project adds AᵀC to r if A is tall, and otherwise C.
func (d *laneDesign[T, S]) project(r, c laneMatrix[T]) {
	if d.tall {
		d.addProducts(1, d.a.t(), c, r)
	} else {
		d.add(c, r)
	}
}

func (d *laneDesign[T, S]) Advance(y laneMatrix[T]) {
	if d.tall {
		d.add(y, d.x)
	} else {
		d.addProducts(1, d.a.t(), y, d.x)
	}
}

func (d *laneDesign[T, S]) Residual(r laneMatrix[T], _ []T) {
	d.fillRest()
	d.project(r, d.rest)
}

// fillRest sets rest to B − A·X.
func (d *laneDesign[T, S]) fillRest() {
	d.loadData()
	if d.rest.rows == 0 {
		d.rest = d.matrix(d.b.rows, d.b.cols)
	}
	clear(d.rest.data)
	d.add(d.b, d.rest)
	d.addProducts(-1, d.a, d.x, d.rest)
}

// addProducts adds alpha·A·B to C.
func (g *group[T]) addProducts(alpha T, a, b, c laneMatrix[T]) {
	if c.cols > c.rows/2 && g.runsAlong(b.cols, b.colStride, b.rows) {
		g.addProductsAlone(alpha, a, b, c)
		return
	}
	for j := range c.cols {
		g.addProduct(alpha, a, b.column(0, j), c.column(0, j))
	}
}

// add adds A to C.
func (g *group[T]) add(a, c laneMatrix[T]) {
	if liesByColumns := c.cols == 1 || c.colStride != g.width && c.rows > 1; liesByColumns {
		a, c = a.t(), c.t()
	}
	if a.colStride == g.width && c.colStride == g.width {
		g.micro.block.combine(c.rows, c.cols*g.width, &a.data[a.origin], a.rowStride, &c.data[c.origin], c.rowStride, 1, 1)
		return
	}
	// The two lie crosswise, so each row is added as a product with 1.
	one := laneVector[T]{data: g.spare, length: 1}
	g.fill(one.data, 1)
	for i := range c.rows {
		g.addProduct(1, a.row(i).asColumn(), one, c.row(i))
	}
}

// mirrorLower copies the entries below the diagonal over those above it.
func (g *group[T]) mirrorLower(m laneMatrix[T]) {
	for j := range m.cols - 1 {
		g.micro.block.copy(m.rows-j-1, g.width, &m.entry(j+1, j)[0], m.rowStride, &m.entry(j, j+1)[0], m.colStride)
	}
}
