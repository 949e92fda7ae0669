package resident

import "github.com/ridgeless/ridgeless/backend"

// Taken a band at a time, these skip the zeros of a triangle, which are two thirds of the work.

// triangleBand returns the width of those bands. A GPU is better served by one call.
func triangleBand(s *backend.Scope, n int) int {
	if !s.Backend().SharesHostMemory() {
		return n
	}
	return max(n/8, 64)
}

// addGramOfLower adds L·Lᵀ to the lower triangle of C. L holds zeros above its diagonal.
func addGramOfLower(s *backend.Scope, c, l backend.Matrix) {
	n, band := l.Rows(), triangleBand(s, l.Rows())
	for lo := 0; lo < n; lo += band {
		s.Syrk(1, l.Block(lo, lo, n-lo, min(band, n-lo)), 1, c.Block(lo, lo, n-lo, n-lo))
	}
}

// solveForLower overwrites B with L⁻¹B. B holds zeros above its diagonal.
func solveForLower(s *backend.Scope, l, b backend.Matrix) {
	n, band := l.Rows(), triangleBand(s, l.Rows())
	for lo := 0; lo < n; lo += band {
		s.SolveLower(l.Block(lo, lo, n-lo, n-lo), b.Block(lo, lo, n-lo, min(band, n-lo)))
	}
}

// productOfUppers returns the new U·R. Both hold zeros below their diagonals.
func productOfUppers(s *backend.Scope, u, r backend.Matrix) backend.Matrix {
	n, band := r.Rows(), triangleBand(s, r.Rows())
	if band >= n {
		return s.Product(u, r)
	}
	product := s.Like(r)
	s.Fill(product, 0)
	for lo := 0; lo < n; lo += band {
		width := min(band, n-lo)
		s.Gemm(1, u.Block(0, 0, lo+width, lo+width), r.Block(0, lo, lo+width, width), 0, product.Block(0, lo, lo+width, width))
	}
	return product
}
