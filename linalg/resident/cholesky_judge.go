package resident

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// judgeGram decides from the estimates for R which members to trust, and how to refine them.
func (p problem) judgeGram(s *backend.Scope, estimates []estimate) {
	arithmetic := p.arithmetic()
	for i, m := range p.members {
		e := p.withNoise(m, estimates[i])
		// A closer look costs far less than a factorisation that reveals the rank.
		if !e.clearsRounding() && e.mayClearRounding() && p.stage == wideStage && arithmetic.suffices(e.condition) {
			e = p.withNoise(m, estimateTriangle(s, p.r.Member(i), closeRounds)[0])
			e.close = true
		}
		m.Condition, m.smallest, m.factored, m.steps = e.condition, e.smallest, e.factored, 0
		m.trusted = arithmetic.trusts(e, p.Route) && (p.Cutoff <= 0 || e.clearsCutoff(p.Cutoff))
		m.fearsNullSpace = !m.trusted && p.Cutoff <= 0 && arithmetic.trusts(e, Cholesky)
		m.onProbation = !m.trusted && p.allowsProbation(e)
		m.trusted = m.trusted || m.onProbation
		if (m.trusted || m.fearsNullSpace) && !p.harmless(e.condition) {
			m.steps, m.contraction = arithmetic.refinements(e.condition), arithmetic.contraction(e.condition)
		}
	}
	if p.unitFree() && !p.wide {
		p.judgeScaledGram(s)
	}
}

// withNoise completes the estimate for a member's R.
func (p problem) withNoise(m *member, e estimate) estimate {
	e.penalty = m.lambda
	e.rounding = p.rounding(m, e.smallest*min(e.condition, math.MaxFloat64), m.frobenius())
	return e
}

// sumsIn returns the arithmetic of the Gram matrix. Sums in short blocks err as a far shorter plain sum does.
func (p problem) sumsIn(precision backend.Precision) gramArithmetic {
	long := p.tall.Rows()
	if p.blockSums {
		long = min(long, max(4096, long/64))
	}
	return gramArithmetic{precision: precision, long: long}
}

// harmless reports whether a solution of the given κ needs no refinement.
func (p problem) harmless(condition float64) bool {
	if !p.task.framed() && condition <= p.sumsIn(p.precision()).harmlessOnceRounded(p.task.data) {
		return true
	}
	if present(p.b) && !p.task.strict {
		return p.arithmetic().harmless(condition)
	}
	return condition <= harmlessForPinv
}

// judgeScaledGram judges again, on columns scaled to norm 1, the members that their
// units may have made look ill conditioned. Cholesky's rounding errors scale with
// the columns, so the same R serves.
func (p problem) judgeScaledGram(s *backend.Scope) {
	arithmetic := p.arithmetic()
	underflow := math.Ldexp(1, -4*safeExponent(arithmetic.precision))
	chosen := choosePending(p.members, func(m *member) bool {
		if m.trusted && m.steps == 0 {
			return false
		}
		least, most := floats.Min(m.diagonal)+m.lambda, floats.Max(m.diagonal)+m.lambda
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
		e.penalty = m.lambda / (floats.Min(m.diagonal) + m.lambda)
		stretch := 1.0 // of the rounding errors, by centring
		for j, offset := range m.offsets {
			stretch = max(stretch, math.Hypot(1, offset/m.penalisedNorm(j)))
		}
		e.rounding = stretch * p.unitRounding()
		if arithmetic.trusts(e, p.Route) {
			m.trusted, m.steps = true, arithmetic.refinements(e.condition)
			conditions[i] = e.condition
			m.onProbation, m.contraction = false, arithmetic.contraction(e.condition)
			if math.IsInf(m.Condition, 1) { // the first estimate overflowed
				m.Condition = math.Sqrt(floats.Max(m.diagonal)+m.lambda) / math.Sqrt(floats.Min(m.diagonal)+m.lambda)
			}
		}
	}
	if p.maySpareRefinement() && slices.ContainsFunc(conditions, p.harmless) {
		p.spareRefinement(s, chosen, conditions)
	}
}

// maySpareRefinement reports whether a trial solution costs far less than reading A again.
func (p problem) maySpareRefinement() bool {
	const rowsPerTarget = 8
	return present(p.crossed) && p.tall.Rows() >= rowsPerTarget*max(p.b.Cols(), p.tall.Cols())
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
		shortest := math.Sqrt(floats.Min(m.diagonal) + m.lambda)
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

// ruleOutNullSpaces trusts the members that were refused only for fear of one, if their Gram matrix shows full
// rank without the penalty. No other route would then drop anything, or magnify the rounding of A any less.
func (p problem) ruleOutNullSpaces(parent *backend.Scope) {
	feared := choosePending(p.members, func(m *member) bool { return m.fearsNullSpace && !m.trusted })
	if feared.empty() {
		return
	}
	s := parent.Nested()
	defer s.Close()
	_, estimates := factorGram(s, s.Clone(p.gram.Precision(), feared.gather(s, p.gram)))
	for i, m := range feared.members {
		m.trusted = p.arithmetic().suffices(estimates[i].condition) // under such a penalty the data count as exact
	}
}

// mayFearNullSpace reports whether a penalty is small enough to raise that fear. |A|_F bounds σ₁.
func (p problem) mayFearNullSpace() bool {
	small := func(m *member) bool { return m.lambda > 0 && m.frobenius() > nullSpaceCondition*math.Sqrt(m.lambda) }
	return p.Route == Auto && p.Cutoff <= 0 && !p.narrow() && slices.ContainsFunc(p.members, small)
}
