package backend

import "github.com/ridgeless/ridgeless/backend/internal/driver"

// On a GPU, a triangular solve for a few vectors waits on one row after another. A product with the inverse does not.

// An inverter is a queue that can find that inverse as it factors.
type inverter interface {
	InvertsCholesky(a driver.Matrix) bool
	InvertCholesky(a, stack driver.Matrix) (norms [][2]float64, err error)
}

// InvertsCholesky reports whether [Scope.InvertCholesky] takes a's members, and is quicker than solving with their factors.
func (s *Scope) InvertsCholesky(a Matrix) bool {
	queue, inverts := s.queue.(inverter)
	return inverts && queue.InvertsCholesky(a.view)
}

// InvertCholesky is [Scope.Cholesky], but clears the upper triangle. It returns Z = L⁻ᵀ, for which Z·Lᵀ − I
// is small, and estimates from below of |L|₂ and |Z|₂. The first is NaN for a member that failed. After an error there are none.
func (s *Scope) InvertCholesky(a Matrix) (z Matrix, norms [][2]float64) {
	const alignment = 16 // of rows, which cuBLAS then reads sooner
	n := a.Rows()
	stack := s.New(a.Precision(), a.Batch(), 2*n, (n+alignment-1)/alignment*alignment).ColRange(0, n)
	z = stack.RowRange(n, 2*n)
	view, ok := asRowMajor(a)
	if !s.conform("InvertCholesky", ok && a.is(n, n) && s.InvertsCholesky(a), 2, a, stack) {
		return z, nil
	}
	norms, err := s.queue.(inverter).InvertCholesky(view, stack.view)
	s.Fail(err)
	if err != nil {
		return z, nil
	}
	return z, norms
}
