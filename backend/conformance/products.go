package conformance

import (
	"fmt"
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// squareShapes have rows equal to cols, on both sides of the sizes at which drivers change method.
var squareShapes = []shape{
	{1, 1, 1, 1}, {2, 2, 2, 40}, {3, 7, 7, 1}, {70, 5, 5, 3}, {3, 31, 31, 9}, {2, 32, 32, 32}, {2, 33, 33, 17},
	{12, 50, 50, 25}, {1, 270, 270, 70},
}

// combine returns alpha·product + beta·old, where old counts for nothing if beta is 0.
func combine(alpha float64, product dense, beta float64, old dense) dense {
	return old.like(func(k, i, j int) float64 {
		if beta == 0 {
			return alpha * product.at(k, i, j)
		}
		return alpha*product.at(k, i, j) + beta*old.at(k, i, j)
	})
}

// sumTolerance bounds the rounding in a sum of n products of standard normals.
func (c *checker) sumTolerance(n int) float64 { return 8 * c.precision.Epsilon() * float64(n+4) }

func checkGemm(c *checker) {
	shapes := []shape{
		{1, 1, 1, 1}, {1, 1, 37, 5}, {2, 37, 1, 5}, {1, 1, 1, 600}, {3, 9, 11, 1}, {70, 5, 3, 4}, {3, 31, 33, 32},
		{1, 13, 17, 700}, {1, 210, 301, 130},
	}
	c.each(shapes, func(s shape, l layout) {
		// Either factor may be one matrix for the whole batch.
		for i, batches := range []struct{ a, b int }{{s.batch, s.batch}, {1, s.batch}, {s.batch, 1}} {
			x := c.normal(batches.a, s.rows, s.inner)
			y := c.normal(batches.b, s.inner, s.cols)
			layoutOfA, layoutOfB := layout(i), l.plus(2*i)
			a, b := c.input(x, layoutOfA), c.input(y, layoutOfB)
			what := fmt.Sprintf("%s %v times %s %v", layoutNames[layoutOfA], a, layoutNames[layoutOfB], b)
			product := x.times(y)
			tolerance := c.sumTolerance(s.inner)

			old := c.normal(s.batch, s.rows, s.cols)
			dst := c.output(old, l)
			c.Gemm(-0.5, a, b, 2, dst)
			c.near(what, c.read(dst), combine(-0.5, product, 2, old), tolerance)

			dst = c.output(blank(s), l)
			c.Gemm(1, a, b, 0, dst)
			c.near(what+" with beta = 0 on NaN", c.read(dst), combine(1, product, 0, old), tolerance)
		}
	})
	if c.precision == backend.Float32 {
		checkGemmRounded(c)
	}
}

// checkGemmRounded allows one rounding of the sums, however long they are.
func checkGemmRounded(c *checker) {
	c.each([]shape{{1, 1, 1, 1}, {3, 9, 11, 2}, {1, 500, 40, 70}}, func(s shape, l layout) {
		a, b := c.normal(s.batch, s.rows, s.inner), c.normal(s.batch, s.inner, s.cols)
		dst := c.output(blank(s), l.next())
		c.GemmRounded(c.input(a, l), c.Clone(backend.Float64, c.input(b, l)), dst)
		largest := 8 * math.Sqrt(float64(s.inner))
		c.near("the rounded product", c.read(dst), a.times(b), largest*c.precision.Epsilon()/2)
	})
}

func checkRoundTrip(c *checker) {
	c.each([]shape{{1, 1, 1, 1}, {3, 9, 11, 2}, {1, 500, 290, 3}}, func(s shape, l layout) {
		a, x, b := c.normal(1, s.rows, s.cols), c.normal(s.batch, s.cols, s.inner), c.normal(s.batch, s.rows, s.inner)
		z, y := c.output(b, l.next()), c.output(blank(shape{s.batch, s.cols, s.inner, 1}), l.plus(2))
		c.TakeRoundTrip(c.input(a, l), backend.RoundTrip{Alpha: -0.5, X: c.input(x, l), B: z, Z: z, Y: y})
		image := c.read(z)
		c.near("B − A·X/2", image, combine(-0.5, a.times(x), 1, b), c.sumTolerance(s.cols))
		c.near("Aᵀ times that", c.read(y), a.t().times(image), c.sumTolerance(s.rows)*math.Sqrt(float64(s.cols)))
	})
}

func checkSyrk(c *checker) {
	const untouched = 7
	c.each(squareShapes, func(s shape, l layout) {
		for _, batch := range []int{s.batch, 1} {
			x := c.normal(batch, s.rows, s.inner)
			a := c.input(x, l)
			product := x.times(x.t())
			for beta, old := range []dense{blank(s), c.normal(s.batch, s.rows, s.rows)} {
				dst := c.output(old.where(aboveDiagonal, untouched), l.next().rowMajor())
				c.Syrk(-0.5, a, float64(beta), dst)
				want := combine(-0.5, product, float64(beta), old).where(aboveDiagonal, untouched)
				c.near(fmt.Sprintf("Syrk of %v with beta = %d", a, beta), c.read(dst), want, c.sumTolerance(s.inner))
			}
		}
	})
}

// expectSolved checks the backward error of A·X = B.
func (c *checker) expectSolved(what string, a, x, b dense, failed []bool) {
	scale := func(k int) float64 { return a.norm(k) * x.norm(k) / math.Sqrt(float64(a.rows)) }
	c.small(what, a.times(x), b, a.rows, scale, failed)
}

func checkSolveTriangular(c *checker) {
	c.each(squareShapes, func(s shape, l layout) {
		for i, batch := range []int{s.batch, 1, s.batch} {
			// 2I and a little noise, so that both triangles are well conditioned.
			noise := c.normal(batch, s.rows, s.rows)
			full := c.round(combine(0.25/math.Sqrt(float64(s.rows)), noise, 2, identity(batch, s.rows)))
			rhs := c.normal(s.batch, s.rows, s.inner)
			what := fmt.Sprintf(" with %d triangles and %s B", batch, layoutNames[i])
			b := c.output(rhs, layout(i))
			c.SolveLower(c.input(full.where(aboveDiagonal, math.NaN()), l), b)
			c.expectSolved("SolveLower"+what, full.where(aboveDiagonal, 0), c.read(b), rhs, nil)
			b = c.output(rhs, layout(i))
			c.SolveUpper(c.input(full.where(belowDiagonal, math.NaN()), l), b)
			c.expectSolved("SolveUpper"+what, full.where(belowDiagonal, 0), c.read(b), rhs, nil)
		}
	})
}
