package kernels

// ritzPairs are the leading eigenpairs of H.
type ritzPairs struct {
	squares []float64 // nil if the decomposition failed
	vectors Matrix[float64]
	// residuals are the lengths of G·v − θ·v. They may err by noise.
	residuals []float64
	noise     float64
}

// findRitzPairs is given about σ₁/σₖ. The eigenvectors of H = BᵀB cost less than half as much as the SVD of B, but lose that ratio.
func (it *krylov[T]) findRitzPairs(fall float64) ritzPairs {
	const mostLoss, mostResolved = 64, 1e4
	most := min(mostLoss*it.plan.Rounding/epsilon, mostResolved)
	if !it.plan.Squared && fall > most {
		return it.bySVD()
	}
	ritz := it.byEigen()
	if !it.plan.Squared && ritz.squares != nil && ritz.squares[0] > square(2*most)*ritz.squares[it.k-1] {
		return it.bySVD()
	}
	return ritz
}

func (it *krylov[T]) byEigen() ritzPairs {
	size, k, w := it.size(), it.k, it.plan.Width
	stride := PaddedStride[float64](size)
	parts := it.room.Projected.borrow(size*stride, size*k, k)
	if parts == nil {
		return ritzPairs{}
	}
	h := RowMajor(parts[0], size, size, stride)
	it.projected.storeIn(h)
	ritz := ritzPairs{squares: make([]float64, k), vectors: RowMajor(parts[1], size, k, k), residuals: parts[2]}
	if !Eigen(it.team, h.T(), ritz.squares, ritz.vectors, it.room.Projected) {
		return ritzPairs{}
	}
	for j := range k {
		ritz.squares[j] = max(ritz.squares[j], 0)
		ritz.residuals[j] = it.outflow.stretch(ritz.vectors.Block(size-w, j, w, 1))
	}
	ritz.noise = 8 * epsilon * ritz.squares[0]
	return ritz
}

func (it *krylov[T]) bySVD() ritzPairs {
	size, k, w := it.size(), it.k, it.plan.Width
	stride := PaddedStride[float64](size)
	parts := it.room.Projected.borrow(size*stride, size*stride, size*stride, size, k)
	if parts == nil {
		return ritzPairs{}
	}
	byColumns := func(room []float64) Matrix[float64] { return RowMajor(room, size, size, stride).T() }
	b, left, right, sigma := byColumns(parts[0]), byColumns(parts[1]), byColumns(parts[2]), parts[3]
	it.factor.storeIn(b)
	if !SVD(it.team, b, left, sigma, right, it.room.Projected) {
		return ritzPairs{}
	}
	ritz := ritzPairs{squares: make([]float64, k), vectors: right.Block(0, 0, size, k), residuals: parts[4]}
	for j := range k {
		ritz.squares[j] = square(sigma[j])
		ritz.residuals[j] = sigma[j] * it.coupling.stretch(left.Block(size-w, j, w, 1))
	}
	return ritz
}
