package kernels

import (
	"fmt"
	"math"
	"testing"
)

// reflectedDiagonal returns Q·diag(values)·Qᵀ for a fixed reflection Q.
func reflectedDiagonal(values []float64) Matrix[float64] {
	n := len(values)
	v := gaussian[float64](seeded(), n, 1)
	squares := naiveProduct(v.T(), v).get(0, 0)
	q := func(i, j int) float64 { return identity(i, j) - 2*v.get(i, 0)*v.get(j, 0)/squares }
	scaled := guarded[float64](n, n, false, func(i, j int) float64 { return q(i, j) * values[j] })
	return naiveProduct(scaled, guarded[float64](n, n, false, q))
}

func TestSignedFactorsCountTheEigenvalues(t *testing.T) {
	withEachSet(t, func(t *testing.T) {
		for _, n := range []int{1, signedLeaf, signedLeaf + 1, 130} {
			values, positive := make([]float64, n), (n+2)/3
			for j := range values {
				values[j] = float64(1+j%5) * math.Copysign(1, 0.5-float64(j%3))
			}
			a := reflectedDiagonal(values)
			f := signedFactor{a.masked(Lower, math.NaN()), make([]float64, n)}
			f.factor(NewTeam(3))
			if f.countPositive() != positive {
				t.Errorf("order %d: %d signs are positive, not %d", n, f.countPositive(), positive)
			}
			x := gaussian[float64](seeded(), 3, n)
			b := naiveProduct(x, a).clone()
			f.solve(nil, b)
			expectNear(t, fmt.Sprint("order ", n), b, x.get, 1e-12)
		}
	})
}

func TestSolveAboveCutoff(t *testing.T) {
	const n, kept, lambda = 120, 70, 1e-6
	squares, inverses := make([]float64, n), make([]float64, n)
	for j := range squares {
		squares[j] = math.Pow(0.85, float64(j))
		if j < kept {
			inverses[j] = 1 / (squares[j] + lambda)
		}
	}
	gram, inverse := reflectedDiagonal(squares).masked(Lower, math.NaN()), reflectedDiagonal(inverses)
	plan := CutPlan{Cutoff: math.Sqrt(1.02 * squares[kept]), Lambda: lambda, Tolerance: 1e-7}
	for _, targets := range []int{1, 2, 7} {
		g := gaussian[float64](seeded(), n, targets)
		for i := 0; i < n && targets > 3; i++ { // one that is zero, and one that repeats another
			*g.At(i, 1), *g.At(i, 2) = 0, -3*g.get(i, 0)
		}
		got := withEachTeam(t, func(team *Team) Matrix[float64] {
			x := g.clone()
			outcome := SolveAboveCutoff(team, gram, x, plan, nil)
			if outcome.Rank != kept || math.Abs(square(outcome.Least)/squares[kept-1]-1) > 1e-6 {
				t.Errorf("%d targets: %+v", targets, outcome)
			}
			return x
		})
		want := naiveProduct(inverse, g)
		expectNear(t, fmt.Sprint(targets, " targets"), got, want.get, plan.Tolerance*largestEntry(want))
	}
}

func TestSolveAboveCutoffRefuses(t *testing.T) {
	const n = 60
	plan := CutPlan{Cutoff: 1, Tolerance: 1e-4}
	for name, entry := range map[string]func(i, j int) float64{
		"nothing to drop": func(i, j int) float64 { return 2 * identity(i, j) },
		"a zero pivot":    func(int, int) float64 { return 1 },
		"a tiny pivot":    func(int, int) float64 { return 1 + 1e-9 },
	} {
		gram, x := guarded[float64](n, n, false, entry), gaussian[float64](seeded(), n, 1)
		if outcome := SolveAboveCutoff(nil, gram, x, plan, nil); outcome.Rank != 0 {
			t.Errorf("%s gave %+v", name, outcome)
		}
	}
}
