package resident

import "github.com/ridgeless/ridgeless/backend"

// At a low rank, most weak directions lie far below the cut-off. The rows that the pivots found beyond C
// span the others roughly. A round of subspace iteration on T makes them sharp, and their SVD is cut.

// An iteratedBasis is the weakPart with the strong rows and V.
type iteratedBasis struct {
	strong rowSpace
	v      backend.Matrix
}

// iterateWeak returns that part and the values that it keeps, or nil if it fails. It overwrites the rows found beyond C.
func (g gramRoot) iterateWeak(s *backend.Scope, tall, found backend.Matrix, cutoff float64) (weakPart, []float64) {
	lower := s.Like(g.r)
	s.Syrk(1, g.c, 0, lower)
	if s.Cholesky(lower)[0] {
		return nil, nil
	}
	b := iteratedBasis{strong: rowSpace{rows: g.c, factor: lower.T()}}
	if found.Rows() == g.c.Rows() {
		return b, nil
	}
	rough := b.strong.removeFrom(s, found.RowRange(g.c.Rows(), found.Rows()).T())
	sharp := g.sharpen(s, tall, rough)
	if !present(sharp) {
		return nil, nil
	}
	defer s.Free(sharp)
	_, sigma, v, ok := keptSVDByGram(s, b.strong.removeFrom(s, sharp).T(), cutoff)
	if !ok {
		return nil, nil
	}
	b.v = v
	return b, sigma
}

// sharpen returns TᵀQ, where Q is an orthonormal basis of T·X, or nothing if it fails. Both are in the order of the pivots.
func (g gramRoot) sharpen(s *backend.Scope, tall, x backend.Matrix) backend.Matrix {
	unpivoted := gatherRows(s, x, g.places)
	image, lower := s.Product(tall, unpivoted), s.New(backend.Float64, 1, x.Cols(), x.Cols())
	defer s.Free(unpivoted, image, lower)
	s.Syrk(1, image.T(), 0, lower)
	if s.Cholesky(lower)[0] {
		return backend.Matrix{}
	}
	s.Gemm(1, tall.T(), image, 0, unpivoted)
	s.SolveLower(lower, unpivoted.T())
	return gatherRows(s, unpivoted, g.order)
}

func (b iteratedBasis) join(parent *backend.Scope, x, y backend.Matrix) {
	s := parent.Nested()
	defer s.Close()
	var shares backend.Matrix
	if present(y) {
		shares = s.Clone(backend.Float64, y)
		s.Gemm(1, b.v.T(), x, 1, shares)
	}
	b.combine(s, x, shares)
}

func (b iteratedBasis) split(parent *backend.Scope, x, y backend.Matrix) {
	s := parent.Nested()
	defer s.Close()
	if present(y) {
		s.Gemm(1, b.v.T(), x, 0, y)
	}
	b.combine(s, x, y)
}

// combine overwrites X with its part in the strong rows' span, plus V times the shares.
func (b iteratedBasis) combine(s *backend.Scope, x, shares backend.Matrix) {
	inside := s.Product(b.strong.rows, x)
	solveGram(s, b.strong.factor, inside)
	s.Gemm(1, b.strong.rows.T(), inside, 0, x)
	if present(shares) {
		s.Gemm(1, b.v, shares, 1, x)
	}
}
