package linalg_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
)

// powersOfOneVariable has the columns 1, x, x², …, for x in [0, 10].
func powersOfOneVariable(rng *rand.Rand, m, n int) *mat.Dense {
	a := mat.NewDense(m, n, nil)
	for i := range m {
		x := 10 * rng.Float64()
		changeRow(a, i, func(j int, _ float64) float64 { return math.Pow(x, float64(j)) })
	}
	return a
}

// roundedSum has columns in units up to 10⁶ apart, and their sum as the last.
func roundedSum(rng *rand.Rand, m, n int) *mat.Dense {
	a, units := mat.NewDense(m, n, nil), geometric(n-1, 1e6)
	for i := range m {
		row := a.RawRowView(i)
		for j, unit := range units {
			row[j] = unit * rng.NormFloat64()
			row[n-1] += row[j]
		}
	}
	return a
}

// Both precisions get the same numbers. Only float32 has singular values below its rounding.
func BenchmarkWithinFloat32Rounding(b *testing.B) {
	type shape struct{ count, m, n int }
	kinds := []struct {
		name   string
		draw   func(rng *rand.Rand, m, n int) *mat.Dense
		shapes []shape
	}{
		{"powers", powersOfOneVariable, []shape{{1, 20000, 12}, {200, 200, 12}, {2000, 40, 12}, {2000, 12, 12}}},
		{"sum", roundedSum, []shape{{1, 3000, 200}, {1, 200, 200}, {100, 200, 24}, {1000, 40, 12}, {2000, 12, 4}}},
	}
	s := newSolver(b)
	for _, kind := range kinds {
		for _, c := range kind.shapes {
			var as, bs []mat.Matrix
			for seed := range c.count {
				rng := seeded(seed)
				as = append(as, batchOf(backend.Float32, kind.draw(rng, c.m, c.n)).Matrix(0))
				bs = append(bs, batchOf(backend.Float32, gaussian(rng, c.m, 1)).Matrix(0))
			}
			for _, p := range precisions {
				name := fmt.Sprintf("%s/%dx%dx%d/%v", kind.name, c.count, c.m, c.n, p)
				benchmarkRidge(b, name, s, batchOf(p, as...), batchOf(p, bs...), 0)
			}
		}
	}
}
