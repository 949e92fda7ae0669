package resident

import "github.com/ridgeless/ridgeless/backend"

// The weak directions of T are those orthogonal to the strong rows C = R·[I E]. They are the span of Z = [−E; I].
// The Gram matrix is too coarse to cut them, so the Ritz values of T itself on that span do.

// A ritzBasis is the weakPart with the Ritz vectors Z·L⁻ᵀ·Y, where L·Lᵀ = ZᵀZ. The first are kept.
type ritzBasis struct {
	e, l, y backend.Matrix
	kept    int
}

// solveWeak returns that part and the values that it keeps, or nil if it fails.
func (g gramRoot) solveWeak(s *backend.Scope, tall backend.Matrix, cutoff float64) (weakPart, []float64) {
	e := s.Clone(backend.Float64, g.c.ColRange(g.c.Rows(), g.c.Cols()))
	s.SolveUpper(g.r, e)
	l := identity(s, backend.Float64, 1, e.Cols())
	s.Syrk(1, e.T(), 1, l)
	if s.Cholesky(l)[0] {
		return nil, nil
	}
	h := g.gramOfImage(s, tall, e) // and then L⁻¹·(TZ)ᵀ(TZ)·L⁻ᵀ
	defer s.Free(h)
	s.MirrorLower(h)
	s.SolveLower(l, h)
	solveTransposeToDiagonal(s, l, h)
	y, sigma, ok := keptEigen(s, h, cutoff)
	if !ok {
		return nil, nil
	}
	return ritzBasis{e: e, l: l, y: y, kept: len(sigma)}, sigma
}

// solveTransposeToDiagonal overwrites at least the lower triangle of H with that of H·L⁻ᵀ.
func solveTransposeToDiagonal(s *backend.Scope, l, h backend.Matrix) {
	const band = 128
	for top := 0; top < h.Rows(); top += band {
		end := min(top+band, h.Rows())
		s.SolveLower(l.Block(0, 0, end, end), h.Block(top, 0, end-top, end).T())
	}
}

// gramOfImage returns the lower triangle of (TZ)ᵀ(TZ).
func (g gramRoot) gramOfImage(parent *backend.Scope, tall, e backend.Matrix) backend.Matrix {
	const gatheringCost = 32 // of an entry of T, in multiply-adds
	n, strong, weak := tall.Cols(), e.Rows(), e.Cols()
	gram := parent.New(backend.Float64, 1, weak, weak)
	s := parent.Nested()
	defer s.Close()
	var image backend.Matrix
	if weak*weak <= gatheringCost*n {
		z := s.New(backend.Float64, 1, weak, n).T()
		s.Affine(z.RowRange(0, strong), -1, e, 0)
		s.Copy(z.RowRange(strong, n), identity(s, backend.Float64, 1, weak))
		image = s.Product(tall, gatherRows(s, z, g.places))
	} else {
		image = s.GatherColumns(tall, g.order[strong:])
		s.Gemm(-1, s.GatherColumns(tall, g.order[:strong]), e, 1, image)
	}
	s.Syrk(1, image.T(), 0, gram)
	return gram
}

// coordinates returns the products of X with all Ritz vectors.
func (b ritzBasis) coordinates(s *backend.Scope, x backend.Matrix) backend.Matrix {
	inner := s.Clone(backend.Float64, x.RowRange(b.e.Rows(), x.Rows()))
	s.Gemm(-1, b.e.T(), x.RowRange(0, b.e.Rows()), 1, inner)
	s.SolveLower(b.l, inner)
	return s.Product(b.y.T(), inner)
}

// subtract takes from X the Ritz vectors times those shares.
func (b ritzBasis) subtract(s *backend.Scope, x, shares backend.Matrix) {
	inner, bottom := s.Product(b.y, shares), x.RowRange(b.e.Rows(), x.Rows())
	s.SolveUpper(b.l.T(), inner)
	s.Gemm(1, b.e, inner, 1, x.RowRange(0, b.e.Rows()))
	s.Add(bottom, 1, bottom, -1, inner)
}

func (b ritzBasis) join(parent *backend.Scope, x, y backend.Matrix) {
	s := parent.Nested()
	defer s.Close()
	shares := b.coordinates(s, x)
	if present(y) {
		s.Affine(shares.RowRange(0, b.kept), -1, y, 0)
	}
	b.subtract(s, x, shares)
}

func (b ritzBasis) split(parent *backend.Scope, x, y backend.Matrix) {
	s := parent.Nested()
	defer s.Close()
	shares := b.coordinates(s, x)
	if present(y) {
		s.Copy(y, shares.RowRange(0, b.kept))
		s.Fill(shares.RowRange(0, b.kept), 0)
	}
	b.subtract(s, x, shares)
}
