package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// Each entry of float32 data was rounded by itself, so a huge row hides no small one. Rows
// are compared with each column in units of its typical entry.

// balancedRanks returns the rank of each member's data with the rows scaled as well as the columns.
func (t *task) balancedRanks(parent *backend.Scope, members []*member) map[*member]int {
	if members == nil {
		return nil
	}
	s := parent.Nested()
	defer s.Close()
	g := t.balancedGram(s, members, t.given(s, members), t.a.Rows())
	w, _, _ := wholeEigen(s, g.gram, false)
	squares, ranks := s.Values(w), make(map[*member]int, len(members))
	for i, m := range members {
		ranks[m] = countAbove(piece(squares, i, w.Cols()), square(g.rounding)) - g.ones
	}
	return ranks
}

// balancedRowSpace returns rows that span the leading right vectors of such data, in the units of A.
func (t *task) balancedRowSpace(s *backend.Scope, members []*member, rank int) backend.Matrix {
	data, factors := t.balance(s, members, t.given(s, members), t.a.Rows())
	defer s.Free(data)
	_, _, vt, _ := ThinSVD(s, data, true, Options{Route: SVD})
	n := t.a.Cols()
	space := vt.Block(0, 0, rank, n)
	if t.Intercept { // centring leaves the combinations with no part in the column of ones
		space = s.Clone(backend.Float64, vt.Block(0, 0, rank+1, n))
		ones := vt.Block(0, n, rank+1, 1)
		shares := s.Product(ones.T(), space)
		s.Divide(shares, shares, s.ReduceRows(backend.SumSquares, ones.T()))
		s.Gemm(-1, ones, shares, 1, space)
	}
	s.Multiply(space, space, factors)
	return space
}

// A balancedGram holds the smaller Gram matrices of such data.
type balancedGram struct {
	gram     backend.Matrix
	rounding float64 // of the data, in their singular values
	ones     int     // the columns that an intercept added
}

// balancedGram returns those of a leading corner of the members' data, with so many of the longest rows brought to one size.
func (t *task) balancedGram(s *backend.Scope, members []*member, corner backend.Matrix, longest int) balancedGram {
	data, _ := t.balance(s, members, corner, longest)
	defer s.Free(data)
	n := min(data.Rows(), data.Cols())
	g := balancedGram{rounding: unitRoundingNoise(t.data, data.Cols()), ones: data.Cols() - corner.Cols()}
	g.gram = s.New(backend.Float64, len(members), n, n)
	formWideGram(s, g.gram, tallView(data))
	return g
}

// rankAtGap returns no more than member i's rank, for less work than its eigenvalues take. It is 0 unless it finds a gap.
func (g balancedGram) rankAtGap(parent *backend.Scope, i int) int {
	s := parent.Nested()
	defer s.Close()
	floor := estimateSlack * g.rounding
	_, r, fadesOut := pivotGram(s, g.gram.Member(i), slices.Repeat([]float64{square(floor)}, g.gram.Rows()))
	if !present(r) || fadesOut || estimateTriangle(s, r.ColRange(0, r.Rows()), 2)[0].smallest <= floor {
		return 0
	}
	return r.Rows() - g.ones
}

// balance returns a new float64 copy of those data with columns of length 1, and a row of what it multiplied A's columns by.
// The longest rows are shrunk to the size of the last of them, and the others keep their sizes beside that one.
func (t *task) balance(s *backend.Scope, members []*member, corner backend.Matrix, longest int) (data, factors backend.Matrix) {
	data, inverseUnits := inTypicalUnits(s, corner, len(members), t.Intercept)
	largest := rowValues(s, backend.Largest, data)
	s.Multiply(data, data, perMember(s, backend.Float64, members, data.Rows(), 1, func(i int, factors []float64) {
		weights, sizes := members[i].weights, piece(largest, i, data.Rows())
		for row, entry := range sizes {
			sizes[row] = weights.root(row) * math.Abs(entry)
		}
		level := nthLargest(sizes, longest)
		for row, size := range sizes {
			if size != 0 {
				factors[row] = weights.root(row) / max(size, level)
			}
		}
	}))
	lengths := s.FromValues(backend.Float64, len(members), 1, data.Cols(), asDivisors(rowLengths(s, data.T())))
	s.Divide(data, data, lengths)
	factors = lengths.ColRange(0, corner.Cols())
	s.Divide(factors, inverseUnits, factors)
	return data, factors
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

// inTypicalUnits returns a new float64 batch of the given matrices in typical units, and a row of
// their inverses. An intercept adds a column of ones.
func inTypicalUnits(s *backend.Scope, given backend.Matrix, count int, intercept bool) (data, inverses backend.Matrix) {
	const shortRow = 32 // below which columns fill vectors better
	n := given.Cols()
	if intercept {
		n++
	}
	if n < shortRow || given.ColumnMajor() {
		data = s.New(backend.Float64, count, n, given.Rows()).T()
	} else {
		data = s.New(backend.Float64, count, given.Rows(), n)
	}
	columns := data.ColRange(0, given.Cols())
	s.Copy(columns, given)
	units, all := newTypicalUnits(given.Cols()), make([]float64, given.Batch()*given.Cols())
	for i, matrix := range membersInBands(s, given) {
		units.measure(matrix)
		copy(piece(all, i, given.Cols()), units.inverses)
	}
	inverses = s.FromValues(backend.Float64, given.Batch(), 1, given.Cols(), all)
	s.Multiply(columns, columns, inverses)
	if intercept {
		s.Fill(data.ColRange(n-1, n), typicalOne)
	}
	return data, inverses
}
