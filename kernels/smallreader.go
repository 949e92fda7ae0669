package kernels

// A memberReader gives each member of a batch as a tile can read it: where it lies, or else as a copy.
type memberReader[T, S Float] struct {
	members       Batch[S]
	entries       []T // those of the members, if they lie by rows in the precision T
	span          int // of what tiles read of one
	inPlace, copy Matrix[T]
	room          Scratch[T]
	afterFirst    lookahead
}

// newMemberReader takes the number of tiles that read each member, and share the prefetch of what follows it.
func newMemberReader[T, S Float](b Batch[S], tiles int) memberReader[T, S] {
	r := memberReader[T, S]{members: b}
	lookBeyond(&r.afterFirst, &b.Matrix, 0, b.Rows, tiles)
	if same, ok := any(&b.Data).(*[]T); ok && b.liesByRows() {
		r.entries = *same
	}
	r.span = (b.Rows-1)*b.RowStride + roundUp(b.Cols, tileCols[T]())
	r.room = NewScratch[T](b.Rows*b.Cols + tileCols[T]())
	r.inPlace = RowMajor[T](nil, b.Rows, b.Cols, b.RowStride)
	r.copy = RowMajor(r.room.Data, b.Rows, b.Cols, b.Cols)
	return r
}

// read returns member k, which lasts until the next call.
func (r *memberReader[T, S]) read(k int) *Matrix[T] {
	start := k * r.members.Stride
	if start+r.span <= len(r.entries) {
		r.inPlace.Data = r.entries[start:]
		return &r.inPlace
	}
	contiguous := r.members.liesByRows() && r.members.RowStride == r.members.Cols
	if contiguous && sizeOf[T]() != sizeOf[S]() {
		convert(r.copy.Data, r.members.Data[start:][:r.copy.Rows*r.copy.Cols])
	} else {
		Copy(nil, r.copy, r.members.member(k))
	}
	return &r.copy
}

// after returns the memory to prefetch while member k is read.
func (r *memberReader[T, S]) after(k int) lookahead {
	next := r.afterFirst
	next.memory = next.memory[min(k*r.members.Stride*sizeOf[S](), len(next.memory)-1):]
	return next
}

func (r *memberReader[T, S]) release() { r.room.Release() }
