package linalg_test

import (
	"fmt"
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
