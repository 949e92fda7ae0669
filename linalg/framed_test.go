package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// A CPU frames and solves small members in two primitives. The SVD route shares no code with them.
func TestSmallBatchesWithWeightsAndAnIntercept(t *testing.T) {
	eachPrecision(t, func(t *testing.T, solver linalg.Solver, p backend.Precision) {
		const members = 5
		for seed := range 120 {
			rng := seeded(seed)
			m, n, k := 2+rng.IntN(40), 1+rng.IntN(24), 1+rng.IntN(3)
			if seed%10 == 0 {
				m *= 20
			}
			offset, lambda := decades(rng, -1, 3), decades(rng, -1, 1)
			var designs, targets, weightings []mat.Matrix
			for range members {
				a, w := gaussian(rng, m, n), gaussian(rng, m, 1)
				a.Apply(func(_, j int, v float64) float64 { return v + offset*float64(j%3) }, a)
				w.Apply(func(i, _ int, v float64) float64 { return math.Exp(v) * float64(min((i+1)%(seed%7+3), 1)) }, w)
				designs, targets, weightings = append(designs, a), append(targets, gaussian(rng, m, k)), append(weightings, w)
			}
			a, b := batchOf(p, designs...), batchOf(p, targets...)
			s := solver
			s.Intercept = seed%4 > 0
			switch seed % 4 {
			case 0, 1:
				s.Weights = new(batchOf(p, weightings...))
			case 2:
				s.Weights = new(batchOf(backend.Float64, weightings[0].T()))
			}
			got := must(s.Ridge(t.Context(), a, b, lambda))
			s.Route = linalg.SVD
			want := must(s.Ridge(t.Context(), a, b, lambda))
			for i, report := range got.Reports {
				what := fmt.Sprintf("seed %d, %d×%d, member %d", seed, m, n, i)
				tolerance := max(2*p.Epsilon(), 1e3*backend.Float64.Epsilon()*max(report.Condition, 100))
				near(t, what, got.X.Matrix(i), want.X.Matrix(i), tolerance)
				if m > 2*n && report.Rank != want.Reports[i].Rank || report.Dropped != 0 {
					t.Errorf("%s: %+v, and by the SVD %+v", what, report, want.Reports[i])
				}
			}
		}
	})
}

// A CPU frames these as it sums their normal equations, and the SVD route does so in memory.
func TestLongAwkwardDataWithWeightsOrAnIntercept(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for seed := range 8 * len(quirks) {
			rng, q, variant := seeded(seed), quirks[seed/8], seed%8
			shape := [][2]int{{4200, 8}, {300, 70}, {11000, 3}, {1500, 23}}[variant/2]
			m, n := shape[0], shape[1]
			r := regression{a: gaussian(rng, m, n), b: gaussian(rng, m, 2), intercept: variant != 1}
			if variant%2 == 1 {
				r.weights = geometric(m, 1e3)
			}
			q.apply(rng, &r, m, n, 5)
			r.a, r.b = batchOf(p, r.a).Matrix(0), batchOf(p, r.b).Matrix(0)

			s, lambda := r.solverFor(s), decades(rng, -1, 3)
			fit := must(s.Ridge(t.Context(), inAnyLayout(rng, p, r.a), inAnyLayout(rng, p, r.b), lambda))
			s.Route = linalg.SVD
			want := must(s.Ridge(t.Context(), linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), lambda)).X.Matrix(0)
			x := answer{want: want, gap: r.gap, tolerance: max(1e-9, 2*p.Epsilon())}
			x.check(t, fmt.Sprint("seed ", seed, ", ", q.name, ": ", fit.Reports[0]), fit.X.Matrix(0))
		}
	})
}

// Two columns are nearly equal, so the solution is refined, about means that have lost most of their digits.
func TestAHugeOffsetCostsARefinedSolutionNothing(t *testing.T) {
	const m, n = 9000, 4
	rng := seeded(3)
	r := regression{a: gaussian(rng, m, n), b: gaussian(rng, m, 1), intercept: true}
	changeColumn(r.a, 1, func(i int, v float64) float64 { return 1e10 + r.a.At(i, 0) + 1e-3*v })
	fit := must(r.solverFor(newSolver(t)).Ridge(t.Context(), linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), 0))
	near(t, fmt.Sprint(fit.Reports[0]), fit.X.Matrix(0).Slice(0, n, 0, 1), r.exactSolution(0).Slice(0, n, 0, 1), 1e-10)
}

func TestLongFramedMembersAreScaledAndFailAlone(t *testing.T) {
	const m, n = 5000, 7
	rng := seeded(2)
	r := regression{a: gaussian(rng, m, n), b: gaussian(rng, m, 2), weights: geometric(m, 50), intercept: true}
	spoiltA, spoiltB := mat.DenseCopyOf(r.a), mat.DenseCopyOf(r.b)
	spoiltA.Set(0, 3, math.NaN())
	spoiltB.Set(m-1, 1, math.Inf(1))
	a := batchOf(backend.Float64, r.a, spoiltA, r.a, scaled(0x1p-700, r.a), scaled(0x1p700, r.a))
	b := batchOf(backend.Float64, r.b, r.b, spoiltB, scaled(0x1p-700, r.b), scaled(0x1p700, r.b))
	fit, err := r.solverFor(newSolver(t)).Ridge(t.Context(), a, b, 0)
	var partial *linalg.BatchError
	if !errors.As(err, &partial) || !slices.Equal(partial.Failed, []int{1, 2}) {
		t.Fatal(err)
	}
	want := r.exactSolution(0)
	for member, factor := range map[int]float64{0: 1, 3: 0x1p-700, 4: 0x1p700} {
		x := fit.X.Matrix(member)
		changeRow(x, n, func(_ int, intercept float64) float64 { return intercept / factor })
		near(t, fmt.Sprint("member ", member), x, want, 1e-13)
	}
}

func TestBadWeightsFailTheirOwnMember(t *testing.T) {
	const m = 12
	s, rng := newSolver(t), seeded(1)
	a, b := gaussian(rng, m, 3), gaussian(rng, m, 1)
	var weightings []mat.Matrix
	for _, weights := range [][2]float64{{1, 1}, {1, -1}, {1, math.NaN()}, {1, math.Inf(1)}, {0, 0}, {1e308, 1e308}, {1e-310, 1e-310}} {
		column := slices.Repeat(weights[:1], m)
		column[m-1] = weights[1]
		weightings = append(weightings, mat.NewDense(m, 1, column))
	}
	repeated := func(member mat.Matrix) linalg.Batch {
		return batchOf(backend.Float64, slices.Repeat([]mat.Matrix{member}, len(weightings))...)
	}
	s.Intercept, s.Weights = true, new(batchOf(backend.Float64, weightings...))
	fit, err := s.Ridge(t.Context(), repeated(a), repeated(b), 0)
	var partial *linalg.BatchError
	if !errors.As(err, &partial) || !slices.Equal(partial.Failed, []int{1, 2, 3, 4}) {
		t.Fatal(err)
	}
	near(t, "huge weights", fit.X.Matrix(5), fit.X.Matrix(0), 1e-13)
	near(t, "tiny weights", fit.X.Matrix(6), fit.X.Matrix(0), 1e-13)
}

// A member may be solved in a piece of its own, where its weights look like those of a whole batch.
func TestBadWeightsFailAloneInEverySolverAndSize(t *testing.T) {
	s := newSolver(t)
	for _, shape := range [][2]int{{8, 3}, {300, 100}, {2000, 150}} {
		m, n := shape[0], shape[1]
		a, b := randomBatch(3, m, n), randomBatch(3, m, 2)
		solvers := map[string]func() ([]linalg.Report, error){
			"Ridge": func() ([]linalg.Report, error) {
				fit, err := s.Ridge(t.Context(), a, b, 1)
				return fit.Reports, err
			},
			"RidgePerTarget": func() ([]linalg.Report, error) {
				fit, err := s.RidgePerTarget(t.Context(), a, b, []float64{1, 2})
				return fit.Reports, err
			},
			"RidgePath": func() ([]linalg.Report, error) {
				path, err := s.RidgePath(t.Context(), a, b, []float64{1, 2}, linalg.KeepBest)
				return path.Reports, err
			},
		}
		weights := geometric(3*m, 2)
		weights[m+5] = -3
		for name, solve := range solvers {
			s.Weights = new(linalg.FromSlice(weights, 3, 1, m))
			_, err := solve()
			if failure, ok := errors.AsType[*linalg.BatchError](err); !ok || !slices.Equal(failure.Failed, []int{1}) {
				t.Errorf("%s, %v, with weights for each member: %v", name, shape, err)
			}
			s.Weights = new(linalg.FromSlice(weights[m:2*m], 1, 1, m))
			if reports, err := solve(); reports != nil || !strings.Contains(fmt.Sprint(err), "weight 5") {
				t.Errorf("%s, %v, with weights for all: %v", name, shape, err)
			}
		}
	}
}

// As in a bootstrap. Some draws leave too few samples, or lose a dummy variable.
func TestOneSmallDesignUnderManyWeights(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		const members, m, n = 40, 12, 6
		rng := seeded(1)
		a, b, counts := gaussian(rng, m, n), batchOf(p, gaussian(rng, m, 2)), make([]float64, members*m)
		changeColumn(a, 0, func(i int, _ float64) float64 { return choose(i == 3, 1, 0) })
		for draw := range counts {
			counts[draw/m*m+rng.IntN(m)]++
		}
		for _, lambda := range []float64{0, 0.5} {
			s.Intercept, s.Route, s.Weights = true, linalg.Auto, new(linalg.FromSlice(counts, members, 1, m))
			got := must(s.Ridge(t.Context(), batchOf(p, a), b, lambda))
			perTarget := must(s.RidgePerTarget(t.Context(), batchOf(p, a), b, []float64{lambda, 9}))
			for i := range members {
				s.Route, s.Weights = linalg.SVD, new(linalg.FromSlice(counts[i*m:][:m], 1, 1, m))
				want := must(s.Ridge(t.Context(), batchOf(p, a), b, lambda)).X.Matrix(0)
				what, tolerance := fmt.Sprint(lambda, i, got.Reports[i]), max(4*p.Epsilon(), 1e-11)
				near(t, what, got.X.Matrix(i), want, tolerance)
				near(t, what+" per target", perTarget.X.Matrix(i).ColView(0), want.ColView(0), tolerance)
			}
		}
	})
}

// TᵀB is formed before B is centred, unless a target is mostly its mean. The SVD route always centres first.
func TestManyTargetsWithWeightsOrAnIntercept(t *testing.T) {
	eachPrecision(t, func(t *testing.T, solver linalg.Solver, p backend.Precision) {
		const m, n, k = 90, 12, 130
		for seed := range 12 {
			rng := seeded(seed)
			r := regression{intercept: seed%3 > 0}
			if seed%3 < 2 {
				r.weights = geometric(m, 30)
			}
			s := r.solverFor(solver)
			var designs, targets []mat.Matrix
			for _, offset := range []float64{0, 1e6, 5, 0} {
				b := smallIntegers(rng, m, k)
				changeColumn(b, 7, func(_ int, v float64) float64 { return v + offset })
				designs = append(designs, plant(rng, m, n, geometric(n, []float64{3, 1e3}[seed/3%2])).Dense)
				targets = append(targets, b)
			}
			changeColumn(targets[3].(*mat.Dense), 9, func(_ int, v float64) float64 { return math.Ldexp(v, -110) })
			if seed >= 6 {
				targets = targets[1:2]
			}

			got := must(s.Ridge(t.Context(), batchOf(p, designs...), batchOf(p, targets...), 1e-8))
			alone := must(s.Ridge(t.Context(), batchOf(p, designs[0]), batchOf(p, targets[0]), 1e-8))
			if s.Backend.SharesHostMemory() && !mat.Equal(alone.X.Matrix(0), got.X.Matrix(0)) {
				t.Errorf("seed %d: a member depends on its neighbours", seed)
			}
			lying := must(s.Ridge(t.Context(), batchOf(p, designs[0]), byColumns(p, targets[0]), 1e-8))
			tolerance := max(4*p.Epsilon(), 1e3*backend.Float64.Epsilon()*got.Reports[0].Condition)
			near(t, fmt.Sprint("by columns, seed ", seed), lying.X.Matrix(0), alone.X.Matrix(0), tolerance)
			s.Route = linalg.SVD
			want := must(s.Ridge(t.Context(), batchOf(p, designs...), batchOf(p, targets...), 1e-8))
			for i := range designs {
				for _, j := range []int{0, 7, 9} {
					what, x, wantX := fmt.Sprint("seed ", seed, i, j), got.X.Matrix(i), want.X.Matrix(i)
					near(t, what, x.ColView(j), wantX.ColView(j), tolerance)
					near(t, what+", slopes", x.Slice(0, n, j, j+1), wantX.Slice(0, n, j, j+1), tolerance)
				}
			}
		}
	})
}

// Whether a target is mostly its mean is judged from a few samples, and no odd one may hide that.
func TestAnOddSampleHidesNoOffsetOfManyTargets(t *testing.T) {
	eachPrecision(t, func(t *testing.T, solver linalg.Solver, p backend.Precision) {
		const m, n, k, offset, placeholder = 90, 26, 130, 1e5, -9999999
		rng := seeded(1)
		a := batchOf(p, plant(rng, m, n, geometric(n, 3)).Dense)
		for odd := 0; odd < m; odd += 5 {
			b, weights := smallIntegers(rng, m, k), slices.Repeat([]float64{1}, m)
			weights[odd], weights[(odd+m/3)%m] = 0, 0
			changeColumn(b, 7, func(i int, v float64) float64 {
				if weights[i] == 0 {
					return placeholder
				}
				return v + offset
			})
			s := regression{intercept: true, weights: weights}.solverFor(solver)
			got := must(s.Ridge(t.Context(), a, batchOf(p, b), 1e-8)).X.Matrix(0)
			s.Route = linalg.SVD
			want := must(s.Ridge(t.Context(), a, batchOf(p, b), 1e-8)).X.Matrix(0)
			near(t, fmt.Sprint("odd sample ", odd), got.Slice(0, n, 7, 8), want.Slice(0, n, 7, 8), 100*p.Epsilon())
		}
	})
}

// Rounding that centring left would be all of A, and so above any relative cut-off.
func TestAColumnMayBeConstantOnlyWhereItHasWeight(t *testing.T) {
	a := product(rowsOf(1, 5, 2, 2, 2, 2, 5), rowsOf(3, 1, 1, 1))
	r := regression{a: a, b: rowsOf(1, 0, 1, 2, 3, 4, 5), weights: []float64{0, 1, 1, 3, 1, 0}, intercept: true}
	s := r.solverFor(newSolver(t))
	s.Cutoff = 1e-5
	got := must(s.Ridge(t.Context(), linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), 0))
	near(t, "X", got.X.Matrix(0), rowsOf(1, 0, 0, 0, 16.0/6), 1e-15)
}
