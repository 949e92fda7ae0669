package linalg_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// These tests hold single rules of docs/solvers.md.

// At κ = 200 float32 arithmetic would lose two digits. Columns that a sample would see hide that κ.
func TestFloat32RidgeKeepsItsDigitsPastAModestCondition(t *testing.T) {
	const rows, cols = 1024, 96
	random := seeded(1)
	a := gaussian(random, rows, cols)
	for i := range rows {
		a.Set(i, cols-1, a.At(i, cols-2)+0.02*a.At(i, cols-1))
	}
	narrowA, narrowB := batchOf(backend.Float32, a), batchOf(backend.Float32, gaussian(random, rows, 2))
	wideA, wideB := linalg.FromMatrix(narrowA.Matrix(0)), linalg.FromMatrix(narrowB.Matrix(0))
	s := newSolver(t)
	want := must(s.Ridge(t.Context(), wideA, wideB, 1e-6)).X.Matrix(0)
	got := must(s.Ridge(t.Context(), narrowA, narrowB, 1e-6)).X.Matrix(0)
	near(t, "X", got, want, backend.Float32.Epsilon())
}

// At these κ of 30 to 100, float32 arithmetic serves unless B lies mostly where A cannot reach.
func TestFloat32RidgeNearASquareKeepsItsDigitsWhateverTheResidual(t *testing.T) {
	const lambda = 0.2
	s := newSolver(t)
	for seed, shape := range [][2]int{{260, 250}, {250, 260}, {256, 256}} {
		for _, unreachable := range []float64{0, 1e4} {
			random := seeded(seed)
			a, b := gaussian(random, shape[0], shape[1]), gaussian(random, shape[0], 2)
			last := shape[0] - 1 // beyond the sample that decides whether to try float32
			a.SetRow(last, a.RawRowView(0))
			b.Set(0, 1, unreachable)
			b.Set(last, 1, -unreachable)
			narrowA, narrowB := batchOf(backend.Float32, a), batchOf(backend.Float32, b)
			wideA, wideB := linalg.FromMatrix(narrowA.Matrix(0)), linalg.FromMatrix(narrowB.Matrix(0))
			want := must(s.Ridge(t.Context(), wideA, wideB, lambda))
			got := must(s.Ridge(t.Context(), narrowA, narrowB, lambda))
			what := fmt.Sprint(shape, " with an unreachable ", unreachable)
			if condition := want.Reports[0].Condition; condition < 30 || condition > 100 {
				t.Fatalf("%s: κ is %g", what, condition)
			}
			near(t, what, got.X.Matrix(0), want.X.Matrix(0), 2e-5)
		}
	}
}

// The members need nothing but their normal equations, refinement, QR, and a scaled B. Each is solved in company and alone.
func TestThinFloat32DataAreWidenedWheneverARouteReadsThem(t *testing.T) {
	const rows, cols = 3000, 24
	s, random := newSolver(t), seeded(3)
	var designs, targets []mat.Matrix
	for _, kind := range [][2]float64{{300, 1}, {1e5, 1}, {1e9, 1}, {300, 1e35}} {
		b := gaussian(random, rows, 2)
		b.Scale(kind[1]/1e3, b)
		designs, targets = append(designs, plant(random, rows, cols, geometric(cols, kind[0]))), append(targets, b)
	}
	a, b := batchOf(backend.Float32, designs...), batchOf(backend.Float32, targets...)
	together := must(s.Ridge(t.Context(), a, b, 1e-14))
	for i := range designs {
		want := must(s.Ridge(t.Context(), linalg.FromMatrix(a.Matrix(i)), linalg.FromMatrix(b.Matrix(i)), 1e-14)).X.Matrix(0)
		alone := must(s.Ridge(t.Context(), batchOf(backend.Float32, designs[i]), batchOf(backend.Float32, targets[i]), 1e-14))
		near(t, fmt.Sprint("member ", i), together.X.Matrix(i), want, backend.Float32.Epsilon())
		near(t, fmt.Sprint("member ", i, " alone"), alone.X.Matrix(0), want, backend.Float32.Epsilon())
	}
}

// The least singular value is a small multiple of the data's rounding, so a rough estimate cannot place it.
func TestFloat32RankNearTheRounding(t *testing.T) {
	const rows, cols = 300, 100
	s := newSolver(t)
	for seed, multiple := range []float64{0.3, 0.6, 2, 3} {
		sigma := geometric(cols, 1e3)
		sigma[cols-1] = multiple * backend.Float32.Epsilon() * (1 + floats.Norm(sigma, 2)) / 2
		a := batchOf(backend.Float32, plant(seeded(seed), rows, cols, sigma))
		b := batchOf(backend.Float32, gaussian(seeded(9), rows, 1))
		got := must(s.Ridge(t.Context(), a, b, 0))
		bySVD := s
		bySVD.Route = linalg.SVD
		want := must(bySVD.Ridge(t.Context(), a, b, 0))
		if report := got.Reports[0]; (report.Rank == cols) != (multiple > 1) || multiple > 1 && report.Route != linalg.Cholesky {
			t.Errorf("at %g times the rounding: %+v", multiple, report)
		}
		near(t, fmt.Sprint("X at ", multiple), got.X.Matrix(0), want.X.Matrix(0), 1e-4)
	}
}

// λ is above σₙ², and κ above 1e4. That matters only if there is a gap above a null space that B reaches.
func TestASmallPenaltyNeedsQROnlyBelowAGap(t *testing.T) {
	const short, lambda = 30, 1e-10
	spectra := map[string][]float64{
		"full rank": geometric(short, 1e6), "fading": geometric(short, 1e15), "a gap": geometric(short-1, 10),
	}
	for seed, shape := range [][2]int{{60, short}, {short, 60}, {short, short}} {
		for name, sigma := range spectra {
			s, rng := newSolver(t), seeded(seed)
			given := plant(rng, shape[0], shape[1], sigma)
			r := regression{a: given.Dense, b: gaussian(rng, shape[0], 2)}
			a, b := linalg.FromMatrix(r.a), linalg.FromMatrix(r.b)
			want := r.exactSolution(lambda)
			if name == "a gap" { // below which the rounding of A is dropped
				want = given.ridge(r.b, lambda)
			}
			byRoutes := must(s.RidgePerTarget(t.Context(), a, b, []float64{lambda, lambda}))
			for _, got := range []linalg.Solution{byRoutes, must(s.Ridge(t.Context(), a, b, lambda))} {
				what := fmt.Sprint(shape, ", ", name)
				if isCholesky := got.Reports[0].Route == linalg.Cholesky; isCholesky == (name == "a gap") {
					t.Errorf("%s: %+v", what, got.Reports[0])
				}
				near(t, what, got.X.Matrix(0), want, 10*backend.Float64.Epsilon()/math.Sqrt(lambda))
			}
		}
	}
}

func TestACutoffHoldsForSmallMembers(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for _, shape := range [][2]int{{20, 3}, {3, 20}} {
			a := batchOf(p, plant(seeded(1), shape[0], shape[1], []float64{1, 0.8, 0.3}))
			b := batchOf(p, gaussian(seeded(2), shape[0], 1))
			for cutoff, rank := range map[float64]int{-1: 3, 0.01: 3, 0.25: 3, 0.5: 2, 0.9: 1} {
				s.Cutoff = cutoff
				for name, fit := range map[string]linalg.Solution{
					"Pinv":          must(s.Pinv(t.Context(), a)),
					"least squares": must(s.Ridge(t.Context(), a, b, 0)),
					"ridge":         must(s.Ridge(t.Context(), a, b, 4)),
				} {
					if fit.Reports[0].Rank != rank {
						t.Errorf("%s of %v with the cut-off %g: %+v", name, shape, cutoff, fit.Reports[0])
					}
				}
			}
		}
	})
}

func TestTheReportedConditionCountsThePenalty(t *testing.T) {
	s := newSolver(t)
	s.Route = linalg.SVD
	a := plant(seeded(2), 200, 3, []float64{4, 1, 0.01})
	b := linalg.FromMatrix(gaussian(seeded(3), 200, 1))
	report := must(s.Ridge(t.Context(), linalg.FromMatrix(a), b, 9)).Reports[0]
	if want := 5 / math.Hypot(0.01, 3); !scalar.EqualWithinRel(report.Condition, want, 1e-10) {
		t.Errorf("the condition is %g, want %g", report.Condition, want)
	}
}

// The errors are means over all rows, so rows of weight 0 only lengthen the divisor.
func TestGCVAveragesLeverageOverWeightedSamples(t *testing.T) {
	const rows, kept = 20, 12
	r := formulaData(rows, 3, false)
	r.weights = make([]float64, rows)
	for i := range kept {
		r.weights[i] = 1
	}
	gcv := func(s linalg.Solver, a, b mat.Matrix) mat.Matrix {
		path := must(s.RidgePath(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), []float64{0.1, 3}, linalg.KeepAll))
		return path.GCV.Matrix(0)
	}
	want := gcv(newSolver(t), r.a.Slice(0, kept, 0, 3), r.b.Slice(0, kept, 0, 1))
	near(t, "GCV", gcv(r.solverFor(newSolver(t)), r.a, r.b), scaled(float64(kept)/rows, want), 1e-10)
}

// A mean summed once is off by many roundings, which the intercept would inherit.
func TestTheInterceptOfAConstantTargetIsThatConstant(t *testing.T) {
	const constant = 1e9 / 3
	s := newSolver(t)
	s.Intercept = true
	for _, rows := range []int{1001, 3000, 7777} {
		b := mat.NewDense(rows, 1, nil)
		b.Apply(func(_, _ int, _ float64) float64 { return constant }, b)
		a := gaussian(seeded(rows), rows, 70)
		x := must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), 1)).X.Matrix(0)
		if got := x.At(70, 0); got != constant {
			t.Errorf("%d rows: the intercept is %.17g, want %.17g", rows, got, constant)
		}
	}
}

func TestNoPenaltyIsNotTheEdgeOfTheGrid(t *testing.T) {
	a := gaussian(seeded(4), 30, 3)
	b := product(a, rowsOf(1, 1, 2, 3))
	s := newSolver(t)
	for _, least := range []float64{0, 0.1} {
		path := must(s.RidgePath(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), []float64{least, 1}, linalg.KeepAll))
		if path.Best[0][0] != 0 || path.AtEdge[0][0] != (least > 0) {
			t.Errorf("from λ = %g: the best is %v, and at the edge is %v", least, path.Best, path.AtEdge)
		}
	}
}

func TestACutoffIsRelativeToTheLargestValue(t *testing.T) {
	s := newSolver(t)
	s.Cutoff = 0.01
	for _, unit := range []float64{1e-6, 1, 1e6} {
		for _, rows := range []int{6, 3000} {
			a := linalg.FromMatrix(scaled(unit, plant(seeded(4), rows, 3, []float64{1, 0.1, 0.001})))
			b := linalg.FromMatrix(gaussian(seeded(5), rows, 1))
			ridge, pinv := must(s.Ridge(t.Context(), a, b, 0)), must(s.Pinv(t.Context(), a))
			if got := [2]int{ridge.Reports[0].Rank, pinv.Reports[0].Rank}; got != [2]int{2, 2} {
				t.Errorf("%d rows in units of %g: Ridge and Pinv keep the ranks %v, want 2", rows, unit, got)
			}
		}
	}
}

// The columns are of one size here, and all but one row lie below that row's rounding.
func TestAHugeFloat32RowHidesNoOthers(t *testing.T) {
	s := newSolver(t)
	a := gaussian(seeded(6), 20, 3)
	a.SetRow(0, []float64{1e9, 2e9, -1e9})
	narrowA, narrowB := batchOf(backend.Float32, a), batchOf(backend.Float32, gaussian(seeded(7), 20, 1))
	var want mat.Dense
	if err := want.Solve(narrowA.Matrix(0), narrowB.Matrix(0)); err != nil {
		t.Fatal(err)
	}
	near(t, "X", must(s.Ridge(t.Context(), narrowA, narrowB, 0)).X.Matrix(0), &want, 1e-5)
}

// A block iteration is sure to find only as many copies as its block is wide.
func TestTruncatedSVDFindsEveryCopyOfARepeatedValue(t *testing.T) {
	const side = 500
	s := newSolver(t)
	for _, copies := range []int{2, 3, 4, 7} {
		for _, gap := range []float64{0, 1e-15, 1e-13, 1e-10, 1e-6, 1e-4} {
			sigma := []float64{1.1}
			for i := range copies {
				sigma = append(sigma, 1-gap*float64(i))
			}
			sigma = append(sigma, 0.9, 0.89)
			for i := 1; len(sigma) < side; i++ {
				sigma = append(sigma, 0.4/float64(i))
			}
			a := mat.DenseCopyOf(mat.NewDiagDense(side, sigma))
			for precision, tolerance := range map[backend.Precision]float64{backend.Float64: 1e-13, backend.Float32: 1e-5} {
				for _, k := range []int{copies, copies + 2} {
					got := must(s.TruncatedSVD(t.Context(), batchOf(precision, a), k))
					what := fmt.Sprintf("%d values in %v, with %d that are %g apart", k, precision, copies, gap)
					near(t, what, got.S.Matrix(0), mat.NewDense(1, k, sigma[:k]), tolerance)
				}
			}
		}
	}
}
