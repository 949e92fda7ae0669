package resident

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// roughNullSpace returns orthonormal columns along which the Gram matrix is noise, unless there are none or too many.
func (p problem) roughNullSpace(s *backend.Scope) backend.Matrix {
	null := p.fewNulls(s)
	if !present(null) && p.repaysManyNulls(s) {
		return p.manyNulls(s)
	}
	return null
}

// mostNulls is the most null directions that inverse iteration is to find, for a T of n columns.
func mostNulls(n int) int { return max(n/16, min(n/4, 4)) }

// fewNulls is roughNullSpace by inverse iteration, for up to mostNulls.
func (p problem) fewNulls(s *backend.Scope) (null backend.Matrix) {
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

// repaysManyNulls reports whether a CPU would solve sooner with manyNulls than by stopping at the rank.
// The pivots that were sound bound their number.
func (p problem) repaysManyNulls(s *backend.Scope) bool {
	n, many := p.tall.Cols(), p.b.Cols() >= fewestUnrefined
	most := 0
	switch {
	case p.task.data == backend.Float64 && many:
		most = n / 4
	case p.task.data == backend.Float64 || many: // float32 data are quickly solved in their row space
		most = n / 7
	}
	return compresses(s) && most > 0 && p.members[0].soundPivots >= n-most
}

// manyNulls is roughNullSpace from the Gram matrix's pivoted factor [R₁ R₂]. The null directions span [−R₁⁻¹R₂; I].
func (p problem) manyNulls(s *backend.Scope) (null backend.Matrix) {
	n := p.tall.Cols()
	order, trapezoid, fadesOut := p.pivotToResolution(s)
	rank := trapezoid.Rows()
	if !present(trapezoid) || fadesOut || rank == n {
		return null
	}
	// The pivots fall by less than κ. A greater one would be refused, or cost too much in refinement.
	pivots, mostFall := s.Values(trapezoid.Diagonal()), nullSpaceCondition/estimateSlack
	if p.task.data == backend.Float32 || p.b.Cols() > n {
		mostFall = harmlessWide
	}
	if pivots[0] > mostFall*pivots[rank-1] {
		return null
	}

	basis := s.New(backend.Float64, 1, n, n-rank)
	s.Affine(basis.RowRange(0, rank), -1, trapezoid.ColRange(rank, n), 0)
	s.SolveUpper(trapezoid.ColRange(0, rank), basis.RowRange(0, rank))
	s.Copy(basis.RowRange(rank, n), identity(s, backend.Float64, 1, n-rank))

	overlaps := s.New(backend.Float64, 1, n-rank, n-rank)
	s.Syrk(1, basis.T(), 0, overlaps)
	if s.Cholesky(overlaps)[0] {
		return null
	}
	s.SolveLower(overlaps, basis.T())
	return gatherRows(s, basis, placesOf(order))
}
