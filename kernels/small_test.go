package kernels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// newBatch returns members in either orientation, with or without gaps between their rows.
func newBatch[T Float](random *rand.Rand, count, rows, cols int) Batch[T] {
	if random.IntN(3) == 0 {
		return newBatch[T](random, count, cols, rows).Transposed()
	}
	stride := cols + 3*random.IntN(2)
	return Batch[T]{RowMajor(make([]T, count*rows*stride), rows, cols, stride), count, rows * stride}
}

// fillHard gives each member another kind of matrix.
func fillHard[T Float](random *rand.Rand, a Batch[T]) {
	extreme := math.Pow(machineEpsilon[T](), 4)
	if sizeOf[T]() == 8 {
		extreme = 1e-290
	}
	kinds := []func(i, j int) float64{
		func(_, _ int) float64 { return random.NormFloat64() },
		func(_, _ int) float64 { return 0 },
		func(_, _ int) float64 { return 1 },
		identity,
		func(i, j int) float64 { return float64(i + j) },
		func(i, j int) float64 { return identity(i+1, j) },
		func(i, j int) float64 { return identity(i+1, j) + identity(i, j)*float64(i%3) },
		func(i, j int) float64 { return 1 / float64(i+j+1) },
		func(_, j int) float64 { return random.NormFloat64() * math.Pow(0.05, float64(j)) },
		func(i, _ int) float64 { return random.NormFloat64() * math.Pow(0.05, float64(a.Rows-1-i)) },
		func(_, _ int) float64 { return float64(random.IntN(5) / 4) },
		func(i, j int) float64 { return identity(i, j) + 4*machineEpsilon[T]()*random.NormFloat64() },
		func(_, _ int) float64 { return random.NormFloat64() * extreme },
		func(_, _ int) float64 { return random.NormFloat64() / extreme },
	}
	for k := range a.Count {
		Copy(nil, a.member(k), guarded[T](a.Rows, a.Cols, false, kinds[k%len(kinds)]))
	}
}

func expectEntries[T Float](t *testing.T, what string, got Matrix[T], want func(i, j int) float64, tolerance float64) {
	t.Helper()
	expectNear(t, what, got.oriented(false), want, tolerance)
}

func TestSmallSVD(t *testing.T) { withEachSet(t, testSmallSVD[float64], testSmallSVD[float32]) }

func testSmallSVD[T Float](t *testing.T) {
	const count = 45
	random := seeded()
	shapes := [][2]int{{1, 1}, {2, 2}, {3, 3}, {1, 9}, {9, 1}, {48, 48}, {127, 8}, {22, 60}, {16, 64}, {256, 4}, {3, 400}, {1100, 1}, {13, 90}}
	for range 12 {
		shapes = append(shapes, [2]int{1 + random.IntN(18), 1 + random.IntN(18)})
	}
	for _, shape := range shapes {
		m, n, r := shape[0], shape[1], min(shape[0], shape[1])
		a := newBatch[T](random, count, m, n)
		fillHard(random, a)
		spoilt := a.member(count - 2)
		*spoilt.At(m-1, 0) = T(math.NaN())
		factor := func(a Batch[T]) (u, s, vt Batch[T], failed []bool) {
			u, s, vt = newBatch[T](random, a.Count, m, r), newBatch[T](random, a.Count, 1, r), newBatch[T](random, a.Count, r, n)
			failed = make([]bool, a.Count)
			SmallSVD(NewTeam(2), a, u, s, vt, failed)
			return u, s, vt, failed
		}
		u, s, vt, failed := factor(a)
		values := newBatch[T](random, count, 1, r)
		SmallSVD(nil, a, Batch[T]{}, values, Batch[T]{}, make([]bool, count))
		for k := range count {
			what := fmt.Sprint("member ", k, " of ", shape)
			if failed[k] != (k == count-2) {
				t.Fatalf("%s: failed is %v", what, failed[k])
			}
			if failed[k] {
				continue
			}
			expectSmallFactors(t, what, a.member(k), u.member(k), s.member(k), vt.member(k))
			if r <= mostSwept[T]() { // the same method
				expectEntries(t, what+", no vectors", values.member(k), s.member(k).get, 0)
			}
			expectEntries(t, what+", no vectors", values.member(k), s.member(k).get, 16*eps[T]()*s.member(k).get(0, 0))
			valuesAlone := newBatch[T](random, 1, 1, r)
			SmallSVD(nil, a.members(k, k+1), Batch[T]{}, valuesAlone, Batch[T]{}, make([]bool, 1))
			expectEntries(t, what+", values alone", valuesAlone.Matrix, values.member(k).get, 0)
			uAlone, _, vtAlone, _ := factor(a.members(k, k+1))
			expectEntries(t, what+", U alone", uAlone.Matrix, u.member(k).get, 0)
			expectEntries(t, what+", V alone", vtAlone.Matrix, vt.member(k).get, 0)
		}
	}
}

func TestRepeatedValuesConverge(t *testing.T) {
	testRepeatedValues[float64](t)
	testRepeatedValues[float32](t)
}

func testRepeatedValues[T Float](t *testing.T) {
	random := seeded()
	for _, n := range []int{2, 3, 5, 9, 16} {
		count := 40000 / (n * n)
		a, s := newBatch[T](random, count, n, n), newBatch[T](random, count, 1, n)
		for k := range count {
			size := 1 + random.Float64()
			Copy(nil, a.member(k), guarded[T](n, n, false, func(i, j int) float64 {
				return size*identity(i, j) + eps[T]()*random.NormFloat64()
			}))
		}
		failed := make([]bool, count)
		SmallSVD(nil, a, Batch[T]{}, s, Batch[T]{}, failed)
		for k := range count {
			m := a.member(k).oriented(true)
			if failed[k] || !SVD(nil, m, Matrix[T]{}, make([]T, n), Matrix[T]{}, nil) {
				t.Fatalf("member %d of order %d in %T: the lanes failed: %v, or else the leaf did", k, n, m, failed[k])
			}
		}
	}
}

func expectSmallFactors[T Float](t *testing.T, what string, a, u, s, vt Matrix[T]) {
	t.Helper()
	tolerance := 6 * eps[T]() * math.Sqrt(float64(a.Rows+a.Cols))
	scaled := guarded[T](u.Rows, u.Cols, false, func(i, j int) float64 { return u.get(i, j) * s.get(0, j) })
	expectEntries(t, what+", U·S·Vᵀ", naiveProduct(scaled, vt), a.get, tolerance*s.get(0, 0))
	expectEntries(t, what+", UᵀU", naiveProduct(u.T(), u), identity, tolerance)
	expectEntries(t, what+", VᵀV", naiveProduct(vt, vt.T()), identity, tolerance)
	for j := range s.Cols {
		byColumns := u.oriented(true)
		column := byColumns.column(j)
		if s.get(0, j) < 0 || j > 0 && s.get(0, j) > s.get(0, j-1) || slices.Max(column) < -slices.Min(column) {
			t.Fatalf("%s: triplet %d is out of order or has the wrong sign", what, j)
		}
	}
}

func TestSmallRidge(t *testing.T) {
	withEachSet(t, testSmallRidge[float64, float64], testSmallRidge[float32, float32], testSmallRidge[float64, float32])
}

func testSmallRidge[T, S Float](t *testing.T) {
	const count, lambda = 19, 0.25
	random := seeded()
	shapes := [][3]int{{1, 1, 1}, {2, 2, 1}, {40, 8, 1}, {130, 64, 4}, {20, 90, 3}, {70, 17, 0}, {5, 9, 0}, {900, 1, 2}}
	shapes = append(shapes, [3]int{5, 5, 60}, [3]int{25, 15, 19}, [3]int{9, 40, 13}, [3]int{90, 26, 14}, [3]int{6, 1, 12})
	for range 12 {
		shapes = append(shapes, [3]int{1 + random.IntN(40), 1 + random.IntN(30), random.IntN(4)})
	}
	for _, shape := range shapes {
		m, n, targets := shape[0], shape[1], shape[2]
		a := newBatch[S](random, count, m, n)
		var b Batch[S]
		if targets > 0 {
			b = newBatch[S](random, count, m, targets)
		} else {
			targets = m
		}
		for k := range count {
			Copy(nil, a.member(k), gaussian[S](random, m, n))
			if b.present() {
				Copy(nil, b.member(k), gaussian[S](random, m, targets))
			}
		}
		solve := func(lo, hi int) (Batch[S], []RidgeEstimate) {
			x, estimates := newBatch[S](random, hi-lo, n, targets), make([]RidgeEstimate, hi-lo)
			SmallRidge[T](NewTeam(2), a.members(lo, hi), b.members(lo, hi), x, RidgePlan{Lambda: lambda, RefineAbove: 5, GiveUpAbove: math.Inf(1)}, estimates)
			return x, estimates
		}
		x, estimates := solve(0, count)
		for k, e := range estimates {
			what := fmt.Sprint("member ", k, " of ", shape)
			target := guarded[S](m, m, false, identity)
			if b.present() {
				target = b.member(k)
			}
			// The gradient Aᵀ(B − A·X) − λX vanishes.
			fitted := naiveProduct(a.member(k), x.member(k))
			rest := guarded[float64](m, targets, false, func(i, j int) float64 { return target.get(i, j) - fitted.get(i, j) })
			gradient := naiveProduct(guarded[float64](n, m, false, a.member(k).T().get), rest)
			tolerance := 32 * eps[S]() * e.Largest * (e.Largest*largestEntry(x.member(k)) + largestEntry(target))
			expectEntries(t, what, gradient, func(i, j int) float64 { return lambda * x.member(k).get(i, j) }, tolerance)
			if !(e.Smallest >= 0.99*math.Sqrt(lambda) && e.Smallest <= 1.01*e.Largest && e.Largest <= 1.01*math.Sqrt(e.Squares+lambda)) {
				t.Fatalf("%s: the estimates are %+v", what, e)
			}
			alone, _ := solve(k, k+1)
			expectEntries(t, what+" alone", alone.Matrix, x.member(k).get, 0)
		}
	}
}
