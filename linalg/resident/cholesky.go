package resident

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// throughGram solves the members whose Gram matrix holds enough digits, and overwrites it unless it is kept.
func (p problem) throughGram(parent *backend.Scope, keep bool) {
	s := parent.Nested()
	defer s.Close()
	penalised := p.gram
	if keep {
		penalised = s.Clone(p.gram.Precision(), p.gram)
	}
	p.addPenalty(s, penalised)
	var estimates []estimate
	p.r, estimates = factorGram(s, penalised)
	p.judgeGram(s, estimates)

	few := p.task.hasFewTargets() || p.tall.Cols() == 1
	direct := func(m *member) bool { return m.trusted && m.steps == 0 }
	refined := func(m *member) bool { return m.trusted && (p.Route == Cholesky || few) }
	switch {
	case p.Route == QR:
	case present(p.b):
		p.attempt(s, func(m *member) bool { return direct(m) || refined(m) }, problem.byCholesky)
	default:
		p.attempt(s, direct, problem.pinvByCholesky)
		p.attempt(s, refined, problem.pinvByRefinement)
	}
	if p.Route != Cholesky {
		p.attempt(s, isTrusted, problem.byCholeskyQR)
	}
}

// judgeGram decides from the estimates for R which members to trust, and how to refine them.
func (p problem) judgeGram(s *backend.Scope, estimates []estimate) {
	arithmetic := p.arithmetic()
	for i, m := range p.members {
		e := estimates[i]
		e.penalty = m.lambda
		e.rounding = p.rounding(m, e.smallest*min(e.condition, math.MaxFloat64), m.frobenius())
		m.Condition, m.factored, m.steps = e.condition, e.factored, 0
		m.trusted = arithmetic.trusts(e, p.Route) && (p.Cutoff <= 0 || e.clearsCutoff(p.Cutoff))
		m.onProbation = !m.trusted && p.allowsProbation(e)
		if m.onProbation {
			m.trusted, m.smallest = true, e.smallest
		}
		if m.trusted && !p.harmless(e.condition) {
			m.steps = arithmetic.refinements(e.condition)
		}
	}
	if p.unitFree() && !p.wide {
		p.judgeScaledGram(s)
	}
}

func (p problem) harmless(condition float64) bool {
	if !p.task.framed() && condition <= p.arithmetic().harmlessOnceRounded(p.task.data) {
		return true
	}
	if present(p.b) {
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
		if m.trusted && m.steps <= 1 && !m.onProbation {
			return false
		}
		least, most := floats.Min(m.diagonal)+m.lambda, floats.Max(m.diagonal)+m.lambda
		return m.factored && least > underflow && (most > 4*least || m.offsets != nil)
	})
	if chosen.empty() {
		return
	}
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
			m.onProbation = false
			if math.IsInf(m.Condition, 1) { // the first estimate overflowed
				m.Condition = math.Sqrt(floats.Max(m.diagonal)+m.lambda) / math.Sqrt(floats.Min(m.diagonal)+m.lambda)
			}
		}
	}
}

// solveGram overwrites y with (RᵀR)⁻¹y.
func solveGram(s *backend.Scope, r, y backend.Matrix) {
	s.SolveLower(r.T(), y)
	s.SolveUpper(r, y)
}

func (p problem) acceptAll(route Route) {
	for _, m := range p.members {
		m.accept(route, p.tall.Cols())
	}
}

// byCholesky solves the normal equations, given RᵀR = TᵀT + λI.
func (p problem) byCholesky(s *backend.Scope) {
	p.acceptAll(Cholesky)
	p.solveNormalEquations(s, func(y backend.Matrix) { solveGram(s, p.r, y) })
}

// solveNormalEquations fills and refines X. It takes solve as refine does.
func (p problem) solveNormalEquations(s *backend.Scope, solve func(backend.Matrix)) {
	y := p.x
	if p.wide {
		y = spread(s, p.b, p.x.Batch())
	} else {
		crossProduct(s, y, p.tall, p.b)
	}
	solve(y)
	if p.wide {
		s.Gemm(1, p.tall, y, 0, p.x)
	}
	p.endProbation(s, y)
	if p.mostSteps() > 0 {
		p.refine(s, y, p.penalties(s, func(lambda float64) float64 { return -lambda }), solve)
	}
}

// pinvByCholesky gives T⁺ = (TᵀT)⁻¹Tᵀ.
func (p problem) pinvByCholesky(s *backend.Scope) {
	p.acceptAll(Cholesky)
	s.Copy(p.orient(p.x), p.tall.T())
	solveGram(s, p.r, p.orient(p.x))
}

// pinvByRefinement takes the pseudoinverse of Tᵀ as the solution for B = I.
func (p problem) pinvByRefinement(s *backend.Scope) {
	p.b = identity(s, p.tall.Precision(), 1, p.tall.Cols())
	p.x = p.orient(p.x).T()
	p.wide = true
	p.byCholesky(s)
}

func (p problem) mostSteps() int {
	return slices.MaxFunc(p.members, func(a, b *member) int { return a.steps - b.steps }).steps
}

// refine improves X, and the solution Y of the normal equations, by residuals taken on
// A. If A is tall, Y is X itself; if wide, X = T·Y. solve overwrites its argument with
// (TᵀT + λI)⁻¹ times it. Each member takes its own number of steps, which solve may lower.
func (p problem) refine(parent *backend.Scope, y, minusLambda backend.Matrix, solve func(backend.Matrix)) {
	for step := 0; step < p.mostSteps(); step++ {
		s := parent.Nested()
		residual := spread(s, p.b, p.x.Batch())
		s.Gemm(-1, p.orient(p.tall), p.x, 1, residual)
		change := s.Like(y)
		s.Multiply(change, y, minusLambda)
		if p.wide {
			s.Add(change, 1, change, 1, residual)
		} else {
			s.Gemm(1, p.tall.T(), residual, 1, change)
		}
		solve(change)
		for _, r := range choose(p.members, func(m *member) bool { return m.steps <= step }).runs {
			s.Fill(change.Members(r.lo, r.hi), 0)
		}
		s.Add(y, 1, y, 1, change)
		if p.wide {
			s.Gemm(1, p.tall, change, 1, p.x)
		}
		s.Close()
	}
}
