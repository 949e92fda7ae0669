package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// A ridgeJudge applies the Cholesky route's rules to the estimates of a fused solve. For tiny members
// that takes as long as the solve, so all that they share is worked out once.
type ridgeJudge struct {
	arithmetic     gramArithmetic
	lambda, cutoff float64
	data           backend.Precision // to which the members were rounded, before any frame
	stored         backend.Precision // that of X
	rows, cols     int
	// harmless is the κ up to which a solution needs no refinement.
	harmless float64
	// knowsMisfits says that the members that may be feared come with their misfits.
	knowsMisfits bool
}

func (r fusedRidge) judge(data backend.Precision) ridgeJudge {
	j := ridgeJudge{
		arithmetic: r.arithmetic, lambda: r.lambda, cutoff: r.cutoff, data: data, stored: r.a.Precision(),
		rows: r.a.Rows(), cols: r.a.Cols(), harmless: r.arithmetic.mostHarmless(), knowsMisfits: r.misfitsAbove() > 0,
	}
	if !r.narrow() {
		j.harmless = max(j.harmless, r.harmlessWide())
	}
	return j
}

func conditionOf(e *backend.RidgeEstimate) float64 { return max(1, e.Largest/e.Smallest) }

// reportOnGram reports on a member that is accepted, whose Gram matrix has the given order.
func reportOnGram(e *backend.RidgeEstimate, order int, lambda float64) Report {
	if lambda > 0 {
		return Report{Route: Cholesky, Rank: order, Condition: conditionOf(e)}
	}
	return Report{Route: Cholesky, Rank: order - e.ZeroColumns, Dropped: e.ZeroColumns, Condition: conditionOf(e)}
}

// accepts reports whether a member's solution is as good as the Cholesky route's would be.
// offsets is the norm that centring took from it.
func (j *ridgeJudge) accepts(e *backend.RidgeEstimate, offsets float64) bool {
	if !fusedInRange(e, j.arithmetic.precision, j.stored) {
		return false
	}
	if j.plainlySound(e, offsets) {
		return true
	}
	plain := estimate{
		condition: conditionOf(e), smallest: e.Smallest, penalty: j.lambda,
		rounding: roundingNoise(j.data, e.Largest, math.Sqrt(e.Squares+square(offsets))),
	}
	return j.trusts(e, plain, offsets) || j.passesProbation(e, plain)
}

// plainlySound is a short cut for most of the members that trusts accepts.
func (j *ridgeJudge) plainlySound(e *backend.RidgeEstimate, offsets float64) bool {
	const farAboveRounding = 0x1p-32 // as a share of |A|_F², even in float32
	conditioned := e.Largest <= min(j.harmless, nullSpaceCondition)*e.Smallest
	return j.cutoff <= 0 && conditioned && square(e.Smallest) >= farAboveRounding*(e.Squares+square(offsets))
}

func (j *ridgeJudge) trusts(e *backend.RidgeEstimate, plain estimate, offsets float64) bool {
	if j.cutoff > 0 && !plain.halved().clearsCutoff(j.cutoff) { // as it comes from few rounds on one vector
		return false
	}
	if plain.condition <= j.harmless {
		return j.arithmetic.trusts(plain, Auto)
	}
	if e.UnitSmallest == 0 { // refinement was not considered
		return false
	}
	if j.refinedEnough(plain, Auto) {
		return true
	}
	// All of the offsets may lie in the shortest column.
	return j.trustsInUnits(e, math.Sqrt(1+square(offsets)/e.LeastSquare))
}

// trustsInUnits judges columns of norm 1, given the greatest ratio of a column's lengths before and after centring.
func (j *ridgeJudge) trustsInUnits(e *backend.RidgeEstimate, stretch float64) bool {
	unit := estimate{ // whose σ₁ is at most √n
		condition: math.Sqrt(float64(j.cols)) / e.UnitSmallest, smallest: e.UnitSmallest,
		penalty: j.lambda / e.LeastSquare, rounding: stretch * unitRoundingNoise(j.data, j.cols),
	}
	return j.rows >= j.cols && j.cutoff <= 0 && j.refinedEnough(unit, Auto)
}

func (j *ridgeJudge) refinedEnough(e estimate, route Route) bool {
	return j.arithmetic.trusts(e, route) && j.arithmetic.refinesWithin(e.condition, kernels.SmallRidgeRefinements)
}

// passesProbation reports whether a member was refused for fear of a null space alone, and its X is sound after all.
// The primitive has solved and refined it, and it is judged as in endProbation, where |y| = |b − Ax|/λ.
func (j *ridgeJudge) passesProbation(e *backend.RidgeEstimate, plain estimate) bool {
	if !j.knowsMisfits || e.UnitSmallest == 0 {
		return false
	}
	feared := plain.magnifiesNullSpace() && j.refinedEnough(plain, Cholesky)
	return feared && e.Largest/j.lambda*e.Misfit <= j.arithmetic.mostSensitivity(j.data, plain.condition)
}

// fusedHeadroom is the factor by which a fused solve's A and B may exceed the range. It forms no power of |A| above the fourth.
const fusedHeadroom = 1 << 8

// dataInRange reports whether a member's A and B are finite, and need no scaling.
func dataInRange(e *backend.RidgeEstimate, precision backend.Precision) bool {
	return designInRange(e, precision) && targetsInRange(e, precision)
}

func designInRange(e *backend.RidgeEstimate, precision backend.Precision) bool {
	allZero := e.Squares == 0 && e.ZeroColumns > 0
	return allZero || withinHeadroom(square(safeMagnitude(precision)), fusedHeadroom*fusedHeadroom, e.Squares)
}

func targetsInRange(e *backend.RidgeEstimate, precision backend.Precision) bool {
	limit := safeMagnitude(precision)
	return withinHeadroom(limit, fusedHeadroom, e.LeastTarget) && withinHeadroom(limit, fusedHeadroom, e.LargestTarget)
}

// fusedInRange reports whether a member was finite and positive definite, needed no
// scaling, and has a solution that its data's precision holds.
func fusedInRange(e *backend.RidgeEstimate, arithmetic, data backend.Precision) bool {
	limit := safeMagnitude(arithmetic)
	if !dataInRange(e, arithmetic) || !(e.LeastSquare*limit*limit >= 1) || !withinHeadroom(limit, fusedHeadroom, e.Largest) {
		return false
	}
	const roomInFloat32 = 0x1p100
	return e.Smallest > 0 && (data == backend.Float64 || e.LargestTarget < roomInFloat32*e.Smallest)
}
