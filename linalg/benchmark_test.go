package linalg_test

import (
	"fmt"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

func benchmarkRidge(b *testing.B, name string, s linalg.Solver, a, targets linalg.Batch, lambda float64) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			must(s.Ridge(b.Context(), a, targets, lambda))
		}
	})
}

// One A with a batch of B should cost at most twice the same targets as columns.
func BenchmarkSharedDesign(b *testing.B) {
	s := newSolver(b)
	for _, c := range []struct{ m, n, members, k int }{{2000, 500, 200, 1}, {2000, 500, 50, 4}, {100, 10, 20000, 1}} {
		a, name := randomBatch(1, c.m, c.n), fmt.Sprintf("%dx%d/%dx%d", c.m, c.n, c.members, c.k)
		benchmarkRidge(b, name+"/batch", s, a, randomBatch(c.members, c.m, c.k), 0.1)
		benchmarkRidge(b, name+"/columns", s, a, randomBatch(1, c.m, c.members*c.k), 0.1)
	}
}

// float32 data that need float64 arithmetic should cost about what float64 data do.
func BenchmarkIllConditioned(b *testing.B) {
	s := newSolver(b)
	for _, shape := range [][2]int{{4000, 1000}, {1000, 4000}} {
		a, targets := gaussian(seeded(1), shape[0], shape[1]), gaussian(seeded(2), shape[0], 10)
		for i := range shape[0] { // neighbours are alike, as pixels are
			changeRow(a, i, func(j int, v float64) float64 { return 0.05*v + 0.99*a.At(i, max(j-1, 0)) })
		}
		for _, p := range precisions {
			benchmarkRidge(b, fmt.Sprintf("%dx%d/%v", shape[0], shape[1], p), s, batchOf(p, a), batchOf(p, targets), 1)
		}
	}
}

// A well-scaled problem should cost about one Gram product.
func BenchmarkWellScaled(b *testing.B) {
	s := newSolver(b)
	for _, c := range []struct{ m, n, k int }{{1_000_000, 20, 1}, {10_000, 3072, 10}} {
		var a, targets mat.Matrix = gaussian(seeded(1), c.m, c.n), gaussian(seeded(2), c.m, c.k)
		for _, p := range precisions {
			name, stored := fmt.Sprintf("%dx%d/%v", c.m, c.n, p), batchOf(p, a)
			benchmarkRidge(b, name+"/ridge", s, stored, batchOf(p, targets), 1)
			b.Run(name+"/gram", func(b *testing.B) { benchmarkGram(b, s.Backend, stored) })
		}
	}
}

// An intercept or weights should cost a thin regression little more than reading it.
func BenchmarkThinFramed(b *testing.B) {
	const m, n = 1_000_000, 20
	a, targets := gaussian(seeded(1), m, n), randomBatch(1, m, 1)
	oneHot := mat.DenseCopyOf(a)
	for i := range m {
		oneHot.Set(i, 0, float64(i%2))
		oneHot.Set(i, 1, float64(1-i%2))
	}
	s := newSolver(b)
	benchmarkRidge(b, "plain", s, linalg.FromMatrix(a), targets, 1)
	s.Intercept = true
	benchmarkRidge(b, "intercept", s, linalg.FromMatrix(a), targets, 1)
	benchmarkRidge(b, "intercept and one-hot columns", s, linalg.FromMatrix(oneHot), targets, 1)
	s.Weights = new(linalg.FromSlice(geometric(m, 10), 1, m, 1))
	benchmarkRidge(b, "intercept and weights", s, linalg.FromMatrix(a), targets, 1)
}

// Deficient or ill-conditioned members should cost a batch a small multiple of easy ones.
func BenchmarkHardBatches(b *testing.B) {
	const count, m, n = 5000, 40, 8
	rng, targets := seeded(1), randomBatch(count, m, 2)
	batch := func(sigma []float64) linalg.Batch {
		members := make([]mat.Matrix, count)
		for i := range members {
			members[i] = plant(rng, m, n, sigma)
		}
		return batchOf(backend.Float64, members...)
	}
	s, deficient := newSolver(b), batch(geometric(n/2, 10))
	benchmarkRidge(b, "easy", s, batch(geometric(n, 3)), targets, 0)
	benchmarkRidge(b, "ill conditioned", s, batch(geometric(n, 1e9)), targets, 0)
	benchmarkRidge(b, "no gap", s, batch(geometric(n, 1e16)), targets, 0)
	benchmarkRidge(b, "deficient", s, deficient, targets, 0)
	benchmarkRidge(b, "deficient under a tiny penalty", s, deficient, targets, 1e-10)
	s.Intercept = true
	benchmarkRidge(b, "deficient with an intercept", s, deficient, targets, 0)
}

func benchmarkGram(b *testing.B, device *backend.Backend, stored linalg.Batch) {
	s := device.Scope(b.Context())
	defer s.Close()
	_, m, n := stored.Shape()
	a, gram := s.FromValues(stored.Precision(), 1, m, n, stored.Float64s()), s.New(stored.Precision(), 1, n, n)
	for b.Loop() {
		s.Syrk(1, a.T(), 0, gram)
		if err := s.Synchronize(); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkLowRank(b *testing.B) {
	s := newSolver(b)
	a := linalg.FromMatrix(product(gaussian(seeded(1), 2000, 200), gaussian(seeded(2), 200, 1000)))
	benchmarkRidge(b, "least squares", s, a, randomBatch(1, 2000, 5), 0)
	b.Run("pseudoinverse", func(b *testing.B) {
		for b.Loop() {
			must(s.Pinv(b.Context(), a))
		}
	})
}

// No option should cost a batch of small members more than a small multiple of the plain solve.
func BenchmarkSmallOptions(b *testing.B) {
	const count, m, n = 5000, 24, 8
	a, targets := randomBatch(count, m, n), randomBatch(count, m, 2)
	constants, kernels := make([]mat.Matrix, count), make([]mat.Matrix, count)
	for i := range count {
		constant := a.Matrix(i)
		changeColumn(constant, 0, func(int, float64) float64 { return 1 })
		constants[i], kernels[i] = constant, gaussianKernel(i, m)
	}
	s := newSolver(b)
	benchmarkRidge(b, "plain", s, a, targets, 1)
	b.Run("a penalty for each target", func(b *testing.B) {
		for b.Loop() {
			must(s.RidgePerTarget(b.Context(), a, targets, []float64{1, 2}))
		}
	})
	b.Run("a path of 10 penalties", func(b *testing.B) {
		for b.Loop() {
			must(s.RidgePath(b.Context(), a, targets, geometric(10, 1e3), linalg.KeepBest))
		}
	})
	weights := linalg.FromSlice(geometric(count*m, 10), count, 1, m)
	benchmarkRidge(b, "one A under many weights", linalg.Solver{Backend: s.Backend, Weights: &weights}, randomBatch(1, m, n), targets, 1)
	benchmarkRidge(b, "kernels", linalg.Solver{Backend: s.Backend, Kernel: true}, batchOf(backend.Float64, kernels...), targets, 1)
	s.Intercept = true
	benchmarkRidge(b, "an intercept and a constant column", s, batchOf(backend.Float64, constants...), targets, 0)
}

// An intercept should add little to many targets.
func BenchmarkManyTargets(b *testing.B) {
	const m, n, k = 2000, 100, 2000
	s, targets := newSolver(b), gaussian(seeded(2), m, k)
	for _, condition := range []float64{3, 300} {
		a := plant(seeded(1), m, n, geometric(n, condition))
		for _, p := range precisions {
			for _, s.Intercept = range []bool{false, true} {
				benchmarkRidge(b, fmt.Sprintf("κ=%g/%v/intercept=%v", condition, p, s.Intercept), s, batchOf(p, a), batchOf(p, targets), 0)
			}
		}
	}
}
