package kernels

// A deferred update stands for A − LᵀR. A reduction adds a row to L and R for each
// rank-one change to A, and after a panel of steps makes them all in one product.
type deferred[T Float] struct {
	micro       *microKernels[T]
	left, right Matrix[T] // row-major; their columns match A's rows and columns
	weights     []T
	scratch     Scratch[T]
}

// newDeferred borrows room for the changes of one panel of steps, two each, to a rows×cols matrix.
func newDeferred[T Float](rows, cols int) *deferred[T] {
	changes := 2 * tuning.panelSteps.at(cols)
	leftStride, rightStride := PaddedStride[T](rows), PaddedStride[T](cols)
	scratch := NewScratch[T](changes * (leftStride + rightStride + 1))
	right := scratch.Data[changes*leftStride:]
	return &deferred[T]{
		micro:   microFor[T](),
		left:    RowMajor(scratch.Data, 0, rows, leftStride),
		right:   RowMajor(right, 0, cols, rightStride),
		weights: right[changes*rightStride:],
		scratch: scratch,
	}
}

func (u *deferred[T]) full() bool { return u.left.Rows == len(u.weights) }

// next returns room for the vectors of a change −l·rᵀ that is still to be counted.
func (u *deferred[T]) next(ahead int) (l, r []T) {
	return u.left.Row(u.left.Rows + ahead), u.right.Row(u.right.Rows + ahead)
}

// count makes the next changes part of the update.
func (u *deferred[T]) count(changes int) {
	u.left.Rows += changes
	u.right.Rows += changes
}

// correctRow adds to x the changes to row i of A, from column j on.
func (u *deferred[T]) correctRow(i, j int, x []T) { u.correctLine(&u.left, &u.right, i, j, x) }

// correctColumn adds to x the changes to column j of A, from row i on.
func (u *deferred[T]) correctColumn(i, j int, x []T) { u.correctLine(&u.right, &u.left, j, i, x) }

func (u *deferred[T]) correctLine(across, along *Matrix[T], line, start int, x []T) {
	for p := range across.Rows {
		u.weights[p] = across.Data[p*across.RowStride+line]
	}
	u.micro.addRows(-1, along.from(0, start), u.weights, x)
}

// correctProduct adds to y the changes to alpha·A[i:, j:]·x.
func (u *deferred[T]) correctProduct(i, j int, alpha T, x, y []T) {
	clear(u.weights)
	u.micro.addProduct(alpha, u.right.from(0, j), x, u.weights)
	u.micro.addRows(-1, u.left.from(0, i), u.weights, y)
}

// correctTransposedProduct adds to y the changes to alpha·A[i:, j:]ᵀ·x.
func (u *deferred[T]) correctTransposedProduct(i, j int, alpha T, x, y []T) {
	clear(u.weights)
	u.micro.addProduct(alpha, u.left.from(0, i), x, u.weights)
	u.micro.addRows(-1, u.right.from(0, j), u.weights, y)
}

// flush makes the changes to a part of A[j:, j:], and forgets them. A pass over A has the given pieces of its
// lines. If those are so few as to stay in the caches of their threads, each is updated by its own.
func (u *deferred[T]) flush(team *Team, part Triangle, a Matrix[T], j, pieces int) {
	left, right, rest := u.left.from(0, j), u.right.from(0, j), a.from(j, j)
	u.left.Rows, u.right.Rows = 0, 0
	if pieces > 2 {
		GemmTriangle(team, part, -1, left.T(), right, 1, rest)
		return
	}
	if rest.ColStride != 1 {
		left, right, rest = right, left, rest.T()
	}
	team.For(pieces, func(piece int) {
		lo, hi := part.edge(rest.Rows, piece, pieces), part.edge(rest.Rows, piece+1, pieces)
		start, _ := part.span(lo, rest.Cols)
		lines := rest.Block(lo, start, hi-lo, rest.Cols-start)
		GemmTriangle(team.alone(), part, -1, left.Block(0, lo, left.Rows, hi-lo).T(), right.from(0, start), 1, lines)
	})
}
