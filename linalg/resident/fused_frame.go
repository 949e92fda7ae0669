package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// A small regression with weights or an intercept is framed by one primitive, and solved by another.

// A fusedFrame is a batch of such regressions.
type fusedFrame struct {
	a, b   backend.Matrix
	lambda float64
	Options

	plain     fusedRidge     // the problem in the frame
	weights   backend.Matrix // columns in float64, or absent
	means     backend.Matrix // rows for [A B], or absent without an intercept
	summaries []backend.FrameSummary
	reports   []Report // whose Condition is 0 until the member is solved
}

// solveInto leaves to the routes all the members that are not plainly served by the normal equations or by pivots.
func (f *fusedFrame) solveInto(parent *backend.Scope, x backend.Matrix) []Report {
	s := parent.Nested()
	defer s.Close()
	n, k := f.a.Cols(), f.b.Cols()
	framed := f.enter(s, x.Batch())
	f.plain = newFusedRidge(s, framed.ColRange(0, n), framed.ColRange(n, n+k), f.lambda, f.Cutoff)
	f.reports = make([]Report, max(x.Batch(), 0))

	wide := x
	if x.Precision() != backend.Float64 {
		wide = s.New(backend.Float64, x.Batch(), x.Rows(), k)
	}
	estimates := f.byNormalEquations(s, wide.RowRange(0, n))
	f.judgeEachOffset(s, estimates)
	f.revealRank(s, wide.RowRange(0, n), estimates)
	if f.Intercept { // mean(B) − mean(A)·X
		s.Copy(wide.RowRange(n, n+1), f.means.ColRange(n, n+k))
		s.Gemm(-1, f.means.ColRange(0, n), wide.RowRange(0, n), 1, wide.RowRange(n, n+1))
	}
	if wide != x {
		s.Copy(x, wide)
	}

	reports, others := f.reports, f.unsolved(func(int) bool { return true })
	others.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		options := f.Options
		options.Weights = others.gather(s, f.Weights)
		a, b := others.gather(s, f.a), others.gather(s, f.b)
		x, reports := newRegression(s, a, b, []float64{f.lambda}, options).solveEach(s)
		return x[0], reports[0]
	})
	return unlessFailed(s, reports)
}

// unsolved selects the members with no report that keep accepts.
func (f *fusedFrame) unsolved(keep func(i int) bool) (chosen selection) {
	for i := range f.reports {
		if f.reports[i].Condition == 0 && keep(i) {
			chosen.runs = extend(chosen.runs, i)
		}
	}
	return chosen
}

// freedom returns the number of independent equations that member i has.
func (f *fusedFrame) freedom(i int) int { return f.freedomOf(f.summaries[i]) }

func (o Options) freedomOf(frame backend.FrameSummary) int {
	if o.Intercept {
		return frame.Live - 1
	}
	return frame.Live
}

// byNormalEquations fills the coefficients, and reports on the members for which they are sound.
func (f *fusedFrame) byNormalEquations(s *backend.Scope, x backend.Matrix) []backend.RidgeEstimate {
	estimates := s.FusedRidge(x, f.plain.a, f.plain.b, backend.Float64, f.plain.plan())
	judge := f.plain.judge(f.a.Precision())
	for i := range estimates {
		e := &estimates[i]
		if f.freedom(i) > 0 && judge.accepts(e, f.summaries[i].Offsets) && f.fitsResult(e.LargestTarget, e.Smallest) {
			f.acceptNormalEquations(i, e)
		}
	}
	return estimates
}

func (f *fusedFrame) acceptNormalEquations(i int, e *backend.RidgeEstimate) {
	f.accept(i, reportOnGram(e, min(f.plain.a.Rows(), f.plain.a.Cols()), f.lambda))
}

// accept records member i's report, with its rank set against the most that it could have.
func (f *fusedFrame) accept(i int, report Report) {
	most := min(f.freedom(i), f.a.Cols())
	report.Rank = min(report.Rank, most)
	report.Dropped = most - report.Rank
	f.reports[i] = report
}

// judgeEachOffset accepts more of them, by setting each column's offset against its own length and not against the shortest.
func (f *fusedFrame) judgeEachOffset(s *backend.Scope, estimates []backend.RidgeEstimate) {
	if !f.Intercept || s.Err() != nil {
		return
	}
	judge := f.plain.judge(f.a.Precision())
	sound := func(e *backend.RidgeEstimate, frame framing) bool {
		return judge.accepts(e, frame.offsets) || e.UnitSmallest > 0 && judge.trustsInUnits(e, frame.stretch)
	}
	chosen := f.unsolved(func(i int) bool {
		e := &estimates[i]
		inRange := fusedInRange(e, backend.Float64, f.a.Precision()) && f.fitsResult(e.LargestTarget, e.Smallest)
		return f.freedom(i) > 0 && inRange && sound(e, framing{stretch: 1})
	})
	if chosen.empty() {
		return
	}
	framings := f.measureColumns(s, chosen).framings(f.lambda)
	for at, i := range chosen.indices() {
		if sound(&estimates[i], framings[at]) {
			f.acceptNormalEquations(i, &estimates[i])
		}
	}
}

// enter returns [A B] in the frame, and keeps what the primitive found.
func (f *fusedFrame) enter(s *backend.Scope, count int) (framed backend.Matrix) {
	m, n, k := f.a.Rows(), f.a.Cols(), f.b.Cols()
	if m > n && kernels.FramesByColumns(m, n+k) {
		framed = s.New(backend.Float64, count, n+k, m).T()
	} else {
		framed = s.New(backend.Float64, count, m, n+k)
	}
	f.weights = f.columnsOfWeights(s)
	if f.Intercept {
		f.means, m = s.New(backend.Float64, count, 1, n+k), m-1
	}
	f.summaries = s.FusedFrame(framed, f.means, f.a, f.b, f.weights)
	return framed.RowRange(0, m)
}

// fitsResult reports whether a float32 X has room to spare for an intercept, which may be 1/ε times the rest.
func (f *fusedFrame) fitsResult(largestTarget, smallest float64) bool {
	const room = 0x1p60
	return f.a.Precision() == backend.Float64 || largestTarget < room*math.Min(smallest, 1)
}
