package kernels

import "slices"

// A memberDesign multiplies its members one by one.
type memberDesign[T, S Float] struct {
	*group[T]
	given   ridgeMembers[S]
	tall    bool
	a, b, x []Matrix[T]
	rest    Matrix[T] // room for one B − A·X
	y       Matrix[T] // room for one member's Y
	inPlace bool      // X is long, and is worked on in the caller's memory
	started bool      // X holds a first solution
}

func newMemberDesign[T, S Float](g *group[T], p ridgeMembers[S], gram, right laneMatrix[T]) *memberDesign[T, S] {
	d := &memberDesign[T, S]{group: g, given: p, tall: p.tall()}
	d.rest, d.y = g.plain(p.a.Rows, p.x.Cols), g.plain(gram.rows, p.x.Cols)
	// A wide A has a long X, which is best written once.
	d.inPlace = !d.tall && sizeOf[T]() == sizeOf[S]() && (p.x.ColStride == 1 || p.x.RowStride == 1)
	if d.inPlace {
		d.x = viewsInPrecision(g, p.x)
	} else {
		d.x = make([]Matrix[T], g.count)
		for k := range d.x {
			d.x[k] = g.plain(p.x.Rows, p.x.Cols)
			if !d.tall && p.x.liesByColumns() {
				d.x[k].RowStride, d.x[k].ColStride = 1, p.x.Rows
			}
		}
	}
	d.formEquations(gram, right)
	return d
}

// loadData sets a and b, which may be copies that a tall A needs only for refinement.
func (d *memberDesign[T, S]) loadData() {
	if d.a != nil {
		return
	}
	d.a = viewsInPrecision(d.group, d.given.a)
	if d.given.b.present() {
		d.b = viewsInPrecision(d.group, d.given.b)
		return
	}
	identity := d.plain(d.y.Rows, d.y.Rows)
	SetIdentity(nil, identity)
	d.b = slices.Repeat([]Matrix[T]{identity}, d.count)
}

// formEquations fills both triangles of the Gram matrix, and the first right-hand side.
func (d *memberDesign[T, S]) formEquations(gram, right laneMatrix[T]) {
	n, targets := right.rows, right.cols
	shape := sumsShape[T]{n: n, k: targets, withGram: true}
	size := shape.size()
	memory := d.plain(d.count, size).Data
	first := shape.in(memory)
	grams, crosses := Batch[T]{first.gram, d.count, size}, Batch[T]{first.cross.T(), d.count, size}
	if d.tall && d.given.a.liesByRows() && d.given.b.liesByRows() && FitsNormalEquations(n, targets) {
		for k := range d.count {
			sums := shape.in(memory[k*size:])
			fillSums(&sums, d.given.a.member(k), d.given.b.member(k))
		}
		for j := range targets {
			copyBlock(d.micro, RowMajor(right.entry(0, j), n, d.count, right.rowStride), crosses.across(j, n).T())
		}
	} else {
		d.loadData()
		clear(memory)
		for k := range d.count {
			d.formGram(k, grams.member(k))
			d.project(k, right, d.b[k])
		}
	}
	// Row i of each lower triangle goes above the diagonal, down column i, and is mirrored from there.
	for i := range n {
		copyBlock(d.micro, RowMajor(gram.entry(0, i), i+1, d.count, d.width), grams.across(i, i+1).T())
	}
	d.mirrorLower(gram.t())
}

// formGram turns zeros into the lower triangle of member k's Gram matrix.
func (d *memberDesign[T, S]) formGram(k int, gram Matrix[T]) {
	short := d.a[k]
	if d.tall {
		short = short.T()
	}
	cached := short.Rows*short.Cols*sizeOf[T]() <= smallOperandBytes
	if cached && short.ColStride == 1 && short.Cols >= 4*short.Rows { // a plan would take longer than the product
		d.micro.addCachedGram(&short, &gram)
		return
	}
	Syrk(nil, Lower, 1, short, 0, gram)
}

// measureTargets takes in the columns of each member of B.
func measureTargets[S Float](members Batch[S], estimates []RidgeEstimate) {
	scratch := NewScratch[S](members.Cols)
	defer scratch.Release()
	largest := scratch.Data
	for k := range estimates {
		estimates[k].startTargets()
	}
	for k := range members.Count {
		b, e := members.member(k), &estimates[k]
		if b.Cols == 1 && b.RowStride == 1 {
			squares := Dot(b.column(0), b.column(0))
			if e.addTargetByLength(float64(squares), b.Rows) {
				continue
			}
		}
		if b.ColStride == 1 {
			findLargest(largest, b)
		}
		for j := 0; j < b.Cols && b.ColStride != 1; j++ {
			findLargest(largest[j:j+1], RowMajor(b.column(j), b.Rows, 1, 1))
		}
		for _, entry := range largest {
			e.addTarget(float64(entry))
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

// viewsInPrecision returns the members of b, or copies in the group's precision.
func viewsInPrecision[T, S Float](g *group[T], b Batch[S]) []Matrix[T] {
	views := make([]Matrix[T], g.count)
	if same, ok := any(&b).(*Batch[T]); ok {
		for k := range views {
			views[k] = same.member(k)
		}
		return views
	}
	for k := range views {
		views[k] = g.plain(b.Rows, b.Cols)
		if b.ColStride != 1 {
			views[k].RowStride, views[k].ColStride = 1, b.Rows
		}
		Copy(nil, views[k], b.member(k))
	}
	return views
}

// project sets lane k of r to AᵀC if A is tall, and otherwise to C.
func (d *memberDesign[T, S]) project(k int, r laneMatrix[T], c Matrix[T]) {
	if d.tall {
		product := RowMajor(d.y.Data, d.y.Cols, d.y.Rows, d.y.Rows).T()
		Gemm(nil, 1, d.a[k].T(), c, 0, product)
		c = product
	}
	copyEntries(r.lane(k), c)
}

func (d *memberDesign[T, S]) Advance(y laneMatrix[T]) {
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

func (d *memberDesign[T, S]) Residual(r laneMatrix[T]) {
	for k := range d.count {
		d.fillRest(k)
		d.project(k, r, d.rest)
	}
}

// fillRest sets rest to member k's B − A·X.
func (d *memberDesign[T, S]) fillRest(k int) {
	d.loadData()
	Copy(nil, d.rest, d.b[k])
	Gemm(nil, -1, d.a[k], d.x[k], 1, d.rest)
}
