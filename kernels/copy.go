package kernels

import "unsafe"

// entriesPerTask is the share of an element-wise loop that pays for a thread.
const entriesPerTask = 1 << 16

// RowRanges splits the rows of an element-wise loop among the team.
func (t *Team) RowRanges(rows, cols int, task func(lo, hi int)) {
	t.Ranges(rows, ceilDiv(entriesPerTask, max(cols, 1)), task)
}

// Copy sets dst = src, whatever their strides and precisions.
func Copy[D, S Float](team *Team, dst Matrix[D], src Matrix[S]) {
	if dst.Rows == 0 || dst.Cols == 0 {
		return
	}
	if dst.ColStride != 1 || dst.Cols == 1 {
		dst, src = dst.T(), src.T()
	}
	if dst.Rows*dst.Cols <= entriesPerTask {
		copyRows(dst, src)
		return
	}
	team.Ranges(dst.Rows, roundUp(ceilDiv(entriesPerTask, dst.Cols), copyBlockSide), func(lo, hi int) {
		copyRows(dst.Block(lo, 0, hi-lo, dst.Cols), src.Block(lo, 0, hi-lo, src.Cols))
	})
}

// copyBlockSide keeps both the reads and the writes of a transposing copy in cache.
const copyBlockSide = 32

func copyRows[D, S Float](dst Matrix[D], src Matrix[S]) {
	micro := microFor[D]()
	if dst.ColStride == 1 && src.ColStride == 1 || dst.Rows == 1 {
		copyBlock(micro, dst, src)
		return
	}
	// The blocks of a thin matrix are longer, and of the same area.
	side := max(copyBlockSide, (copyBlockSide*copyBlockSide/min(dst.Rows, dst.Cols))&^3)
	for i := 0; i < dst.Rows; i += side {
		for j := 0; j < dst.Cols; j += side {
			rows, cols := min(side, dst.Rows-i), min(side, dst.Cols-j)
			copyBlock(micro, dst.Block(i, j, rows, cols), src.Block(i, j, rows, cols))
		}
	}
}

// copyBlock is Copy with no regard for the cache.
func copyBlock[D, S Float](micro *microKernels[D], dst Matrix[D], src Matrix[S]) {
	const shortColumn = 128
	same, samePrecision := any(&src).(*Matrix[D])
	switch {
	case dst.ColStride == 1 && src.ColStride == 1:
		if dst.RowStride == dst.Cols && src.RowStride == src.Cols {
			size := dst.Rows * dst.Cols
			dst.Rows, dst.Cols, src.Rows, src.Cols = 1, size, 1, size
		}
		switch {
		case samePrecision && dst.Rows == 1:
			copy(dst.Row(0), same.Row(0))
		case samePrecision:
			micro.copyInto(dst, *same)
		default:
			for i := range dst.Rows {
				convert(dst.Row(i), src.Row(i))
			}
		}
	case samePrecision && dst.ColStride == 1 && src.RowStride == 1:
		micro.transposeInto(dst, same.T())
	case dst.ColStride == 1 && src.RowStride == 1 && min(dst.Rows, dst.Cols) >= 4:
		converted, scratch := scratchColumns[D](src.Rows, src.Cols)
		if src.ColStride == src.Rows && src.Rows < shortColumn { // they are converted as one
			converted.ColStride = src.Rows
		}
		copyBlock(micro, converted.T(), src.T())
		micro.transposeInto(dst, converted.T())
		scratch.Release()
	default:
		copyEntries(dst, src)
	}
}

// copyInto sets dst = src. Both are row-major.
func (k *microKernels[T]) copyInto(dst, src Matrix[T]) {
	if src.Rows == 0 || src.Cols == 0 {
		return
	}
	k.block.copy(src.Rows, src.Cols, &src.Data[0], src.RowStride, &dst.Data[0], dst.RowStride)
}

// convert sets dst = src, where their precisions differ.
func convert[D, S Float](dst []D, src []S) {
	dst = dst[:len(src)]
	whole := len(src) / conversionGroup * conversionGroup
	from, to := unsafe.Pointer(unsafe.SliceData(src)), unsafe.Pointer(unsafe.SliceData(dst))
	if sizeOf[S]() == 4 {
		active.f64.block.widen(whole, (*float32)(from), (*float64)(to))
	} else {
		active.f64.block.narrow(whole, (*float64)(from), (*float32)(to))
	}
	for j := whole; j < len(src); j++ {
		dst[j] = D(src[j])
	}
}

func copyEntries[D, S Float](dst Matrix[D], src Matrix[S]) {
	if dst.Rows > dst.Cols {
		dst, src = dst.T(), src.T()
	}
	for i := range dst.Rows {
		copyStrided(dst.Cols, dst.Data[i*dst.RowStride:], dst.ColStride, src.Data[i*src.RowStride:], src.ColStride)
	}
}

// copyStrided is a function of its own so that its loop stays in registers.
//
//go:noinline
func copyStrided[D, S Float](n int, dst []D, dstStride int, src []S, srcStride int) {
	to, from := 0, 0
	for ; n >= 2; n -= 2 {
		dst[to], dst[to+dstStride] = D(src[from]), D(src[from+srcStride])
		to, from = to+2*dstStride, from+2*srcStride
	}
	if n == 1 {
		dst[to] = D(src[from])
	}
}

// Fill sets the given part of m to value.
func Fill[T Float](team *Team, m Matrix[T], part Triangle, value T) {
	if m.Rows == 0 || m.Cols == 0 {
		return
	}
	if m.ColStride != 1 {
		m, part = m.T(), part.T()
	}
	if m.Rows*m.Cols <= entriesPerTask {
		fillRows(m, part, value, 0, m.Rows)
		return
	}
	whole, wholePart := m, part
	team.RowRanges(m.Rows, m.Cols, func(first, last int) { fillRows(whole, wholePart, value, first, last) })
}

func fillRows[T Float](m Matrix[T], part Triangle, value T, first, last int) {
	if value == 0 && part == Whole && m.ColStride == 1 && m.RowStride == m.Cols {
		clear(m.Data[first*m.Cols : last*m.Cols])
		return
	}
	for i := first; i < last; i++ {
		lo, hi := part.span(i, m.Cols)
		if value == 0 && m.ColStride == 1 {
			clear(m.Row(i)[lo:hi])
			continue
		}
		for j := lo; j < hi; j++ {
			*m.At(i, j) = value
		}
	}
}

// fillVector copies the first entries over the rest, which is quicker than a loop.
func fillVector[T Float](x []T, value T) {
	const seed = 32
	for i := range x[:min(seed, len(x))] {
		x[i] = value
	}
	for filled := seed; filled < len(x); filled *= 2 {
		copy(x[filled:], x[:filled])
	}
}

// ZeroAboveDiagonal clears the entries (i, j) of m with j > i.
func ZeroAboveDiagonal[T Float](team *Team, m Matrix[T]) {
	Fill(team, m.Block(0, 1, m.Rows, m.Cols-1), Upper, 0)
}

// SetIdentity sets m to ones on its diagonal and zeros elsewhere.
func SetIdentity[T Float](team *Team, m Matrix[T]) {
	Fill(team, m, Whole, 0)
	for i := range min(m.Rows, m.Cols) {
		*m.At(i, i) = 1
	}
}

// MirrorLower copies the lower triangle of a square matrix over the upper.
func MirrorLower[T Float](team *Team, m Matrix[T]) {
	const band = 32
	team.forWork(m.Rows*m.Rows*4).For(ceilDiv(m.Rows, band), func(b int) {
		lo, hi := b*band, min(m.Rows, (b+1)*band)
		for i := lo; i < hi; i++ {
			for j := i + 1; j < hi; j++ {
				*m.At(i, j) = *m.At(j, i)
			}
		}
		Copy(nil, m.Block(lo, hi, hi-lo, m.Rows-hi), m.T().Block(lo, hi, hi-lo, m.Rows-hi))
	})
}
