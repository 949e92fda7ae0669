package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// A CPU solves thin float32 members in float64 with no wider copy of them.

func TestWideThinFloat32RegressionsKeepTheirDigits(t *testing.T) {
	const p = backend.Float32
	s := newSolver(t)
	for seed, shape := range [][2]int{{3, 30000}, {17, 4000}, {70, 300}} {
		for _, condition := range []float64{200, 1e5} {
			rng := seeded(seed)
			a := batchOf(p, plant(rng, shape[0], shape[1], geometric(shape[0], condition))).Matrix(0)
			b := batchOf(p, gaussian(rng, shape[0], 2)).Matrix(0)
			spoilt := mat.DenseCopyOf(a)
			spoilt.Set(1, 2, math.NaN())
			fit, err := s.Ridge(t.Context(), batchOf(p, a, spoilt, scaled(0x1p110, a)), batchOf(p, b), 0)
			var partial *linalg.BatchError
			if !errors.As(err, &partial) || !slices.Equal(partial.Failed, []int{1}) {
				t.Fatal(err)
			}
			bySVD := s
			bySVD.Route = linalg.SVD
			want := must(bySVD.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(b), 0)).X.Matrix(0)
			what := fmt.Sprint(shape, ", κ = ", condition)
			near(t, what, fit.X.Matrix(0), want, p.Epsilon())
			near(t, what+", scaled", scaled(0x1p110, fit.X.Matrix(2)), want, p.Epsilon())
			alone := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, b), 0))
			sameResults(t, s, what+", alone", alone.X.Matrix(0), fit.X.Matrix(0))
		}
	}
}

// The coefficient of the long column is tiny beside the others, and is weighed by that length.
func TestOneLongColumnOfAWideDesign(t *testing.T) {
	for _, c := range []struct {
		p                   backend.Precision
		rows, cols, targets int
		code                float64 // for a missing value
	}{{backend.Float32, 30, 300, 50, 9999}, {backend.Float64, 6, 11, 8, 999999}} {
		s, rng := newSolver(t), seeded(4)
		if !s.Backend.SharesHostMemory() && c.p == backend.Float64 {
			continue // only a fused solve refines so many targets
		}
		a := gaussian(rng, c.rows, c.cols)
		a.Set(c.rows-1, 5, c.code)
		r := regression{a: batchOf(c.p, a).Matrix(0), b: batchOf(c.p, gaussian(rng, c.rows, c.targets)).Matrix(0)}
		got := must(s.Ridge(t.Context(), batchOf(c.p, r.a), batchOf(c.p, r.b), 0)).X.Matrix(0)
		s.Route = linalg.SVD
		want := must(s.Ridge(t.Context(), linalg.FromMatrix(r.a), linalg.FromMatrix(r.b), 0)).X.Matrix(0)
		answer{want: want, gap: r.gap, tolerance: max(1e-13, 4*c.p.Epsilon())}.check(t, fmt.Sprint(c), got)
	}
}

// A Gram matrix would lose the last value, which a small member's own decomposition keeps.
func TestSmallSingularValuesOfAShortFloat32Table(t *testing.T) {
	s := newSolver(t)
	if !s.Backend.SharesHostMemory() {
		t.Skip("only a CPU decomposes small float32 members in float64")
	}
	a := gaussian(seeded(5), 600, 3)
	a.Apply(func(_, j int, v float64) float64 { return v * []float64{1e-4, 1e5, 1}[j] }, a)
	stored := batchOf(backend.Float32, a)
	got := must(s.SingularValues(t.Context(), stored)).S.Float64s()
	s.Route = linalg.SVD
	want := must(s.SingularValues(t.Context(), linalg.FromMatrix(stored.Matrix(0)))).S.Float64s()
	if !(worstRatio(got, want) <= 1e-6) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSingularValuesOfThinFloat32Members(t *testing.T) {
	const p, rank = backend.Float32, 3
	s := newSolver(t)
	for seed, shape := range [][2]int{{600, 5}, {5, 600}, {20000, 20}} {
		a := plant(seeded(seed), shape[0], shape[1], geometric(rank, 1e4))
		spoilt, overflowing := mat.DenseCopyOf(a), mat.DenseCopyOf(a)
		spoilt.Set(3, 2, math.Inf(1))
		overflowing.Apply(func(int, int, float64) float64 { return 1e38 }, overflowing)
		f, err := s.SingularValues(t.Context(), batchOf(p, a, spoilt, scaled(1e30, a), overflowing, scaled(0, a)))
		var partial *linalg.BatchError
		if !errors.As(err, &partial) || !slices.Equal(partial.Failed, []int{1, 3}) || !errors.Is(err, linalg.ErrNotFinite) {
			t.Fatal(err)
		}
		want := mat.NewDense(1, min(shape[0], shape[1]), nil)
		copy(want.RawRowView(0), a.sigma)
		near(t, fmt.Sprint(shape), f.S.Matrix(0), want, 4*p.Epsilon())
		near(t, fmt.Sprint(shape, ", scaled"), f.S.Matrix(2), scaled(1e30, want), 4*p.Epsilon())
		if ranks := []int{f.Reports[0].Rank, f.Reports[2].Rank, f.Reports[4].Rank}; !slices.Equal(ranks, []int{rank, rank, 0}) {
			t.Errorf("%v: the ranks are %v", shape, ranks)
		}
	}
}

// The sweeps of QR iteration alone would leave errors of up to 15ε.
func TestSingularValuesOfSmallFloat32MembersDoNotDrift(t *testing.T) {
	s := newSolver(t)
	if !s.Backend.SharesHostMemory() {
		t.Skip("only the CPU polishes them")
	}
	for seed, n := range []int{9, 22, 47} {
		rng, sigma := seeded(seed), geometric(n, 100)
		var members []mat.Matrix
		for range 40 {
			members = append(members, plant(rng, n, n, sigma))
		}
		found := must(s.SingularValues(t.Context(), batchOf(backend.Float32, members...)))
		for i := range members {
			if miss := floats.Distance(found.S.Matrix(i).RawRowView(0), sigma, math.Inf(1)); miss > 3*backend.Float32.Epsilon() {
				t.Fatalf("member %d of order %d errs by %.1fε", i, n, miss/backend.Float32.Epsilon())
			}
		}
	}
}

// The squares of the values add up to those of the entries.
func TestSingularValuesOfSmallFloat64MembersDoNotDrift(t *testing.T) {
	s := newSolver(t)
	if !s.Backend.SharesHostMemory() {
		t.Skip("only the CPU polishes them")
	}
	for seed, n := range []int{12, 32, 39, 47} {
		a := scaled(1.3, plant(seeded(seed), n, n, geometric(n, 1e5)))
		excess := exact(0)
		for _, v := range must(s.SingularValues(t.Context(), linalg.FromMatrix(a))).S.Float64s() {
			addProduct(excess, exact(v), exact(v))
		}
		for _, v := range a.RawMatrix().Data {
			addProduct(excess, exact(-v), exact(v))
		}
		if drift := rounded(excess) / square(norm(a)) / backend.Float64.Epsilon(); math.Abs(drift) > 4 {
			t.Errorf("order %d: the squares drift by %.1fε", n, drift)
		}
	}
}

func TestSmallFloat32PseudoinversesLeaveLittleResidual(t *testing.T) {
	s, rng := newSolver(t), seeded(1)
	var members []mat.Matrix
	for range 500 {
		members = append(members, plant(rng, 119, 2, geometric(2, 4.9)))
	}
	stored := batchOf(backend.Float32, members...)
	inverses := must(s.Pinv(t.Context(), stored)).X
	for i := range members {
		a := stored.Matrix(i)
		near(t, fmt.Sprint("member ", i), product(a, product(inverses.Matrix(i), a)), a, 4*backend.Float32.Epsilon())
	}
}

// One batch holds members for the float32 product, for the float64 one, and for the other routes.
func TestThinFloat32Triplets(t *testing.T) {
	const p = backend.Float32
	s := newSolver(t)
	for seed, shape := range [][2]int{{2600, 2}, {900, 7}, {5, 1100}, {520, 24}, {400, 26}, {27, 500}} {
		rng, n := seeded(seed), min(shape[0], shape[1])
		var members []mat.Matrix
		for _, condition := range []float64{2, 9e3, 31, 1e6, 33, 2e4} {
			members = append(members, plant(rng, shape[0], shape[1], geometric(n, condition)))
		}
		deficient := plant(rng, shape[0], shape[1], geometric(n-1, 1))
		members = append(members, deficient, scaled(1e30, members[0]), scaled(1e-30, members[0]))
		spoilt := len(members)
		f, err := s.SVD(t.Context(), batchOf(p, append(members, scaled(math.NaN(), members[0]))...))
		var partial *linalg.BatchError
		if !errors.As(err, &partial) || !slices.Equal(partial.Failed, []int{spoilt}) {
			t.Fatal(err)
		}
		for i, a := range members {
			what, alone := fmt.Sprint(shape, ", member ", i), must(s.SVD(t.Context(), batchOf(p, a)))
			checkFactors(t, what, a, alone, 15*p.Epsilon())
			sameResults(t, s, what+", U", f.U.Matrix(i), alone.U.Matrix(0))
			sameResults(t, s, what+", Vᵀ", f.Vt.Matrix(i), alone.Vt.Matrix(0))
		}
		if rank := f.Reports[6].Rank; rank != n-1 {
			t.Errorf("%v: the deficient member has rank %d", shape, rank)
		}
	}
}

// float32 arithmetic would leave the least of these values about four digits.
func TestOblongFloat32TripletsKeepTheirDigits(t *testing.T) {
	const p = backend.Float32
	s := newSolver(t)
	if !s.Backend.SharesHostMemory() {
		t.Skip("only a CPU goes on to a float64 Gram matrix")
	}
	for seed, shape := range [][2]int{{400, 60}, {90, 700}} {
		a := plant(seeded(seed), shape[0], shape[1], geometric(min(shape[0], shape[1]), 1e3))
		stored := batchOf(p, a)
		f := must(s.SVD(t.Context(), stored))
		checkFactors(t, fmt.Sprint(shape), a, f, 4*p.Epsilon())
		if worst := worstRatio(f.S.Float64s(), wholeValues(t, s, stored)); worst > p.Epsilon() {
			t.Errorf("%v: a value is off by %g of itself", shape, worst)
		}
	}
}

// One batch holds members whose Gram matrix resolves the triplets, and members for which it cannot.
func TestMostTripletsOfThinMatrices(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for seed, shape := range [][3]int{{3000, 3, 2}, {6, 2000, 5}, {900, 26, 14}} {
			rng, n, k := seeded(seed), min(shape[0], shape[1]), shape[2]
			spectra := [][]float64{geometric(n, 2), geometric(n, 1e9), geometric(n, 15), geometric(k-1, 3), geometric(n, 1e4)}
			var members []mat.Matrix
			for _, sigma := range spectra {
				members = append(members, plant(rng, shape[0], shape[1], sigma))
			}
			f := must(s.TruncatedSVD(t.Context(), batchOf(p, members...), k))
			for i, a := range members {
				what, alone := fmt.Sprint(shape, ", member ", i), must(s.TruncatedSVD(t.Context(), batchOf(p, a), k))
				checkFactors(t, what, a, alone, 200*p.Epsilon())
				near(t, what, alone.S.Matrix(0), rowsOf(k, append(spectra[i], 0)[:k]...), 20*p.Epsilon())
				compared := k
				if !s.Backend.SharesHostMemory() { // whose rounding varies, and chooses the vector of a zero value
					compared = min(k, len(spectra[i]))
				}
				leading := func(u *mat.Dense) *mat.Dense { return mat.DenseCopyOf(u.Slice(0, shape[0], 0, compared)) }
				sameResults(t, s, what, leading(f.U.Matrix(i)), leading(alone.U.Matrix(0)))
			}
		}
	})
}

// The shapes lie on both sides of the order up to which all eigenvectors are taken.
func TestFloat32PseudoinversesOfLowRank(t *testing.T) {
	const p, condition = backend.Float32, 30
	s := newSolver(t)
	for seed, shape := range [][3]int{{9000, 25, 2}, {40, 700, 31}, {79, 79, 9}, {80, 80, 9}} {
		rng, rank := seeded(seed), shape[2]
		a := plant(rng, shape[0], shape[1], geometric(rank, condition))
		fit := must(s.Pinv(t.Context(), batchOf(p, a)))
		if fit.Reports[0].Rank != rank {
			t.Fatalf("%v: the rank is %d", shape, fit.Reports[0].Rank)
		}
		b := gaussian(rng, shape[0], 3)
		near(t, fmt.Sprint(shape), product(fit.X.Matrix(0), b), a.ridge(b, 0), condition*p.Epsilon())
	}
}

// A table from pandas lies by columns. The last shape is wider than short tables are summed in bands.
func TestLongRegressionsDoNotDependOnTheirLayout(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		for seed, shape := range [][3]int{{9000, 9, 1}, {3001, 30, 7}, {1500, 70, 3}, {6600, 200, 2}} {
			rng := seeded(seed)
			a, b := gaussian(rng, shape[0], shape[1]), gaussian(rng, shape[0], shape[2])
			if seed%2 == 0 { // out of range, so that it is scaled and summed again
				a.Scale(math.Pow(p.Epsilon(), -2), a)
			}
			for option, s := range everyOption(s, shape[0]) {
				if option == "forced" {
					continue
				}
				want := must(s.Ridge(t.Context(), batchOf(p, a), batchOf(p, b), 1)).X.Matrix(0)
				for _, targets := range []linalg.Batch{batchOf(p, b), batchOf(p, b.T()).T()} {
					got := must(s.Ridge(t.Context(), batchOf(p, a.T()).T(), targets, 1)).X.Matrix(0)
					near(t, fmt.Sprint(option, " ", shape), got, want, 100*p.Epsilon())
				}
			}
		}
	})
}
