package linalg_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// lowRankIntegers returns a matrix whose rank is exactly deficient in either precision, with columns of units 2^step apart.
func lowRankIntegers(rng *rand.Rand, m, n, rank, step int) *mat.Dense {
	left, right := smallIntegers(rng, m, rank), smallIntegers(rng, rank, n)
	right.Apply(func(_, j int, v float64) float64 { return math.Ldexp(v, step*(j%4)) }, right)
	return product(left, right)
}

// Only λ keeps these from being singular, and the normal equations would lose most of their digits.
func TestDeficientMembersUnderATinyPenalty(t *testing.T) {
	s := newSolver(t)
	for seed := range 60 {
		rng := seeded(seed)
		m, n := 6+rng.IntN(90), 6+rng.IntN(25)
		if seed%3 == 0 {
			m = 6 + rng.IntN(n)
		}
		rank := 1 + rng.IntN(min(m, n)/2)
		r := regression{a: lowRankIntegers(rng, m, n, rank, seed%4), b: gaussian(rng, m, 2), intercept: seed%5 == 0}
		s.Intercept = r.intercept
		const lambda = 1e-9
		fit := must(s.Ridge(t.Context(), linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), lambda))
		what := fmt.Sprintf("seed %d, %d×%d of rank %d: %v", seed, m, n, rank, fit.Reports[0])
		if fit.Reports[0].Rank != rank {
			t.Error(what)
		}
		near(t, what, fit.X.Matrix(0), r.exactSolution(lambda), 1e-11)
	}
}

// Lanes that stop at different ranks, pivot differently or are cut share their vectors, but not their bits.
func TestHardMembersDoNotDependOnTheirNeighbours(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		if !s.Backend.SharesHostMemory() {
			t.Skip("only the CPU promises that")
		}
		shapes := [][3]int{{2, 2, 1}, {3, 7, 32}, {16, 2, 2}, {40, 8, 3}, {9, 70, 9}, {2, 320, 10}, {25, 25, 25}, {32, 32, 32}, {900, 3, 1}}
		for seed, shape := range shapes {
			rng := seeded(seed)
			m, n, short := shape[0], shape[1], min(shape[0], shape[1])
			var designs, targets []mat.Matrix
			for i := range 21 {
				var a mat.Matrix = plant(rng, m, n, geometric(short, decades(rng, 5, 18)))
				if i%3 == 0 {
					a = lowRankIntegers(rng, m, n, 1+rng.IntN(short-1), i%4)
				}
				designs, targets = append(designs, a), append(targets, gaussian(rng, m, shape[2]))
			}
			for _, lambda := range []float64{0, 1e-14} {
				together := must(s.Ridge(t.Context(), batchOf(p, designs...), batchOf(p, targets...), lambda))
				for i, a := range designs {
					alone := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, targets[i]), lambda))
					if !mat.Equal(alone.X.Matrix(0), together.X.Matrix(i)) || alone.Reports[0] != together.Reports[i] {
						t.Fatalf("%v, λ = %g, member %d: %v alone, %v in company", shape, lambda, i, alone.Reports[0], together.Reports[i])
					}
				}
			}
		}
	})
}
