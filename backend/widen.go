package backend

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// WidensCholesky reports whether the device has [Scope.WidenCholesky]. cuSOLVER has no such routine.
func (s *Scope) WidensCholesky() bool { return s.backend.shared }

// WidenCholesky overwrites the lower triangle of one row-major L with the Cholesky factor of L·Lᵀ + P·Pᵀ,
// at 2n² operations for each column of P. The blocks of 64 on that factor's diagonal should be well conditioned.
func (s *Scope) WidenCholesky(l, p Matrix) (failed bool) {
	view, ok := asRowMajor(l)
	fits := ok && s.WidensCholesky() && l.Batch() == 1 && l.is(p.Rows(), p.Rows())
	if !s.conform("WidenCholesky", fits, 1, l, p) {
		return true
	}
	s.onHost(func(team *kernels.Team) {
		if view.Single {
			failed = !kernels.WidenCholesky(team, driver.Member[float32](view, 0), driver.Member[float32](p.view, 0))
		} else {
			failed = !kernels.WidenCholesky(team, driver.Member[float64](view, 0), driver.Member[float64](p.view, 0))
		}
	})
	return failed
}
