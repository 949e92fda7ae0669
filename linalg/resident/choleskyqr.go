package resident

import "github.com/ridgeless/ridgeless/backend"

// roughBasis returns Q = T·R⁻¹, orthonormal to about ε·κ² if RᵀR = TᵀT, and the
// lower triangle of QᵀQ.
func (sys system) roughBasis(s *backend.Scope, r backend.Matrix) (q, gram backend.Matrix) {
	q = newInLayout(s, sys.tall, sys.tall.Batch())
	s.Copy(q, sys.tall)
	s.SolveLower(r.T(), q.T())
	gram = s.Like(r)
	s.Syrk(1, q.T(), 0, gram)
	return q, gram
}

// orthogonalityDefects turns the lower triangle of QᵀQ into all of QᵀQ − I, and returns its squared norms.
func orthogonalityDefects(s *backend.Scope, gram backend.Matrix) []float64 {
	s.MirrorLower(gram)
	s.Affine(gram.Diagonal(), 1, gram.Diagonal(), -1)
	return s.Reduce(backend.SumSquares, gram)
}

// largestDefect bounds |QᵀQ − I|² for a rough basis that one more pass makes orthonormal.
const largestDefect = 0.5

// byCholeskyQR is CholeskyQR2 on [T; √λ·I], given RᵀR = TᵀT + λI. With the rough
// basis Q and its Gram matrix I + H, K = R⁻¹(I + H)⁻¹, so Q needs no second pass.
func (p problem) byCholeskyQR(s *backend.Scope) {
	p.q, p.h = p.roughBasis(s, p.r)
	if p.penalised() {
		below := s.Like(p.h)
		p.fillRootPenalty(s, below)
		solveForLower(s, p.r.T(), below)
		addGramOfLower(s, p.h, below)
		s.Free(below)
	}
	p.fillZeroColumns(s, p.h, func(*member) float64 { return 1 })
	defects := orthogonalityDefects(s, p.h)
	for i, m := range p.members {
		m.trusted = defects[i] <= 16*p.h.Precision().Epsilon()
	}
	p.attempt(s, isTrusted, func(p problem, s *backend.Scope) { // (I + H)⁻¹ = I − H, to rounding
		inverse := identity(s, p.h.Precision(), p.h.Batch(), p.h.Rows())
		s.Add(inverse, 1, inverse, -1, p.h)
		p.acceptAll(QR)
		p.finish(s, p.q, factor{times, inverse}, factor{overUpper, p.r})
	})
	for i, m := range p.members {
		m.trusted = defects[i] < largestDefect
	}
	p.attempt(s, isTrusted, func(p problem, s *backend.Scope) { // so I + H is positive definite
		s.Affine(p.h.Diagonal(), 1, p.h.Diagonal(), 1)
		s.Cholesky(p.h)
		p.acceptAll(QR)
		p.finish(s, p.q, factor{overLower, p.h}, factor{overUpper, p.h.T()}, factor{overUpper, p.r})
	})
}
