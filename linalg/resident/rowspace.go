package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// The float64 Gram matrix of float32 data has digits to spare. Its pivoted Cholesky factor R, stopped at the rank,
// spans the row space of T to well within the rounding of the data. So the Cholesky route can solve in that space:
//
//	(TᵀT + λI)⁺ = Rᵀ(H + λI)⁻¹H⁻¹R, where H = R·Rᵀ

// solveInRowSpace solves the pending members of a regression whose other directions are that rounding alone.
func (p problem) solveInRowSpace(parent *backend.Scope, gram backend.Matrix) {
	plain := p.task.data == backend.Float32 && p.Cutoff == 0 && present(p.b) && present(gram)
	if !plain || !p.mayStopAtRank(parent) {
		return
	}
	mayHaveGap := func(m *member) bool { return !m.fades && !p.countsAsExact(m) }
	p.inTurn(parent, gram, mayHaveGap, func(one problem, s *backend.Scope) {
		one.measureColumns(s)
		m := one.members[0]
		if (m.even() || one.checksGraded(m)) && !p.leavesToPivots(s, m) {
			one.byRowSpace(s)
		}
	})
}

// leavesToPivots reports whether a measured member is so small that the fused pivoted QR should come first.
func (p problem) leavesToPivots(s *backend.Scope, m *member) bool {
	const fewestEntries, leastWork = 1 << 15, 1 << 18
	entries := p.tall.Rows() * p.tall.Cols()
	small := entries < fewestEntries && (m.graded() || entries*m.soundPivots < leastWork)
	return small && !p.task.pivoted && p.suitsPivotedQR(s, p.b.Cols())
}

// checksGraded reports whether what is dropped can be set against each of a member's columns and short rows.
func (p problem) checksGraded(m *member) bool {
	rowsMayHide := m.columns.unevenRows && (m.columns.shortRows == nil || p.wide)
	return m.offsets == nil && !rowsMayHide
}

// byRowSpace solves a problem's one member, if its singular values have a gap at the level of the noise.
func (p problem) byRowSpace(s *backend.Scope) {
	m, n := p.members[0], p.tall.Cols()
	order, trapezoid, fadesOut := p.pivotToResolution(s)
	if !present(trapezoid) || trapezoid.Rows() == n {
		return
	}
	if fadesOut && compresses(s) {
		m.fades, m.likelyRank = true, p.extrapolatedRank(m, s.Values(trapezoid.Diagonal()))
		return
	}
	rows, rank := s.GatherColumns(trapezoid, placesOf(order)), trapezoid.Rows()
	h := s.New(backend.Float64, 1, rank, rank)
	s.Syrk(1, rows, 0, h)
	factor, estimates := factorGram(s, s.Clone(backend.Float64, h))
	e := estimates[0]
	largest := e.condition * e.smallest
	noise := p.noise(m, largest, m.frobenius()).under(m.lambda)

	// The row space errs by ε·κ², which no refinement mends.
	sharp := p.arithmetic().contraction(e.condition) <= p.task.data.Epsilon()
	keepsSignal := e.smallest > estimateSlack*noise && (m.even() || e.condition <= mildCondition)
	if !sharp || !keepsSignal || !p.dropsOnlyRounding(s, rowSpace{rows, factor}, noise) {
		return
	}

	penalised := factor
	if m.lambda > 0 {
		p.addPenalty(s, h)
		penalised, _ = factorGram(s, h)
	}
	m.accept(QR, rank)
	m.Condition = math.Sqrt((square(largest) + m.lambda) / (square(e.smallest) + m.lambda))
	m.steps, m.onProbation = 0, false
	if !p.harmless(e.condition) {
		m.steps = 1
	}
	p.solveNormalEquations(s, func(y backend.Matrix) {
		inside := s.Product(rows, y)
		solveGram(s, factor, inside)
		solveGram(s, penalised, inside)
		s.Gemm(1, rows.T(), inside, 0, y)
	})
}

// pivotToResolution is pivotGram for a problem's one member, down to the pivots that may be noise.
func (p problem) pivotToResolution(s *backend.Scope) (order []int, r backend.Matrix, fadesOut bool) {
	floor := max(gramResolution(backend.Float64)*slices.Max(p.members[0].diagonal), math.SmallestNonzeroFloat64)
	return pivotGram(s, p.gram, slices.Repeat([]float64{floor}, p.tall.Cols()))
}

// A rowSpace is that of R, with the Cholesky factor of R·Rᵀ.
type rowSpace struct{ rows, factor backend.Matrix }

// removeFrom leaves of X what is orthogonal to it.
func (space rowSpace) removeFrom(s *backend.Scope, x backend.Matrix) backend.Matrix {
	inside := s.Product(space.rows, x)
	solveGram(s, space.factor, inside)
	s.Gemm(-1, space.rows.T(), inside, 1, x)
	return x
}

// dropsOnlyRounding reports whether the part E of T that lies outside the space is below the noise.
// Graded columns and short rows are each judged beside their own length.
func (p problem) dropsOnlyRounding(s *backend.Scope, space rowSpace, noise float64) bool {
	m := p.members[0]
	// The columns of A are those of E if it is tall, and otherwise its rows.
	overColumns, overRows := unscaled, unscaled
	if m.graded() {
		units := p.units(s).T()
		overColumns = func(x backend.Matrix) backend.Matrix {
			s.Divide(x, x, units)
			return x
		}
		noise = p.unitNoise(m, 1).under(m.lambda)
	}
	if p.wide {
		overColumns, overRows = overRows, overColumns
	}
	if m.columns.unevenRows {
		short := s.GatherColumns(p.tall.T(), m.columns.shortRows)
		rest := space.removeFrom(s, s.Clone(backend.Float64, short))
		if !losesOnlyRounding(s, overColumns(short), overColumns(rest), p.tall.Rows()) {
			return false
		}
	}
	return normIsBelow(s, p.tall, noise/gapBelow, operator{
		times: func(x backend.Matrix) backend.Matrix {
			return overRows(s.Product(p.tall, space.removeFrom(s, overColumns(x))))
		},
		transposeTimes: func(y backend.Matrix) backend.Matrix {
			return overColumns(space.removeFrom(s, s.Product(p.tall.T(), overRows(y))))
		},
	})
}

func unscaled(x backend.Matrix) backend.Matrix { return x }

// normIsBelow judges the 2-norm of an operator with the columns of like. It iterates only if one sample leaves doubt.
func normIsBelow(s *backend.Scope, like backend.Matrix, limit float64, a operator) bool {
	size := sampledNorm(s, a.times(newProbe(s, like.Precision(), like.Cols(), residualProbes)))
	if size <= limit/2 {
		return true
	}
	// A sample overstates the norm of many equal singular values, by up to this factor.
	overstatement := 2 + math.Sqrt(float64(like.Cols())/residualProbes)
	return size <= overstatement*limit && normEstimate(s, like, a) <= limit
}
