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

// Each is rows, columns and targets. They cover lanes, single small members, thin data, and a basis for many targets.
var paddedShapes = [][3]int{{24, 6, 2}, {200, 40, 2}, {400, 3, 1}, {9000, 8, 2}, {220, 90, 2}, {220, 90, 120}, {12, 90, 2}, {70, 200, 2}}

// interleaved returns A with a column of the value before each of its own, and the matrix that picks out its own.
func interleaved(a mat.Matrix, value float64) (padded, picker *mat.Dense) {
	_, n := a.Dims()
	picker = mat.NewDense(n, 2*n, nil)
	for j := range n {
		picker.Set(j, 2*j+1, 1)
	}
	padded = product(a, picker)
	for j := range n {
		changeColumn(padded, 2*j, func(int, float64) float64 { return value })
	}
	return padded, picker
}

func TestZeroAndConstantColumnsChangeNothingElse(t *testing.T) {
	eachPrecision(t, func(t *testing.T, solver linalg.Solver, p backend.Precision) {
		for seed := range 6 * len(paddedShapes) {
			shape, variant, rng := paddedShapes[seed/6], seed%6, seeded(seed)
			m, n, condition := shape[0], shape[1], []float64{3, 1e3}[variant%2]
			r := regression{a: plant(rng, m, n, geometric(min(m, n), condition)).Dense, intercept: variant >= 2}
			if variant >= 4 {
				r.weights = geometric(m, 10)
			}
			s, b := r.solverFor(solver), batchOf(p, gaussian(rng, m, shape[2]))
			padded, picker := interleaved(r.a, []float64{0, 0, 0.1, 2024, 1e6, -0.3}[variant])
			got, want := must(s.Ridge(t.Context(), batchOf(p, padded), b, 0)), must(s.Ridge(t.Context(), batchOf(p, r.a), b, 0))

			what := fmt.Sprint(shape, variant, got.Reports[0])
			x, wantX, tolerance := got.X.Matrix(0), want.X.Matrix(0), max(50*p.Epsilon(), 1e-11)
			near(t, what, x.Slice(0, 2*n, 0, shape[2]), product(picker.T(), wantX.Slice(0, n, 0, shape[2])), tolerance)
			if r.intercept {
				near(t, what+", intercept", x.RowView(2*n), wantX.RowView(n), 100*tolerance)
			}
			if got.Reports[0].Rank != want.Reports[0].Rank {
				t.Errorf("%s, and without those columns %v", what, want.Reports[0])
			}
		}
	})
}

func TestZeroRowsOfAWideMatrixChangeNothing(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for seed, shape := range [][2]int{{4, 30}, {20, 300}, {6, 9000}, {60, 250}} {
			m, n := shape[0], shape[1]
			a := plant(seeded(seed), m, n, geometric(m, []float64{2, 500}[seed%2])).Dense
			padded, picker := interleaved(a.T(), 0)
			b, tolerance := gaussian(seeded(9), 2*m, 2), max(50*p.Epsilon(), 1e-11)
			got := must(s.Ridge(t.Context(), batchOf(p, padded.T()), batchOf(p, b), 0))
			want := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, product(picker, b)), 0))
			near(t, fmt.Sprint(shape), got.X.Matrix(0), want.X.Matrix(0), tolerance)

			inverse := must(s.Pinv(t.Context(), batchOf(p, padded)))
			wantInverse := must(s.Pinv(t.Context(), batchOf(p, a.T()))).X.Matrix(0)
			near(t, fmt.Sprint(shape, " Pinv"), inverse.X.Matrix(0), product(picker.T(), wantInverse), tolerance)
			for _, report := range []linalg.Report{got.Reports[0], inverse.Reports[0]} {
				if report.Rank != m || report.Dropped != m {
					t.Errorf("%v: %+v", shape, report)
				}
			}
		}
	})
}

func TestAMemberOfZerosLeavesOnlyTheIntercept(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for seed := range 4 * len(paddedShapes) {
			m, n, lambda := paddedShapes[seed/4][0], paddedShapes[seed/4][1], float64(seed%2)
			s.Intercept = seed%4 >= 2
			b := batchOf(p, gaussian(seeded(seed), m, 1))
			got := must(s.Ridge(t.Context(), batchOf(p, gaussian(seeded(1), m, n), mat.NewDense(m, n, nil)), b, lambda))
			x, report := mat.Col(nil, 0, got.X.Matrix(1)), got.Reports[1]
			if floats.Norm(x[:n], 1) != 0 || lambda == 0 && report.Rank != 0 {
				t.Errorf("seed %d: %v, %+v", seed, x, report)
			}
			if mean := floats.Sum(b.Float64s()) / float64(m); s.Intercept && math.Abs(x[n]-mean) > 4*p.Epsilon() {
				t.Errorf("seed %d: the intercept is %v, and the mean %v", seed, x[n], mean)
			}
		}
	})
}

// Its squares are zero, as those of a column of zeros are.
func TestAColumnWhoseSquaresUnderflowIsKept(t *testing.T) {
	const bits = 560
	s := newSolver(t)
	for seed := range 2 * len(paddedShapes) {
		m, n := paddedShapes[seed/2][0], paddedShapes[seed/2][1]
		if m < n {
			continue
		}
		s.Intercept = seed%2 == 1
		a, b := gaussian(seeded(seed), m, n), linalg.FromMatrix(gaussian(seeded(1), m, 1))
		want := must(s.Ridge(t.Context(), linalg.FromMatrix(a), b, 0)).X.Matrix(0)
		changeColumn(a, 1, func(_ int, v float64) float64 { return math.Ldexp(v, -bits) })
		got := must(s.Ridge(t.Context(), linalg.FromMatrix(a), b, 0)).X.Matrix(0)
		got.Set(1, 0, math.Ldexp(got.At(1, 0), -bits))
		near(t, fmt.Sprint("seed ", seed), got, want, 1e-12)
	}
}
