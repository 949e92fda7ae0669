package linalg_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// The ratio σ₁/σₖ decides how far a Gram matrix is trusted, and these cross each limit.
func TestLeadingTripletsOfThinMatrices(t *testing.T) {
	const k = 4
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for seed, shape := range [][2]int{{3000, 9}, {20, 900}, {700, 60}} {
			for _, fall := range []float64{3, 20, 50, 300, 3e3, 1e5} {
				short := min(shape[0], shape[1])
				a := plant(seeded(seed), shape[0], shape[1], geometric(short, math.Pow(fall, float64(short-1)/(k-1))))
				given := batchOf(p, a.Dense)
				f := must(s.TruncatedSVD(t.Context(), given, k))
				what := fmt.Sprint(shape, fall)
				squaring := min(p.Epsilon()*fall, math.Pow(p.Epsilon(), 0.6)/fall) // its error in Aᵀu, up to the promised limit
				checkFactors(t, what, given.Matrix(0), f, max(200*p.Epsilon(), squaring))
				near(t, what, f.S.Matrix(0), rowsOf(k, a.sigma[:k]...), 20*p.Epsilon())
			}
		}
	})
}

// The second difference has the singular values 4·sin²(jπ/(2n+2)), whose top is too crowded for an iteration.
func TestLeadingTripletsOfALaplacian(t *testing.T) {
	const n, k = 420, 3
	a, want := mat.NewDense(n, n, nil), mat.NewDense(1, k, nil)
	a.Apply(func(i, j int, _ float64) float64 { return map[int]float64{0: 2, 1: -1, -1: -1}[i-j] }, a)
	want.Apply(func(_, j int, _ float64) float64 { return 4 * square(math.Sin(float64(n-j)*math.Pi/(2*n+2))) }, want)
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		f := must(s.TruncatedSVD(t.Context(), batchOf(p, a), k))
		near(t, "values", f.S.Matrix(0), want, 20*p.Epsilon())
		near(t, "AV", product(a, f.Vt.Matrix(0).T()), product(f.U.Matrix(0), mat.NewDiagDense(k, want.RawRowView(0))), 50*p.Epsilon())
	})
}
