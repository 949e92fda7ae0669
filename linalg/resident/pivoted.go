package resident

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// Members that have come down the routes may be offered to the fused pivoted QR too, up to the rank at which it pays.

// offerPivotedQR gives the pending members of a regression to the fused primitive.
// gram holds their Gram matrices, or is absent.
func (p problem) offerPivotedQR(s *backend.Scope, gram backend.Matrix) {
	judge := p.rankJudge()
	switch {
	case p.task.pivoted || judge.mostRank() == 0 || !judge.fitsCache(p.b.Cols()):
	case p.suitsPivotedQR(s, p.b.Cols()) && judge.takesAnyRank():
		p.pivotUpTo(s, judge.mostRank(), gram, everyMember)
	case p.suitsPivotedQR(s, p.b.Cols()):
		p.pivotUpTo(s, judge.mostRank(), gram, func(m *member) bool { return !p.collapsesByUnits(s, m) })
	case p.suitsPivotedQR(s, 1) && judge.sparesCostlySVD():
		p.pivotUpTo(s, p.tall.Cols()/3, gram, func(m *member) bool { return m.collapses() && !m.fades })
	}
}

// sparesCostlySVD reports whether a member of low rank would otherwise take an SVD that costs more than its targets.
func (j rankJudge) sparesCostlySVD() bool {
	const fewestValues = 16
	long, short := max(j.rows, j.cols), min(j.rows, j.cols)
	return short >= fewestValues && long <= 8*short && !lowRankPays(long, short)
}

// offerPivotedQRAgain gives it the singular members that would otherwise need the graded SVD, which is far slower.
func (p problem) offerPivotedQRAgain(s *backend.Scope, gram backend.Matrix) {
	judge, most := p.rankJudge(), p.tall.Cols()/4
	if !p.suitsPivotedQR(s, p.b.Cols()) || !p.mayStopAtRank(s) || judge.fitsCache(p.b.Cols()) && most <= judge.mostRank() {
		return
	}
	p.pivotUpTo(s, most, gram, func(m *member) bool {
		return !m.factored && m.graded() && m.likelyRank <= most && !p.collapsesByUnits(s, m)
	})
}

// collapsesByUnits reports whether a wide member's Gram matrix would look singular at any rank. If it is, offerPivotedCore will serve.
func (p problem) collapsesByUnits(s *backend.Scope, m *member) bool {
	if !p.wide || !p.countsAsExact(m) {
		return false
	}
	p.measureColumns(s)
	return p.hasFewLongColumns(m)
}

// offerPivotedCore gives it the graded members whose plain QR has shown a gap, at any rank. Compression would take twice as long.
func (p problem) offerPivotedCore(s *backend.Scope) {
	if !p.suitsPivotedQR(s, p.b.Cols()) || !p.mayStopAtRank(s) {
		return
	}
	suits := func(m *member) bool { return m.graded() && !m.fades && !m.pivotedWhole && p.countsAsExact(m) }
	p.pivotUpTo(s, p.tall.Cols(), backend.Matrix{}, suits)
}

func (p problem) suitsPivotedQR(s *backend.Scope, targets int) bool {
	plain := p.Route == Auto && p.Cutoff == 0 && present(p.b) && !p.task.spectral
	return plain && s.FusesLeastSquares(p.orient(p.tall), targets)
}

// pivotUpTo solves the members that keep accepts, if their rank is at most the given one.
func (p problem) pivotUpTo(s *backend.Scope, most int, gram backend.Matrix, keep func(*member) bool) {
	var lambdas []float64 // which differ only if the members were scaled
	for i, m := range p.members {
		realOrNone := m.lambda == 0 || p.countsAsExact(m)
		m.trusted = m.pending() && realOrNone && keep(m) && (!m.fades || p.rankJudge().pivotsWithoutGap())
		mayFade := p.rankJudge().doubtsGap(m.faintPivots)
		if m.trusted && (most < p.tall.Cols() || mayFade) && present(gram) {
			m.trusted = p.mayStopWithin(s, m, memberOf(gram, i), most)
		}
		if m.trusted && !slices.Contains(lambdas, m.lambda) {
			lambdas = append(lambdas, m.lambda)
		}
	}
	for _, lambda := range lambdas {
		shares := func(m *member) bool { return m.trusted && m.lambda == lambda }
		p.attempt(s, shares, func(p problem, s *backend.Scope) { p.byPivotedQR(s, most, lambda) })
	}
}

// mayStopWithin reports whether the first columns of a member's Gram matrix leave room for a gap at that rank or below.
// If their pivots fade instead, it tells the member so.
func (p problem) mayStopWithin(parent *backend.Scope, m *member, gram backend.Matrix, rank int) bool {
	s := parent.Nested()
	defer s.Close()
	order := min(2*rank+1, gram.Rows()) // since some may repeat others
	corner := gram.Block(0, 0, order, order)
	floors := s.Values(corner.Diagonal())
	for j, entry := range floors {
		floors[j] = max(gramResolution(gram.Precision())*entry, math.SmallestNonzeroFloat64)
	}
	chosen, triangle, fadesOut := pivotGram(s, corner, floors)
	if triangle.Rows() > rank {
		return false
	}
	const fewPivots = 14 // which fall so quickly that two of them often leave a gap at the noise
	smallAndSteep := rank >= gram.Rows() && triangle.Rows() <= fewPivots
	if !fadesOut || m.compressed || smallAndSteep {
		return true
	}
	shares := s.Values(triangle.Diagonal())
	for at := range shares {
		shares[at] /= math.Sqrt(m.diagonal[chosen[at]])
	}
	m.fades, m.likelyRank = true, p.extrapolatedRank(m, shares)
	return false
}

func (p problem) rankJudge() rankJudge {
	return newRankJudge(p.orient(p.tall), p.task.data, 0)
}

func (p problem) byPivotedQR(s *backend.Scope, mostRank int, lambda float64) {
	a := p.orient(p.tall)
	judge := newRankJudge(a, p.task.data, lambda)
	if p.task.framed() {
		p.measureColumns(s)
	}
	estimates := s.FusedLeastSquares(p.x, p.core(), p.coreTargets(s), judge.plan(mostRank))
	framingOf := judge.unframed
	if p.task.framed() {
		framingOf = func(i int) framing { return p.task.framingOf(p.members[i]) }
	}
	for i, sound := range judge.acceptAll(s, estimates, framingOf, p.task.given(s, p.members), p.Intercept) {
		e, m := &estimates[i], p.members[i]
		m.pivotedWhole = e.Rank > 0
		switch {
		case sound:
			m.Report, m.solved = judge.report(e), true
		case judge.data == backend.Float64 && e.Rank > 0 && e.UnitSmallest <= nearNoise*judge.unitNoise(1):
			m.fades, m.likelyRank = true, e.Rank
		}
	}
}

func (t *task) framingOf(m *member) framing {
	return framing{
		equations: t.freedom(m), offsets: floats.Norm(m.offsets, 2), stretch: m.columns.stretch(), graded: m.graded(),
		mixesShortRows: t.Intercept && m.columns.unevenRows,
	}
}
