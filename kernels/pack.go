package kernels

import "unsafe"

// rowPanels is A cut into panels of tileRows rows, as the micro-kernel reads it.
type rowPanels[T Float] struct {
	data                 []T
	panelStride          int
	rowStride, colStride int
}

// columnPanels is B cut into row-major panels as wide as the widest tile.
type columnPanels[T Float] struct {
	data                   []T
	panelStride, rowStride int
}

// panelPadding keeps the rows of a packed panel in different cache sets.
const panelPadding = 8

func packedASize(rows, depth int) int { return roundUp(rows, tileRows) * (depth + panelPadding) }

// panelsOfA views a as panels where it lies.
func panelsOfA[T Float](a Matrix[T]) rowPanels[T] {
	return rowPanels[T]{a.Data, tileRows * a.RowStride, a.RowStride, a.ColStride}
}

// from returns the panels from row i on, where i is a multiple of tileRows.
func (p rowPanels[T]) from(i int) rowPanels[T] {
	p.data = p.data[i/tileRows*p.panelStride:]
	return p
}

// packA copies a into panels. The micro-kernel takes any strides, so the copy
// keeps a's orientation and never transposes.
func packA[T Float](team *Team, buffer []T, a Matrix[T]) rowPanels[T] {
	depth := a.Cols
	p := rowPanels[T]{buffer, tileRows * (depth + panelPadding), depth + panelPadding, 1}
	if a.ColStride != 1 {
		p.rowStride, p.colStride = 1, tileRows
	}
	micro := microFor[T]()
	if a.ColStride == 1 {
		team.Ranges(a.Rows, 32*tileRows, func(lo, hi int) {
			micro.copyInto(RowMajor(buffer[lo*p.rowStride:], hi-lo, depth, p.rowStride), a.Block(lo, 0, hi-lo, depth))
		})
		return p
	}
	whole, rest := a.Rows/tileRows, a.Rows%tileRows
	// A task reads whole columns, which are long enough for the hardware to prefetch.
	team.Ranges(depth, roundUp(ceilDiv(entriesPerTask, a.Rows), streams), func(lo, hi int) {
		for j := lo; j < hi; j += streams {
			count := min(streams, hi-j)
			micro.packNarrow(whole, count, a.At(0, j), a.ColStride, &buffer[j*tileRows], p.panelStride)
			if rest > 0 {
				last := &buffer[whole*p.panelStride+j*tileRows]
				micro.block.copy(count, rest, a.At(whole*tileRows, j), a.ColStride, last, tileRows)
			}
		}
	})
	return p
}

// streams is how many rows or columns are read side by side, to hide their cache misses.
const streams = 8

// packedBWidth returns the width of the panels of a packed B.
func (k *microKernels[T]) packedBWidth(cols int) int {
	return min(k.panelCols(), roundUp(cols, tileCols[T]()))
}

// packB copies b into panels.
func (k *microKernels[T]) packB(buffer []T, b Matrix[T]) columnPanels[T] {
	width, depth := k.packedBWidth(b.Cols), b.Rows
	panels := columnPanels[T]{buffer, width * depth, width}
	wholeCols := 0
	if b.ColStride == 1 && width == k.panelCols() {
		wholeCols = b.Cols / width * width
	}
	for i := 0; i < depth && wholeCols > 0; i += streams {
		k.packWide(wholeCols/width, min(streams, depth-i), b.At(i, 0), b.RowStride, &buffer[i*width], panels.panelStride)
	}
	for j := wholeCols; j < b.Cols; j += width {
		part := b.Block(0, j, depth, min(width, b.Cols-j))
		k.packPanel(RowMajor(buffer[j*depth:], depth, part.Cols, width), part)
	}
	return panels
}

// packPanel sets the row-major dst = src, and pads its rows with zeros to whole cache lines.
func (k *microKernels[T]) packPanel(dst, src Matrix[T]) {
	line := tileCols[T]()
	whole := src.Cols / line * line
	for i := 0; i < src.Rows && whole < src.Cols; i++ {
		*lineAt(&dst.Data[i*dst.RowStride+whole]) = cacheLine{}
	}
	if src.ColStride != 1 {
		k.transposeInto(dst, src.T())
		return
	}
	k.copyInto(dst, src)
}

// unpackPanel sets dst to the row-major src.
func (k *microKernels[T]) unpackPanel(dst, src Matrix[T]) {
	if dst.ColStride != 1 {
		k.transposeInto(dst.T(), src)
		return
	}
	k.copyInto(dst, src)
}

type cacheLine = [lineBytes]byte

func lineAt[T Float](first *T) *cacheLine { return (*cacheLine)(unsafe.Pointer(first)) }
