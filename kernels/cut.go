package kernels

import "math"

// A Gram matrix G can be cut at an eigenvalue μ with no eigenvectors. The signs of a factorisation of G − μI count
// the eigenvalues above μ. The same factors apply S = (μ + λ)·(G − μI)⁻¹, whose eigenvalues are positive for the directions
// that are kept, and at most −1 for those that are dropped. So there is a gap, even where G has none, and
//
//	x = h(S)·y, where y = (G − μI)⁻¹g, and h(s) = 1/(1 + s) above the gap and 0 below it
//
// solves (G + λI)·x = g in the kept directions. Lanczos's recurrence finds that in a few dozen steps.

// A CutPlan directs [SolveAboveCutoff].
type CutPlan struct {
	// Cutoff is √μ, and is far above the root of the rounding of G.
	Cutoff, Lambda float64
	// Tolerance bounds the error that the iteration leaves in each column of X, relative to its length.
	Tolerance float64
}

// A CutOutcome is what it has found.
type CutOutcome struct {
	// Rank counts the eigenvalues above μ. It is 0 if none lies below, the factors are unstable, or the iteration is slow.
	Rank int
	// Least is the root of the least of them, or more. It is +Inf if none is near μ.
	Least float64
}

// SolveAboveCutoff overwrites each column g of X with its x. It reads the lower triangle of G.
func SolveAboveCutoff(team *Team, gram, x Matrix[float64], plan CutPlan, room Workspace[float64]) CutOutcome {
	f, ok := factorShifted(team, gram, square(plan.Cutoff), room)
	if !ok || f.countPositive() == gram.Rows {
		return CutOutcome{}
	}
	sharedRoom := room.forThreads()

	// A solve for a few columns keeps one thread busy, so they go in an even number of groups.
	width := ceilDiv(x.Cols, 2*ceilDiv(x.Cols, 2*WidestKrylovBlock))
	greatest := make([]float64, ceilDiv(x.Cols, width))
	shift := square(plan.Cutoff) + plan.Lambda
	team.Ranges(x.Cols, width, func(lo, hi int) {
		it := cutIteration{team: team, factor: f, shift: shift, tolerance: plan.Tolerance, room: sharedRoom}
		greatest[lo/width] = it.solve(x.Block(0, lo, x.Rows, hi-lo))
	})
	nearest := largestMagnitude(greatest)
	if math.IsNaN(nearest) {
		return CutOutcome{}
	}
	return CutOutcome{Rank: f.countPositive(), Least: math.Sqrt(square(plan.Cutoff) + shift/nearest)}
}

// factorShifted returns the factors of G − μI, and reports whether they have lost little more than G itself.
func factorShifted(team *Team, gram Matrix[float64], shift float64, room Workspace[float64]) (f signedFactor, ok bool) {
	const mostGrowth = 2 // of |L|_F² over the trace, which are equal if all signs are positive
	n := gram.Rows
	f = signedFactor{l: borrowLike(room, RowMajor[float64](nil, n, n, n)), signs: make([]float64, n)}
	if f.l.Data == nil {
		return f, false
	}
	Copy(team, f.l, gram)
	trace := 0.0
	for i := range n {
		trace += *gram.At(i, i)
		*f.l.At(i, i) -= shift
	}
	f.factor(team)
	return f, f.squares() <= mostGrowth*trace
}
