package resident

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// A repeated column or a full set of dummy variables leaves T only a few null directions N. Inverse iteration
// finds them, and the Cholesky route then solves with TᵀT + c·N·Nᵀ, in which c·N·Nᵀ stands in for what is missing.

// mostNullShare bounds them, as a share of the columns. Beyond that, stopping at the rank is as quick.
const mostNullShare = 1.0 / 16

// deflate offers it the pending members that may have such a null space.
func (p problem) deflate(parent *backend.Scope, gram backend.Matrix) {
	if !p.mayStopAtRank() || !p.unitFree() || !p.task.hasFewTargets() || !present(gram) {
		return
	}
	for i, m := range p.members {
		if !m.pending() || m.fades || !m.collapses() && !m.fearsNullSpace || parent.Err() != nil {
			continue
		}
		only := selection{runs: []run{{lo: i, hi: i + 1}}, members: p.members[i : i+1]}
		s := parent.Nested()
		one := p.gather(s, only)
		one.gram = only.gather(s, gram)
		one.byDeflation(s)
		s.Close()
	}
}

// byDeflation solves a problem's one member, if N is noise and the rest is well enough conditioned.
func (p problem) byDeflation(s *backend.Scope) {
	m, n := p.members[0], p.tall.Cols()
	null := p.roughNullSpace(s)
	if !present(null) {
		return
	}
	p.measureColumns(s)
	if m.graded() {
		return
	}
	filled := s.Clone(backend.Float64, p.gram)
	s.Syrk(floats.Sum(m.diagonal)/float64(n), null, 1, filled)
	p.addPenalty(s, filled)
	r, estimates := factorGram(s, filled)
	e, arithmetic := p.withNoise(m, estimates[0]), p.arithmetic()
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
	largest := e.condition * e.smallest
	noise := p.noise(m, largest, m.frobenius()).under(m.lambda)
	dropped := math.Sqrt(s.Reduce(backend.SumSquares, s.Product(p.tall, null))[0])
	kept := math.Sqrt(max(square(e.smallest)-m.lambda, 0))
	if !(dropped <= noise && kept > estimateSlack*noise && square(kept) > m.lambda) {
		return
	}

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

// roughNullSpace returns orthonormal columns along which the Gram matrix is noise, unless there are none or many.
func (p problem) roughNullSpace(s *backend.Scope) (null backend.Matrix) {
	const spare, rounds = 2, 2
	n := p.tall.Cols()
	longest := math.Sqrt(slices.Max(p.members[0].diagonal))
	most := int(mostNullShare * float64(n))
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
	basis := newProbe(s, backend.Float64, n, small+spare)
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
	shift := p.arithmetic().contraction(1) * floats.Sum(p.members[0].diagonal)
	corner := s.Clone(backend.Float64, p.gram.Block(0, 0, order, order))
	s.Affine(corner.Diagonal(), 1, corner.Diagonal(), shift)
	if s.Cholesky(corner)[0] {
		return r, order
	}
	isSmall := func(pivot float64) bool { return pivot < smallPivot*longest }
	return corner.T(), floats.Count(isSmall, s.Values(corner.Diagonal()))
}
