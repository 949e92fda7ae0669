package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// Only the weak directions of T need an eigendecomposition. Pivoted Cholesky orders its columns as [T₁ T₂], where
// every singular value of T₁ is far above the cut-off. With E = T₁⁺T₂, the columns of Z = [−E; I] then span the
// weak directions, and T·Z is orthogonal to T₁. So the cut is made among the Ritz values of T on that span.

// The pivots of T₁ are above strongPivot times the cut-off, and its singular values must be above strongValue
// times it. X errs by about the inverse square of their ratio to the cut-off.
const strongPivot, strongValue = 256, 24

// splitsOffWeak reports whether that is likely to cost a measured member less than all eigenvectors do.
func (p problem) splitsOffWeak(s *backend.Scope, m *member) bool {
	const fewestValues = 80
	n := p.tall.Cols()
	manyStrong := m.likelyRank == 0 || 2*m.likelyRank >= n
	return s.Backend().SharesHostMemory() && m.even() && n >= fewestValues && manyStrong
}

// byWeakEigen solves the members in turn.
func (p problem) byWeakEigen(parent *backend.Scope) {
	for i := range p.members {
		only := chooseOne(p.members, i)
		s := parent.Nested()
		one := p.gather(s, only)
		one.gram = only.gather(s, p.gram)
		one.cutAmongWeak(s)
		s.Close()
	}
}

// cutAmongWeak solves a problem's one member, if a third of its columns are strong.
func (p problem) cutAmongWeak(s *backend.Scope) {
	m, n := p.members[0], p.tall.Cols()
	s.MirrorLower(p.gram)
	largest := math.Sqrt(largestSingularValue(s, p.gram))
	noise := p.noise(m, largest, m.frobenius())
	if m.lambda > noise.realPenalty {
		return
	}
	cutoff := noise.under(0)
	order, trapezoid := s.PivotedCholesky(p.gram, slices.Repeat([]float64{square(strongPivot * cutoff)}, n))
	strong := trapezoid.Rows()
	if 3*strong < n || strong == n {
		return
	}
	r, e := trapezoid.ColRange(0, strong), trapezoid.ColRange(strong, n)
	least := estimateTriangle(s, r, 1)[0].smallest
	if least < strongValue*cutoff {
		return
	}

	s.SolveUpper(r, e)
	image := s.GatherColumns(p.tall, order[strong:])
	s.Gemm(-1, s.GatherColumns(p.tall, order[:strong]), e, 1, image)
	basis := s.New(backend.Float64, 1, n, n)
	sigma := ritzVectors(s, e, image, basis.ColRange(strong, n))
	if sigma == nil {
		return
	}
	kept := sigma[:countAbove(sigma, cutoff)]
	if len(kept) > 0 {
		least = kept[len(kept)-1]
	}
	w := inverseRoot(s, basis, r, kept, m.lambda)

	m.accept(SVD, w.Cols())
	m.Condition = reciprocal(least, m.lambda) / reciprocal(largest, m.lambda)
	m.steps, m.onProbation = 1, false
	p.finishByRoot(s, s.GatherColumns(w.T(), placesOf(order)).T())
}

// ritzVectors sets V to the Ritz vectors of T on the span of Z = [−E; I], given T·Z. It returns
// their singular values in descending order, or none if it fails.
func ritzVectors(parent *backend.Scope, e, image, v backend.Matrix) (sigma []float64) {
	s := parent.Nested()
	defer s.Close()
	strong, weak := e.Rows(), e.Cols()
	l := identity(s, backend.Float64, 1, weak) // L·Lᵀ = ZᵀZ
	s.Syrk(1, e.T(), 1, l)
	if s.Cholesky(l)[0] {
		return nil
	}
	h := s.Like(l) // L⁻¹·(TZ)ᵀ(TZ)·L⁻ᵀ
	s.Syrk(1, image.T(), 0, h)
	s.MirrorLower(h)
	s.SolveLower(l, h)
	s.SolveLower(l, h.T())
	squares, y, failed := wholeEigen(s, h, true)
	if failed[0] {
		return nil
	}
	bottom := v.RowRange(strong, strong+weak) // V = Z·L⁻ᵀ·Y
	s.Copy(bottom, y)
	s.SolveUpper(l.T(), bottom)
	s.Gemm(-1, e, bottom, 0, v.RowRange(0, strong))
	sigma = s.Values(squares)
	for j, value := range sigma {
		sigma[j] = math.Sqrt(max(value, 0))
	}
	return sigma
}

// inverseRoot returns the first columns of basis as the W of byGramEigen. Those from R's order on hold the Ritz
// vectors, of which the first have the kept values. The columns before them become [R⁻¹; 0], clear of the dropped vectors.
func inverseRoot(s *backend.Scope, basis, r backend.Matrix, kept []float64, lambda float64) (w backend.Matrix) {
	n, strong := basis.Rows(), r.Rows()
	rank, first, inverse := strong+len(kept), basis.ColRange(0, strong), basis.Block(0, 0, strong, strong)
	s.Fill(first, 0)
	s.Fill(inverse.Diagonal(), 1)
	s.SolveUpper(r, inverse)
	if rank < n {
		dropped := basis.ColRange(rank, n)
		s.Gemm(-1, dropped, s.Product(dropped.RowRange(0, strong).T(), inverse), 1, first)
	}
	if rank > strong {
		factors := make([]float64, len(kept))
		for j, sigma := range kept {
			factors[j] = reciprocal(sigma, lambda)
		}
		s.Multiply(basis.ColRange(strong, rank), basis.ColRange(strong, rank), rowOf(s, factors))
	}
	return basis.ColRange(0, rank)
}
