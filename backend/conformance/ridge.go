package conformance

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

const fusedPenalty = 0.5

// ridgePlan solves every member, and refines those whose κ is above the bound.
func ridgePlan(refineAbove float64) backend.RidgePlan {
	return backend.RidgePlan{Lambda: fusedPenalty, RefineAbove: refineAbove, GiveUpAbove: 1e6, Contraction: 1e-15}
}

// ridgeShapes have their targets as the third dimension. With none, X is the solution for B = I.
var ridgeShapes = []shape{
	{1, 1, 1, 1}, {70, 8, 4, 1}, {3, 3, 9, 2}, {5, 7, 7, 3}, {3, 8, 30, 1}, {2, 200, 5, 2}, {3, 40, 13, 5}, {2, 20, 45, 1},
	{3, 4, 6, 0}, {3, 9, 6, 0}, {2, 30, 12, 0},
}

func checkFusedRidge(c *checker) {
	verify := func(a dense, targets int, l layout, refineAbove float64, bad ...int) {
		b, given := identity(a.batch, a.rows), backend.Matrix{}
		if targets > 0 {
			b = c.normal(a.batch, a.rows, targets)
			given = c.input(b, l.next())
		}
		room := c.New(c.precision, a.batch, a.cols, b.cols)
		estimates := c.FusedRidge(room, c.input(a, l), given, backend.Float64, ridgePlan(refineAbove))
		failed := make([]bool, a.batch)
		for k, e := range estimates {
			failed[k] = !(e.Smallest > 0)
			if !failed[k] {
				c.expectEstimate(e, a.norm(k))
			}
		}
		c.expectFailures(failed, a.batch, bad...)
		x := c.read(room)
		left := combine(1, a.t().times(a.times(x)), fusedPenalty, x)
		scale := func(k int) float64 { return (a.norm(k)*a.norm(k)+fusedPenalty)*x.norm(k) + a.norm(k)*b.norm(k) }
		c.small("(AᵀA + λI)·X − AᵀB", left, a.t().times(b), max(a.rows, a.cols), scale, failed)
	}
	for _, refineAbove := range []float64{1e6, 0.5} {
		c.each(ridgeShapes, func(s shape, l layout) { verify(c.normal(s.batch, s.rows, s.cols), s.inner, l, refineAbove) })
	}
	c.each(mixedShapes, func(s shape, l layout) { verify(spoilt(c.normal(s.batch, s.rows, s.cols)), s.inner, l, 1e6, 1, 4) })
}

// expectEstimate checks what follows from |A|_F alone.
func (c *checker) expectEstimate(e backend.RidgeEstimate, norm float64) {
	const slack = 1 + 1e-12
	squares := norm * norm
	c.expect(math.Abs(e.Squares-squares) <= (slack-1)*squares, "|A|_F² is %v, not %v", e.Squares, squares)
	c.expect(fusedPenalty <= slack*e.Smallest*e.Smallest, "the least singular value is %v, below √λ", e.Smallest)
	c.expect(0 < e.Largest && e.Largest*e.Largest <= slack*(squares+fusedPenalty),
		"the largest singular value is %v, and |A|_F is %v", e.Largest, norm)
}

func ridgeProblem(s *backend.Scope, precision backend.Precision, size shape) primitive {
	a := gaussian(s, precision, size.batch, size.rows, size.cols)
	b := gaussian(s, precision, size.batch, size.rows, size.inner)
	return func(s *backend.Scope) func() float64 {
		x := s.New(precision, size.batch, size.cols, size.inner)
		s.JudgeFusedRidge(x, a, b, backend.Float64, ridgePlan(1e6), func(int, []backend.RidgeEstimate) {})
		return func() float64 {
			left := s.Product(a.T(), s.Product(a, x))
			s.Add(left, 1, left, fusedPenalty, x)
			return misfit(s, left, s.Product(a.T(), b), b, size.rows)
		}
	}
}
