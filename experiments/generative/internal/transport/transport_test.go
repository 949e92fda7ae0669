package transport

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// bruteForce tries every way to give rows i, i+1, … the columns that are not taken.
func bruteForce(cost func(i, j int) float64, i int, taken []bool) float64 {
	if i == len(taken) {
		return 0
	}
	least := math.Inf(1)
	for j := range taken {
		if !taken[j] {
			taken[j] = true
			least = min(least, cost(i, j)+bruteForce(cost, i+1, taken))
			taken[j] = false
		}
	}
	return least
}

func wholeNumbers(t *rapid.T, count int) []float64 {
	most := rapid.SampledFrom([]int{0, 1, 3, 1000}).Draw(t, "most")
	whole := rapid.Map(rapid.IntRange(-most, most), func(v int) float64 { return float64(v) })
	return rapid.SliceOfN(whole, count, count).Draw(t, "values")
}

func TestAssignEqualsBruteForce(t *testing.T) {
	for range 10 {
		rapid.Check(t, func(t *rapid.T) {
			n := rapid.IntRange(1, 7).Draw(t, "n")
			cost := wholeNumbers(t, n*n)
			columns, total := assign(cost, n, rapid.Bool().Draw(t, "auctions")), 0.0
			for i, j := range columns {
				total += cost[i*n+j]
			}
			want := bruteForce(func(i, j int) float64 { return cost[i*n+j] }, 0, make([]bool, n))
			if total != want || len(slices.Compact(slices.Sorted(slices.Values(columns)))) != n {
				t.Fatalf("the columns %v cost %g, and the least is %g", columns, total, want)
			}
		})
	}
}

func TestWassersteinEqualsBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, dim := rapid.IntRange(1, 7).Draw(t, "n"), rapid.IntRange(1, 3).Draw(t, "dim")
		x, y := Points{dim, wholeNumbers(t, n*dim)}, Points{dim, wholeNumbers(t, n*dim)}
		want := bruteForce(func(i, j int) float64 { return squaredDistance(x.At(i), y.At(j)) }, 0, make([]bool, n)) / float64(n)
		if got := Wasserstein(x, y); got != want {
			t.Fatalf("the distance is %g, and the least is %g", got, want)
		}
	})
}

// Points paired with a line are in the order of their projections on it.
func TestPairingWithALineIsASort(t *testing.T) {
	const n = 400
	random := rand.New(rand.NewPCG(1, 2))
	x, y, along, position := NewPoints(n, 2), NewPoints(n, 2), NewPoints(n, 1), NewPoints(n, 1)
	for i := range n {
		copy(x.At(i), []float64{random.NormFloat64(), 50 + random.NormFloat64()})
		along.Values[i], position.Values[i] = 3*x.At(i)[0]+4*x.At(i)[1], float64(random.IntN(n/2))
		copy(y.At(i), []float64{3 * position.Values[i], 4 * position.Values[i]})
	}
	paired := Pair(x, y)
	for i, want := range Pair(along, position).Values {
		if got := paired.At(i)[0] / 3; got != want {
			t.Fatalf("point %d is paired with position %g, and a sort gives %g", i, got, want)
		}
	}
}

// An assignment is optimal if no cycle of exchanges lowers its cost.
func TestNoExchangeImprovesALargeAssignment(t *testing.T) {
	const n = 220
	random := rand.New(rand.NewPCG(3, 4))
	for _, offset := range []float64{0, 1 << 45} {
		cost := make([]float64, n*n)
		for i := range cost {
			cost[i] = offset + float64(random.IntN(1+i%n))
		}
		columns, gain := Assign(cost, n), make([]float64, n*n)
		for i := range gain {
			gain[i] = cost[i/n*n+columns[i%n]] - cost[i/n*n+columns[i/n]]
		}
		for k := range n {
			for i := range gain {
				gain[i] = min(gain[i], gain[i/n*n+k]+gain[k*n+i%n])
			}
			if gain[k*n+k] < 0 {
				t.Fatalf("with the offset %g, a cycle through row %d saves %g", offset, k, -gain[k*n+k])
			}
		}
	}
}

func TestNearest(t *testing.T) {
	x, y := Points{2, []float64{0, 0, 5, 5}}, Points{2, []float64{0, 1, 5, 2, 9, 9}}
	if got := Nearest(x, y); got != (1+9)/2 {
		t.Errorf("got %g, want 5", got)
	}
}
