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

// fallingSpectra take a CPU down each of its ways to the leading triplets. They give value j, counting from 0.
var fallingSpectra = []struct {
	name  string
	sigma func(j float64) float64
}{
	{"a slow power law", func(j float64) float64 { return math.Pow(1+j, -0.7) }},
	{"a steep power law", func(j float64) float64 { return math.Pow(1+j, -4) }},
	{"an exponential", func(j float64) float64 { return math.Pow(0.6, j) }},
	{"a fall into the noise", func(j float64) float64 { return math.Pow(0.1, j) }},
	{"a signal over noise", func(j float64) float64 { return max(1-j/4, 1e-7*(2-j/200)) }},
	{"sevens", func(j float64) float64 { return math.Pow(0.8, math.Floor(j/7)) }},
}

func plantFalling(seed, rows, cols int, value func(float64) float64) planted {
	sigma := make([]float64, min(rows, cols))
	for j := range sigma {
		sigma[j] = value(float64(j))
	}
	return plant(seeded(seed), rows, cols, sigma)
}

func TestLeadingTripletsOfFallingSpectra(t *testing.T) {
	for seed, shape := range [][2]int{{200, 190}, {190, 200}, {900, 130}} {
		for _, spectrum := range fallingSpectra {
			a := plantFalling(seed, shape[0], shape[1], spectrum.sigma)
			for _, p := range precisions {
				s, given := newSolver(t), batchOf(p, a.Dense)
				for _, k := range []int{2, 9, 26} {
					f, what := must(s.TruncatedSVD(t.Context(), given, k)), fmt.Sprint(spectrum.name, shape, p, ", top ", k)
					promised := math.Pow(p.Epsilon(), 0.6) * a.sigma[k-1]
					checkFactors(t, what, given.Matrix(0), f, max(200*p.Epsilon(), promised))
					if gap := largestGap(f.S.Float64s(), a.sigma[:k]); gap > 30*p.Epsilon() {
						t.Errorf("%s: the values are off by %g", what, gap)
					}
				}
			}
		}
	}
}

func TestLeadingTripletsIgnoreNeighboursThatGoOtherWays(t *testing.T) {
	const rows, cols, k = 180, 170, 12
	members := []mat.Matrix{gaussian(seeded(1), rows, cols)}
	for seed, spectrum := range fallingSpectra {
		members = append(members, plantFalling(seed, rows, cols, spectrum.sigma).Dense)
	}
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		if !s.Backend.SharesHostMemory() {
			t.Skip("only a CPU promises the same bits")
		}
		together := must(s.TruncatedSVD(t.Context(), batchOf(p, members...), k))
		for i, member := range members {
			alone := must(s.TruncatedSVD(t.Context(), batchOf(p, member), k))
			same := mat.Equal(alone.U.Matrix(0), together.U.Matrix(i)) && mat.Equal(alone.Vt.Matrix(0), together.Vt.Matrix(i))
			if !same || !slices.Equal(alone.S.Float64s(), together.S.Float64s()[i*k:][:k]) {
				t.Errorf("member %d differs from its triplets alone", i)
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

// Rounding to float32 parts the copies of a value by less than an iteration in float64 need resolve.
func TestLeadingTripletsCountCopiesThatRoundingHasParted(t *testing.T) {
	const copies, k = 8, 4
	s := newSolver(t)
	for seed, next := range []float64{0.99, 0.9, 0.6} {
		a := plantFalling(seed, 170, 160, func(j float64) float64 {
			if j < copies {
				return 1
			}
			return next * math.Pow(0.1, j-copies)
		})
		f := must(s.TruncatedSVD(t.Context(), batchOf(backend.Float32, a.Dense), k))
		if gap := largestGap(f.S.Float64s(), a.sigma[:k]); gap > 16*backend.Float32.Epsilon() {
			t.Errorf("with %g next, the values are %v", next, f.S.Float64s())
		}
	}
}
