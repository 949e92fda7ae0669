package resident

import (
	"iter"
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A column's typical entry is a power of two near the geometric mean of those that are
// not zero, which a few huge ones do not move. The host finds it from the exponents of float32 data.

// typicalOne is a one in the units of a column of ones.
const typicalOne = 0.5

// bands are the row-major entries of one matrix, some rows at a time.
type bands = iter.Seq[[]float32]

// entriesPerBand returns as many as stay in cache, or as pay for a transfer.
func entriesPerBand(s *backend.Scope) int {
	if s.Backend().SharesHostMemory() {
		return 1 << 13
	}
	return 1 << 22
}

// bandsOf brings one float32 matrix to the host in that way.
func bandsOf(s *backend.Scope, a backend.Matrix) bands {
	const fewestRows = 16
	height := min(max(entriesPerBand(s)/a.Cols(), fewestRows), a.Rows())
	room := make([]float32, height*a.Cols())
	return func(yield func([]float32) bool) {
		for top := 0; top < a.Rows(); top += height {
			band := a.RowRange(top, min(top+height, a.Rows()))
			entries := room[:band.Rows()*a.Cols()]
			s.Download(backend.HostOf(entries, 1, band.Rows(), a.Cols()), band)
			if !yield(entries) {
				return
			}
		}
	}
}

// membersInBands does so for each member of a batch. Small ones come several at a time.
func membersInBands(s *backend.Scope, a backend.Matrix) iter.Seq2[int, bands] {
	size := a.Rows() * a.Cols()
	together := min(entriesPerBand(s)/size, a.Batch())
	room := make([]float32, together*size)
	return func(yield func(int, bands) bool) {
		for i := range a.Batch() {
			var matrix bands
			if together == 0 {
				matrix = bandsOf(s, a.Member(i))
			} else {
				if i%together == 0 {
					some := a.Members(i, min(i+together, a.Batch()))
					s.Download(backend.HostOf(room[:some.Batch()*size], some.Batch(), a.Rows(), a.Cols()), some)
				}
				matrix = func(yield func([]float32) bool) { yield(piece(room, i%together, size)) }
			}
			if !yield(i, matrix) {
				return
			}
		}
	}
}

// typicalUnits hold one over each column's typical entry.
type typicalUnits struct {
	inverses     []float64
	sums, counts []int
}

func newTypicalUnits(cols int) *typicalUnits {
	return &typicalUnits{inverses: make([]float64, cols), sums: make([]int, cols), counts: make([]int, cols)}
}

// measure takes those of a matrix.
func (u *typicalUnits) measure(matrix bands) {
	const fractionBits, bias = 23, 126
	n := len(u.inverses)
	clear(u.sums)
	clear(u.counts)
	for entries := range matrix {
		for j := range n {
			sum, count := 0, 0
			for at := j; at < len(entries); at += n {
				magnitude := int(math.Float32bits(entries[at]) &^ (1 << 31))
				sum += magnitude >> fractionBits
				count += min(magnitude, 1)
			}
			u.sums[j] += sum
			u.counts[j] += count
		}
	}
	for j, count := range u.counts {
		u.inverses[j] = math.Ldexp(1, (bias*count-u.sums[j])/max(count, 1))
	}
}

// balances reports whether a matrix has rows of about one size in its own typical units. An intercept adds a column of ones.
func (u *typicalUnits) balances(matrix bands, intercept bool) bool {
	u.measure(matrix)
	least, most, n := math.Inf(1), 0.0, len(u.inverses)
	for entries := range matrix {
		for i := range len(entries) / n {
			sum := 0.0
			for j, entry := range piece(entries, i, n) {
				sum += square(float64(entry) * u.inverses[j])
			}
			if intercept {
				sum += square(typicalOne)
			}
			if sum > 0 {
				least, most = min(least, sum), max(most, sum)
			}
		}
	}
	return most <= square(evenRowSpread)*least
}

// balancedMembers reports that for each member of a batch.
func balancedMembers(s *backend.Scope, a backend.Matrix, intercept bool) []bool {
	balanced, units := make([]bool, a.Batch()), newTypicalUnits(a.Cols())
	for i, matrix := range membersInBands(s, a) {
		balanced[i] = units.balances(matrix, intercept)
	}
	return balanced
}
