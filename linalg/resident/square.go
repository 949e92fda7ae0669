package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A device may solve square systems by elimination, with no Gram matrix. Its answer stands where the rank is clearly full.

// offersElimination reports whether the task is such a system, and so large that fewer products outweigh the search for pivots.
func (t *task) offersElimination() bool {
	n, fewestUnknowns := t.a.Cols(), 384
	if t.data == backend.Float32 { // whose Gram matrix would be in float64
		fewestUnknowns = 192 + t.b.Cols()/2
	}
	plain := t.Route == Auto && t.Cutoff == 0 && !t.Kernel && !t.framed() && len(t.lambdas) == 1 && t.lambdas[0] == 0
	return plain && t.a.Rows() == n && n >= fewestUnknowns && t.hasFewTargets() && t.a.Batch() == len(t.members)
}

// eliminate marks the members that it solves, and fills their X and reports.
func (t *task) eliminate(parent *backend.Scope, x backend.Matrix, reports []Report) {
	const sampledRows = 2
	if !parent.Backend().SharesHostMemory() || parent.Err() != nil {
		return
	}
	s := parent.Nested()
	defer s.Close()
	chosen := choosePending(t.members, func(m *member) bool {
		return t.data == backend.Float64 || !hasTinyEntries(s, t.a.Member(m.index).RowRange(0, sampledRows))
	})
	if chosen.empty() {
		return
	}
	judge, part := newRankJudge(t.a, t.data, 0), chosen.room(s, x)
	estimates := s.FusedSquareSolve(part, chosen.gather(s, t.a), chosen.gather(s, t.b), judge.unitNoise(1))
	for i := range estimates {
		if e, m := &estimates[i], chosen.members[i]; judge.hasFullRank(e) {
			m.Report, m.solved = judge.report(e), true
			reports[m.index] = m.Report
		}
	}
	chosen.scatter(s, x, part)
}

// hasFullRank judges the estimate for a square member, which is close if it is near the noise.
func (j rankJudge) hasFullRank(e *backend.RankEstimate) bool {
	if e.Rank == 0 || !finite(e.Largest/e.Smallest) {
		return false
	}
	unitLargest := min(math.Sqrt(float64(j.cols)), e.Largest/e.Shortest)
	floor := max(estimateSlack*j.arithmeticNoise()*unitLargest, closeSlack*unitRoundingNoise(j.data, j.cols))
	graded := e.Longest > evenSpread*e.Shortest
	return e.UnitSmallest > floor && (graded || e.Smallest > closeSlack*roundingNoise(j.data, e.Largest, e.Frobenius))
}
