package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// everyFrame returns r as it is, with an intercept, with weights of which some are zero, and with both.
func everyFrame(rng *rand.Rand, r regression) []regression {
	m, _ := r.a.Dims()
	weights := make([]float64, m)
	for i := range weights {
		weights[i] = choose(i%5 == 0 && m > 4, 0, 0.25+2*rng.Float64())
	}
	centred, weighted := r, r
	centred.intercept, weighted.weights = true, weights
	both := weighted
	both.intercept = true
	return []regression{r, centred, weighted, both}
}

func rbf(x, y []float64) float64 { return math.Exp(-math.Pow(floats.Distance(x, y, 2), 2) / 4) }

func (r regression) String() string {
	m, n := r.a.Dims()
	_, k := r.b.Dims()
	return fmt.Sprintf("%d×%d, %d targets, intercept %v, weights %v, kernel %v", m, n, k, r.intercept, r.weights != nil, r.kernel)
}

func TestSmallPathsEqualExactRefits(t *testing.T) {
	s, rng, lambdas := newSolver(t), seeded(1), []float64{2, 0.05, 300}
	for _, shape := range [][2]int{{2, 1}, {9, 1}, {12, 4}, {6, 5}, {5, 9}} {
		plain := regression{a: gaussian(rng, shape[0], shape[1]), b: gaussian(rng, shape[0], 2)}
		for _, r := range slices.Concat(everyFrame(rng, plain), everyFrame(rng, plain.asKernel(rbf))) {
			path := must(r.solverFor(s).RidgePath(t.Context(), linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), lambdas, linalg.KeepAll))
			for l, lambda := range lambdas {
				near(t, r.String(), path.X[l].Matrix(0), r.exactSolution(lambda), 1e-12)
				near(t, r.String(), path.LeaveOneOut.Matrix(0).RowView(l).T(), r.exactLeaveOneOut(lambda), 1e-12)
			}
		}
	}
}

// samePath compares the default route with the SVD, which shares no step with it, and returns the former's report.
func samePath(t *testing.T, s linalg.Solver, r regression, a, b linalg.Batch, lambdas []float64, keep linalg.Keep, tolerance float64,
) linalg.Report {
	t.Helper()
	s = r.solverFor(s)
	got := must(s.RidgePath(t.Context(), a, b, lambdas, keep))
	s.Route = linalg.SVD
	want := must(s.RidgePath(t.Context(), a, b, lambdas, keep))
	near(t, r.String()+": leave-one-out", got.LeaveOneOut.Matrix(0), want.LeaveOneOut.Matrix(0), tolerance)
	near(t, r.String()+": GCV", got.GCV.Matrix(0), want.GCV.Matrix(0), tolerance)
	for l := range want.X {
		near(t, fmt.Sprint(r, ": X ", l), got.X[l].Matrix(0), want.X[l].Matrix(0), tolerance)
	}
	if !slices.Equal(got.Best[0], want.Best[0]) {
		t.Errorf("%v: the best penalties are %v, not %v", r, got.Best[0], want.Best[0])
	}
	if r.weights == nil && want.Reports[0].Dropped == 0 && !(got.Reports[0].Condition <= 1.001*want.Reports[0].Condition &&
		got.Reports[0].Condition >= 0.7*want.Reports[0].Condition) {
		t.Errorf("%v: the report is %+v, and the SVD's %+v", r, got.Reports[0], want.Reports[0])
	}
	return got.Reports[0]
}

// The shapes cross the limits of lanes, bands, pieces, tiles and panels.
func TestPathsOfEveryShapeAndLayout(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		rng := seeded(2)
		for i, shape := range [][4]int{
			{100, 31, 1, 5}, {130, 34, 40, 17}, {9000, 5, 3, 18}, {2500, 40, 2, 7}, {1100, 40, 35, 33},
			{20, 300, 70, 9}, {200, 260, 2, 3}, {33, 32, 1, 40}, {70, 3, 2000, 2},
		} {
			m, n := shape[0], shape[1]
			plain := regression{a: gaussian(rng, m, n), b: gaussian(rng, m, shape[2])}
			plain.b.Add(plain.b, product(plain.a, scaled(0.1, gaussian(rng, n, shape[2]))))
			problems := everyFrame(rng, plain)
			if m <= 200 {
				problems = append(problems, everyFrame(rng, regression{a: gaussian(rng, m, 3), b: plain.b}.asKernel(rbf))...)
			}
			for j, r := range problems {
				a, b := batchOf(p, r.a), batchOf(p, r.b)
				if (i+j)%2 == 0 {
					a, b = batchOf(p, r.a.T()).T(), batchOf(p, r.b.T()).T()
				}
				keep := []linalg.Keep{linalg.KeepAll, linalg.KeepBest, linalg.KeepBestPerTarget}[(i+j)%3]
				lambdas := floats.LogSpan(make([]float64, shape[3]), 1e3, 0.1)
				report := samePath(t, s, r, a, b, lambdas, keep, max(2e-11, 200*p.Epsilon()))
				if s.Backend.SharesHostMemory() && report.Route != linalg.Cholesky {
					t.Errorf("%v took the slow route", r)
				}
			}
		}
	})
}

// Wide members that lose more than a million ε are looked at again between their reduction and its use.
func TestIllConditionedWidePaths(t *testing.T) {
	rng := seeded(3)
	r := regression{a: plant(rng, 120, 150, geometric(120, 1e4)).Dense, b: gaussian(rng, 120, 2)}
	lambdas := []float64{1e-12, 1e-4, 1}
	report := samePath(t, newSolver(t), r, linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), lambdas, linalg.KeepAll, 1e-7)
	if report.Route != linalg.Cholesky {
		t.Errorf("even columns took the slow route")
	}
	r.a = gaussian(rng, 120, 150)
	changeColumn(r.a, 7, func(_ int, v float64) float64 { return 1e4 * v })
	samePath(t, newSolver(t), r, linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), lambdas, linalg.KeepAll, 1e-11)
}

func TestPathsOfDummyVariablesUnderTinyPenalties(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		lambdas := floats.LogSpan(make([]float64, 7), 1e-6, 1e6)
		for _, shape := range [][2]int{{200, 12}, {3000, 30}} {
			for _, orders := range []float64{0, 4} {
				m, n := shape[0], shape[1]
				a, units := gaussian(seeded(4), m, n), geometric(n, math.Pow(10, -orders))
				a.Apply(func(i, j int, v float64) float64 { return choose(j < 4, choose(i%4 == j, 1, 0), (v+1)*units[j]) }, a)
				r := regression{a: a, b: gaussian(seeded(5), m, 2), intercept: true}
				changeColumn(r.b, 0, func(i int, v float64) float64 { return v + a.At(i, 0) })
				for _, keep := range []linalg.Keep{linalg.KeepAll, linalg.KeepBest, linalg.KeepBestPerTarget} {
					const whereOnlyLambdaLifts = 1e-7 // as docs/solvers.md promises of X
					tolerance := max(choose(keep == linalg.KeepAll, whereOnlyLambdaLifts, 1e-10), 4*p.Epsilon())
					report := samePath(t, s, r, batchOf(p, r.a), batchOf(p, r.b), lambdas, keep, tolerance)
					if s.Backend.SharesHostMemory() && keep != linalg.KeepAll && report.Route != linalg.Cholesky {
						t.Errorf("%v in units 1e%g apart took the slow route", r, orders)
					}
				}
			}
		}
	})
}

// rareLevels returns a table whose first columns are dummy variables, of which so many have one sample each.
func rareLevels(rng *rand.Rand, rows, cols, rare int) *mat.Dense {
	const common = 3
	a := gaussian(rng, rows, cols)
	a.Apply(func(i, j int, v float64) float64 {
		level := choose(i%3 == 1 && i/3 < rare, float64(common+i/3), float64(i/2%common))
		return choose(j < common+rare, choose(float64(j) == level, 1, 0), 30*(v+1))
	}, a)
	return a
}

// Their leverages are within λ of 1. The larger tables need several panels of them, and several bands and tiles.
func TestPathsOfLevelsThatOneSampleHas(t *testing.T) {
	s, lambdas := newSolver(t), floats.LogSpan(make([]float64, 19), 1e-5, 1e4)
	for _, shape := range [][3]int{{60, 12, 4}, {260, 160, 75}, {3000, 40, 10}} {
		rng := seeded(shape[0])
		plain := regression{a: rareLevels(rng, shape[0], shape[1], shape[2]), b: gaussian(rng, shape[0], 3)}
		for _, r := range everyFrame(rng, plain) {
			report := samePath(t, s, r, linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), lambdas, linalg.KeepBestPerTarget, 1e-8)
			if s.Backend.SharesHostMemory() && shape[0] > 100 && report.Route != linalg.Cholesky {
				t.Errorf("%v took the slow route", r)
			}
		}
	}
}

// With no noise the least penalty is the best, and its X must not magnify the null direction.
func TestTheBestOfAPathMayBeATinyPenalty(t *testing.T) {
	for _, m := range []int{100, 3000} {
		a := gaussian(seeded(6), m, 30)
		a.SetCol(3, mat.Col(nil, 4, a))
		r := regression{a: a, b: product(a, gaussian(seeded(7), 30, 1))}
		path := must(newSolver(t).RidgePath(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(r.b), []float64{1e-8, 1}, linalg.KeepBest))
		near(t, r.String(), path.X[0].Matrix(0), r.exactSolution(1e-8), 1e-12)
	}
}

// With no intercept, an offset makes A ill conditioned and B far larger than its residuals.
func TestPathsOfCloseFitsKeepTheirDigits(t *testing.T) {
	s, lambdas := newSolver(t), []float64{1e-6, 1e-2, 10}
	if !s.Backend.SharesHostMemory() {
		t.Skip("only a CPU scores a close fit again")
	}
	for _, offset := range []float64{100, 1e4} {
		a := gaussian(seeded(1), 30, 4)
		a.Apply(func(_, _ int, v float64) float64 { return v + offset }, a)
		r := regression{a: a, b: minus(product(a, rowsOf(1, 1, 2, 1, 1)), scaled(1e-6*offset, gaussian(seeded(2), 30, 1)))}
		path := must(s.RidgePath(t.Context(), linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), lambdas, linalg.KeepBest))
		for l, lambda := range lambdas {
			const ofTheTargets = 5e6 * 4 * 2.2e-16 // their rounding, beside the residuals
			near(t, fmt.Sprint(offset, lambda), path.LeaveOneOut.Matrix(0).RowView(l).T(), r.exactLeaveOneOut(lambda), ofTheTargets)
		}
	}
}

// One pass through the Gram matrix would leave these five digits.
func TestSmallIllConditionedPathsEqualExactRefits(t *testing.T) {
	s, rng, lambdas := newSolver(t), seeded(11), []float64{1e-12, 1e-7, 1e-3, 1}
	for _, shape := range [][2]int{{24, 6}, {6, 14}} {
		plain := regression{a: plant(rng, shape[0], shape[1], geometric(6, 2e5)).Dense, b: gaussian(rng, shape[0], 2)}
		for _, r := range everyFrame(rng, plain) {
			path := must(r.solverFor(s).RidgePath(t.Context(), linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), lambdas, linalg.KeepBest))
			for l, lambda := range lambdas {
				near(t, fmt.Sprint(r, lambda), path.LeaveOneOut.Matrix(0).RowView(l).T(), r.exactLeaveOneOut(lambda), 1e-9)
			}
			near(t, r.String(), path.X[0].Matrix(0), r.exactSolution(lambdas[path.Best[0][0]]), 1e-9)
			if s.Backend.SharesHostMemory() && r.weights == nil && !r.intercept && path.Reports[0].Route != linalg.Cholesky {
				t.Errorf("%v took the slow route", r)
			}
		}
	}
}

// An eigenvalue that comes out as exactly 0 need not be that of a sample with no weight.
func TestKernelPathsOfLowRankWithZeroWeights(t *testing.T) {
	const count, m = 400, 30
	s, rng := newSolver(t), seeded(8)
	kernels := make([]mat.Matrix, count)
	for i := range kernels {
		features := gaussian(rng, m, 1+i%2)
		kernels[i] = product(features, features.T())
	}
	r := everyFrame(rng, regression{a: gaussian(rng, m, m), b: gaussian(rng, m, 1), kernel: true})[2]
	s = r.solverFor(s)
	s.Route = linalg.SVD
	path := must(s.RidgePath(t.Context(), batchOf(backend.Float64, kernels...), linalg.FromMatrix(r.b), []float64{0.5}, linalg.KeepAll))
	live, _ := floats.Find(nil, func(weight float64) bool { return weight > 0 }, r.weights, -1)
	for member, kernel := range kernels {
		// With M = (K + λW⁻¹)⁻¹ on the other samples, leaving out sample i errs by (M·b)ᵢ/Mᵢᵢ.
		inverse, b := mat.NewDense(len(live), len(live), nil), mat.NewDense(len(live), 1, nil)
		inverse.Apply(func(i, j int, _ float64) float64 {
			return kernel.At(live[i], live[j]) + choose(i == j, 0.5/r.weights[live[i]], 0)
		}, inverse)
		b.Apply(func(i, _ int, _ float64) float64 { return r.b.At(live[i], 0) }, b)
		if err := inverse.Inverse(inverse); err != nil {
			t.Fatal(err)
		}
		want := 0.0
		for i, coefficient := range mat.Col(nil, 0, product(inverse, b)) {
			want += r.weights[live[i]] * math.Pow(coefficient/inverse.At(i, i), 2) / m
		}
		near(t, fmt.Sprint("member ", member), path.LeaveOneOut.Matrix(member), rowsOf(1, want), 1e-10)
	}
}

func TestMembersOfAPathFailAloneAndIgnoreTheirNeighbours(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		const count = 21
		rng, lambdas := seeded(9), []float64{0.1, 10, 1}
		for _, shape := range [][3]int{{14, 4, 0}, {5, 11, 0}, {12, 12, 1}, {40, 40, 1}} {
			m, n := shape[0], shape[1]
			as, bs, weights := make([]mat.Matrix, count), make([]mat.Matrix, count), make([]mat.Matrix, count)
			for i := range as {
				r := regression{a: gaussian(rng, m, n), b: gaussian(rng, m, 13)}
				if shape[2] == 1 {
					r = r.asKernel(rbf)
				}
				w := rowsOf(m, geometric(m, 4)...)
				w.Set(0, i%m, choose(i%3 == 0, 0, 1))
				switch i {
				case 3: // in a sample of no weight
					r.a.Set(3, 3, math.NaN())
				case 6:
					r.b.Set(6%m, 1, math.Inf(1))
				case 7:
					r.a.Scale(choose(p == backend.Float64, 1e-80, 1e-4), r.a)
				}
				as[i], bs[i], weights[i] = r.a, r.b, w
			}
			s.Intercept, s.Kernel = true, shape[2] == 1
			solve := func(lo, hi int) (linalg.Path, linalg.Solution, error) {
				s.Weights = new(batchOf(backend.Float64, weights[lo:hi]...))
				a, b := batchOf(p, as[lo:hi]...), batchOf(p, bs[lo:hi]...)
				path, err := s.RidgePath(t.Context(), a, b, lambdas, linalg.KeepBestPerTarget)
				single, _ := s.Ridge(t.Context(), a, b, 1)
				return path, single, err
			}
			together, singles, err := solve(0, count)
			if failure, ok := errors.AsType[*linalg.BatchError](err); !ok || !slices.Equal(failure.Failed, []int{3, 6}) {
				t.Fatalf("%v: %v", shape, err)
			}
			for i := range count {
				alone, single, err := solve(i, i+1)
				if (err == nil) != (singles.Reports[i].Err == nil) {
					t.Errorf("%v, member %d: a path gives %v, and one penalty %v", shape, i, err, singles.Reports[i].Err)
				}
				if what := fmt.Sprint(shape, " member ", i); err == nil {
					sameResults(t, s, what, together.X[0].Matrix(i), alone.X[0].Matrix(0))
					sameResults(t, s, what, together.GCV.Matrix(i), alone.GCV.Matrix(0))
					sameResults(t, s, what, singles.X.Matrix(i), single.X.Matrix(0))
				}
			}
		}
	})
}

// Samples of no weight leave the end of a wide member's room as the call before had it.
func TestAPathIgnoresTheCallBefore(t *testing.T) {
	const rows, cols = 120, 200
	rng, lambdas := seeded(1), geometric(5, 1e7)
	a, b := plant(rng, rows, cols, geometric(rows, 1e4)), linalg.FromMatrix(gaussian(rng, rows, 1))
	uneven := mat.DenseCopyOf(a)
	changeColumn(uneven, 0, func(_ int, v float64) float64 { return 100 * v })
	some := everyFrame(rng, regression{a: uneven})[2]
	all := regression{weights: slices.Repeat([]float64{1}, rows)}
	solve := func(s linalg.Solver) linalg.Path {
		return must(some.solverFor(s).RidgePath(t.Context(), linalg.FromMatrix(uneven), b, lambdas, linalg.KeepBest))
	}
	s := openSolver(t, backend.Options{Threads: 1})
	want := solve(s)
	must(all.solverFor(s).RidgePath(t.Context(), linalg.FromMatrix(scaled(1e9, gaussian(rng, rows, cols))), b, lambdas, linalg.KeepBest))
	got := solve(s)
	sameResults(t, s, "leave-one-out", got.LeaveOneOut.Matrix(0), want.LeaveOneOut.Matrix(0))
	if got.Reports[0] != want.Reports[0] {
		t.Errorf("the report is %+v, and at first %+v", got.Reports[0], want.Reports[0])
	}
}

func TestScoresAreIndependentOfTheThreads(t *testing.T) {
	one, many := openSolver(t, backend.Options{Threads: 1}), openSolver(t, backend.Options{Threads: 5})
	one.Intercept, many.Intercept = true, true
	for _, shape := range [][3]int{{30000, 6, 2}, {400, 90, 80}, {300, 500, 1}} {
		a, b := linalg.FromMatrix(gaussian(seeded(1), shape[0], shape[1])), linalg.FromMatrix(gaussian(seeded(2), shape[0], shape[2]))
		want := must(one.RidgePath(t.Context(), a, b, geometric(20, 1e3), linalg.KeepBest))
		got := must(many.RidgePath(t.Context(), a, b, geometric(20, 1e3), linalg.KeepBest))
		sameResults(t, one, fmt.Sprint(shape), got.LeaveOneOut.Matrix(0), want.LeaveOneOut.Matrix(0))
		sameResults(t, one, fmt.Sprint(shape), got.X[0].Matrix(0), want.X[0].Matrix(0))
	}
}

func TestSmallKernelsWithWeightsOrAnIntercept(t *testing.T) {
	rng := seeded(10)
	for _, m := range []int{2, 7, 30} {
		offsetKernel := func(x, y []float64) float64 { return 50 + rbf(x, y) }
		for _, r := range everyFrame(rng, regression{a: gaussian(rng, m, 3), b: gaussian(rng, m, 2)}.asKernel(offsetKernel)) {
			got := must(r.solverFor(newSolver(t)).Ridge(t.Context(), batchOf(backend.Float64, r.a, r.a, r.a), batchOf(backend.Float64, r.b, r.b, r.b), 0.3))
			near(t, r.String(), got.X.Matrix(2), r.exactSolution(0.3), 1e-11)
			if report := got.Reports[2]; report.Route != linalg.Cholesky || report.Dropped != 0 {
				t.Errorf("%v: %+v", r, report)
			}
		}
	}
}
