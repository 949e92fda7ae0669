package resident

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// A repeated column or a full set of dummy variables leaves T only a few null directions N. Inverse iteration
// finds them, and the Cholesky route then solves with TᵀT + c·N·Nᵀ, in which c·N·Nᵀ stands in for what is missing.

// mostNulls bounds them, for a T of n columns. Beyond that, stopping at the rank is as quick.
func mostNulls(n int) int { return max(n/16, min(n/4, 4)) }

// deflate solves the pending members that turn out to have such a null space.
func (p problem) deflate(parent *backend.Scope, gram backend.Matrix) {
	plain := p.Route == Auto && p.Cutoff == 0 && p.task.hasFewTargets() && present(gram)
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
	if e.condition > nullSpaceCondition || !arithmetic.suffices(e.condition) {
		return
	}

	// The rough N errs by ε·κ², and each step multiplies that by as much again.
	steps := arithmetic.refinements(e.condition)
	change := s.Like(null)
	for range steps {
		s.TakeRoundTrip(p.tall, backend.RoundTrip{Alpha: 1, X: null, Y: change})
		solveGram(s, r, change)
		s.Add(null, 1, null, -1, change)
	}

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
	p.r, m.steps, m.onProbation = r, steps, false
	m.Condition, m.contraction = e.condition, arithmetic.contraction(e.condition)
	p.byCholesky(s)
	if !p.wide {
		removeNull(p.x)
	}
	m.Rank = n - null.Cols()
}

// dropsOnlyNoise reports whether T·N is below that level. Graded columns could hide a
// direction under the rounding of the data, so of each of those it may hold only the arithmetic's noise.
func (p problem) dropsOnlyNoise(s *backend.Scope, null backend.Matrix, noise float64) bool {
	m, dropped := p.members[0], s.Product(p.tall, null)
	if m.graded() {
		s.Divide(dropped, dropped, p.units(s).T())
		leastLargest := math.Sqrt(float64(p.tall.Rows()) / float64(p.tall.Cols())) // σ₁, on columns of length 1
		noise = p.unitNoise(m, leastLargest).arithmetic
	}
	return math.Sqrt(s.Reduce(backend.SumSquares, dropped)[0]) <= noise
}

// roughNullSpace returns orthonormal columns along which the Gram matrix is noise, unless there are none or many.
func (p problem) roughNullSpace(s *backend.Scope) (null backend.Matrix) {
	const spare, rounds = 2, 2
	n := p.tall.Cols()
	longest := math.Sqrt(slices.Max(p.members[0].diagonal))
	most := mostNulls(n)
	// A low rank shows in a corner, for less work.
	if order := p.members[0].soundPivots + most + spare; order < n {
		if _, small := p.factorShifted(s, order, longest); small > most {
			return null
		}
	}
	r, small := p.factorShifted(s, n, longest)
	if small > most {
		return null
	}
	// The null directions grow the fastest, so they come to fill the first columns.
	basis := newProbe(s, backend.Float64, n, min(small+spare, n))
	for range rounds {
		solveGram(s, r, basis)
		basis, _ = s.QR(basis, true)
	}
	lengths := rowLengths(s, s.Product(p.tall, basis).T())
	count := slices.IndexFunc(lengths, func(length float64) bool { return length > faintInGram[1]*longest })
	if count <= 0 {
		return null
	}
	return basis.ColRange(0, count)
}

// factorShifted returns the R of a corner of the Gram matrix, lifted just clear of its
// rounding, and how many of the pivots are small. All are, if it cannot be factored.
func (p problem) factorShifted(s *backend.Scope, order int, longest float64) (r backend.Matrix, small int) {
	const smallPivot = 0x1p-11 // beside the longest column
	shift := p.arithmetic().contraction(1) * p.members[0].trace()
	corner := s.Clone(backend.Float64, p.gram.Block(0, 0, order, order))
	s.Affine(corner.Diagonal(), 1, corner.Diagonal(), shift)
	if s.Cholesky(corner)[0] {
		return r, order
	}
	isSmall := func(pivot float64) bool { return pivot < smallPivot*longest }
	return corner.T(), floats.Count(isSmall, s.Values(corner.Diagonal()))
}
