package kernels

import "math"

// Small matrices are worked on several at once. Their entries are interleaved, so
// that one vector holds the same entry of each, and an algorithm runs on all of them
// in step with no shuffles. Lanes never mix, so a result does not depend on its neighbours.

const (
	// mostVectorLanes is the width of the widest vector, in float32.
	mostVectorLanes = 16
	// mostLanes is the most members in a group, whose entries may be several vectors long.
	mostLanes = 256
)

// laneKernels are micro-kernels whose every entry is a vector. Strides count elements.
type laneKernels[T Float] struct {
	width int // the lanes in a vector

	// These take as many vectors of each entry as cover the given lanes.

	// gemv adds alpha·A·x to y, and ger adds alpha·x·yᵀ to A.
	gemv, ger func(lanes, rows, cols int, a *T, rowStride, colStride int, x *T, xStride int, alpha T, y *T, yStride int)
	// multiply multiplies y by x, entry by entry.
	multiply func(lanes, n int, x *T, xStride int, y *T, yStride int)
	// normalize divides x by its length, which it stores.
	normalize func(lanes, n int, x *T, xStride int, length *T)
	// substitute solves L·y = x in place. L is lower triangular, with reciprocals on its diagonal.
	substitute func(lanes, n int, l *T, rowStride, colStride int, x *T, xStride int)
	// reflector takes x's head, which it sets to 1, and the squares of its tail. With the tail times factor,
	// that is the v for which (I − τvvᵀ)·x = β·e₁. τ is 0 if x is such a vector already.
	reflector func(lanes int, head, squares, beta, tau, factor *T)
	// pivot finds the place of the first entry of the greatest magnitude, among those that exceed their floors,
	// or −1. under is the sum of the magnitudes of the others.
	pivot func(lanes, n int, x *T, xStride int, floors *T, floorStride int, place, under *T)
	// inverseRoot replaces x by 1/√x, or by 0 unless x > 0.
	inverseRoot func(lanes int, x *T)

	// These take one vector.

	// chase runs n steps of a Golub–Kahan sweep on the bidiagonal with d on the diagonal
	// and e[i+1] beside d[i]. Its steps count from from. A lane joins at step start, with
	// first as the shifted entry. Each step writes four turns: (c, s) from the right, and then from the left.
	chase func(n int, from T, d, e, start, first, turns *T, stride int)
	// plan clears the entries of a bidiagonal that are negligible, or within the rounding of their d. It goes from the
	// n-th d and e backwards, where last is n−1. It writes the ends of the last unreduced block, and the block's first
	// entry under the shift. With no such block, the ends are n+1 and 0. backStride is −stride.
	plan func(n int, last T, d, e, negligible, plan *T, stride, backStride int)
	// slopes replaces two shifts x by the derivative of log det(BᵀB − x·I). The bidiagonal B has n rows, and
	// the squares of its entries are q on the diagonal and e beside it.
	slopes func(n int, q, e, shifts *T, stride int)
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

func (m *laneMatrix[T]) index(i, j int) int { return m.origin + i*m.rowStride + j*m.colStride }

// entry returns the memory that starts with the lanes of entry (i, j).
func (m *laneMatrix[T]) entry(i, j int) []T { return m.data[m.index(i, j):] }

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

// swapColumns swaps two columns of the matrix in lane k.
func (m *laneMatrix[T]) swapColumns(k, i, j int) {
	left, right, stride := &m.data[m.origin+i*m.colStride+k], &m.data[m.origin+j*m.colStride+k], m.rowStride
	for row := range m.rows {
		x, y := offset(left, row*stride), offset(right, row*stride)
		*x, *y = *y, *x
	}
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

func (m laneMatrix[T]) row(i int) laneVector[T] {
	return laneVector[T]{m.data, m.index(i, 0), m.cols, m.colStride}
}

func (m laneMatrix[T]) diagonal() laneVector[T] {
	return laneVector[T]{m.data, m.origin, min(m.rows, m.cols), m.rowStride + m.colStride}
}

func (v *laneVector[T]) entry(i int) []T { return v.data[v.origin+i*v.stride:] }

func (v laneVector[T]) asColumn() laneMatrix[T] {
	return laneMatrix[T]{v.data, v.origin, v.length, 1, v.stride, 0}
}

func (v laneVector[T]) slice(lo, hi int) laneVector[T] {
	v.origin, v.length = v.origin+lo*v.stride, hi-lo
	return v
}

func (v laneVector[T]) clearLane(k int) {
	for i := range v.length {
		v.data[v.origin+i*v.stride+k] = 0
	}
}

// positiveRange returns the least and the largest of the squares in lane k that are not zero, or two zeros.
// They order as their bits do, which can be compared with no branch.
func (v *laneVector[T]) positiveRange(k int) (least, most float64) {
	belowLeast, mostBits := uint64(math.MaxUint64), uint64(0)
	for i := range v.length {
		bits := math.Float64bits(float64(v.data[v.origin+i*v.stride+k]))
		belowLeast, mostBits = min(belowLeast, bits-1), max(mostBits, bits)
	}
	return math.Float64frombits(belowLeast + 1), math.Float64frombits(mostBits)
}

// fill sets every lane of an entry that is in use.
func (g *group[T]) fill(entry []T, value T) {
	for k := range entry[:g.count] {
		entry[k] = value
	}
}

// copyVector sets the first entries of dst to as many of src as both have.
func (g *group[T]) copyVector(dst, src laneVector[T]) {
	g.micro.block.copy(min(dst.length, src.length), g.width, &src.data[src.origin], src.stride, &dst.data[dst.origin], dst.stride)
}

// addProduct adds alpha·A·x to y, where alpha is ±1.
func (g *group[T]) addProduct(alpha T, a laneMatrix[T], x, y laneVector[T]) {
	if g.runsAlong(a.rows, a.rowStride, a.cols) {
		g.addProductAlone(alpha, a, x, y)
		return
	}
	if a.rows > 0 && a.cols > 0 {
		g.lanes.gemv(g.count, a.rows, a.cols, &a.data[a.origin], a.rowStride, a.colStride,
			&x.data[x.origin], x.stride, alpha, &y.data[y.origin], y.stride)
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
	if a.rows > 0 && a.cols > 0 {
		g.lanes.ger(g.count, a.rows, a.cols, &a.data[a.origin], a.rowStride, a.colStride,
			&x.data[x.origin], x.stride, -1, &y.data[y.origin], y.stride)
	}
}

// addSquares adds |x|² to sum.
func (g *group[T]) addSquares(sum []T, x laneVector[T]) {
	if x.length > 0 {
		first := &x.data[x.origin]
		g.lanes.gemv(g.count, 1, x.length, first, 0, x.stride, first, x.stride, 1, &sum[0], 0)
	}
}

// addColumnSquares adds the squared length of each column of a row-major A to the contiguous sums.
func (g *group[T]) addColumnSquares(sums laneVector[T], a laneMatrix[T]) {
	g.micro.block.addSquares(a.rows, a.cols*g.width, &a.data[a.origin], a.rowStride, &sums.data[sums.origin])
}

// multiply multiplies y by x, entry by entry.
func (g *group[T]) multiply(x, y laneVector[T]) {
	if y.length > 0 {
		g.lanes.multiply(g.count, y.length, &x.data[x.origin], x.stride, &y.data[y.origin], y.stride)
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
	g.lanes.substitute(g.count, x.length, &l.data[l.origin], l.rowStride, l.colStride, &x.data[x.origin], x.stride)
}

func (g *group[T]) solveUpper(u laneMatrix[T], x laneVector[T]) {
	x.origin, x.stride = x.origin+(x.length-1)*x.stride, -x.stride
	g.solveLower(u.reversed(), x)
}

// findLargest sets each lane of largest to the first entry of x of the greatest magnitude.
func (g *group[T]) findLargest(largest []T, x laneVector[T]) {
	if g.width == 1 {
		largest[0] = x.largestAlone()
		return
	}
	clear(largest[:g.count])
	g.micro.block.keepLarger(x.length, g.count, &x.data[x.origin], x.stride, &largest[0])
}

// findPivots is the lane kernel pivot.
func (g *group[T]) findPivots(x, floors laneVector[T], places, under []T) {
	g.lanes.pivot(g.count, x.length, &x.data[x.origin], x.stride, &floors.data[floors.origin], floors.stride,
		&places[0], &under[0])
}
