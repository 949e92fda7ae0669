package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A CPU may solve least squares by elimination, with no Gram matrix. Its answer stands where the rank is clear.

// A destination holds the X and the reports of a task's members, by penalty.
type destination struct {
	x       []backend.Matrix
	reports [][]Report
}

// eliminationPlan returns that for the task's A as it was given.
func (t *task) eliminationPlan() backend.EliminationPlan {
	judge := newRankJudge(t.a, t.data, 0)
	plan := backend.EliminationPlan{
		Noise: judge.unitNoise(1), Rounding: t.data.Epsilon(), EvenSpread: evenSpread, EvenRowSpread: evenRowSpread,
	}
	keepsRounding := t.Cutoff > 0 && t.Cutoff < t.data.Epsilon()
	if t.refinesAnyRank() && !keepsRounding {
		plan.Floor = t.droppable(judge.evenNoise)
	}
	return plan
}

// A floorRule returns a level of singular values, given σ₁ and |A|_F.
type floorRule func(largest, frobenius float64) float64

// droppable returns the rule for what may be dropped, given that for the noise. Under a higher
// cut-off the limit is still the noise, since what is dropped tilts the spaces that are kept.
func (o Options) droppable(noise floorRule) floorRule {
	if o.Cutoff == 0 {
		return noise
	}
	return func(largest, frobenius float64) float64 {
		return min(noise(largest, frobenius), o.Cutoff*largest/gapBelow)
	}
}

// eliminate offers the pending members that keep accepts, and marks those that it solves.
func (t *task) eliminate(parent *backend.Scope, to destination, keep func(*member) bool, plan backend.EliminationPlan) {
	if t.a.Batch() != len(t.members) || parent.Err() != nil {
		return
	}
	s := parent.Nested()
	defer s.Close()
	chosen := choosePending(t.members, func(m *member) bool { return keep(m) && !t.hasTinyRows(s, m) })
	if chosen.empty() {
		return
	}
	judge, part := newRankJudge(t.a, t.data, 0), chosen.room(s, to.x[0])
	estimates := t.eliminateInto(s, part, chosen.gather(s, t.a), chosen.gather(s, t.b), plan)
	for i := range estimates {
		e, m := &estimates[i], chosen.members[i]
		m.eliminated, m.foretoldToFade = !plan.OnlyLowRank, e.Fades
		if t.Cutoff == 0 && judge.hasFullRank(e) || t.hasGap(e, judge.evenNoise) {
			m.Report, m.solved = judge.report(e), true
			to.reports[0][m.index] = m.Report
		}
	}
	chosen.scatter(s, to.x[0], part)
}

// eliminateInto is FusedElimination in the arithmetic that is the quicker for the task.
func (t *task) eliminateInto(s *backend.Scope, x, a, b backend.Matrix, plan backend.EliminationPlan) []backend.RankEstimate {
	if !t.eliminatesWidened() {
		return s.FusedElimination(x, a, b, plan)
	}
	exact := s.New(backend.Float64, x.Batch(), x.Rows(), x.Cols())
	estimates := s.FusedElimination(exact, widenInLayout(s, a), widenInLayout(s, b), plan)
	if !slices.ContainsFunc(estimates, func(e backend.RankEstimate) bool { return e.Rank > 0 }) {
		return estimates
	}
	s.Copy(x, exact)
	for i, largest := range s.Reduce(backend.Largest, x) {
		if !finite(largest) {
			estimates[i].Rank = 0
		}
	}
	return estimates
}

// hasTinyRows reports whether a member's first rows would be slow to eliminate in its precision.
func (t *task) hasTinyRows(s *backend.Scope, m *member) bool {
	const sampledRows = 2
	return t.data == backend.Float32 && hasTinyEntries(s, t.a.Member(m.index).RowRange(0, sampledRows))
}

// byElimination solves a problem's one member, if its columns are of one size and its rank is clear.
func (p problem) byElimination(s *backend.Scope) {
	m := p.members[0]
	p.measureColumns(s)
	if m.graded() {
		return
	}
	noise := func(largest, frobenius float64) float64 { return p.noise(m, largest, frobenius).under(0) }
	plan := p.task.eliminationPlan()
	if plan.Floor != nil {
		plan.Floor = p.droppable(noise)
	}
	estimates := s.FusedElimination(p.x, p.orient(p.tall), p.b, plan)
	if len(estimates) == 1 && p.hasGap(&estimates[0], noise) {
		m.Report, m.solved = p.rankJudge().report(&estimates[0]), true
	}
}

// hasGap reports whether all that was dropped counts as zero, and all that was kept is safely more.
// Without a cut-off, that can be told only of columns of one size.
func (o Options) hasGap(e *backend.RankEstimate, noise floorRule) bool {
	keepsSignal := e.Rank > 0 && e.Smallest > estimateSlack*o.floor(e.Largest, noise(e.Largest, e.Frobenius))
	even := o.Cutoff > 0 || e.Longest <= evenSpread*e.Shortest
	return keepsSignal && even && e.Dropped <= o.droppable(noise)(e.Largest, e.Frobenius)
}

// hasFullRank judges the estimate for a member, which is close if it is near the noise.
func (j rankJudge) hasFullRank(e *backend.RankEstimate) bool {
	if e.Rank < min(j.rows, j.cols) || !finite(e.Largest/e.Smallest) {
		return false
	}
	unitLargest := min(math.Sqrt(float64(j.cols)), e.Largest/e.Shortest)
	floor := max(estimateSlack*j.arithmeticNoise()*unitLargest, closeSlack*unitRoundingNoise(j.data, j.cols))
	graded := e.Longest > evenSpread*e.Shortest
	return e.UnitSmallest > floor && (graded || e.Smallest > closeSlack*roundingNoise(j.data, e.Largest, e.Frobenius))
}
