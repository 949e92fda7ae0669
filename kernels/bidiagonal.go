package kernels

// bidiagonalize reduces the column-major m×n A, m ≥ n, to Qᵀ·A·diag(1, P), with the
// diagonal d and e above it. A is q.v, and is overwritten by Q's reflectors. P's go to
// p, unless its v is empty.
func bidiagonalize[T Float](team *Team, q, p Reflectors[T], d, e []float64) {
	a, n := q.v, q.v.Cols
	if reducesInCache(a) {
		bidiagonalizeInCache(q, p, d, e)
		return
	}
	pending := newDeferred[T](a.Rows, n)
	defer pending.scratch.Release()
	micro := pending.micro
	pass := newFusedPass(team, a)
	defer pass.scratch.Release()
	for j := range n {
		if pending.full() {
			pending.flush(team, Whole, a, j, passPieces(a.from(j, j)))
		}
		clear(a.column(j)[:j])
		v := a.column(j)[j:]
		pending.correctColumn(j, j, v)
		var beta T
		beta, q.tau[j] = micro.reflector(v)
		d[j] = float64(beta)
		if j == n-1 {
			break
		}

		// From the left: A − v·yᵀ, where y = τ·Aᵀv. That settles row j, and so u.
		l0, r0 := pending.next(0)
		l1, r1 := pending.next(1)
		y, x, u := r0[j+1:], l1[j+1:], r1[j+1:]
		clear(y)
		clear(u)
		pending.correctTransposedProduct(j, j+1, q.tau[j], v, y)
		pending.correctRow(j, j+1, u)
		pass.run(a.from(j, j+1), q.tau[j], v, y, u, x)
		copy(l0[j:], v)
		pending.count(1)

		// From the right: A − x·uᵀ, where x = τ·A·u.
		head := u[0]
		beta, p.tau[j] = micro.reflector(u)
		e[j] = float64(beta)
		rest := a.from(j+1, j+1)
		if safeSquares(beta * beta) {
			// The pass left A·row in x, and u = (row − β·e₁)/(head − β).
			micro.axpy(-beta, rest.column(0), x)
			micro.scale(p.tau[j]/(head-beta), x)
		} else {
			// The row was so small that its products may have underflowed.
			clear(x)
			Gemv(team, p.tau[j], rest, u, x)
		}
		pending.correctProduct(j+1, j+1, p.tau[j], u, x)
		pending.count(1)
		if p.v.Rows > 0 {
			clear(p.v.column(j)[:j])
			copy(p.v.column(j)[j:], u)
		}
	}
}

// A fusedPass makes both products of a step in one reading of the matrix (Howell, Demmel, Fulton,
// Hammarling and Marmol). A column's product with v settles its entry of the top row, which is its
// weight in the second product, up to a scale that can wait. So each column is used twice while in cache.
type fusedPass[T Float] struct {
	team    *Team
	micro   *microKernels[T]
	sums    Matrix[T] // the second product of each piece but the first
	scratch Scratch[T]
	task    func(piece int)

	// The present step.
	columns      Matrix[T] // Aᵀ
	tau          T
	v, y, row, x []T
	pieces       int
	// backwards alternates, so that a pass starts with what the last one left in cache.
	backwards bool
}

func newFusedPass[T Float](team *Team, a Matrix[T]) *fusedPass[T] {
	f := &fusedPass[T]{team: team, micro: microFor[T]()}
	f.sums, f.scratch = ScratchMatrix[T](passPieces(a)-1, a.Rows)
	f.task = f.runPiece
	return f
}

// passPieces depends on the size alone, so the threads do not change the order of the sums.
func passPieces[T Float](a Matrix[T]) int {
	const most = 16
	bytes := a.Rows * a.Cols * sizeOf[T]()
	if bytes < tuning.parallelPassBytes {
		return 1
	}
	return min(max((bytes/tuning.passPieceBytes)&^1, 2), most)
}

// run adds τ·Aᵀv to y, adds to row the top row of A less y, and sets x to the other rows of A times that.
func (f *fusedPass[T]) run(a Matrix[T], tau T, v, y, row, x []T) {
	f.columns, f.tau = a.T(), tau
	f.v, f.y, f.row, f.x = v, y, row, x
	f.pieces = passPieces(a)
	f.backwards = !f.backwards
	f.team.For(f.pieces, f.task)
	for piece := range f.pieces - 1 {
		f.micro.axpy(1, f.sums.Row(piece)[:len(x)], x)
	}
}

func (f *fusedPass[T]) runPiece(piece int) {
	sum := f.x
	if piece > 0 {
		sum = f.sums.Row(piece - 1)[:len(sum)]
	}
	clear(sum)
	length, stride := f.columns.Cols, f.columns.RowStride
	width := max(tuning.fusedBytes/(length*sizeOf[T]())&^3, 4)
	groups := ceilDiv(f.columns.Rows, width)
	first, last := piece*groups/f.pieces, (piece+1)*groups/f.pieces
	for i := first; i < last; i++ {
		lo := i * width
		if f.backwards {
			lo = (first + last - 1 - i) * width
		}
		count := min(width, f.columns.Rows-lo)
		group, y, row := f.columns.Data[lo*stride:], f.y[lo:][:count], f.row[lo:][:count]
		f.micro.dots(count, length, &group[0], stride, &f.v[0], f.tau, &y[0])
		for k := range row {
			row[k] += group[k*stride] - y[k]
		}
		f.micro.axpys(count, length-1, &group[1], stride, &row[0], 1, &sum[0])
	}
}
