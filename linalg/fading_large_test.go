package linalg_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

// With few targets, a CPU cuts these by the inertia of their Gram matrix. The manual promises a few parts in 1,000.
func TestLargeFloat32RegressionsWithNoGap(t *testing.T) {
	const p, tolerance = backend.Float32, 2e-3
	s := newSolver(t)
	for seed, c := range []struct {
		shape   [2]int
		targets int
		cutoff  float64
	}{{[2]int{200, 200}, 1, 0}, {[2]int{400, 170}, 7, 0}, {[2]int{170, 400}, 2, 0}, {[2]int{200, 180}, 3, 1e-5}} {
		given := fading(p, seed, c.shape, 0)
		targets := gaussian(seeded(9), c.shape[0], c.targets)
		targets.SetCol(0, mat.Col(nil, 0, product(given, gaussian(seeded(9), c.shape[1], 1))))
		a, b := batchOf(p, given), batchOf(p, targets)
		if seed%2 == 1 {
			a, b = batchOf(p, given.T()).T(), batchOf(p, targets.T()).T()
		}
		s.Cutoff = c.cutoff
		got := must(s.Ridge(t.Context(), a, b, 0))
		report, x := got.Reports[0], got.X.Matrix(0)

		var svd mat.SVD
		svd.Factorize(a.Matrix(0), mat.SVDNone)
		sigma := svd.Values(nil)
		cutoff := max(c.cutoff*sigma[0], p.Epsilon()*(sigma[0]+norm(given))/2)
		straddles := sigma[report.Rank-1] > 0.99*cutoff && sigma[report.Rank] < 1.01*cutoff
		if share := report.Condition * sigma[report.Rank-1] / sigma[0]; !straddles || !(0.8 < share && share < 1.01) {
			t.Errorf("%+v: %+v", c, report)
		}
		want := cutSolution(a.Matrix(0), b.Matrix(0), report.Rank)
		for j := range c.targets {
			near(t, fmt.Sprint(c, " target ", j), x.ColView(j), want.ColView(j), tolerance)
		}
		// The strong directions keep all their digits.
		near(t, fmt.Sprint(c, " fit"), product(a.Matrix(0), x.ColView(0)), b.Matrix(0).ColView(0), max(3*p.Epsilon(), 3*c.cutoff))
	}
}

// The first pivots of the second member foretell a fall that does not come.
func TestLargeMembersWithNoGapIgnoreTheirNeighboursAndTheThreads(t *testing.T) {
	const p, n = backend.Float32, 200
	one, many := openSolver(t, backend.Options{Threads: 1}), openSolver(t, backend.Options{Threads: 5})
	levelled := geometric(n, 1e12)
	for j := range levelled {
		levelled[j] = math.Max(levelled[j], 1e-4)
	}
	members := []mat.Matrix{fading(p, 1, [2]int{n, n}, 0), plant(seeded(2), n, n, levelled), gaussian(seeded(3), n, n)}
	b := batchOf(p, gaussian(seeded(4), n, 3))
	together := must(many.Ridge(t.Context(), batchOf(p, members...), b, 0))
	for i, a := range members {
		alone := must(one.Ridge(t.Context(), batchOf(p, a), b, 0))
		sameResults(t, one, fmt.Sprint("member ", i), together.X.Matrix(i), alone.X.Matrix(0))
	}
	if report := together.Reports[1]; report.Rank != n || report.Route == linalg.SVD {
		t.Errorf("the member that levels out gave %+v", report)
	}
}

func TestLargeFloat32RegressionsWithNoGapInEveryFrame(t *testing.T) {
	const p = backend.Float32
	plain := regression{a: fading(p, 5, [2]int{330, 170}, 0), b: gaussian(seeded(6), 330, 2)}
	for _, r := range everyFrame(seeded(7), plain) {
		s := r.solverFor(newSolver(t))
		got := must(s.Ridge(t.Context(), batchOf(p, r.a), batchOf(p, r.b), 0))
		s.Route = linalg.SVD
		want := must(s.Ridge(t.Context(), batchOf(p, r.a), batchOf(p, r.b), 0))
		near(t, fmt.Sprint(r, got.Reports, want.Reports), got.X.Matrix(0), want.X.Matrix(0), 2e-3)
	}
}
