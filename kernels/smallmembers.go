package kernels

import "math"

// A memberDesign multiplies its members one by one.
type memberDesign[T, S Float] struct {
	*group[T]
	given    ridgeMembers[S]
	tall     bool
	solution laneMatrix[T] // Y, which is X itself if A is tall
	a, b     Batch[T]
	x        Batch[T]  // of a wide A
	rest     Matrix[T] // room for one B − A·X
	y        Matrix[T] // room for one member's Y
	inPlace  bool      // X is worked on in the caller's memory
	started  bool      // X holds a first solution
}

func newMemberDesign[T, S Float](g *group[T], p ridgeMembers[S], gram, right laneMatrix[T], estimates []RidgeEstimate,
) *memberDesign[T, S] {
	d := &memberDesign[T, S]{group: g, given: p, tall: p.tall(), solution: right}
	d.rest, d.y = g.plain(p.a.Rows, p.x.Cols), g.plain(gram.rows, p.x.Cols)
	if !d.tall {
		d.placeLongX()
	}
	d.formEquations(gram, right, estimates)
	return d
}

// placeLongX finds room for the X of a wide A, which is best written once.
func (d *memberDesign[T, S]) placeLongX() {
	x := d.given.x
	d.inPlace = sizeOf[T]() == sizeOf[S]() && (x.ColStride == 1 || x.RowStride == 1)
	if d.inPlace {
		d.x = inPrecision(d.group, x)
	} else {
		d.x = plainLike(d.group, x)
	}
}

// solutionOf returns member k's X, which lasts until the next call of any method.
func (d *memberDesign[T, S]) solutionOf(k int) Matrix[T] {
	if !d.tall {
		return d.x.member(k)
	}
	copyEntries(d.y, d.solution.lane(k))
	return d.y
}

// store puts X in the caller's memory.
func (d *memberDesign[T, S]) store() {
	switch {
	case d.tall:
		deinterleave(d.given.x, d.solution)
	case !d.inPlace:
		copyMembers(d.given.x, d.x)
	}
}

// loadData sets a and b, which may be copies that a tall A needs only for refinement.
func (d *memberDesign[T, S]) loadData() {
	if d.a.present() {
		return
	}
	d.a = inPrecision(d.group, d.given.a)
	if d.given.b.present() {
		d.b = inPrecision(d.group, d.given.b)
		return
	}
	identity := d.plain(d.y.Rows, d.y.Rows)
	SetIdentity(nil, identity)
	d.b = Batch[T]{Matrix: identity, Count: d.count}
}

// formEquations fills both triangles of the Gram matrix, and the first right-hand side.
func (d *memberDesign[T, S]) formEquations(gram, right laneMatrix[T], estimates []RidgeEstimate) {
	if d.given.sumsWhereTheyLie() {
		sumEachMember(d.group, d.given, gram, right)
		boundTargets(d.group, d.given, gram, right, estimates)
		return
	}
	d.loadData()
	stride := roundUp(gram.rows, tileCols[T]())
	memory := d.plain(d.count, gram.rows*stride)
	clear(memory.Data)
	grams := Batch[T]{RowMajor(memory.Data, gram.rows, gram.rows, stride), d.count, memory.RowStride}
	for k := range d.count {
		d.formGram(k, grams.member(k))
		d.project(k, right, d.b.member(k))
	}
	interleaveGrams(d.group, gram, grams)
	measureTargets(d.given.b, estimates)
}

// formGram turns zeros into the lower triangle of member k's Gram matrix.
func (d *memberDesign[T, S]) formGram(k int, gram Matrix[T]) {
	short := d.a.member(k)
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
		if b.RowStride == 1 && e.boundTargets(boundsOfColumns(b)) {
			continue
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

// boundsOfColumns bounds the squares of the largest entries in the columns of a column-major B, by their lengths.
func boundsOfColumns[S Float](b Matrix[S]) (below, above float64) {
	below = math.Inf(1)
	for j := range b.Cols {
		squares := float64(Dot(b.column(j), b.column(j)))
		below, above = min(below, squares/float64(b.Rows)), max(above, squares)
	}
	return below, above
}

// plain returns room for a row-major matrix that is not interleaved.
func (g *group[T]) plain(rows, cols int) Matrix[T] {
	size := rows * cols
	m := RowMajor(g.free[:size:size], rows, cols, cols)
	g.free = g.free[size:]
	return m
}

// plainLike returns room for members that have the shape of b's, and lie the same way.
func plainLike[T, S Float](g *group[T], b Batch[S]) Batch[T] {
	if b.RowStride == 1 && b.ColStride > 1 {
		return plainLike(g, b.Transposed()).Transposed()
	}
	room := g.plain(b.Count, b.Rows*b.Cols)
	return Batch[T]{RowMajor(room.Data, b.Rows, b.Cols, b.Cols), b.Count, room.RowStride}
}

// inPrecision returns the members of b, or copies in the group's precision.
func inPrecision[T, S Float](g *group[T], b Batch[S]) Batch[T] {
	if same, ok := any(&b).(*Batch[T]); ok {
		return *same
	}
	copies := plainLike(g, b)
	copyMembers(copies, b)
	return copies
}

func copyMembers[D, S Float](dst Batch[D], src Batch[S]) {
	for k := range dst.Count {
		Copy(nil, dst.member(k), src.member(k))
	}
}

// project sets lane k of r to AᵀC if A is tall, and otherwise to C.
func (d *memberDesign[T, S]) project(k int, r laneMatrix[T], c Matrix[T]) {
	if d.tall {
		product := RowMajor(d.y.Data, d.y.Cols, d.y.Rows, d.y.Rows).T()
		Gemm(nil, 1, d.a.member(k).T(), c, 0, product)
		c = product
	}
	copyEntries(r.lane(k), c)
}

func (d *memberDesign[T, S]) Advance(y laneMatrix[T]) {
	var kept T
	if d.started {
		kept = 1
	}
	for k := range d.x.Count {
		copyEntries(d.y, y.lane(k))
		Gemm(nil, 1, d.a.member(k).T(), d.y, kept, d.x.member(k))
	}
	d.started = true
}

func (d *memberDesign[T, S]) Residual(r laneMatrix[T], wanted []T) {
	for k := range d.count {
		if wanted[k] != 0 {
			d.fillRest(k)
			d.project(k, r, d.rest)
		}
	}
}

// fillRest sets rest to member k's B − A·X.
func (d *memberDesign[T, S]) fillRest(k int) {
	d.loadData()
	Copy(nil, d.rest, d.b.member(k))
	Gemm(nil, -1, d.a.member(k), d.solutionOf(k), 1, d.rest)
}
