package resident

import "github.com/ridgeless/ridgeless/backend"

// revealRank offers the framed members that their Gram matrices could not serve, such as those whose dummy variables
// repeat the intercept, to the fused pivoted QR. The tiniest are cut by their singular values if they have no gap.
func (f *fusedFrame) revealRank(s *backend.Scope, x backend.Matrix, grams []backend.RidgeEstimate) {
	if s.Err() != nil || !f.plain.mayPivot(s) {
		return
	}
	r := framedRank{fusedFrame: f, x: x, grams: grams, judge: newRankJudge(f.plain.a, f.a.Precision(), f.lambda)}
	r.cuts = s.InterleavesLeastSquares(f.plain.a, f.b.Cols())
	r.worthCut = make([]bool, len(grams))
	pivoted := f.unsolved(func(i int) bool {
		suits := f.freedom(i) > 0 && f.plain.suitsPivotedQR(&grams[i], f.a.Precision())
		r.worthCut[i] = suits && r.cuts && r.judge.likelyNeedsCut(&grams[i])
		return suits && !r.worthCut[i] && !r.judge.fades(&grams[i])
	})
	r.byPivotedQR(s, pivoted)
	if r.cuts {
		r.byCut(s, f.unsolved(func(i int) bool { return r.worthCut[i] }))
	}
}

// A framedRank is a fusedFrame on its way through those two.
type framedRank struct {
	*fusedFrame
	judge    rankJudge
	x        backend.Matrix // the coefficients
	grams    []backend.RidgeEstimate
	cuts     bool // that the device offers that
	worthCut []bool
}

// solve fills the coefficients of the chosen members.
func (r framedRank) solve(s *backend.Scope, chosen selection, plan backend.RankPlan) []backend.RankEstimate {
	part, partX := r.plain.gather(s, chosen), chosen.room(s, r.x)
	estimates := s.FusedLeastSquares(partX, part.a, part.b, plan)
	chosen.scatter(s, r.x, partX)
	return estimates
}

// holdsSolution reports whether member i's X cannot have overflowed.
func (r framedRank) holdsSolution(i int, e *backend.RankEstimate) bool {
	return inRange(backend.Float64, e.Smallest) && r.fitsResult(r.grams[i].LargestTarget, e.Smallest)
}

func (r framedRank) byPivotedQR(s *backend.Scope, chosen selection) {
	if chosen.empty() {
		return
	}
	plan := r.judge.plan(r.judge.mostRank())
	plan.AcrossLanes = r.plain.pivotsAcrossLanes(s)
	estimates := r.solve(s, chosen, plan)
	if s.Err() != nil {
		return
	}
	var doubtful selection
	var refused []backend.RankEstimate
	for at, i := range chosen.indices() {
		switch e := &estimates[at]; {
		case !r.holdsSolution(i, e):
		case r.judge.accepts(e, r.worstFraming(i, e)):
			r.accept(i, r.judge.report(e))
		default:
			doubtful.runs, refused = extend(doubtful.runs, i), append(refused, *e)
		}
	}
	r.judgeAgain(s, doubtful, refused)
}

// judgeAgain accepts more of the chosen members by their own framings, and says which of the rest to cut.
func (r framedRank) judgeAgain(s *backend.Scope, chosen selection, estimates []backend.RankEstimate) {
	if chosen.empty() {
		return
	}
	_, framings := r.measureForRank(s, r.judge, chosen)
	framingOf := func(at int) framing { return framings[at] }
	given := chosen.gather(s, r.a)
	accepted := r.judge.acceptAll(s, estimates, framingOf, given, r.Intercept)
	var refused selection
	for at, i := range chosen.indices() {
		if accepted[at] {
			r.accept(i, r.judge.report(&estimates[at]))
		} else {
			refused.runs = extend(refused.runs, at)
		}
	}
	if !r.cuts {
		return
	}
	suits := r.judge.suitCut(s, refused, estimates, framingOf, given, r.Options)
	for at, i := range chosen.indices() {
		r.worthCut[i] = suits[at]
	}
}

func (r framedRank) byCut(s *backend.Scope, chosen selection) {
	if chosen.empty() || s.Err() != nil {
		return
	}
	columns, framings := r.measureForRank(s, r.judge, chosen)
	plan := r.judge.cutPlan()
	plan.Offsets = columns.offsets
	estimates := r.solve(s, chosen, plan)
	if s.Err() != nil {
		return
	}
	framingOf := func(at int) framing { return framings[at] }
	suits := r.judge.suitCut(s, firstOf(len(estimates)), estimates, framingOf, chosen.gather(s, r.a), r.Options)
	for at, i := range chosen.indices() {
		if e := &estimates[at]; suits[at] && r.judge.keepsDigits(e) && r.holdsSolution(i, e) {
			r.accept(i, r.judge.reportOnCut(e))
		}
	}
}
