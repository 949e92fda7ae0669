package linalg

import (
	"errors"
	"fmt"
	"reflect"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/ridgeless/ridgeless/backend"
)

// A Batch is a view of equally shaped float64 or float32 matrices in host memory;
// one matrix is a batch of one. It shares the data that it was made from wherever
// it can, and solvers write to it only through [Solver.Into]. If it was made from unusable
// data it is empty, and the solver that is given it says why.
type Batch struct {
	doubles []float64
	singles []float32 // nil unless the precision is float32
	shape   [3]int    // members, rows, columns
	strides [3]int
	err     error
}

// FromSlice views data as row-major matrices, one after another.
func FromSlice[T float32 | float64](data []T, members, rows, cols int) Batch {
	if float64(members)*float64(rows)*float64(cols) != float64(len(data)) {
		return Batch{err: fmt.Errorf("%d values do not make %d matrices of %d×%d", len(data), members, rows, cols)}
	}
	return FromStrided(data, [3]int{members, rows, cols}, [3]int{rows * cols, cols, 1})
}

// FromStrided views data as matrices of the shape (members, rows, cols), in which entry
// (i, j) of member k is data[k*strides[0]+i*strides[1]+j*strides[2]]. No stride may be negative.
func FromStrided[T float32 | float64](data []T, shape, strides [3]int) Batch {
	if min(shape[0], shape[1], shape[2]) < 1 {
		return Batch{err: errEmpty}
	}
	last := 0.0
	for axis, stride := range strides {
		last += float64(shape[axis]-1) * float64(stride)
	}
	if min(strides[0], strides[1], strides[2]) < 0 || last >= float64(len(data)) {
		return Batch{err: fmt.Errorf("the shape %v and strides %v do not fit %d values", shape, strides, len(data))}
	}
	b := Batch{shape: shape, strides: strides}
	b.doubles, _ = any(data).([]float64)
	b.singles, _ = any(data).([]float32)
	return b
}

var errEmpty = errors.New("it is empty; give at least one matrix, row and column")

// FromMatrix views a gonum matrix. Dense matrices and vectors, with their slices
// and transposes, are shared; other kinds are copied.
func FromMatrix(m mat.Matrix) Batch {
	if value := reflect.ValueOf(m); m == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		return Batch{err: errEmpty}
	}
	switch m := m.(type) {
	case mat.Untransposer:
		return FromMatrix(m.Untranspose()).T()
	case mat.RawMatrixer:
		raw := m.RawMatrix()
		return FromStrided(raw.Data, [3]int{1, raw.Rows, raw.Cols}, [3]int{0, raw.Stride, 1})
	case mat.RawVectorer:
		raw := m.RawVector()
		return FromStrided(raw.Data, [3]int{1, raw.N, 1}, [3]int{0, raw.Inc, 1})
	}
	if rows, cols := m.Dims(); min(rows, cols) < 1 {
		return Batch{err: errEmpty}
	}
	return FromMatrix(mat.DenseCopyOf(m))
}

// FromTensor views a float64 or float32 tensor of shape (members, rows, cols),
// (rows, cols) or (rows), which may be transposed or sliced.
func FromTensor(t *tensor.Dense) Batch {
	switch {
	case t == nil:
		return Batch{err: errEmpty}
	case t.Dims() > 3:
		return Batch{err: fmt.Errorf("the tensor has shape %v; reshape it to (members, rows, cols)", t.Shape())}
	case t.IsMasked() || !t.IsNativelyAccessible():
		return Batch{err: errors.New("the tensor is masked or not in host memory; fill or copy it first")}
	case t.Dtype() != tensor.Float64 && t.Dtype() != tensor.Float32:
		return Batch{err: fmt.Errorf("the tensor holds %v; convert it to float64 or float32", t.Dtype())}
	case t.MemSize() == 0:
		return Batch{err: errEmpty}
	}
	shape, strides, first := [3]int{1, 1, 1}, [3]int{1, 1, 1}, 1
	if t.Dims() == 3 {
		first = 0
	}
	copy(shape[first:], t.Shape())
	for axis := range t.Dims() {
		if given := t.Strides(); len(given) > 0 { // a vector may have one stride for both axes
			strides[first+axis] = given[min(axis, len(given)-1)]
		}
	}
	if t.Dtype() == tensor.Float32 {
		return FromStrided(t.Float32s(), shape, strides)
	}
	return FromStrided(t.Float64s(), shape, strides)
}

// Shape returns the number of matrices, and the rows and columns of each.
func (b Batch) Shape() (members, rows, cols int) { return b.shape[0], b.shape[1], b.shape[2] }

// Precision returns the element type.
func (b Batch) Precision() backend.Precision {
	if b.singles != nil {
		return backend.Float32
	}
	return backend.Float64
}

// T returns the view with each matrix transposed.
func (b Batch) T() Batch {
	b.shape[1], b.shape[2] = b.shape[2], b.shape[1]
	b.strides[1], b.strides[2] = b.strides[2], b.strides[1]
	return b
}

// Float64s returns the entries in row-major order, matrix after matrix. They are
// shared if they are stored that way, as float64 results are, and otherwise copied.
func (b Batch) Float64s() []float64 { return flatten(b, b.doubles) }

// Float32s is [Batch.Float64s] in float32.
func (b Batch) Float32s() []float32 { return flatten(b, b.singles) }

func flatten[T float32 | float64](b Batch, own []T) []T {
	size := b.shape[0] * b.shape[1] * b.shape[2]
	if own != nil && b.contiguous() {
		return own[:size:size]
	}
	flat := make([]T, 0, size)
	for row := range b.shape[0] * b.shape[1] {
		start := row/b.shape[1]*b.strides[0] + row%b.shape[1]*b.strides[1]
		for j := range b.shape[2] {
			if at := start + j*b.strides[2]; b.singles != nil {
				flat = append(flat, T(b.singles[at]))
			} else {
				flat = append(flat, T(b.doubles[at]))
			}
		}
	}
	return flat
}

// contiguous reports whether the entries lie in row-major order, with no gaps.
func (b Batch) contiguous() bool {
	size := 1
	for axis := 2; axis >= 0; axis-- {
		if b.shape[axis] > 1 && b.strides[axis] != size {
			return false
		}
		size *= b.shape[axis]
	}
	return true
}

// Matrix returns member k, over [Batch.Float64s], or nil if there is no such member.
func (b Batch) Matrix(k int) *mat.Dense {
	if k < 0 || k >= b.shape[0] {
		return nil
	}
	return mat.NewDense(b.shape[1], b.shape[2], b.members(k, k+1).Float64s())
}

// Tensor returns the batch with the shape (members, rows, cols), in its own
// precision, or nil if it is empty.
func (b Batch) Tensor() *tensor.Dense {
	switch {
	case b.shape[0] == 0:
		return nil
	case b.singles != nil:
		return tensor.New(tensor.WithShape(b.shape[:]...), tensor.WithBacking(b.Float32s()))
	}
	return tensor.New(tensor.WithShape(b.shape[:]...), tensor.WithBacking(b.Float64s()))
}

// members returns the members [lo, hi). A batch of one serves for any.
func (b Batch) members(lo, hi int) Batch {
	if b.shape[0] <= 1 {
		return b
	}
	b.shape[0] = hi - lo
	if b.singles != nil {
		b.singles = b.singles[lo*b.strides[0]:]
	} else {
		b.doubles = b.doubles[lo*b.strides[0]:]
	}
	return b
}

func (b Batch) host() backend.Host {
	host := backend.HostOf(b.doubles, b.shape[0], b.shape[1], b.shape[2])
	if b.singles != nil {
		host = backend.HostOf(b.singles, b.shape[0], b.shape[1], b.shape[2])
	}
	return host.Strided(b.strides[0], b.strides[1], b.strides[2])
}

// onDevice returns the batch in the given precision, without a copy if it can.
func (b Batch) onDevice(s *backend.Scope, precision backend.Precision) backend.Matrix {
	if b.Precision() == precision {
		return s.Borrow(b.host())
	}
	m := s.New(precision, b.shape[0], b.shape[1], b.shape[2])
	s.Upload(m, b.host())
	return m
}

func (b Batch) check(name string) error {
	if b.err == nil && b.shape[0] == 0 {
		b.err = errEmpty
	}
	if b.err != nil {
		return fmt.Errorf("%s cannot be used: %w", name, b.err)
	}
	return nil
}
