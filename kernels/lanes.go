package kernels

// Small matrices are worked on several at once. Their entries are interleaved, so
// that one vector holds the same entry of each, and an algorithm runs on all of them
// in step with no shuffles. Lanes never mix, so a result does not depend on its neighbours.

const (
	// mostVectorLanes is the width of the widest vector, in float32.
	mostVectorLanes = 16
	// mostLanes is the most members in a group, whose entries may be several vectors long.
	mostLanes = 64
)

// laneKernels are micro-kernels whose every entry is a vector. Strides count elements.
type laneKernels[T Float] struct {
	width int // the lanes in a vector
	// gemv adds alpha·A·x to y, and ger adds alpha·x·yᵀ to A.
	gemv, ger func(rows, cols int, a *T, rowStride, colStride int, x *T, xStride int, alpha T, y *T, yStride int)
	// multiply multiplies y by x, entry by entry.
	multiply func(n int, x *T, xStride int, y *T, yStride int)
	// substitute solves L·y = x in place. L is lower triangular, with reciprocals on its diagonal.
	substitute func(n int, l *T, rowStride, colStride int, x *T, xStride int)
	// chase runs n steps of a Golub–Kahan sweep on the bidiagonal with d on the diagonal
	// and e[i+1] beside d[i]. Its steps count from from. A lane joins at step start, with
	// first as the shifted entry. Each step writes four turns: (c, s) from the right, and then from the left.
	chase func(n int, from T, d, e, start, first, turns *T, stride int)
	// plan clears negligible entries of a bidiagonal, from its n-th d and e backwards, where
	// last is n−1. It writes the ends of the last unreduced block, and the block's first entry
	// under the shift. With no such block, the ends are n+1 and 0. backStride is −stride.
	plan func(n int, last T, d, e, negligible, plan *T, stride, backStride int)
	// reflector takes x's head, which it sets to 1, and the squares of its tail. With the tail times factor,
	// that is the v for which (I − τvvᵀ)·x = β·e₁. τ is 0 if x is such a vector already.
	reflector func(head, squares, beta, tau, factor *T)
	// inverseRoot replaces x by 1/√x, or by 0 unless x > 0.
	inverseRoot func(x *T)
	// rotate applies the first (c, s) of every four turns to columns (0, 1) … (n−1, n) of A.
	rotate func(rows, n int, a *T, rowStride, colStride int, turns *T, stride int)
}

// A laneMatrix is a view of interleaved matrices: entry (i, j) of the one in lane k
// is data[origin + i·rowStride + j·colStride + k].
type laneMatrix[T Float] struct {
	data                 []T
	origin               int
	rows, cols           int
	rowStride, colStride int
}

func (m laneMatrix[T]) index(i, j int) int { return m.origin + i*m.rowStride + j*m.colStride }

// entry returns the memory that starts with the lanes of entry (i, j).
func (m laneMatrix[T]) entry(i, j int) []T { return m.data[m.index(i, j):] }

func (m laneMatrix[T]) t() laneMatrix[T] {
	m.rows, m.cols, m.rowStride, m.colStride = m.cols, m.rows, m.colStride, m.rowStride
	return m
}

func (m laneMatrix[T]) block(i, j, rows, cols int) laneMatrix[T] {
	m.origin, m.rows, m.cols = m.index(i, j), rows, cols
	return m
}

func (m laneMatrix[T]) from(i, j int) laneMatrix[T] { return m.block(i, j, m.rows-i, m.cols-j) }

// reversed returns the view with the rows and the columns in the opposite order.
func (m laneMatrix[T]) reversed() laneMatrix[T] {
	m.origin = m.index(m.rows-1, m.cols-1)
	m.rowStride, m.colStride = -m.rowStride, -m.colStride
	return m
}

// A laneVector is a row, column or diagonal of a laneMatrix.
type laneVector[T Float] struct {
	data           []T
	origin         int
	length, stride int
}

// column returns column j from row i down.
func (m laneMatrix[T]) column(i, j int) laneVector[T] {
	return laneVector[T]{m.data, m.index(i, j), m.rows - i, m.rowStride}
}

func (m laneMatrix[T]) diagonal() laneVector[T] {
	return laneVector[T]{m.data, m.origin, min(m.rows, m.cols), m.rowStride + m.colStride}
}

func (v laneVector[T]) entry(i int) []T { return v.data[v.origin+i*v.stride:] }

func (v laneVector[T]) asColumn() laneMatrix[T] {
	return laneMatrix[T]{v.data, v.origin, v.length, 1, v.stride, 0}
}

func (v laneVector[T]) slice(lo, hi int) laneVector[T] {
	v.origin, v.length = v.origin+lo*v.stride, hi-lo
	return v
}

// addProduct adds alpha·A·x to y. Here and below, k is the first lane of each vector.
func (g *group[T]) addProduct(alpha T, a laneMatrix[T], x, y laneVector[T]) {
	if y.stride == 1 && g.runsAlong(a.rows, a.rowStride, a.cols) {
		g.addProductAlone(alpha, a, x, y)
		return
	}
	for k := 0; k < g.count && a.rows > 0 && a.cols > 0; k += g.lanes.width {
		g.lanes.gemv(a.rows, a.cols, &a.data[a.origin+k], a.rowStride, a.colStride,
			&x.data[x.origin+k], x.stride, alpha, &y.data[y.origin+k], y.stride)
	}
}

// subtractOuter takes x·yᵀ from A.
func (g *group[T]) subtractOuter(x, y laneVector[T], a laneMatrix[T]) {
	if g.runsAlong(a.rows, a.rowStride, a.cols) {
		x, y, a = y, x, a.t()
	}
	if g.runsAlong(a.cols, a.colStride, a.rows) {
		g.subtractOuterAlone(x, y, a)
		return
	}
	for k := 0; k < g.count && a.rows > 0 && a.cols > 0; k += g.lanes.width {
		g.lanes.ger(a.rows, a.cols, &a.data[a.origin+k], a.rowStride, a.colStride,
			&x.data[x.origin+k], x.stride, -1, &y.data[y.origin+k], y.stride)
	}
}

// addSquares adds |x|² to sum.
func (g *group[T]) addSquares(sum []T, x laneVector[T]) {
	for k := 0; k < g.count && x.length > 0; k += g.lanes.width {
		first := &x.data[x.origin+k]
		g.lanes.gemv(1, x.length, first, 0, x.stride, first, x.stride, 1, &sum[k], 0)
	}
}

// multiply multiplies y by x, entry by entry.
func (g *group[T]) multiply(x, y laneVector[T]) {
	for k := 0; k < g.count && y.length > 0; k += g.lanes.width {
		g.lanes.multiply(y.length, &x.data[x.origin+k], x.stride, &y.data[y.origin+k], y.stride)
	}
}

// scale multiplies each lane of x by its factor.
func (g *group[T]) scale(x laneVector[T], factors []T) {
	if g.copies != nil && x.stride == 1 {
		g.micro.scale(factors[0], x.data[x.origin:][:x.length])
		return
	}
	g.multiply(laneVector[T]{data: factors}, x)
}

// solveLower overwrites x with L⁻¹x, and solveUpper with U⁻¹x. Their diagonals hold reciprocals.
func (g *group[T]) solveLower(l laneMatrix[T], x laneVector[T]) {
	for k := 0; k < g.count; k += g.lanes.width {
		g.lanes.substitute(x.length, &l.data[l.origin+k], l.rowStride, l.colStride, &x.data[x.origin+k], x.stride)
	}
}

func (g *group[T]) solveUpper(u laneMatrix[T], x laneVector[T]) {
	x.origin, x.stride = x.origin+(x.length-1)*x.stride, -x.stride
	g.solveLower(u.reversed(), x)
}

// findLargest sets each lane of largest to the first entry of x of the greatest magnitude.
func (g *group[T]) findLargest(largest []T, x laneVector[T]) {
	clear(largest[:g.count])
	g.micro.block.keepLarger(x.length, g.count, &x.data[x.origin], x.stride, &largest[0])
}
