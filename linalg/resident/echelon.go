package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// negligibleEntry returns the size up to which an entry of M counts as noise, where A·D⁻¹ = U·M. It takes the level of the
// noise, and the extreme singular values of M. That size is below a column's share of the noise, and far below the weakest row.
func negligibleEntry(a backend.Matrix, rank int, floor, largest, least float64) float64 {
	const farBelow = 1024
	share := math.Sqrt(float64(min(a.Rows(), a.Cols())) / float64(a.Cols()))
	// A direction that is weak in any units has much of itself within that bound, so only typical noise is cleared.
	const weakRow, typicalNoise = 1e-6, 1.0 / 8
	if rank == a.Rows() && least < weakRow*largest {
		share *= typicalNoise
	}
	return min(share*floor, least/(farBelow*math.Sqrt(float64(a.Cols()))))
}

// rowBasis returns orthonormal rows that span those of M·diag(scales), for an M of full row rank.
// An echelon form clears the noise of long columns first, which would move the minimum norm.
func rowBasis(s *backend.Scope, m backend.Matrix, scales []float64, negligible float64) (backend.Matrix, error) {
	rank := m.Rows()
	basis, steps, live := s.Echelon(m, scales, negligible, 4*evenSpread)
	if steps > 0 {
		head := basis.RowRange(0, steps)
		s.Multiply(head, head, rowOf(s, scales))
	}
	// The columns that are left are of one size, so any basis of the last rows will do.
	if steps < rank {
		tail := basis.RowRange(steps, rank)
		q, _ := s.QR(tail.T(), true)
		s.Multiply(tail, q.T(), rowOf(s, live))
	}
	// The rows are now far from dependent, and CholeskyQR2 keeps each entry's relative accuracy.
	s.Divide(basis, basis, s.ReduceRows(backend.Largest, basis))
	gram := s.New(backend.Float64, 1, rank, rank)
	for range 2 {
		s.Syrk(1, basis, 0, gram)
		if s.Cholesky(gram)[0] {
			return basis, errNoConvergence
		}
		s.SolveLower(gram, basis)
	}
	return basis, nil
}
