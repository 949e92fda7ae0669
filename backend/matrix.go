package backend

import (
	"fmt"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// Precision is the element type of a matrix.
type Precision int

// The precisions.
const (
	Float64 Precision = iota
	Float32
)

// Size returns the bytes in one element.
func (p Precision) Size() int { return driver.Matrix{Single: p == Float32}.ElementSize() }

// Epsilon returns the gap between 1 and the next number.
func (p Precision) Epsilon() float64 {
	if p == Float32 {
		return 0x1p-23
	}
	return 0x1p-52
}

// String returns "float64" or "float32".
func (p Precision) String() string { return fmt.Sprintf("float%d", 8*p.Size()) }

// A Matrix is a view of a batch of equally shaped matrices in a device's memory;
// one matrix is a batch of one. Views share their entries. A view that reaches
// outside its parent is refused by the first primitive that is given it.
type Matrix struct {
	view    driver.Matrix
	storage *storage
	outside bool
}

// storage is the memory behind a matrix and its views.
type storage struct {
	owner *Backend
	block *driver.Block // nil once freed
	// borrowed memory is the caller's: it is not pooled, nor written unless it is room for a result.
	borrowed, room bool
	older          *storage // in the same scope
}

// Batch returns the number of members.
func (m Matrix) Batch() int { return m.view.Batch }

// Rows returns the rows of each member.
func (m Matrix) Rows() int { return m.view.Rows }

// Cols returns the columns of each member.
func (m Matrix) Cols() int { return m.view.Cols }

// Precision returns the element type.
func (m Matrix) Precision() Precision {
	if m.view.Single {
		return Float32
	}
	return Float64
}

// String returns the shape, such as "3×(5×2) float64".
func (m Matrix) String() string {
	return fmt.Sprintf("%d×(%d×%d) %v", m.Batch(), m.Rows(), m.Cols(), m.Precision())
}

// T returns the view with each member transposed.
func (m Matrix) T() Matrix {
	m.view = m.view.T()
	return m
}

// Block returns the rows×cols view whose corner is entry (i, j) of each member.
func (m Matrix) Block(i, j, rows, cols int) Matrix {
	m.outside = m.outside || min(i, j, rows, cols) < 0 || rows > m.Rows()-i || cols > m.Cols()-j
	m.view.Offset += i*m.view.RowStride + j*m.view.ColStride
	m.view.Rows, m.view.Cols = rows, cols
	return m
}

// RowRange returns the rows [lo, hi).
func (m Matrix) RowRange(lo, hi int) Matrix { return m.Block(lo, 0, hi-lo, m.Cols()) }

// ColRange returns the columns [lo, hi).
func (m Matrix) ColRange(lo, hi int) Matrix { return m.Block(0, lo, m.Rows(), hi-lo) }

// Members returns the members [lo, hi).
func (m Matrix) Members(lo, hi int) Matrix {
	m.outside = m.outside || lo < 0 || hi > m.Batch()
	m.view = m.view.Members(lo, hi)
	return m
}

// Member returns member k as a batch of one.
func (m Matrix) Member(k int) Matrix { return m.Members(k, k+1) }

// Diagonal returns the diagonal of each member as a row.
func (m Matrix) Diagonal() Matrix {
	v := &m.view
	v.Rows, v.Cols, v.RowStride, v.ColStride = 1, min(v.Rows, v.Cols), 1, v.RowStride+v.ColStride
	return m
}
