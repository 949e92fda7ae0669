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

var fadingShapes = [][2]int{{40, 8}, {8, 40}, {24, 24}, {150, 50}, {50, 150}, {130, 130}, {9000, 14}, {14, 9000}}

// fading returns a matrix whose singular values fall through the noise with no gap, in units up to 2^orders apart.
func fading(p backend.Precision, seed int, shape [2]int, orders int) *mat.Dense {
	rng := seeded(seed)
	long, short := max(shape[0], shape[1]), min(shape[0], shape[1])
	sigma := mat.NewDiagDense(short, geometric(short, 100/p.Epsilon()))
	a := product(scaled(1/math.Sqrt(float64(long)), gaussian(rng, long, short)), sigma, orthonormal(rng, short, short))
	if shape[0] < shape[1] {
		a = mat.DenseCopyOf(a.T())
	}
	a.Apply(func(_, j int, v float64) float64 { return math.Ldexp(v, j%(orders+1)) }, a)
	return a
}

// cutSolution returns the least X for A cut to a rank, by gonum. Columns are judged at one size if they differ 16 times.
func cutSolution(a, b mat.Matrix, rank int) *mat.Dense {
	m, n := a.Dims()
	inverses := make([]float64, n)
	for j := range inverses {
		inverses[j] = 1 / floats.Norm(mat.Col(nil, j, a), 2)
	}
	judged := mat.DenseCopyOf(a)
	if floats.Max(inverses) > 16*floats.Min(inverses) {
		judged.Apply(func(_, j int, v float64) float64 { return v * inverses[j] }, a)
	}
	var svd mat.SVD
	var u, x mat.Dense
	svd.Factorize(judged, mat.SVDThin)
	svd.UTo(&u)
	kept := u.Slice(0, m, 0, rank).T()
	svd.Factorize(product(kept, a), mat.SVDThin)
	svd.SolveTo(&x, product(kept, b), rank)
	return &x
}

// fadingTolerance bounds the error in such an X, which rounding A moves by a few per cent.
func fadingTolerance(p backend.Precision) float64 {
	if p == backend.Float64 { // the reference's own arithmetic moves it as far
		return 3e-2
	}
	return 2e-4
}

func TestRegressionsWithNoGapAtTheCutoff(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		bySVD := s
		bySVD.Route = linalg.SVD
		for seed, shape := range fadingShapes {
			for _, orders := range []int{0, 5} {
				for _, targets := range []int{1, 2, 60} {
					given := fading(p, seed, shape, orders)
					a, b := batchOf(p, given), batchOf(p, gaussian(seeded(9), shape[0], targets))
					if targets == 1 && p == backend.Float32 { // one that A fits, so that X is not all along the weakest directions
						b = batchOf(p, product(given, gaussian(seeded(9), shape[1], 1)))
					}
					got := must(s.Ridge(t.Context(), a, b, 0))
					what := fmt.Sprint(shape, ", ", orders, " orders, ", targets, " targets")
					report, wanted := got.Reports[0], must(bySVD.Ridge(t.Context(), a, b, 0)).Reports[0]
					sameRank := max(report.Rank-wanted.Rank, wanted.Rank-report.Rank) <= 1 // in float32 it scales rows too
					share := report.Condition / wanted.Condition
					if !sameRank || report.Dropped == 0 || !(0.5 < share && share < 1.5) {
						t.Errorf("%s: %+v, but the SVD gives %+v", what, report, wanted)
					}
					near(t, what, got.X.Matrix(0), cutSolution(a.Matrix(0), b.Matrix(0), report.Rank), fadingTolerance(p))
				}
			}
		}
	})
}

func TestInterceptsAndTinyPenaltiesWithNoGapAtTheCutoff(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		s.Intercept = true
		bySVD := s
		bySVD.Route = linalg.SVD
		for seed, shape := range [][2]int{{200, 30}, {60, 60}, {30, 200}} {
			a, b := batchOf(p, fading(p, seed, shape, 0)), batchOf(p, gaussian(seeded(9), shape[0], 2))
			for _, lambda := range []float64{0, 1e-18, 1e-14} {
				got, want := must(s.Ridge(t.Context(), a, b, lambda)), must(bySVD.Ridge(t.Context(), a, b, lambda))
				near(t, fmt.Sprint(shape, lambda, got.Reports[0]), got.X.Matrix(0), want.X.Matrix(0), fadingTolerance(p))
			}
		}
	})
}

func TestFloat32PinvWithNoGapAtTheCutoff(t *testing.T) {
	s, bySVD := newSolver(t), newSolver(t)
	bySVD.Route = linalg.SVD
	for seed, shape := range fadingShapes {
		a := batchOf(backend.Float32, fading(backend.Float32, seed, shape, 0))
		got, want := must(s.Pinv(t.Context(), a)), must(bySVD.Pinv(t.Context(), a))
		if got.Reports[0].Rank != want.Reports[0].Rank {
			t.Errorf("%v: %+v, but the SVD gives %+v", shape, got.Reports[0], want.Reports[0])
		}
		near(t, fmt.Sprint(shape), got.X.Matrix(0), want.X.Matrix(0), fadingTolerance(backend.Float32))
	}
}

func TestMembersWithNoGapIgnoreTheirNeighbours(t *testing.T) {
	s := newSolver(t)
	for _, p := range precisions {
		for _, shape := range fadingShapes[:5] {
			rng := seeded(3)
			b := batchOf(p, gaussian(rng, shape[0], 2))
			members := []mat.Matrix{fading(p, 0, shape, 5), gaussian(rng, shape[0], shape[1])}
			for seed := range 4 {
				members = append(members, fading(p, seed+1, shape, 5*(seed%2)))
			}
			for _, lambda := range []float64{0, 1e-10} {
				together := must(s.Ridge(t.Context(), batchOf(p, members...), b, lambda))
				for i, a := range members {
					alone := must(s.Ridge(t.Context(), batchOf(p, a), b, lambda))
					sameResults(t, s, fmt.Sprint(p, shape, " member ", i, ", λ = ", lambda), together.X.Matrix(i), alone.X.Matrix(0))
				}
			}
		}
	}
}
