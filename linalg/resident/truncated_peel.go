package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A strong signal or a large mean may stand far above a flat spectrum of noise, which no iteration on T sorts quickly.
// Once the leading U has converged, the other triplets are those of T − U·UᵀT, whose Gram matrix resolves them.

// peels reports whether that is likely to cost a member less than a full decomposition.
func (t truncation) peels(s *backend.Scope, m *member) bool {
	pays := (t.sweeps() || 4*t.costs.k <= t.costs.n) && !s.FusesSVD(t.tall)
	return pays && m.converged > 0 && t.tall.Precision() == backend.Float64
}

// peel solves a decomposition's one member, whose basis starts with Tᵀ·U.
func (t truncation) peel(d decomposition, s *backend.Scope) {
	m := d.members[0]
	head, k := m.converged, t.costs.k
	rest := newInLayout(s, d.tall, 1)
	s.Copy(rest, d.tall)
	s.Gemm(-1, d.left.ColRange(0, head), d.basis.ColRange(0, head).T(), 1, rest)
	tail := newTriplets(s, rest, k-head, true)
	if tail.leadingByRoutes(s, rest, t.data, Options{})[0].Err != nil {
		return
	}
	s.Free(rest)

	copy(m.sigma[head:], s.Values(tail.sigma))
	last := m.sigma[head-1]
	if m.sigma[head] > last+t.tolerance(m.sigma[0], last) { // those that converged were not the leading ones
		return
	}
	for j := head; j < k; j++ {
		m.sigma[j] = min(m.sigma[j], last)
	}
	s.Upload(d.sigma, backend.HostOf(m.sigma, 1, 1, k))

	// The rounding of the subtraction leans the new vectors towards the old by ε·σ₁/σ.
	s.Copy(d.left.ColRange(head, k), tail.u)
	s.Copy(d.basis.ColRange(head, k), tail.vt.T())
	orthonormalizeInto(s, d.left, d.left)
	orthonormalizeInto(s, d.right, d.basis.ColRange(0, k))
	m.accept(SVD, k)
}

// orthonormalizeInto sets each column of Q to the direction of that of X, less its part along those before it.
// It returns the lengths of what was left.
func orthonormalizeInto(s *backend.Scope, q, x backend.Matrix) []float64 {
	unsigned, r := s.QR(x, true)
	lengths, signs := s.Values(r.Diagonal()), make([]float64, x.Cols())
	for j, pivot := range lengths {
		lengths[j], signs[j] = math.Abs(pivot), math.Copysign(1, pivot)
	}
	s.Multiply(q, unsigned, rowOf(s, signs))
	return lengths
}
