package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A row of float32 data that is far shorter than the rest could hold a direction of its own below
// their rounding. It does not if it lies in the row space that is kept, to within its own rounding.

// shortRowNoise bounds what such rows may lose, each beside its own length: the root of the sum of
// the squares, over the number of all rows. With the rows balanced, that is half the level of the noise.
func shortRowNoise(data backend.Precision) float64 { return data.Epsilon() / 4 }

// shortRows returns the rows that are not zero, but are shorter than the longest by more than evenRowSpread.
func shortRows(squares []float64) (rows []int) {
	least, most := extremes(squares)
	limit := most / square(evenRowSpread)
	if least >= limit {
		return nil
	}
	for i, sum := range squares {
		if sum > 0 && sum < limit {
			rows = append(rows, i)
		}
	}
	return rows
}

// holdsShortRows reports whether the skeleton leaves only rounding of the problem's short rows.
func (p lowRankProblem) holdsShortRows(parent *backend.Scope, k *skeleton) bool {
	if len(p.shortRows) == 0 {
		return true
	}
	s := parent.Nested()
	defer s.Close()
	// Each row is a column here, and space spans the rows that are kept.
	all, chosen, space := k.t.T(), slices.Clone(p.shortRows), k.z
	if p.wide() {
		all, space = k.t, k.c
		places := k.places()
		for at, i := range chosen {
			chosen[at] = places[i]
		}
	}
	rows, lengths := s.GatherColumns(all, chosen), rowLengths(s, all)
	rest := s.Clone(rows.Precision(), rows)
	s.Gemm(-1, space.f, space.solve(s, rows), 1, rest)

	for j, length := range lengths {
		lengths[j] = max(length, math.SmallestNonzeroFloat64)
	}
	units := rowOf(s, lengths).T()
	s.Divide(rows, rows, units)
	s.Divide(rest, rest, units)
	return losesOnlyRounding(s, rows, rest, p.a.Rows())
}

// dropsNoShortRow reports whether a member could hide a direction only in a few short rows, and those lie in
// the span of the right vectors that it keeps. That costs far less to check than balancedRanks does.
func (p problem) dropsNoShortRow(parent *backend.Scope, e *unitSpectrum, vt backend.Matrix) bool {
	m, rank := e.member, e.rank
	if m.columns.shortRows == nil || m.offsets != nil || rank == 0 {
		return false
	}
	if spread := m.spread(); spread > evenSpread && spread*e.sigma[0] > mildCondition*e.sigma[rank-1] {
		return false // a large entry may hide others
	}
	s := parent.Nested()
	defer s.Close()
	given := memberOf(p.task.a, m.index)
	rows := s.Clone(backend.Float64, s.GatherColumns(given.T(), m.columns.shortRows))
	s.Divide(rows, rows, rowOf(s, m.scales()).T())
	kept, rest := vt.RowRange(0, rank), s.Clone(backend.Float64, rows)
	s.Gemm(-1, kept.T(), s.Product(kept, rows), 1, rest)
	return losesOnlyRounding(s, rows, rest, given.Rows())
}

// losesOnlyRounding judges some of the count rows of A by what lies outside the kept space. Both are given as columns.
func losesOnlyRounding(s *backend.Scope, rows, rest backend.Matrix, count int) bool {
	before, sum := rowValues(s, backend.SumSquares, rows.T()), 0.0
	for at, left := range rowValues(s, backend.SumSquares, rest.T()) {
		sum += left / before[at]
	}
	return math.Sqrt(sum/float64(count)) <= shortRowNoise(backend.Float32)
}
