package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A CPU solves small kernel systems in one primitive. Those that are not plainly symmetric and positive definite go down the routes.

// fusesKernel reports whether a regression is such a system.
func fusesKernel(s *backend.Scope, k, b backend.Matrix, lambdas []float64, o Options) bool {
	plain := o.Kernel && o.Route == Auto && o.Cutoff == 0 && !o.framed() && k.Rows() == k.Cols()
	o.Kernel = false
	return plain && s.Backend().SharesHostMemory() && fusesRidge(s, k, b, lambdas, o)
}

// kernelIntoFused is [RidgeInto] for those.
func kernelIntoFused(s *backend.Scope, x, k, b backend.Matrix, lambda float64) []Report {
	reports := make([]Report, max(k.Batch(), 0))
	estimates := s.FusedRidge(x, k, b, backend.Float64, backend.RidgePlan{Lambda: lambda, Kernel: true})
	var others selection
	for i := range estimates {
		if e := &estimates[i]; trustsKernel(e, k, lambda) {
			reports[i] = Report{Route: Cholesky, Rank: k.Rows(), Condition: square(conditionOf(e))}
		} else {
			others.runs = extend(others.runs, i)
		}
	}
	others.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		t := newRegression(s, others.gather(s, k), others.gather(s, b), []float64{lambda}, Options{Kernel: true})
		x, reports := t.solveEach(s)
		return x[0], reports[0]
	})
	return unlessFailed(s, reports)
}

// trustsKernel applies the rule of factorKernel. The estimates are of R, whose singular values are the roots of K's.
func trustsKernel(e *backend.RidgeEstimate, k backend.Matrix, lambda float64) bool {
	const roomInFloat32 = 0x1p100
	data, trace, largest, least := k.Precision(), e.Squares, square(e.Largest), square(e.Smallest)
	inScale := fusedInRange(e, backend.Float64, data) && (data == backend.Float64 || e.LargestTarget < roomInFloat32*least)
	symmetric := e.Asymmetry <= mostAsymmetry/8*trace/math.Sqrt(float64(k.Rows())) // which is at most |K|_F

	arithmetic := regressionNoise(k.Rows()) * largest
	noise := noiseLevel{
		arithmetic: arithmetic, realPenalty: arithmetic, rounding: roundingNoise(data, largest, math.Sqrt(largest*trace)),
	}
	return inScale && symmetric && least > estimateSlack*noise.under(lambda)
}
