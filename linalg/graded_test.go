package linalg_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// dependentBatch returns members that differ in their rank and in the spread of their units.
func dependentBatch(count, m, n int, intercept bool) (each []regression, as, bs []mat.Matrix) {
	for seed := range count {
		r, _ := drawDependent(seeded(seed), m, n, []int{6, 20, 40}[seed%3])
		r.intercept = intercept
		each, as, bs = append(each, r), append(as, r.a), append(bs, r.b)
	}
	return each, as, bs
}

func TestABatchOfMixedRanksAndUnitsHasEachMinimumNorm(t *testing.T) {
	tolerances := map[backend.Precision]float64{backend.Float64: 1e-9, backend.Float32: 1e-6}
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for i, shape := range [][2]int{{12, 4}, {9, 7}, {5, 11}, {30, 14}} {
			each, as, bs := dependentBatch(18, shape[0], shape[1], i%2 == 1)
			for _, route := range []linalg.Route{linalg.Auto, linalg.SVD} {
				s := each[0].solverFor(s)
				s.Route = route
				together := must(s.Ridge(t.Context(), batchOf(p, as...), batchOf(p, bs...), 0))
				for k, r := range each {
					what := fmt.Sprint(route, " on ", shape, ", member ", k)
					answer{want: r.exactSolution(0), gap: r.gap, tolerance: tolerances[p]}.check(t, what, together.X.Matrix(k))
					alone := must(s.Ridge(t.Context(), batchOf(p, r.a), batchOf(p, r.b), 0))
					sameResults(t, s, what, together.X.Matrix(k), alone.X.Matrix(0))
				}
			}
		}
	})
}

// The squares of these columns are outside float32's range.
func TestTinyFloat32MembersInTheWildestUnits(t *testing.T) {
	s := newSolver(t)
	for seed := range 40 {
		rng := seeded(seed)
		r, _ := drawDependent(rng, 12, 4, 12)
		r.a.Scale(math.Ldexp(1, []int{-90, 90}[seed%2]), r.a)
		fit := must(r.solverFor(s).Ridge(t.Context(), batchOf(backend.Float32, r.a), batchOf(backend.Float32, r.b), 0))
		answer{want: r.exactSolution(0), gap: r.gap, tolerance: 1e-6}.check(t, fmt.Sprint("seed ", seed), fit.X.Matrix(0))
	}
}

// For years, the singular values of 1, x, x² and x³ fall through the rounding with no gap.
func TestTinyFloat32PolynomialsOfYearsFitTheirTrend(t *testing.T) {
	const members, rows, cols = 30, 12, 4
	s, rng := newSolver(t), seeded(1)
	var as, bs []mat.Matrix
	for range members {
		a, b := mat.NewDense(rows, cols, nil), mat.NewDense(rows, 1, nil)
		for i := range rows {
			year := 2000 + 25*rng.Float64()
			a.SetRow(i, []float64{1, year, year * year, year * year * year})
			b.Set(i, 0, year-1990)
		}
		as, bs = append(as, a), append(bs, b)
	}
	a, b := batchOf(backend.Float32, as...), batchOf(backend.Float32, bs...)
	fit := must(s.Ridge(t.Context(), a, b, 0))
	for k, report := range fit.Reports {
		if report.Rank < 2 || report.Dropped == 0 {
			t.Errorf("member %d: %v", k, report)
		}
		near(t, fmt.Sprint("member ", k), product(a.Matrix(k), fit.X.Matrix(k)), bs[k], 1e-4)
		alone := must(s.Ridge(t.Context(), batchOf(backend.Float32, as[k]), batchOf(backend.Float32, bs[k]), 0))
		sameResults(t, s, fmt.Sprint("member ", k), fit.X.Matrix(k), alone.X.Matrix(0))
	}
}

// Member k has k%4 huge samples, whose leverages are too near 1 for the formula.
func TestMembersOfABatchRefitTheirOwnRows(t *testing.T) {
	const members, rows, cols = 12, 14, 5
	s, rng, lambdas := newSolver(t), seeded(1), []float64{1e-3, 1}
	for _, intercept := range []bool{false, true} {
		var as, bs []mat.Matrix
		for k := range members {
			a := gaussian(rng, rows, cols)
			for j := range k % 4 {
				a.Set((k+3*j)%rows, j, 1e8)
			}
			as, bs = append(as, a), append(bs, gaussian(rng, rows, 2))
		}
		s.Intercept = intercept
		errorsOf := func(as, bs []mat.Matrix) linalg.Batch {
			a, b := batchOf(backend.Float64, as...), batchOf(backend.Float64, bs...)
			return must(s.RidgePath(t.Context(), a, b, lambdas, linalg.KeepBest)).LeaveOneOut
		}
		together := errorsOf(as, bs)
		for k := range members {
			r := regression{a: as[k].(*mat.Dense), b: bs[k].(*mat.Dense), intercept: intercept}
			what := fmt.Sprint(r, ", member ", k)
			for l, lambda := range lambdas {
				near(t, what, together.Matrix(k).RowView(l).T(), r.exactLeaveOneOut(lambda), 1e-7)
			}
			sameResults(t, s, what, together.Matrix(k), errorsOf(as[k:k+1], bs[k:k+1]).Matrix(0))
		}
	}
}

func TestGradedMembersKeepToTheMemoryBudget(t *testing.T) {
	const budget, copies = 1 << 20, 40
	for _, p := range precisions {
		for _, shape := range [][2]int{{40, 12}, {12, 40}, {20, 20}} {
			_, as, bs := dependentBatch(6, shape[0], shape[1], false)
			for _, a := range as {
				a.(*mat.Dense).Set(1, 1, 1e12)
			}
			a, b := batchOf(p, slices.Repeat(as, copies)...), batchOf(p, slices.Repeat(bs, copies)...)
			for _, name := range []string{"Ridge", "RidgePath"} {
				s := openSolver(t, backend.Options{Threads: 1})
				s.Memory = budget
				must(everySolver(t, s)[name](a, b))
				if peak := s.Backend.Usage().Peak; peak > budget {
					t.Errorf("%s of %v in %v: a peak of %d bytes", name, shape, p, peak)
				}
			}
		}
	}
}
