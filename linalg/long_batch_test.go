package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// A long batch is solved hundreds at a time, and most of its targets are bounded without a search.
// One target of odd size must still get all of its digits, and one that is not finite must fail alone.
func TestOneOddTargetInALongBatch(t *testing.T) {
	const count, targets, lambda = 700, 3, 0.5
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		extreme, tolerance := 0x1p900, 1e-12
		if p == backend.Float32 {
			extreme, tolerance = 0x1p120, 1e-4
		}
		factors := map[int]float64{5: 1 / extreme, 255: extreme, 256: 0, 400: math.NaN(), 699: math.Inf(1)}
		for _, shape := range [][2]int{{3, 2}, {40, 5}, {300, 3}, {3, 70}} {
			rng := seeded(shape[0])
			var as, plain, odd []mat.Matrix
			for i := range count {
				b := gaussian(rng, shape[0], targets)
				as, plain, odd = append(as, gaussian(rng, shape[0], shape[1])), append(plain, b), append(odd, b)
				if factor, ok := factors[i]; ok {
					odd[i] = product(b, mat.NewDiagDense(targets, []float64{1, factor, 1}))
				}
			}
			want := must(s.Ridge(t.Context(), batchOf(p, as...), batchOf(p, plain...), lambda))
			got, err := s.Ridge(t.Context(), batchOf(p, as...), batchOf(p, odd...), lambda)
			if failure := new(*linalg.BatchError); !errors.As(err, failure) || fmt.Sprint((*failure).Failed) != "[400 699]" {
				t.Fatalf("%v: the error is %v", shape, err)
			}
			for i := range count {
				x, what := got.X.Matrix(i), fmt.Sprint("member ", i, " of ", shape)
				switch factor, isOdd := factors[i]; {
				case !isOdd:
					sameResults(t, s, what, x, want.X.Matrix(i))
				case factor == 0 && norm(x.ColView(1)) != 0:
					t.Errorf("%s: a target of zeros has a solution", what)
				case factor != 0 && got.Reports[i].Err == nil:
					near(t, what, scaled(1/factor, x.ColView(1)), want.X.Matrix(i).ColView(1), tolerance)
				}
			}
		}
	})
}
