package kernels

import "math"

// interleaves reports whether the products of an m×n A, m ≥ n, with k targets run across
// lanes. Those of a larger one fill whole vectors by themselves, and sum in shorter runs.
func interleaves(m, n, k int, tall bool) bool {
	longest := 512
	if !tall { // the rows of the A that was given, and of its X, are already long
		longest = 256
	}
	return m <= longest && m*max(n, k) <= 1600 && m*n*n <= 20000
}

// A design holds the A, B and X of a group, and does the work of [laneRidge] that needs them.
// Making one fills both triangles of the Gram matrix and the first right-hand side.
type design[T Float] interface {
	// Advance adds Y to X, or AᵀY unless A is tall.
	Advance(y laneMatrix[T])
	// Residual turns the zeros of r into Aᵀ(B − A·X), or B − A·X unless A is tall.
	Residual(r laneMatrix[T])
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

// addTargetByLength bounds that entry by the column's sum of squares, which is quicker to find.
// It reports false, and does nothing, unless the bounds are far from the limits of any precision.
func (e *RidgeEstimate) addTargetByLength(squares float64, rows int) bool {
	const limit = 0x1p36
	meanSquare := squares / float64(rows)
	if !(squares <= limit && meanSquare >= 1/limit) {
		return false
	}
	e.addTarget(math.Sqrt(squares))
	e.addTarget(math.Sqrt(meanSquare))
	return true
}

// A laneDesign has its members interleaved.
type laneDesign[T Float] struct {
	*group[T]
	tall          bool
	a, b, x, rest laneMatrix[T]
	one           laneVector[T] // a single entry
}

func newLaneDesign[T, S Float](g *group[T], p ridgeMembers[S], gram, right laneMatrix[T]) laneDesign[T] {
	d := laneDesign[T]{group: g, tall: p.tall(), a: interleave(g, p.a), x: zerosLike(g, p.x)}
	d.one = g.identity(1, 1).column(0, 0)
	if p.b.present() {
		d.b = interleave(g, p.b)
	} else {
		d.b = g.identity(p.a.Rows, p.a.Rows)
	}
	long := d.a.t()
	if d.tall {
		long = d.a
	}
	for j := range gram.cols {
		g.addProduct(1, long.from(0, j).t(), long.column(0, j), gram.column(j, j))
	}
	g.mirrorLower(gram)
	d.project(right, d.b)
	return d
}

func (d *laneDesign[T]) measureTargets(estimates []RidgeEstimate) {
	largest := d.perLane()
	for k := range estimates {
		estimates[k].startTargets()
	}
	for j := range d.b.cols {
		d.findLargest(largest, d.b.column(0, j))
		for k := range estimates {
			estimates[k].addTarget(float64(largest[k]))
		}
	}
}

// project adds AᵀC to r if A is tall, and otherwise C.
func (d *laneDesign[T]) project(r, c laneMatrix[T]) {
	if d.tall {
		d.addProducts(1, d.a.t(), c, r)
	} else {
		d.add(c, r)
	}
}

func (d *laneDesign[T]) Advance(y laneMatrix[T]) {
	if d.tall {
		d.add(y, d.x)
	} else {
		d.addProducts(1, d.a.t(), y, d.x)
	}
}

func (d *laneDesign[T]) Residual(r laneMatrix[T]) {
	d.fillRest()
	d.project(r, d.rest)
}

// fillRest sets rest to B − A·X.
func (d *laneDesign[T]) fillRest() {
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
func (d *laneDesign[T]) add(a, c laneMatrix[T]) {
	if a.colStride == d.width && c.colStride == d.width && c.cols > 1 {
		d.micro.block.combine(c.rows, c.cols*d.width, &a.data[a.origin], a.rowStride, &c.data[c.origin], c.rowStride, 1, 1)
		return
	}
	for j := range c.cols {
		d.addProduct(1, a.block(0, j, a.rows, 1), d.one, c.column(0, j))
	}
}

// mirrorLower copies the entries below the diagonal over those above it.
func (g *group[T]) mirrorLower(m laneMatrix[T]) {
	for j := range m.cols - 1 {
		g.micro.block.copy(m.rows-j-1, g.width, &m.entry(j+1, j)[0], m.rowStride, &m.entry(j, j+1)[0], m.colStride)
	}
}
