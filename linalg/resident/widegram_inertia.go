package resident

import (
	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// A few targets need no weak vectors. The inertia of the shifted Gram matrix gives the rank, and an iteration on its
// factors gives X. That keeps the rounding of the Gram matrix, which moves X a tenth as far as the rounding of the data does.

// suitsInertia reports whether that is likely to cost a CPU less than the root, for float32 data with no gap.
func (p problem) suitsInertia(s *backend.Scope) bool {
	const fewestValues = 160 // below which it gains little
	const mostTargets = 2 * kernels.WidestKrylovBlock
	plain := p.task.data == backend.Float32 && p.Route == Auto && compresses(s)
	return plain && present(p.b) && p.b.Cols() <= mostTargets && p.tall.Cols() >= fewestValues
}

// offerInertia gives that route, once, those members that keep accepts when they have been measured.
func (p problem) offerInertia(parent *backend.Scope, gram backend.Matrix, keep func(*member) bool) {
	if !p.suitsInertia(parent) || !present(gram) {
		return
	}
	untried := func(m *member) bool {
		lowRank := m.likelyRank > 0 && 5*m.likelyRank < p.tall.Cols() // at which the root stops
		return !m.shifted && !lowRank && p.mayNeedRoot(m)
	}
	p.inTurn(parent, gram, untried, func(one problem, s *backend.Scope) {
		one.measureColumns(s)
		if m := one.members[0]; m.even() && keep(m) {
			m.shifted = true
			one.byInertia(s)
		}
	})
}

// awaitsInertia reports whether a member is foretold to fade, and has not tried it.
func awaitsInertia(m *member) bool { return m.foretoldToFade && !m.shifted }

// startWithInertia is solve, but spares those members a Cholesky factor that would only confirm the forecast.
func (p problem) startWithInertia(s *backend.Scope, lambda float64, lastUse bool) {
	p.fillData()
	p.offerInertia(s, p.gram, awaitsInertia)
	for _, m := range p.members {
		m.foretoldToFade = false
	}
	rest := choosePending(p.members, everyMember)
	p.attempt(s, everyMember, func(part problem, s *backend.Scope) {
		part.gram = rest.gather(s, p.gram)
		part.solve(s, lambda, lastUse)
	})
}

// byInertia solves a problem's one member, if it has values on both sides of the cut-off and no gap there.
func (p problem) byInertia(s *backend.Scope) {
	const tolerance, mostGap = 3e-4, 16
	m, gram := p.members[0], p.shortSumGram(s)
	levels, ok := p.measureLevels(s, gram)
	if !ok || m.factored && m.smallest > levels.cutoff {
		return
	}
	plan := backend.CutPlan{Cutoff: levels.cutoff, Lambda: m.lambda, Tolerance: tolerance / square(levels.widening)}
	outcome := p.solveAboveCutoff(s, gram, plan)
	if outcome.Rank > 0 && outcome.Rank <= p.task.freedom(m) && outcome.Least <= mostGap*levels.cutoff {
		m.Condition = levels.largest / outcome.Least
		m.accept(SVD, outcome.Rank)
	}
}

// solveAboveCutoff fills X. That of a tall A starts from a step of descent, and is cut in the one step of refinement.
func (p problem) solveAboveCutoff(s *backend.Scope, gram backend.Matrix, plan backend.CutPlan) (outcome backend.CutOutcome) {
	m := p.members[0]
	m.steps, m.onProbation = 0, false
	cut := func(y backend.Matrix) { outcome = s.SolveAboveCutoff(gram, y, plan) }
	if p.wide {
		p.solveNormalEquations(s, cut)
		return outcome
	}
	p.fillCrossed(s, p.x)
	descend(s, gram, p.x)
	m.steps = 1
	p.refine(s, p.newRefinement(s, p.x, cut))
	return outcome
}

// descend scales each column of TᵀB to a step of steepest descent. That takes the strongest
// direction out of the residual, whose product with Tᵀ then has far less rounding to magnify.
func descend(s *backend.Scope, gram, y backend.Matrix) {
	lengths, images := rowLengths(s, y.T()), rowLengths(s, s.Product(gram, y).T())
	for j, image := range images {
		if image > 0 {
			lengths[j] /= image
		}
	}
	s.Multiply(y, y, rowOf(s, lengths))
}
