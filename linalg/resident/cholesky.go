package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// factorGram overwrites the lower triangle of a Gram matrix G, and returns the R
// of G = RᵀR, with arbitrary entries below its diagonal. It sets each member's condition number.
func factorGram(s *backend.Scope, members []*member, gram backend.Matrix) (r backend.Matrix) {
	failed := s.Cholesky(gram)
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
		return p.trustsGram(m) && (p.Route == Cholesky || p.Route == Auto && (few || p.refinements(m.Condition) == 0))
	}, problem.byCholesky)
	if p.Route != Cholesky {
		p.where(t, p.trustsGram, problem.byCholeskyQR)
	}
}

func (p problem) trustsGram(m *member) bool {
	switch {
	case !p.gramSuffices(m.Condition):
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
func (p problem) refinements(condition float64) int {
	eps, harmless := p.tall.Precision().Epsilon(), 5.0
	if present(p.b) {
		harmless = math.Pow(eps, -1.0/8)
	}
	if condition <= harmless {
		return 0
	}
	return max(1, int(math.Log(eps*condition)/math.Log(p.contraction(condition))))
}

// byCholesky solves the normal equations, given RᵀR = TᵀT + λI.
func (p problem) byCholesky(s *backend.Scope) {
	steps := 0
	for _, m := range p.members {
		m.accept(Cholesky, p.tall.Cols())
		steps = max(steps, p.refinements(m.Condition))
	}
	solve := func(y backend.Matrix) {
		s.SolveLower(p.r.T(), y)
		s.SolveUpper(p.r, y)
	}
	if !present(p.b) && steps == 0 {
		s.Copy(p.orient(p.x), p.tall.T())
		solve(p.orient(p.x))
		return
	}
	if !present(p.b) { // the pseudoinverse of Tᵀ is the solution for B = I
		p.b, p.x, p.wide = identity(s, p.tall.Precision(), 1, p.tall.Cols()), p.orient(p.x).T(), true
	}
	y := p.x
	if p.wide {
		y = spread(s, p.b, p.x.Batch())
	} else {
		s.Gemm(1, p.tall.T(), p.b, 0, y)
	}
	solve(y)
	p.refine(s, y, p.penalties(s, func(lambda float64) float64 { return -lambda }), solve, steps)
}

// refine finishes X from Y, the solution of the normal equations, and improves it
// by residuals taken on T. solve overwrites its argument with (TᵀT + λI)⁻¹ times it.
// If A is tall, Y is X itself and the right-hand side is TᵀB; if wide, it is B and X = T·Y.
func (p problem) refine(s *backend.Scope, y, minusLambda backend.Matrix, solve func(backend.Matrix), steps int) {
	if p.wide {
		s.Gemm(1, p.tall, y, 0, p.x)
	}
	for range steps {
		t := s.Nested()
		residual, change := spread(t, p.b, p.x.Batch()), t.Like(y)
		t.Gemm(-1, p.orient(p.tall), p.x, 1, residual)
		if t.Multiply(change, y, minusLambda); p.wide {
			t.Add(change, 1, change, 1, residual)
		} else {
			t.Gemm(1, p.tall.T(), residual, 1, change)
		}
		solve(change)
		if t.Add(y, 1, y, 1, change); p.wide {
			t.Gemm(1, p.tall, change, 1, p.x)
		}
		t.Close()
	}
}
