package resident

import "github.com/ridgeless/ridgeless/backend"

// Good right vectors V need no rotation: U and Σ come from the image T·V alone.

// orthonormalizeImage overwrites T·V with U, and returns the singular values, or nil if it fails.
// Rounding leans each column towards those before it by ε times the loss: σ₁/σₖ, or its square if V is from a Gram matrix.
func orthonormalizeImage(s *backend.Scope, image backend.Matrix, loss float64) []float64 {
	const mostCholeskyLean = 1e-3
	precision, k := image.Precision(), image.Cols()
	switch {
	case loss <= mostUncheckedFall:
		lengths := rowLengths(s, image.T())
		s.Divide(image, image, s.FromValues(precision, 1, 1, k, lengths))
		return lengths
	case loss*precision.Epsilon() <= mostCholeskyLean:
		lower := s.New(precision, 1, k, k)
		crossSquare(s, lower, image)
		if s.Cholesky(lower)[0] {
			return nil
		}
		s.SolveLower(lower, image.T())
		return s.Values(lower.Diagonal())
	}
	return orthonormalizeInto(s, image, image)
}

// descending lowers the values that rounding has put out of order, and returns them.
func descending(values []float64) []float64 {
	for j := 1; j < len(values); j++ {
		values[j] = min(values[j], values[j-1])
	}
	return values
}

// suitsSampledCheck reports whether a member's values fall so little that its Gram matrix's vectors will pass with room to spare.
func (t truncation) suitsSampledCheck(m *member) bool {
	const fewestTriplets = 2 * residualProbes // below which a full check costs no more
	most := 300.0
	if t.tall.Precision() == backend.Float32 {
		most = 30
	}
	return t.onHost && t.costs.k >= fewestTriplets && m.sigma != nil && m.fallsAtMost(most)
}

// bySampledCheck solves a decomposition's one member from those vectors, if a sample of Tᵀ·U − V·Σ is within the least tolerance.
func (t truncation) bySampledCheck(d decomposition, s *backend.Scope) {
	const understatement = 3 // by a sample, once in 10,000 times
	m, k, precision := d.members[0], t.costs.k, d.tall.Precision()
	s.Copy(d.right, d.basis.ColRange(0, k))
	s.Gemm(1, d.tall, d.right, 0, d.left)
	fall := m.sigma[0] / m.sigma[k-1]
	sigma := orthonormalizeImage(s, d.left, square(fall))
	if sigma == nil {
		return
	}
	s.Upload(d.sigma, backend.HostOf(descending(sigma), 1, 1, k))

	probe := newProbe(s, precision, k, residualProbes)
	residual := s.Product(d.tall.T(), s.Product(d.left, probe))
	s.Multiply(probe, probe, d.sigma.T())
	s.Gemm(-1, d.right, probe, 1, residual)
	if understatement*sampledNorm(s, convert(s, backend.Float64, residual)) <= t.tolerance(sigma[0], sigma[k-1]) {
		m.accept(SVD, k)
	}
}
