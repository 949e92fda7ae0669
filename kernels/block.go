package kernels

import (
	"math"
	"unsafe"
)

// blockKernels work entry by entry on row-major blocks that are not empty. A stride may be 0.
type blockKernels[T Float] struct {
	copy, swap func(rows, cols int, src *T, srcStride int, dst *T, dstStride int)
	// scale sets dst = alpha·src, and combine dst = alpha·src + beta·dst.
	scale   func(rows, cols int, src *T, srcStride int, dst *T, dstStride int, alpha T)
	combine func(rows, cols int, src *T, srcStride int, dst *T, dstStride int, alpha, beta T)
	// multiply sets dst = src·by, and divide dst = src/by.
	multiply, divide entryKernel[T]
	// shiftAndWeigh sets row i of dst to weights[i] times the difference of src's row and shift.
	shiftAndWeigh func(rows, cols int, src *T, srcStride int, dst *T, dstStride int, shift, weights *T)
	// keepLarger replaces totals[j] by each entry of column j that exceeds it in magnitude, as NaN does.
	keepLarger func(rows, cols int, a *T, stride int, totals *T)
	// addSquares adds to totals[j] the squares in column j.
	addSquares func(rows, cols int, a *T, stride int, totals *T)
	// widen and narrow convert a multiple of conversionGroup entries.
	widen  func(n int, src *float32, dst *T)
	narrow func(n int, src *T, dst *float32)
}

const conversionGroup = 8

func swapVectors[T Float](left, right []T) {
	if len(left) > 0 {
		microFor[T]().block.swap(1, len(left), &left[0], 0, &right[:len(left)][0], 0)
	}
}

// AddEntries adds alpha·a to beta·dst. Both have a ColStride of 1, and the RowStride of a may be 0.
func AddEntries[T Float](dst Matrix[T], beta, alpha T, a Matrix[T]) {
	combine := microFor[T]().block.combine
	if dst.RowStride == dst.Cols && a.RowStride == a.Cols { // a short row would wait for the store of the one above
		combine(1, dst.Rows*dst.Cols, &a.Data[0], 0, &dst.Data[0], 0, alpha, beta)
		return
	}
	add := func(rows, cols int, _ *T, _ int, sums *T, sumStride int, terms *T, termStride int) {
		combine(rows, cols, terms, termStride, sums, sumStride, alpha, beta)
	}
	entryKernel[T](add).run(dst, dst, a)
}

// MultiplyEntries sets dst = a·b, entry by entry. All have a ColStride of 1, but either stride of b may be 0.
func MultiplyEntries[T Float](dst, a, b Matrix[T]) { microFor[T]().block.multiply.run(dst, a, b) }

// DivideEntries is [MultiplyEntries] for dst = a/b.
func DivideEntries[T Float](dst, a, b Matrix[T]) { microFor[T]().block.divide.run(dst, a, b) }

// ScaleMembers is one of those two for each member of a batch. All have a ColStride of 1.
func ScaleMembers[T Float](divide bool, dst, a, b Batch[T]) {
	kernel := microFor[T]().block.multiply
	if divide {
		kernel = microFor[T]().block.divide
	}
	for k := range dst.Count {
		kernel(dst.Rows, dst.Cols, &a.Data[k*a.Stride], a.RowStride, &dst.Data[k*dst.Stride], dst.RowStride,
			&b.Data[k*b.Stride], b.RowStride)
	}
}

// An entryKernel sets each entry of dst from those of src and by.
type entryKernel[T Float] func(rows, cols int, src *T, srcStride int, dst *T, dstStride int, by *T, byStride int)

// run takes short rows several at a time, if b is the same for all.
func (kernel entryKernel[T]) run(dst, a, b Matrix[T]) {
	if b.ColStride == 0 {
		kernel.runByColumn(dst, a, b)
		return
	}
	if view, rest := folded(dst); view.Cols > dst.Cols && a.RowStride == a.Cols && b.RowStride == 0 {
		scratch := NewScratch[T](view.Cols)
		defer scratch.Release()
		for first := 0; first < view.Cols; first += b.Cols {
			copy(scratch.Data[first:], b.Row(0))
		}
		kernel(view.Rows, view.Cols, &a.Data[0], view.Cols, &dst.Data[0], view.Cols, &scratch.Data[0], 0)
		dst, a = rest, a.from(a.Rows-rest.Rows, 0)
	}
	if dst.Rows > 0 {
		kernel(dst.Rows, dst.Cols, &a.Data[0], a.RowStride, &dst.Data[0], dst.RowStride, &b.Data[0], b.RowStride)
	}
}

// runByColumn takes each row in short pieces, beside copies of its one entry of b.
func (kernel entryKernel[T]) runByColumn(dst, a, b Matrix[T]) {
	const piece = 16
	scratch := NewScratch[T](piece)
	defer scratch.Release()
	copies, whole := scratch.Data, dst.Cols/piece*piece
	for i := range dst.Rows {
		entry := *b.At(i, 0)
		for j := range copies {
			copies[j] = entry
		}
		if whole > 0 {
			kernel(whole/piece, piece, a.At(i, 0), piece, dst.At(i, 0), piece, &copies[0], 0)
		}
		if whole < dst.Cols {
			kernel(1, dst.Cols-whole, a.At(i, whole), 0, dst.At(i, whole), 0, &copies[0], 0)
		}
	}
}

func portableBlocks[T Float]() blockKernels[T] {
	return blockKernels[T]{
		copy:          copyPortable[T],
		swap:          swapPortable[T],
		scale:         scaleBlockPortable[T],
		combine:       combinePortable[T],
		multiply:      multiplyPortable[T],
		divide:        dividePortable[T],
		shiftAndWeigh: shiftAndWeighPortable[T],
		keepLarger:    keepLargerPortable[T],
		addSquares:    addSquaresPortable[T],
		widen:         convertPortable[T, float32],
		narrow:        convertPortable[float32, T],
	}
}

func copyPortable[T Float](rows, cols int, src *T, srcStride int, dst *T, dstStride int) {
	for i := range rows {
		copy(rowAt(dst, i*dstStride, cols), rowAt(src, i*srcStride, cols))
	}
}

func swapPortable[T Float](rows, cols int, src *T, srcStride int, dst *T, dstStride int) {
	for i := range rows {
		left, right := rowAt(src, i*srcStride, cols), rowAt(dst, i*dstStride, cols)
		for j := range left {
			left[j], right[j] = right[j], left[j]
		}
	}
}

func scaleBlockPortable[T Float](rows, cols int, src *T, srcStride int, dst *T, dstStride int, alpha T) {
	for i := range rows {
		out := rowAt(dst, i*dstStride, cols)
		for j, entry := range rowAt(src, i*srcStride, cols) {
			out[j] = alpha * entry
		}
	}
}

func combinePortable[T Float](rows, cols int, src *T, srcStride int, dst *T, dstStride int, alpha, beta T) {
	for i := range rows {
		out := rowAt(dst, i*dstStride, cols)
		for j, entry := range rowAt(src, i*srcStride, cols) {
			out[j] = T(alpha*entry) + beta*out[j] //nolint:unconvert // it rounds, as a tile does
		}
	}
}

func multiplyPortable[T Float](rows, cols int, src *T, srcStride int, dst *T, dstStride int, by *T, byStride int) {
	for i := range rows {
		out, factors := rowAt(dst, i*dstStride, cols), rowAt(by, i*byStride, cols)
		for j, entry := range rowAt(src, i*srcStride, cols) {
			out[j] = entry * factors[j]
		}
	}
}

func dividePortable[T Float](rows, cols int, src *T, srcStride int, dst *T, dstStride int, by *T, byStride int) {
	for i := range rows {
		out, divisors := rowAt(dst, i*dstStride, cols), rowAt(by, i*byStride, cols)
		for j, entry := range rowAt(src, i*srcStride, cols) {
			out[j] = entry / divisors[j]
		}
	}
}

func shiftAndWeighPortable[T Float](rows, cols int, src *T, srcStride int, dst *T, dstStride int, shift, weights *T) {
	shifts := unsafe.Slice(shift, cols)
	for i, weight := range unsafe.Slice(weights, rows) {
		out := rowAt(dst, i*dstStride, cols)
		for j, entry := range rowAt(src, i*srcStride, cols) {
			out[j] = weight * (entry - shifts[j])
		}
	}
}

func keepLargerPortable[T Float](rows, cols int, a *T, stride int, totals *T) {
	largest := unsafe.Slice(totals, cols)
	for i := range rows {
		for j, entry := range rowAt(a, i*stride, cols) {
			if magnitudeBits(entry) > magnitudeBits(largest[j]) {
				largest[j] = entry
			}
		}
	}
}

// magnitudeBits orders as |x| does, with NaN above all.
func magnitudeBits[T Float](x T) uint64 { return math.Float64bits(float64(x)) << 1 }

func addSquaresPortable[T Float](rows, cols int, a *T, stride int, totals *T) {
	sums := unsafe.Slice(totals, cols)
	for i := range rows {
		for j, entry := range rowAt(a, i*stride, cols) {
			sums[j] += entry * entry
		}
	}
}

func convertPortable[D, S Float](n int, src *S, dst *D) {
	out := unsafe.Slice(dst, n)
	for j, entry := range unsafe.Slice(src, n) {
		out[j] = D(entry)
	}
}
