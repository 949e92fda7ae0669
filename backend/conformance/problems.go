package conformance

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// Problems too large for plain loops are made and judged on the device, by its products.
// checkLargeProducts first judges those on the host.

// A problem makes its inputs in a scope, and returns the primitive to run on them.
type problem func(s *backend.Scope, precision backend.Precision, size shape) primitive

// A primitive runs once, in a scope of its own, and returns how to find its scaled residual.
type primitive func(s *backend.Scope) (residual func() float64)

func gaussian(s *backend.Scope, precision backend.Precision, batch, rows, cols int) backend.Matrix {
	m := s.New(precision, batch, rows, cols)
	s.FillNormal(m, backend.Stream{Seed: 1, Role: uint32(cols)}, 0, 1/math.Sqrt(float64(rows)))
	return m
}

// definite returns symmetric matrices with eigenvalues between 1 and about 5.
func definite(s *backend.Scope, precision backend.Precision, size shape) backend.Matrix {
	x := gaussian(s, precision, size.batch, size.rows, size.rows)
	a := s.Product(x, x.T())
	s.Free(x)
	s.Affine(a.Diagonal(), 1, a.Diagonal(), 1)
	s.MirrorLower(a)
	return a
}

// graded returns matrices whose singular values fall by about ten decades.
func graded(s *backend.Scope, precision backend.Precision, size shape) backend.Matrix {
	scales := make([]float64, size.cols)
	for j := range scales {
		scales[j] = math.Pow(1e-10, float64(j)/float64(size.cols))
	}
	left := gaussian(s, precision, size.batch, size.rows, size.cols)
	s.Multiply(left, left, s.FromValues(precision, 1, 1, size.cols, scales))
	return s.Product(left, gaussian(s, precision, 1, size.cols, size.cols).T())
}

// misfit returns the worst member's ‖got − want‖ / (‖scale‖·ε·√n), and overwrites got.
func misfit(s *backend.Scope, got, want, scale backend.Matrix, n int) (worst float64) {
	s.Add(got, 1, got, -1, want)
	sizes := s.Reduce(backend.SumSquares, scale)
	for k, squares := range s.Reduce(backend.SumSquares, got) {
		relative := math.Sqrt(squares / sizes[k] / float64(n))
		worst = max(worst, relative/got.Precision().Epsilon())
	}
	return worst
}

// skewness returns the misfit of QᵀQ to I.
func skewness(s *backend.Scope, q backend.Matrix) float64 {
	product := s.Product(q.T(), q)
	unit := s.Like(product)
	s.Fill(unit, 0)
	s.Fill(unit.Diagonal(), 1)
	return misfit(s, product, unit, unit, q.Rows())
}

func noneFailed(s *backend.Scope, failed []bool) {
	if slices.Contains(failed, true) {
		s.Fail(errors.New("a member failed"))
	}
}

func syrkProblem(s *backend.Scope, precision backend.Precision, size shape) primitive {
	x := gaussian(s, precision, size.batch, size.rows, size.inner)
	return func(s *backend.Scope) func() float64 {
		c := s.New(precision, size.batch, size.rows, size.rows)
		s.Syrk(1, x, 0, c)
		return func() float64 {
			s.MirrorLower(c)
			want := s.Product(x, x.T())
			return misfit(s, c, want, want, size.inner)
		}
	}
}

func triangularProblem(s *backend.Scope, precision backend.Precision, size shape) primitive {
	l := definite(s, precision, size)
	b := gaussian(s, precision, size.batch, size.rows, size.inner)
	s.ZeroAboveDiagonal(l)
	return func(s *backend.Scope) func() float64 {
		x := s.Clone(precision, b)
		s.SolveLower(l, x)
		return func() float64 { return misfit(s, s.Product(l, x), b, b, size.rows) }
	}
}

func choleskyProblem(s *backend.Scope, precision backend.Precision, size shape) primitive {
	a := definite(s, precision, size)
	return func(s *backend.Scope) func() float64 {
		l := s.Clone(precision, a)
		noneFailed(s, s.Cholesky(l))
		return func() float64 {
			s.ZeroAboveDiagonal(l)
			return misfit(s, s.Product(l, l.T()), a, a, size.rows)
		}
	}
}

func luProblem(s *backend.Scope, precision backend.Precision, size shape) primitive {
	a := definite(s, precision, size)
	b := gaussian(s, precision, size.batch, size.rows, size.inner)
	return func(s *backend.Scope) func() float64 {
		x := s.Clone(precision, b)
		noneFailed(s, s.Solve(a, x))
		return func() float64 { return misfit(s, s.Product(a, x), b, b, size.rows) }
	}
}

func qrProblem(s *backend.Scope, precision backend.Precision, size shape) primitive {
	a := gaussian(s, precision, size.batch, size.rows, size.cols)
	return func(s *backend.Scope) func() float64 {
		q, r := s.QR(a, true)
		return func() float64 { return max(misfit(s, s.Product(q, r), a, a, size.rows), skewness(s, q)) }
	}
}

// rebuilt returns U·diag(values)·Vᵀ.
func rebuilt(s *backend.Scope, u, values, vt backend.Matrix) backend.Matrix {
	scaled := s.Like(u)
	s.Multiply(scaled, u, values)
	return s.Product(scaled, vt)
}

func eigenProblem(s *backend.Scope, precision backend.Precision, size shape) primitive {
	a := definite(s, precision, size)
	return func(s *backend.Scope) func() float64 {
		w, v, failed := s.Eigen(a)
		return func() float64 {
			noneFailed(s, failed)
			return max(misfit(s, rebuilt(s, v, w, v.T()), a, a, size.rows), skewness(s, v))
		}
	}
}

// svdOf judges even the members that the driver rejected, so that a rival's error is known.
func svdOf(a backend.Matrix) primitive {
	return func(s *backend.Scope) func() float64 {
		u, sigma, vt, _ := s.SVD(a, true)
		return func() float64 {
			return max(misfit(s, rebuilt(s, u, sigma, vt), a, a, a.Rows()), skewness(s, u), skewness(s, vt.T()))
		}
	}
}

func svdProblem(s *backend.Scope, precision backend.Precision, size shape) primitive {
	return svdOf(gaussian(s, precision, size.batch, size.rows, size.cols))
}

func gradedSVDProblem(s *backend.Scope, precision backend.Precision, size shape) primitive {
	return svdOf(graded(s, precision, size))
}

// valuesProblem is judged by Σσ² = ‖A‖².
func valuesProblem(s *backend.Scope, precision backend.Precision, size shape) primitive {
	a := gaussian(s, precision, size.batch, size.rows, size.cols)
	return func(s *backend.Scope) func() float64 {
		_, sigma, _, _ := s.SVD(a, false)
		return func() float64 {
			rowSquares := s.ReduceRows(backend.SumSquares, a)
			want := s.Clone(precision, s.ReduceRows(backend.Sum, rowSquares.T()))
			got := s.Clone(precision, s.ReduceRows(backend.SumSquares, sigma))
			return misfit(s, got, want, want, size.rows)
		}
	}
}

// checkLargeProducts compares (A·B)·X with A·(B·X) by plain loops, for a thin X.
func checkLargeProducts(c *checker, size shape) {
	pairs := []struct{ a, b layout }{{contiguous, contiguous}, {contiguous, transposed}, {transposed, contiguous}}
	for _, pair := range pairs {
		c.try(fmt.Sprintf("Gemm of %s by %s", layoutNames[pair.a], layoutNames[pair.b]), func() {
			a := c.normal(size.batch, size.rows, size.cols)
			b := c.normal(size.batch, size.cols, size.cols)
			product := c.read(c.Product(c.place(a, pair.a), c.place(b, pair.b)))
			x := c.normal(1, size.cols, 2)
			want := a.times(b.times(x))
			c.small("(A·B)·X − A·(B·X)", product.times(x), want, size.cols, want.norm, nil)
		})
	}
}

// place puts m on the device with no padding.
func (c *checker) place(m dense, l layout) backend.Matrix {
	if l == transposed {
		return c.output(m.t(), contiguous).T()
	}
	return c.output(m, contiguous)
}

// checkLarge tries each primitive past the sizes at which a GPU changes routine.
func checkLarge(c *checker) {
	size := shape{2, 530, 520, 40}
	checkLargeProducts(c, size)
	for _, f := range families {
		if f.small {
			continue
		}
		c.try(f.name+" of "+f.describe(size), func() {
			run := f.problem(c.Scope, c.precision, size)
			findResidual := run(c.Scope)
			residual := findResidual()
			c.note(residual)
			c.expect(residual <= limit, "the scaled residual is %.3g, above %d", residual, limit)
		})
	}
}
