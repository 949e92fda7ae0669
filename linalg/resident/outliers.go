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
	doubtful := choosePending(p.members, mayHide).members
	ranks := p.task.ranksWithoutOutliers(s, doubtful)
	hasGap := func(m *member) bool { return ranks[m] > 0 }
	chosen := choosePending(p.members, hasGap)
	p.attempt(s, hasGap, func(part problem, s *backend.Scope) {
		exact := part.asExact()
		exact.gram = chosen.gather(s, gram)
		exact.solve(s, lambda, false)
		for i, m := range part.members {
			if found := exact.members[i]; found.solved && min(found.Rank, p.task.freedom(m)) <= ranks[m] {
				m.Report, m.solved = found.Report, true
			}
		}
	})
}

// asExact returns the problem as it stood before any route, but with data in float64.
func (p problem) asExact() problem {
	t := *p.task
	t.data, t.pivoted = backend.Float64, false
	p.task, p.deferred, p.stored = &t, nil, backend.Matrix{}
	p.members = collect(p.members, func(m *member) *member {
		return &member{
			index: m.index, weights: m.weights, diagonal: m.diagonal, offsets: m.offsets,
			exponent: m.exponent, penaltyExponent: m.penaltyExponent, targets: m.targets,
		}
	})
	return p
}

// ranksWithoutOutliers returns no more than balancedRanks, and 0 where it finds no gap. It shortens only as many rows as
// a solution can fit exactly, since the rounding of any others competes with the short ones.
// An oblong member's corner may show a full rank at far less cost.
func (t *task) ranksWithoutOutliers(parent *backend.Scope, members []*member) map[*member]int {
	ranks, outliers := map[*member]int{}, t.a.Cols()
	count := func(keep func(*member) bool, side int) {
		chosen := choose(members, keep).members
		if chosen == nil {
			return
		}
		s := parent.Nested()
		defer s.Close()
		corner := t.given(s, chosen).Block(0, 0, min(t.a.Rows(), side), min(t.a.Cols(), side))
		g := t.balancedGram(s, chosen, corner, outliers)
		for i, m := range chosen {
			ranks[m] = g.rankAtGap(s, i)
		}
	}
	long, short := t.sides()
	if enough := 3*short/2 + 32; long >= 2*enough {
		count(func(m *member) bool { return m.columns.longRows <= outliers }, enough)
	}
	count(func(m *member) bool { return ranks[m] != min(t.freedom(m), t.a.Cols()) }, long)
	return ranks
}
