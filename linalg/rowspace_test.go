package linalg_test

import (
	"fmt"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// Rounded low-rank data are solved from their Gram matrix. Whatever hides below its rounding must still be found.
func TestRoundedLowRankAgreesWithTheSVD(t *testing.T) {
	const rank, tiny = 9, 1e-9
	rng := seeded(1)
	quirks := []struct {
		name  string
		extra int // directions
		entry func(i, j int, plain float64) float64
	}{
		{"plain", 0, func(_, _ int, plain float64) float64 { return plain }},
		{"uneven units", 0, func(_, j int, plain float64) float64 { return plain / float64(1+j%5*50) }},
		{"a short row", 0, func(i, _ int, plain float64) float64 { return choose(i == 3, tiny*plain, plain) }},
		{"a short, new row", 1, func(i, _ int, plain float64) float64 { return choose(i == 3, 10*tiny*rng.NormFloat64(), plain) }},
		{"a row below the noise", 0, func(i, _ int, plain float64) float64 { return choose(i == 3, 1e-13*rng.NormFloat64(), plain) }},
		{"a short, new column", 1, func(_, j int, plain float64) float64 { return choose(j == 3, tiny*rng.NormFloat64(), plain) }},
		{"a faint direction", 1, func(i, j int, plain float64) float64 { return choose(i+j == 0, plain+5e-6, plain) }},
	}
	auto := newSolver(t)
	forced := auto
	forced.Route = linalg.SVD
	for _, shape := range [][2]int{{700, 50}, {50, 700}, {190, 190}} {
		low := plant(rng, shape[0], shape[1], geometric(rank, 20))
		b := batchOf(backend.Float32, gaussian(rng, shape[0], 3))
		for _, quirk := range quirks {
			var a mat.Dense
			a.Apply(quirk.entry, low)
			for _, lambda := range []float64{0, 1e-40} {
				what := fmt.Sprint(quirk.name, " of ", shape, " under ", lambda)
				got := must(auto.Ridge(t.Context(), batchOf(backend.Float32, &a), b, lambda))
				want := must(forced.Ridge(t.Context(), batchOf(backend.Float32, &a), b, lambda))
				if found := got.Reports[0].Rank; found < rank+quirk.extra || quirk.extra == 0 && found != rank {
					t.Errorf("%s: the rank is %d", what, found)
				}
				if quirk.extra == 0 {
					near(t, what, got.X.Matrix(0), want.X.Matrix(0), 1e-5)
				}
			}
		}
	}
}

func choose(condition bool, yes, no float64) float64 {
	if condition {
		return yes
	}
	return no
}
