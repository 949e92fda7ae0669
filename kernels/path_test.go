package kernels

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRidgePaths(t *testing.T) { withEachSet(t, testRidgePaths) }

// Member i has no weight on sample i, so its X predicts what the last member's scores leave out.
func testRidgePaths(t *testing.T) {
	random, lambdas := rand.New(rand.NewPCG(1, 2)), []float64{0.1, 1, 3, 10, 100}
	for _, shape := range [][2]int{{13, 3}, {7, 19}, {41, 35}} {
		const k = 2
		m, n := shape[0], shape[1]
		a, b := gaussian[float64](random, m, n), gaussian[float64](random, m, k)
		weights, width := slices.Repeat([]float64{1}, (m+1)*m), k*len(lambdas)
		for i := range m {
			weights[i*m+i] = 0
		}
		plan := PathPlan{Lambdas: lambdas, Goal: EveryPenalty, Group: k, RefineAbove: 1, Contraction: 1e-15}
		plan.PathLimits = PathLimits{MostLoss: 1e6, MostUnevenLoss: 1e6, MostSquares: 1e9}
		p := Paths[float64]{
			A: Batch[float64]{a, m + 1, 0}, B: Batch[float64]{b, m + 1, 0}, Weights: Batch[float64]{RowMajor(weights, m, 1, 1), m + 1, m},
			X:        Batch[float64]{RowMajor(make([]float64, (m+1)*n*width), n, width, width), m + 1, n * width},
			PathPlan: plan, PathResults: plan.NewResults(m+1, k),
		}
		RidgePaths(nil, &p, 0, m+1, nil)

		miss := func(member, i, column int) float64 {
			sum := b.get(i, column%k)
			for j := range n {
				sum -= a.get(i, j) * p.X.member(member).get(j, column)
			}
			return sum
		}
		for column := range width {
			want, gradient := 0.0, lambdas[column/k]*p.X.member(m).get(0, column)
			for i := range m {
				want += square(miss(i, i, column)) / float64(m)
				gradient -= a.get(i, 0) * miss(m, i, column)
			}
			if got := p.LeaveOneOut[m*width+column]; !(math.Abs(got/want-1) <= 1e-12 && math.Abs(gradient) <= 1e-12) {
				t.Errorf("%v, column %d: the error is %g, not %g, and the gradient %g", shape, column, got, want, gradient)
			}
		}
	}
}

// The second difference of order n has the eigenvalues 2 − 2·cos(jπ/(n+1)).
func TestExtremeEigenvalues(t *testing.T) {
	const shift, tolerance = 1e-3, 1e-9
	for _, n := range []int{1, 2, 9, 500} {
		matrix := diagonals{d: slices.Repeat([]float64{2}, n), e: slices.Repeat([]float64{-1}, n)}
		matrix.e[0] = 0
		spread := 2 * math.Cos(math.Pi/float64(n+1))
		least, most := matrix.least(shift, tolerance), matrix.greatest(shift, tolerance)
		if math.Abs(least/(2-spread+shift)-1) > tolerance || math.Abs(most/(2+spread+shift)-1) > tolerance {
			t.Errorf("order %d: %g and %g", n, least, most)
		}
		if indefinite := matrix.least(-2.5, tolerance); indefinite != 0 {
			t.Errorf("order %d: an indefinite matrix has %g", n, indefinite)
		}
	}
}
