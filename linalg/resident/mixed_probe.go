package resident

import "github.com/ridgeless/ridgeless/backend"

// The bound on the rounding of a float32 Gram matrix allows for sums whose errors all lean one way. They seldom do,
// so refinement usually converges for a κ ten times as large. The targets alone cannot show that it has: a null
// direction that the rounding has lifted gives them no correction at all. So one more column starts from a
// random Y with B = 0, and must shrink to nothing.

// usualContraction returns the factor by which a step shrinks the error, if the Gram matrix's errors are independent.
func usualContraction(gram backend.Precision, condition float64) float64 {
	return gram.Epsilon() * square(condition) / 4
}

// repaysProbe reports whether refining from a factor of that κ is likely to cost less than starting again in float64.
func (t *task) repaysProbe(condition float64) bool {
	const stepsPerSaved = 4 // that affordsSteps would allow before the factor was paid for
	rate := usualContraction(backend.Float32, condition)
	return rate <= slowestObserved/4 && t.affordsSteps(t.stepsAt(rate)/stepsPerSaved)
}

// byProbedCholesky is byNarrowCholesky for members whose contraction has no useful bound.
func (p problem) byProbedCholesky(s *backend.Scope) {
	wanted, targets := p.x, p.b.Cols()
	p.b = besideZeros(s, p.b)
	p.x = s.New(backend.Float64, wanted.Batch(), wanted.Rows(), targets+1)
	p.acceptAll(Cholesky)
	for _, m := range p.members {
		m.contraction = 1 // so only the rate that is observed counts
		m.steps = p.task.stepsAt(slowestObserved)
	}

	var sizes, probeSizes history
	remainder := s.New(backend.Float64, len(p.members), p.r.Rows(), 1) // R·y for the probe
	s.Fill(remainder, 0)
	p.solveNormalEquations(s, func(y backend.Matrix) {
		probe := y.ColRange(targets, targets+1)
		s.SolveLower(p.r.T(), y)
		if sizes == nil {
			s.Copy(probe, newProbe(s, backend.Float64, probe.Rows(), 1))
		}
		s.Add(remainder, 1, remainder, 1, probe)
		sizes = append(sizes, rowLengths(s, y.ColRange(0, targets).T()))
		probeSizes = append(probeSizes, rowLengths(s, remainder.T()))
		s.SolveUpper(p.r, y)
		for i, m := range p.members {
			p.judgeProbedProgress(m, sizes, probeSizes, i)
		}
	})
	s.Copy(wanted, p.x.ColRange(0, targets))
}

// besideZeros returns [B 0].
func besideZeros(s *backend.Scope, b backend.Matrix) backend.Matrix {
	k := b.Cols()
	wider := s.New(b.Precision(), b.Batch(), b.Rows(), k+1)
	s.Copy(wider.ColRange(0, k), b)
	s.Fill(wider.ColRange(k, k+1), 0)
	return wider
}

// judgeProbedProgress is judgeProgress once member i's probe has vanished, and gives up if that stalls first.
func (p problem) judgeProbedProgress(m *member, sizes, probeSizes history, i int) {
	const vanished = 1e-4 // each direction starts with a share of about 1, and keeps it unless it converges
	step := len(sizes) - 1
	if step == 0 || step > m.steps {
		return
	}
	left, before := probeSizes[step][i], probeSizes[step-1][i]
	switch {
	case left <= vanished:
		p.judgeProgress(m, sizes, i)
	case step == m.steps || !(left <= slowestObserved*before):
		m.solved, m.steps = false, step
	}
}
