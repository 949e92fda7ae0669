package resident

import (
	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// A large regression spends its time on the Gram matrix, which float32 forms twice as fast. Its factor
// only sets the rate of convergence: residuals taken on A in float64 give the solution all of its digits.

// A float32 Gram matrix neither underflows nor overflows with its diagonal between these.
const leastNarrowSquare, largestNarrowSquare = 0x1p-80, 0x1p100

// slowestObserved is the largest factor by which a correction may shrink, where no bound says that it will.
const slowestObserved = 1.0 / 4

// formNarrowGram is formGram in float32. A wider T is rounded a band at a time, so the memory does not grow with it.
func (sys *system) formNarrowGram(s *backend.Scope) {
	const bandRows = 1024
	m, n := sys.tall.Rows(), sys.tall.Cols()
	s.Free(sys.gram)
	sys.gram = s.New(backend.Float32, len(sys.members), n, n)
	for lo := 0; lo < m; lo += bandRows {
		step, band := s.Nested(), sys.tall.RowRange(lo, min(lo+bandRows, m))
		rounded := convertInLayout(step, backend.Float32, band)
		step.Syrk(1, rounded.T(), min(float64(lo), 1), sys.gram)
		step.Close()
	}
	sys.keepDiagonals(s.Values(sys.gram.Diagonal()))
}

// throughNarrowGram solves the members for which refinement converges.
func (p problem) throughNarrowGram(parent *backend.Scope) {
	s := parent.Nested()
	defer s.Close()
	gram := convert(s, p.stage.factor, p.gram)
	lambdas := scalars(s, gram.Precision(), p.members, func(m *member) float64 { return m.lambda })
	s.Add(gram.Diagonal(), 1, gram.Diagonal(), 1, lambdas)
	failed := s.Cholesky(gram)
	p.fromNarrowFactor(s, gram, estimateFactors(s, gram.T(), failed))
}

// refineWidely goes on in float64 with the members that float32 has factored but cannot solve.
func (p problem) refineWidely(s *backend.Scope) {
	narrowX := p.x
	p.stage, p.crossed = conditionedStage, backend.Matrix{}
	p.b = convert(s, backend.Float64, p.b)
	p.x = s.New(backend.Float64, p.x.Batch(), p.x.Rows(), p.x.Cols())
	p.fromNarrowFactor(s, p.r.T(), estimatesOf(p.members))
	s.Copy(narrowX, p.x)
}

// fromNarrowFactor takes the Cholesky factor of such a Gram matrix, and the estimates for it.
func (p problem) fromNarrowFactor(s *backend.Scope, lower backend.Matrix, estimates []estimate) {
	p.r = convert(s, backend.Float64, lower).T()
	p.judgeGram(s, estimates)
	p.judgeNarrowGram(s)
	p.attempt(s, isTrusted, problem.byNarrowCholesky)
	p.attempt(s, func(m *member) bool { return m.probed }, problem.byProbedCholesky)
}

// judgeNarrowGram gives each member its contraction. It keeps trusting those for which that is
// small, and those whose penalty leaves no direction to the rounding.
func (p problem) judgeNarrowGram(s *backend.Scope) {
	long, short := p.tall.Rows(), p.tall.Cols()
	arithmetic := gramArithmetic{precision: backend.Float32, long: long}
	for _, m := range p.members {
		least, largest := floats.Min(m.diagonal)+m.lambda, floats.Max(m.diagonal)+m.lambda
		m.trusted = m.trusted && least >= leastNarrowSquare && largest <= largestNarrowSquare
		m.contraction = arithmetic.contraction(m.Condition)
	}
	doubtful := choosePending(p.members, func(m *member) bool {
		rate := likelyContraction(m.trace(), m.lambda, long, short)
		lifted := rate <= slowestObserved && backend.Float32.Epsilon()*floats.Max(m.diagonal) <= slowestObserved*m.lambda
		return m.trusted && m.contraction > slowestContraction && !lifted
	})
	if doubtful.empty() {
		return
	}
	// Cholesky's rounding errors scale with the columns, so their units do not slow it.
	for i, e := range estimateScaled(s, doubtful, p.r, 2, (*member).penalisedNorm) {
		m := doubtful.members[i]
		m.trusted, m.contraction = arithmetic.suffices(e.condition), arithmetic.contraction(e.condition)
		m.probed = !m.trusted && p.task.repaysProbe(e.condition)
	}
}

// byNarrowCholesky refines each member until it has converged, or is seen not to.
func (p problem) byNarrowCholesky(s *backend.Scope) {
	p.acceptAll(Cholesky)
	for _, m := range p.members {
		m.steps = p.task.stepsAt(min(m.contraction, slowestObserved))
	}
	p.solveWatching(s, p.judgeProgress)
}

// judgeProgress ends the refinement of member i once every target has converged or one has stalled.
func (p problem) judgeProgress(m *member, sizes history, i int) {
	step, targets, tolerance := len(sizes)-1, len(sizes[0])/len(p.members), p.task.mixedTolerance()
	converged := true
	for at := i * targets; at < (i+1)*targets; at++ {
		solution, correction := sizes[0][at], sizes[step][at]
		rate := m.contraction
		if step > 1 && correction > 0 {
			rate = min(rate, correction/sizes[step-1][at])
		}
		switch {
		case rate*correction <= tolerance*solution:
		case step == 1 || rate <= slowestObserved:
			converged = false
		case !(correction <= backend.Float64.Epsilon()*m.Condition*solution): // more than the residual's rounding
			m.solved, m.steps = false, step
			return
		}
	}
	if converged {
		m.steps = step
	}
}
