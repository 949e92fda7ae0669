package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// These are the limits of path_gram.go, as they apply to a fused path.

// harmlessLoss returns one that costs the scores next to nothing, or less than the rounding of the data does.
func (f *fusedPath) harmlessLoss() float64 {
	return max(gradedPathLoss, f.a.Precision().Epsilon()/backend.Float64.Epsilon())
}

// mostCancelled returns the loss that a sample of high leverage may have.
func (f *fusedPath) mostCancelled() float64 {
	return min(mostPathLoss(f.sides()), max(unitPathLoss, f.harmlessLoss()))
}

// narrowScoreLoss bounds the loss from fitted values in float32. Its errors are then within those of narrowPathLoss.
const narrowScoreLoss = narrowPathLoss / 8

func (f *fusedPath) limits() kernels.PathLimits {
	if f.Kernel {
		return kernels.PathLimits{MostLoss: 1 / (estimateSlack * regressionNoise(f.a.Rows())), EvenSquares: evenKernelDiagonal}
	}
	long, short := f.sides()
	if f.goal == kernels.OwnPenalties { // refinement mends coefficients, but not scores
		most := slowestContraction / f.arithmetic().contraction(1)
		return kernels.PathLimits{MostLoss: most, MostUnitLoss: unitPathLoss, MostUnevenLoss: most}
	}
	inBlocks := gramArithmetic{precision: backend.Float64, long: summedLength(long, true)}
	limits := kernels.PathLimits{
		MostLoss: max(mostPathLoss(long, short), f.harmlessLoss()), MostUnevenLoss: f.harmlessLoss(),
		EvenSquares: square(evenSpread), MostMended: slowestContraction / inBlocks.contraction(1), MostCancelled: f.mostCancelled(),
	}
	limits.MostUnitLoss = min(limits.MostLoss, max(unitPathLoss, f.harmlessLoss()))
	limits.MostLifted = min(limits.MostLoss, max(square(nullSpaceCondition), f.harmlessLoss()))
	if f.a.Precision() == backend.Float32 {
		limits.MostNarrowLoss = narrowScoreLoss
	}
	if !f.hasCheapSVD() {
		limits.MostLossy = mostTinyPenalties
	}
	return limits
}

// pathReferrals hold the members that are refused, by the route that they go down.
type pathReferrals [SVD + 1]selection

func (r *pathReferrals) count() int { return r[Auto].count() + r[SVD].count() }

// judge reports on the members that are accepted, and selects the others.
func (f *fusedPath) judge(estimates []kernels.PathEstimate) (reports []Report, referred pathReferrals) {
	reports = make([]Report, f.count)
	least, mostCancelled := slices.Min(f.lambdas), f.mostCancelled()
	for i := range estimates {
		e, route := &estimates[i], Auto
		switch {
		case !f.inRange(e):
		case finite(e.Loss) && e.KeepsDivisors(mostCancelled) && f.trusts(e, least):
			reports[i] = f.report(e, 0)
			continue
		case !f.Kernel: // whose eigenvalues would be refused too
			route = SVD
		}
		referred[route].runs = extend(referred[route].runs, i)
	}
	return reports, referred
}

// inRange reports whether a member is finite and needs no scaling.
func (f *fusedPath) inRange(e *kernels.PathEstimate) bool {
	limit := safeMagnitude(backend.Float64)
	if e.Live < 2 || !dataInRange(&e.RidgeEstimate, backend.Float64) || e.Offsets > limit {
		return false
	}
	return !finite(e.Loss) || e.Smallest*limit >= 1 && f.fitsResult(e)
}

// fitsResult reports whether a float32 X has room to spare for an intercept, which may be 1/ε times the rest.
func (f *fusedPath) fitsResult(e *kernels.PathEstimate) bool {
	const room = 0x1p60
	divisor := min(e.Smallest, 1)
	if f.Kernel {
		divisor *= divisor
	}
	return f.a.Precision() == backend.Float64 || e.LargestTarget < room*divisor
}

// trusts reports whether a member's results are as good as those from eigenvectors would be.
func (f *fusedPath) trusts(e *kernels.PathEstimate, leastPenalty float64) bool {
	if f.Kernel {
		return e.Asymmetry <= mostAsymmetry/8 && clearsKernelNoise(&e.RidgeEstimate, f.a, e.Offsets, leastPenalty)
	}
	refines := f.arithmetic().suffices(math.Sqrt(e.CoefficientLoss))
	return refines && f.standsAsStored(e, leastPenalty) && f.keepsDigits(e, leastPenalty)
}

// standsAsStored reports whether no route would drop a direction as the rounding of the data.
func (f *fusedPath) standsAsStored(e *kernels.PathEstimate, leastPenalty float64) bool {
	data := f.a.Precision()
	if e.UnitSmallest == 0 {
		rounding := roundingNoise(data, e.Largest, math.Sqrt(e.Squares+square(e.Offsets)))
		return e.Smallest > estimateSlack*rounding || leastPenalty > realPenalty(estimateSlack*rounding)
	}
	rounding := estimateSlack * e.Stretch * unitRoundingNoise(data, f.a.Cols())
	lifted := 2*leastPenalty >= square(e.Smallest) && leastPenalty > realPenalty(rounding*math.Sqrt(e.LeastSquare))
	return e.UnitSmallest > rounding || lifted
}

// keepsDigits reports whether an SVD would give a member's results few more of them.
func (f *fusedPath) keepsDigits(e *kernels.PathEstimate, leastPenalty float64) bool {
	if f.goal == kernels.OwnPenalties {
		return e.Loss <= square(nullSpaceCondition) || square(e.Smallest) >= 2*leastPenalty
	}
	return e.SoundFrom == 0 || !f.hasCheapSVD()
}

// report is that of a member under a penalty that exceeds the least by so much.
func (f *fusedPath) report(e *kernels.PathEstimate, excess float64) Report {
	condition := e.SquaredCondition(excess)
	if !f.Kernel {
		condition = math.Sqrt(condition)
	}
	return Report{Route: Cholesky, Rank: min(f.freedomOf(e.FrameSummary), f.a.Cols()), Condition: condition}
}
