package resident

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// A large, well-conditioned regression spends its time on the Gram matrix, which float32
// forms twice as fast. That factor only sets the rate of convergence: residuals taken on A in
// float64 give the solution all of its digits.

const (
	// Refinement costs less than it saves from a shorter side of mixedSide, and mixedSidePerTarget for each target.
	mixedSide, mixedSidePerTarget = 480, 32
	// mixedSampleLimit is the largest κ of a promising sample.
	mixedSampleLimit = 24
	// A float32 Gram matrix neither underflows nor overflows with its diagonal between these.
	leastNarrowSquare, largestNarrowSquare = 0x1p-80, 0x1p100
)

// offersMixed reports whether a float32 Gram matrix could pay. The costs are a CPU's.
func (t *task) offersMixed(s *backend.Scope) bool {
	_, short := t.sides()
	worthwhile := present(t.b) && short >= mixedSide+mixedSidePerTarget*t.b.Cols() && t.a.Batch() == len(t.members)
	plain := t.Route == Auto && t.Cutoff == 0 && !t.Kernel && !t.spectral && !present(t.Weights) && len(t.lambdas) == 1
	return worthwhile && plain && sumsInBlocks(s)
}

// chooseMixed selects the members that are worth trying so, of those not tried in float32 alone.
func (t *task) chooseMixed(parent *backend.Scope, narrow selection) selection {
	if !t.offersMixed(parent) || len(narrow.members) == len(t.members) || parent.Err() != nil {
		return selection{}
	}
	long, short := t.sides()
	s := parent.Nested()
	defer s.Close()
	sample := s.Clone(backend.Float32, t.sample())
	if t.Intercept && t.a.Rows() == long {
		centreColumns(s, sample)
	}
	partLimit := float64(mixedSampleLimit)
	if sample.Cols() == short {
		partLimit = narrowLimit
	}
	arithmetic := gramArithmetic{precision: backend.Float32, long: long}
	promising := t.chooseBySample(s, sample, arithmetic.mostCondition(), partLimit)
	return choose(t.members, func(m *member) bool {
		untried := slices.Contains(promising.members, m) && !slices.Contains(narrow.members, m)
		return untried && !hasTinyEntries(s, t.sample().Member(m.index))
	})
}

func centreColumns(s *backend.Scope, m backend.Matrix) {
	sums := convert(s, m.Precision(), s.ReduceRows(backend.Sum, m.T()))
	s.Add(m, 1, m, -1/float64(m.Rows()), sums.T())
}

// hasTinyEntries reports whether the first rows of m hold entries whose products would be subnormal
// in float32. Those are very slow on some CPUs.
func hasTinyEntries(s *backend.Scope, m backend.Matrix) bool {
	values := s.Values(m.RowRange(0, min(m.Rows(), 16)))
	return slices.ContainsFunc(values, func(v float64) bool { return v != 0 && math.Abs(v) < 0x1p-60 })
}

// formNarrowGram is formGram in float32. T is rounded a band at a time, so the memory does not grow with it.
func (sys *system) formNarrowGram(s *backend.Scope) {
	const bandRows = 1024
	m, n := sys.tall.Rows(), sys.tall.Cols()
	s.Free(sys.gram)
	sys.gram = s.New(backend.Float32, len(sys.members), n, n)
	for lo := 0; lo < m; lo += bandRows {
		band := sys.tall.RowRange(lo, min(lo+bandRows, m))
		rounded := sys.orient(s.Clone(backend.Float32, sys.orient(band))) // in A's layout, which copies fastest
		s.Syrk(1, rounded.T(), min(float64(lo), 1), sys.gram)
		s.Free(rounded)
	}
	sys.keepDiagonals(s.Values(sys.gram.Diagonal()))
}

// throughNarrowGram solves the members for which refinement is sure to converge.
func (p problem) throughNarrowGram(parent *backend.Scope) {
	s := parent.Nested()
	defer s.Close()
	lambdas := scalars(s, backend.Float32, p.members, func(m *member) float64 { return m.lambda })
	s.Add(p.gram.Diagonal(), 1, p.gram.Diagonal(), 1, lambdas)
	failed := s.Cholesky(p.gram)
	p.r = s.Clone(backend.Float64, p.gram).T()
	p.judgeGram(s, estimateFactors(s, p.r, failed))

	arithmetic := gramArithmetic{precision: backend.Float32, long: p.tall.Rows()}
	for _, m := range p.members {
		least, largest := floats.Min(m.diagonal)+m.lambda, floats.Max(m.diagonal)+m.lambda
		m.trusted = m.trusted && least >= leastNarrowSquare && largest <= largestNarrowSquare
		m.contraction = arithmetic.contraction(m.Condition)
	}
	// Cholesky's rounding errors scale with the columns, so their units do not slow it.
	doubtful := choosePending(p.members, func(m *member) bool { return m.trusted && !arithmetic.suffices(m.Condition) })
	if !doubtful.empty() {
		for i, e := range estimateScaled(s, doubtful, p.r, 2, (*member).penalisedNorm) {
			m := doubtful.members[i]
			m.trusted, m.contraction = arithmetic.suffices(e.condition), arithmetic.contraction(e.condition)
		}
	}
	p.attempt(s, isTrusted, problem.byNarrowCholesky)
}

// byNarrowCholesky refines until a correction, times the contraction, is below the solution's
// rounding. Both are measured as |R·y|, which is blind to units.
func (p problem) byNarrowCholesky(s *backend.Scope) {
	p.acceptAll(Cholesky)
	// A result that will be rounded to float32 needs fewer digits.
	eps, targets := max(backend.Float64.Epsilon(), p.task.data.Epsilon()/1024), p.b.Cols()
	for _, m := range p.members {
		m.steps = int(math.Log(eps) / math.Log(m.contraction))
	}
	var solution []float64
	step := 0
	p.solveNormalEquations(s, func(y backend.Matrix) {
		s.SolveLower(p.r.T(), y)
		sizes := rowLengths(s, y.T())
		s.SolveUpper(p.r, y)
		if solution == nil {
			solution = sizes
			return
		}
		step++
		for i, m := range p.members {
			converged := true
			for at := i * targets; at < (i+1)*targets; at++ {
				converged = converged && m.contraction*sizes[at] <= eps*solution[at]
			}
			if converged {
				m.steps = min(m.steps, step)
			}
		}
	})
}
