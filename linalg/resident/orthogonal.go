package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// roughBasis returns Q = T·R⁻¹, orthonormal to about ε·κ² if RᵀR = TᵀT, and the
// lower triangle of QᵀQ.
func (sys system) roughBasis(s *backend.Scope, r backend.Matrix) (q, gram backend.Matrix) {
	q = sys.orient(s.Clone(r.Precision(), sys.orient(sys.tall))) // in A's layout, which copies fastest
	s.SolveLower(r.T(), q.T())
	gram = s.Like(r)
	s.Syrk(1, q.T(), 0, gram)
	return q, gram
}

// byCholeskyQR is CholeskyQR2 on [T; √λ·I], given RᵀR = TᵀT + λI. With the rough
// basis Q and its Gram matrix H, K = R⁻¹H⁻¹, so Q needs no second pass.
func (p problem) byCholeskyQR(s *backend.Scope) {
	q, h := p.roughBasis(s, p.r)
	if p.penalised() {
		below := s.Like(h)
		p.fillRootPenalty(s, below)
		s.SolveLower(p.r.T(), below)
		s.Syrk(1, below, 1, h)
		s.Free(below)
	}
	defects := orthogonalityDefects(s, h)
	failed, factors := make([]bool, len(defects)), []factor{{times, h}, {overUpper, p.r}}
	if slices.Max(defects) <= 16*h.Precision().Epsilon() { // (I + E)⁻¹ = I − E, to rounding
		s.Affine(h, -1, h, 0)
		s.Affine(h.Diagonal(), 1, h.Diagonal(), 1)
	} else {
		s.Affine(h.Diagonal(), 1, h.Diagonal(), 1)
		failed, factors = s.Cholesky(h), []factor{{overLower, h}, {overUpper, h.T()}, {overUpper, p.r}}
	}
	for i, m := range p.members {
		if !failed[i] && defects[i] < largestDefect {
			m.accept(QR, q.Cols())
		}
	}
	p.finish(s, q, factors...)
}

// largestDefect bounds |QᵀQ − I|² for a rough basis that one more pass makes orthonormal.
const largestDefect = 0.5

// byHouseholder factors T = Q·R. Members whose rank is in doubt go on to the SVD of R.
func (p problem) byHouseholder(s *backend.Scope) {
	p.q, p.r = s.QR(p.tall, true)
	estimateCondition(s, p.members, p.r, 4)
	p.where(s, func(m *member) bool {
		return p.fullRank(m) || p.Route == QR && p.Cutoff <= 0 && m.lambda > 0 // a penalty may stand in for rank
	}, problem.byTriangle)
	if p.Route == Auto {
		p.where(s, everyMember, problem.bySVD)
	}
}

// fullRank reports whether the member's condition number clears the cut-off, with
// room to spare unless the route is forced.
func (p problem) fullRank(m *member) bool {
	cutoff := max(p.cutoff(p.tall), p.tall.Precision().Epsilon())
	if p.Route == Auto {
		cutoff *= estimateSlack
	}
	return m.Condition*cutoff < 1
}

// byTriangle solves with T = Q·R, and under a penalty with [R; √λ·I] = [Q₁; Q₂]·R₁.
func (p problem) byTriangle(s *backend.Scope) {
	n, factors := p.r.Rows(), []factor{{overUpper, p.r}}
	fullRank := make([]bool, len(p.members))
	for i, m := range p.members {
		fullRank[i] = p.fullRank(m)
	}
	if p.penalised() {
		stacked := s.New(p.r.Precision(), p.r.Batch(), 2*n, n)
		s.Copy(stacked.RowRange(0, n), p.r)
		p.fillRootPenalty(s, stacked.RowRange(n, 2*n))
		q, r := s.QR(stacked, true)
		s.Free(stacked)
		estimateCondition(s, p.members, r, 4)
		factors = []factor{{times, q.RowRange(0, n).T()}, {overUpper, r}}
	}
	for i, m := range p.members {
		if fullRank[i] || p.gramSuffices(m.Condition) {
			m.accept(QR, n)
		}
	}
	p.finish(s, p.q, factors...)
}

// bySVD filters the singular values of T, or of R if T = Q·R is known.
func (p problem) bySVD(s *backend.Scope) {
	source := p.tall
	if present(p.q) {
		source = p.r
	}
	u, sigma, vt, failed := s.SVD(source, true)
	n, values := sigma.Cols(), s.Values(sigma)
	filter := perMember(s, u.Precision(), p.members, n, 1, func(i int, filter []float64) {
		m, sigma := p.members[i], values[i*n:(i+1)*n]
		if m.Report, m.solved = p.truncate(p.tall, sigma, m.lambda), true; failed[i] {
			m.Err = errNoConvergence
		}
		for j := range m.Rank {
			filter[j] = shrunkInverse(sigma[j], m.lambda)
		}
	})
	if present(p.q) {
		p.finish(s, p.q, factor{times, u.T()}, factor{rowScale, filter}, factor{times, vt.T()})
	} else {
		s.Multiply(vt, vt, filter)
		p.finish(s, u, factor{times, vt.T()})
	}
}

// shrunkInverse returns σ/(σ² + λ), where σ² may underflow.
func shrunkInverse(sigma, lambda float64) float64 {
	root := math.Hypot(sigma, math.Sqrt(lambda))
	return sigma / root / root
}
