package kernels

// Eigen finds A = V·diag(w)·Vᵀ with w descending, or as many of its first terms as V has columns.
// If V is empty it finds all of w. It reports whether it had the memory, which is up to three times the size
// of A, and converged. A is column-major, zero above its diagonal and normalized; it is overwritten.
func Eigen[T Float](team *Team, a Matrix[T], w []T, v Matrix[T], workspace Workspace[T]) bool {
	n := a.Rows
	if v.Rows > 0 && repaysSquaring(n, v.Cols) && eigenBySquaring(a, w, v) {
		return true
	}
	diagonals, tau := NewScratch[float64](2*n), NewScratch[T](n)
	defer diagonals.Release()
	defer tau.Release()
	d, e := diagonals.Data[:n], diagonals.Data[n:2*n-1]

	var r symmetricReduction[T]
	if !r.run(team, a, v.Cols, d, e, tau.Data, workspace) {
		return false
	}

	if v.Rows == 0 {
		finite := tridiagonalValues[T](team, d, e)
		storeValues(w, d)
		return finite
	}
	solved := v.Cols*tuning.fewPairs.at(n) <= n && eigenByRoots(team, d, e, w, v)
	if !solved && !eigenByDivision(team, d, e, w, v, workspace) {
		return false
	}
	r.transformBack(team, v)
	return true
}

// eigenByDivision is Eigen for the tridiagonal matrix with the diagonal d and e beside it, which it overwrites.
func eigenByDivision[T Float](team *Team, d, e []float64, w []T, v Matrix[T], workspace Workspace[T]) bool {
	n, k, spareSize := v.Rows, v.Cols, 0
	if k < n {
		spareSize = n * PaddedStride[T](n)
	}
	parts := workspace.borrow(vectorRoom[T](n, 1), spareSize)
	if parts == nil {
		return false
	}
	work, vectors := parts[0], byRows(v)
	if k < n {
		vectors = RowMajor(parts[1], n, n, PaddedStride[T](n))
	}
	problem := division[T]{team: team, d: d, e: e, right: vectors, unwanted: n - k, work: work}
	if !problem.run() {
		return false
	}
	storeValues(w, d[:k])
	if k < n {
		Copy(team, v, vectors.Block(0, 0, k, n).T())
	} else {
		arrange(team, v, sweepLog[T]{}, work)
	}
	return true
}

// A symmetricReduction makes a matrix tridiagonal, in one stage or through a band.
type symmetricReduction[T Float] struct {
	// q, which leaves the first width indices alone, gives a band of that width.
	q     Reflectors[T]
	width int
	// second takes a band that is wider than 1 the rest of the way.
	second chase[T]
}

// run sets d and e to the diagonals, and keeps what k vectors need. It reports whether it had the memory.
func (r *symmetricReduction[T]) run(team *Team, a Matrix[T], k int, d, e []float64, tau []T, workspace Workspace[T]) bool {
	n := a.Rows
	r.width = symmetricBandWidth[T](n, k)
	if r.width == 1 {
		r.q = tridiagonalize(team, a.T(), d, e, tau)
		return true
	}
	logSize := 0
	if k > 0 {
		logSize = sweepLogRoom(n)
	}
	parts := workspace.borrow(bandRoom[T](n, r.width), logSize)
	if parts == nil {
		return false
	}
	r.q = Reflectors[T]{v: a.Block(r.width, 0, n-r.width, n-r.width), tau: tau[:n-r.width]}
	r.second = chase[T]{
		band: newBand(parts[0], n, r.width), micro: microFor[T](), right: sweepLog[T]{parts[1], n, r.width}, symmetric: true,
	}
	reduceSymmetricToBand(team, a, r.q, r.second.band)
	r.second.run(team, d, e)
	return true
}

// transformBack turns the tridiagonal matrix's vectors into those of A.
func (r *symmetricReduction[T]) transformBack(team *Team, v Matrix[T]) {
	if r.width > 1 {
		r.second.right.apply(team, v)
	}
	r.q.expandInHalves(team, v.from(r.width, 0))
}
