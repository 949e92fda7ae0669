package resident

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// A CPU does the whole of a path through the Gram matrix in one primitive, at any size.
// Its estimates are judged, and the members that are refused go down the routes.

// A fusedPath is a batch of regressions with many penalties.
type fusedPath struct {
	a, b    backend.Matrix
	lambdas []float64
	Options
	count int
	goal  kernels.PathGoal
	// narrow, unless nil, marks the members that are left to the routes, for their float32 arithmetic.
	narrow []bool
}

func newFusedPath(a, b backend.Matrix, lambdas []float64, goal kernels.PathGoal, o Options) fusedPath {
	count := max(a.Batch(), b.Batch(), o.Weights.Batch())
	return fusedPath{a: a, b: b, lambdas: lambdas, Options: o, count: count, goal: goal}
}

// offered reports whether the primitive takes them. The routes name the fault in any that make no sense.
func (f *fusedPath) offered(s *backend.Scope) bool {
	a, b := f.a, f.b
	fits := a.Rows() == b.Rows() && a.Precision() == b.Precision() && serves(a, f.count) && serves(b, f.count)
	fits = fits && (!f.Kernel || a.Rows() == a.Cols()) && (!present(f.Weights) || weightsFit(f.Weights, f.count, a.Rows()))
	simple := f.Route == Auto && f.Cutoff == 0 && f.Validate(f.lambdas...) == nil
	if s.Err() != nil || !fits || !simple {
		return false
	}
	return slices.Max(f.lambdas) <= square(safeMagnitude(backend.Float64)) && s.FusesPath(a)
}

// holds reports whether all of a member's coefficients take little room, or little beside its A.
func (f *fusedPath) holds() bool {
	const fewEntries = 1 << 22
	columns := float64(len(f.lambdas)) * float64(f.b.Cols())
	return f.goal != kernels.EveryPenalty || columns*float64(f.a.Cols()) <= fewEntries || columns <= 4*float64(f.a.Rows())
}

// leaveNarrow marks the members that float32 arithmetic is likely to solve sooner, and reports whether there are others.
func (f *fusedPath) leaveNarrow(s *backend.Scope) bool {
	if f.a.Precision() != backend.Float32 || f.framed() || f.Kernel || !f.isMostlyProducts() {
		return true
	}
	t := newRegression(s, f.a, f.b, f.lambdas, f.Options)
	t.spectral = true
	chosen := t.chooseNarrow(s)
	f.narrow = make([]bool, f.count)
	for _, i := range chosen.indices() {
		f.narrow[i] = true
	}
	return len(chosen.members) < f.count
}

// isMostlyProducts reports whether large products, which float32 halves, would take most of the time.
func (f *fusedPath) isMostlyProducts() bool {
	const fewestUnknowns, leastWork = 40, 1 << 24
	long, short := f.sides()
	if f.goal == kernels.OwnPenalties && 2*f.b.Cols() >= short {
		return true
	}
	return short >= fewestUnknowns && float64(long)*square(float64(short)) >= leastWork && !f.isMostlyScores()
}

// isMostlyScores reports whether A is so thin that the primitive, which has its scores in cache, is the quicker in float32 too.
func (f *fusedPath) isMostlyScores() bool {
	const mostUnknowns, fewestPenalties, fewestScores = 128, 8, 1024
	thin := f.a.Cols() <= mostUnknowns && f.a.Rows() > f.a.Cols()
	return thin && f.goal != kernels.OwnPenalties && len(f.lambdas) >= fewestPenalties && len(f.lambdas)*f.b.Cols() >= fewestScores
}

// solve is [RidgePath] for such a batch.
func (f *fusedPath) solve(parent *backend.Scope, request pathRequest) (Scores, []Report) {
	s := parent.Nested()
	defer s.Close()
	plan, k := f.plan(), f.b.Cols()
	plan.Group = request.group
	x, results := f.run(s, plan)
	reports, referred := f.judge(results.Estimates)
	for i := range results.Estimates {
		if soundFrom := results.Estimates[i].SoundFrom; soundFrom > 0 && reports[i].Route == Cholesky {
			f.solveUnderTinyPenalties(s, x.Member(i), i, soundFrom, piece(results.Best, i, k))
		}
	}
	for l := 0; l*k < x.Cols() && s.Err() == nil && referred.count() < f.count; l++ {
		request.emit(0, l, x.ColRange(l*k, (l+1)*k))
	}
	s.Free(x)

	scores := Scores{LeaveOneOut: results.LeaveOneOut, GCV: results.GCV, Best: results.Best}
	for route, chosen := range referred {
		if !chosen.empty() && s.Err() == nil {
			f.redoPaths(s, chosen, Route(route), request, scores, reports)
		}
	}
	return scores, unlessFailed(s, reports)
}

// mostTinyPenalties is how many separate solves cost less than an SVD.
const mostTinyPenalties = 3

// solveUnderTinyPenalties fills the columns of member i's X that the primitive left, as [Ridge] would.
func (f *fusedPath) solveUnderTinyPenalties(parent *backend.Scope, x backend.Matrix, i int, soundFrom float64, best []int) {
	s := parent.Nested()
	defer s.Close()
	var indices []int
	var tiny []float64
	for l, lambda := range f.lambdas {
		if lambda < soundFrom && (f.goal == kernels.EveryPenalty || slices.Contains(best, l)) {
			indices, tiny = append(indices, l), append(tiny, lambda)
		}
	}
	options, k := f.Options, f.b.Cols()
	options.Weights = memberOf(f.Weights, i)
	each, reports := RidgeEach(s, memberOf(f.a, i), memberOf(f.b, i), tiny, options)
	for at, l := range indices {
		s.Fail(reports[at][0].Err) // which data in range cannot have
		if f.goal == kernels.EveryPenalty {
			s.Copy(x.ColRange(l*k, (l+1)*k), each[at])
			continue
		}
		for _, r := range targetsUnder(l, best) {
			s.Copy(x.ColRange(r.lo, r.hi), each[at].ColRange(r.lo, r.hi))
		}
	}
}

// run returns X in the precision of A.
func (f *fusedPath) run(s *backend.Scope, plan kernels.PathPlan) (backend.Matrix, kernels.PathResults) {
	x := s.New(backend.Float64, f.count, f.rowsOfX(f.a), plan.Columns(f.b.Cols()))
	results := s.FusedPath(x, f.a, f.b, f.columnsOfWeights(s), plan)
	if f.a.Precision() == backend.Float64 {
		return x, results
	}
	defer s.Free(x)
	return s.Clone(backend.Float32, x), results
}

func (f *fusedPath) sides() (long, short int) {
	return max(f.a.Rows(), f.a.Cols()), min(f.a.Rows(), f.a.Cols())
}

func (f *fusedPath) hasCheapSVD() bool { return mostPathLoss(f.sides()) < evenPathLoss }

func (f *fusedPath) arithmetic() gramArithmetic {
	long, _ := f.sides()
	return gramArithmetic{precision: backend.Float64, long: long}
}

func (f *fusedPath) plan() kernels.PathPlan {
	arithmetic := f.arithmetic()
	plan := kernels.PathPlan{
		Lambdas: f.lambdas, Goal: f.goal, Intercept: f.Intercept, Kernel: f.Kernel, Skipped: f.narrow,
		PathLimits: f.limits(), RefineAbove: harmlessWide, Contraction: arithmetic.contraction(1),
	}
	plan.MostSquares = square(fusedHeadroom * safeMagnitude(backend.Float64))
	if !f.framed() {
		plan.RefineAbove = max(harmlessWide, arithmetic.harmlessOnceRounded(f.a.Precision()))
	}
	return plan
}

// outrunsCholesky reports whether the primitive is likely to be quicker than a factorisation for
// each of so many penalties, each of which may form the Gram matrix again.
func (f *fusedPath) outrunsCholesky(penalties int, formsAgain bool) bool {
	const reduction = 12 // in factorisations
	long, short := f.sides()
	each := 1.0
	if formsAgain && !f.Kernel {
		each += 3 * float64(long) / float64(short)
	}
	return float64(penalties-1)*each >= reduction
}

// solvePerTarget is [RidgePerTarget] for such a batch.
func (f *fusedPath) solvePerTarget(s *backend.Scope) (backend.Matrix, []Report) {
	x, results := f.run(s, f.plan())
	reports, referred := f.judge(results.Estimates)
	for _, chosen := range referred {
		chosen.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
			options := f.Options
			options.Weights = chosen.gather(s, f.Weights)
			return perTargetByRoutes(s, chosen.gather(s, f.a), chosen.gather(s, f.b), f.lambdas, options)
		})
	}
	return x, unlessFailed(s, reports)
}

// gather returns the task of the chosen members on a route.
func (f *fusedPath) gather(s *backend.Scope, chosen selection, route Route) *task {
	options := f.Options
	options.Route, options.Weights = route, chosen.gather(s, f.Weights)
	return newRegression(s, chosen.gather(s, f.a), chosen.gather(s, f.b), f.lambdas, options)
}

// redoPaths replaces the chosen members' results by those of a route.
func (f *fusedPath) redoPaths(parent *backend.Scope, chosen selection, route Route, request pathRequest,
	scores Scores, reports []Report,
) {
	s := parent.Nested()
	defer s.Close()
	emit := request.emit
	request.emit = func(first, l int, x backend.Matrix) {
		for _, r := range chosen.runs {
			if lo, hi := max(r.at, first), min(r.end(), first+x.Batch()); lo < hi {
				emit(r.lo+lo-r.at, l, x.Members(lo-first, hi-first))
			}
		}
	}
	part, partReports := f.gather(s, chosen, route).solvePath(s, request)
	if s.Err() != nil {
		return
	}
	chosen.replaceReports(reports, partReports)
	k := f.b.Cols()
	for at, i := range chosen.indices() {
		copy(piece(scores.LeaveOneOut, i, len(f.lambdas)*k), piece(part.LeaveOneOut, at, len(f.lambdas)*k))
		copy(piece(scores.GCV, i, len(f.lambdas)*k), piece(part.GCV, at, len(f.lambdas)*k))
		copy(piece(scores.Best, i, k), piece(part.Best, at, k))
	}
}
