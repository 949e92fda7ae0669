package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// judgeGram decides from the estimates for R which members to trust, and how to refine them.
func (p *problem) judgeGram(s *backend.Scope, estimates []estimate) {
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
		m.fearsNullSpace = !m.trusted && (p.Cutoff <= 0 || m.lambda > 0) && arithmetic.trusts(e, Cholesky)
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

// judgeFaintPenalties judges again the members that were refused for the rounding
// of float32 data, if their units differ so much that the penalty is real after all.
func (p problem) judgeFaintPenalties(s *backend.Scope) {
	if p.narrow() || !p.penalised() {
		return
	}
	refused := choosePending(p.members, func(m *member) bool {
		return m.factored && !m.trusted && !p.countsAsExact(m) && !p.withNoise(m, m.estimate()).clearsRounding()
	})
	if refused.empty() {
		return
	}
	p.fillData()
	part := p.gather(s, refused)
	part.measureColumns(s)
	part.judgeGram(s, estimatesOf(part.members))
}

// estimate returns what a member has kept of the estimate for its R.
func (m *member) estimate() estimate {
	return estimate{condition: m.Condition, smallest: m.smallest, factored: m.factored}
}

func estimatesOf(members []*member) []estimate {
	estimates := make([]estimate, len(members))
	for i, m := range members {
		estimates[i] = m.estimate()
	}
	return estimates
}

// withNoise completes the estimate for a member's R.
func (p problem) withNoise(m *member, e estimate) estimate {
	e.penalty = m.lambda
	e.rounding = p.rounding(m, e.smallest*min(e.condition, math.MaxFloat64), m.frobenius())
	if p.countsAsExact(m) {
		e.rounding *= backend.Float64.Epsilon() / p.task.data.Epsilon()
	}
	return e
}

// sumsIn returns the arithmetic of the Gram matrix.
func (p problem) sumsIn(precision backend.Precision) gramArithmetic {
	return gramArithmetic{precision: precision, long: summedLength(p.tall.Rows(), p.blockSums)}
}

// harmless reports whether a solution of the given κ needs no refinement.
func (p problem) harmless(condition float64) bool {
	sums := p.sumsIn(p.precision())
	if !p.task.framed() && condition <= sums.harmlessOnceRounded(p.task.data) {
		return true
	}
	if p.task.refinesDearly() && condition <= sums.harmlessBesideRounding(p.task.data) {
		return true
	}
	if present(p.b) && !p.task.strict {
		return p.arithmetic().harmless(condition)
	}
	return condition <= harmlessForPinv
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
		e := estimates[i] // under such a penalty the data count as exact
		m.trusted = p.arithmetic().suffices(e.condition) && (p.Cutoff <= 0 || e.clearsCutoff(p.Cutoff))
	}
}

// mayFearNullSpace reports whether a penalty is small enough to raise that fear. |A|_F bounds σ₁.
// Any penalty hides from the estimates what lies below a cut-off.
func (p problem) mayFearNullSpace() bool {
	if p.Cutoff > 0 {
		return !p.narrow() && p.penalised()
	}
	small := func(m *member) bool { return m.lambda > 0 && m.frobenius() > nullSpaceCondition*math.Sqrt(m.lambda) }
	return p.Route == Auto && !p.narrow() && slices.ContainsFunc(p.members, small)
}
