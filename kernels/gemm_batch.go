package kernels

// GemmSmall is [Gemm] for each member of a batch, if those are so small that planning one would take longer
// than its product. It gives the same bits. Otherwise it does nothing, and reports false.
func GemmSmall[T Float](team *Team, alpha T, a, b Batch[T], beta T, c Batch[T]) bool {
	const mostWork, workPerCall, workPerTask = 1 << 13, 256, 1 << 17
	if c.ColStride != 1 {
		a, b, c = b.Transposed(), a.Transposed(), c.Transposed()
	}
	work := c.Rows * c.Cols * a.Cols
	if work == 0 || work > mostWork || alpha == 0 {
		return false
	}
	first := product[T]{micro: microFor[T](), a: a.Matrix, b: b.Matrix, c: c.Matrix}
	first.plan()
	if first.method != byShortRows || first.innerPieces() > 0 {
		return false
	}
	team.Ranges(c.Count, ceilDiv(workPerTask, work+workPerCall), func(lo, hi int) {
		runDownMembers(alpha, a.members(lo, hi), b.members(lo, hi), beta, c.members(lo, hi))
	})
	return true
}

// runDownMembers is runDownRows for each member.
func runDownMembers[T Float](alpha T, a, b Batch[T], beta T, c Batch[T]) {
	micro := microFor[T]()
	if b.ColStride != 1 {
		scratch := NewScratch[T](b.Count * b.Rows * b.Cols)
		defer scratch.Release()
		b = micro.layByRows(scratch.Data, b)
	}
	for k := range c.Count {
		micro.shortRows(c.Rows, c.Cols, a.Cols, &a.Data[k*a.Stride], a.RowStride, a.ColStride,
			&b.Data[k*b.Stride], b.RowStride, &c.Data[k*c.Stride], c.RowStride, alpha, beta)
	}
}

// layByRows copies column-major members into room, so that their rows are contiguous.
func (k *microKernels[T]) layByRows(room []T, b Batch[T]) Batch[T] {
	// Where the members follow one another, all their columns are those of one matrix.
	sideBySide := RowMajor(room, b.Rows, b.Count*b.Cols, b.Count*b.Cols)
	if b.Stride == b.Cols*b.ColStride {
		k.transposeInto(sideBySide, RowMajor(b.Data, sideBySide.Cols, b.Rows, b.ColStride))
	} else {
		for member := range b.Count {
			k.transposeInto(sideBySide.Block(0, member*b.Cols, b.Rows, b.Cols), b.member(member).T())
		}
	}
	return Batch[T]{sideBySide.Block(0, 0, b.Rows, b.Cols), b.Count, b.Cols}
}
