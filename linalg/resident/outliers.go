package resident

import "github.com/ridgeless/ridgeless/backend"

// A few huge rows, entries or columns put the rest of float32 data below their rounding, although those have digits of their own.
// If the balanced data show all the rank that float64 arithmetic does, nothing is rounding, and they count as exact.

// offerAsExact solves such members as float64 data are solved. gram holds their Gram matrices, or is absent.
func (p problem) offerAsExact(s *backend.Scope, gram backend.Matrix, lambda float64) {
	if p.task.data != backend.Float32 || p.Route != Auto || p.Cutoff != 0 || !present(p.b) || !present(gram) {
		return
	}
	p.attempt(s, everyMember, problem.measureColumns)
	mayHide := func(m *member) bool {
		return m.graded() && !p.countsAsExact(m) && (m.columns.unevenRows || p.hasFewLongColumns(m) && m.collapses())
	}
	p.inTurn(s, gram, mayHide, func(one problem, s *backend.Scope) {
		m := one.members[0]
		rank := p.task.rankWithoutOutliers(s, m)
		if rank == 0 {
			return
		}
		exact := one.asExact()
		exact.solve(s, lambda, false)
		if found := exact.members[0]; found.solved && min(found.Rank, p.task.freedom(m)) <= rank {
			m.Report, m.solved = found.Report, true
		}
	})
}

// asExact returns a problem of one member as it stood before any route, but with data in float64.
func (p problem) asExact() problem {
	t, m := *p.task, p.members[0]
	t.data, t.pivoted = backend.Float64, false
	p.task, p.deferred, p.stored = &t, nil, backend.Matrix{}
	p.members = []*member{{
		index: m.index, weights: m.weights, diagonal: m.diagonal, offsets: m.offsets,
		exponent: m.exponent, penaltyExponent: m.penaltyExponent, targets: m.targets,
	}}
	return p
}

// rankWithoutOutliers returns no more than balancedRank, and 0 unless it finds a gap. It shortens only as many rows as
// a solution can fit exactly, since the rounding of any others competes with the short ones.
// An oblong member's corner may show a full rank at far less cost.
func (t *task) rankWithoutOutliers(parent *backend.Scope, m *member) int {
	s := parent.Nested()
	defer s.Close()
	whole, full := memberOf(t.a, m.index), min(t.freedom(m), t.a.Cols())
	long, short := t.sides()
	outliers := t.a.Cols()
	if enough := 3*short/2 + 32; long >= 2*enough && m.columns.longRows <= outliers {
		corner := whole.Block(0, 0, min(whole.Rows(), enough), min(whole.Cols(), enough))
		if t.balancedGram(s, m, corner, outliers).rankAtGap(s) == full {
			return full
		}
	}
	return t.balancedGram(s, m, whole, outliers).rankAtGap(s)
}
