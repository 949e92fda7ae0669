package kernels

import "sync"

// Eigen and SVD have three stages. Reflectors reduce A to two diagonals, divide and conquer
// solves that problem, and the reflectors transform its vectors back. Values alone are found as roots: see sturm.

// A Workspace lends n elements with arbitrary contents until the call returns, or refuses with nil.
// The nil Workspace takes them from the heap.
type Workspace[T Float] func(n int) []T

// borrow takes one block for all the sizes, and cuts it into parts that start on cache lines.
// A part of size 0 is nil, and so is the list if the workspace refuses.
func (w Workspace[T]) borrow(sizes ...int) [][]T {
	line, total := lineBytes/sizeOf[T](), 0
	for _, size := range sizes {
		total += roundUp(size, line)
	}
	if w == nil {
		w = func(n int) []T { return make([]T, n) }
	}
	block := w(total)
	if block == nil {
		return nil
	}
	parts := make([][]T, len(sizes))
	for i, size := range sizes {
		if size > 0 {
			parts[i], block = block[:size], block[roundUp(size, line):]
		}
	}
	return parts
}

// forThreads returns a workspace that several may use at once.
func (w Workspace[T]) forThreads() Workspace[T] {
	if w == nil {
		return nil
	}
	var lending sync.Mutex
	return func(n int) []T {
		lending.Lock()
		defer lending.Unlock()
		return w(n)
	}
}

// SVD finds the thin A = U·diag(s)·Vᵀ with s descending. It reports whether it had the memory,
// which is two to four times the size of V, and converged. A is column-major, m×n with m ≥ n, and
// normalized; it is overwritten. U and V are both empty if they are not wanted.
func SVD[T Float](team *Team, a, u Matrix[T], s []T, v Matrix[T], workspace Workspace[T]) bool {
	n, vectors := a.Cols, v.Rows > 0
	r, work := newReduction(a, vectors, workspace)
	if r == nil {
		return false
	}
	diagonals := NewScratch[float64](2 * n)
	defer diagonals.Release()
	d, e := diagonals.Data[:n], diagonals.Data[n:2*n-1]

	r.run(team, d, e)

	if !vectors {
		finite := bidiagonalValues[T](team, d, e)
		storeValues(s, d)
		return finite
	}
	problem := division[T]{team: team, bidiagonal: true, d: d, e: e, work: work}
	problem.left, problem.right = byRows(u.Block(0, 0, n, n)), byRows(v)
	if !problem.run() {
		return false
	}
	storeValues(s, d)

	r.transformBack(team, u, v, work)
	return true
}

// A reduction makes a matrix bidiagonal, in one stage or through a band.
type reduction[T Float] struct {
	// q and p, which leaves the first width indices alone, give a band of that width.
	q, p  Reflectors[T]
	width int
	// second takes a band that is wider than 1 the rest of the way.
	second chase[T]
}

// newReduction borrows room for the reduction of A, and the work for its vectors. It returns nil if refused.
func newReduction[T Float](a Matrix[T], vectors bool, workspace Workspace[T]) (r *reduction[T], work []T) {
	n := a.Cols
	width := bandWidth(n, vectors)
	order := n - width // of P
	var pSize, workSize, bandSize, logSize int
	if vectors {
		pSize, workSize = order*PaddedStride[T](order), vectorRoom[T](n, 2)
	}
	if width > 1 {
		bandSize = bandRoom[T](n, width)
	}
	if width > 1 && vectors {
		logSize = sweepLogRoom(n)
	}
	parts := workspace.borrow(n, order, pSize, workSize, bandSize, logSize, logSize)
	if parts == nil {
		return nil, nil
	}
	r = &reduction[T]{q: Reflectors[T]{v: a, tau: parts[0]}, p: Reflectors[T]{tau: parts[1]}, width: width}
	if vectors {
		r.p.v = RowMajor(parts[2], order, order, PaddedStride[T](order)).T()
	}
	if width > 1 {
		r.second = chase[T]{
			band: newBand(parts[4], n, width), micro: microFor[T](),
			left: sweepLog[T]{parts[5], n, width}, right: sweepLog[T]{parts[6], n, width},
		}
	}
	return r, parts[3]
}

// run sets d and e to the diagonal and the one above it.
func (r *reduction[T]) run(team *Team, d, e []float64) {
	if r.width == 1 {
		bidiagonalize(team, r.q, r.p, d, e)
		return
	}
	reduceToBand(team, r.q, r.p, r.second.band)
	r.second.run(team, d, e)
}

// transformBack turns the bidiagonal matrix's vectors, which lie byRows in U and V, into those of A.
func (r *reduction[T]) transformBack(team *Team, u, v Matrix[T], work []T) {
	n := v.Rows
	arrange(team, u.Block(0, 0, n, n), r.second.left, work)
	arrange(team, v, r.second.right, work)
	// Side by side, each stays in the cache of its own threads.
	sides := [...]func(){
		func() { r.q.Expand(team, u) },
		func() { r.p.Expand(team, v.from(r.width, 0)) },
	}
	team.forWork(reflectionCost*u.Rows*n*n).For(len(sides), func(i int) { sides[i]() })
}

// vectorRoom returns the work that divide and conquer, and then arrange, need for one or two sides.
func vectorRoom[T Float](n, sides int) int {
	return n * max(sides*divisionPitch[T](n), PaddedStride[T](n))
}

// byRows returns the row-major view of a square matrix's memory, in which a division leaves its vectors.
func byRows[T Float](m Matrix[T]) Matrix[T] {
	if m.ColStride != 1 {
		return m.T()
	}
	return m
}

// arrange makes the vectors that lie byRows in m its columns, and applies a chase's reflectors, if any.
func arrange[T Float](team *Team, m Matrix[T], second sweepLog[T], work []T) {
	if m.ColStride != 1 && second.data == nil {
		return
	}
	columns := RowMajor(work, m.Rows, m.Cols, PaddedStride[T](m.Cols))
	Copy(team, columns, byRows(m).T())
	if second.data != nil {
		second.apply(team, columns)
	}
	Copy(team, m, columns)
}

func storeValues[T Float](dst []T, values []float64) {
	for i, value := range values {
		dst[i] = T(value)
	}
}
