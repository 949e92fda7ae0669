package linalg_test

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// Under a penalty, one small value differs little from many equal ones, and an iteration can overlook it.
func TestACutoffFindsOneValueBesideAPenalty(t *testing.T) {
	const cutoff, small, lambda = 0.1, 0.09, 0.4
	for _, c := range []struct{ rows, cols, draws int }{{30, 10, 20}, {100, 60, 20}, {200, 170, 4}, {170, 200, 4}} {
		s, rng := newSolver(t), seeded(c.rows)
		s.Cutoff = cutoff
		sigma := slices.Repeat([]float64{1}, min(c.rows, c.cols))
		sigma[len(sigma)-1] = small
		for range c.draws {
			a, b := plant(rng, c.rows, c.cols, sigma), gaussian(rng, c.rows, 1)
			fit := must(s.Ridge(t.Context(), batchOf(backend.Float64, a), linalg.FromMatrix(b), lambda))
			a.sigma = append(slices.Clone(sigma[:len(sigma)-1]), 0)
			near(t, "X", fit.X.Matrix(0), a.ridge(b, lambda), 1e-12)
		}
	}
}

func TestAPenaltyFarAboveAHarmlessCutoffKeepsCholesky(t *testing.T) {
	s, rng := newSolver(t), seeded(1)
	s.Cutoff = 1e-6
	a, b := plant(rng, 300, 170, geometric(170, 10)), gaussian(rng, 300, 1)
	fit := must(s.Ridge(t.Context(), linalg.FromMatrix(mat.DenseCopyOf(a)), linalg.FromMatrix(b), 3))
	near(t, "X", fit.X.Matrix(0), a.ridge(b, 3), 1e-12)
	if fit.Reports[0].Route != linalg.Cholesky {
		t.Errorf("the report is %v", fit.Reports[0])
	}
}
