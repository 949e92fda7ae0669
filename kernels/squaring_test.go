package kernels

import (
	"fmt"
	"maps"
	"slices"
	"testing"
)

func TestEigenBySquaring(t *testing.T) {
	withEachSet(t, testEigenBySquaring[float64], testEigenBySquaring[float32])
}

// Squaring hands what is indefinite or faint to a reduction, and must take the Gram matrices of random data itself.
func testEigenBySquaring[T Float](t *testing.T) {
	random := seeded()
	for _, c := range [][2]int{{4, 1}, {9, 2}, {16, 3}, {17, 3}, {30, 1}} {
		n, k := c[0], c[1]
		kinds := awkward(random, n, eps[T]())
		for _, name := range slices.Sorted(maps.Keys(kinds)) {
			drawn := guarded[T](n, n, true, kinds[name])
			a := guarded[T](n, n, true, func(i, j int) float64 { return drawn.get(min(i, j), max(i, j)) })
			Normalize(a)
			for _, m := range []Matrix[T]{a, guarded[T](n, n, true, naiveProduct(a, a).get)} {
				Normalize(m)
				all := make([]T, n)
				Eigen(nil, m.masked(Lower, 0), all, Matrix[T]{}, dirty)
				checkFewPairs(t, fmt.Sprintf("%s, %d of %d", name, k, n), m, all, k)
			}
		}
		data := gaussian[T](random, n, 20*n)
		gram := guarded[T](n, n, true, naiveProduct(data, data.T()).get).masked(Lower, 0)
		if !repaysSquaring(n, k) || !eigenBySquaring(gram, make([]T, k), guarded[T](n, k, false, identity)) {
			t.Errorf("%d of %d were left to a reduction", k, n)
		}
	}
}
