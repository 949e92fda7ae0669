package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// With many targets, B is judged by AᵀB or by X. A row of zeros in A must hide no fault of B.
func TestManyTargetsAreCheckedAndScaled(t *testing.T) {
	const rows, cols, targets = 700, 6, 200
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		rng := seeded(3)
		a, b := gaussian(rng, rows, cols), gaussian(rng, rows, targets)
		a.SetRow(5, make([]float64, cols))
		want := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, b), 0.5)).X.Matrix(0)
		bySVD := s
		bySVD.Route = linalg.SVD
		near(t, "X", want, must(bySVD.Ridge(t.Context(), batchOf(p, a), batchOf(p, b), 0.5)).X.Matrix(0), 20*p.Epsilon())

		extreme := map[backend.Precision]int{backend.Float32: 100, backend.Float64: 1000}[p]
		for _, factor := range []float64{0, math.Ldexp(1, -extreme), math.Ldexp(1, extreme)} {
			changed := scaled(1, b)
			changeColumn(changed, 9, func(_ int, v float64) float64 { return factor * v })
			got := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, changed), 0.5)).X.Matrix(0)
			for i := range cols {
				if got.At(i, 9) != factor*want.At(i, 9) || got.At(i, 10) != want.At(i, 10) {
					t.Errorf("with a target times %g, row %d has %v", factor, i, got.RawRowView(i)[9:11])
				}
			}
		}
		for _, fault := range []float64{math.NaN(), math.Inf(1)} {
			faulty := scaled(1, b)
			faulty.Set(5, 9, fault)
			fit, _ := s.Ridge(t.Context(), batchOf(p, a, a), batchOf(p, faulty, b), 0.5)
			if !errors.Is(fit.Reports[0].Err, linalg.ErrNotFinite) {
				t.Errorf("B holds %v, and the report is %v", fault, fit.Reports[0])
			}
			near(t, fmt.Sprint("beside ", fault), fit.X.Matrix(1), want, 0)
		}
	})
}

// B is taken on trust here, so every route must survive its faults, and the second attempt must forget the first.
func TestManyTargetsOfAHardDesignAreCheckedAndScaled(t *testing.T) {
	const rows, cols, targets = 900, 20, 70
	s := newSolver(t)
	for name, sigma := range map[string][]float64{
		"ill conditioned": geometric(cols, 1e4), "beyond Cholesky": geometric(cols, 1e10),
		"deficient": geometric(cols/2, 10), "zero": {0},
	} {
		rng := seeded(4)
		a, b := plant(rng, rows, cols, sigma).Dense, gaussian(rng, rows, targets)
		a.SetRow(5, make([]float64, cols)) // which must not hide the fault in that row of B
		want := must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), 0))
		faulty, extreme := scaled(1, b), scaled(1, b)
		faulty.Set(5, 9, math.Inf(1))
		changeColumn(extreme, 9, func(_ int, v float64) float64 { return 0x1p-1000 * v })

		fit, _ := s.Ridge(t.Context(), batchOf(backend.Float64, a, a, a), batchOf(backend.Float64, faulty, b, extreme), 0)
		if !errors.Is(fit.Reports[0].Err, linalg.ErrNotFinite) || fit.Reports[1].Err != nil || fit.Reports[2].Err != nil {
			t.Fatalf("%s: %v", name, fit.Reports)
		}
		rescaled := scaled(1, fit.X.Matrix(2))
		changeColumn(rescaled, 9, func(_ int, v float64) float64 { return 0x1p1000 * v })
		near(t, name+", rescaled", rescaled, fit.X.Matrix(1), 1e-15)
		if s.Backend.SharesHostMemory() {
			near(t, name+", alone", fit.X.Matrix(1), want.X.Matrix(0), 0)
		}
	}
}
