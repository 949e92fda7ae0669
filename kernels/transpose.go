package kernels

// pieceBytes is the width of the narrowest vector, and transposeWidths the number of widths.
const pieceBytes, transposeWidths = 16, 3

// A transposeKernel sets dst = srcᵀ. Both are row-major. The columns of src fill whole pieces, and its rows whole vectors.
type transposeKernel[T Float] func(rows, cols int, src *T, srcStride int, dst *T, dstStride int)

// transposeInto sets dst = srcᵀ. Both are row-major.
func (k *microKernels[T]) transposeInto(dst, src Matrix[T]) {
	if src.Rows > 0 && src.Cols > 0 {
		_, _ = src.At(src.Rows-1, src.Cols-1), dst.At(src.Cols-1, src.Rows-1) // panics unless both are in bounds
		k.transposeBlock(src.Rows, src.Cols, &src.Data[0], src.RowStride, &dst.Data[0], dst.RowStride)
	}
}

// transposeBlock is a transposeKernel for any shape. What is left over at an edge is done with
// the rows or columns before it, which are then copied twice.
func (k *microKernels[T]) transposeBlock(rows, cols int, src *T, srcStride int, dst *T, dstStride int) {
	side := pieceBytes / sizeOf[T]()
	if min(rows, cols) < side {
		copyEntries(blockAt(cols, rows, dst, dstStride), blockAt(rows, cols, src, srcStride).T())
		return
	}
	wholeCols, lastCols := cols&^(side-1), cols-side
	for done := 0; done < rows; {
		width := k.widestTranspose(rows - done)
		height := side << width
		top := min(done, rows-height)
		count := (rows - top) &^ (height - 1)
		from, to := offset(src, top*srcStride), offset(dst, top)
		k.transpose[width](count, wholeCols, from, srcStride, to, dstStride)
		if wholeCols < cols {
			k.transpose[width](count, side, offset(from, lastCols), srcStride, offset(to, lastCols*dstStride), dstStride)
		}
		done = top + count
	}
}

// widestTranspose returns the index of the widest kernel that so many rows fill, or else of the narrowest.
func (k *microKernels[T]) widestTranspose(rows int) int {
	width := transposeWidths - 1
	for width > 0 && (k.transpose[width] == nil || rows*sizeOf[T]() < pieceBytes<<width) {
		width--
	}
	return width
}

// transposeTriangle copies a part of the square src to its mirror image in dst. Both are row-major.
// It goes by bands of two corners' width. The corners on the diagonal are copied entry by entry, and the rest as blocks.
func (k *microKernels[T]) transposeTriangle(dst, src Matrix[T], part Triangle) {
	const band, corner = 8, 4
	n := src.Rows
	if part == Upper { // as the lower triangle of dst
		dst, src = dst.T(), src.T()
	}
	copyBelow := func(i, j, rows, cols int) {
		if part == Upper {
			k.transposeBlock(cols, rows, src.At(i, j), src.ColStride, dst.At(j, i), dst.ColStride)
		} else {
			k.transposeBlock(rows, cols, src.At(i, j), src.RowStride, dst.At(j, i), dst.RowStride)
		}
	}
	for j := 0; j < n; j += corner {
		below := min(j+corner, n)
		switch {
		case j%band == 0 && below < n: // the square between a band's two corners
			copyBelow(below, j, min(corner, n-below), corner)
		case below < n: // all of the band that lies below them
			copyBelow(below, below-band, n-below, band)
		}
		for i := j; i < below; i++ {
			from, to := i*src.RowStride+j*src.ColStride, j*dst.RowStride+i*dst.ColStride
			for range i - j + 1 {
				dst.Data[to] = src.Data[from]
				from, to = from+src.ColStride, to+dst.RowStride
			}
		}
	}
}
