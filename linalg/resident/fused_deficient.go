package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// The small members that their Gram matrix cannot serve go to the fused pivoted QR. If its pivots show
// no gap, the same primitive can cut the tiniest by their singular values. The rest go down the routes.

func (r fusedRidge) rankJudge() rankJudge { return newRankJudge(r.a, r.a.Precision(), r.lambda) }

// mayPivot reports whether the fused pivoted QR suits the members, whatever their rank.
func (r fusedRidge) mayPivot(s *backend.Scope) bool {
	return r.cutoff == 0 && s.FusesLeastSquares(r.a, r.b.Cols()) && r.rankJudge().takesAnyRank()
}

// suitsPivotedQR reports whether a member is in range, and has a real penalty or none.
func (r *fusedRidge) suitsPivotedQR(e *backend.RidgeEstimate, data backend.Precision) bool {
	if !designInRange(e, backend.Float64) || !targetsInRange(e, data) { // the arithmetic is in float64, but X may not be
		return false
	}
	if r.lambda == 0 {
		return true
	}
	exact := data == backend.Float64 || r.lambda > realPenalty(r.judgedRounding(e, data))
	return exact && inRange(backend.Float64, math.Sqrt(r.lambda))
}

// judgedRounding returns the rounding that a penalty must outweigh. As in unitNoise, that of graded columns is the shortest's.
func (r *fusedRidge) judgedRounding(e *backend.RidgeEstimate, data backend.Precision) float64 {
	knowsShortest := r.tall() && e.LeastSquare > 2*r.lambda // so no column is zero
	if knowsShortest && e.LargestSquare > square(evenSpread)*e.LeastSquare {
		return unitRoundingNoise(data, r.a.Cols()) * math.Sqrt(e.LeastSquare)
	}
	frobenius := math.Sqrt(e.Squares)
	return roundingNoise(data, frobenius, frobenius)
}

// fades reports whether a member's pivots show that a pivoted QR may be wasted on it. A penalty hides that.
func (j rankJudge) fades(e *backend.RidgeEstimate) bool {
	telling := manyFaint(e.FaintPivots, min(j.rows, j.cols)) || j.doubtsGap(e.FaintPivots)
	return j.lambda == 0 && telling && !j.pivotsWithoutGap()
}

// likelyNeedsCut reports whether they show no gap at float32's rounding, in columns that differ only mildly.
func (j rankJudge) likelyNeedsCut(e *backend.RidgeEstimate) bool {
	mild := j.rows < j.cols || e.LargestSquare <= square(mildCondition)*e.LeastSquare
	return j.data == backend.Float32 && e.FaintPivots > 0 && mild
}

// pivotsAcrossLanes reports whether the members are so small that lanes save more than their swaps cost.
func (r fusedRidge) pivotsAcrossLanes(s *backend.Scope) bool {
	const mostRows, mostEntries = 64, 640
	return r.a.Rows() <= mostRows && r.a.Rows()*r.a.Cols() <= mostEntries && s.InterleavesLeastSquares(r.a, r.b.Cols())
}

// byPivotedQR solves members that suit it. Those that lanes cannot settle get a closer look, one by one.
func (r fusedRidge) byPivotedQR(s *backend.Scope, acrossLanes bool) (backend.Matrix, []Report) {
	judge := r.rankJudge()
	plan := judge.plan(judge.mostRank())
	plan.AcrossLanes = acrossLanes
	x := s.New(r.a.Precision(), r.a.Batch(), r.a.Cols(), r.b.Cols())
	reports := make([]Report, max(r.a.Batch(), 0))
	estimates := s.FusedLeastSquares(x, r.a, r.b, plan)
	r.pivoted = true
	var refused, cut, others selection
	for i, sound := range judge.acceptAll(s, estimates, judge.unframed, r.a, false) {
		if e := &estimates[i]; sound && r.holdsSolution(e) {
			reports[i] = judge.report(e)
		} else {
			refused.runs = extend(refused.runs, i)
		}
	}
	cuts := make([]bool, len(estimates))
	if s.InterleavesLeastSquares(r.a, r.b.Cols()) {
		cuts = judge.suitCut(s, refused, estimates, judge.unframed, r.a, Options{})
	}
	for _, i := range refused.indices() {
		if cuts[i] {
			cut.runs = extend(cut.runs, i)
		} else {
			others.runs = extend(others.runs, i)
		}
	}
	cut.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		return r.gather(s, cut).byCut(s)
	})
	others.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		if acrossLanes {
			return r.gather(s, others).byPivotedQR(s, false)
		}
		return r.gather(s, others).byRoutes(s, Auto)
	})
	return x, unlessFailed(s, reports)
}

// byCut does so by their singular values.
func (r fusedRidge) byCut(s *backend.Scope) (backend.Matrix, []Report) {
	judge := r.rankJudge()
	x := s.New(r.a.Precision(), r.a.Batch(), r.a.Cols(), r.b.Cols())
	reports := make([]Report, max(r.a.Batch(), 0))
	estimates := s.FusedLeastSquares(x, r.a, r.b, judge.cutPlan())
	var others selection
	for i, suits := range judge.suitCut(s, firstOf(len(estimates)), estimates, judge.unframed, r.a, Options{}) {
		if e := &estimates[i]; suits && judge.keepsDigits(e) && r.holdsSolution(e) {
			reports[i] = judge.reportOnCut(e)
		} else {
			others.runs = extend(others.runs, i)
		}
	}
	others.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		return r.gather(s, others).byRoutes(s, Auto)
	})
	return x, unlessFailed(s, reports)
}

// holdsSolution reports whether X cannot have overflowed.
func (r fusedRidge) holdsSolution(e *backend.RankEstimate) bool {
	const roomInFloat32 = 0x1p-80 // beside a B in range
	if r.a.Precision() == backend.Float32 {
		return e.Smallest >= roomInFloat32
	}
	return inRange(backend.Float64, e.Smallest)
}
