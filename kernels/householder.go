package kernels

import "math"

const (
	// reflectorBlock is how many reflectors are applied in one pair of products.
	reflectorBlock = singleBlockCols
	// qrLeaf is the widest panel that is factored a column at a time.
	qrLeaf = 16
	// smallForm is the most rows for which Q is formed a reflector at a time.
	smallForm = 48
)

// makeReflector overwrites x with the v for which (I − τvvᵀ)·x = β·e₁. v starts
// with 1, and τ lies in [1, 2]: it is never 0, so a block's 1/τ exists.
func makeReflector[T Float](x []T) (beta, tau T) {
	tail, factor := x[1:], T(1)
	squares := x[0]*x[0] + Dot(tail, tail)
	if !safeSquares(squares) {
		factor = unitScale[T](largestMagnitude(x))
		scaleVector(x, factor)
		squares = x[0]*x[0] + Dot(tail, tail)
	}
	head := x[0]
	x[0] = 1
	if squares == 0 {
		return 0, 2
	}
	beta = T(-math.Copysign(math.Sqrt(float64(squares)), float64(head)))
	scaleVector(tail, 1/(head-beta))
	return beta / factor, (beta - head) / beta
}

// Reflectors stand for the orthogonal Q = H₀·H₁·…, where Hⱼ = I − τⱼvⱼvⱼᵀ.
type Reflectors[T Float] struct {
	v   Matrix[T] // column-major, with ones on its diagonal and zeros above
	tau []T
}

// block returns the reflectors [j, j+n), without the rows that they leave alone.
func (h Reflectors[T]) block(j, n int) Reflectors[T] {
	return Reflectors[T]{h.v.Block(j, j, h.v.Rows-j, n), h.tau[j : j+n]}
}

// QR factors the column-major m×n A, m ≥ n, as Q·R. A is overwritten by the
// reflectors that make up Q.
func QR[T Float](team *Team, a, r Matrix[T]) Reflectors[T] {
	h := Reflectors[T]{a, make([]T, a.Cols)}
	Fill(team, r, Lower, 0)
	h.factor(team, r, 0, a.Cols)
	return h
}

// factor turns the columns [lo, hi) into reflectors, and moves their part of R to r.
func (h Reflectors[T]) factor(team *Team, r Matrix[T], lo, hi int) {
	for hi-lo > qrLeaf {
		n := min(roundUp((hi-lo)/2, 8), reflectorBlock)
		h.factor(team, r, lo, lo+n)
		rest := h.v.Block(lo, lo+n, h.v.Rows-lo, hi-lo-n)
		h.block(lo, n).apply(team, Lower, rest, rest.Rows)
		lo += n
	}
	micro := microFor[T]()
	for j := lo; j < hi; j++ {
		column := h.v.column(j)
		for i, entry := range column[:j] {
			*r.At(i, j) = entry
		}
		clear(column[:j])
		v := column[j:]
		*r.At(j, j), h.tau[j] = makeReflector(v)
		for q := j + 1; q < hi; q++ {
			x := h.v.column(q)[j:]
			micro.axpy(-h.tau[j]*micro.dot(v, x), v, x)
		}
	}
}

// apply overwrites C, whose rows from filled on are zero, with Q·C or Qᵀ·C as in subtract.
func (h Reflectors[T]) apply(team *Team, part Triangle, c Matrix[T], filled int) {
	w, scratch := h.projection(c)
	defer scratch.Release()
	Gemm(team, 1, h.v.Block(0, 0, filled, h.v.Cols).T(), c.Block(0, 0, filled, c.Cols), 0, w)
	h.subtract(team, part, w, c)
}

// projection borrows room for VᵀC, in C's orientation.
func (h Reflectors[T]) projection(c Matrix[T]) (Matrix[T], Scratch[T]) {
	if c.ColStride == 1 {
		return ScratchMatrix[T](h.v.Cols, c.Cols)
	}
	w, scratch := ScratchMatrix[T](c.Cols, h.v.Cols)
	return w.T(), scratch
}

// subtract takes V·S⁻¹·W from C, where S is a triangle of VᵀV with 1/τ on its
// diagonal. When W = VᵀC, Upper gives Q·C and Lower gives Qᵀ·C.
func (h Reflectors[T]) subtract(team *Team, part Triangle, w, c Matrix[T]) {
	s, scratch := ScratchMatrix[T](h.v.Cols, h.v.Cols)
	defer scratch.Release()
	Syrk(team, part, 1, h.v.T(), 0, s)
	for j, tau := range h.tau {
		*s.At(j, j) = 1 / tau
	}
	SolveTriangular(team, part, s, w)
	Gemm(team, -1, h.v, w, 1, c)
}

// Expand overwrites the m rows of C with Q·[C₁; 0], where C₁ is the first n.
func (h Reflectors[T]) Expand(team *Team, c Matrix[T]) {
	n := h.v.Cols
	Fill(team, c.from(n, 0), Whole, 0)
	// The block that goes first meets only zeros below row n, so it is a full one.
	for hi, filled := n, n; hi > 0; hi, filled = hi-reflectorBlock, c.Rows {
		lo := max(hi-reflectorBlock, 0)
		h.block(lo, hi-lo).apply(team, Upper, c.from(lo, 0), filled-lo)
	}
}

// Form sets q to the first n columns of Q.
func (h Reflectors[T]) Form(team *Team, q Matrix[T]) {
	if small, ok := any(h).(Reflectors[float64]); ok && h.v.Rows <= smallForm {
		formSmall(small, any(q).(Matrix[float64]))
		return
	}
	SetIdentity(team, q)
	// Narrower blocks waste less on the zeros of a small, square V.
	width := min(max(roundUp(h.v.Rows/6, 24), 48), reflectorBlock)
	for hi := h.v.Cols; hi > 0; hi -= width {
		// Here C = [I 0; 0 C₂], so VᵀC = [V₁ᵀ V₂ᵀC₂].
		n := min(width, hi)
		block, c := h.block(hi-n, n), q.from(hi-n, hi-n)
		w, scratch := block.projection(c)
		Copy(nil, w.Block(0, 0, n, n), block.v.Block(0, 0, n, n).T())
		Gemm(team, 1, block.v.from(n, 0).T(), c.from(n, n), 0, w.from(0, n))
		block.subtract(team, Upper, w, c)
		scratch.Release()
	}
}

// formSmall is Form with no blocking, whose packing would cost more than the products.
func formSmall(h Reflectors[float64], q Matrix[float64]) {
	m, n := h.v.Rows, h.v.Cols
	work, scratch := ScratchMatrix[float64](n+1, m)
	defer scratch.Release()
	qt, products := work.Block(0, 0, n, m), work.Row(n)
	SetIdentity(nil, qt)
	for j := n - 1; j >= 0; j-- {
		// V is zero above its diagonal, so starting early, at whole vectors, changes nothing.
		first := max(m-roundUp(m-j, 4), 0)
		v, rest := h.v.column(j)[first:], qt.from(j, first)
		clear(products)
		Gemv(nil, -h.tau[j], rest, v, products)
		for i, product := range products[:rest.Rows] {
			active.f64.axpy(product, v, rest.Data[i*rest.RowStride:])
		}
	}
	Copy(nil, q, qt.T())
}

// formBordered sets the square q to diag(1, Q).
func (h Reflectors[T]) formBordered(team *Team, q Matrix[T]) {
	for i := range q.Rows {
		*q.At(i, 0), *q.At(0, i) = 0, 0
	}
	*q.At(0, 0) = 1
	h.Form(team, q.from(1, 1))
}
