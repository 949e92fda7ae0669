package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// judgeScaledGram judges again, on columns scaled to norm 1, the members that their
// units may have made look ill conditioned. Cholesky's rounding errors scale with
// the columns, so the same R serves.
func (p *problem) judgeScaledGram(s *backend.Scope) {
	arithmetic := p.arithmetic()
	underflow := math.Ldexp(1, -4*safeExponent(arithmetic.precision))
	chosen := choosePending(p.members, func(m *member) bool {
		if m.trusted && m.steps == 0 {
			return false
		}
		least, most := m.penalisedSquares()
		bestCondition := m.Condition * math.Sqrt(least/most) // that scaling could give
		maySpare := p.maySpareRefinement() && p.harmless(bestCondition)
		if m.trusted && m.steps == 1 && !m.onProbation && !maySpare {
			return false
		}
		return m.factored && least > underflow && (most > 4*least || m.offsets != nil)
	})
	if chosen.empty() {
		return
	}
	conditions := slices.Repeat([]float64{math.Inf(1)}, len(chosen.members))
	for i, e := range estimateScaled(s, chosen, p.r, 2, (*member).penalisedNorm) {
		m := chosen.members[i]
		least, most := m.penalisedSquares()
		e.penalty = m.lambda / least
		e.rounding = p.stretchedRounding(m)
		if arithmetic.trusts(e, p.Route) {
			m.trusted, m.steps = true, arithmetic.refinements(e.condition)
			conditions[i] = e.condition
			m.onProbation, m.contraction = false, arithmetic.contraction(e.condition)
			if math.IsInf(m.Condition, 1) { // the first estimate overflowed
				m.Condition = math.Sqrt(most) / math.Sqrt(least)
			}
		}
	}
	if p.maySpareRefinement() && slices.ContainsFunc(conditions, p.harmless) {
		if !present(p.crossed) {
			p.crossed = newInLayout(s, p.x, len(p.members))
			crossProduct(s, p.crossed, p.tall, p.b)
		}
		p.spareRefinement(s, chosen, conditions)
	}
}

// stretchedRounding is unitRounding for a member's penalised columns, whose rounding errors centring has stretched.
func (p problem) stretchedRounding(m *member) float64 {
	stretch := 1.0
	for j, offset := range m.offsets {
		if m.diagonal[j] > 0 { // a constant has none
			stretch = max(stretch, math.Hypot(1, offset/m.penalisedNorm(j)))
		}
	}
	return stretch * p.unitRounding()
}

// maySpareRefinement reports whether a trial solution costs far less than reading A again.
func (p problem) maySpareRefinement() bool {
	const rowsPerTarget = 8
	crosses := present(p.crossed) || p.checksTargetsLast()
	return crosses && p.tall.Rows() >= rowsPerTarget*max(p.b.Cols(), p.tall.Cols())
}

// spareRefinement takes the κ of the chosen members' scaled columns, whose lengths are D. A first solution x errs by
// ε·κ²·|Dx|/min(D) in the caller's units, which is harmless unless the short columns count for little in x.
func (p problem) spareRefinement(parent *backend.Scope, chosen selection, conditions []float64) {
	s := parent.Nested()
	defer s.Close()
	x := s.Clone(p.precision(), chosen.gather(s, p.crossed))
	solveGram(s, chosen.gather(s, p.r), x)
	scaled := s.Like(x)
	s.Multiply(scaled, x, perMember(s, p.precision(), chosen.members, x.Rows(), 1, func(i int, lengths []float64) {
		m := chosen.members[i]
		least, _ := m.penalisedSquares()
		shortest := math.Sqrt(least)
		for j := range lengths {
			lengths[j] = m.penalisedNorm(j) / shortest
		}
	}))
	for i, gain := range worstMisfits(s, scaled, x) {
		if p.harmless(conditions[i] * math.Sqrt(gain)) {
			chosen.members[i].steps = 0
		}
	}
}
