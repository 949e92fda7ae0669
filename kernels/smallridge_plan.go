package kernels

// FitsSmallRidge reports whether problems of a shape, with that many right-hand
// sides, go to [SmallRidge]. As for [FitsSmallSVD], the batch's length plays no part.
func FitsSmallRidge(rows, cols, targets int) bool {
	n := min(rows, cols)
	longEntries := targets * max(rows, cols) // of B or X
	cached := longEntries <= 80_000 || rows < cols && targets <= 8
	fewTargets := targets <= 48 && cached || targets <= 96 && longEntries <= 4096
	return n <= 64 && rows*cols <= 1<<16 && fewTargets && targets*n*n <= 1<<15
}

// GainsFromFloat32 reports whether float32 arithmetic makes [SmallRidge] much quicker. With a few unknowns it gains
// a fifth, and doubles the time of each member that must be refined or solved again. But the X of a long, wide A is large.
func GainsFromFloat32(rows, cols, targets int) bool {
	if rows < cols && !interleaves(cols, rows, targets, false) {
		return true
	}
	return max(min(rows, cols), targets) > tileCols[float64]()
}

// SmallRidgeRefinements is the most steps of refinement that [SmallRidge] takes.
const SmallRidgeRefinements = 6

// A RidgePlan gives the penalty, and says by their condition numbers which members to
// refine, and which are not worth solving. A GiveUpAbove of 0 asks only for the estimates.
type RidgePlan struct {
	Lambda, RefineAbove, GiveUpAbove float64
	// UnitFree sets both against the condition number of columns scaled to one size, where that is sound.
	UnitFree bool
	// Contraction times κ² is the factor by which a step of refinement shrinks the error.
	Contraction float64
	// SlowestContraction, unless 0, is the factor above which the caller will refuse a member, however it is refined.
	SlowestContraction float64
	// MisfitAbove, unless 0, is the condition number above which a member's Misfit is wanted.
	MisfitAbove float64
	// Faint bounds the Cholesky pivots that are counted, as shares of the lengths of their columns.
	Faint [2]float64
	// SkipZeroColumns lets a device solve as if M had no columns of zeros, and count them instead.
	SkipZeroColumns bool
	// Kernel takes A as the Gram matrix K itself, and solves (K + λI)·X = B. Of the rest only Lambda counts. It needs a CPU.
	Kernel bool
}

// A RidgeEstimate is what the caller needs to judge a solution. M is [A; √λ·I], or
// [Aᵀ; √λ·I] if A is wide.
type RidgeEstimate struct {
	// Largest and Smallest are M's extreme singular values, from inside. Smallest is 0 if M could not be factored.
	Largest, Smallest float64
	// UnitSmallest is Smallest for M's columns scaled to norm 1. It is 0 unless M's own κ calls for refinement.
	UnitSmallest float64
	// Squares is |A|_F². The others are the extremes of the squared norms of M's columns.
	Squares, LeastSquare, LargestSquare float64
	// LeastTarget and LargestTarget bound the largest magnitudes in the columns of B that are not zero.
	LeastTarget, LargestTarget float64
	// Misfit is the largest ratio of the lengths of a residual and of its solution, weighed by A's columns.
	Misfit float64
	// FaintPivots counts those of an ill-conditioned member that lie in the plan's band.
	FaintPivots int
	// ZeroColumns counts those of M that were skipped. Under a penalty it is 0 unless all of A is zero.
	ZeroColumns int
	// Asymmetry is |K − Kᵀ|_F for a kernel, whose M is the Cholesky factor of K + λI.
	Asymmetry float64
}
