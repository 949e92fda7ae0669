package resident

import (
	"math"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
)

// Each pair of nearly equal columns puts large entries in the inverse of the Cholesky factor. If a solve
// trusted that inverse, the rounding of one pair would be magnified by the next, to ε·κ³.
func TestPairsOfNearlyEqualColumnsCostNoMoreThanTheGramMatrix(t *testing.T) {
	const targets, apart = 5, 1e-4
	s := newScope(t)
	for _, n := range []int{8, 30, 170} {
		a := normals(s, 1, 1, 10*n, n)
		for _, j := range []int{1, 4, n - 1} {
			column := a.ColRange(j, j+1)
			s.Add(column, apart, column, 1, a.ColRange(j-1, j))
		}
		want := s.Product(a.T(), normals(s, 2, 1, 10*n, targets)) // which lies along the strong directions
		b := s.Product(a, want)

		var p problem
		var estimates []estimate
		p.r, p.inverse, estimates = factorAndInvert(s, s.Product(a.T(), a))
		byFactor, fused := s.Product(a.T(), b), s.Like(want)
		p.solveGram(s, byFactor)
		solutions := []backend.Matrix{byFactor}
		if s.FusesRidge(a, targets) {
			s.FusedRidge(fused, a, b, backend.Float64, backend.RidgePlan{RefineAbove: math.Inf(1), GiveUpAbove: math.Inf(1)})
			solutions = append(solutions, fused)
		}
		for i, x := range solutions {
			if gap := relativeGap(s, x, want); !(gap <= 4*square(estimates[0].condition)*backend.Float64.Epsilon()) {
				t.Errorf("order %d, solution %d: an error of %g at κ = %g", n, i, gap, estimates[0].condition)
			}
		}
	}
}
