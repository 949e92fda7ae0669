package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// negligibleEntry returns the size up to which an entry of M counts as noise, where A·D⁻¹ = U·M. It takes the level of the
// noise, and the extreme singular values of M. That size is below a column's share of the noise, and far below the weakest row.
func negligibleEntry(rows, cols, rank int, floor, largest, least float64) float64 {
	const farBelow = 1024
	share := math.Sqrt(float64(min(rows, cols)) / float64(cols))
	// A direction that is weak in any units has much of itself within that bound, so only typical noise is cleared.
	const weakRow, typicalNoise = 1e-6, 1.0 / 8
	if rank == rows && least < weakRow*largest {
		share *= typicalNoise
	}
	return min(share*floor, least/(farBelow*math.Sqrt(float64(cols))))
}

// rowBasis returns orthonormal rows that span those of each M·diag(scales), for an M of full row rank.
// An echelon form clears the noise of long columns first, which would move the minimum norm.
func rowBasis(s *backend.Scope, m backend.Matrix, scales [][]float64, negligible []float64) (backend.Matrix, []error) {
	rank := m.Rows()
	plans := make([]*kernels.EchelonPlan, len(scales))
	for i := range plans {
		plans[i] = &kernels.EchelonPlan{Scales: scales[i], Negligible: negligible[i], EvenSpread: 4 * evenSpread}
	}
	basis := s.Echelon(m, plans)
	for steps, chosen := range groupsOf(plans, func(plan *kernels.EchelonPlan) int { return plan.Steps }) {
		t := s.Nested()
		part := chosen.gather(t, basis)
		if steps > 0 {
			head := part.RowRange(0, steps)
			t.Multiply(head, head, rowsOf(t, chosen.items, func(plan *kernels.EchelonPlan) []float64 { return plan.Scales }))
		}
		// The columns that are left are of one size, so any basis of the last rows will do.
		if steps < rank {
			tail := part.RowRange(steps, rank)
			q, _ := t.QR(tail.T(), true)
			t.Multiply(tail, q.T(), rowsOf(t, chosen.items, func(plan *kernels.EchelonPlan) []float64 { return plan.Live }))
		}
		chosen.scatter(t, basis, part)
		t.Close()
	}

	// The rows are now far from dependent, and CholeskyQR2 keeps each entry's relative accuracy.
	s.Divide(basis, basis, s.ReduceRows(backend.Largest, basis))
	gram, errs := s.New(backend.Float64, len(plans), rank, rank), make([]error, len(plans))
	for range 2 {
		s.Syrk(1, basis, 0, gram)
		for i, failed := range s.Cholesky(gram) {
			if failed {
				errs[i] = errNoConvergence
			}
		}
		s.SolveLower(gram, basis)
	}
	return basis, errs
}
