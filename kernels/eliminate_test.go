package kernels

import (
	"math"
	"testing"
)

func TestEliminationOfSquareSystems(t *testing.T) {
	withEachSet(t, testSquareSystems[float64], testSquareSystems[float32])
}

// The tridiagonal matrix of 3 and −1 has the singular values 3 − 2·cos(kπ/(n+1)). Its rows are shifted, so that they must be exchanged.
func testSquareSystems[T Float](t *testing.T) {
	for _, c := range [][2]int{{1, 1}, {13, 400}, {48, 2}, {49, 5}, {150, 3}} {
		n, k := c[0], c[1]
		a := guarded[T](n, n, k%2 == 0, func(row, j int) float64 {
			i := (row + n/3) % n
			return 3*identity(i, j) - identity(i+1, j) - identity(i, j+1)
		})
		b := gaussian[T](seeded(), n, k)
		var e RankEstimate
		x := withEachTeam(t, func(team *Team) Matrix[T] {
			x := guarded[T](n, k, false, identity)
			e = SolveByElimination(team, a, b, x, EliminationPlan{Noise: eps[T](), Rounding: eps[T]()}, EliminationRoom[T]{})
			return x
		})
		expectNear(t, "A·X", naiveProduct(a, x), b.get, 16*eps[T]())
		reach := 2 * math.Cos(math.Pi/float64(n+1))
		largest, smallest := e.Largest/(3+reach), (3-reach)/e.Smallest
		if e.Rank != n || min(largest, smallest) < 0.8 || max(largest, smallest) > 1.001 {
			t.Errorf("order %d: %+v", n, e)
		}
	}
}

func TestEliminationThatMayDropNothingRefusesARepeatedColumn(t *testing.T) {
	const n = 60
	a, x := gaussian[float32](seeded(), n, n), guarded[float32](n, 1, false, identity)
	Copy(nil, a.Block(0, n-1, n, 1), a.Block(0, 0, n, 1))
	// With no noise, no pivot is too small, and only the probe can tell.
	if e := SolveByElimination(nil, a, a.Block(0, 1, n, 1), x, EliminationPlan{Rounding: eps[float32]()}, EliminationRoom[float32]{}); e.Rank != 0 {
		t.Errorf("%+v", e)
	}
}
