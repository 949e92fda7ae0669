package kernels

import (
	"fmt"
	"math"
	"testing"
)

// compressed returns QᵀA and QᵀB side by side, the first count columns of Q, and count.
func compressed(team *Team, a, b Matrix[float64], floors RowFloors) (both, q Matrix[float64], count int) {
	both = guarded[float64](a.Rows, a.Cols+b.Cols, false, func(i, j int) float64 {
		if j < a.Cols {
			return a.get(i, j)
		}
		return b.get(i, j-a.Cols)
	})
	room := guarded[float64](a.Rows, min(a.Rows, a.Cols), true, func(_, _ int) float64 { return math.NaN() })
	reflectors, count := CompressRows(team, both.Block(0, 0, a.Rows, a.Cols), both.from(0, a.Cols), room, floors)
	q = guarded[float64](a.Rows, count, true, identity)
	reflectors.Form(team, q)
	return both, q, count
}

// fadingMatrix has singular values that fall by about the ratio at each step.
func fadingMatrix(m, n int, ratio float64) Matrix[float64] {
	random := seeded()
	left, right := gaussian[float64](random, m, min(m, n)), gaussian[float64](random, min(m, n), n).oriented(false)
	for i := range right.Rows {
		scaleVector(right.Row(i), math.Pow(ratio, float64(i))/math.Sqrt(float64(m*n)))
	}
	return naiveProduct(left, right)
}

func TestCompressRowsStopsAtTheFloor(t *testing.T) {
	const floor, overshoot = 1e-14, 32
	for _, c := range []struct {
		m, n  int
		ratio float64
	}{{1, 1, 1}, {5, 9, 0.5}, {17, 17, 1}, {150, 130, 0.01}, {130, 260, 0.6}, {300, 200, 0.75}, {200, 200, 0.99}} {
		a, b := fadingMatrix(c.m, c.n, c.ratio), gaussian[float64](seeded(), c.m, 3)
		floors := RowFloors{Negligible: floor, Level: floor}
		withEachTeam(t, func(team *Team) Matrix[float64] {
			both, _, _ := compressed(team, a, b, floors)
			return both
		})
		both, q, count := compressed(nil, a, b, floors)
		if rank := math.Log(floor) / math.Log(c.ratio); c.ratio < 1 && float64(count) > rank+overshoot {
			t.Errorf("%+v: %d rows hold %.0f values", c, count, rank)
		}
		what := fmt.Sprint(c)
		expectNear(t, what+", QᵀQ", naiveProduct(q.T(), q), identity, 50*eps[float64]())
		expectNear(t, what+", Q·C", naiveProduct(q, both.Block(0, 0, count, c.n)), a.get, floor)
		expectNear(t, what+", QᵀB", naiveProduct(q.T(), b), both.from(0, c.n).get, 200*eps[float64]())
	}
}

func TestCompressRowsStopsAtLevelNoiseButNotAtASlowFall(t *testing.T) {
	const m, n = 300, 240
	floors, b := RowFloors{Negligible: 1e-12, Level: 1e-9}, gaussian[float64](seeded(), m, 1)
	signal, noise := fadingMatrix(m, n, 0.1), gaussian[float64](seeded(), m, n)
	noisy := guarded[float64](m, n, false, func(i, j int) float64 { return signal.get(i, j) + 1e-12*noise.get(i, j) })
	if _, _, count := compressed(nil, noisy, b, floors); count > n/2 {
		t.Errorf("noise took %d rows", count)
	}
	floors.Negligible = floors.Level / 8
	both, _, count := compressed(nil, fadingMatrix(m, n, 0.87), b, floors)
	if last := math.Sqrt(SumOfSquares(both.Row(count - 1)[:n])); last > floors.Negligible {
		t.Errorf("a slow fall ended at %g, after %d rows", last, count)
	}
}

func TestTriangleUnderPenalty(t *testing.T) {
	const root = 0.3
	for _, shape := range [][2]int{{1, 1}, {7, 2}, {32, 1}, {45, 60}, {130, 3}} {
		n, cols := shape[0], shape[0]+shape[1]
		given := gaussian[float64](seeded(), n, cols).masked(Upper, 0)
		factor := withEachTeam(t, func(team *Team) Matrix[float64] {
			rb := given.clone()
			TriangleUnderPenalty(team, rb, root)
			return rb
		})
		// Both sides of the normal equations are kept.
		want := naiveProduct(given.Block(0, 0, n, n).T(), given)
		penalised := func(i, j int) float64 { return want.get(i, j) + root*root*identity(i, j) }
		got := naiveProduct(factor.Block(0, 0, n, n).T(), factor)
		expectNear(t, fmt.Sprint(shape), got, penalised, 20*float64(n)*eps[float64]())
		expectNear(t, "below the diagonal", factor, factor.masked(Upper, 0).get, 0)
	}
}
