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

// wholeValues are those of the stored numbers, from an SVD in float64 with no shortcuts.
func wholeValues(t *testing.T, s linalg.Solver, a linalg.Batch) []float64 {
	s.Route = linalg.SVD
	return must(s.SingularValues(t.Context(), linalg.FromMatrix(a.Matrix(0)))).S.Float64s()
}

func largestGap(got, want []float64) (gap float64) {
	for i := range got {
		gap = max(gap, math.Abs(got[i]-want[i]))
	}
	return gap
}

func TestSVDStopsAtTheRank(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for _, c := range []struct{ rows, cols, rank int }{{130, 130, 1}, {500, 140, 5}, {141, 333, 6}, {310, 300, 25}} {
			a := plant(seeded(c.rank), c.rows, c.cols, geometric(c.rank, 100))
			stored := batchOf(p, a)
			want := wholeValues(t, s, stored)
			for layout, given := range map[string]linalg.Batch{"rows": stored, "columns": byColumns(p, a)} {
				what := fmt.Sprint(c, " by ", layout)
				f, values := must(s.SVD(t.Context(), given)), must(s.SingularValues(t.Context(), given))
				checkFactors(t, what, a, f, 50*p.Epsilon())
				for _, found := range []linalg.Factors{f, values} {
					report := found.Reports[0]
					if gap := largestGap(found.S.Float64s(), want); gap > 16*p.Epsilon() || report.Rank != c.rank {
						t.Errorf("%s: the values are off by %g, and the rank is %d", what, gap, report.Rank)
					}
					if s.Backend.SharesHostMemory() && report.Route != linalg.QR {
						t.Errorf("%s: took the route %v", what, report.Route)
					}
				}
			}
		}
	})
}

func byColumns(p backend.Precision, a mat.Matrix) linalg.Batch {
	rows, cols := a.Dims()
	shape, strides := [3]int{1, rows, cols}, [3]int{rows * cols, 1, rows}
	if p == backend.Float32 {
		return linalg.FromStrided(batchOf(p, a.T()).Float32s(), shape, strides)
	}
	return linalg.FromStrided(batchOf(p, a.T()).Float64s(), shape, strides)
}

// Each change is out of sight of the corner and of the sampled lines, or is too faint for them.
func TestSVDOfLowRankMissesNothing(t *testing.T) {
	const rows, cols, rank = 400, 150, 3
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		rng := seeded(2)
		for name, change := range map[string]func(i, j int, v float64) float64{
			"one faint entry": func(i, j int, v float64) float64 {
				if i == rows-1 && j == cols-1 {
					return v + 2000*p.Epsilon()
				}
				return v
			},
			"faint noise": func(_, _ int, v float64) float64 { return v + 100*p.Epsilon()*rng.NormFloat64() },
			"rows of full rank between the sampled ones": func(i, _ int, v float64) float64 {
				if i > 50 && i%8 > 1 {
					return 1e-3 * rng.NormFloat64()
				}
				return v
			},
		} {
			a := mat.DenseCopyOf(plant(rng, rows, cols, geometric(rank, 10)))
			a.Apply(change, a)
			stored := batchOf(p, a)
			f := must(s.SVD(t.Context(), stored))
			checkFactors(t, name, a, f, 100*p.Epsilon())
			if gap := largestGap(f.S.Float64s(), wholeValues(t, s, stored)); gap > 16*p.Epsilon() || f.Reports[0].Rank <= rank {
				t.Errorf("%s: the values are off by %g, and the rank is %d", name, gap, f.Reports[0].Rank)
			}
		}
	})
}

func TestSVDOfLowRankKeepsAShortLineOfItsOwn(t *testing.T) {
	const n, tiny = 150, 1e-18
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		a := mat.NewDense(n, n, nil)
		a.Set(0, 0, 1)
		a.Set(n-1, n-1, tiny)
		if got := must(s.SingularValues(t.Context(), batchOf(p, a))).S.Float64s()[1]; !(math.Abs(got/tiny-1) < 1e-6) {
			t.Errorf("σ₂ = %g, want %g", got, tiny)
		}
	})
}

func TestSVDOfLowRankInAMixedBatch(t *testing.T) {
	const rows, cols = 200, 130
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		low := plant(seeded(3), rows, cols, geometric(4, 10))
		spoilt := mat.DenseCopyOf(low)
		spoilt.Set(rows-1, cols-1, math.NaN())
		members := []mat.Matrix{low, gaussian(seeded(4), rows, cols), spoilt, scaled(1e30, low), mat.NewDense(rows, cols, nil)}
		all, _ := s.SVD(t.Context(), batchOf(p, members...))
		for i, rank := range []int{4, cols, -1, 4, 0} {
			if report := all.Reports[i]; (report.Err != nil) != (rank < 0) || rank >= 0 && report.Rank != rank {
				t.Errorf("member %d: %+v, want rank %d", i, report, rank)
			}
			if rank < 0 || !s.Backend.SharesHostMemory() {
				continue
			}
			alone := must(s.SVD(t.Context(), batchOf(p, members[i])))
			if !slices.Equal(alone.U.Float64s(), all.U.Float64s()[i*rows*cols:][:rows*cols]) {
				t.Errorf("member %d depends on its neighbours", i)
			}
		}
	})
}
