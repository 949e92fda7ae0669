package linalg_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// These problems are large enough for a float32 Gram matrix, which must cost no digits. Some hide
// a fault in their last column, beyond the sample that decides. Route QR never takes such a matrix.
func TestLargeRegressionsKeepTheirDigits(t *testing.T) {
	if !newSolver(t).Backend.SharesHostMemory() {
		t.Skip("only a CPU takes a float32 Gram matrix; the plain Cholesky route is not refined below κ = 90")
	}
	keepsDigits(t, backend.Float64, 1150, 550)
	keepsDigits(t, backend.Float32, 1150, 550)
	keepsDigits(t, backend.Float32, 600, 130) // float64 data of this size keep their own Gram matrix
}

func keepsDigits(t *testing.T, p backend.Precision, long, short int) {
	last := func(change func(a *mat.Dense, i int, v float64) float64) func(*mat.Dense) {
		return func(a *mat.Dense) {
			_, n := a.Dims()
			changeColumn(a, n-1, func(i int, v float64) float64 { return change(a, i, v) })
		}
	}
	nearCopy := func(gap float64) func(*mat.Dense) {
		return last(func(a *mat.Dense, i int, v float64) float64 { return a.At(i, 0) + gap*v })
	}
	times := func(factor float64) func(*mat.Dense) {
		return last(func(_ *mat.Dense, _ int, v float64) float64 { return factor * v })
	}
	for _, c := range []struct {
		name              string
		rows, cols        int
		change            func(*mat.Dense)
		lambda, condition float64 // the second with columns of one size
		intercept         bool
	}{
		{"tall", long, short, times(1), 0, 6, false},
		{"wide", short, long, times(1), 0.1, 6, false},
		{"nearly square", short + 40, short, times(1), 0, 60, false},
		{"a large penalty", long, short, times(1), 1e20, 1, false},
		{"an intercept", long, short, func(a *mat.Dense) { a.Apply(func(_, _ int, v float64) float64 { return v + 3 }, a) }, 1, 6, true},
		{"a long column", long, short, times(1e9), 0, 6, false},
		{"a column that overflows float32", long, short, times(1e25), 0, 6, false},
		{"a column that underflows", long, short, times(1e-22), 0, 6, false},
		{"a close pair", long, short, nearCopy(0.05), 0, 100, false},
		{"a pair that needs a probe", long, short, nearCopy(0.01), 0, 500, false},
		{"a closer pair", long, short, nearCopy(1e-4), 0, 5e4, false},
	} {
		rng := seeded(1)
		a, b := gaussian(rng, c.rows, c.cols), gaussian(rng, c.rows, 2)
		c.change(a)
		changeColumn(b, 1, func(_ int, v float64) float64 { return 1e-9 * v })
		t.Run(fmt.Sprint(p, " ", short), func(t *testing.T) {
			s := newSolver(t)
			s.Intercept = c.intercept
			fit := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, b), c.lambda))
			s.Route = linalg.QR
			stored := func(m mat.Matrix) linalg.Batch { return linalg.FromMatrix(batchOf(p, m).Matrix(0)) }
			want := must(s.Ridge(t.Context(), stored(a), stored(b), c.lambda)).X.Matrix(0)
			got := fit.X.Matrix(0)
			for j := range 2 {
				var miss, size float64 // with each coefficient weighed by its column
				for i := range c.cols {
					unit := norm(a.ColView(i))
					miss = math.Hypot(miss, unit*(got.At(i, j)-want.At(i, j)))
					size = math.Hypot(size, unit*want.At(i, j))
				}
				what := fmt.Sprintf("%s, target %d: %v", c.name, j, fit.Reports[0])
				if !(miss <= 10*p.Epsilon()*c.condition*size) {
					t.Errorf("%s: error of %.1f·ε·κ", what, miss/size/p.Epsilon()/c.condition)
				}
			}
		})
	}
}
