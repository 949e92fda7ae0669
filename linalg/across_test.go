package linalg_test

import (
	"fmt"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// A CPU iterates on the longer side of these, and goes back to the shorter where the values repeat or crowd.
func TestTruncatedSVDOfANearlySquareWideMatrix(t *testing.T) {
	const rows, cols, k = 500, 560, 3
	spectra := map[string][]float64{
		"falling":        geometric(60, 1e6),
		"steep":          geometric(8, 1e7),
		"repeated":       {1, 1, 0.5, 0.25, 0.1},
		"crowded":        geometric(120, 1.1),
		"rank below k":   {1, 0.5},
		"a dominant one": append([]float64{300}, geometric(40, 1e3)...),
	}
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for name, sigma := range spectra {
			a := plant(seeded(1), rows, cols, sigma)
			want := make([]float64, k)
			copy(want, sigma)
			wide, tall := batchOf(p, a), byColumns(p, a.T())
			byRows, byCols := must(s.TruncatedSVD(t.Context(), wide, k)), must(s.TruncatedSVD(t.Context(), tall, k))
			checkFactors(t, name, a, byRows, 200*p.Epsilon())
			checkFactors(t, fmt.Sprint(name, ", transposed"), a.T(), byCols, 200*p.Epsilon())
			for _, f := range []linalg.Factors{byRows, byCols} {
				if gap := largestGap(f.S.Float64s(), want); gap > 16*p.Epsilon()*sigma[0] {
					t.Errorf("%s: the values are off by %g", name, gap)
				}
			}
		}
	})
}
