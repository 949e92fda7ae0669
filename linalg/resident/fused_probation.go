package resident

import "github.com/ridgeless/ridgeless/backend"

// The fused primitive has solved and refined even the members that only λ keeps from being
// singular. Their solutions are judged as in endProbation, where |y| = |b − Ax|/λ.

// misfitsAbove returns the κ from which that needs a member's misfit, or 0 if it never does.
func (r fusedRidge) misfitsAbove() float64 {
	if r.lambda == 0 || r.narrow() || r.cutoff > 0 {
		return 0
	}
	return nullSpaceCondition / 2 // well below any that is feared
}

// passesProbation reports whether a member would be refused for fear of a null space alone, and its X is sound after all.
func (r fusedRidge) passesProbation(e *backend.RidgeEstimate, origin provenance) bool {
	if r.misfitsAbove() == 0 || e.UnitSmallest == 0 || !fusedInRange(e, r.arithmetic.precision, r.a.Precision()) {
		return false
	}
	plain := r.plainEstimate(e, origin)
	feared := plain.magnifiesNullSpace() && r.refinedEnough(plain, Cholesky)
	return feared && e.Largest/r.lambda*e.Misfit <= r.arithmetic.mostSensitivity(origin.data, plain.condition)
}
