package kernels

import "math"

// reflector overwrites x with the v for which (I − τvvᵀ)·x = β·e₁. v starts
// with 1, and τ lies in [1, 2].
func (k *microKernels[T]) reflector(x []T) (beta, tau T) {
	tail, factor := x[1:], T(1)
	squares := x[0]*x[0] + k.dot(tail, tail)
	if !safeSquares(squares) {
		factor = unitScale[T](largestMagnitude(x))
		k.scale(factor, x)
		squares = x[0]*x[0] + k.dot(tail, tail)
	}
	head := x[0]
	x[0] = 1
	if squares == 0 {
		return 0, 2
	}
	beta = T(-math.Copysign(math.Sqrt(float64(squares)), float64(head)))
	k.scale(1/(head-beta), tail)
	return beta / factor, (beta - head) / beta
}

// addProduct adds alpha·A·x to y. Here and in the next two, A is row-major and may be empty.
func (k *microKernels[T]) addProduct(alpha T, a Matrix[T], x, y []T) {
	if a.Rows > 0 && a.Cols > 0 {
		k.dots(a.Rows, a.Cols, &a.Data[0], a.RowStride, &x[0], alpha, &y[0])
	}
}

// addRows adds alpha·Aᵀx to y.
func (k *microKernels[T]) addRows(alpha T, a Matrix[T], x, y []T) {
	if a.Rows > 0 && a.Cols > 0 {
		k.axpys(a.Rows, a.Cols, &a.Data[0], a.RowStride, &x[0], alpha, &y[0])
	}
}

// addOuter adds alpha·x·yᵀ to A.
func (k *microKernels[T]) addOuter(alpha T, x, y []T, a Matrix[T]) {
	if a.Rows > 0 && a.Cols > 0 {
		k.ger(a.Rows, a.Cols, &a.Data[0], a.RowStride, &x[0], alpha, &y[0])
	}
}

// Reflectors stand for the orthogonal Q = H₀·H₁·…, where Hⱼ = I − τⱼvⱼvⱼᵀ. They are applied in
// blocks. The product of a block is I − V·T·Vᵀ, with an upper triangular T.
type Reflectors[T Float] struct {
	v   Matrix[T] // column-major, with ones on its diagonal and zeros above
	tau []T
	// triangles holds the T of each block, side by side, if QR has left them. It is column-major.
	triangles Matrix[T]
	// ends holds, in that case, the row from which each block is zero.
	ends []int
}

// block returns the reflectors [j, j+n), without the rows that they leave alone.
func (h Reflectors[T]) block(j, n int) Reflectors[T] {
	return Reflectors[T]{v: h.v.Block(j, j, h.v.Rows-j, n), tau: h.tau[j : j+n]}
}

// panel is block for one of those that are applied together, without the zeros at its foot.
func (h Reflectors[T]) panel(j, n int) Reflectors[T] {
	if h.ends != nil {
		h.v.Rows = h.ends[j/h.blockWidth()]
	}
	return h.block(j, n)
}

// blockWidth returns the number of reflectors in each block but the last.
func (h Reflectors[T]) blockWidth() int {
	if h.triangles.Rows > 0 {
		return h.triangles.Rows
	}
	return min(tuning.reflectorBlock.at(h.v.Rows), max(h.v.Cols, 1))
}

// scratchColumns borrows a column-major matrix.
func scratchColumns[T Float](rows, cols int) (Matrix[T], Scratch[T]) {
	m, scratch := ScratchMatrix[T](cols, rows)
	return m.T(), scratch
}

// formTriangle sets the column-major t to the T of all of h as one block.
func (h Reflectors[T]) formTriangle(team *Team, t Matrix[T]) {
	micro := microFor[T]()
	products, scratch := ScratchMatrix[T](t.Rows, t.Rows)
	defer scratch.Release()
	Syrk(team, Lower, 1, h.v.T(), 0, products)
	for j, tau := range h.tau {
		micro.extendTriangle(t, j, tau, products.Row(j))
	}
}

// extendTriangle sets column j of T, from the products of vⱼ with the reflectors before it.
func (k *microKernels[T]) extendTriangle(t Matrix[T], j int, tau T, products []T) {
	column := t.column(j)
	clear(column)
	k.addRows(-tau, t.Block(0, 0, j, j).T(), products, column)
	column[j] = tau
}

// triangle returns the T of the block [j, j+n): the one that is stored, or else one formed in room.
func (h Reflectors[T]) triangle(team *Team, j, n int, room Matrix[T]) Matrix[T] {
	if h.triangles.Rows > 0 {
		return h.triangles.Block(0, j, n, n)
	}
	t := room.Block(0, 0, n, n)
	h.block(j, n).formTriangle(team, t)
	return t
}

// reflectionCost is that of one reflector on one entry, in multiply-adds: two thin products, at half the usual rate.
const reflectionCost = 4

// reflect overwrites C, whose rows from filled on are zero, with (I − V·T·Vᵀ)·C.
func reflect[T Float](team *Team, v, t, c Matrix[T], filled int) {
	w, scratch := scratchLike(c, v.Cols)
	defer scratch.Release()
	Gemm(team, 1, v.Block(0, 0, filled, v.Cols).T(), c.Block(0, 0, filled, c.Cols), 0, w)
	subtractBlock(team, v, t, w, c)
}

// subtractBlock takes V·T·W from C.
func subtractBlock[T Float](team *Team, v, t, w, c Matrix[T]) {
	weights, scratch := scratchLike(c, v.Cols)
	defer scratch.Release()
	Gemm(team, 1, t, w, 0, weights)
	Gemm(team, -1, v, weights, 1, c)
}

// scratchLike borrows a matrix with the columns and the orientation of c.
func scratchLike[T Float](c Matrix[T], rows int) (Matrix[T], Scratch[T]) {
	if c.ColStride == 1 {
		return ScratchMatrix[T](rows, c.Cols)
	}
	return scratchColumns[T](rows, c.Cols)
}

// backwards calls step on each block, from the last, with its first reflector, its V and its T.
func (h Reflectors[T]) backwards(team *Team, step func(j int, v, t Matrix[T])) {
	width := h.blockWidth()
	room, scratch := scratchColumns[T](width, width)
	defer scratch.Release()
	for j := roundUp(h.v.Cols, width) - width; j >= 0; j -= width {
		n := min(width, h.v.Cols-j)
		step(j, h.panel(j, n).v, h.triangle(team, j, n, room))
	}
}

// Expand overwrites the m rows of C with Q·[C₁; 0], where C₁ is the first n.
func (h Reflectors[T]) Expand(team *Team, c Matrix[T]) {
	filled := h.v.Cols
	Fill(team, c.from(filled, 0), Whole, 0)
	h.backwards(team, func(j int, v, t Matrix[T]) {
		reflect(team, v, t, c.Block(j, 0, v.Rows, c.Cols), min(filled-j, v.Rows))
		filled = c.Rows
	})
}

// expandInHalves is Expand for each half of C's columns apart, if those fit in cache. Threads that
// shared every product would pass C back and forth, and wait for each other three times a block.
func (h Reflectors[T]) expandInHalves(team *Team, c Matrix[T]) {
	if c.Cols < tuning.halvedCols || c.Rows*c.Cols*sizeOf[T]() > tuning.halvedBytes {
		h.Expand(team, c)
		return
	}
	team = team.forWork(reflectionCost * c.Rows * c.Cols * h.v.Cols)
	triangles, scratch := h.formTriangles(team)
	defer scratch.Release()
	h.triangles = triangles
	team.Ranges(c.Cols, roundUp(ceilDiv(c.Cols, 2), tileCols[T]()), func(lo, hi int) {
		h.Expand(team.alone(), c.Block(0, lo, c.Rows, hi-lo))
	})
}

// formTriangles borrows the T of every block, side by side.
func (h Reflectors[T]) formTriangles(team *Team) (Matrix[T], Scratch[T]) {
	width := h.blockWidth()
	triangles, scratch := scratchColumns[T](width, h.v.Cols)
	team.Ranges(h.v.Cols, width, func(lo, hi int) {
		h.block(lo, hi-lo).formTriangle(team.alone(), triangles.Block(0, lo, hi-lo, hi-lo))
	})
	return triangles, scratch
}

// project overwrites C with QᵀC.
func (h Reflectors[T]) project(team *Team, c Matrix[T]) {
	width := h.blockWidth()
	room, scratch := scratchColumns[T](width, width)
	defer scratch.Release()
	for j := 0; j < h.v.Cols; j += width {
		n := min(width, h.v.Cols-j)
		v, t := h.panel(j, n).v, h.triangle(team, j, n, room)
		reflect(team, v, t.T(), c.Block(j, 0, v.Rows, c.Cols), v.Rows)
	}
}

// Form sets q to the first n columns of Q.
func (h Reflectors[T]) Form(team *Team, q Matrix[T]) {
	const mostUnblocked = 64 * 64 // entries
	SetIdentity(team, q)
	if q.RowStride == 1 && h.triangles.Rows == 0 && q.Rows*q.Cols <= mostUnblocked {
		h.formUnblocked(q)
		return
	}
	h.backwards(team, func(j int, v, t Matrix[T]) {
		// Here C = [I 0; 0 C₂], so VᵀC = [V₁ᵀ V₂ᵀC₂].
		n, c := v.Cols, q.Block(j, j, v.Rows, q.Cols-j)
		w, scratch := scratchLike(c, n)
		defer scratch.Release()
		Copy(nil, w.Block(0, 0, n, n), v.Block(0, 0, n, n).T())
		Gemm(team, 1, v.from(n, 0).T(), c.from(n, n), 0, w.from(0, n))
		subtractBlock(team, v, t, w, c)
	})
}

// formUnblocked applies one reflector at a time to a small, column-major identity.
func (h Reflectors[T]) formUnblocked(q Matrix[T]) {
	micro, products := microFor[T](), NewScratch[T](q.Cols)
	defer products.Release()
	for j := h.v.Cols - 1; j >= 0; j-- {
		v, columns := &h.v.Data[j*(h.v.ColStride+1)], &q.Data[j*(q.ColStride+1)]
		clear(products.Data)
		micro.dots(q.Cols-j, q.Rows-j, columns, q.ColStride, v, 1, &products.Data[0])
		micro.ger(q.Cols-j, q.Rows-j, columns, q.ColStride, &products.Data[0], -h.tau[j], v)
	}
}
