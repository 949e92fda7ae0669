package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// factorAndInvert is factorGram. Where the device gains by it, it also returns R⁻¹, and leaves zeros below the diagonal of R.
func factorAndInvert(s *backend.Scope, gram backend.Matrix) (r, inverse backend.Matrix, estimates []estimate) {
	if !s.InvertsCholesky(gram) {
		failed := s.Cholesky(gram)
		return gram.T(), backend.Matrix{}, estimateFactors(s, gram.T(), failed)
	}
	inverse, norms := s.InvertCholesky(gram)
	estimates = slices.Repeat([]estimate{singular}, gram.Batch())
	for i, pair := range norms {
		if !math.IsNaN(pair[0]) {
			estimates[i] = estimateFrom(pair[0], pair[1])
		}
	}
	return gram.T(), inverse, estimates
}

// solveGram overwrites y with (RᵀR)⁻¹y, by the inverse of R if the problem has it.
func (p problem) solveGram(parent *backend.Scope, y backend.Matrix) {
	// The products do four times the arithmetic of substitution.
	const mostProducts = 1 << 32
	n := p.r.Rows()
	if !present(p.inverse) || y.Batch()*y.Cols()*n*n > mostProducts {
		solveGram(parent, p.r, y)
		return
	}
	s := parent.Nested()
	defer s.Close()
	// R⁻ᵀ is a good inverse of Rᵀ only from the right. Without a correction X could err by ε·κ³.
	halfway := s.Product(p.inverse.T(), y)
	s.Gemm(-1, p.r.T(), halfway, 1, y)
	s.Gemm(1, p.inverse.T(), y, 1, halfway)
	s.Gemm(1, p.inverse, halfway, 0, y)
}
