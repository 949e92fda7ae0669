package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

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
			// It is set against a batch as long, since that length chooses a GPU's routines.
			sound := must(s.Ridge(t.Context(), batchOf(p, a, a), batchOf(p, b, b), 0.5))
			near(t, fmt.Sprint("beside ", fault), fit.X.Matrix(1), sound.X.Matrix(1), 0)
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

// The counts lie on both sides of the limits of the fused primitives, and of the operator.
func TestSmallDeficientMembersWithManyTargets(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for seed, shape := range [][2]int{{3, 3}, {12, 4}, {8, 20}, {24, 24}, {70, 18}} {
			rng, short := seeded(seed), min(shape[0], shape[1])
			var designs []planted
			var members []mat.Matrix
			for _, rank := range []int{1, short, short / 2, short - 1, 2} {
				designs = append(designs, plant(rng, shape[0], shape[1], geometric(rank, 5)))
				members = append(members, designs[len(members)])
			}
			for _, targets := range []int{33, 70, 130, 400} {
				b := gaussian(rng, shape[0], targets)
				got := must(s.Ridge(t.Context(), batchOf(p, members...), batchOf(p, b), 0))
				for i, a := range designs {
					what := fmt.Sprint(shape, " of rank ", len(a.sigma), ", ", targets, " targets")
					if got.Reports[i].Rank != len(a.sigma) {
						t.Errorf("%s: %+v", what, got.Reports[i])
					}
					near(t, what, got.X.Matrix(i), a.ridge(b, 0), 100*p.Epsilon())
					alone := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, b), 0))
					sameResults(t, s, what, got.X.Matrix(i), alone.X.Matrix(0))
				}
			}
		}
	})
}

func TestSmallMembersWithAPenaltyForEachTarget(t *testing.T) {
	eachPrecision(t, func(t *testing.T, solver linalg.Solver, p backend.Precision) {
		const members, m, n = 7, 20, 6
		lambdas := []float64{3, 0, 0.1, 3, 3, 0}
		var designs, targets []mat.Matrix
		for seed := range members {
			a, b := gaussian(seeded(seed), m, n), gaussian(seeded(seed+members), m, len(lambdas))
			switch seed {
			case 2:
				a.SetCol(1, mat.Col(nil, 0, a))
			case 4:
				b.Set(5, 3, math.Inf(1))
			}
			designs, targets = append(designs, a), append(targets, b)
		}
		for name, s := range map[string]linalg.Solver{"plain": solver, "intercept": {Backend: solver.Backend, Intercept: true}} {
			got, _ := s.RidgePerTarget(t.Context(), batchOf(p, designs...), batchOf(p, targets...), lambdas)
			s.Route = linalg.SVD
			want, _ := s.RidgePerTarget(t.Context(), batchOf(p, designs...), batchOf(p, targets...), lambdas)
			for i, report := range got.Reports {
				what, x := fmt.Sprint(name, i, report), got.X.Matrix(i)
				if fmt.Sprint(report.Err, report.Rank) != fmt.Sprint(want.Reports[i].Err, want.Reports[i].Rank) {
					t.Errorf("%s, and by the SVD %v", what, want.Reports[i])
				}
				if i != 4 {
					near(t, what, x, want.X.Matrix(i), 50*p.Epsilon())
				} else if !math.IsNaN(x.At(0, 1)) {
					t.Errorf("%s has the finite X %v", what, mat.Formatted(x))
				}
			}
		}
	})
}

// A common offset gives these a κ of about 250. Only a target along that direction shows it in the normal equations.
func TestManyTargetsOfDataWithALargeMeanKeepTheirDigits(t *testing.T) {
	const long, short, targets = 900, 400, 70
	s := newSolver(t)
	byQR := s
	byQR.Route = linalg.QR
	for _, shape := range [][2]int{{long, short}, {short, long}} {
		m, n := shape[0], shape[1]
		a := gaussian(seeded(1), m, n)
		a.Apply(func(_, _ int, v float64) float64 { return v + 4.2 }, a)
		for _, lastIsStrong := range []bool{false, true} {
			b := gaussian(seeded(2), m, targets)
			for i := 0; i < m && lastIsStrong; i++ {
				b.Set(i, targets-1, mat.Sum(a.RowView(i)))
			}
			got := must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), 0))
			want := must(byQR.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), 0)).X.Matrix(0)
			for j := range targets {
				near(t, fmt.Sprint(shape, got.Reports, " target ", j), got.X.Matrix(0).ColView(j), want.ColView(j), 1e-12)
			}
			if !lastIsStrong && got.Reports[0].Route != linalg.Cholesky {
				t.Errorf("%v: %+v", shape, got.Reports[0])
			}
		}
	}
}
