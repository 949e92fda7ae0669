package resident

import (
	"cmp"
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// Each entry of float32 data was rounded by itself, so a huge row hides no small one. Rows
// are compared with each column in units of its typical entry, which a few huge ones do not move.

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

// hasBalancedRows reports whether the rows of one matrix are of about one size in typical units.
func hasBalancedRows(parent *backend.Scope, given backend.Matrix, intercept bool) bool {
	s := parent.Nested()
	defer s.Close()
	return spreadUnder(rowLengths(s, inTypicalUnits(s, given, intercept)), 0) <= evenRowSpread
}

// inTypicalUnits returns a new float64 copy of one matrix in those units. An intercept adds a column of ones.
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
	s.Multiply(columns, columns, rowOf(s, inverseTypicalSizes(s, given)))
	if intercept {
		s.Fill(data.ColRange(n-1, n), 0.5) // since the typical size of a one is 2
	}
	return data
}

// inverseTypicalSizes returns, for each column, one over a power of two near the geometric mean of the entries that are not zero.
func inverseTypicalSizes(s *backend.Scope, a backend.Matrix) []float64 {
	const fractionBits, bias = 23, 126
	n := a.Cols()
	sums, counts := make([]int, n), make([]int, n)
	eachBand(s, a, func(entries []float32) {
		for j := range n {
			sum, count := 0, 0
			for at := j; at < len(entries); at += n {
				magnitude := int(math.Float32bits(entries[at]) &^ (1 << 31))
				sum += magnitude >> fractionBits
				count += min(magnitude, 1)
			}
			sums[j] += sum
			counts[j] += count
		}
	})
	inverses := make([]float64, n)
	for j, count := range counts {
		inverses[j] = math.Ldexp(1, (bias*count-sums[j])/max(count, 1))
	}
	return inverses
}

// eachBand brings one float32 matrix to the host a band of rows at a time, and visits the row-major entries.
func eachBand(s *backend.Scope, a backend.Matrix, visit func(entries []float32)) {
	const fewestRows = 16
	bandEntries := 1 << 13 // which stay in cache
	if !s.Backend().SharesHostMemory() {
		bandEntries = 1 << 22 // which pay for a transfer
	}
	height := min(max(bandEntries/a.Cols(), fewestRows), a.Rows())
	room := make([]float32, height*a.Cols())
	for top := 0; top < a.Rows(); top += height {
		band := a.RowRange(top, min(top+height, a.Rows()))
		entries := room[:band.Rows()*a.Cols()]
		s.Download(backend.HostOf(entries, 1, band.Rows(), a.Cols()), band)
		visit(entries)
	}
}
