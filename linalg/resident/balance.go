package resident

import (
	"cmp"

	"github.com/ridgeless/ridgeless/backend"
)

// Each entry of float32 data was rounded by itself, so a huge row hides no small one. Rows
// are compared with each column in units of its typical entry.

// balancedRank returns the rank of a member's data with the rows scaled as well as the columns.
func (t *task) balancedRank(parent *backend.Scope, m *member) int {
	s := parent.Nested()
	defer s.Close()
	data := t.balance(s, m, memberOf(t.a, m.index))
	_, sigma, _, _ := ThinSVD(s, data, false, Options{})
	n := data.Cols()
	return countAbove(s.Values(sigma), unitRoundingNoise(t.data, n)) - (n - t.a.Cols())
}

// balance returns a new float64 copy of the leading corner of a member's data, with rows of one size and columns of length 1.
func (t *task) balance(s *backend.Scope, m *member, corner backend.Matrix) backend.Matrix {
	data := inTypicalUnits(s, corner, t.Intercept)
	factors := rowValues(s, backend.Largest, data)
	for i, size := range factors {
		factors[i] = 0
		if size != 0 && m.weights.root(i) != 0 {
			factors[i] = 1 / size
		}
	}
	s.Multiply(data, data, rowOf(s, factors).T())
	lengths := rowLengths(s, data.T())
	for j, length := range lengths {
		lengths[j] = cmp.Or(length, 1)
	}
	s.Divide(data, data, rowOf(s, lengths))
	return data
}

// inTypicalUnits returns a new float64 copy of one matrix in typical units. An intercept adds a column of ones.
func inTypicalUnits(s *backend.Scope, given backend.Matrix, intercept bool) backend.Matrix {
	const shortRow = 32 // below which columns fill vectors better
	n := given.Cols()
	if intercept {
		n++
	}
	var data backend.Matrix
	if n < shortRow || given.ColumnMajor() {
		data = s.New(backend.Float64, 1, n, given.Rows()).T()
	} else {
		data = s.New(backend.Float64, 1, given.Rows(), n)
	}
	columns := data.ColRange(0, given.Cols())
	s.Copy(columns, given)
	units := newTypicalUnits(given.Cols())
	units.measure(bandsOf(s, given))
	s.Multiply(columns, columns, rowOf(s, units.inverses))
	if intercept {
		s.Fill(data.ColRange(n-1, n), typicalOne)
	}
	return data
}
