package resident

import (
	"github.com/ridgeless/ridgeless/backend"
)

// The bound on the rounding of a float32 Gram matrix allows for sums whose errors all lean one way. They seldom do,
// so refinement usually converges for a κ ten times as large. The targets alone cannot show that it has: a null
// direction that the rounding has lifted gives them no correction at all. So one more column starts from a
// random Y with B = 0, and must shrink to nothing.

// usualContraction returns the factor by which a step shrinks the error, if the Gram matrix's errors are independent.
func usualContraction(condition float64) float64 {
	return backend.Float32.Epsilon() * square(condition) / 4
}

// repaysProbe reports whether refining from a factor of that κ is likely to cost less than starting again in float64.
func (t *task) repaysProbe(condition float64) bool {
	const stepsPerSaved = 4 // that affordsSteps would allow before the factor was paid for
	rate := usualContraction(condition)
	return rate <= slowestObserved/4 && t.affordsSteps(t.stepsAt(rate)/stepsPerSaved)
}

// byProbedCholesky is byNarrowCholesky for members whose contraction has no useful bound.
func (p problem) byProbedCholesky(s *backend.Scope) {
	given, targets, n := p.x, p.b.Cols(), p.r.Rows()
	withProbe := s.New(backend.Float64, p.b.Batch(), p.b.Rows(), targets+1)
	s.Copy(withProbe.ColRange(0, targets), p.b)
	s.Fill(withProbe.ColRange(targets, targets+1), 0)
	p.b, p.x = withProbe, s.New(backend.Float64, given.Batch(), given.Rows(), targets+1)
	p.acceptAll(Cholesky)
	for _, m := range p.members {
		m.contraction, m.steps = 1, p.task.stepsAt(slowestObserved)
	}

	// Each direction of R·Y starts with a share of about 1, and one that does not converge keeps it.
	const leftOver = 1e-4
	var sizes history
	var before []float64
	remainder := s.New(backend.Float64, len(p.members), n, 1)
	s.Fill(remainder, 0)
	p.solveNormalEquations(s, func(y backend.Matrix) {
		probe := y.ColRange(targets, targets+1)
		s.SolveLower(p.r.T(), y)
		if sizes == nil {
			s.Copy(probe, newProbe(s, backend.Float64, n, 1))
		}
		s.Add(remainder, 1, remainder, 1, probe)
		sizes = append(sizes, rowLengths(s, y.ColRange(0, targets).T()))
		s.SolveUpper(p.r, y)

		step, left := len(sizes)-1, rowLengths(s, remainder.T())
		for i, m := range p.members {
			switch {
			case step == 0 || step > m.steps:
			case left[i] <= leftOver:
				p.judgeProgress(m, sizes, i)
			case step == m.steps || !(left[i] <= slowestObserved*before[i]):
				m.solved, m.steps = false, step
			}
		}
		before = left
	})
	s.Copy(given, p.x.ColRange(0, targets))
}
