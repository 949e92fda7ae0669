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

// worstRatio returns the largest relative error of an entry.
func worstRatio(got, want []float64) (worst float64) {
	for i, v := range got {
		worst = max(worst, math.Abs(v/want[i]-1))
	}
	return worst
}

// Each of these puts σ₁ far above the rest, given the position of an entry.
var dominantTerms = map[string]func(i, j int) float64{
	"an uncentred mean": func(int, int) float64 { return 1 },
	"a missing-value code": func(i, j int) float64 {
		if i == 7 && j == 9 {
			return 500
		}
		return 0
	},
	"a column in other units": func(i, j int) float64 {
		if j == 3 {
			return float64(i % 40)
		}
		return 0
	},
}

// longestColumnFirst keeps the singular values. A full SVD then spreads no rounding of that column over the others.
func longestColumnFirst(m mat.Matrix) *mat.Dense {
	a := mat.DenseCopyOf(m)
	lengths := make([]float64, a.RawMatrix().Cols)
	for j := range lengths {
		lengths[j] = mat.Norm(a.ColView(j), 2)
	}
	longest := floats.MaxIdx(lengths)
	a.SetCol(0, mat.Col(nil, longest, m))
	a.SetCol(longest, mat.Col(nil, 0, m))
	return a
}

func TestTruncatedSVDUnderADominantValue(t *testing.T) {
	sizes := map[backend.Precision][]float64{backend.Float32: {3, 300, 3000}, backend.Float64: {3e5, 3e11}}
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for name, term := range dominantTerms {
			for _, size := range sizes[p] {
				a := gaussian(seeded(1), 600, 400)
				a.Apply(func(i, j int, v float64) float64 { return size*term(i, j) + v/math.Sqrt(float64(j+1)) }, a)
				stored := batchOf(p, a)
				want := must(s.SVD(t.Context(), linalg.FromMatrix(stored.Matrix(0)))).S.Float64s()
				// A truncation may be nearer the truth than that is.
				better := must(s.SingularValues(t.Context(), linalg.FromMatrix(longestColumnFirst(stored.Matrix(0))))).S.Float64s()
				for _, k := range []int{5, 40} {
					top := must(s.TruncatedSVD(t.Context(), stored, k))
					what := fmt.Sprint(name, " of ", size, ", top ", k)
					tolerance := 2 * p.Epsilon() * want[0] / want[k-1] // that of the full SVD
					if p == backend.Float32 {
						tolerance = min(tolerance, 5e-5)
					}
					got := top.S.Float64s()
					if gap := min(worstRatio(got, want), worstRatio(got, better)); !(gap <= tolerance) {
						t.Errorf("%s: a singular value is off by %.1e", what, gap)
					}
					checkFactors(t, what, stored.Matrix(0), top, 200*p.Epsilon())
				}
			}
		}
	})
}

func TestFloat32SVDUnderADominantValue(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		if p != backend.Float32 {
			return
		}
		for name, term := range dominantTerms {
			for _, shape := range [][2]int{{300, 200}, {40, 300}, {30, 20}, {2500, 12}, {12, 10}} {
				a := gaussian(seeded(1), shape[0], shape[1])
				a.Apply(func(i, j int, v float64) float64 { return 3000*term(i, j) + v/math.Sqrt(float64(j+1)) }, a)
				stored := batchOf(p, a)
				want := must(s.SingularValues(t.Context(), linalg.FromMatrix(stored.Matrix(0)))).S.Float64s()
				factors := must(s.SVD(t.Context(), stored))
				what := fmt.Sprint(name, " in ", shape)
				if gap := worstRatio(factors.S.Float64s(), want); !(gap <= p.Epsilon()) {
					t.Errorf("%s: a singular value is off by %.1e", what, gap)
				}
				checkFactors(t, what, stored.Matrix(0), factors, 20*p.Epsilon())
			}
		}
	})
}

// Rounding the data moves a singular value by up to ε·|A|_F/2, and the arithmetic may add no more than that.
func TestFloat32ValuesOfLongDeficientMatrices(t *testing.T) {
	s := newSolver(t)
	for _, rows := range []int{700, 9000, 300_000} {
		for _, weakest := range []float64{1e-2, 1e-5} {
			// Equal terms round the same way each time: the first column is the sum of two dummy variables.
			a := gaussian(seeded(rows), rows, 16)
			changeColumn(a, 0, func(int, float64) float64 { return 2.3 })
			changeColumn(a, 1, func(i int, _ float64) float64 { return 2.3 * float64(min(i%3, 1)) })
			changeColumn(a, 2, func(i int, _ float64) float64 { return 2.3 - a.At(i, 1) })
			changeColumn(a, 3, func(i int, v float64) float64 { return a.At(i, 4) + weakest*v })
			for _, given := range []mat.Matrix{a, a.T()} {
				stored := batchOf(backend.Float32, mat.DenseCopyOf(given))
				want := must(s.SingularValues(t.Context(), linalg.FromMatrix(stored.Matrix(0)))).S.Float64s()
				got := must(s.SingularValues(t.Context(), stored))
				what := fmt.Sprint(rows, " rows, weakest ", weakest)
				gap := floats.Distance(got.S.Float64s(), want, math.Inf(1)) / floats.Norm(want, 2)
				if !(gap <= backend.Float32.Epsilon()/2) || got.Reports[0].Rank != 15 {
					t.Errorf("%s: off by %.1e, %+v", what, gap, got.Reports[0])
				}
				if rank := must(s.SVD(t.Context(), stored)).Reports[0].Rank; rank != 15 {
					t.Errorf("%s: the SVD has rank %d", what, rank)
				}
			}
		}
	}
}

// Beside σ₁², the next value differs from the copies by only a few ε. It has exact vectors, which pass any check.
func TestADominantValueHidesNoCopyOfAnother(t *testing.T) {
	const side, k = 220, 4
	for _, next := range []float64{0.99, 0.98, 0.97} {
		sigma := []float64{200, 1, 1, 1, next}
		for i := 1; len(sigma) < side; i++ {
			sigma = append(sigma, 0.4/float64(i))
		}
		got := must(newSolver(t).TruncatedSVD(t.Context(), batchOf(backend.Float32, mat.NewDiagDense(side, sigma)), k))
		near(t, fmt.Sprint("before ", next), got.S.Matrix(0), rowsOf(k, sigma[:k]...), 10*backend.Float32.Epsilon())
	}
}

// σ₁/σₖ is just small enough for the triplets to be taken from the Gram matrix unchecked.
func TestFloat32TripletsUnderALargeValue(t *testing.T) {
	const k = 6
	s, sigma := newSolver(t), make([]float64, 300)
	for j := range sigma {
		sigma[j] = math.Pow(float64(j+1), -0.5)
	}
	sigma[0] = 11 * sigma[k-1]
	for seed := range 4 {
		stored := batchOf(backend.Float32, plant(seeded(seed), 500, len(sigma), sigma))
		top := must(s.TruncatedSVD(t.Context(), stored, k))
		checkFactors(t, fmt.Sprint("seed ", seed), stored.Matrix(0), top, 40*backend.Float32.Epsilon())
	}
}
