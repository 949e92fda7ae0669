package resident

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

func (p problem) mostSteps() int {
	return slices.MaxFunc(p.members, func(a, b *member) int { return a.steps - b.steps }).steps
}

// A refinement improves X, and the solution Y of the normal equations, by residuals taken on A.
// If A is tall, Y is X itself; if wide, X = T·Y.
type refinement struct {
	y, minusLambda backend.Matrix
	// fitted is A·X for a wide A, if it is known.
	fitted backend.Matrix
	// solve overwrites its argument with (TᵀT + λI)⁻¹ times it.
	solve func(backend.Matrix)
}

// newRefinement returns that of Y under each member's own penalty.
func (p problem) newRefinement(s *backend.Scope, y backend.Matrix, solve func(backend.Matrix)) refinement {
	return refinement{y: y, minusLambda: p.penalties(s, func(lambda float64) float64 { return -lambda }), solve: solve}
}

// refine gives each member its own number of steps, which the solves may lower.
func (p problem) refine(parent *backend.Scope, r refinement) {
	s := parent.Nested()
	defer s.Close()
	if p.wide && !present(r.fitted) {
		r.fitted = s.Like(r.y)
		s.TakeRoundTrip(p.tall, backend.RoundTrip{B: p.x, Y: r.fitted})
	}
	if present(p.given.A) && !p.task.framed() { // a round trip widens A in registers
		p.tall, p.b, p.given = p.given.A, convertInLayout(s, backend.Float64, p.given.B), backend.Samples{}
	}
	change, shrinkage := s.Like(r.y), s.Like(r.y)
	for step := 0; step < p.mostSteps(); step++ {
		switch {
		case p.wide:
			s.Add(change, 1, p.b, -1, r.fitted)
		case present(p.given.A):
			s.FramedGradient(change, p.x, p.given)
		default:
			s.TakeRoundTrip(p.tall, backend.RoundTrip{Alpha: -1, X: p.x, B: p.b, Y: change})
		}
		s.Multiply(shrinkage, r.y, r.minusLambda)
		s.Add(change, 1, change, 1, shrinkage)
		r.solve(change)
		done := choose(p.members, func(m *member) bool { return m.steps <= step })
		done.fill(s, change, 0)
		s.Add(r.y, 1, r.y, 1, change)
		if p.wide {
			update := backend.RoundTrip{Alpha: 1, X: change, B: p.x, Z: p.x}
			if step+1 < p.mostSteps() {
				update.Y = r.fitted
			}
			s.TakeRoundTrip(p.tall, update)
		}
	}
}

// expand sets X = T·Y for a wide A. If X is to be refined, it returns A·X from the same reading.
func (p problem) expand(s *backend.Scope, y backend.Matrix) (fitted backend.Matrix) {
	if p.mostSteps() > 0 {
		fitted = s.Like(y)
	}
	s.TakeRoundTrip(p.tall, backend.RoundTrip{Alpha: 1, X: y, Z: p.x, Y: fitted})
	return fitted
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
	tolerance := p.precision().Epsilon()
	if !p.task.framed() { // X will be rounded to the data's precision, and errs by up to κ times these sizes
		tolerance = max(tolerance, p.task.data.Epsilon()/16/m.Condition)
	}
	for at := i * targets; at < (i+1)*targets; at++ {
		if !(m.contraction*sizes[step][at] <= tolerance*sizes[0][at]) {
			return
		}
	}
	m.steps = step
}
