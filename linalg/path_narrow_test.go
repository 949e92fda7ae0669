package linalg_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// worstScore returns the greatest relative difference between the scores of float32 data and of the same numbers in float64.
func worstScore(t *testing.T, s linalg.Solver, r regression, lambdas []float64) (worst float64) {
	t.Helper()
	s = r.solverFor(s)
	a, b := batchOf(backend.Float32, r.a), batchOf(backend.Float32, r.b)
	got := must(s.RidgePath(t.Context(), a, b, lambdas, linalg.KeepBest))
	want := must(s.RidgePath(t.Context(), linalg.FromMatrix(a.Matrix(0)), linalg.FromMatrix(b.Matrix(0)), lambdas, linalg.KeepBest))
	for _, pair := range [][2]linalg.Batch{{got.LeaveOneOut, want.LeaveOneOut}, {got.GCV, want.GCV}} {
		for _, ratio := range floats.DivTo(pair[0].Float64s(), pair[0].Float64s(), pair[1].Float64s()) {
			worst = max(worst, math.Abs(ratio-1))
		}
	}
	return worst
}

// Each score counts by itself. The hazards lie in the last target, and so in the last tile.
func TestFloat32ScoresOfManyTargetsKeepTheirDigits(t *testing.T) {
	s := newSolver(t)
	if !s.Backend.SharesHostMemory() {
		t.Skip("only a CPU chooses a precision for each tile of scores")
	}
	const targets = 130
	for name, c := range map[string]struct {
		a           *mat.Dense
		noise, size float64 // of the last target
	}{
		"tall":         {plant(seeded(1), 700, 50, geometric(50, 1e3)).Dense, 1, 1},
		"wide":         {plant(seeded(2), 260, 300, geometric(260, 1e3)).Dense, 1, 1},
		"a close fit":  {plant(seeded(3), 300, 40, geometric(40, 3)).Dense, 1e-4, 1},
		"rare levels":  {rareLevels(seeded(4), 400, 40, 10), 1, 1},
		"tiny X":       {scaled(1e18, plant(seeded(5), 300, 40, geometric(40, 1e2)).Dense), 1, 1e-24},
		"tiny entries": {scaled(1e-15, plant(seeded(6), 300, 40, geometric(40, 1e2)).Dense), 1, 1},
	} {
		m, n := c.a.Dims()
		rng, size := seeded(m), norm(c.a)
		signal := product(c.a, scaled(math.Sqrt(float64(m))/size, gaussian(rng, n, targets)))
		b := gaussian(rng, m, targets)
		b.Apply(func(i, j int, noise float64) float64 {
			return choose(j < targets-1, signal.At(i, j)+noise, c.size*(signal.At(i, j)+c.noise*noise))
		}, b)
		lambdas := floats.LogSpan(make([]float64, 17), 1e-10*size*size, size*size)
		for _, r := range everyFrame(rng, regression{a: c.a, b: b}) {
			if worst := worstScore(t, s, r, lambdas); !(worst <= 10*backend.Float32.Epsilon()) {
				t.Errorf("%s, %v: a score is off by %.1e", name, r, worst)
			}
		}
	}
}

func TestFloat32ScoresAreIndependentOfTheThreads(t *testing.T) {
	one, many := openSolver(t, backend.Options{Threads: 1}), openSolver(t, backend.Options{Threads: 5})
	one.Intercept, many.Intercept = true, true
	for _, shape := range [][3]int{{1500, 40, 20}, {300, 400, 150}} {
		a := batchOf(backend.Float32, gaussian(seeded(1), shape[0], shape[1]))
		b := batchOf(backend.Float32, gaussian(seeded(2), shape[0], shape[2]))
		want := must(one.RidgePath(t.Context(), a, b, geometric(12, 1e3), linalg.KeepBest))
		got := must(many.RidgePath(t.Context(), a, b, geometric(12, 1e3), linalg.KeepBest))
		sameResults(t, one, fmt.Sprint(shape), got.LeaveOneOut.Matrix(0), want.LeaveOneOut.Matrix(0))
	}
}
