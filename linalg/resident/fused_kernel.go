package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A CPU solves small kernel systems in one primitive. Those that are not plainly symmetric and positive definite go down the routes.

// fusesKernel reports whether a regression is such a system.
func fusesKernel(s *backend.Scope, k, b backend.Matrix, lambdas []float64, o Options) bool {
	simple := o.Kernel && o.Route == Auto && o.Cutoff == 0 && k.Rows() == k.Cols()
	o.Kernel = false
	return simple && s.Backend().SharesHostMemory() && fusesRidge(s, k, b, lambdas, o) && s.FusesRidge(k, b.Cols())
}

// kernelIntoFused is [RidgeInto] for those.
func kernelIntoFused(s *backend.Scope, x, k, b backend.Matrix, lambda float64, o Options) []Report {
	var estimates []backend.RidgeEstimate
	var summaries []backend.FrameSummary
	if o.framed() {
		estimates, summaries = s.FusedFramedKernel(x, k, b, o.columnsOfWeights(s), lambda)
	} else {
		estimates = s.FusedRidge(x, k, b, backend.Float64, backend.RidgePlan{Lambda: lambda, Kernel: true})
	}
	reports, frame := make([]Report, max(x.Batch(), 0)), backend.FrameSummary{Live: k.Rows()}
	var others selection
	for i := range estimates {
		if summaries != nil {
			frame = summaries[i]
		}
		if e, rank := &estimates[i], o.freedomOf(frame); rank > 0 && trustsSmallKernel(e, k, frame.Offsets, lambda) {
			reports[i] = Report{Route: Cholesky, Rank: rank, Condition: square(conditionOf(e))}
		} else {
			others.runs = extend(others.runs, i)
		}
	}
	others.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		o.Weights = others.gather(s, o.Weights)
		x, reports := newRegression(s, others.gather(s, k), others.gather(s, b), []float64{lambda}, o).solveEach(s)
		return x[0], reports[0]
	})
	return unlessFailed(s, reports)
}

func trustsSmallKernel(e *backend.RidgeEstimate, k backend.Matrix, offsets, lambda float64) bool {
	const roomInFloat32 = 0x1p60 // to spare for an intercept, which may be 1/ε times the rest
	data := k.Precision()
	inScale := fusedInRange(e, backend.Float64, data) && (data == backend.Float64 || e.LargestTarget < roomInFloat32*square(e.Smallest))
	symmetric := e.Asymmetry <= mostAsymmetry/8*e.Squares/math.Sqrt(float64(k.Rows())) // which is at most |K|_F
	return inScale && symmetric && clearsKernelNoise(e, k, offsets, lambda)
}

// clearsKernelNoise applies the rule of factorKernel. The estimates are of the roots of the eigenvalues of K + λI.
func clearsKernelNoise(e *backend.RidgeEstimate, k backend.Matrix, offsets, lambda float64) bool {
	largest, least := square(e.Largest), square(e.Smallest)
	arithmetic := regressionNoise(k.Rows())*largest + backend.Float64.Epsilon()*offsets
	rounding := roundingNoise(k.Precision(), largest, math.Sqrt(largest*e.Squares+square(offsets)))
	noise := noiseLevel{arithmetic: arithmetic, realPenalty: arithmetic, rounding: rounding}
	return least > estimateSlack*noise.under(lambda)
}
