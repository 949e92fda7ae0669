package kernels

import (
	"math"
	"slices"
	"testing"
)

func TestNormalEquations(t *testing.T) {
	withEachSet(t, testNormalEquations[float64], testNormalEquations[float32])
}

func testNormalEquations[T Float](t *testing.T) {
	random := seeded()
	// Rows, columns and targets that cross the bands, the halves, the pieces and the panels.
	shapes := [][3]int{{1, 2, 1}, {30000, 3, 1}, {3100, 21, 2}, {520, 70, 5}, {300, mostBandCols, 1}, {600, 4, 70}}
	shapes = append(shapes, [][3]int{{270, 2 * mostBandCols, 2}, {2, 5, 1}, {9000, 13, 2}, {1300, 7, 20}}...)
	for range 60 {
		shapes = append(shapes, [3]int{1 + random.IntN(300), 2 + random.IntN(34), 1 + random.IntN(20)})
	}
	for trial, shape := range shapes {
		m, n, k := shape[0], shape[1], shape[2]
		a, b := gaussian[T](random, m, n).oriented(false), gaussian[T](random, m, k).oriented(false)
		switch trial % 5 {
		case 0, 2:
			a, b = contiguous(a), contiguous(b)
		case 3:
			a, b = a.oriented(true), b.oriented(random.IntN(2) == 0)
		case 4:
			a, b = a.oriented(random.IntN(3) > 0), b.oriented(true)
		}
		old, oldCross := gaussian[T](random, n, n).oriented(false), gaussian[T](random, n, k)
		wantGram, tolerance := compensatedGram(a), 16*eps[T]()*float64(m+4)
		lowerOr := func(entry func(i, j int) float64) func(i, j int) float64 {
			return func(i, j int) float64 {
				if j > i {
					return old.get(i, j)
				}
				return entry(i, j)
			}
		}
		var gram Matrix[T]
		cross := withEachTeam(t, func(team *Team) Matrix[T] {
			cross := oldCross.clone()
			gram = old.clone()
			NormalEquations(team, a, b, gram, cross)
			return cross
		})
		expectNear(t, "AᵀB", cross, naiveProduct(a.T(), b).get, tolerance)
		expectNear(t, "AᵀA", gram, lowerOr(wantGram.get), tolerance)

		updated := withEachTeam(t, func(team *Team) Matrix[T] {
			c := old.clone()
			Syrk(team, Lower, -0.5, a.T(), 2, c)
			return c
		})
		wantUpdate := func(i, j int) float64 { return 2*old.get(i, j) - wantGram.get(i, j)/2 }
		expectNear(t, "2C − AᵀA/2", updated, lowerOr(wantUpdate), tolerance)
	}
}

func TestThinGram(t *testing.T) {
	withEachSet(t, func(t *testing.T) {
		random := seeded()
		for _, shape := range [][2]int{{1, 1}, {700, 1}, {30000, 3}, {3100, 21}, {513, 70}, {90, MostThinGram}} {
			for _, columnMajor := range []bool{false, true} {
				a := gaussian[float32](random, shape[0], shape[1]).oriented(columnMajor)
				gram := withEachTeam(t, func(team *Team) Matrix[float64] {
					gram := guarded[float64](a.Cols, a.Cols, false, func(int, int) float64 { return 0 })
					ThinGram(team, a, gram)
					return gram
				})
				expectNear(t, "AᵀA", gram, compensatedGram(a).masked(Lower, 0).get, 64*eps[float64]()*float64(a.Rows+4))
			}
		}
	})
}

// compensatedGram sums as Kahan does, since a plain sum of 30,000 squares errs by more than the kernel.
func compensatedGram[T Float](a Matrix[T]) Matrix[float64] {
	return guarded[float64](a.Cols, a.Cols, false, func(i, j int) (sum float64) {
		excess := 0.0
		for q := range a.Rows {
			term := a.get(q, i)*a.get(q, j) - excess
			excess = sum + term - sum - term
			sum += term
		}
		return sum
	})
}

// Equal terms round the same way each time, so one long sum of them would lose three digits more.
func TestLongNormalEquationsKeepTheirDigits(t *testing.T) {
	const rows, entry = 4_000_000, float32(0.1)
	a := RowMajor(slices.Repeat([]float32{entry}, 2*rows), rows, 2, 2)
	gram, cross := RowMajor(make([]float32, 4), 2, 2, 2), RowMajor(make([]float32, 4), 2, 2, 2)
	NormalEquations(nil, a, a, gram, cross)
	want := rows * float64(entry) * float64(entry)
	for _, got := range append(cross.Data, gram.Data[0]) {
		if math.Abs(float64(got)/want-1) > mostBandRows/8*eps[float32]() {
			t.Errorf("the sum is %v, not %v", got, want)
		}
	}
}
