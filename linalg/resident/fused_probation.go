package resident

import "github.com/ridgeless/ridgeless/backend"

// The fused primitive has solved and refined even the members that only λ keeps from being
// singular. Their solutions are judged as in endProbation, where |y| = |b − Ax|/λ.

// fearsNullSpace reports whether a member that is not trusted was refused for that alone.
func (r fusedRidge) fearsNullSpace(e *backend.RidgeEstimate, origin provenance) bool {
	refined := e.UnitSmallest > 0 && fusedInRange(e, r.arithmetic.precision, r.a.Precision())
	if r.narrow() || r.cutoff > 0 || !refined {
		return false
	}
	plain := r.plainEstimate(e, origin)
	return plain.magnifiesNullSpace() && r.refinedEnough(plain, Cholesky)
}

// passProbation reports, for each member of the batch, whether it was so refused and its X is sound after all.
func (r fusedRidge) passProbation(parent *backend.Scope, x backend.Matrix, estimates []backend.RidgeEstimate,
	originOf func(i int) provenance,
) []bool {
	passed := make([]bool, len(estimates))
	if r.lambda == 0 {
		return passed
	}
	var feared selection
	for i := range estimates {
		if e := &estimates[i]; conditionOf(e) > nullSpaceCondition && r.fearsNullSpace(e, originOf(i)) {
			feared.runs = extend(feared.runs, i)
		}
	}
	if feared.empty() {
		return passed
	}
	s := parent.Nested()
	defer s.Close()
	part := r.gather(s, feared)
	a, solution := convert(s, backend.Float64, part.a), convert(s, backend.Float64, feared.gather(s, x))
	residual := s.New(backend.Float64, a.Batch(), a.Rows(), x.Cols())
	s.Copy(residual, part.b)
	s.Gemm(-1, a, solution, 1, residual)
	misfits := worstMisfits(s, residual, weighByColumns(s, a, solution))

	for _, run := range feared.runs {
		for i := run.lo; i < run.hi; i++ {
			e := &estimates[i]
			sensitivity := e.Largest / r.lambda * misfits[run.at+i-run.lo]
			passed[i] = sensitivity <= r.arithmetic.mostSensitivity(originOf(i).data, conditionOf(e))
		}
	}
	return passed
}
