package kernels

import "unsafe"

// An arena hands out memory that starts on cache lines. With none, it only counts.
type arena struct {
	free []float64
	used int
}

// scratchFor lets take have the room that it asks for, until the result is released.
func scratchFor(take func(*arena)) Scratch[float64] {
	var size arena
	take(&size)
	scratch := NewScratch[float64](size.used)
	take(&arena{free: scratch.Data})
	return scratch
}

func (a *arena) vector(n int) []float64 {
	start := a.used
	a.used += roundUp(n, tileCols[float64]())
	if a.free == nil {
		return nil
	}
	return a.free[start:][:n]
}

// matrix returns a row-major one.
func (a *arena) matrix(rows, cols int) Matrix[float64] {
	stride := PaddedStride[float64](cols)
	return RowMajor(a.vector(rows*stride), rows, cols, stride)
}

// narrowMatrix returns a row-major one in float32.
func (a *arena) narrowMatrix(rows, cols int) Matrix[float32] {
	stride := PaddedStride[float32](cols)
	words := a.vector(rows * stride / 2)
	return RowMajor(unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(words))), 2*len(words)), rows, cols, stride)
}
