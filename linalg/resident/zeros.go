package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// Padding, an unused category or a constant beside an intercept leaves T a column of zeros. With any positive
// entry in its place on the diagonal, the Gram matrix gives the X of minimum norm. The mean of the others changes no κ.

// skipZeroColumns puts that stand-in into the Gram matrices of the members that have no penalty.
func (p problem) skipZeroColumns(s *backend.Scope, gram backend.Matrix) {
	if p.Route != Auto || p.narrow() {
		return
	}
	for i, m := range p.members {
		if m.lambda != 0 || !m.pending() {
			continue
		}
		m.zeroColumns, m.standIn = p.countZeroColumns(s, i), 1
		if others := len(m.diagonal) - m.zeroColumns; m.zeroColumns > 0 && others > 0 {
			m.standIn = m.trace() / float64(others)
		}
	}
	p.fillZeroColumns(s, gram, func(m *member) float64 { return m.standIn })
}

// countZeroColumns counts the zeros on member i's diagonal. It returns 0 if any may be from squares that underflowed.
func (p problem) countZeroColumns(s *backend.Scope, i int) (count int) {
	m, tall := p.members[i], p.tall
	if p.defersDesign() && !p.deferred.filled {
		tall = p.orient(p.deferred.A)
	}
	var doubtful []int
	for j, entry := range m.diagonal {
		if entry != 0 {
			continue
		}
		count++
		if constant := !p.wide && m.offsets != nil && inRange(backend.Float64, m.offsets[j]); !constant {
			doubtful = append(doubtful, j)
		}
	}
	if doubtful == nil {
		return count
	}
	first, last := doubtful[0], doubtful[len(doubtful)-1]
	largest := rowValues(s, backend.Largest, memberOf(tall, i).ColRange(first, last+1).T())
	if slices.ContainsFunc(doubtful, func(j int) bool { return largest[j-first] != 0 }) {
		return 0
	}
	return count
}

// fillZeroColumns adds a value to the diagonal of each member's square, at the columns that it skips.
func (p problem) fillZeroColumns(s *backend.Scope, square backend.Matrix, value func(*member) float64) {
	if !slices.ContainsFunc(p.members, (*member).skipsZeros) {
		return
	}
	fill := perMember(s, square.Precision(), p.members, 1, square.Cols(), func(i int, fill []float64) {
		m := p.members[i]
		for j, entry := range m.diagonal {
			if entry == 0 && m.skipsZeros() {
				fill[j] = value(m)
			}
		}
	})
	s.Add(square.Diagonal(), 1, square.Diagonal(), 1, fill)
}

func (m *member) skipsZeros() bool { return m.zeroColumns > 0 }

// stopSkippingZeros tells the later routes that such a member is singular, if it is still pending.
func (p problem) stopSkippingZeros() {
	for _, m := range p.members {
		if m.skipsZeros() && m.pending() {
			m.zeroColumns, m.factored, m.trusted, m.fearsNullSpace = 0, false, false, false
			m.Condition, m.smallest = math.Inf(1), 0
		}
	}
}
