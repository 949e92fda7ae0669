package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A device may solve small least-squares problems of any rank in one primitive, by a pivoted QR that
// stops at the rank. Its answer stands where the singular values have a gap at the level of the noise.

// A rankJudge holds what that level depends on, besides the matrix.
type rankJudge struct {
	data       backend.Precision
	rows, cols int
	lambda     float64
}

// newRankJudge takes a penalty that is real, or none. Under a real one the data count as exact.
func newRankJudge(a backend.Matrix, data backend.Precision, lambda float64) rankJudge {
	if lambda > 0 {
		data = backend.Float64
	}
	return rankJudge{data: data, rows: a.Rows(), cols: a.Cols(), lambda: lambda}
}

func (j rankJudge) arithmeticNoise() float64 { return regressionNoise(max(j.rows, j.cols)) }

// unitNoise is the level for columns of length 1, given their σ₁.
func (j rankJudge) unitNoise(largest float64) float64 {
	return max(j.arithmeticNoise()*largest, unitRoundingNoise(j.data, j.cols))
}

// evenNoise is the level for columns of about one size, as they are.
func (j rankJudge) evenNoise(largest, frobenius float64) float64 {
	return max(j.arithmeticNoise()*largest, roundingNoise(j.data, largest, frobenius))
}

// fitsCache reports whether the fused primitive works in cache.
func (j rankJudge) fitsCache(targets int) bool {
	long, short := max(j.rows, j.cols), min(j.rows, j.cols)
	return long*(short+targets) <= 1<<19 && long*targets <= 1<<17
}

// pivotsWithoutGap reports whether members are so small that the fused primitive is worth a try even if they
// fade. In float32 those seldom have full rank.
func (j rankJudge) pivotsWithoutGap() bool {
	const mostValues = 40
	return j.data == backend.Float64 && min(j.rows, j.cols) <= mostValues && !j.hasLongRows()
}

// doubtsGap reports whether the fused primitive would cost so much that even a few faint pivots call for a closer look.
func (j rankJudge) doubtsGap(faintPivots int) bool {
	return faintPivots > 0 && j.data == backend.Float64 && j.rows*j.cols >= costlyEntries && !j.pivotsWithoutGap()
}

// costlyEntries is the size from which the fused primitive costs far more than a look at the Gram matrix.
const costlyEntries = 6000

// hasLongRows reports whether A is so wide that the fused primitive costs twice a QR of Aᵀ, or more, at full rank.
func (j rankJudge) hasLongRows() bool {
	const shortestRow = 256
	return j.cols >= max(shortestRow, 4*j.rows) && j.rows*j.cols >= costlyEntries
}

// mostPivotedWork is the multiply-adds up to which the fused primitive beats the routes, whose products are quicker.
const mostPivotedWork = 1 << 22

// takesAnyRank reports whether it does so even at full rank.
func (j rankJudge) takesAnyRank() bool {
	mostEntries := 1 << 16
	if j.rows < j.cols { // whose short columns fill its vectors poorly
		mostEntries /= 2
	}
	entries := j.rows * j.cols
	return entries <= mostEntries && entries*min(j.rows, j.cols) <= mostPivotedWork
}

// mostRank returns the rank up to which it does, which may be 0.
func (j rankJudge) mostRank() int {
	short := min(j.rows, j.cols)
	if j.takesAnyRank() {
		return short
	}
	return min(short/4, max(short/10, mostPivotedWork/4/(j.rows*j.cols)))
}

func (j rankJudge) plan(mostRank int) backend.RankPlan {
	plan := backend.RankPlan{
		Lambda:   j.lambda,
		MostRank: mostRank,
		// Among columns that count as even, the noise of the longest may fall on the shortest.
		Negligible:   evenSpread * max(j.arithmeticNoise(), j.data.Epsilon()),
		TightenAbove: max(j.data.Epsilon()/2, j.arithmeticNoise()/math.Sqrt(float64(min(j.rows, j.cols)))),
		EvenSpread:   evenSpread,
		Rounding:     j.data.Epsilon(),
	}
	if j.data == backend.Float32 {
		plan.ShortRow = evenRowSpread
	}
	return plan
}

// A framing says what weights and centring did to a member. Its data were rounded before that.
type framing struct {
	equations int     // that are independent
	offsets   float64 // the norm of all that centring took
	stretch   float64 // the greatest ratio of a column's lengths before and after
	graded    bool    // the lengths before differ greatly
	// mixesShortRows says that centring may have mixed rows of very different lengths.
	mixesShortRows bool
}

// unframed is the framing of any member that has none.
func (j rankJudge) unframed(int) framing { return framing{equations: j.rows, stretch: 1} }

// rowsMayHide reports whether a short row of float32 data may have held a direction that was dropped.
func (j rankJudge) rowsMayHide(e *backend.RankEstimate, f framing) bool {
	return f.mixesShortRows || !(e.ShortRowsDropped <= shortRowNoise(j.data))
}

// accepts reports whether all that was dropped is noise, and all that was kept is safely more.
func (j rankJudge) accepts(e *backend.RankEstimate, f framing) bool {
	if e.Rank == 0 || e.Rank > f.equations || !finite(e.Largest/e.Smallest) {
		return false
	}
	// The σ₁ of columns of length 1 lies between these.
	least, most := max(math.Sqrt(float64(j.cols)/float64(e.Rank)), e.UnitLargest), math.Sqrt(float64(j.cols))
	keepsSignal := e.UnitSmallest > estimateSlack*f.stretch*j.unitNoise(most)
	graded := f.graded || e.Longest > evenSpread*e.Shortest
	// Below the rounding of a long row or a large entry, others may hide. The routes can look for them.
	mayHide := j.rowsMayHide(e, f) || graded && (e.Largest > mildCondition*e.Smallest || f.offsets > 0)
	switch {
	case j.data == backend.Float32 && (mayHide || e.Rank == min(f.equations, j.cols)): // the data count as exact
		return keepsSignal && e.UnitDropped <= j.arithmeticNoise()*least
	case graded:
		return keepsSignal && e.UnitDropped <= j.unitNoise(least) && !j.losesDigits(e, f)
	}
	noise := j.evenNoise(e.Largest, math.Hypot(e.Frobenius, f.offsets))
	return e.Smallest > estimateSlack*noise && e.Dropped <= noise
}

// acceptsIfBalanced reports whether a graded float32 member that is not accepted would be, if no large entry hid others.
func (j rankJudge) acceptsIfBalanced(e *backend.RankEstimate, f framing) bool {
	deficient := j.data == backend.Float32 && 0 < e.Rank && e.Rank < min(f.equations, j.cols)
	if !deficient || j.rowsMayHide(e, f) || e.Longest*f.stretch > widestSpread*e.Shortest {
		return false
	}
	graded, noise := f.graded || e.Longest > evenSpread*e.Shortest, j.unitNoise(1)
	hasGap := e.UnitSmallest > nearRounding*f.stretch*noise && e.UnitDropped <= noise
	return graded && hasGap && finite(e.Largest/e.Smallest)
}

// acceptAll judges a batch of estimates. given holds the members as they were before any frame.
func (j rankJudge) acceptAll(s *backend.Scope, estimates []backend.RankEstimate, framingOf func(i int) framing,
	given backend.Matrix, intercept bool,
) []bool {
	accepted := make([]bool, len(estimates))
	var doubtful selection
	for i := range estimates {
		e, f := &estimates[i], framingOf(i)
		accepted[i] = j.accepts(e, f)
		if !accepted[i] && j.acceptsIfBalanced(e, f) {
			doubtful.runs = extend(doubtful.runs, i)
		}
	}
	markBalanced(s, accepted, doubtful, given, intercept)
	return accepted
}

// markBalanced marks those of the chosen members whose rows are of one size in their typical units.
func markBalanced(parent *backend.Scope, marks []bool, chosen selection, given backend.Matrix, intercept bool) {
	if chosen.empty() {
		return
	}
	s := parent.Nested()
	defer s.Close()
	balanced := balancedMembers(s, chosen.gather(s, given), intercept)
	for at, i := range chosen.indices() {
		marks[i] = balanced[at%len(balanced)]
	}
}

// losesDigits reports whether a wide member of full rank has lost more than rounding with the columns
// that dropped out. Its X errs by that loss over the least singular value.
func (j rankJudge) losesDigits(e *backend.RankEstimate, f framing) bool {
	const mostLost = 8
	return e.Rank == f.equations && e.Dropped > mostLost*j.data.Epsilon()*e.Largest
}

func (j rankJudge) report(e *backend.RankEstimate) Report {
	condition := e.Largest / e.Smallest
	if j.lambda > 0 {
		condition = math.Sqrt((square(e.Largest) + j.lambda) / (square(e.Smallest) + j.lambda))
	}
	return Report{Route: QR, Rank: e.Rank, Dropped: min(j.rows, j.cols) - e.Rank, Condition: max(1, condition)}
}
