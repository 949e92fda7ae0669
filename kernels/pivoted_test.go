package kernels

import (
	"fmt"
	"slices"
	"testing"
)

func TestPivotedCholesky(t *testing.T) {
	withEachSet(t, testPivotedCholesky[float64], testPivotedCholesky[float32])
}

func testPivotedCholesky[T Float](t *testing.T) {
	random := seeded()
	for _, c := range []struct{ n, rank int }{{1, 1}, {7, 3}, {60, 48}, {130, 20}, {130, 101}, {101, 101}} {
		factor := gaussian[float64](random, c.rank, c.n)
		for i := range c.rank { // keeps the rank clear of rounding noise
			*factor.At(i, c.n-1-i) += 30
		}
		gram := naiveProduct(factor.T(), factor)
		a := guarded[T](c.n, c.n, false, gram.get)
		order, rank := PivotedCholesky(NewTeam(3), a, slices.Repeat([]float64{0.5}, c.n), 0)
		if rank != c.rank {
			t.Fatalf("%+v: the rank is given as %d", c, rank)
		}
		r := a.Block(0, 0, rank, c.n).masked(Upper, 0)
		want := func(i, j int) float64 { return gram.get(order[i], order[j]) }
		expectNear(t, fmt.Sprint(c), naiveProduct(r.T(), r), want, 3e4*eps[T]())
	}
}

func TestPivotedCholeskyPrefersLongColumnsAndObeysFloors(t *testing.T) {
	// Column 2 is three times column 0, and column 1 is short but above its own floor.
	gram := []float64{1, 0, 3, 0, 0, 1e-20, 0, 0, 3, 0, 9, 0, 0, 0, 0, 1}
	order, rank := PivotedCholesky(nil, RowMajor(gram, 4, 4, 4), []float64{1e-8, 1e-28, 9e-8, 2}, 0)
	if !slices.Equal(order[:rank], []int{2, 1}) {
		t.Errorf("the pivots are %v", order[:rank])
	}
}

func TestPivotedCholeskyStopsAfterShortRows(t *testing.T) {
	const n, long = 100, 55
	gram := RowMajor(make([]float64, n*n), n, n, n)
	for j := range n {
		*gram.At(j, j) = 1e-6
		if j >= n-long {
			*gram.At(j, j) = 1
		}
	}
	order, rank := PivotedCholesky(nil, gram, slices.Repeat([]float64{1e-12}, n), 0.01)
	if rank != long+rowSamples || slices.Min(order[:long]) != n-long {
		t.Errorf("the pivots are %v", order[:rank])
	}
}
