package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// The bound on a float64 Gram matrix's rounding is hundreds of times what a CPU's sums leave. So where λ alone lifts
// that matrix clear of its likely rounding, refinement usually converges, in far less time than a QR takes.
// Such a member is on probation, and is solved only once its corrections are down to what rounding A would do.

// slowestLifted is the largest factor by which a correction may then shrink.
const slowestLifted = 0.5

// liftedContraction returns the factor by which a step is likely to shrink a member's error, or more.
func (p problem) liftedContraction(m *member) float64 {
	inFloat32 := likelyContraction(m.trace(), m.lambda, p.tall.Rows(), p.tall.Cols())
	ofLongest := slices.Max(m.diagonal) / m.lambda
	return backend.Float64.Epsilon() * max(inFloat32/backend.Float32.Epsilon(), ofLongest)
}

// mayRefineBeyondBound reports whether a member has a factor that was refused for its κ, and few targets.
func (p problem) mayRefineBeyondBound(m *member) bool {
	plain := p.blockSums && p.stage == wideStage && p.task.hasFewTargets()
	return plain && m.factored && !p.arithmetic().suffices(m.Condition)
}

// repaysSteps reports whether refining at that rate, after some other steps, is likely to cost less than a QR.
func (p problem) repaysSteps(m *member, rate, others float64) bool {
	const readingCost = 4 // of A, in targets
	// The steps end well below ε·κ.
	steps := others + math.Log(backend.Float64.Epsilon()*m.Condition/64)/math.Log(rate)
	return steps*float64(p.b.Cols()+readingCost) <= float64(p.tall.Cols())
}

// suitsLifted reports whether such a member is lifted by λ, and its steps are likely to pay.
func (p problem) suitsLifted(m *member) bool {
	if !p.mayRefineBeyondBound(m) || !p.penaltyClearsNoise(m) || m.fullRank {
		return false
	}
	rate := p.liftedContraction(m)
	return rate <= slowestLifted && p.repaysSteps(m, rate/2, 0) // steps are usually twice as good as that
}

// byLiftedCholesky solves the members for which refinement converges.
func (p problem) byLiftedCholesky(s *backend.Scope) {
	const mostSteps = 40
	p.acceptAll(Cholesky)
	for _, m := range p.members {
		m.steps, m.onProbation = mostSteps, true
	}
	// The sizes are those of X and of its corrections: |y| if A is tall, and if it is wide |R·y|, which bounds |Aᵀy|.
	var sizes history
	p.solveNormalEquations(s, func(y backend.Matrix) {
		s.SolveLower(p.r.T(), y)
		if p.wide {
			sizes = append(sizes, rowLengths(s, y.T()))
		}
		s.SolveUpper(p.r, y)
		if !p.wide {
			sizes = append(sizes, rowLengths(s, y.T()))
		}
		for i, m := range p.members {
			if step := len(sizes) - 1; 1 < step && step <= m.steps {
				p.judgeLiftedProgress(m, sizes, i)
			}
		}
	})
}

// judgeLiftedProgress ends the refinement of member i once every target has converged, or one has stalled too early.
func (p problem) judgeLiftedProgress(m *member, sizes history, i int) {
	step, targets := len(sizes)-1, p.b.Cols()
	stable := backend.Float64.Epsilon() * m.Condition // the bound on a stable method's error
	if !p.wide {                                      // whose residual adds to that
		stable = max(stable, backend.Float64.Epsilon()*m.sensitivity)
	}
	tolerance := stable / 1024 // which is about what such a method leaves
	if !p.task.framed() {
		tolerance = max(tolerance, p.task.data.Epsilon()/16)
	}
	converged := true
	for at := i * targets; at < (i+1)*targets; at++ {
		solution, correction, before := sizes[0][at], sizes[step][at], sizes[step-1][at]
		shrinks := correction <= slowestLifted*before
		switch {
		case shrinks && correction*correction <= tolerance*solution*before: // the next would be within that
		case shrinks && step < m.steps:
			converged = false
		case !(correction <= stable*solution):
			m.solved, m.steps = false, step
			return
		}
	}
	if converged {
		m.steps = step
	}
}
