package backend

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// SymmetricProduct sets Y = alpha·A·X for one symmetric A, with both triangles stored, and a thin X.
// A CPU reads only half of a large A, which is most of the time that such a product takes.
func (s *Scope) SymmetricProduct(alpha float64, a, x, y Matrix) {
	const cachedBytes = 1 << 20
	n := a.Rows()
	fits := y.Batch() == 1 && a.is(n, n) && x.Rows() == n && y.is(n, x.Cols())
	if !s.conform("SymmetricProduct", fits, 1, y, a, x) {
		return
	}
	if !s.backend.shared || a.view.ColStride != 1 || n*n*a.Precision().Size() <= cachedBytes {
		s.Gemm(alpha, a.T(), x, 0, y)
		return
	}
	s.onHost(func(team *kernels.Team) {
		if a.view.Single {
			symmetricProduct(team, float32(alpha), a.view, x.view, y.view)
		} else {
			symmetricProduct(team, alpha, a.view, x.view, y.view)
		}
	})
}

func symmetricProduct[T kernels.Float](team *kernels.Team, alpha T, a, x, y driver.Matrix) {
	kernels.SymmetricProduct(team, alpha, driver.Member[T](a, 0), driver.Member[T](x, 0), driver.Member[T](y, 0))
}
