package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// gaussianKernel returns that of n random points in three dimensions.
func gaussianKernel(seed, n int) *mat.Dense {
	points, k := gaussian(seeded(seed), n, 3), mat.NewDense(n, n, nil)
	k.Apply(func(i, j int, _ float64) float64 {
		return math.Exp(-square(floats.Distance(points.RawRowView(i), points.RawRowView(j), 2)) / 2)
	}, k)
	return k
}

// A CPU solves these in one primitive, and the SVD route by their eigenvalues.
func TestBatchesOfSmallKernels(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		s.Kernel = true
		for seed, shape := range [][2]int{{1, 1}, {5, 2}, {17, 14}, {40, 1}, {64, 3}} {
			n, lambda := shape[0], []float64{0.01, 0}[seed%2]
			var kernels, targets []mat.Matrix
			for member := range 11 {
				kernels, targets = append(kernels, gaussianKernel(member, n)), append(targets, gaussian(seeded(member), n, shape[1]))
			}
			kernels[2], kernels[3] = scaled(-1, kernels[2]), scaled(1e-25, kernels[3])
			column := smallIntegers(seeded(1), n, 1)
			kernels[4] = product(column, column.T())

			s.Route = linalg.Auto
			got := must(s.Ridge(t.Context(), batchOf(p, kernels...), batchOf(p, targets...), lambda))
			alone := must(s.Ridge(t.Context(), batchOf(p, kernels[9]), batchOf(p, targets[9]), lambda))
			if s.Backend.SharesHostMemory() && !mat.Equal(alone.X.Matrix(0), got.X.Matrix(9)) {
				t.Errorf("%v: a member depends on its neighbours", shape)
			}
			s.Route = linalg.SVD
			want := must(s.Ridge(t.Context(), batchOf(p, kernels...), batchOf(p, targets...), lambda))
			for i, report := range got.Reports {
				what, condition := fmt.Sprint(shape, i, report, want.Reports[i]), want.Reports[i].Condition
				near(t, what, got.X.Matrix(i), want.X.Matrix(i), max(2*p.Epsilon(), 50*backend.Float64.Epsilon()*condition))
				if share := report.Condition / condition; report.Rank != want.Reports[i].Rank || share < 0.2 || share > 1.01 {
					t.Error(what)
				}
			}
		}
	})
}

func TestASmallKernelFailsAlone(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		const n = 7
		s.Kernel = true
		lopsided, unread, b := gaussianKernel(1, n), gaussianKernel(2, n), gaussian(seeded(1), n, 1)
		lopsided.Set(1, 5, lopsided.At(1, 5)+0.01)
		unread.Set(0, n-1, math.NaN())
		got, err := s.Ridge(t.Context(), batchOf(p, lopsided, gaussianKernel(3, n), unread, lopsided.T()), batchOf(p, b), 1)
		for _, i := range []int{0, 3} {
			if fault := got.Reports[i].Err; fault == nil || !strings.Contains(fault.Error(), "not symmetric") {
				t.Errorf("member %d: %v", i, fault)
			}
		}
		if err == nil || got.Reports[1].Err != nil || !errors.Is(got.Reports[2].Err, linalg.ErrNotFinite) {
			t.Errorf("%v: %+v", err, got.Reports)
		}
	})
}

// A CPU factors the first two in float32. The last penalty is too small for that.
func TestALargeKernelKeepsItsDigits(t *testing.T) {
	const n = 1400
	k, b := gaussianKernel(1, n), gaussian(seeded(2), n, 3)
	changeColumn(b, 1, func(_ int, v float64) float64 { return 1e-25 * v })
	changeColumn(b, 2, func(int, float64) float64 { return 0 })
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		s.Kernel = true
		design, targets := batchOf(p, k), batchOf(p, b)
		for _, lambda := range []float64{1, 2e-3, 1e-4} {
			s.Route, s.Intercept = linalg.Auto, lambda == 1
			got := must(s.Ridge(t.Context(), design, targets, lambda))
			s.Route = linalg.Cholesky
			want := must(s.Ridge(t.Context(), design, targets, lambda))
			tolerance := max(p.Epsilon(), 10*backend.Float64.Epsilon()*want.Reports[0].Condition)
			for j := range 3 {
				near(t, fmt.Sprint(lambda, j), got.X.Matrix(0).ColView(j), want.X.Matrix(0).ColView(j), tolerance)
			}
		}
	})
}
