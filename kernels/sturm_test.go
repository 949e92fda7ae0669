package kernels

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"testing"
)

// exactlyAbove counts the eigenvalues above x of the matrix with the diagonal d and e beside it, in 300-bit arithmetic.
func exactlyAbove(d, e []float64, x float64) (count int) {
	wide := func(v float64) *big.Float { return big.NewFloat(v).SetPrec(300) }
	taken := wide(0)
	for i, entry := range d {
		pivot := wide(entry)
		pivot.Sub(pivot, wide(x)).Sub(pivot, taken)
		if pivot.Sign() == 0 {
			pivot = wide(-0x1p-1000)
		}
		if pivot.Sign() > 0 {
			count++
		}
		if i < len(e) {
			taken = wide(e[i])
			taken.Mul(taken, taken).Quo(taken, pivot)
		}
	}
	return count
}

// expectRoots checks that value j lies within its tolerance of that matrix's eigenvalue j.
func expectRoots(t *testing.T, what string, d, e, values []float64, tolerance func(value float64) float64) {
	t.Helper()
	for j, value := range values {
		margin := tolerance(value) + math.SmallestNonzeroFloat64
		if exactlyAbove(d, e, value+margin) > j || exactlyAbove(d, e, value-margin) <= j {
			t.Fatalf("%s: value %d is not within %g of %g", what, j, margin, value)
		}
	}
}

// expectSingularValues does so for a bidiagonal, whose values are eigenvalues of its entries in turn beside a zero diagonal.
func expectSingularValues(t *testing.T, what string, d, e, values []float64, tolerance func(value float64) float64) {
	t.Helper()
	var entries []float64
	for i := range e {
		entries = append(entries, d[i], e[i])
	}
	expectRoots(t, what, make([]float64, 2*len(d)), append(entries, d[len(e)]), values, tolerance)
}

func TestValuesAloneAgainstExactCounts(t *testing.T) {
	withEachSet(t, testValuesAlone[float64], testValuesAlone[float32])
}

func testValuesAlone[T Float](t *testing.T) {
	random := seeded()
	for _, n := range []int{1, 2, 7, 24, rootsAtOnce + 3} {
		kinds := awkward(random, n, eps[T]())
		for _, name := range slices.Sorted(maps.Keys(kinds)) {
			d, e := make([]float64, n), make([]float64, n)
			for i := range n {
				d[i], e[i] = kinds[name](i, i), kinds[name](i, i+1)
			}
			e = e[:n-1]
			what := fmt.Sprint(name, " of order ", n)
			tolerance := func(float64) float64 { return 2 * eps[T]() * (largestMagnitude(d) + largestMagnitude(e)) }

			values := slices.Clone(d)
			tridiagonalValues[T](nil, values, slices.Clone(e))
			expectRoots(t, "tridiagonal "+what, d, e, values, tolerance)

			values = slices.Clone(d)
			bidiagonalValues[T](nil, values, slices.Clone(e))
			expectSingularValues(t, "bidiagonal "+what, d, e, values, tolerance)
		}
	}
}

func TestSmallSingularValuesKeepTheirDigits(t *testing.T) {
	const n = 40
	random := seeded()
	d, e := make([]float64, n), make([]float64, n)
	for i := range n {
		size := math.Pow(1e-14, float64(i)/n)
		d[i], e[i] = size*(1+random.Float64()), size*(1+random.Float64())/2
	}
	values := slices.Clone(d)
	bidiagonalValues[float64](nil, values, slices.Clone(e[:n-1]))
	expectSingularValues(t, "graded", d, e[:n-1], values, func(value float64) float64 { return 4 * epsilon * value })
}

func TestDiagonalValuesAreExact(t *testing.T) {
	d := []float64{1e-200, -0.3, 0, 0.3, 7}
	bidiagonalValues[float64](nil, d, make([]float64, 4))
	if want := []float64{7, 0.3, 0.3, 1e-200, 0}; !slices.Equal(d, want) {
		t.Fatalf("got %v, not %v", d, want)
	}
}

func TestValuesOfEntriesThatAreNotFinite(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
		if bidiagonalValues[float64](nil, []float64{1, bad}, []float64{1}) {
			t.Fatal("found singular values with", bad)
		}
		if tridiagonalValues[float64](nil, []float64{1, 2}, []float64{bad}) {
			t.Fatal("found eigenvalues with", bad)
		}
	}
}
