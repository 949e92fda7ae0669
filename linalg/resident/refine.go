package resident

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

func (p problem) mostSteps() int {
	return slices.MaxFunc(p.members, func(a, b *member) int { return a.steps - b.steps }).steps
}

// refine improves X, and the solution Y of the normal equations, by residuals taken on
// A. If A is tall, Y is X itself; if wide, X = T·Y. solve overwrites its argument with
// (TᵀT + λI)⁻¹ times it. Each member takes its own number of steps, which solve may lower.
func (p problem) refine(parent *backend.Scope, y, minusLambda backend.Matrix, solve func(backend.Matrix)) {
	for step := 0; step < p.mostSteps(); step++ {
		s := parent.Nested()
		change, shrinkage := s.Like(y), s.Like(y)
		if p.wide {
			s.Copy(change, p.b)
			s.Gemm(-1, p.tall.T(), p.x, 1, change)
		} else {
			s.CrossResidual(p.tall, p.x, p.b, change)
		}
		s.Multiply(shrinkage, y, minusLambda)
		s.Add(change, 1, change, 1, shrinkage)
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

// A history holds |R·y| for each column y of the solutions, and then of each correction. Those
// sizes are blind to the units of A's columns.
type history [][]float64

// solveWatching is solveNormalEquations with R, and lets judge lower the steps of member i after each.
func (p problem) solveWatching(s *backend.Scope, judge func(m *member, sizes history, i int)) {
	var sizes history
	p.solveNormalEquations(s, func(y backend.Matrix) {
		s.SolveLower(p.r.T(), y)
		sizes = append(sizes, rowLengths(s, y.T()))
		s.SolveUpper(p.r, y)
		step := len(sizes) - 1
		for i, m := range p.members {
			if step > 0 && step <= m.steps {
				judge(m, sizes, i)
			}
		}
	})
}

// stopIfConverged ends the refinement of member i once the error that is left, which is at most the
// contraction times the last correction, is down to rounding. The bound on the first error is seldom near it.
func (p problem) stopIfConverged(m *member, sizes history, i int) {
	step, targets := len(sizes)-1, p.b.Cols()
	tolerance := p.tall.Precision().Epsilon()
	for at := i * targets; at < (i+1)*targets; at++ {
		if !(m.contraction*sizes[step][at] <= tolerance*sizes[0][at]) {
			return
		}
	}
	m.steps = step
}
