package backend

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// CompressRows finds A ≈ Q·C for one row-major A in float64, on a backend that shares the host's memory. Q has
// orthonormal columns, and C has few rows if A's singular values fall quickly. Their lengths fall as those do.
// It stops once the 2-norm of what is left is below negligible, or is below the greater level and has ceased to fall.
// C has no more than mostRows rows, whatever is left then.
//
// It overwrites A, and returns C as its first rows, with the new QᵀB, or Qᵀ if B is absent.
func (s *Scope) CompressRows(a, b Matrix, mostRows int, negligible, level float64) (c, projected Matrix) {
	m, hasTargets := a.Rows(), b.Batch() > 0
	fits := s.backend.shared && a.Batch() == 1 && a.Precision() == Float64 && a.view.ColStride == 1
	if !s.conform("CompressRows", fits && (!hasTargets || b.Rows() == m), 1, given(a, b)...) {
		return c, projected
	}
	t := s.Nested()
	defer t.Close()
	room := t.New(Float64, 1, min(m, a.Cols(), mostRows), kernels.PaddedStride[float64](m)).ColRange(0, m).T()
	if hasTargets {
		b = t.Clone(Float64, b)
	}
	if t.Err() != nil {
		return c, projected
	}
	var q kernels.Reflectors[float64]
	var count int
	floors := kernels.RowFloors{Negligible: negligible, Level: level}
	s.onHost(func(team *kernels.Team) {
		q, count = kernels.CompressRows(team, a.doubles(), b.doubles(), room.doubles(), floors)
	})
	if s.Err() != nil {
		return c, projected
	}
	if hasTargets {
		return a.RowRange(0, count), s.Clone(Float64, b.RowRange(0, count))
	}
	projected = s.New(Float64, 1, count, m)
	if s.Err() == nil {
		s.onHost(func(team *kernels.Team) { q.Form(team, projected.doubles().T()) })
	}
	return a.RowRange(0, count), projected
}

// Reflectors stand for the m×n Q of [Scope.QRInPlace], while its A lasts.
type Reflectors struct {
	a Matrix
	q kernels.Orthogonal[float64]
}

// QRInPlace is [Scope.QR] for one column-major A in float64, on a backend that shares the host's memory. It saves the
// half of the work that forms Q, whose reflectors overwrite A.
func (s *Scope) QRInPlace(a Matrix) (q Reflectors, r Matrix) {
	m, n := a.Rows(), a.Cols()
	q.a, r = a, s.New(Float64, 1, n, n)
	if s.conform("QRInPlace", s.backend.shared && m >= n && a.view.RowStride == 1, 2, r, a) {
		s.onHost(func(team *kernels.Team) { q.q = kernels.QR(team, a.doubles(), r.doubles()) })
	}
	return q, r
}

// Expand sets dst = Q·Y.
func (s *Scope) Expand(dst Matrix, q Reflectors, y Matrix) {
	if s.conform("Expand", dst.is(q.a.Rows(), y.Cols()) && y.Rows() == q.a.Cols(), 1, dst, y, q.a) {
		s.Copy(dst.RowRange(0, y.Rows()), y)
		s.onHost(func(team *kernels.Team) { q.q.Expand(team, dst.doubles()) })
	}
}

// Project sets dst = QᵀB.
func (s *Scope) Project(dst Matrix, q Reflectors, b Matrix) {
	if s.conform("Project", dst.is(q.a.Cols(), b.Cols()) && b.Rows() == q.a.Rows(), 1, dst, b, q.a) {
		work := s.Clone(Float64, b)
		defer s.Free(work)
		s.onHost(func(team *kernels.Team) { q.q.Project(team, work.doubles()) })
		s.Copy(dst, work.RowRange(0, dst.Rows()))
	}
}

// doubles views one float64 matrix in the host's memory. It may be absent.
func (m Matrix) doubles() kernels.Matrix[float64] {
	if m.Batch() == 0 {
		return kernels.Matrix[float64]{}
	}
	return driver.Member[float64](m.view, 0)
}
