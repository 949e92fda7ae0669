package driver

import (
	"unsafe"

	"github.com/ridgeless/ridgeless/kernels"
)

// Matrix is a view of a block: entry (i, j) of member k is the element at
// Offset + k·BatchStride + i·RowStride + j·ColStride. No stride is negative.
type Matrix struct {
	Block                             *Block // nil for an absent output
	Single                            bool   // float32, not float64
	Offset                            int
	Batch, Rows, Cols                 int
	BatchStride, RowStride, ColStride int
}

// Dense views the start of a block as a contiguous row-major batch.
func Dense(block *Block, single bool, batch, rows, cols int) Matrix {
	return Matrix{block, single, 0, batch, rows, cols, rows * cols, cols, 1}
}

// ElementSize returns the bytes in one entry.
func (m Matrix) ElementSize() int {
	if m.Single {
		return 4
	}
	return 8
}

// T transposes each member.
func (m Matrix) T() Matrix {
	m.Rows, m.Cols, m.RowStride, m.ColStride = m.Cols, m.Rows, m.ColStride, m.RowStride
	return m
}

// Members returns the members [lo, hi).
func (m Matrix) Members(lo, hi int) Matrix {
	m.Offset += lo * m.BatchStride
	m.Batch = hi - lo
	return m
}

// Contiguous reports whether the entries lie in row-major order with no gaps.
func (m Matrix) Contiguous() bool {
	return (m.Cols == 1 || m.ColStride == 1) && (m.Rows == 1 || m.RowStride == m.Cols) &&
		(m.Batch == 1 || m.BatchStride == m.Rows*m.Cols)
}

// Member views one member of a matrix that lies in host memory.
func Member[T kernels.Float](m Matrix, k int) kernels.Matrix[T] {
	data := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(m.Block.Host))), len(m.Block.Host)/m.ElementSize())
	return kernels.Matrix[T]{
		Data: data[m.Offset+k*m.BatchStride:],
		Rows: m.Rows, Cols: m.Cols, RowStride: m.RowStride, ColStride: m.ColStride,
	}
}

// EachMember runs task for every member of a batch. Small members are handed to
// threads in groups; a few large ones run in turn, each on the whole team.
func EachMember(team *kernels.Team, batch, workPerMember int, task func(k int)) {
	const workPerTask, largeMember = 1 << 16, 1 << 27
	if batch == 1 {
		task(0)
		return
	}
	group := workPerTask/max(workPerMember, 1) + 1
	if workPerMember >= largeMember && batch%team.Size() != 0 && batch < 4*team.Size() {
		group = batch
	}
	team.Ranges(batch, group, func(lo, hi int) {
		for k := lo; k < hi; k++ {
			task(k)
		}
	})
}

// CopyOnHost is Driver.Copy for matrices in host memory.
func CopyOnHost(team *kernels.Team, dst, src Matrix) {
	if dst.Batch == 1 { // a closure would take as long as a small copy
		copyMember(team, dst, src, 0)
		return
	}
	EachMember(team, dst.Batch, dst.Rows*dst.Cols, func(k int) { copyMember(team, dst, src, k) })
}

func copyMember(team *kernels.Team, dst, src Matrix, k int) {
	if dst.Single {
		LoadMember(team, Member[float32](dst, k), src, k)
	} else {
		LoadMember(team, Member[float64](dst, k), src, k)
	}
}

// LoadMember copies member k of a host matrix of either precision into dst.
func LoadMember[T kernels.Float](team *kernels.Team, dst kernels.Matrix[T], src Matrix, k int) {
	if src.Single {
		kernels.Copy(team, dst, Member[float32](src, k))
	} else {
		kernels.Copy(team, dst, Member[float64](src, k))
	}
}

// StoreMember copies src into member k of a host matrix of either precision.
func StoreMember[T kernels.Float](team *kernels.Team, dst Matrix, k int, src kernels.Matrix[T]) {
	if dst.Single {
		kernels.Copy(team, Member[float32](dst, k), src)
	} else {
		kernels.Copy(team, Member[float64](dst, k), src)
	}
}
