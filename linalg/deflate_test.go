package linalg_test

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// B reaches into the null directions, which the Gram matrix alone would magnify by κ².
func TestAFewNullDirections(t *testing.T) {
	const short = 96
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for seed, shape := range [][2]int{{300, short}, {short, short}, {short, 300}} {
			for _, missing := range []int{1, 4} {
				for _, lambda := range []float64{0, 1e-11} {
					if p == backend.Float32 && lambda > 0 { // under which the rounding of A is data
						continue
					}
					rng := seeded(seed)
					a := plant(rng, shape[0], shape[1], geometric(short-missing, 30))
					b := batchOf(p, gaussian(rng, shape[0], 3))
					got := must(s.Ridge(t.Context(), batchOf(p, a), b, lambda))
					what := fmt.Sprint(shape, ", ", missing, " missing, λ = ", lambda)
					report := got.Reports[0]
					estimated := 20 < report.Condition && report.Condition < 31
					if report.Route != linalg.Cholesky || report.Dropped != missing || !estimated {
						t.Errorf("%s: %+v", what, report)
					}
					near(t, what, got.X.Matrix(0), a.ridge(b.Matrix(0), lambda), 100*p.Epsilon())
				}
			}
		}
	})
}

// The targets are refined or not, by κ and their number. The most null directions are found from a pivoted factor.
func TestManyTargetsWithManyNullDirections(t *testing.T) {
	const short = 210
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for seed, c := range []struct {
			rows, cols, missing, targets int
			condition                    float64
		}{
			{500, short, 2, 300, 20}, {500, short, 28, 40, 20}, {short, 500, 28, 300, 20}, {short, 500, 18, 40, 20},
			{500, short, 50, 40, 500}, {short, 500, 50, 40, 500}, {500, short, 28, 300, 500},
		} {
			rng := seeded(seed)
			a := plant(rng, c.rows, c.cols, geometric(short-c.missing, c.condition))
			b := batchOf(p, gaussian(rng, c.rows, c.targets))
			got := must(s.Ridge(t.Context(), inAnyLayout(rng, p, a), b, 0))
			what := fmt.Sprint(c, got.Reports[0])
			deflates := s.Backend.SharesHostMemory() && c.condition < 90
			if got.Reports[0].Dropped != c.missing || deflates && got.Reports[0].Route != linalg.Cholesky {
				t.Error(what)
			}
			near(t, what, got.X.Matrix(0), a.ridge(b.Matrix(0), 0), 16*c.condition*p.Epsilon())
		}
	})
}

// Beside an intercept the dummy variables are dependent, and so are a repeated column and one of zeros.
func TestDependentFeaturesBesideAnIntercept(t *testing.T) {
	const rows, cols, levels = 200, 70, 4
	rng := seeded(2)
	r := regression{a: smallIntegers(rng, rows, cols), b: smallIntegers(rng, rows, 2), intercept: true}
	for level := range levels {
		changeColumn(r.a, level, func(i int, _ float64) float64 { return 8 * eye(levels).At(i%levels, level) })
	}
	r.a.SetCol(30, mat.Col(nil, 12, r.a))
	changeColumn(r.a, 50, func(int, float64) float64 { return 0 })
	for _, lambda := range []float64{0, 1e-9} {
		want := r.exactSolution(lambda)
		for _, p := range precisions {
			got := must(r.solverFor(newSolver(t)).Ridge(t.Context(), batchOf(p, r.a), batchOf(p, r.b), lambda))
			what := fmt.Sprint(p, ", λ = ", lambda, ", ", got.Reports[0])
			if got.Reports[0].Dropped != 3 {
				t.Error(what)
			}
			near(t, what, got.X.Matrix(0), want, 100*p.Epsilon())
		}
	}
}

// Two samples differ in one feature, whose units are so small that only its own scale shows it.
func TestNearlyRepeatedSamplesInUnevenUnits(t *testing.T) {
	for _, shape := range [][2]int{{8, 4200}, {40, 300}} {
		for _, difference := range []float64{0, 1} {
			rng := seeded(4)
			r := regression{a: smallIntegers(rng, shape[0], shape[1]), b: smallIntegers(rng, shape[0], 2)}
			r.a.SetRow(3, r.a.RawRowView(0))
			r.a.Set(3, 5, r.a.At(3, 5)+difference)
			changeColumn(r.a, 5, func(_ int, v float64) float64 { return 0x1p-45 * v })
			for _, p := range precisions {
				got := must(newSolver(t).Ridge(t.Context(), batchOf(p, r.a), batchOf(p, r.b), 0))
				what := fmt.Sprint(p, shape, ", a difference of ", difference, ", ", got.Reports[0])
				if got.Reports[0].Dropped != 1-int(difference) {
					t.Error(what)
				}
				if difference == 0 {
					near(t, what, got.X.Matrix(0), cutSolution(r.a, r.b, shape[0]-1), 100*p.Epsilon())
				} else {
					near(t, what, product(r.a, got.X.Matrix(0)), r.b, 1000*p.Epsilon())
				}
			}
		}
	}
}

// With odd sides, every other member lies at another alignment.
func TestDeflatedMembersIgnoreTheirPlace(t *testing.T) {
	s := newSolver(t)
	for n := 69; n <= 77; n += 2 {
		rng := seeded(n)
		a, b := plant(rng, n, n, geometric(n-1, 30)), batchOf(backend.Float64, gaussian(rng, n, 2))
		alone := must(s.Ridge(t.Context(), batchOf(backend.Float64, a), b, 1e-10))
		together := must(s.Ridge(t.Context(), batchOf(backend.Float64, slices.Repeat([]mat.Matrix{a}, 8)...), b, 1e-10))
		for i := range 8 {
			sameResults(t, s, fmt.Sprint("order ", n, ", member ", i), together.X.Matrix(i), alone.X.Matrix(0))
		}
	}
}
