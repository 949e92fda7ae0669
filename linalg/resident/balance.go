package resident

import (
	"cmp"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// Each entry of float32 data was rounded by itself, so a huge row hides no small one. Rows
// are compared with each column in units of its typical entry.

// balancedRank returns the rank of a member's data with the rows scaled as well as the columns.
func (t *task) balancedRank(parent *backend.Scope, m *member) int {
	if m.balancedRank == 0 {
		s := parent.Nested()
		defer s.Close()
		m.balancedRank = t.balancedGram(s, m, memberOf(t.a, m.index)).rank(s)
	}
	return m.balancedRank
}

// A balancedGram is the smaller Gram matrix of such data.
type balancedGram struct {
	gram     backend.Matrix
	rounding float64 // of the data, in their singular values
	ones     int     // the columns that an intercept added
}

// balancedGram returns that of the leading corner of a member's data.
func (t *task) balancedGram(s *backend.Scope, m *member, corner backend.Matrix) balancedGram {
	data := t.balance(s, m, corner)
	defer s.Free(data)
	n := min(data.Rows(), data.Cols())
	g := balancedGram{
		gram: s.New(backend.Float64, 1, n, n), rounding: unitRoundingNoise(t.data, data.Cols()), ones: data.Cols() - corner.Cols(),
	}
	formWideGram(s, g.gram, tallView(data))
	return g
}

func (g balancedGram) rank(s *backend.Scope) int {
	squares, _, _ := wholeEigen(s, g.gram, false)
	return countAbove(s.Values(squares), square(g.rounding)) - g.ones
}

// rankAtGap returns no more than rank, for less work. It is 0 unless it finds a gap.
func (g balancedGram) rankAtGap(s *backend.Scope) int {
	floor := estimateSlack * g.rounding
	_, r, fadesOut := pivotGram(s, g.gram, slices.Repeat([]float64{square(floor)}, g.gram.Rows()))
	if !present(r) || fadesOut || estimateTriangle(s, r.ColRange(0, r.Rows()), 2)[0].smallest <= floor {
		return 0
	}
	return r.Rows() - g.ones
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
