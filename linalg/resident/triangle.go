package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// byTriangle solves with T = Q·R, and under a penalty with [√λ·I; R] = [Q₁; Q₂]·R₁.
// With the penalty on top, Q₂ is accurate even where R is far below √λ.
func (p problem) byTriangle(s *backend.Scope) {
	n := p.r.Rows()
	factors := []factor{{overUpper, p.r}}
	switch {
	case !p.penalised():
	case p.wide && p.task.hasFewTargets() && n >= lowRankSize && compresses(s):
		p.b, factors = p.solveEachCore(s), nil
	case present(p.projected):
		p.r, p.projected = p.projectUnderPenalty(s)
		factors = []factor{{overUpper, p.r}}
	default:
		q, r := p.factorUnderPenalty(s)
		factors = []factor{{times, q.RowRange(n, 2*n).T()}, {overUpper, r}}
	}
	for _, m := range p.members {
		if m.trusted || p.arithmetic().suffices(m.Condition) {
			m.accept(QR, n)
		}
	}
	p.finish(s, p.q, factors...)
}

// solveEachCore returns the ridge solutions for Rᵀ in place of a wide A, and gives each member its condition number.
func (p problem) solveEachCore(parent *backend.Scope) backend.Matrix {
	solutions := parent.New(backend.Float64, len(p.members), p.b.Rows(), p.b.Cols())
	for i, m := range p.members {
		s := parent.Nested()
		u, triangle := twoSided{projected: memberOf(p.b, i), r: p.r.Member(i)}.coordinates(s, m.lambda)
		s.Copy(solutions.Member(i), u)
		m.Condition = estimateTriangle(s, triangle, 4)[0].condition
		s.Close()
	}
	return solutions
}

// factorUnderPenalty returns the QR factors of [√λ·I; R], and gives each member its condition number.
func (p problem) factorUnderPenalty(s *backend.Scope) (q, r backend.Matrix) {
	stacked := p.underPenalty(s)
	q, r = s.QR(stacked, true)
	s.Free(stacked)
	p.estimateConditions(s, r)
	return q, r
}

// projectUnderPenalty is factorUnderPenalty with Q₂ᵀQᵀB in place of Q.
func (p problem) projectUnderPenalty(s *backend.Scope) (r, projected backend.Matrix) {
	n, k := p.r.Rows(), p.projected.Cols()
	both := s.TriangleUnderPenalty(p.r, p.projected, p.penalties(s, math.Sqrt))
	r = both.Block(0, 0, n, n)
	p.estimateConditions(s, r)
	return r, both.Block(0, n, n, k)
}

// underPenalty returns [√λ·I; R].
func (p problem) underPenalty(s *backend.Scope) backend.Matrix {
	n := p.r.Rows()
	stacked := s.New(p.r.Precision(), p.r.Batch(), 2*n, n)
	p.fillRootPenalty(s, stacked.RowRange(0, n))
	s.Copy(stacked.RowRange(n, 2*n), p.r)
	return stacked
}

func (p problem) estimateConditions(s *backend.Scope, r backend.Matrix) {
	for i, e := range estimateTriangle(s, r, 4) {
		p.members[i].Condition, p.members[i].smallest = e.condition, e.smallest
	}
}
