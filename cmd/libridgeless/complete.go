package main

import "github.com/ridgeless/ridgeless/backend"

// completeBasis extends the first k columns U of each member, which are orthonormal, to all of them.
func (c *call) completeBasis(u view, k int) error {
	if u.cols == k {
		return nil
	}
	complement := complementByQR
	if 3*k <= u.rows {
		complement = complementByReflection
	}
	return c.inChunks(u.members, 3*u.rows*u.rows, func(s *backend.Scope, lo, hi int) {
		part := u.memberRange(lo, hi)
		given := s.New(u.precision(), hi-lo, u.rows, k)
		s.Upload(given, part.colRange(0, k).host())
		s.Download(part.colRange(k, u.cols).host(), complement(s, given))
	})
}

// complementByQR takes the other columns of Q in the Householder QR factorisation of [U 0].
func complementByQR(s *backend.Scope, u backend.Matrix) backend.Matrix {
	m, k := u.Rows(), u.Cols()
	padded := s.New(u.Precision(), u.Batch(), m, m)
	s.Fill(padded, 0)
	s.Copy(padded.ColRange(0, k), u)
	q, _ := s.QR(padded, true)
	return q.ColRange(k, m)
}

// complementByReflection takes those of I − V·(I + Σ)⁻¹·Vᵀ, where U's first k rows are P·Σ·Rᵀ
// and V = U·R + [P; 0]. That matrix is orthogonal, and its first k columns span U's.
func complementByReflection(s *backend.Scope, u backend.Matrix) backend.Matrix {
	m, k := u.Rows(), u.Cols()
	p, sigma, rT, _ := s.SVD(u.RowRange(0, k), true)
	v := s.Product(u, rT.T())
	top, below := v.RowRange(0, k), v.RowRange(k, m)
	s.Add(top, 1, top, 1, p)
	s.Affine(sigma, 1, sigma, 1)
	weighted := s.Like(below)
	s.Divide(weighted, below, sigma)

	others := s.New(u.Precision(), u.Batch(), m, m-k)
	s.Gemm(-1, v, weighted.T(), 0, others)
	diagonal := others.RowRange(k, m).Diagonal()
	s.Affine(diagonal, 1, diagonal, 1)
	return others
}
