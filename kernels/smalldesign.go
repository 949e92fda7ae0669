package kernels

import "math"

// interleaves reports whether the products of an m×n A, m ≥ n, with k targets run across
// lanes. Those of a larger one fill whole vectors by themselves, and sum in shorter runs.
func interleaves(m, n, k int) bool { return m <= 512 && m*max(n, k) <= 1600 && m*n*n <= 20000 }

// A design holds the A, B and X of a group, and does the work of [laneRidge] that needs them.
// Making one fills both triangles of the Gram matrix and the first right-hand side.
type design[T Float] interface {
	// Advance adds Y to X, or AᵀY unless A is tall.
	Advance(y laneMatrix[T])
	// Residual turns the zeros of r into Aᵀ(B − A·X), or B − A·X unless A is tall.
	Residual(r laneMatrix[T])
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
	if d.rest.rows == 0 {
		d.rest = d.matrix(d.b.rows, d.b.cols)
	}
	clear(d.rest.data)
	d.add(d.b, d.rest)
	d.addProducts(-1, d.a, d.x, d.rest)
	d.project(r, d.rest)
}

// addProducts adds alpha·A·B to C.
func (g *group[T]) addProducts(alpha T, a, b, c laneMatrix[T]) {
	for j := range c.cols {
		g.addProduct(alpha, a, b.column(0, j), c.column(0, j))
	}
}

// add adds A to C.
func (d *laneDesign[T]) add(a, c laneMatrix[T]) {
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

// A memberDesign multiplies its members one by one.
type memberDesign[T Float] struct {
	*group[T]
	tall    bool
	a, b, x []Matrix[T]
	rest    Matrix[T] // room for one B − A·X
	y       Matrix[T] // room for one member's Y
	inPlace bool      // X is long, and is worked on in the caller's memory
	started bool      // X holds a first solution
}

func newMemberDesign[T, S Float](g *group[T], p ridgeMembers[S], gram, right laneMatrix[T]) *memberDesign[T] {
	n := gram.rows
	d := &memberDesign[T]{group: g, tall: p.tall()}
	// A wide A has a long X. That is kept by rows if they fill vectors, and otherwise by columns.
	rowsFillVectors := p.x.ColStride == 1 && 2*p.x.Cols > tileCols[T]()
	liesAsWanted := rowsFillVectors || p.x.RowStride == 1
	d.inPlace = !d.tall && liesAsWanted && sizeOf[T]() == sizeOf[S]()
	views := make([]Matrix[T], 3*g.count)
	d.a, d.b, d.x = views[:g.count], views[g.count:2*g.count], views[2*g.count:]
	d.rest, d.y = g.plain(p.a.Rows, p.x.Cols), g.plain(n, p.x.Cols)
	grams := Batch[T]{RowMajor(g.plain(g.count*n, n).Data, n, n, n), g.count, n * n}
	for k := range g.count {
		d.a[k] = inPrecision(g, p.a.member(k))
		switch {
		case d.inPlace:
			d.x[k] = inPrecision(g, p.x.member(k))
		case d.tall || rowsFillVectors:
			d.x[k] = g.plain(p.x.Rows, p.x.Cols)
		default:
			d.x[k] = g.plain(p.x.Cols, p.x.Rows).T()
		}
		if p.b.present() {
			d.b[k] = inPrecision(g, p.b.member(k))
		} else {
			d.b[k] = g.plain(n, n)
			SetIdentity(nil, d.b[k])
		}
		short := d.a[k]
		if d.tall {
			short = short.T()
		}
		Syrk(nil, Lower, 1, short, 0, grams.member(k))
		d.project(k, right, d.b[k])
	}
	// Row i of each lower triangle goes above the diagonal, down column i, and is mirrored from there.
	for i := range n {
		copyBlock(g.micro, RowMajor(gram.entry(0, i), i+1, g.count, g.width), grams.across(i, i+1).T())
	}
	g.mirrorLower(gram.t())
	return d
}

func (d *memberDesign[T]) measureTargets(estimates []RidgeEstimate) {
	for k := range estimates {
		b, largest := d.b[k], d.y.Row(0)
		if b.ColStride == 1 {
			findLargest(largest, b)
		}
		for j := 0; j < b.Cols && b.ColStride != 1; j++ {
			findLargest(largest[j:j+1], RowMajor(b.column(j), b.Rows, 1, 1))
		}
		estimates[k].startTargets()
		for _, entry := range largest {
			estimates[k].addTarget(float64(entry))
		}
	}
}

// plain returns room for a row-major matrix that is not interleaved.
func (g *group[T]) plain(rows, cols int) Matrix[T] {
	size := rows * cols
	m := RowMajor(g.free[:size:size], rows, cols, cols)
	g.free = g.free[size:]
	return m
}

// inPrecision returns m, or a copy in the group's precision.
func inPrecision[T, S Float](g *group[T], m Matrix[S]) Matrix[T] {
	if same, ok := any(m).(Matrix[T]); ok {
		return same
	}
	converted := g.plain(m.Rows, m.Cols)
	if m.ColStride != 1 {
		converted.RowStride, converted.ColStride = 1, m.Rows
	}
	Copy(nil, converted, m)
	return converted
}

// project sets lane k of r to AᵀC if A is tall, and otherwise to C.
func (d *memberDesign[T]) project(k int, r laneMatrix[T], c Matrix[T]) {
	if d.tall {
		product := RowMajor(d.y.Data, d.y.Cols, d.y.Rows, d.y.Rows).T()
		Gemm(nil, 1, d.a[k].T(), c, 0, product)
		c = product
	}
	copyEntries(r.lane(k), c)
}

func (d *memberDesign[T]) Advance(y laneMatrix[T]) {
	for k := range d.count {
		copyEntries(d.y, y.lane(k))
		switch {
		case d.tall && d.started:
			Axpy(1, d.y.Data, d.x[k].Data)
		case d.tall:
			copy(d.x[k].Data, d.y.Data)
		case d.started:
			Gemm(nil, 1, d.a[k].T(), d.y, 1, d.x[k])
		default:
			Gemm(nil, 1, d.a[k].T(), d.y, 0, d.x[k])
		}
	}
	d.started = true
}

func (d *memberDesign[T]) Residual(r laneMatrix[T]) {
	for k := range d.count {
		Copy(nil, d.rest, d.b[k])
		Gemm(nil, -1, d.a[k], d.x[k], 1, d.rest)
		d.project(k, r, d.rest)
	}
}
