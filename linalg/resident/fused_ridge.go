package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// A device that fuses small solves does the Cholesky route's work in one primitive. The
// same rules judge its estimates, and the members that they refuse go down the routes.

// fusesRidge reports whether a regression is small and simple enough for that.
func fusesRidge(s *backend.Scope, a, b backend.Matrix, lambdas []float64, o Options) bool {
	simple := (o.Route == Auto || o.Route == Cholesky && !o.framed()) && !o.Kernel
	count := max(a.Batch(), o.Weights.Batch()) // since the frame makes a member of A for each set of weights
	fits := a.Rows() == b.Rows() && a.Precision() == b.Precision() && serves(a, count) && serves(b, count)
	if present(o.Weights) {
		fits = fits && weightsFit(o.Weights, count, a.Rows())
	}
	if o.framed() && framesSoonerInBands(a, b) {
		return false
	}
	if o.Intercept { // which takes one sample
		if a.Rows() < 2 {
			return false
		}
		a = a.RowRange(1, a.Rows())
	}
	return simple && fits && o.Validate(lambdas...) == nil && s.FusesRidge(a, b.Cols())
}

// framesSoonerInBands reports whether A is so long and thin that the routes, which frame a band at a time, are quicker.
func framesSoonerInBands(a, b backend.Matrix) bool {
	const longColumn, mostEntries = 1500, 1 << 15
	slowRows := a.Rows() >= longColumn && !kernels.FramesByColumns(a.Rows(), a.Cols()+b.Cols())
	return slowRows || a.Rows() >= 3*a.Cols() && a.Rows()*a.Cols() > mostEntries
}

// ridgeIntoFused is [RidgeInto] for such a regression.
func ridgeIntoFused(s *backend.Scope, x, a, b backend.Matrix, lambda float64, o Options) []Report {
	if o.framed() {
		framed := fusedFrame{a: a, b: b, lambda: lambda, Options: o}
		return framed.solveInto(s, x)
	}
	r := newFusedRidge(s, a, b, lambda, o.Cutoff)
	r.route = o.Route
	return r.solveInto(s, x)
}

// A fusedRidge is one attempt, in one arithmetic, at a batch of small regressions.
type fusedRidge struct {
	a, b            backend.Matrix
	lambda, cutoff  float64
	arithmetic      gramArithmetic
	strict, pivoted bool  // as for a task
	route           Route // Auto or Cholesky
	// forOperator says that a member which is too ill conditioned for operatorServes needs its report, but no X.
	forOperator bool
}

func newFusedRidge(s *backend.Scope, a, b backend.Matrix, lambda, cutoff float64) fusedRidge {
	long, short := max(a.Rows(), a.Cols()), min(a.Rows(), a.Cols())
	r := fusedRidge{a: a, b: b, lambda: lambda, cutoff: cutoff}
	r.arithmetic = gramArithmetic{precision: backend.Float64, long: long}
	// Nearer to square, few members are conditioned well enough for float32.
	if long >= 2*short && fusesInFloat32(s) && kernels.GainsFromFloat32(a.Rows(), a.Cols(), b.Cols()) {
		r.arithmetic.precision = a.Precision()
	}
	return r
}

// fusesInFloat32 reports whether fused solves can use float32 arithmetic. A GPU's always work in float64.
func fusesInFloat32(s *backend.Scope) bool { return s.Backend().SharesHostMemory() }

func (r fusedRidge) narrow() bool { return r.arithmetic.precision == backend.Float32 }

func (r fusedRidge) tall() bool { return r.a.Rows() >= r.a.Cols() }

// harmlessWide returns the κ up to which a solve in float64 needs no refinement.
func (r fusedRidge) harmlessWide() float64 {
	if r.strict {
		return harmlessForPinv
	}
	return max(harmlessWide, r.arithmetic.harmlessOnceRounded(r.a.Precision()))
}

// misfitsAbove returns the κ from which a member on probation needs its misfit, or 0 if none does.
func (r fusedRidge) misfitsAbove() float64 {
	if r.lambda == 0 || r.narrow() || r.cutoff > 0 {
		return 0
	}
	return nullSpaceCondition / 2 // well below any that is feared
}

func (r fusedRidge) plan() backend.RidgePlan {
	plan := backend.RidgePlan{Lambda: r.lambda, Contraction: r.arithmetic.contraction(1), SkipZeroColumns: r.route == Auto}
	plan.SlowestContraction = 1.01 * slowestContraction // so that rounding cannot skip a member that is accepted
	if r.narrow() {
		plan.RefineAbove, plan.GiveUpAbove = harmlessNarrow, narrowLimit
		return plan
	}
	const beyondRefinement = 6e6 // a κ for which no Gram matrix suffices
	plan.RefineAbove, plan.GiveUpAbove, plan.UnitFree = r.harmlessWide(), beyondRefinement, true
	const beyondOneStep = 1e4
	if r.hasManyTargets() {
		plan.GiveUpAbove = beyondOneStep
	}
	if r.forOperator {
		plan.GiveUpAbove, plan.UnitFree = probationLimit, false
	}
	plan.Faint, plan.MisfitAbove = faintInGram, r.misfitsAbove()
	const fewValues = 32 // which could step over a narrower band on their way to float32's rounding
	if r.a.Precision() == backend.Float32 && min(r.a.Rows(), r.a.Cols()) <= fewValues {
		plan.Faint[1] *= 8
	}
	return plan
}

// hasManyTargets reports whether an orthonormal basis costs less than several steps of refinement.
func (r fusedRidge) hasManyTargets() bool {
	const fewestTargets = 16
	return r.b.Cols() >= max(fewestTargets, 2*min(r.a.Rows(), r.a.Cols()))
}

// wantsBasis reports whether a member was given up for that reason alone, and a pivoted QR would cost more than the basis.
func (r fusedRidge) wantsBasis(e *backend.RidgeEstimate) bool {
	const shortestRow, fewestEntries = 32, 1 << 13
	large := r.a.Rows()*r.a.Cols() >= fewestEntries || !r.tall() && r.a.Cols() >= shortestRow
	return large && r.hasManyTargets() && r.lambda == 0 && e.Smallest > 0 && r.arithmetic.suffices(conditionOf(e))
}

func (r fusedRidge) solve(s *backend.Scope) (backend.Matrix, []Report) {
	x := s.New(r.a.Precision(), r.a.Batch(), r.a.Cols(), r.b.Cols())
	return x, r.solveInto(s, x)
}

// solveInto solves in float64 at once the members whose sample is poor, and attempts the others.
func (r fusedRidge) solveInto(s *backend.Scope, x backend.Matrix) []Report {
	promising, doubtful := r.splitBySample(s)
	if doubtful.empty() {
		return r.attempt(s, x)
	}
	reports := make([]Report, r.a.Batch())
	promising.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		part := r.gather(s, promising)
		partX := s.New(x.Precision(), part.a.Batch(), x.Rows(), x.Cols())
		return partX, part.attempt(s, partX)
	})
	doubtful.redo(s, x, reports, r.inFloat64(doubtful))
	return unlessFailed(s, reports)
}

// attempt solves in r's own arithmetic, and hands on the members that it cannot serve.
func (r fusedRidge) attempt(s *backend.Scope, x backend.Matrix) []Report {
	reports := make([]Report, max(r.a.Batch(), 0))
	referred := r.solveAndRefer(s, x, reports)
	widened, pivoted, cut := referred[toFloat64], referred[toPivots], referred[toCut]
	filtered, others := referred[toSVD], referred[toRoutes]
	widened.redo(s, x, reports, r.inFloat64(widened))
	pivoted.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		return r.gather(s, pivoted).byPivotedQR(s, r.pivotsAcrossLanes(s))
	})
	cut.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		return r.gather(s, cut).byCut(s)
	})
	// For these a fused SVD costs less than Householder QR, and settles the rank as well.
	filtered.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		return r.gather(s, filtered).byRoutes(s, SVD)
	})
	others.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		return r.gather(s, others).byRoutes(s, r.route)
	})
	return unlessFailed(s, reports)
}

func (r fusedRidge) gather(s *backend.Scope, chosen selection) fusedRidge {
	r.a, r.b = chosen.gather(s, r.a), chosen.gather(s, r.b)
	return r
}

func (r fusedRidge) byRoutes(s *backend.Scope, route Route) (backend.Matrix, []Report) {
	t := newRegression(s, r.a, r.b, []float64{r.lambda}, Options{Route: route, Cutoff: r.cutoff})
	t.pivoted = r.pivoted
	x, reports := t.solveEach(s)
	return x[0], reports[0]
}

// suitsSVD reports whether a member is in range, and has no columns that only QR is blind to.
func (r fusedRidge) suitsSVD(e *backend.RidgeEstimate) bool {
	even := !r.tall() || e.LargestSquare <= square(evenSpread)*e.LeastSquare
	return even && inRange(backend.Float64, math.Sqrt(e.Squares))
}

// redo replaces the chosen members' results and reports by those that solve gives for them alone.
func (c selection) redo(parent *backend.Scope, x backend.Matrix, reports []Report,
	solve func(*backend.Scope) (backend.Matrix, []Report),
) {
	if c.empty() || parent.Err() != nil {
		return
	}
	s := parent.Nested()
	defer s.Close()
	part, partReports := solve(s)
	c.replace(s, x, part)
	c.replaceReports(reports, partReports)
}

func (c selection) replaceReports(whole, part []Report) {
	for _, r := range c.runs {
		copy(whole[r.lo:r.hi], part[r.at:r.end()])
	}
}
