package resident

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

func present(m backend.Matrix) bool { return m.Batch() > 0 }

// serves reports whether m has a matrix for each of so many members, or one for all.
func serves(m backend.Matrix, count int) bool { return m.Batch() == count || m.Batch() == 1 }

// memberOf returns member i of a batch, or the one matrix that serves all.
func memberOf(m backend.Matrix, i int) backend.Matrix {
	if m.Batch() > 1 {
		return m.Member(i)
	}
	return m
}

// convert returns m itself if it has the precision, and otherwise a copy.
func convert(s *backend.Scope, precision backend.Precision, m backend.Matrix) backend.Matrix {
	if !present(m) || m.Precision() == precision {
		return m
	}
	return s.Clone(precision, m)
}

// convertInLayout is convert with any copy stored like m, which is the quickest to make.
func convertInLayout(s *backend.Scope, precision backend.Precision, m backend.Matrix) backend.Matrix {
	if m.ColumnMajor() {
		return convert(s, precision, m.T()).T()
	}
	return convert(s, precision, m)
}

func widenInLayout(s *backend.Scope, m backend.Matrix) backend.Matrix {
	return convertInLayout(s, backend.Float64, m)
}

// newInLayout returns room for a batch of matrices that are shaped and stored like those
// of m. A member that is copied there rounds as it would have in place.
func newInLayout(s *backend.Scope, m backend.Matrix, batch int) backend.Matrix {
	if m.ColumnMajor() {
		return s.New(m.Precision(), batch, m.Cols(), m.Rows()).T()
	}
	return s.New(m.Precision(), batch, m.Rows(), m.Cols())
}

// perMember uploads a rows×cols matrix for each member, which fill is given as zeros.
func perMember(s *backend.Scope, precision backend.Precision, members []*member, rows, cols int,
	fill func(i int, values []float64),
) backend.Matrix {
	size := rows * cols
	values := make([]float64, len(members)*size)
	for i := range members {
		fill(i, values[i*size:(i+1)*size])
	}
	return s.FromValues(precision, len(members), rows, cols, values)
}

// scalars uploads a 1×1 matrix for each member.
func scalars(s *backend.Scope, precision backend.Precision, members []*member, f func(*member) float64) backend.Matrix {
	return perMember(s, precision, members, 1, 1, func(i int, value []float64) { value[0] = f(members[i]) })
}

// rowOf uploads one row, in float64.
func rowOf(s *backend.Scope, values []float64) backend.Matrix {
	return s.FromValues(backend.Float64, 1, 1, len(values), values)
}

// rowsOf uploads a row for each item of a list, in float64. They have one length.
func rowsOf[T any](s *backend.Scope, list []T, rowOf func(T) []float64) backend.Matrix {
	values := slices.Concat(collect(list, rowOf)...)
	return s.FromValues(backend.Float64, len(list), 1, len(values)/len(list), values)
}

// gatherRows returns a new matrix whose row i is row order[i] of one matrix.
func gatherRows(s *backend.Scope, m backend.Matrix, order []int) backend.Matrix {
	return s.GatherColumns(m.T(), order).T()
}

// identity returns a batch of n×n identity matrices.
func identity(s *backend.Scope, precision backend.Precision, batch, n int) backend.Matrix {
	eye := s.New(precision, batch, n, n)
	s.Fill(eye, 0)
	s.Fill(eye.Diagonal(), 1)
	return eye
}

// spread returns a new batch of the given length that holds m, which may be a batch of one.
func spread(s *backend.Scope, m backend.Matrix, batch int) backend.Matrix {
	clone := s.New(m.Precision(), batch, m.Rows(), m.Cols())
	s.Copy(clone, m)
	return clone
}

// rowValues returns the reduction of each row of each member.
func rowValues(s *backend.Scope, op backend.Reduction, m backend.Matrix) []float64 {
	column := s.ReduceRows(op, m)
	defer s.Free(column)
	return s.Values(column)
}

// collect returns f of each item.
func collect[T, U any](list []T, f func(T) U) []U {
	results := make([]U, len(list))
	for i, item := range list {
		results[i] = f(item)
	}
	return results
}

// piece returns the i-th of the consecutive parts of the given size.
func piece[T any](values []T, i, size int) []T { return values[i*size : (i+1)*size] }
