package kernels

import (
	"math"
	"testing"
)

func TestFramedNormalEquations(t *testing.T) {
	withEachSet(t, testFramedNormalEquations[float64], testFramedNormalEquations[float32])
}

func testFramedNormalEquations[S Float](t *testing.T) {
	random := seeded()
	shapes := [][3]int{{2, 1, 1}, {20000, 3, 1}, {3100, 15, 2}, {300, mostBandCols - 1, 1}, {600, 4, 70}}
	for range 40 {
		shapes = append(shapes, [3]int{2 + random.IntN(300), 1 + random.IntN(34), 1 + random.IntN(20)})
	}
	for trial, shape := range shapes {
		m, n, k := shape[0], shape[1], shape[2]
		samples := gaussian[S](random, m, n+k)
		frame, weights := Frame{}, guarded[float64](1, m, false, func(int, int) float64 { return 1 })
		if trial%3 > 0 {
			frame.Roots = make([]float64, m)
			for i := range m {
				frame.Roots[i] = float64((i+1)%5) * random.Float64()
				*weights.At(0, i) = square(frame.Roots[i])
			}
		}
		sums, total := naiveProduct(weights, guarded[float64](m, n+k, false, samples.get)), 0.0
		for i := range m {
			total += weights.get(0, i)
		}
		mean := func(_, j int) float64 { return sums.get(0, j) / total }
		if trial%3 < 2 {
			frame.Means = gaussian[float64](random, 1, n+k)
		}
		framed := guarded[float64](m, n+k, false, func(i, j int) float64 {
			return math.Sqrt(weights.get(0, i)) * (samples.get(i, j) - float64(frame.Means.Rows)*mean(0, j))
		})

		got := withEachTeam(t, func(team *Team) Matrix[float64] {
			both := guarded[float64](n, n+k, false, func(int, int) float64 { return 0 })
			a, b := samples.Block(0, 0, m, n), samples.Block(0, n, m, k)
			FramedNormalEquations(team, a, b, frame, both.Block(0, 0, n, n), both.from(0, n))
			return both
		})
		want := naiveProduct(framed.Block(0, 0, m, n).T(), framed)
		Copy(nil, want.Block(0, 0, n, n), want.Block(0, 0, n, n).masked(Lower, 0))
		expectNear(t, "[AᵀA AᵀB]", got, want.get, 64*eps[float64]()*(total+4))
		x := gaussian[float64](random, n, k)
		gradient := withEachTeam(t, func(team *Team) Matrix[float64] {
			gradient := x.clone()
			FramedGradient(team, samples.Block(0, 0, m, n), samples.Block(0, n, m, k), frame, x, gradient)
			return gradient
		})
		fitted := naiveProduct(framed.Block(0, 0, m, n).T(), naiveProduct(framed.Block(0, 0, m, n), x))
		wantGradient := func(i, j int) float64 { return want.get(i, n+j) - fitted.get(i, j) }
		expectNear(t, "Aᵀ(B − AX)", gradient, wantGradient, 64*eps[float64]()*(total+4)*float64(n+4))
		expectNear(t, "the means", frame.Means, mean, 64*eps[float64]())
	}
}

// The rows that give the medians are far from all the others, so the first sums cancel.
func TestAMisleadingSampleIsSummedAgain(t *testing.T) {
	const parts, each, spike = 15, 2000, 1.1
	const rows = parts * each
	a := guarded[float64](rows, 1, false, func(i, _ int) float64 {
		if i%each == 0 {
			return spike
		}
		return 0
	})
	frame, sums := Frame{Means: RowMajor(make([]float64, 2), 1, 2, 2)}, RowMajor(make([]float64, 2), 1, 2, 2)
	FramedNormalEquations(nil, a, a, frame, sums.Block(0, 0, 1, 1), sums.from(0, 1))
	want := parts * spike * spike * (1 - 1.0/each)
	expectNear(t, "the sums", sums, func(int, int) float64 { return want }, 64*eps[float64]()*want)
}
