package kernels

import (
	"math"
	"testing"
)

func TestWidenCholesky(t *testing.T) {
	withEachSet(t, testWidenCholesky[float64], testWidenCholesky[float32])
}

func testWidenCholesky[T Float](t *testing.T) {
	random := seeded()
	for _, shape := range [][2]int{{1, 1}, {7, 3}, {64, 16}, {65, 1}, {70, mostWidened + 1}, {213, 37}} {
		n, k := shape[0], shape[1]
		first, p := gaussian[T](random, n, n+20), gaussian[T](random, n, k)
		before, added := naiveProduct(first, first.T()), naiveProduct(p, p.T())
		start := guarded[T](n, n, false, before.get).masked(Lower, math.NaN())
		Cholesky(nil, start)
		l := withEachTeam(t, func(team *Team) Matrix[T] {
			l := start.clone()
			if !WidenCholesky(team, l, p) {
				t.Fatalf("a factor of order %d was not widened by %d", n, k)
			}
			return l
		})
		expectNear(t, "above the diagonal", l, l.masked(Lower, math.NaN()).get, 0)
		l = l.masked(Lower, 0)
		sum := func(i, j int) float64 { return before.get(i, j) + added.get(i, j) }
		expectNear(t, "L·Lᵀ", naiveProduct(l, l.T()), sum, 16*eps[T]()*float64(n+20+k))
	}
}

func TestWidenCholeskyRefusesASingularSum(t *testing.T) {
	for _, n := range []int{2, 130} {
		l := guarded[float64](n, n, false, identity)
		l.Row(n - 1)[n-1] = 0
		if WidenCholesky(nil, l, guarded[float64](n, 1, false, identity)) {
			t.Errorf("a singular sum of order %d was factored", n)
		}
	}
}
