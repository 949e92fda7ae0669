package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A repeated column or a full set of dummy variables leaves T a null space N that is small beside its rank. Once
// that is found, the Cholesky route solves with TᵀT + c·N·Nᵀ, in which c·N·Nᵀ stands in for what is missing.

// fewestUnrefined is the number of targets below which refinement costs little more than reading A, and is never spared.
const fewestUnrefined = 16

// deflate solves the pending members that turn out to have such a null space.
func (p problem) deflate(parent *backend.Scope, gram backend.Matrix) {
	plain := p.Route == Auto && p.Cutoff == 0 && present(p.b) && present(gram)
	if !plain || !p.repaysDeflation(parent) {
		return
	}
	p.inTurn(parent, gram, (*member).likelySingular, problem.byDeflation)
}

// repaysDeflation reports whether the members are large enough. A tall, thin one has a quick QR.
func (p problem) repaysDeflation(s *backend.Scope) bool {
	const longRow = 4096
	m, n := p.tall.Rows(), p.tall.Cols()
	return (lowRankPays(m, n) || p.wide && n >= 4 && m >= longRow) && !p.svdBeatsTakingTurns(s)
}

// byDeflation solves a problem's one member, if N is noise and the rest is well enough conditioned.
func (p problem) byDeflation(s *backend.Scope) {
	m, n := p.members[0], p.tall.Cols()
	// The N of a wide A combines its rows, so the units of its columns do not enter.
	if !p.wide {
		p.measureColumns(s)
		if m.graded() {
			return
		}
	}
	null := p.roughNullSpace(s)
	if !present(null) {
		return
	}
	p.measureColumns(s)
	filled := s.Clone(backend.Float64, p.gram)
	s.Syrk(m.trace()/float64(n), null, 1, filled)
	p.addPenalty(s, filled)
	r, estimates := factorGram(s, filled)
	e, arithmetic := estimates[0], p.arithmetic()
	spared := p.b.Cols() >= fewestUnrefined && p.harmless(e.condition)
	if e.condition > nullSpaceCondition || !arithmetic.suffices(e.condition) || !spared && p.b.Cols() > n {
		return
	}

	p.sharpenNulls(s, null, r, e.condition)
	noise := p.noise(m, e.condition*e.smallest, m.frobenius()).under(m.lambda)
	leastKeptSquare := square(e.smallest) - m.lambda
	keepsSignal := leastKeptSquare > max(square(estimateSlack*noise), m.lambda)
	if !keepsSignal {
		return
	}
	if !p.dropsOnlyNoise(s, null, noise) {
		m.merelyWeak = p.countsAsExact(m)
		return
	}

	// The least X has no part along N. If A is wide, it is the part of B that no X can reach.
	removeNull := func(y backend.Matrix) { s.Gemm(-1, null, s.Product(null.T(), y), 1, y) }
	if p.wide {
		p.b = s.Clone(backend.Float64, p.b)
		removeNull(p.b)
	}
	p.r, m.steps, m.onProbation = r, arithmetic.refinements(e.condition), false
	if spared {
		m.steps = 0
	}
	m.Condition, m.contraction = e.condition, arithmetic.contraction(e.condition)
	p.byCholesky(s)
	if !p.wide {
		removeNull(p.x)
	}
	m.Rank = n - null.Cols()
}

// sharpenNulls refines N, given the R and κ of the filled Gram matrix. Each step multiplies its error by ε·κ².
func (p problem) sharpenNulls(s *backend.Scope, null, r backend.Matrix, condition float64) {
	const pivotedGrowth = 16 // by which the columns that gave N may be worse conditioned than T
	arithmetic := p.arithmetic()
	if !p.task.framed() && pivotedGrowth*condition <= arithmetic.harmlessOnceRounded(p.task.data) {
		return
	}
	change := s.Like(null)
	for range arithmetic.refinements(condition) {
		s.TakeRoundTrip(p.tall, backend.RoundTrip{Alpha: 1, X: null, Y: change})
		solveGram(s, r, change)
		s.Add(null, 1, null, -1, change)
	}
}

// dropsOnlyNoise reports whether T·N is below that level. Graded columns could hide a
// direction under the rounding of the data, so of each of those it may hold only the arithmetic's noise.
func (p problem) dropsOnlyNoise(s *backend.Scope, null backend.Matrix, noise float64) bool {
	m := p.members[0]
	if m.even() && null.Cols() > max(2*residualProbes, mostNulls(null.Rows())) {
		return normIsBelow(s, null, noise/gapBelow, operator{
			times:          func(x backend.Matrix) backend.Matrix { return s.Product(p.tall, s.Product(null, x)) },
			transposeTimes: func(y backend.Matrix) backend.Matrix { return s.Product(null.T(), s.Product(p.tall.T(), y)) },
		})
	}
	dropped := s.Product(p.tall, null)
	if m.graded() {
		s.Divide(dropped, dropped, p.units(s).T())
		leastLargest := math.Sqrt(float64(p.tall.Rows()) / float64(p.tall.Cols())) // σ₁, on columns of length 1
		noise = p.unitNoise(m, leastLargest).arithmetic
	}
	return math.Sqrt(s.Reduce(backend.SumSquares, dropped)[0]) <= noise
}
