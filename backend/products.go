package backend

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// asOperand puts v in one of the two layouts that BLAS takes, row-major or
// transposed, using the freedom that a single row or column leaves, and
// broadcasts a batch of one.
func asOperand(v driver.Matrix, batch int) (operand driver.Matrix, ok bool) {
	if v.Batch == 1 {
		v.Batch, v.BatchStride = batch, 0
	}
	if v.Cols == 1 {
		v.ColStride = 1
	}
	if v.Rows == 1 {
		v.RowStride = 1
		if v.ColStride == 1 {
			v.RowStride = v.Cols
		}
	}
	if v.ColStride == 1 {
		return v, v.RowStride >= v.Cols
	}
	return v, v.RowStride == 1 && v.ColStride >= v.Rows
}

func asRowMajor(m Matrix) (view driver.Matrix, ok bool) {
	view, ok = asOperand(m.view, m.Batch())
	return view, ok && view.ColStride == 1
}

// operand is asOperand for device matrices, all of whose views have such a layout.
func operand(m Matrix, batch int) driver.Matrix {
	v, _ := asOperand(m.view, batch)
	return v
}

// Gemm sets C = alpha·A·B + beta·C. C is not read when beta is 0.
func (s *Scope) Gemm(alpha float64, a, b Matrix, beta float64, c Matrix) {
	if !s.conform("Gemm", a.Cols() == b.Rows() && c.is(a.Rows(), b.Cols()), 1, c, a, b) {
		return
	}
	if _, ok := asRowMajor(c); !ok {
		a, b, c = b.T(), a.T(), c.T()
	}
	n := c.Batch()
	s.Fail(s.queue.Gemm(alpha, operand(a, n), operand(b, n), beta, operand(c, n)))
}

// A rounder is a queue that does GemmRounded with no copy of A or C in float64.
type rounder interface {
	GemmRounded(a, b, c driver.Matrix) error
}

// GemmRounded sets the float32 C to A·B, summed in float64, for a float32 A and a float64 B.
func (s *Scope) GemmRounded(a, b, c Matrix) {
	fits := a.Cols() == b.Rows() && c.is(a.Rows(), b.Cols()) && c.Precision() == Float32
	fits = fits && b.Precision() == Float64 && b.Batch() == c.Batch()
	if !s.usable("GemmRounded", 0, b) || !s.conform("GemmRounded", fits, 1, c, a) {
		return
	}
	if queue, fuses := s.queue.(rounder); fuses {
		s.Fail(queue.GemmRounded(operand(a, c.Batch()), operand(b, c.Batch()), operand(c, c.Batch())))
		return
	}
	t := s.Nested()
	defer t.Close()
	t.Copy(c, t.Product(t.Clone(Float64, a), b))
}

// Product returns the new matrix A·B.
func (s *Scope) Product(a, b Matrix) Matrix {
	c := s.New(a.Precision(), max(a.Batch(), b.Batch()), a.Rows(), b.Cols())
	s.Gemm(1, a, b, 0, c)
	return c
}

// A normalSummer is a queue that can form both sides of the normal equations in one reading.
type normalSummer interface {
	NormalEquations(gram, cross, a, b driver.Matrix) error
	ThinGram(gram, a driver.Matrix) error
}

// FusesNormalEquations reports whether [Scope.NormalEquations] takes A and B.
func (s *Scope) FusesNormalEquations(a, b Matrix) bool {
	_, fuses := s.queue.(normalSummer)
	return fuses && kernels.SuitsNormalEquations(a.Rows(), a.Cols(), b.Cols())
}

// NormalEquations sets the lower triangle of gram to AᵀA, and cross to AᵀB. Those may be wider than A and B.
func (s *Scope) NormalEquations(gram, cross, a, b Matrix) {
	n := a.Cols()
	fits := s.FusesNormalEquations(a, b) && a.Rows() == b.Rows() && gram.is(n, n) && cross.is(n, b.Cols())
	fits = fits && gram.Precision().Size() >= a.Precision().Size() && a.Batch() == gram.Batch()
	if s.conform("NormalEquations", fits, 2, gram, cross) && s.conform("NormalEquations", true, 0, a, b) {
		left, right := operand(a, gram.Batch()), operand(b, gram.Batch())
		s.Fail(s.queue.(normalSummer).NormalEquations(gram.view, cross.view, left, right))
	}
}

// FusesThinGram reports whether [Scope.ThinGram] takes A.
func (s *Scope) FusesThinGram(a Matrix) bool {
	_, fuses := s.queue.(normalSummer)
	return fuses && a.Precision() == Float32 && a.Cols() <= kernels.MostThinGram
}

// ThinGram sets the lower triangle of the float64 gram to AᵀA, with no wider copy of the float32 A.
func (s *Scope) ThinGram(gram, a Matrix) {
	fits := s.FusesThinGram(a) && gram.is(a.Cols(), a.Cols()) && gram.Precision() == Float64 && a.Batch() == gram.Batch()
	if s.conform("ThinGram", fits, 1, gram) && s.usable("ThinGram", 0, a) {
		s.Fail(s.queue.(normalSummer).ThinGram(gram.view, operand(a, gram.Batch())))
	}
}

// Syrk sets the lower triangle of the row-major C to alpha·A·Aᵀ + beta·C, and
// leaves the rest alone.
func (s *Scope) Syrk(alpha float64, a Matrix, beta float64, c Matrix) {
	view, ok := asRowMajor(c)
	if s.conform("Syrk", ok && c.is(a.Rows(), a.Rows()), 1, c, a) {
		s.Fail(s.queue.Syrk(alpha, operand(a, c.Batch()), beta, view))
	}
}

// SolveLower overwrites B with L⁻¹B, reading only the lower triangle of L. For
// B·L⁻ᵀ, pass B.T().
func (s *Scope) SolveLower(l, b Matrix) { s.solveTriangular("SolveLower", kernels.Lower, l, b) }

// SolveUpper overwrites B with U⁻¹B, reading only the upper triangle of U.
func (s *Scope) SolveUpper(u, b Matrix) { s.solveTriangular("SolveUpper", kernels.Upper, u, b) }

func (s *Scope) solveTriangular(primitive string, part kernels.Triangle, a, b Matrix) {
	if s.conform(primitive, a.is(b.Rows(), b.Rows()), 1, b, a) {
		s.Fail(s.queue.SolveTriangular(part, operand(a, b.Batch()), operand(b, b.Batch())))
	}
}
