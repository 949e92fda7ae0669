package linalg_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// The last singular value moves through the level of the noise. A factorisation that stops at
// the rank must draw the line where the SVD does, or leave the member to it.
func TestEveryRouteFindsTheSameRank(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		bySVD := s
		bySVD.Route = linalg.SVD
		for seed := range 200 {
			rng := seeded(seed)
			m, n := 3+rng.IntN(70), 3+rng.IntN(70)
			sigma := geometric(2+rng.IntN(min(m, n)-1), 10)
			if seed%25 == 0 { // so large that only a low rank goes to the pivoted QR
				m, n = m+170, n+170
			}
			sigma[len(sigma)-1] = p.Epsilon() * decades(rng, -2, 5)
			a, b := batchOf(p, plant(rng, m, n, sigma)), batchOf(p, gaussian(rng, m, 2))
			got, want := must(s.Ridge(t.Context(), a, b, 0)), must(bySVD.Ridge(t.Context(), a, b, 0))
			own, theirs := got.Reports[0], want.Reports[0]
			what := fmt.Sprintf("seed %d, %d×%d: %v against %v", seed, m, n, own, theirs)
			// Computed values that near the noise differ by about their own size.
			if last := sigma[len(sigma)-1] / p.Epsilon(); p == backend.Float64 && last > 1 && last < 200 {
				continue
			}
			if own.Rank != theirs.Rank || own.Dropped != theirs.Dropped {
				t.Fatal(what)
			}
			if theirs.Condition < 100 {
				near(t, what, got.X.Matrix(0), want.X.Matrix(0), 300*p.Epsilon())
			}
		}
	})
}

// Equations in very different units have the same exact solutions, so they must cost no digits.
func TestUnitsOfEquationsInAWideSystem(t *testing.T) {
	s := newSolver(t)
	if !s.Backend.SharesHostMemory() {
		t.Skip("only the CPU pivots on rows")
	}
	for seed := range 100 {
		rng := seeded(seed)
		m := 2 + rng.IntN(8)
		r := regression{a: gaussian(rng, m, 2*m+rng.IntN(10)), b: gaussian(rng, m, 2)}
		units := mat.NewDiagDense(m, nil)
		for i := range m {
			units.SetDiag(i, math.Ldexp(1, 14*(i%3)))
		}
		fit := must(s.Ridge(t.Context(), linalg.FromMatrix(product(units, r.a)), linalg.FromMatrix(product(units, r.b)), 0))
		near(t, fmt.Sprint("seed ", seed, ": ", fit.Reports[0]), fit.X.Matrix(0), r.exactSolution(0), 1e-12)
	}
}
