package kernels

import (
	"math/bits"
	"sync"
	"unsafe"
)

// Float is an element type.
type Float interface{ float32 | float64 }

// Matrix is a view: entry (i, j) is Data[i*RowStride+j*ColStride]. Products and
// factorisations need one of the two strides to be 1.
type Matrix[T Float] struct {
	Data                 []T
	Rows, Cols           int
	RowStride, ColStride int
}

// RowMajor views data as a matrix whose rows start stride apart.
func RowMajor[T Float](data []T, rows, cols, stride int) Matrix[T] {
	return Matrix[T]{data, rows, cols, stride, 1}
}

// T returns the transposed view.
func (m Matrix[T]) T() Matrix[T] {
	return Matrix[T]{m.Data, m.Cols, m.Rows, m.ColStride, m.RowStride}
}

// Block returns the rows×cols view whose corner is entry (i, j).
func (m Matrix[T]) Block(i, j, rows, cols int) Matrix[T] {
	if rows > 0 && cols > 0 {
		m.Data = m.Data[i*m.RowStride+j*m.ColStride:]
	}
	m.Rows, m.Cols = rows, cols
	return m
}

// At returns the address of entry (i, j). It and the next two take a pointer, since a copy of the view would cost more than they do.
func (m *Matrix[T]) At(i, j int) *T { return &m.Data[i*m.RowStride+j*m.ColStride] }

// Row returns row i of a matrix whose ColStride is 1.
func (m *Matrix[T]) Row(i int) []T { return m.Data[i*m.RowStride:][:m.Cols] }

// column returns column j of a matrix whose RowStride is 1.
func (m *Matrix[T]) column(j int) []T { return m.Data[j*m.ColStride:][:m.Rows] }

// from returns the view whose corner is entry (i, j) and that runs to the end of m.
func (m Matrix[T]) from(i, j int) Matrix[T] { return m.Block(i, j, m.Rows-i, m.Cols-j) }

// liesByRows reports whether the entries of each row are adjacent.
func (m Matrix[T]) liesByRows() bool { return m.ColStride == 1 || m.Cols <= 1 }

// PaddedStride returns a stride for rows of n entries that starts each on a cache
// line, and spreads them over the cache's sets.
func PaddedStride[T Float](n int) int { return (ceilDiv(n, tileCols[T]()) | 1) * tileCols[T]() }

// Triangle names the part of a square matrix that is read or written.
type Triangle int

// The parts of a matrix. Lower and Upper include the diagonal.
const (
	Whole Triangle = 0
	Lower Triangle = 1
	Upper Triangle = -1
)

// T returns where the part lies after transposing.
func (t Triangle) T() Triangle { return -t }

// span returns the columns [lo, hi) of a row of n entries that lie in the part,
// when the diagonal crosses the row at the given column.
func (t Triangle) span(diagonal, n int) (lo, hi int) {
	switch t {
	case Lower:
		return 0, min(max(diagonal+1, 0), n)
	case Upper:
		return min(max(diagonal, 0), n), n
	}
	return 0, n
}

func sizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }

// scratchPools[k] holds buffers of 2ᵏ words, which Go aligns to cache lines.
var scratchPools [64]sync.Pool

// Scratch is borrowed working memory with arbitrary contents.
type Scratch[T Float] struct {
	Data  []T
	words *[]uint64
}

// NewScratch borrows n elements.
func NewScratch[T Float](n int) Scratch[T] {
	class := bits.Len(uint(max(ceilDiv(n*sizeOf[T](), 8), 8) - 1))
	words, ok := scratchPools[class].Get().(*[]uint64)
	if !ok {
		words = new(make([]uint64, 1<<class))
	}
	return Scratch[T]{unsafe.Slice((*T)(unsafe.Pointer(&(*words)[0])), n), words}
}

// ScratchMatrix borrows a row-major matrix.
func ScratchMatrix[T Float](rows, cols int) (Matrix[T], Scratch[T]) {
	stride := PaddedStride[T](cols)
	scratch := NewScratch[T](rows * stride)
	return RowMajor(scratch.Data, rows, cols, stride), scratch
}

// Release gives the memory back.
func (s Scratch[T]) Release() { scratchPools[bits.Len(uint(len(*s.words)-1))].Put(s.words) }
