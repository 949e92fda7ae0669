package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// factorGram overwrites the lower triangle of a Gram matrix G, and returns the R
// of G = RᵀR. It sets each member's condition number.
func factorGram(s *backend.Scope, members []*member, gram backend.Matrix) (r backend.Matrix) {
	failed := s.Cholesky(gram)
	s.ZeroAboveDiagonal(gram)
	estimateCondition(s, members, gram.T(), 2)
	for i, m := range members {
		if failed[i] {
			m.Condition, m.smallest = math.Inf(1), 0
		}
	}
	return gram.T()
}

// throughGram solves the members whose Gram matrix, which it overwrites, holds enough digits.
func (p problem) throughGram(s *backend.Scope, gram backend.Matrix) {
	t := s.Nested()
	defer t.Close()
	if p.penalised() {
		t.Add(gram.Diagonal(), 1, gram.Diagonal(), 1, p.penalties(t, func(lambda float64) float64 { return lambda }))
	}
	p.r = factorGram(t, p.members, gram)
	// With many right-hand sides, a second factorisation costs less than refinement.
	few := present(p.b) && 2*p.b.Cols() <= p.tall.Cols() || p.tall.Cols() == 1
	p.where(t, func(m *member) bool {
		return p.trustsGram(m) && (p.Route == Cholesky || p.Route == Auto && (few || p.refinements(m) == 0))
	}, problem.byCholesky)
	if p.Route != Cholesky {
		p.where(t, p.trustsGram, problem.byCholeskyQR)
	}
}

func (p problem) trustsGram(m *member) bool {
	switch {
	case !gramSuffices(p.x.Precision(), m.Condition):
		return false
	case p.Cutoff > 0:
		return m.clearsCutoff(p.Cutoff)
	}
	// If only λ keeps the matrix from being singular, rounding noise in A's null
	// space is magnified by κ², and no refinement removes it. The cut-off does.
	return p.Route != Auto || m.Condition <= 1e4 || m.clearsCutoff(0)
}

// refinements returns the steps that bring the error from ε·κ² to the ε·κ of a
// stable method. A solution may lose a quarter of its digits before it needs any,
// and a pseudoinverse one digit more than a stable method would.
func (p problem) refinements(m *member) int {
	eps, harmless := p.x.Precision().Epsilon(), 5.0
	if present(p.b) {
		harmless = math.Pow(eps, -1.0/8)
	}
	if m.Condition <= harmless {
		return 0
	}
	return max(1, int(math.Log(eps*m.Condition)/math.Log(contraction(p.x.Precision(), m.Condition))))
}

// byCholesky solves the normal equations, given RᵀR = TᵀT + λI.
func (p problem) byCholesky(s *backend.Scope) {
	steps := 0
	for _, m := range p.members {
		m.accept(Cholesky, p.tall.Cols())
		steps = max(steps, p.refinements(m))
	}
	solve := func(y backend.Matrix) {
		s.SolveLower(p.r.T(), y)
		s.SolveUpper(p.r, y)
	}
	switch {
	case !present(p.b) && steps == 0:
		s.Copy(p.orient(p.x), p.tall.T())
		solve(p.orient(p.x))
	case !present(p.b):
		p.b, p.x = identity(s, p.x.Precision(), 1, p.tall.Cols()), p.orient(p.x).T()
		p.solveDual(s, solve, steps)
	case p.wide:
		p.solveDual(s, solve, steps)
	default:
		p.solvePrimal(s, solve, steps)
	}
}

func negate(v float64) float64 { return -v }

// solvePrimal solves (TᵀT + λI)·X = TᵀB, and refines X by residuals taken on T.
func (p problem) solvePrimal(s *backend.Scope, solve func(backend.Matrix), steps int) {
	s.Gemm(1, p.tall.T(), p.b, 0, p.x)
	if solve(p.x); steps == 0 {
		return
	}
	residual, change := s.New(p.x.Precision(), p.x.Batch(), p.b.Rows(), p.b.Cols()), s.Like(p.x)
	minusLambda := p.penalties(s, negate)
	for range steps {
		s.Copy(residual, p.b)
		s.Gemm(-1, p.tall, p.x, 1, residual)
		s.Multiply(change, p.x, minusLambda)
		s.Gemm(1, p.tall.T(), residual, 1, change)
		solve(change)
		s.Add(p.x, 1, p.x, 1, change)
	}
}

// solveDual solves (TᵀT + λI)·Y = B for X = T·Y, and refines both by residuals taken on T.
func (p problem) solveDual(s *backend.Scope, solve func(backend.Matrix), steps int) {
	y := spread(s, p.b, p.x.Batch())
	solve(y)
	if s.Gemm(1, p.tall, y, 0, p.x); steps == 0 {
		return
	}
	change, minusLambda := s.Like(y), p.penalties(s, negate)
	for range steps {
		s.Multiply(change, y, minusLambda)
		s.Add(change, 1, change, 1, p.b)
		s.Gemm(-1, p.tall.T(), p.x, 1, change)
		solve(change)
		s.Add(y, 1, y, 1, change)
		s.Gemm(1, p.tall, change, 1, p.x)
	}
}
