package resident

import "github.com/ridgeless/ridgeless/backend"

// The tiniest members may be cut by their singular values across lanes. That is the graded SVD's first two
// steps, by its rules, and a pivoted QR in place of the third. It does not look for hidden directions.

func (j rankJudge) cutPlan() backend.RankPlan {
	return backend.RankPlan{Lambda: j.lambda, EvenSpread: evenSpread, AcrossLanes: true, Floor: j.floor, Cleared: j.cleared}
}

// floor is the level of the noise in the singular values, which are those of A·D⁻¹ if the columns are graded.
func (j rankJudge) floor(largest, frobenius float64, graded bool) float64 {
	if graded {
		return j.unitNoise(largest)
	}
	return max(j.arithmeticNoise()*largest, roundingNoise(j.data, largest, frobenius))
}

// cleared is negligibleEntry for such values.
func (j rankJudge) cleared(rank int, largest, least, dropped float64) float64 {
	exact := j
	exact.data = backend.Float64
	floor := exact.unitNoise(largest)
	if dropped > floor { // some were put down to the rounding of the data
		floor = j.unitNoise(largest)
	}
	return negligibleEntry(j.rows, j.cols, rank, floor, largest, least)
}

// suitCut reports which of the chosen members the cut serves, by the estimates of either pivots or a cut. No row or entry
// may hide below the rounding of another. given holds the members as they were before any frame.
func (j rankJudge) suitCut(s *backend.Scope, chosen selection, estimates []backend.RankEstimate,
	framingOf func(i int) framing, given backend.Matrix, o Options,
) []bool {
	suits := make([]bool, len(estimates))
	var doubtful selection
	for _, i := range chosen.indices() {
		e, f := &estimates[i], framingOf(i)
		evenRows := e.RowSpread <= evenRowSpread && !f.mixesShortRows
		switch {
		case e.Rank == 0 || e.Rank > f.equations:
		case j.data == backend.Float64: // in which a column that is mostly its offset is resolved better at its own size
			suits[i] = f.stretch <= evenSpread
		case evenRows && e.Longest <= mildCondition*e.Shortest && f.stretch <= evenSpread:
			suits[i] = true
		case evenRows || !present(o.Weights):
			doubtful.runs = extend(doubtful.runs, i)
		}
	}
	markBalanced(s, suits, doubtful, given, o.Intercept)
	return suits
}

// keepsDigits reports whether the cut's X is worth having. It errs by up to ε·κ, in the caller's units. Where that
// would show and the rank is clear, the basic columns of a tall A do better.
func (j rankJudge) keepsDigits(e *backend.RankEstimate) bool {
	const mostCondition = 1e8
	repeatsColumns := j.rows >= j.cols && e.Rank < j.cols && e.UnitSmallest > nearNoise*j.unitNoise(1)
	if j.data == backend.Float64 && repeatsColumns {
		return e.Largest <= mostCondition*e.Smallest
	}
	return finite(e.Largest / e.Smallest)
}

func (j rankJudge) reportOnCut(e *backend.RankEstimate) Report {
	report := j.report(e)
	report.Route = SVD
	return report
}
