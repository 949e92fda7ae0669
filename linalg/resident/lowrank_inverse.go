package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A tallInverse applies the pseudoinverse of one matrix F of full column rank, as
// F⁺ = R⁻¹·(HᵀH)⁻¹·Qᵀ, where F = Q·R and QᵀQ = HᵀH.
//
//	method               Q            R         H
//	normal equations     F            absent    Cholesky factor of FᵀF
//	Cholesky QR          F·R⁻¹        Cholesky  near I
//	Householder QR       orthonormal  from QR   absent
type tallInverse struct {
	f, q, r, h  backend.Matrix
	refinements int
	// triangle is upper triangular, and has the singular values of F to a few digits.
	triangle backend.Matrix
	// condition is that of F with unit columns, or +Inf if its Gram matrix is singular.
	condition float64
}

// invert takes the cheapest method that is stable or meets the tolerance, for solves with the given
// number of columns in all. triangle is the upper Cholesky factor of FᵀF, or is absent
// if there is none.
func (k *skeleton) invert(s *backend.Scope, f, triangle backend.Matrix, columns int) tallInverse {
	inverse := tallInverse{f: f, triangle: triangle, condition: math.Inf(1)}
	if present(triangle) {
		inverse.condition = unitColumnCondition(s, triangle)
	}
	// A solve through the Gram matrix has this relative error, and each refinement multiplies by it again.
	eps := f.Precision().Epsilon()
	contraction := (4 + float64(f.Rows())/512) * eps * inverse.condition * inverse.condition
	if contraction <= 1.0/32 {
		steps := 0
		if inverse.condition > 4 && contraction > k.tolerance {
			steps = max(1, int(math.Log(eps*inverse.condition)/math.Log(contraction)))
		}
		if 2*steps*columns <= f.Cols() {
			inverse.q, inverse.h, inverse.refinements = f, triangle, steps
			return inverse
		}
		inverse.q, inverse.r = newInLayout(s, f, 1), triangle
		s.Copy(inverse.q, f)
		s.SolveLower(triangle.T(), inverse.q.T())
		inverse.h = gramTriangle(s, inverse.q)
		if present(inverse.h) {
			return inverse
		}
	}
	inverse.q, inverse.r = s.QR(f, true)
	inverse.triangle = inverse.r
	return inverse
}

// solve returns the new F⁺·B.
func (inverse tallInverse) solve(s *backend.Scope, b backend.Matrix) backend.Matrix {
	x := s.New(b.Precision(), 1, inverse.f.Cols(), b.Cols())
	inverse.refined(s, x, inverse.f, b, func(t *backend.Scope, residual backend.Matrix, beta float64) {
		change := t.Product(inverse.q.T(), residual)
		inverse.divideByGram(t, change)
		if present(inverse.r) {
			t.SolveUpper(inverse.r, change)
		}
		if beta == 0 {
			t.Copy(x, change)
		} else {
			t.Add(x, 1, x, 1, change)
		}
	})
	return x
}

// solveTransposed sets X = F⁺ᵀ·B, the solution of FᵀX = B with the least norm.
func (inverse tallInverse) solveTransposed(s *backend.Scope, x, b backend.Matrix) {
	inverse.refined(s, x, inverse.f.T(), b, func(t *backend.Scope, residual backend.Matrix, beta float64) {
		y := t.Clone(b.Precision(), residual)
		if present(inverse.r) {
			t.SolveLower(inverse.r.T(), y)
		}
		inverse.divideByGram(t, y)
		t.Gemm(1, inverse.q, y, beta, x)
	})
}

// A correction sets X to beta·X plus the solution for a residual. beta is 0 or 1.
type correction func(s *backend.Scope, residual backend.Matrix, beta float64)

// refined solves A·X ≈ B by one correction from zero, and one for each refinement.
func (inverse tallInverse) refined(parent *backend.Scope, x, a, b backend.Matrix, correct correction) {
	s := parent.Nested()
	defer s.Close()
	correct(s, b, 0)
	for range inverse.refinements {
		residual := s.Clone(b.Precision(), b)
		s.Gemm(-1, a, x, 1, residual)
		correct(s, residual, 1)
		s.Free(residual)
	}
}

// divideByGram overwrites Y with (QᵀQ)⁻¹·Y.
func (inverse tallInverse) divideByGram(s *backend.Scope, y backend.Matrix) {
	if present(inverse.h) {
		s.SolveLower(inverse.h.T(), y)
		s.SolveUpper(inverse.h, y)
	}
}

// gramTriangle returns the upper triangular R with RᵀR = FᵀF, or nothing if that is singular.
func gramTriangle(s *backend.Scope, f backend.Matrix) backend.Matrix {
	gram := s.New(f.Precision(), 1, f.Cols(), f.Cols())
	s.Syrk(1, f.T(), 0, gram)
	return choleskyTriangle(s, gram)
}

// choleskyTriangle overwrites the lower triangle of G, and returns the upper triangular
// R with RᵀR = G, or nothing if G is not positive definite.
func choleskyTriangle(s *backend.Scope, gram backend.Matrix) backend.Matrix {
	if failed := s.Cholesky(gram); failed[0] {
		return backend.Matrix{}
	}
	s.ZeroAboveDiagonal(gram)
	return gram.T()
}

// unitColumnCondition estimates the condition number of the upper triangular R, once
// its columns are scaled to unit length.
func unitColumnCondition(parent *backend.Scope, r backend.Matrix) float64 {
	s := parent.Nested()
	defer s.Close()
	scaled := newInLayout(s, r, 1)
	s.Divide(scaled, r, s.FromValues(r.Precision(), 1, 1, r.Cols(), rowLengths(s, r.T())))
	return estimateTriangle(s, scaled, 2)[0].condition
}

// An operator is a matrix that is known by its products. They may overwrite their argument.
type operator struct {
	times, transposeTimes func(backend.Matrix) backend.Matrix
}

func productWith(s *backend.Scope, m backend.Matrix) operator {
	return operator{
		times:          func(x backend.Matrix) backend.Matrix { return s.Product(m, x) },
		transposeTimes: func(y backend.Matrix) backend.Matrix { return s.Product(m.T(), y) },
	}
}

func (a operator) transposed() operator {
	return operator{times: a.transposeTimes, transposeTimes: a.times}
}

// normEstimate returns the 2-norm of an operator with the columns and precision of like, by
// block power iteration. It is from below, and seldom by as much as a factor of 1.5.
func normEstimate(s *backend.Scope, like backend.Matrix, a operator) float64 {
	const width, rounds = 4, 2
	precision := like.Precision()
	rescaled := func(x backend.Matrix) backend.Matrix {
		largest := s.ReduceRows(backend.Largest, x.T())
		s.Divide(x, x, s.Clone(precision, largest.T()))
		return x
	}
	x := newProbe(s, precision, like.Cols(), width)
	for range rounds - 1 {
		y := rescaled(a.times(x))
		x = rescaled(a.transposeTimes(y))
	}
	y := rescaled(a.times(x))
	before := rowLengths(s, y.T())
	after := rowLengths(s, a.transposeTimes(y).T())
	norm := 0.0
	for j := range width {
		norm = max(norm, after[j]/before[j])
	}
	return norm
}

// rowLengths returns the 2-norm of each row.
func rowLengths(s *backend.Scope, m backend.Matrix) []float64 {
	return squareRoots(rowValues(s, backend.SumSquares, m))
}

// squareRoots overwrites values with their square roots, and returns them.
func squareRoots(values []float64) []float64 {
	for i, square := range values {
		values[i] = math.Sqrt(square)
	}
	return values
}
