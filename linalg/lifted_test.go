package linalg_test

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// liftedPenalty is too small for any bound on the Gram matrix's rounding, but not for refinement.
func liftedPenalty(a mat.Matrix) float64 { return 4 * backend.Float64.Epsilon() * square(norm(a)) }

func TestRefinementNearTheRoundingOfTheGramMatrixMatchesExactArithmetic(t *testing.T) {
	s := newSolver(t)
	for _, shape := range [][2]int{{200, 80}, {80, 110}} {
		a, b := smoothProblem("narrow Gaussian", shape, 2)
		lambda := liftedPenalty(a)
		got := must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), lambda))
		want := regression{a: a, b: b}.exactSolution(lambda)
		tolerance := stableError(a, b, want, lambda) // for a GPU, which takes QR
		if s.Backend.SharesHostMemory() {
			tolerance /= 8
			if got.Reports[0].Route != linalg.Cholesky {
				t.Errorf("%v: %+v", shape, got.Reports[0])
			}
		}
		near(t, fmt.Sprint(shape, got.Reports[0]), got.X.Matrix(0), want, tolerance)
	}
}

// Repeated rows make a Gram matrix's errors lean one way, and with repeated columns, noise in B makes X too sensitive.
func TestMembersThatRefinementCannotServeGoOnAlone(t *testing.T) {
	const m, n = 600, 72
	s := newSolver(t)
	smooth, b := smoothProblem("narrow Gaussian", [2]int{m, n}, 1)
	plain := gaussian(seeded(1), m, n)
	var repeatedRows, repeatedColumns mat.Dense
	repeatedRows.Apply(func(i, j int, _ float64) float64 { return smooth.At(i%3, j) }, smooth)
	repeatedColumns.Apply(func(i, j int, _ float64) float64 { return plain.At(i, j%20) }, smooth)
	members, lambda := []mat.Matrix{&repeatedRows, smooth, &repeatedColumns}, liftedPenalty(smooth)
	together := must(s.Ridge(t.Context(), batchOf(backend.Float64, members...), linalg.FromMatrix(b), lambda))
	for i, a := range members {
		alone := must(s.Ridge(t.Context(), batchOf(backend.Float64, a), linalg.FromMatrix(b), lambda))
		what := fmt.Sprint("member ", i, alone.Reports[0])
		sameResults(t, s, what, together.X.Matrix(i), alone.X.Matrix(0))
		if i != 1 {
			near(t, what, alone.X.Matrix(0), regression{a: mat.DenseCopyOf(a), b: b}.exactSolution(lambda), 1e-9)
		}
	}
}

func TestRefinementWithNoPenaltyNearThatRoundingMatchesExactArithmetic(t *testing.T) {
	const condition = 2e7
	s := newSolver(t)
	for seed, shape := range [][2]int{{220, 72}, {104, 104}, {96, 120}} {
		a := plant(seeded(seed), shape[0], shape[1], geometric(min(shape[0], shape[1]), condition)).Dense
		fitted := product(a, gaussian(seeded(1), shape[1], 1))
		var b mat.Dense
		b.Augment(fitted, gaussian(seeded(2), shape[0], 1))
		got := must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(&b), 0))
		report, want := got.Reports[0], regression{a: a, b: &b}.exactSolution(0)
		if report.Dropped != 0 || s.Backend.SharesHostMemory() && report.Route != linalg.Cholesky {
			t.Errorf("%v: %+v", shape, report)
		}
		for j := range 2 {
			near(t, fmt.Sprint(shape, " target ", j), got.X.Matrix(0).ColView(j), want.ColView(j), condition*backend.Float64.Epsilon())
		}
	}
}

// Sums of constant columns round one way, which lifts their null direction. Targets that A fits would not show it.
func TestANullDirectionAmongWeakOnesIsDropped(t *testing.T) {
	const m, n = 500, 96
	s := newSolver(t)
	sigma := append(geometric(n-6, 1), 3e-6, 3e-6, 3e-6, 3e-6)
	for seed := range 16 {
		rng := seeded(seed)
		constants := mat.NewDense(m, 2, slices.Repeat([]float64{(1 + rng.Float64()) / 32, (1 + rng.Float64()) / 32}, m))
		var a mat.Dense
		a.Augment(plant(rng, m, n-2, sigma), constants)
		want := product(a.T(), gaussian(rng, m, 1))
		got := must(s.Ridge(t.Context(), linalg.FromMatrix(&a), linalg.FromMatrix(product(&a, want)), 0))
		if got.Reports[0].Dropped != 1 {
			t.Errorf("seed %d: %+v", seed, got.Reports[0])
		}
		near(t, fmt.Sprint("seed ", seed), got.X.Matrix(0), want, 1e-8)
	}
}
