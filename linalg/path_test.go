package linalg_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// ridgeInverse returns (AᵀA + λI)⁺Aᵀ by gonum's SVD.
func ridgeInverse(a mat.Matrix, lambda float64) *mat.Dense {
	var svd mat.SVD
	var u, v mat.Dense
	svd.Factorize(a, mat.SVDThin)
	svd.UTo(&u)
	svd.VTo(&v)
	filter := svd.Values(nil)
	for i, sigma := range filter {
		if filter[i] = 0; sigma > 1e-12 {
			filter[i] = sigma / (sigma*sigma + lambda)
		}
	}
	return product(&v, mat.NewDiagDense(len(filter), filter), u.T())
}

// refit returns each target's mean squared error when every row is predicted from the others.
func refit(a, b *mat.Dense, lambda float64) []float64 {
	rows, k := b.Dims()
	errors := make([]float64, k)
	for i := range rows {
		others := mat.DenseCopyOf(a)
		clear(others.RawRowView(i))
		for j, miss := range minus(b.RowView(i).T(), product(a.RowView(i).T(), ridgeInverse(others, lambda), b)).RawRowView(0) {
			errors[j] += miss * miss / float64(rows)
		}
	}
	return errors
}

func TestLeaveOneOutEqualsRefitting(t *testing.T) {
	rng := seeded(8)
	repeatedRow, loneFeature := gaussian(rng, 6, 10), gaussian(rng, 12, 4)
	repeatedRow.SetRow(1, repeatedRow.RawRowView(4))
	loneFeature.SetCol(3, append(make([]float64, 11), 2))
	lambdas := []float64{0.5, 0, 1e-9, 1e-3, 40}
	for name, a := range map[string]*mat.Dense{
		"tall": gaussian(rng, 20, 5), "wide": gaussian(rng, 7, 18), "square": plant(rng, 6, 6, geometric(6, 5)).Dense,
		"tall and singular": plant(rng, 14, 6, geometric(3, 4)).Dense, "wide and singular": plant(rng, 8, 15, geometric(3, 4)).Dense,
		"repeated row": repeatedRow, "a row of leverage 1": loneFeature, "zero": mat.NewDense(4, 3, nil), "one row": gaussian(rng, 1, 3),
	} {
		rows, _ := a.Dims()
		b := gaussian(rng, rows, 3)
		for _, p := range precisions {
			for _, route := range []linalg.Route{linalg.Auto, linalg.SVD} {
				s := newSolver(t)
				s.Route = route
				for _, lambdas := range [][]float64{lambdas, {0.1, 3}} {
					path := must(s.RidgePath(t.Context(), batchOf(p, a), batchOf(p, b), lambdas, linalg.KeepAll))
					for l, lambda := range lambdas {
						what, inverse := fmt.Sprint(name, " in ", p, " by ", path.Reports[0].Route, " at ", lambda), ridgeInverse(a, lambda)
						near(t, what+": X", path.X[l].Matrix(0), product(inverse, b), 300*p.Epsilon())
						near(t, what+": leave-one-out", path.LeaveOneOut.Matrix(0).RowView(l), rowsOf(1, refit(a, b, lambda)...), 1000*p.Epsilon())
						if complement := minus(eye(rows), product(a, inverse)); mat.Trace(complement) > 0.01 {
							want := mat.NewVecDense(3, nil)
							for j := range 3 {
								want.SetVec(j, float64(rows)*math.Pow(norm(product(complement, b.ColView(j)))/mat.Trace(complement), 2))
							}
							near(t, what+": GCV", path.GCV.Matrix(0).RowView(l), want, 1e-12+1000*p.Epsilon())
						}
					}
				}
			}
		}
	}
}

func TestGCVIsContinuousAtZero(t *testing.T) {
	rng := seeded(9)
	path := must(newSolver(t).RidgePath(t.Context(), linalg.FromMatrix(gaussian(rng, 6, 15)), linalg.FromMatrix(gaussian(rng, 6, 2)), []float64{0, 1e-7}, linalg.KeepBest))
	near(t, "GCV", path.GCV.Matrix(0).RowView(0), path.GCV.Matrix(0).RowView(1), 1e-6)
}

func TestPathKeepsTheBest(t *testing.T) {
	s, rng := newSolver(t), seeded(10)
	lambdas := floats.LogSpan(make([]float64, 40), 1e-6, 1e2)
	for _, shape := range [][2]int{{60, 20}, {20, 24}} {
		for _, scale := range []float64{1, 1e-120} {
			a := plant(rng, shape[0], shape[1], geometric(20, 1e3))
			b := minus(product(a, gaussian(rng, shape[1], 3)), product(gaussian(rng, shape[0], 3), mat.NewDiagDense(3, []float64{1e-3, 0.03, 1})))
			given := scaled(scale*scale, rowsOf(40, lambdas...)).RawRowView(0)
			for _, keep := range []linalg.Keep{linalg.KeepBest, linalg.KeepBestPerTarget} {
				path := must(s.RidgePath(t.Context(), linalg.FromMatrix(scaled(scale, a)), linalg.FromMatrix(scaled(scale, b)), given, keep))
				for j, best := range path.Best[0] {
					errors := mat.Col(nil, j, path.LeaveOneOut.Matrix(0))
					if keep == linalg.KeepBest {
						errors = mat.Col(nil, 0, product(path.LeaveOneOut.Matrix(0), rowsOf(1, 1, 1, 1)))
					}
					if best != floats.MinIdx(errors) || path.Reports[0].Route != linalg.Cholesky {
						t.Errorf("target %d: best is %d, not %d, by %v", j, best, floats.MinIdx(errors), path.Reports[0].Route)
					}
					near(t, "X", path.X[0].Matrix(0).ColView(j), a.ridge(b.ColView(j), lambdas[best]), 1e-11)
				}
				if distinct := len(slices.Compact(slices.Clone(path.Best[0]))); (distinct == 1) != (keep == linalg.KeepBest) {
					t.Errorf("keep %d chose %v", keep, path.Best)
				}
			}
		}
	}
}

func TestPenaltyForEachTarget(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		rng := seeded(11)
		for _, lambdas := range [][]float64{{1, 0, 1, 1, 0.1, 0}, floats.Span(make([]float64, 20), 0, 2)} {
			for _, shape := range [][2]int{{15, 6}, {6, 15}} {
				as := []planted{plant(rng, shape[0], shape[1], geometric(6, 5)), plant(rng, shape[0], shape[1], geometric(4, 5)), plant(rng, shape[0], shape[1], geometric(6, 2))}
				b := gaussian(rng, shape[0], len(lambdas))
				got := must(s.RidgePerTarget(t.Context(), batchOf(p, as[0], as[1], as[2]), batchOf(p, b), lambdas))
				for i, a := range as {
					for j, lambda := range lambdas {
						near(t, fmt.Sprint(shape, i, lambda), got.X.Matrix(i).ColView(j), a.ridge(b.ColView(j), lambda), 200*p.Epsilon())
					}
					if got.Reports[i].Rank != len(a.sigma) {
						t.Errorf("member %d: %+v", i, got.Reports[i])
					}
				}
			}
		}
	})
}

// The numbers are from scikit-learn 1.9.1: RidgeCV(alphas=[0.1, 3, 50], fit_intercept=False).
func TestPathMatchesScikitLearn(t *testing.T) {
	a := rowsOf(3, 3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9)
	for _, c := range []struct{ a, b, errors, x mat.Matrix }{
		{
			a, rowsOf(1, 2, 7, 1, 8, 2), rowsOf(1, 7.136571194378, 6.774448886158, 11.85016211311),
			rowsOf(1, -0.5243876330206, -0.3791071091241, 1.104867451672),
		},
		{
			a.T(), rowsOf(1, 2, 7, 1), rowsOf(1, 33.79163008641, 31.73113693433, 21.37007931811),
			rowsOf(1, -0.08958443462988, 0.01518851354808, 0.2624746346538, 0.05731459850281, 0.1729208942244),
		},
	} {
		path := must(newSolver(t).RidgePath(t.Context(), linalg.FromMatrix(c.a), linalg.FromMatrix(c.b), []float64{0.1, 3, 50}, linalg.KeepBest))
		near(t, "leave-one-out", path.LeaveOneOut.Matrix(0), c.errors, 1e-11)
		near(t, "X", path.X[0].Matrix(0), c.x, 1e-11)
	}
}

// The SVD route forms no Gram matrix.
func TestPathsOfTablesInUnevenUnits(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		const m, n = 600, 50
		lambdas := []float64{0.01, 1, 1e3, 1e7}
		for _, orders := range []float64{2, 5, 7} {
			a, units := gaussian(seeded(1), m, n), geometric(n, math.Pow(10, -orders))
			a.Apply(func(i, j int, v float64) float64 {
				if j < 4 { // dummy variables, which repeat the intercept
					return choose(i%4 == j, 1, 0)
				}
				return (v + 2) * units[j*7%n]
			}, a)
			design, b := batchOf(p, a), batchOf(p, gaussian(seeded(2), m, 2))
			s.Intercept, s.Route = true, linalg.Auto
			got := must(s.RidgePath(t.Context(), design, b, lambdas, linalg.KeepAll))
			s.Route = linalg.SVD
			want := must(s.RidgePath(t.Context(), design, b, lambdas, linalg.KeepAll))

			what, tolerance := fmt.Sprint(orders, got.Reports[0]), max(4*p.Epsilon(), 1e-10)
			near(t, what, got.LeaveOneOut.Matrix(0), want.LeaveOneOut.Matrix(0), tolerance)
			near(t, what, got.GCV.Matrix(0), want.GCV.Matrix(0), tolerance)
			for l := range lambdas {
				if gap := (regression{a: a}).gap(got.X[l].Matrix(0), want.X[l].Matrix(0)); !(gap <= tolerance) {
					t.Errorf("%s, λ = %g: X errs by %.1e", what, lambdas[l], gap)
				}
			}
			if got.Reports[0].Route != linalg.Cholesky {
				t.Errorf("%s took the slow route", what)
			}
		}
	})
}
