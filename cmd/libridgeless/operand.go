package main

import (
	"slices"
	"unsafe"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// A role is what an array is to a solve.
type role int

const (
	inA role = iota
	inB
	inWeights
	inPenalties
	inRelative // the tolerance, relative to σ₁
	inAbsolute

	outX // or U
	outS
	outVt
	outResiduals
	outRank
	outLeaveOneOut
	outGCV
	outBest

	reportRoute
	reportRank
	reportCondition

	roles
)

// An operand is an array seen as a batch of matrices. Its strides are in bytes.
type operand struct {
	role                 role
	layout               layout
	size                 int // of an entry
	batch, batchStrides  []int
	rows, cols           int
	rowStride, colStride int
}

// A core says which of an array's last axes belong to one member.
type core int

const (
	scalarCore core = iota
	rowCore
	columnCore
	matrixCore
)

func newOperand(r role, l layout, c core) operand {
	o := operand{role: r, layout: l, size: sizeOf(l.Type), rows: 1, cols: 1}
	shape, strides := l.Shape, slices.Clone(l.Strides)
	for axis, length := range shape {
		if length <= 1 {
			strides[axis] = 0 // NumPy leaves these arbitrary
		}
	}
	last := len(shape)
	if c == rowCore || c == matrixCore {
		last--
		o.cols, o.colStride = shape[last], strides[last]
	}
	if c == columnCore || c == matrixCore {
		last--
		o.rows, o.rowStride = shape[last], strides[last]
	}
	o.batch, o.batchStrides = shape[:last], strides[:last]
	return o
}

// strideAlong returns the stride on an axis of a batch of so many axes, to which the operand is broadcast.
func (o operand) strideAlong(axis, axes int) int {
	own := axis - (axes - len(o.batch))
	if own < 0 {
		return 0
	}
	return o.batchStrides[own]
}

// A view is evenly spaced members of an operand. The zero view stands for an absent one.
type view struct {
	first                unsafe.Pointer
	size                 int
	members, rows, cols  int
	stride               int
	rowStride, colStride int
}

func (v view) present() bool { return v.size > 0 }

func (v view) precision() backend.Precision {
	if v.size == 4 {
		return backend.Float32
	}
	return backend.Float64
}

func (v view) entry(k, i, j int) unsafe.Pointer {
	return unsafe.Add(v.first, k*v.stride+i*v.rowStride+j*v.colStride)
}

// at returns entry j of the first row.
func (v view) at(j int) float64 {
	if v.size == 4 {
		return float64(*(*float32)(v.entry(0, 0, j)))
	}
	return *(*float64)(v.entry(0, 0, j))
}

// scalar returns the first entry of member k.
func (v view) scalar(k int) float64 { return v.memberRange(k, k+1).at(0) }

func (v view) set(k, i, j int, value float64) {
	if v.size == 4 {
		*(*float32)(v.entry(k, i, j)) = float32(value)
	} else {
		*(*float64)(v.entry(k, i, j)) = value
	}
}

func (v view) setInteger(k, j, value int) { *(*int64)(v.entry(k, 0, j)) = int64(value) }

// fill sets entry (i, j) of every member to value(i, j).
func (v view) fill(value func(i, j int) float64) {
	for k := range v.members {
		for i := 0; i < v.rows && v.cols > 0; i++ {
			for j := range v.cols {
				v.set(k, i, j, value(i, j))
			}
		}
	}
}

// row returns the first row of the first member.
func (v view) row() []float64 {
	values := make([]float64, v.cols)
	for j := range values {
		values[j] = v.at(j)
	}
	return values
}

func (v view) memberRange(lo, hi int) view {
	v.first = v.entry(lo, 0, 0)
	v.members = hi - lo
	return v
}

func (v view) rowRange(lo, hi int) view {
	v.first = v.entry(0, lo, 0)
	v.rows = hi - lo
	return v
}

func (v view) colRange(lo, hi int) view { return v.t().rowRange(lo, hi).t() }

func (v view) t() view {
	v.rows, v.cols = v.cols, v.rows
	v.rowStride, v.colStride = v.colStride, v.rowStride
	return v
}

// distinct returns a batch of one if the members are all the same matrix.
func (v view) distinct() view {
	if v.stride == 0 {
		v.members = 1
	}
	return v
}

// inEntries returns the shape, the strides in entries, and the entries that the view spans.
// An axis of length 1 gets the stride of a row-major batch, which a backend knows as such.
func (v view) inEntries() (shape, strides [3]int, span int) {
	shape = [3]int{v.members, v.rows, v.cols}
	strides = [3]int{v.stride / v.size, v.rowStride / v.size, v.colStride / v.size}
	span = 1
	for axis := 2; axis >= 0; axis-- {
		if shape[axis] == 1 {
			strides[axis] = span
		}
		span += (shape[axis] - 1) * strides[axis]
	}
	return shape, strides, span
}

func (v view) batch() linalg.Batch {
	shape, strides, span := v.inEntries()
	if v.size == 4 {
		return linalg.FromStrided(unsafe.Slice((*float32)(v.first), span), shape, strides)
	}
	return linalg.FromStrided(unsafe.Slice((*float64)(v.first), span), shape, strides)
}

func (v view) host() backend.Host {
	_, strides, span := v.inEntries()
	var host backend.Host
	if v.size == 4 {
		host = backend.HostOf(unsafe.Slice((*float32)(v.first), span), v.members, v.rows, v.cols)
	} else {
		host = backend.HostOf(unsafe.Slice((*float64)(v.first), span), v.members, v.rows, v.cols)
	}
	return host.Strided(strides[0], strides[1], strides[2])
}
