package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A small regression with weights or an intercept is framed by one primitive, and solved by another.

// A fusedFrame is a batch of such regressions.
type fusedFrame struct {
	a, b   backend.Matrix
	lambda float64
	Options
}

// solveInto leaves to the routes all the members that are not plainly served by the normal equations.
func (f fusedFrame) solveInto(parent *backend.Scope, x backend.Matrix) []Report {
	s := parent.Nested()
	defer s.Close()
	n, k := f.a.Cols(), f.b.Cols()
	framed, means, summaries := f.enter(s)
	plain := newFusedRidge(framed.ColRange(0, n), framed.ColRange(n, n+k), f.lambda, f.Cutoff)

	wide := x
	if x.Precision() != backend.Float64 {
		wide = s.New(backend.Float64, x.Batch(), x.Rows(), k)
	}
	estimates := s.FusedRidge(wide.RowRange(0, n), plain.a, plain.b, backend.Float64, plain.plan())
	if f.Intercept { // mean(B) − mean(A)·X
		s.Copy(wide.RowRange(n, n+1), means.ColRange(n, n+k))
		s.Gemm(-1, means.ColRange(0, n), wide.RowRange(0, n), 1, wide.RowRange(n, n+1))
	}
	if wide != x {
		s.Copy(x, wide)
	}

	reports := make([]Report, max(x.Batch(), 0))
	originOf := func(i int) provenance { return provenance{data: f.a.Precision(), offsets: summaries[i].Offsets} }
	passed := plain.passProbation(s, wide.RowRange(0, n), estimates, originOf)
	var others selection
	for i := range estimates {
		e, freedom := &estimates[i], summaries[i].Live
		if f.Intercept {
			freedom--
		}
		sound := passed[i] || plain.trusts(e, originOf(i))
		if freedom > 0 && sound && f.fitsResult(e) {
			reports[i] = Report{Route: Cholesky, Rank: min(freedom, n), Condition: conditionOf(e)}
		} else {
			others.runs = extend(others.runs, i)
		}
	}
	others.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		options := f.Options
		options.Weights = others.gather(s, f.Weights)
		a, b := others.gather(s, f.a), others.gather(s, f.b)
		x, reports := newRegression(s, a, b, []float64{f.lambda}, options).solveEach(s)
		return x[0], reports[0]
	})
	return unlessFailed(s, reports)
}

// enter returns [A B] in the frame, and with an intercept the row of their means.
func (f fusedFrame) enter(s *backend.Scope) (framed, means backend.Matrix, summaries []backend.FrameSummary) {
	const shortRow = 16 // up to which columns fill vectors better
	count, m, n, k := f.a.Batch(), f.a.Rows(), f.a.Cols(), f.b.Cols()
	if n <= shortRow && m > n {
		framed = s.New(backend.Float64, count, n+k, m).T()
	} else {
		framed = s.New(backend.Float64, count, m, n+k)
	}
	weights := convert(s, backend.Float64, f.Weights)
	if weights.Cols() > 1 {
		weights = weights.T()
	}
	if !f.Intercept {
		return framed, means, s.FusedFrame(framed, means, f.a, f.b, weights)
	}
	means = s.New(backend.Float64, count, 1, n+k)
	summaries = s.FusedFrame(framed, means, f.a, f.b, weights)
	return framed.RowRange(0, m-1), means, summaries
}

// fitsResult reports whether a float32 X has room to spare for an intercept, which may be 1/ε times the rest.
func (f fusedFrame) fitsResult(e *backend.RidgeEstimate) bool {
	const room = 0x1p60
	return f.a.Precision() == backend.Float64 || e.LargestTarget < room*math.Min(e.Smallest, 1)
}
