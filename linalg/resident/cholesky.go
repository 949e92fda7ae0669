package resident

import (
	"slices"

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
	p.skipZeroColumns(s, penalised)
	var estimates []estimate
	p.r, p.inverse, estimates = factorAndInvert(s, penalised)
	p.judgeGram(s, estimates)
	p.judgeFaintPenalties(s)
	if keep {
		p.ruleOutNullSpaces(s)
		p.putFearedOnProbation()
	}
	p.spareBesideStrongValues(s)

	direct := func(m *member) bool { return m.trusted && m.steps == 0 }
	refined := func(m *member) bool { return m.trusted && (p.Route == Cholesky || p.refinesSooner(s, m)) }
	if unfilled, ok := p.withoutFilling(s); ok {
		unfilled.attempt(s, func(m *member) bool { return (direct(m) || refined(m)) && !m.onProbation }, problem.byCholesky)
	}
	readsData := func(m *member) bool { return !m.solved && !direct(m) && (p.defersDesign() || refined(m)) }
	if slices.ContainsFunc(p.members, readsData) {
		p.fillData()
	}
	switch {
	case p.Route == QR:
	case present(p.b):
		p.attempt(s, func(m *member) bool { return direct(m) || refined(m) }, problem.byCholesky)
	default:
		p.attempt(s, direct, problem.pinvByCholesky)
		p.attempt(s, refined, problem.pinvByRefinement)
	}
	s.Free(p.inverse)
	p.inverse = backend.Matrix{}
	if p.Route != Cholesky {
		p.attempt(s, isTrusted, problem.byCholeskyQR)
	}
	if !anyPending(p.members) {
		return
	}
	p.fillData()
	if p.narrow() && p.task.offersMixed(s) {
		p.attempt(s, func(m *member) bool { return m.factored }, problem.refineWidely)
	}
	p.noteFading(s)
	p.stopSkippingZeros()
	p.attempt(s, p.suitsProbe, problem.byCholeskyOnceProbed)
	p.attempt(s, p.suitsLifted, problem.byLiftedCholesky)
}

// refinesCheaply reports whether refinement costs less than an orthonormal basis. A long T gives the slowest basis.
func (p problem) refinesCheaply() bool {
	n := p.tall.Cols()
	return p.task.hasFewTargets() || n == 1 || present(p.b) && oblong(p.tall) && p.b.Cols() <= n
}

// refinesSooner is refinesCheaply for all the steps that a member is likely to take. One
// on probation is always refined, since a basis would skip its check.
func (p problem) refinesSooner(s *backend.Scope, m *member) bool {
	const fewTargets = 16 // below which a step costs about one reading of A
	const thin = 128      // unknowns, up to which the products for a basis wait for memory
	const fewSteps = 3    // which cost less than framing the targets for a basis
	if p.defersDesign() && p.task.framed() && !p.deferred.filled && m.steps <= fewSteps {
		return true
	}
	if !p.refinesCheaply() {
		return false
	}
	if !present(p.b) || p.b.Cols() < fewTargets || m.onProbation || !s.Backend().SharesHostMemory() {
		return true
	}
	steps, share := m.steps, 0.6 // of the unknowns, for which one step costs as much as the basis
	switch {
	case p.task.data == backend.Float32:
		steps = 1
	case !p.wide: // which usually converges twice as fast as its bound
		steps = (steps + 1) / 2
	}
	if oblong(p.tall) && p.tall.Cols() <= thin {
		share = 1
	}
	return float64(steps*p.b.Cols()) <= share*float64(p.tall.Cols())
}

// solveGram overwrites y with (RᵀR)⁻¹y.
func solveGram(s *backend.Scope, r, y backend.Matrix) {
	s.SolveLower(r.T(), y)
	s.SolveUpper(r, y)
}

func (p problem) acceptAll(route Route) {
	for _, m := range p.members {
		m.accept(route, p.tall.Cols()-m.zeroColumns)
	}
}

// byCholesky solves the normal equations, given RᵀR = TᵀT + λI.
func (p problem) byCholesky(s *backend.Scope) {
	p.acceptAll(Cholesky)
	if p.mostSteps() > 1 {
		p.solveWatching(s, p.stopIfConverged)
		return
	}
	p.solveNormalEquations(s, func(y backend.Matrix) { p.solveGram(s, y) })
}

// solveNormalEquations fills and refines X. solve is as in a refinement.
func (p problem) solveNormalEquations(s *backend.Scope, solve func(backend.Matrix)) {
	y := p.x
	if p.wide {
		y = spread(s, p.b, p.x.Batch())
	} else {
		p.fillCrossed(s, y)
	}
	solve(y)
	var fitted backend.Matrix
	if p.wide {
		fitted = p.expand(s, y)
	}
	p.endProbation(s, y)
	if p.mostSteps() > 0 {
		r := p.newRefinement(s, y, solve)
		r.fitted = fitted
		p.refine(s, r)
	}
	p.hearAppeals(s, y)
}

// pinvByCholesky gives T⁺ = (TᵀT)⁻¹Tᵀ.
func (p problem) pinvByCholesky(s *backend.Scope) {
	p.acceptAll(Cholesky)
	s.Copy(p.orient(p.x), p.tall.T())
	p.solveGram(s, p.orient(p.x))
}

// pinvByRefinement takes the pseudoinverse of Tᵀ as the solution for B = I.
func (p problem) pinvByRefinement(s *backend.Scope) {
	p.b = identity(s, p.tall.Precision(), 1, p.tall.Cols())
	p.x = p.orient(p.x).T()
	p.wide = true
	p.byCholesky(s)
}
