package conformance

import (
	"fmt"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

var tallShapes = []shape{
	{1, 1, 1, 0}, {2, 37, 1, 0}, {3, 2, 2, 0}, {70, 5, 3, 0}, {3, 31, 31, 0}, {2, 32, 32, 0}, {2, 40, 33, 0},
	{2, 300, 16, 0}, {1, 400, 70, 0}, {1, 270, 260, 0},
}

// mixedShapes are the batches that hold bad members, or one member for each of the spectra.
var mixedShapes = []shape{{7, 6, 6, 2}, {7, 41, 41, 3}}

// spectra give value i of n, in descending order.
var spectra = []func(i, n float64) float64{
	func(_, _ float64) float64 { return 0 },
	func(_, _ float64) float64 { return 1 },
	func(i, _ float64) float64 { return max(1-i, 0) },             // rank one
	func(i, n float64) float64 { return max(1-2*i/n, 0) },         // half rank
	func(i, n float64) float64 { return math.Pow(1e-20, i/n) },    // graded
	func(i, _ float64) float64 { return 1 - 1e-9*i },              // clustered
	func(i, n float64) float64 { return 3 - math.Floor(3*i/n)/2 }, // repeated
}

// planted returns one member for each of the spectra, moved by shift, and those spectra.
func (c *checker) planted(s shape, symmetric bool, shift float64) (m, values dense) {
	n := min(s.rows, s.cols)
	values = build(s.batch, 1, n, func(k, _, j int) float64 { return spectra[k](float64(j), float64(n)) + shift })
	diagonal := build(s.batch, s.rows, s.cols, func(k, i, j int) float64 {
		if i != j {
			return 0
		}
		return values.at(k, 0, j)
	})
	left, right := c.normal(s.batch, 4, s.rows), c.normal(s.batch, 4, s.cols)
	if symmetric {
		left = right
	}
	m = diagonal.reflected(right)
	m = m.t().reflected(left).t()
	return c.round(m), values
}

// atExtremes scales member 0 up and member 1 down until their squares are out of range.
func (c *checker) atExtremes(m dense) dense {
	factors := dense{3, 1, 1, []float64{c.extreme(), 1 / c.extreme(), 1}} // the last is for all the other members
	return c.round(m.scaled(factors))
}

// spoilt puts NaN in member 1 and Inf in member 4, on or below the diagonal.
func spoilt(m dense) dense {
	return m.where(only(1, m.rows-1, 0), math.NaN()).where(only(4, 2, 1), math.Inf(1))
}

func (c *checker) expectOrthonormal(name string, q dense, failed []bool) {
	normOfI := func(int) float64 { return math.Sqrt(float64(q.cols)) }
	c.small(name+"ᵀ"+name+" − I", q.t().times(q), identity(q.batch, q.cols), q.rows, normOfI, failed)
}

// expectConventions checks that values descend and that each column's largest entry is positive.
func (c *checker) expectConventions(values, vectors dense, failed []bool) {
	columns := vectors.t()
	for k := range values.batch {
		for j := 0; j < values.cols && !failed[k]; j++ {
			c.expect(j == 0 || values.at(k, 0, j) <= values.at(k, 0, j-1), "the values of member %d rise at %d", k, j)
			c.expect(largest(columns.row(k, j)) > 0, "the largest entry of vector %d of member %d is not positive",
				j, k)
		}
	}
}

// expectMarks expects factor to mark the members that failed, and to leave the other marks alone.
func (c *checker) expectMarks(failed []bool, factor func(marks backend.Matrix)) {
	before := constant(len(failed), 1, 1, 7)
	marks := c.output(before, padded)
	factor(marks)
	c.near("the marks", c.read(marks), before.where(flagged(failed), 1), 0)
}

func checkCholesky(c *checker) {
	const untouched = 7
	shifted := func(s shape) dense {
		x := c.normal(s.batch, s.rows, s.inner)
		return c.round(combine(1, x.times(x.t()), 1, identity(s.batch, s.rows)))
	}
	verify := func(m dense, l layout, bad ...int) {
		a := c.output(m.where(aboveDiagonal, untouched), l.rowMajor())
		again := c.Clone(c.precision, a)
		failed := c.Cholesky(a)
		c.expectMarks(failed, func(marks backend.Matrix) { c.CholeskyMarking(again, marks) })
		c.expectFailures(failed, m.batch, bad...)
		got := c.read(a)
		factor := got.where(aboveDiagonal, 0)
		c.small("L·Lᵀ − A", factor.times(factor.t()), m, m.rows, m.norm, failed)
		if c.routine == "" && c.InvertsCholesky(a) {
			c.expectInverted(m, l, failed)
		}
		kept := got.where(aboveDiagonal, untouched)
		c.near("the upper triangle", got.where(flagged(failed), 0), kept.where(flagged(failed), 0), 0)
	}
	c.each(squareShapes, func(s shape, l layout) { verify(shifted(s), l) })
	c.each(append([]shape{{7, 163, 163, 3}}, mixedShapes...), func(s shape, l layout) { // the first has several panels
		last := s.rows - 1
		m := spoilt(shifted(s)).where(only(6, last, last), -1) // member 6 is indefinite
		verify(m, l, 1, 4, 6)
	})
}

// expectInverted expects InvertCholesky to fail for the same members as Cholesky.
func (c *checker) expectInverted(m dense, l layout, failed []bool) {
	a := c.output(m.where(aboveDiagonal, math.NaN()), l.rowMajor())
	z, norms := c.InvertCholesky(a)
	factor, inverse := c.read(a), c.read(z)
	c.small("L·Lᵀ − A, with its inverse", factor.times(factor.t()), m, m.rows, m.norm, failed)
	scale := func(k int) float64 { return inverse.norm(k) * factor.norm(k) }
	c.small("Z·Lᵀ − I", inverse.times(factor.t()), identity(m.batch, m.rows), m.rows, scale, failed)
	for k, pair := range norms {
		c.expect(math.IsNaN(pair[0]) == failed[k], "member %d has a norm of %v, and failed = %t", k, pair[0], failed[k])
		// |M|₂ lies between |M|_F/√n and |M|_F.
		for i, whole := range []float64{factor.norm(k), inverse.norm(k)} {
			inside := 0.8*whole/math.Sqrt(float64(m.rows)) <= pair[i] && pair[i] <= (1+1e-9)*whole
			c.expect(inside || failed[k], "member %d has a 2-norm of %v, and a Frobenius norm of %v", k, pair[i], whole)
		}
	}
}

func checkSolve(c *checker) {
	verify := func(s shape, m dense, l layout, bad ...int) {
		rhs := c.normal(s.batch, s.rows, s.inner)
		b := c.output(rhs, l.next())
		a := c.input(m, l)
		again := c.Clone(c.precision, b)
		failed := c.Solve(a, b)
		c.expectMarks(failed, func(marks backend.Matrix) { c.SolveMarking(a, again, marks) })
		c.expectFailures(failed, s.batch, bad...)
		c.expectSolved(fmt.Sprintf("A·X − B with %d matrices A", m.batch), m, c.read(b), rhs, failed)
	}
	c.each(squareShapes, func(s shape, l layout) {
		verify(s, c.normal(s.batch, s.rows, s.rows), l)
		// A zero corner stops any solver that does not pivot.
		shared := c.normal(1, s.rows, s.rows)
		if s.rows > 1 {
			shared = shared.where(only(0, 0, 0), 0)
		}
		verify(s, shared, l)
	})
	c.each(mixedShapes, func(s shape, l layout) {
		oneColumn := func(k, _, j int) bool { return k == 3 && j == s.rows-2 }
		verify(s, c.atExtremes(c.normal(s.batch, s.rows, s.rows)).where(oneColumn, 0), l, 3)
	})
}

func checkQR(c *checker) {
	verify := func(what string, m dense, l layout, unsound []bool) {
		a := c.input(m, l)
		deviceQ, deviceR := c.QR(a, true)
		q, r := c.read(deviceQ), c.read(deviceR)
		c.small(what+": Q·R − A", q.times(r), m, m.rows, m.norm, unsound)
		c.expectOrthonormal("Q", q, unsound)
		c.small(what+": R below its diagonal", r, r.where(belowDiagonal, 0), 1, exactly, unsound)
		_, alone := c.QR(a, false)
		c.small(what+": R without Q", c.read(alone), r, m.rows, m.norm, unsound)
	}
	c.each(tallShapes, func(s shape, l layout) { verify("Gaussian", c.normal(s.batch, s.rows, s.cols), l, nil) })
	c.each(append([]shape{{7, 90, 35, 0}}, mixedShapes...), func(s shape, l layout) {
		m, _ := c.planted(s, false, 0)
		verify("planted spectra", m, l, nil)
		verify("extreme scales", c.atExtremes(c.normal(s.batch, s.rows, s.cols)), l, nil)
		verify("beside NaN and Inf", spoilt(m), l, []bool{1: true, 4: true, 6: false})
	})
}

func checkEigen(c *checker) {
	symmetric := func(s shape) dense {
		return c.normal(s.batch, s.rows, s.rows).mirrored()
	}
	verify := func(what string, m dense, l layout, bad ...int) dense {
		deviceW, deviceV, failed := c.Eigen(c.input(m.where(aboveDiagonal, math.NaN()), l))
		c.expectFailures(failed, m.batch, bad...)
		w, v := c.read(deviceW), c.read(deviceV)
		c.small(what+": V·diag(w)·Vᵀ − A", v.scaled(w).times(v.t()), m, m.rows, m.norm, failed)
		c.expectOrthonormal("V", v, failed)
		c.expectConventions(w, v, failed)
		return w
	}
	c.each(squareShapes, func(s shape, l layout) { verify("Gaussian", symmetric(s), l) })
	c.each(mixedShapes, func(s shape, l layout) {
		for _, shift := range []float64{0, -0.4} {
			m, values := c.planted(s, true, shift)
			found := verify("planted spectra", m, l)
			c.small("planted eigenvalues", found, values, s.rows, m.norm, nil)
		}
		verify("extreme scales", c.atExtremes(symmetric(s)), l)
		verify("beside NaN and Inf", spoilt(symmetric(s)), l, 1, 4)
	})
}

func checkSVD(c *checker) {
	verify := func(what string, m dense, l layout, bad ...int) dense {
		a := c.input(m, l)
		n := max(m.rows, m.cols)
		deviceU, deviceSigma, deviceVT, failed := c.SVD(a, true)
		u, sigma, vt := c.read(deviceU), c.read(deviceSigma), c.read(deviceVT)
		c.expectFailures(failed, m.batch, bad...)
		c.small(what+": U·Σ·Vᵀ − A", u.scaled(sigma).times(vt), m, n, m.norm, failed)
		c.expectOrthonormal("U", u, failed)
		c.expectOrthonormal("V", vt.t(), failed)
		c.expectConventions(sigma, u, failed)
		c.small(what+": the signs of Σ", sigma, sigma.apply(math.Abs), 1, exactly, failed)
		_, alone, _, failed := c.SVD(a, false)
		c.expectFailures(failed, m.batch, bad...)
		c.small(what+": Σ without vectors", c.read(alone), sigma, n, m.norm, failed)
		return sigma
	}
	wideShapes := []shape{{2, 1, 37, 0}, {70, 3, 5, 0}, {2, 31, 32, 0}, {2, 33, 100, 0}, {1, 60, 300, 0}}
	c.each(slices.Concat(tallShapes, wideShapes), func(s shape, l layout) {
		verify("Gaussian", c.normal(s.batch, s.rows, s.cols), l)
	})
	c.each(append([]shape{{7, 90, 35, 0}, {7, 9, 20, 0}}, mixedShapes...), func(s shape, l layout) {
		m, values := c.planted(s, false, 0)
		found := verify("planted spectra", m, l)
		c.small("planted singular values", found, values, max(s.rows, s.cols), m.norm, nil)
		verify("extreme scales", c.atExtremes(c.normal(s.batch, s.rows, s.cols)), l)
		verify("beside NaN and Inf", spoilt(m), l, 1, 4)
	})
}
