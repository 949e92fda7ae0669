package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// The weak directions of T are those orthogonal to the strong rows C. The Gram matrix is too coarse to cut them, so
// products with T itself do: on all of them if they are few, and otherwise on those that the pivots went on to find.

// A weakPart is the weak singular vectors that are kept.
type weakPart struct {
	v     backend.Matrix
	sigma []float64
	// project leaves of X what lies in the span of C and V. It is nil if they could not be found.
	project func(s *backend.Scope, x backend.Matrix)
}

// iterationPays weighs the multiply-adds of iterateWeak, on so many rows, against those of solveWeak.
func iterationPays(tall backend.Matrix, strongRows, weakRows int) bool {
	const eigenCost = 5 // times the cube of the order
	m, n, strong := float64(tall.Rows()), float64(tall.Cols()), float64(strongRows)
	found, all := float64(weakRows), n-strong
	iterating := n*strong*(strong/2+4*found) + found*(2*m*n+found*(m/2+2*n+eigenCost*found))
	solving := all * (strong*(m+strong/2) + all*(m/2+1.5*strong+(2+eigenCost)*all))
	return iterating < solving
}

// solveWeak takes the Ritz vectors of T on all weak directions. Those are the span of Z = [−E; I], where C = R·[I E].
func (g gramRoot) solveWeak(s *backend.Scope, tall backend.Matrix, cutoff float64) (w weakPart) {
	strong, weak := g.c.Rows(), g.c.Cols()-g.c.Rows()
	e := s.Clone(backend.Float64, g.c.ColRange(strong, strong+weak))
	defer s.Free(e)
	s.SolveUpper(g.r, e)
	l := identity(s, backend.Float64, 1, weak) // L·Lᵀ = ZᵀZ
	s.Syrk(1, e.T(), 1, l)
	if s.Cholesky(l)[0] {
		return w
	}
	h := g.gramOfImage(s, tall, e) // and then L⁻¹·(TZ)ᵀ(TZ)·L⁻ᵀ
	s.MirrorLower(h)
	s.SolveLower(l, h)
	s.SolveLower(l, h.T())
	y, sigma, ok := keptEigen(s, h, cutoff)
	if !ok {
		return w
	}

	ritz := s.New(backend.Float64, 1, strong+weak, weak) // Z·L⁻ᵀ·Y
	defer s.Free(ritz)
	bottom := ritz.RowRange(strong, strong+weak)
	s.Copy(bottom, y)
	s.SolveUpper(l.T(), bottom)
	s.Gemm(-1, e, bottom, 0, ritz.RowRange(0, strong))
	vectors := s.GatherColumns(ritz.T(), g.places).T()
	dropped := vectors.ColRange(len(sigma), weak)
	project := func(s *backend.Scope, x backend.Matrix) {
		if len(sigma) < weak {
			s.Gemm(-1, dropped, s.Product(dropped.T(), x), 1, x)
		}
	}
	return weakPart{v: vectors.ColRange(0, len(sigma)), sigma: sigma, project: project}
}

// gramOfImage returns the lower triangle of (TZ)ᵀ(TZ).
func (g gramRoot) gramOfImage(parent *backend.Scope, tall, e backend.Matrix) backend.Matrix {
	gram := parent.New(backend.Float64, 1, e.Cols(), e.Cols())
	s := parent.Nested()
	defer s.Close()
	var image backend.Matrix
	const gatheringCost = 32 // of an entry of T, in multiply-adds
	if n, weak := tall.Cols(), e.Cols(); weak*weak <= gatheringCost*n {
		z := s.New(backend.Float64, 1, weak, n).T()
		s.Affine(z.RowRange(0, e.Rows()), -1, e, 0)
		s.Copy(z.RowRange(e.Rows(), n), identity(s, backend.Float64, 1, weak))
		image = s.Product(tall, s.GatherColumns(z.T(), g.places).T())
	} else {
		image = s.GatherColumns(tall, g.order[e.Rows():])
		s.Gemm(-1, s.GatherColumns(tall, g.order[:e.Rows()]), e, 1, image)
	}
	s.Syrk(1, image.T(), 0, gram)
	return gram
}

// iterateWeak finds them from all the rows that the pivots found, in the order of T's columns. It overwrites those beyond C.
func (g gramRoot) iterateWeak(s *backend.Scope, tall, found backend.Matrix, cutoff float64) (w weakPart) {
	lower := s.Like(g.r)
	s.Syrk(1, g.c, 0, lower)
	if s.Cholesky(lower)[0] {
		return w
	}
	strong := rowSpace{rows: found.RowRange(0, g.c.Rows()), factor: lower.T()}
	if found.Rows() > g.c.Rows() {
		rows, ok := sharpenRows(s, tall, strong, found.RowRange(g.c.Rows(), found.Rows()))
		if !ok {
			return w
		}
		if w.v, w.sigma, ok = keptRightVectors(s, rows, cutoff); !ok {
			return weakPart{}
		}
	}
	v := w.v
	w.project = func(s *backend.Scope, x backend.Matrix) {
		outside := strong.removeFrom(s, s.Clone(backend.Float64, x))
		defer s.Free(outside)
		if present(v) {
			s.Gemm(-1, v, s.Product(v.T(), x), 1, outside)
		}
		s.Add(x, 1, x, -1, outside)
	}
	return w
}

// sharpenRows takes rough weak rows through a round of subspace iteration. It
// returns the part of QᵀT that is clear of the strong rows, for an orthonormal Q.
func sharpenRows(s *backend.Scope, tall backend.Matrix, strong rowSpace, rough backend.Matrix) (rows backend.Matrix, ok bool) {
	image := s.Product(tall, strong.removeFrom(s, rough.T()))
	lower := s.New(backend.Float64, 1, rough.Rows(), rough.Rows())
	defer s.Free(image, lower)
	s.Syrk(1, image.T(), 0, lower)
	if s.Cholesky(lower)[0] {
		return rows, false
	}
	s.Gemm(1, image.T(), tall, 0, rough)
	s.SolveLower(lower, rough)
	return strong.removeFrom(s, rough.T()).T(), true
}

// keptRightVectors returns the singular values of one wide matrix above the cut-off, and their vectors if there are any.
func keptRightVectors(s *backend.Scope, rows backend.Matrix, cutoff float64) (v backend.Matrix, sigma []float64, ok bool) {
	gram := s.New(backend.Float64, 1, rows.Rows(), rows.Rows())
	defer s.Free(gram)
	s.Syrk(1, rows, 0, gram)
	u, sigma, ok := keptEigen(s, gram, cutoff)
	if len(sigma) > 0 {
		v = s.Product(rows.T(), u.ColRange(0, len(sigma)))
		s.Divide(v, v, rowOf(s, sigma))
	}
	return v, sigma, ok
}

// keptEigen returns all eigenvectors of one Gram matrix, and the roots of its eigenvalues that lie above the cut-off.
func keptEigen(s *backend.Scope, gram backend.Matrix, cutoff float64) (vectors backend.Matrix, sigma []float64, ok bool) {
	squares, vectors, failed := wholeEigen(s, gram, true)
	sigma = s.Values(squares)
	for j, value := range sigma {
		sigma[j] = math.Sqrt(max(value, 0))
	}
	return vectors, sigma[:countAbove(sigma, cutoff)], !failed[0]
}
