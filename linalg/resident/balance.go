package resident

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// Each entry of float32 data was rounded by itself, so a huge row hides no small one. Rows
// are compared with each column in units of its typical entry.

// balancedRank returns the rank of a member's data with the rows scaled as well as the columns.
func (t *task) balancedRank(parent *backend.Scope, m *member) int {
	if m.balancedRank == 0 {
		s := parent.Nested()
		defer s.Close()
		m.balancedRank = t.balancedGram(s, m, memberOf(t.a, m.index), t.a.Rows()).rank(s)
	}
	return m.balancedRank
}

// balancedRowSpace returns rows that span the leading right vectors of such data, in the units of A.
func (t *task) balancedRowSpace(s *backend.Scope, m *member, rank int) backend.Matrix {
	data, factors := t.balance(s, m, memberOf(t.a, m.index), t.a.Rows())
	defer s.Free(data)
	_, _, vt, _ := ThinSVD(s, data, true, Options{Route: SVD})
	n := t.a.Cols()
	space := vt.Block(0, 0, rank, n)
	if t.Intercept { // centring leaves the combinations with no part in the column of ones
		space = s.Clone(backend.Float64, vt.Block(0, 0, rank+1, n))
		ones := vt.Block(0, n, rank+1, 1)
		s.Gemm(-1/square(rowLengths(s, ones.T())[0]), ones, s.Product(ones.T(), space), 1, space)
	}
	s.Multiply(space, space, rowOf(s, factors))
	return space
}

// A balancedGram is the smaller Gram matrix of such data.
type balancedGram struct {
	gram     backend.Matrix
	rounding float64 // of the data, in their singular values
	ones     int     // the columns that an intercept added
}

// balancedGram returns that of the leading corner of a member's data, with so many of the longest rows brought to one size.
func (t *task) balancedGram(s *backend.Scope, m *member, corner backend.Matrix, longest int) balancedGram {
	data, _ := t.balance(s, m, corner, longest)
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

// balance returns a new float64 copy of those data with columns of length 1, and what it multiplied A's columns by.
// The longest rows are shrunk to the size of the last of them, and the others keep their sizes beside that one.
func (t *task) balance(s *backend.Scope, m *member, corner backend.Matrix, longest int) (backend.Matrix, []float64) {
	data, inverseUnits := inTypicalUnits(s, corner, t.Intercept)
	sizes := rowValues(s, backend.Largest, data)
	for i, largest := range sizes {
		sizes[i] = m.weights.root(i) * math.Abs(largest)
	}
	level, factors := nthLargest(sizes, longest), make([]float64, len(sizes))
	for i, size := range sizes {
		if size != 0 {
			factors[i] = m.weights.root(i) / max(size, level)
		}
	}
	s.Multiply(data, data, rowOf(s, factors).T())
	lengths := rowLengths(s, data.T())
	for j, length := range lengths {
		lengths[j] = cmp.Or(length, 1)
	}
	s.Divide(data, data, rowOf(s, lengths))
	floats.Div(inverseUnits, lengths[:corner.Cols()])
	return data, inverseUnits
}

// nthLargest counts from 1. It returns 0 if there are no more than n values.
func nthLargest(values []float64, n int) float64 {
	if len(values) <= n {
		return 0
	}
	largest := slices.Sorted(slices.Values(values[:n])) // so far, in ascending order
	for _, value := range values[n:] {
		if value > largest[0] {
			above, _ := slices.BinarySearch(largest, value)
			copy(largest, largest[1:above])
			largest[above-1] = value
		}
	}
	return largest[0]
}

// inTypicalUnits returns a new float64 copy of one matrix in typical units, and their inverses. An intercept adds a column of ones.
func inTypicalUnits(s *backend.Scope, given backend.Matrix, intercept bool) (data backend.Matrix, inverses []float64) {
	const shortRow = 32 // below which columns fill vectors better
	n := given.Cols()
	if intercept {
		n++
	}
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
	return data, units.inverses
}
