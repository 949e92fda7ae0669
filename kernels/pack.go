package kernels

import (
	"slices"
	"unsafe"
)

// rowPanels is A cut into panels of tileRows rows, as the micro-kernel reads it.
type rowPanels[T Float] struct {
	data                 []T
	panelStride          int
	rowStride, colStride int
}

// panelPadding keeps the rows of a packed panel in different cache sets.
const panelPadding = 8

func packedASize(rows, depth int) int { return roundUp(rows, tileRows) * (depth + panelPadding) }

// packA copies a into panels, padding the last with zeros. The micro-kernel
// takes any strides, so the copy keeps a's orientation and never transposes.
func packA[T Float](team *Team, buffer []T, a Matrix[T]) rowPanels[T] {
	depth := a.Cols
	p := rowPanels[T]{buffer, tileRows * (depth + panelPadding), depth + panelPadding, 1}
	if a.ColStride != 1 {
		p.rowStride, p.colStride = 1, tileRows
	}
	if a.Rows%tileRows != 0 {
		clear(buffer[a.Rows/tileRows*p.panelStride:][:p.panelStride])
	}
	team.Ranges(a.Rows, 32*tileRows, func(lo, hi int) {
		if a.ColStride == 1 {
			for i := lo; i < hi; i++ {
				copy(buffer[i*p.rowStride:], a.Row(i))
			}
			return
		}
		for q := range depth {
			from, at := a.Data[q*a.ColStride:][lo:hi], lo/tileRows*p.panelStride+q*tileRows
			for ; len(from) >= tileRows; from, at = from[tileRows:], at+p.panelStride {
				six := *(*[tileRows]T)(from)
				*(*[tileRows]T)(buffer[at:]) = six
			}
			if len(from) > 0 {
				copy(buffer[at:], from)
			}
		}
	})
	return p
}

// packB copies b into panels that are one cache line wide, padding the last
// with zeros.
func (k *microKernels[T]) packB(buffer []T, b Matrix[T]) {
	width, depth := tileCols[T](), b.Rows
	if b.Cols%width != 0 {
		clear(buffer[b.Cols/width*width*depth:][:width*depth])
	}
	if b.ColStride != 1 {
		for j := 0; j < b.Cols; j += width {
			cols := min(width, b.Cols-j)
			k.transposeInto(RowMajor(buffer[j*depth:], depth, cols, width), b.T().Block(j, 0, cols, depth))
		}
		return
	}
	// Eight rows at a time: enough streams to hide their cache misses.
	whole := b.Cols / width * width
	for first := 0; first < depth; first += 8 {
		last := min(depth, first+8)
		for j := 0; j < whole; j += width {
			for q := first; q < last; q++ {
				line := *(*[lineBytes]byte)(unsafe.Pointer(&b.Data[q*b.RowStride+j]))
				*(*[lineBytes]byte)(unsafe.Pointer(&buffer[j*depth+q*width])) = line
			}
		}
		for q := first; q < last && whole < b.Cols; q++ {
			copy(buffer[whole*depth+q*width:], b.Row(q)[whole:])
		}
	}
}

// unpackStrip copies one packed panel of B back to dst.
func (k *microKernels[T]) unpackStrip(dst, strip Matrix[T]) {
	if dst.ColStride != 1 {
		k.transposeInto(dst.T(), strip)
		return
	}
	for i := range dst.Rows {
		copy(dst.Row(i), strip.Row(i))
	}
}

// reverseLines reverses the order of the rows of a packed panel of B.
func reverseLines[T Float](strip []T) {
	lines := unsafe.Slice((*[lineBytes]byte)(unsafe.Pointer(&strip[0])), len(strip)/tileCols[T]())
	slices.Reverse(lines)
}
