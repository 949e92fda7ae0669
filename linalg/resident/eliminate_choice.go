package resident

import "github.com/ridgeless/ridgeless/backend"

// Elimination is offered at three points, each for the shapes at which it costs less than what would come next.

// suitsElimination reports whether the task is least squares, on a CPU.
func (t *task) suitsElimination(s *backend.Scope) bool {
	plain := t.Route == Auto && t.Cutoff >= 0 && !t.Kernel && !t.spectral && len(t.lambdas) == 1 && t.lambdas[0] == 0
	return plain && present(t.b) && s.Backend().SharesHostMemory()
}

// refinesAnyRank reports whether the targets are so few that their steps cost little, although they must also find the least norm.
func (t *task) refinesAnyRank() bool {
	long, short := t.sides()
	if long == short {
		return t.b.Cols() <= short/6
	}
	return t.b.Cols() <= 4+short/32
}

// eliminatesWidened reports whether float32 data have so many targets that factors in float64, which need no refinement, cost less.
func (t *task) eliminatesWidened() bool {
	long, short := t.sides()
	return t.data == backend.Float32 && long == short && t.b.Cols() >= 24+short/8
}

// eliminateFirst comes before any Gram matrix.
func (t *task) eliminateFirst(s *backend.Scope, to destination) {
	if t.suitsElimination(s) && !t.framed() && t.beatsNarrowGram() {
		t.eliminate(s, to, everyMember, t.eliminationPlan())
	}
}

// beatsNarrowGram reports whether it costs no more than a float32 one would, or none would serve.
func (t *task) beatsNarrowGram() bool {
	long, short := t.sides()
	switch {
	case t.eliminatesWidened():
		return short >= 256 && t.b.Cols() < 2*short
	case t.data == backend.Float64:
		return long == short && short >= 320 && 3*t.b.Cols() < short
	case long == short:
		return short >= 192+t.b.Cols()/2
	}
	return t.refinesAnyRank() && long-short <= min(short/4, (short-600)/2)
}

// eliminateNext comes before the float64 Gram matrix. Beyond the shapes at which it always gains,
// a sample of A must show a low rank, or a κ that would call for Householder QR.
func (t *task) eliminateNext(s *backend.Scope, to destination) {
	if !t.suitsElimination(s) {
		return
	}
	if t.framed() || t.beatsNarrowGram() || !t.refinesAnyRank() {
		t.foretell(s, t.reflectsFirst(s))
		return
	}
	plan := t.eliminationPlan()
	t.eliminate(s, to, t.beatsWideGram, plan)
	t.foretell(s, t.stopsSoonerThanGram())
	if long, short := t.sides(); 4*long <= 7*short {
		t.eliminate(s, to, isSteep, plan)
	}
	plan.OnlyLowRank = true
	t.eliminate(s, to, func(m *member) bool { return m.lowRank }, plan)
}

// beatsWideGram reports whether it costs no more than that. A member that has
// failed in float32, against the forecast of its sample, is likely to need more steps after it.
func (t *task) beatsWideGram(m *member) bool {
	long, short := t.sides()
	excess := long - short
	switch {
	case t.data == backend.Float32:
		return short >= 192 && 3*excess <= short || short >= 320 && m.beyondFloat32 && excess <= short
	case m.beyondFloat32:
		return 5*excess <= 3*short
	}
	return 5*excess <= 2*(short-400) && 3*excess <= short
}

// stopsSoonerThanGram reports whether it gains at a low rank. A very thin A would wait for memory.
func (t *task) stopsSoonerThanGram() bool {
	long, short := t.sides()
	return short >= 320 && 64*long <= short*short
}

// foretell looks at a sample of each pending member, if that costs little beside its Gram matrix.
func (t *task) foretell(s *backend.Scope, wantsLowRank bool) {
	const beyondGram, clearOfCutoff = 4e7, 16
	long, short := t.sides()
	cheap := short >= 320 || short >= 200 && long >= 4*short
	mayBeSteep := t.data == backend.Float64
	if !cheap || !mayBeSteep && !wantsLowRank || t.a.Batch() != len(t.members) {
		return
	}
	plan := t.eliminationPlan()
	plan.Floor = t.droppable(newRankJudge(t.a, t.data, 0).evenNoise)
	mostCondition := 1 / (clearOfCutoff * max(plan.Noise, t.Cutoff))
	for _, m := range t.members {
		if m.pending() && !m.eliminated && !t.hasTinyRows(s, m) {
			forecast := s.Foretell(t.a.Member(m.index), plan)
			m.lowRank = wantsLowRank && forecast.LowRank
			m.steep = beyondGram < forecast.Condition && forecast.Condition < mostCondition
			m.foretoldToFade = forecast.Fades(t.data.Epsilon())
		}
	}
}

func isSteep(m *member) bool { return m.steep }

// offerElimination comes after the float64 Gram matrix, if that has shown a gap at a high rank. The members may be framed.
func (p problem) offerElimination(s *backend.Scope) {
	long, short := p.tall.Rows(), p.tall.Cols()
	pays := p.task.data == backend.Float64 && short >= 128 && 4*(long-short) <= short
	if !pays || !p.task.suitsElimination(s) || !p.task.refinesAnyRank() {
		return
	}
	hasHighRank := func(m *member) bool { return !m.eliminated && !m.fades && 5*m.soundPivots >= 3*short }
	p.inTurn(s, backend.Matrix{}, hasHighRank, problem.byElimination)
}
