package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// For a wide A with Aᵀ = Q·R, X = Aᵀ(RᵀR)⁻¹B needs no Q. Refinement shrinks its error by about ε·κ
// a step. Since it reads A itself, it also ends as blind to the units of A's columns as the graded SVD.

// slowestSeminormal is the largest factor by which a step may shrink the error.
const slowestSeminormal = 1e-3

// suitsSeminormal reports whether refinement would cost a measured member less than Q, or than the graded SVD.
func (p problem) suitsSeminormal(m *member) bool {
	cheaperThanQ := p.task.hasFewTargets() && p.tall.Rows() >= 3*p.tall.Cols()
	// Greater differences of units would explain a Gram matrix that cannot be factored.
	likelyDeficient := m.lambda == 0 && !m.factored && !m.fades && !m.steep && (m.even() || p.mildlyGraded(m))
	return p.wide && p.Route == Auto && present(p.b) && (cheaperThanQ || m.graded()) && !likelyDeficient
}

// bySeminormalEquations solves the members of clearly full rank.
func (p problem) bySeminormalEquations(s *backend.Scope) {
	_, p.r = s.QR(p.tall, false)
	eps := p.r.Precision().Epsilon()
	for i, e := range estimateTriangle(s, p.r, 4) {
		m := p.members[i]
		contraction := 2 * estimateSlack * eps * e.condition
		m.Condition, m.smallest = e.condition, e.smallest
		m.trusted = contraction <= slowestSeminormal && (p.fullRank(m, e) || p.hasFullRankInUnits(s, i))
		if m.trusted {
			m.steps = int(math.Log(eps) / math.Log(contraction))
		}
	}
	p.attempt(s, isTrusted, problem.solveSeminormal)
	p.pivotAfterAll(s)
}

// pivotAfterAll gives the fused pivoted QR the members that were kept from it, if the pivots of R show a gap.
func (p problem) pivotAfterAll(s *backend.Scope) {
	pivots := s.Values(p.r.Diagonal())
	for i, m := range p.members {
		m.trusted = m.fades && !p.fadesToNoise(m, piece(pivots, i, p.tall.Cols()))
		m.fades = m.fades && !m.trusted
	}
	if p.rankJudge().hasLongRows() {
		p.attempt(s, isTrusted, func(p problem, s *backend.Scope) { p.offerPivotedQR(s, backend.Matrix{}) })
	}
}

func (p problem) solveSeminormal(s *backend.Scope) {
	precision, n := p.r.Precision(), p.r.Rows()
	dampings := scalars(s, precision, p.members, func(m *member) float64 {
		return float64(1000+4*n) * precision.Epsilon() * (square(m.Condition*m.smallest) + m.lambda)
	})
	if p.penalised() {
		p.r = s.TriangleUnderPenalty(p.r, backend.Matrix{}, p.penalties(s, math.Sqrt))
		p.estimateConditions(s, p.r)
	}
	y := spread(s, p.b, p.x.Batch())
	solveGram(s, p.r, y)
	plain := p.newRefinement(s, y, func(y backend.Matrix) { solveGram(s, p.r, y) })
	plain.fitted = p.expand(s, y)
	p.refine(s, plain)

	// Each step magnifies its own rounding into a residual of (ε·κ)². One more removes that, and
	// leaves none, because it is damped along the small singular values.
	damped := s.Like(p.r)
	s.Fill(damped, 0)
	addGramOfLower(s, damped, p.r.T())
	s.Add(damped.Diagonal(), 1, damped.Diagonal(), 1, dampings)
	for i, failed := range s.Cholesky(damped) {
		p.members[i].steps = 1
		if !failed {
			p.members[i].accept(QR, n)
		}
	}
	p.refine(s, p.newRefinement(s, y, func(y backend.Matrix) { solveGram(s, damped.T(), y) }))
}
