package resident

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// Each entry of float32 data was rounded by itself, so a huge row hides no small one. Rows
// are compared with each column in units of its typical entry, which a few huge ones do not move.

// balancedRank returns the rank of a member's data with the rows scaled as well as the columns.
func (t *task) balancedRank(s *backend.Scope, m *member) int {
	rows, n, sizes := t.a.Rows(), t.resultRows(), t.rowSizes(s, m)
	data := s.New(backend.Float64, 1, n, rows)
	defer s.Free(data)
	s.Fill(data, 1)
	s.Copy(data.RowRange(0, t.a.Cols()), memberOf(t.a, m.index).T())
	values := s.Values(data)
	for column := range slices.Chunk(values, rows) {
		for i := range column {
			if sizes[i] == 0 || m.weights.root(i) == 0 {
				column[i] = 0
			} else {
				column[i] /= sizes[i]
			}
		}
		if norm := floats.Norm(column, 2); norm > 0 {
			floats.Scale(1/norm, column)
		}
	}
	s.Upload(data, backend.HostOf(values, 1, n, rows))
	_, sigma, _, _ := ThinSVD(s, data, false, Options{})
	return countAbove(s.Values(sigma), unitRoundingNoise(t.data, n)) - (n - t.a.Cols())
}

// rowSizes returns the largest entry of each of a member's rows, in typical units. An intercept adds a column of ones.
func (t *task) rowSizes(s *backend.Scope, m *member) []float64 {
	given := memberOf(t.a, m.index)
	inverses, sizes := inverseTypicalSizes(s, given), make([]float64, 0, given.Rows())
	eachRow(s, given, func(row []float32) {
		largest := 0.0
		if t.Intercept {
			largest = 0.5 // since the typical size of a one is 2
		}
		for j, inverse := range inverses[:len(row)] {
			if size := math.Abs(float64(row[j])) * inverse; size > largest {
				largest = size
			}
		}
		sizes = append(sizes, largest)
	})
	return sizes
}

// inverseTypicalSizes returns, for each column, one over a power of two near the geometric mean of the entries that are not zero.
func inverseTypicalSizes(s *backend.Scope, a backend.Matrix) []float64 {
	const fractionBits, bias = 23, 126
	sums, counts := make([]int, a.Cols()), make([]int, a.Cols())
	eachRow(s, a, func(row []float32) {
		sums, counts := sums[:len(row)], counts[:len(row)]
		for j, entry := range row {
			magnitude := int(math.Float32bits(entry) &^ (1 << 31))
			sums[j] += magnitude >> fractionBits
			counts[j] += min(magnitude, 1)
		}
	})
	inverses := make([]float64, a.Cols())
	for j, count := range counts {
		inverses[j] = math.Ldexp(1, (bias*count-sums[j])/max(count, 1))
	}
	return inverses
}

// eachRow visits the rows of one float32 matrix, which it brings to the host a band at a time.
func eachRow(s *backend.Scope, a backend.Matrix, visit func(row []float32)) {
	bandEntries := 1 << 15
	if !s.Backend().SharesHostMemory() {
		bandEntries = 1 << 24
	}
	height := min(max(bandEntries/a.Cols(), 8), a.Rows())
	room := make([]float32, height*a.Cols())
	for top := 0; top < a.Rows(); top += height {
		band := a.RowRange(top, min(top+height, a.Rows()))
		entries := room[:band.Rows()*a.Cols()]
		s.Download(backend.HostOf(entries, 1, band.Rows(), a.Cols()), band)
		for row := range slices.Chunk(entries, a.Cols()) {
			visit(row)
		}
	}
}
