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

// The last singular value moves through the level of the noise. A factorisation that stops at
// the rank must draw the line where the SVD does, or leave the member to it.
func TestEveryRouteFindsTheSameRank(t *testing.T) {
	eachPrecision(t, func(t *testing.T, s linalg.Solver, p backend.Precision) {
		bySVD := s
		bySVD.Route = linalg.SVD
		for seed := range 200 {
			rng := seeded(seed)
			m, n := 3+rng.IntN(70), 3+rng.IntN(70)
			sigma := geometric(2+rng.IntN(min(m, n)-1), 10)
			if seed%25 == 0 { // so large that only a low rank goes to the pivoted QR
				m, n = m+170, n+170
			}
			sigma[len(sigma)-1] = p.Epsilon() * decades(rng, -2, 5)
			a, b := batchOf(p, plant(rng, m, n, sigma)), batchOf(p, gaussian(rng, m, 2))
			got, want := must(s.Ridge(t.Context(), a, b, 0)), must(bySVD.Ridge(t.Context(), a, b, 0))
			own, theirs := got.Reports[0], want.Reports[0]
			what := fmt.Sprintf("seed %d, %d×%d: %v against %v", seed, m, n, own, theirs)
			// Computed values that near the noise differ by about their own size.
			if last := sigma[len(sigma)-1] / p.Epsilon(); p == backend.Float64 && last > 1 && last < 200 {
				continue
			}
			if own.Rank != theirs.Rank || own.Dropped != theirs.Dropped {
				t.Fatal(what)
			}
			if theirs.Condition < 100 {
				near(t, what, got.X.Matrix(0), want.X.Matrix(0), 300*p.Epsilon())
			}
		}
	})
}

// Equations in very different units have the same exact solutions, so they must cost no digits.
func TestUnitsOfEquationsInAWideSystem(t *testing.T) {
	s := newSolver(t)
	if !s.Backend.SharesHostMemory() {
		t.Skip("only the CPU pivots on rows")
	}
	for seed := range 100 {
		rng := seeded(seed)
		m := 2 + rng.IntN(8)
		r := regression{a: gaussian(rng, m, 2*m+rng.IntN(10)), b: gaussian(rng, m, 2)}
		units := mat.NewDiagDense(m, nil)
		for i := range m {
			units.SetDiag(i, math.Ldexp(1, 14*(i%3)))
		}
		fit := must(s.Ridge(t.Context(), linalg.FromMatrix(product(units, r.a)), linalg.FromMatrix(product(units, r.b)), 0))
		near(t, fmt.Sprint("seed ", seed, ": ", fit.Reports[0]), fit.X.Matrix(0), r.exactSolution(0), 1e-12)
	}
}

// A short row that adds nothing must not cost an SVD. One that adds a direction must not be lost, if the others leave that empty.
func TestShortFloat32RowsAreJudgedByTheirOwnSize(t *testing.T) {
	s := newSolver(t)
	bySVD := s
	bySVD.Route = linalg.SVD
	for seed, shape := range [][3]int{{200, 12, 3}, {60, 300, 5}, {900, 100, 70}, {130, 900, 70}, {100_000, 6, 3}} {
		m, n, rank := shape[0], shape[1], shape[2]
		for _, independent := range []bool{false, true} {
			rng := seeded(seed)
			a, b := mat.DenseCopyOf(plant(rng, m, n, geometric(rank, 3))), gaussian(rng, m, 2)
			if independent {
				a = scaled(0x1p-13, product(smallIntegers(rng, m, rank), smallIntegers(rng, rank, n)))
				a.SetRow(7, gaussian(rng, 1, n).RawRowView(0))
			}
			floats.Scale(1e-9, a.RawRowView(7))
			floats.Scale(0x1p-17, a.RawRowView(9))
			narrowA, narrowB := batchOf(backend.Float32, a), batchOf(backend.Float32, b)
			got, want := must(s.Ridge(t.Context(), narrowA, narrowB, 0)), must(bySVD.Ridge(t.Context(), narrowA, narrowB, 0))
			report := got.Reports[0]
			what := fmt.Sprintf("%v, independent %v: %v", shape, independent, report)
			switch {
			case independent && report.Rank != rank+1, !independent && report.Rank != rank:
				t.Error(what)
			case !independent && s.Backend.SharesHostMemory() && n > 6 && report.Route != linalg.QR: // the thinnest has a tiny SVD
				t.Error(what)
			}
			near(t, what, got.X.Matrix(0), want.X.Matrix(0), 1e-5)
		}
	}
}

// Such units are beyond the skeleton, and the matrix is larger than the cache.
func TestALowRankInUnevenUnitsNeedsNoSVD(t *testing.T) {
	s := newSolver(t)
	if !s.Backend.SharesHostMemory() {
		t.Skip("only the CPU has a pivoted QR")
	}
	for seed, shape := range [][2]int{{100, 6000}, {6000, 100}} {
		const rank = 6
		rng := seeded(seed)
		left, right := gaussian(rng, shape[0], rank), gaussian(rng, rank, shape[1])
		right.Apply(func(_, j int, v float64) float64 { return math.Ldexp(v, -10*(j%4)) }, right)
		a, want := product(left, right), product(right.T(), gaussian(rng, rank, 2))
		fit := must(s.Ridge(t.Context(), linalg.FromMatrix(a), linalg.FromMatrix(product(a, want)), 0))
		if report := fit.Reports[0]; report.Route != linalg.QR || report.Rank != rank {
			t.Errorf("%v: %v", shape, report)
		}
		near(t, fmt.Sprint(shape), fit.X.Matrix(0), want, 1e-13)
	}
}
