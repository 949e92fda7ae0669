package linalg_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// These are ordinary data on which a cut-off relative to σ₁, or float32 arithmetic, gives a wrong number.

func TestUnitsDoNotMatter(t *testing.T) {
	var powers, sines []float64
	for x := 150.0; x <= 550; x += 20 {
		powers = append(powers, 1, x, x*x, x*x*x, math.Pow(x, 4), math.Pow(x, 5), math.Pow(x, 6))
		sines = append(sines, math.Sin(x/100))
	}
	stackedA := rowsOf(2, slices.Repeat([]float64{1e4, 0, 0, 1}, 450)...)
	stackedB := rowsOf(1, slices.Repeat([]float64{1e4, 1}, 450)...)
	for _, c := range []struct {
		name      string
		p         backend.Precision
		a, b      *mat.Dense
		lambda    float64
		want      []float64 // the first coefficients
		tolerance float64
	}{
		{
			"timestamps", backend.Float64, rowsOf(2, 1, 1700000000, 1, 1700000060, 1, 1700000120), rowsOf(1, 1, 2, 3),
			0, []float64{1 - 1700000000./60, 1. / 60}, 1e-7,
		},
		{"a penalty", backend.Float64, rowsOf(2, 1e16, 0, 0, 1), rowsOf(1, 1, 1), 1, []float64{1e-16, 0.5}, 1e-14},
		{"a penalty", backend.Float32, rowsOf(2, 1e16, 0, 0, 1), rowsOf(1, 1, 1), 1, []float64{1e-16, 0.5}, 1e-6},
		{
			"a polynomial", backend.Float64, rowsOf(7, powers...), rowsOf(1, sines...),
			1, []float64{1.787382e-4, 7.753656e-3, 4.174272e-5}, 1e-6,
		},
		{"many rows", backend.Float32, stackedA, stackedB, 0, []float64{1, 1}, 1e-6},
		{"many rows", backend.Float32, stackedA, stackedB, 1, []float64{1, 450. / 451}, 1e-6},
	} {
		for _, route := range []linalg.Route{linalg.Auto, linalg.SVD} {
			s := newSolver(t)
			s.Route = route
			a, b := batchOf(c.p, c.a), batchOf(c.p, c.b)
			single := must(s.Ridge(t.Context(), a, b, c.lambda))
			path := must(s.RidgePath(t.Context(), a, b, []float64{c.lambda, 7}, linalg.KeepAll))
			for _, x := range []linalg.Batch{single.X, path.X[0]} {
				if got := x.Float64s()[:len(c.want)]; !(worstRatio(got, c.want) <= c.tolerance) {
					t.Errorf("%s in %v by %v: got %v, want %v", c.name, c.p, route, got, c.want)
				}
			}
			if single.Reports[0].Dropped+path.Reports[0].Dropped > 0 {
				t.Errorf("%s in %v: the reports are %+v and %+v", c.name, c.p, single.Reports[0], path.Reports[0])
			}
		}
	}
}

// The target is nearly all the long column's, so an error that is small beside that is large in the last coefficient.
// The least X must not use the rounding of long columns that repeat others in place of the short ones.
func TestDerivedColumnsAreNotTiedToShortOnes(t *testing.T) {
	s := newSolver(t)
	for seed, c := range []struct {
		rows, cols       int
		condition, units float64
	}{
		{200, 90, 3e3, 1e3}, {200, 90, 1e3, 1e5}, {200, 90, 1e3, 1e7}, {90, 90, 1e3, 1e5}, {80, 100, 1e3, 1e5},
		{400, 100, 3e2, 2e3},
	} {
		rng, rank := seeded(seed), 2*c.cols/3
		sigma := mat.NewDiagDense(rank, geometric(rank, c.condition))
		measured := product(orthonormal(rng, c.rows, rank), sigma, orthonormal(rng, rank, rank))
		units := geometric(rank, c.units)
		a := mat.NewDense(c.rows, c.cols, nil)
		a.Apply(func(i, j int, _ float64) float64 {
			if j < rank {
				return units[j] * measured.At(i, j)
			}
			return 0.7*measured.At(i, j%4) + measured.At(i, j%7)
		}, a)
		b := batchOf(backend.Float32, gaussian(rng, c.rows, 2))
		got := must(s.Ridge(t.Context(), batchOf(backend.Float32, a), b, 0))
		want := must(s.Ridge(t.Context(), batchOf(backend.Float64, a), batchOf(backend.Float64, b.Matrix(0)), 0))
		near(t, fmt.Sprint(c, got.Reports[0]), got.X.Matrix(0), want.X.Matrix(0), 1e-3)
	}
}

func TestAShortColumnKeepsItsDigits(t *testing.T) {
	for _, rows := range []int{200, 30000} {
		rng := seeded(rows)
		r := regression{a: gaussian(rng, rows, 3), b: gaussian(rng, rows, 1)}
		changeColumn(r.a, 1, func(_ int, v float64) float64 { return 1e9 + 1e3*v })
		changeColumn(r.a, 2, func(int, float64) float64 { return 0.1 })
		changeColumn(r.b, 0, func(_ int, v float64) float64 { return 3000 + 1e-3*v })
		lambda := 2e-5 * float64(rows)
		fit := must(newSolver(t).Ridge(t.Context(), linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), lambda))
		near(t, fmt.Sprint(rows, " rows"), fit.X.Matrix(0), r.exactSolution(lambda), 1e-6)
	}
}

func TestLeverageNearOne(t *testing.T) {
	for p, code := range map[backend.Precision]float64{backend.Float32: 9999, backend.Float64: 99999999} {
		r := regression{a: rowsOf(1, 1, 2, 3, code), b: rowsOf(1, 1, 2, 3, 4)}
		for _, r.intercept = range []bool{false, true} {
			s := r.solverFor(newSolver(t))
			path := must(s.RidgePath(t.Context(), batchOf(p, r.a), batchOf(p, r.b), []float64{0, 1}, linalg.KeepAll))
			for l := range 2 {
				want := r.exactLeaveOneOut(float64(l))
				near(t, fmt.Sprint(r.intercept, code), path.LeaveOneOut.Matrix(0).RowView(l), want, 1e-8)
			}
		}
	}
}

// With more columns than rows, centring once for all would leak the row that is left out.
func TestLeaveOneOutRefitsTheIntercept(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		s.Intercept = true
		a, b := batchOf(p, rowsOf(4, 1, 0, 2, 1, 0, 3, 1, 1, 2, 1, 0, 4)), batchOf(p, rowsOf(1, 1, 2, 4))
		path := must(s.RidgePath(t.Context(), a, b, []float64{1e-6, 1, 100}, linalg.KeepBest))
		near(t, "leave-one-out", path.LeaveOneOut.Matrix(0), rowsOf(1, 3.383636, 3.364693, 3.472029), 2e-7)
		near(t, "X", path.X[0].Matrix(0), scaled(1.0/49, rowsOf(1, 8, 10, -17.5, 25.5, 59.5)), 20*p.Epsilon())
	})
}

// The noise is a few units in the last place of the mean, so that only λ = 0 may take it for rounding.
func TestARealPenaltyKeepsWhatLooksLikeRounding(t *testing.T) {
	const p = backend.Float32
	rng := seeded(11)
	a := gaussian(rng, 40, 12)
	a.Apply(func(_, _ int, v float64) float64 { return 4e6 + v }, a)
	r := regression{a: batchOf(p, a).Matrix(0), b: batchOf(p, gaussian(rng, 40, 2)).Matrix(0)}
	smooth := regression{a: gaussian(rng, 40, 1), b: r.b}.asKernel(func(x, y []float64) float64 {
		return float64(float32(math.Exp(-(x[0] - y[0]) * (x[0] - y[0]))))
	})
	centred := r
	centred.intercept = true
	for name, c := range map[string]struct {
		regression
		lambda float64
	}{"plain": {r, 1}, "with an intercept": {centred, 1e-3}, "a kernel": {smooth, 1e-4}} {
		s, a, b := c.solverFor(newSolver(t)), batchOf(p, c.a), batchOf(p, c.b)
		want, lambdas := c.exactSolution(c.lambda), []float64{0, c.lambda}
		near(t, name+": Ridge", must(s.Ridge(t.Context(), a, b, c.lambda)).X.Matrix(0), want, 1e-6)
		path := must(s.RidgePath(t.Context(), a, b, lambdas, linalg.KeepAll))
		if path.Reports[0].Dropped == 0 {
			t.Errorf("%s: nothing was dropped at λ = 0", name)
		}
		near(t, name+": at 0", path.X[0].Matrix(0), must(s.Ridge(t.Context(), a, b, 0)).X.Matrix(0), 1e-6)
		near(t, name+": RidgePath", path.X[1].Matrix(0), want, 1e-6)
		near(t, name+": leave-one-out", path.LeaveOneOut.Matrix(0).RowView(1).T(), c.exactLeaveOneOut(c.lambda), 1e-6)
		best := must(s.RidgePath(t.Context(), a, b, lambdas, linalg.KeepBestPerTarget))
		for j, l := range best.Best[0] {
			near(t, name+": the best", best.X[0].Matrix(0).ColView(j), path.X[l].Matrix(0).ColView(j), 1e-6)
			if errors := path.LeaveOneOut.Matrix(0); errors.At(l, j) > errors.At(1-l, j) {
				t.Errorf("%s: target %d has the worse penalty", name, j)
			}
		}
		s.Route = linalg.SVD
		near(t, name+": RidgePerTarget", must(s.RidgePerTarget(t.Context(), a, b, lambdas)).X.Matrix(0).ColView(1),
			want.ColView(1), 1e-6)
	}
}

func TestKernelsThatAreNotQuiteKernels(t *testing.T) {
	s, rng := newSolver(t), seeded(12)
	s.Kernel = true
	features, b := plant(rng, 12, 3, []float64{3, 2, 1}), gaussian(rng, 12, 2)
	k := product(features, features.T())
	solve := func(k mat.Matrix, lambda float64) (linalg.Solution, error) {
		return s.Ridge(t.Context(), linalg.FromMatrix(k), linalg.FromMatrix(b), lambda)
	}
	semidefinite := must(solve(k, 0))
	known := planted{u: features.u, v: features.u, sigma: []float64{9, 4, 1}}
	near(t, "K⁺B", semidefinite.X.Matrix(0), known.ridge(b, 0), 1e-13)
	if semidefinite.Reports[0].Dropped != 9 {
		t.Errorf("the report is %+v", semidefinite.Reports[0])
	}
	indefinite := regression{a: minus(k, scaled(2, eye(12))), b: b, kernel: true}
	checkExactly(t, s, backend.Float64, "indefinite", indefinite, []float64{0, 0.5})
	near(t, "nearly symmetric", must(solve(minus(k, scaled(1e-8, gaussian(rng, 12, 12))), 1)).X.Matrix(0),
		must(solve(k, 1)).X.Matrix(0), 1e-6)
	k.Set(2, 5, 1)
	if _, err := solve(k, 1); err == nil || !strings.Contains(err.Error(), "(2, 5)") {
		t.Errorf("an asymmetric kernel gave %v", err)
	}
}

// The factorisation that stops at the rank is the only one to report the route QR with directions dropped.
func TestLowRankNeedsNoSVD(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for _, shape := range [][2]int{{400, 200}, {200, 400}, {200, 200}} {
			rng := seeded(13)
			a, b := plant(rng, shape[0], shape[1], geometric(40, 5)), gaussian(rng, shape[0], 5)
			fit := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, b), 0))
			near(t, "Ridge", fit.X.Matrix(0), a.ridge(b, 0), 200*p.Epsilon())
			inverse := must(s.Pinv(t.Context(), batchOf(p, a)))
			near(t, "Pinv", inverse.X.Matrix(0), a.ridge(eye(shape[0]), 0), 200*p.Epsilon())
			for _, report := range []linalg.Report{fit.Reports[0], inverse.Reports[0]} {
				if report.Route != linalg.QR || report.Rank != 40 || report.Dropped != 160 {
					t.Errorf("%v: the report is %+v", shape, report)
				}
			}
		}
	})
}

// Equal terms round the same way each time, which is the worst case for a long sum.
func TestAMillionFloat32Rows(t *testing.T) {
	const rows = 1_000_000
	a, b := gaussian(seeded(16), rows, 2), mat.NewDense(rows, 1, nil)
	changeColumn(a, 0, func(int, float64) float64 { return 1.1 })
	changeColumn(b, 0, func(i int, _ float64) float64 { return 3.3 - a.At(i, 1) })
	s, storedA, storedB := newSolver(t), batchOf(backend.Float32, a), batchOf(backend.Float32, b)
	near(t, "Ridge", must(s.Ridge(t.Context(), storedA, storedB, 0)).X.Matrix(0), rowsOf(1, 3, -1), 1e-5)
	path := must(s.RidgePath(t.Context(), storedA, storedB, []float64{0}, linalg.KeepAll))
	near(t, "RidgePath", path.X[0].Matrix(0), rowsOf(1, 3, -1), 1e-5)
}

// A few samples of far greater weight act as constraints. They may cost half the digits of the ratio.
func TestWildlyUnevenWeights(t *testing.T) {
	for _, shape := range [][2]int{{14, 5}, {6, 9}} {
		for _, heavy := range []float64{1e8, 1e16} {
			rng := seeded(17)
			r := regression{a: gaussian(rng, shape[0], shape[1]), b: gaussian(rng, shape[0], 2)}
			r.weights = geometric(shape[0], 2)
			r.weights[2], r.weights[4] = heavy, heavy
			for _, r.intercept = range []bool{false, true} {
				s, a, b := r.solverFor(newSolver(t)), linalg.FromMatrix(r.a), linalg.FromMatrix(r.b)
				want, tolerance := r.exactSolution(0.1), 10*backend.Float64.Epsilon()*math.Sqrt(heavy)
				near(t, "Ridge", must(s.Ridge(t.Context(), a, b, 0.1)).X.Matrix(0), want, tolerance)
				path := must(s.RidgePath(t.Context(), a, b, []float64{0.1}, linalg.KeepAll))
				near(t, "RidgePath", path.X[0].Matrix(0), want, tolerance)
				near(t, "leave-one-out", path.LeaveOneOut.Matrix(0), r.exactLeaveOneOut(0.1), 10*tolerance)
			}
		}
	}
}

// Each coefficient is weighed by its column's size, so those of the long columns count too.
func TestIllConditionedWideSystemsNeedNoSVD(t *testing.T) {
	s := newSolver(t)
	const m, n = 7, 30
	ones := linalg.FromSlice(slices.Repeat([]float64{1}, m), 1, m, 1)
	s.Weights = &ones // these keep a small problem on the routes
	for seed := range 40 {
		rng := seeded(seed)
		condition, sizes := decades(rng, 8, 11), slices.Repeat([]float64{1}, n)
		if seed%2 == 0 { // the units alone make the condition
			sizes[0], sizes[1], condition = condition/10, decades(rng, 3, 7), 10
		}
		units := mat.NewDiagDense(n, sizes)
		a := product(plant(rng, m, n, geometric(m, condition)), units)
		r, lambda := regression{a: a, b: gaussian(rng, m, 2)}, []float64{1e-60, 1e-20, 1e-17}[seed%3]
		fit := must(s.Ridge(t.Context(), linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), lambda))
		what := fmt.Sprint("seed ", seed, ": ", fit.Reports[0])
		if fit.Reports[0].Route != linalg.QR {
			t.Error(what)
		}
		eps, x, want := backend.Float64.Epsilon(), fit.X.Matrix(0), r.exactSolution(lambda)
		near(t, what, product(units, x), product(units, want), 20*eps*condition)
		if miss := norm(product(a, minus(x, want))); miss > 10*eps*norm(a)*norm(want) {
			t.Errorf("%s: the fitted values are off by %.1f·ε·|A||X|", what, miss/eps/norm(a)/norm(want))
		}
	}
}
