package resident

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// columnSizes describe the columns of a member's A.
type columnSizes struct {
	norms []float64
	// scales are the norms before centring, to which the rounding of the data is relative.
	scales []float64
	// normRange and scaleRange hold the least and the largest of each that are not zero.
	normRange, scaleRange [2]float64
	// unevenRows says that some rows of float32 data could hide below the rounding of others.
	unevenRows bool
	// shortRows are those rows, if they are the lesser half.
	shortRows []int
	// longRows counts the others, if the rows are uneven.
	longRows int
}

// centred returns the norms after centring, but not so small that a constant column's residue would count.
func (c *columnSizes) centred() []float64 {
	const leastShare = 0x1p-30
	sizes := make([]float64, len(c.norms))
	for j, norm := range c.norms {
		sizes[j] = max(norm, leastShare*c.scales[j])
	}
	return sizes
}

// mostlyOffset reports whether centring left little of some column.
func (c *columnSizes) mostlyOffset() bool {
	for j, norm := range c.norms {
		if c.scales[j] > evenSpread*norm {
			return true
		}
	}
	return false
}

// stretch returns the greatest ratio of a column's lengths before and after centring, where any is left.
func (c *columnSizes) stretch() float64 {
	most := 1.0
	for j, norm := range c.norms {
		if norm > 0 {
			most = max(most, c.scales[j]/norm)
		}
	}
	return most
}

// countWithin returns how many columns are less than so many times shorter than the longest.
func (c *columnSizes) countWithin(ratio float64) int {
	return floats.Count(func(norm float64) bool { return ratio*norm > c.normRange[1] }, c.norms)
}

// scale returns what column j is divided by to make the columns one size.
func (m *member) scale(j int) float64 {
	if m.columns.scales[j] == 0 {
		return 1
	}
	return m.columns.scales[j]
}

// scales returns that for every column.
func (m *member) scales() []float64 { return asDivisors(m.columns.scales) }

// asDivisors returns a copy of the sizes, with ones for the zeros.
func asDivisors(sizes []float64) []float64 {
	return collect(sizes, func(size float64) float64 { return cmp.Or(size, 1) })
}

// spread returns the ratio of the largest column to the least, under the member's penalty.
func (m *member) spread() float64 {
	return max(spreadUnder(m.columns.normRange[:], m.lambda), spreadUnder(m.columns.scaleRange[:], m.lambda))
}

// graded reports whether a measured member needs a factorisation that is blind to units.
func (m *member) graded() bool {
	return m.columns != nil && (m.spread() > evenSpread || m.columns.unevenRows)
}

func (m *member) even() bool { return !m.graded() }

// leastSumOfSquares is the sum below which terms may have underflowed.
const leastSumOfSquares = 0x1p-900

// underflows reports whether a measured member has a column so short that its squares do.
func (m *member) underflows() bool {
	return m.columns != nil && m.columns.normRange[0] > 0 && square(m.columns.normRange[0]) < leastSumOfSquares
}

// measureColumns gives every member the sizes of its columns.
func (p problem) measureColumns(parent *backend.Scope) {
	if !p.unitFree() || !slices.ContainsFunc(p.members, func(m *member) bool { return m.columns == nil }) {
		return
	}
	s := parent.Nested()
	defer s.Close()
	a := p.orient(p.tall)
	n := a.Cols()
	var norms, largest []float64
	if p.wide || p.members[0].diagonal == nil {
		norms = rowValues(s, backend.SumSquares, a.T())
	} else {
		for _, m := range p.members {
			norms = append(norms, m.diagonal...)
		}
	}
	for at, sum := range norms {
		if sum >= leastSumOfSquares {
			norms[at] = math.Sqrt(sum)
			continue
		}
		if largest == nil {
			largest = rowValues(s, backend.Largest, a.T())
		}
		norms[at] = math.Abs(largest[at])
	}
	for i, m := range p.members {
		m.columns = &columnSizes{norms: piece(norms, i, n), scales: piece(norms, i, n)}
		if m.offsets != nil {
			m.addOffsets()
		}
		m.columns.normRange, m.columns.scaleRange = rangeOf(m.columns.norms), rangeOf(m.columns.scales)
	}
	if p.task.data == backend.Float32 {
		p.measureRows(s)
	}
}

// addOffsets gives a member its scales. A constant column is left as zeros, with no rounding to set against its offset.
func (m *member) addOffsets() {
	m.offsets, m.columns.scales = slices.Clone(m.offsets), make([]float64, len(m.offsets))
	for j, norm := range m.columns.norms {
		if norm == 0 {
			m.offsets[j] = 0
		}
		m.columns.scales[j] = math.Hypot(norm, m.offsets[j])
	}
}

func rangeOf(sizes []float64) [2]float64 {
	least, most := extremes(sizes)
	return [2]float64{min(least, most), most}
}

// evenRowSpread is the ratio of norms up to which no row of float32 data hides below the rounding of another.
const evenRowSpread = 1e3

// measureRows marks the members whose rows differ by more.
func (p problem) measureRows(s *backend.Scope) {
	given := p.task.given(s, p.members)
	squares := rowValues(s, backend.SumSquares, given)
	for i, m := range p.members {
		own := piece(squares, i%given.Batch(), given.Rows())
		if roots := m.weights.roots; roots != nil {
			own = floats.MulTo(make([]float64, len(own)), own, roots)
			floats.Mul(own, roots)
		}
		short := shortRows(own)
		if len(short) == 0 {
			continue
		}
		m.columns.unevenRows, m.columns.longRows = true, m.weights.live-len(short)
		if 2*len(short) <= len(own) {
			m.columns.shortRows = short
		}
	}
}
