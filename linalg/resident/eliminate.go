package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A CPU may solve least squares by elimination, with no Gram matrix. Its answer stands where the rank is clear.
// It is offered at three points, each for the shapes at which it costs less than what would come next.

// suitsElimination reports whether the task is least squares with few targets, on such a device.
func (t *task) suitsElimination(s *backend.Scope) bool {
	plain := t.Route == Auto && t.Cutoff == 0 && !t.Kernel && !t.spectral && len(t.lambdas) == 1 && t.lambdas[0] == 0
	return plain && t.hasFewTargets() && s.Backend().SharesHostMemory()
}

// refinesAnyRank reports whether the targets are so few that their steps cost little, although they must also find the least norm.
func (t *task) refinesAnyRank() bool {
	long, short := t.sides()
	if long == short {
		return t.b.Cols() <= short/12
	}
	return t.b.Cols() <= 4+short/32
}

// beatsNarrowGram reports whether it costs no more than a float32 Gram matrix would, or none would serve.
func (t *task) beatsNarrowGram() bool {
	long, short := t.sides()
	switch {
	case t.data == backend.Float64:
		return long == short && short >= 320
	case long == short:
		return short >= 192+t.b.Cols()/2
	}
	return t.refinesAnyRank() && 5*(long-short) <= short-500
}

// beatsWideGram reports whether it costs no more than a float64 one. A member that
// has failed in float32, against the forecast of its sample, is likely to need more than that.
func (t *task) beatsWideGram(m *member) bool {
	long, short := t.sides()
	excess := long - short
	switch {
	case t.data == backend.Float32:
		return short >= 192 && (3*excess <= short || m.beyondFloat32 && excess <= short && short >= 320)
	case m.beyondFloat32:
		return 5*excess <= 3*short
	}
	return 5*excess <= 2*(short-400) && 3*excess <= short
}

// eliminateFirst and eliminateNext mark the members that they solve, and fill their X and reports.
func (t *task) eliminateFirst(s *backend.Scope, x backend.Matrix, reports []Report) {
	if t.suitsElimination(s) && !t.framed() && t.beatsNarrowGram() {
		t.eliminate(s, x, reports, everyMember, false)
	}
}

// eliminateNext comes before the float64 Gram matrix. Beyond the shapes at which it always gains,
// a corner of A must show a low rank, or a κ that would call for Householder QR.
func (t *task) eliminateNext(s *backend.Scope, x backend.Matrix, reports []Report) {
	if !t.suitsElimination(s) {
		return
	}
	tries := !t.framed() && !t.beatsNarrowGram() && t.refinesAnyRank()
	if tries {
		t.eliminate(s, x, reports, t.beatsWideGram, false)
	}
	t.foretell(s)
	if long, short := t.sides(); tries && 4*long <= 7*short {
		t.eliminate(s, x, reports, func(m *member) bool { return m.steep }, false)
	}
	if tries && t.stopsSoonerThanGram() {
		t.eliminate(s, x, reports, func(m *member) bool { return m.lowRank }, true)
	}
}

// stopsSoonerThanGram reports whether elimination gains at a low rank. A very thin A would wait for memory.
func (t *task) stopsSoonerThanGram() bool {
	long, short := t.sides()
	return short >= 320 && 64*long <= short*short
}

// foretell looks at a corner of each pending member, if that costs little beside its Gram matrix.
func (t *task) foretell(s *backend.Scope) {
	const beyondGram, clearOfNoise = 7e7, 16
	long, short := t.sides()
	cheap := short >= 320 || short >= 200 && long >= 4*short
	useful := t.data == backend.Float64 || !t.framed() && t.stopsSoonerThanGram()
	if !cheap || !useful || t.a.Batch() != len(t.members) {
		return
	}
	judge := newRankJudge(t.a, t.data, 0)
	plan := judge.eliminationPlan()
	plan.Floor = judge.evenNoise
	for _, m := range t.members {
		if m.pending() && !m.eliminated && !t.hasTinyCorner(s, m) {
			forecast := s.Foretell(t.a.Member(m.index), plan)
			m.lowRank = forecast.LowRank
			m.steep = beyondGram < forecast.Condition && clearOfNoise*plan.Noise*forecast.Condition < 1
		}
	}
}

// hasTinyCorner reports whether a member's first rows would be slow to eliminate in its precision.
func (t *task) hasTinyCorner(s *backend.Scope, m *member) bool {
	const sampledRows = 2
	return t.data == backend.Float32 && hasTinyEntries(s, t.a.Member(m.index).RowRange(0, sampledRows))
}

// eliminate takes the pending members that keep accepts.
func (t *task) eliminate(parent *backend.Scope, x backend.Matrix, reports []Report, keep func(*member) bool, onlyLowRank bool) {
	if t.a.Batch() != len(t.members) || parent.Err() != nil {
		return
	}
	s := parent.Nested()
	defer s.Close()
	chosen := choosePending(t.members, func(m *member) bool { return keep(m) && !t.hasTinyCorner(s, m) })
	if chosen.empty() {
		return
	}
	judge, part := newRankJudge(t.a, t.data, 0), chosen.room(s, x)
	plan := judge.eliminationPlan()
	plan.OnlyLowRank = onlyLowRank
	if t.refinesAnyRank() {
		plan.Floor = judge.evenNoise
	}
	estimates := s.FusedElimination(part, chosen.gather(s, t.a), chosen.gather(s, t.b), plan)
	for i := range estimates {
		e, m := &estimates[i], chosen.members[i]
		m.eliminated = !onlyLowRank
		if judge.hasFullRank(e) || hasGap(e, judge.evenNoise) {
			m.Report, m.solved = judge.report(e), true
			reports[m.index] = m.Report
		}
	}
	chosen.scatter(s, x, part)
}

// offerElimination gives it the nearly square members whose Gram matrix has shown a gap at a high rank. They may be framed.
func (p problem) offerElimination(s *backend.Scope) {
	long, short := p.tall.Rows(), p.tall.Cols()
	pays := p.task.data == backend.Float64 && short >= 128 && 4*(long-short) <= short
	if !pays || !p.task.suitsElimination(s) || !p.task.refinesAnyRank() {
		return
	}
	hasHighRank := func(m *member) bool { return !m.eliminated && !m.fades && 5*m.soundPivots >= 3*short }
	p.inTurn(s, backend.Matrix{}, hasHighRank, problem.byElimination)
}

// byElimination solves a problem's one member, if its columns are of one size and its rank is clear.
func (p problem) byElimination(s *backend.Scope) {
	m, judge := p.members[0], p.rankJudge()
	p.measureColumns(s)
	if m.graded() {
		return
	}
	plan := judge.eliminationPlan()
	plan.Floor = func(largest, frobenius float64) float64 { return p.noise(m, largest, frobenius).under(0) }
	estimates := s.FusedElimination(p.x, p.orient(p.tall), p.b, plan)
	if len(estimates) == 1 && hasGap(&estimates[0], plan.Floor) {
		m.Report, m.solved = judge.report(&estimates[0]), true
	}
}

func (j rankJudge) eliminationPlan() backend.EliminationPlan {
	return backend.EliminationPlan{
		Noise: j.unitNoise(1), Rounding: j.data.Epsilon(), EvenSpread: evenSpread, EvenRowSpread: evenRowSpread,
	}
}

// hasGap reports whether a member has columns of one size, all that was dropped is noise, and all that was kept is safely more.
func hasGap(e *backend.RankEstimate, floor func(largest, frobenius float64) float64) bool {
	noise := floor(e.Largest, e.Frobenius)
	return e.Rank > 0 && e.Longest <= evenSpread*e.Shortest && e.Smallest > estimateSlack*noise && e.Dropped <= noise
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
