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

	plain     fusedRidge // the problem in the frame
	summaries []backend.FrameSummary
	reports   []Report // whose Condition is 0 until the member is solved
}

// solveInto leaves to the routes all the members that are not plainly served by the normal equations or by pivots.
func (f *fusedFrame) solveInto(parent *backend.Scope, x backend.Matrix) []Report {
	s := parent.Nested()
	defer s.Close()
	n, k := f.a.Cols(), f.b.Cols()
	framed, means, summaries := f.enter(s)
	f.plain = newFusedRidge(s, framed.ColRange(0, n), framed.ColRange(n, n+k), f.lambda, f.Cutoff)
	f.summaries, f.reports = summaries, make([]Report, max(x.Batch(), 0))

	wide := x
	if x.Precision() != backend.Float64 {
		wide = s.New(backend.Float64, x.Batch(), x.Rows(), k)
	}
	estimates := f.byNormalEquations(s, wide.RowRange(0, n))
	f.judgeEachOffset(s, means, estimates)
	f.byPivotedQR(s, wide.RowRange(0, n), estimates)
	if f.Intercept { // mean(B) − mean(A)·X
		s.Copy(wide.RowRange(n, n+1), means.ColRange(n, n+k))
		s.Gemm(-1, means.ColRange(0, n), wide.RowRange(0, n), 1, wide.RowRange(n, n+1))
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
func (f *fusedFrame) freedom(i int) int {
	if f.Intercept {
		return f.summaries[i].Live - 1
	}
	return f.summaries[i].Live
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
func (f *fusedFrame) judgeEachOffset(s *backend.Scope, means backend.Matrix, estimates []backend.RidgeEstimate) {
	if !f.Intercept || s.Err() != nil {
		return
	}
	n, judge := f.a.Cols(), f.plain.judge(f.a.Precision())
	chosen := f.unsolved(func(i int) bool {
		e := &estimates[i]
		inRange := fusedInRange(e, backend.Float64, f.a.Precision()) && f.fitsResult(e.LargestTarget, e.Smallest)
		return f.freedom(i) > 0 && inRange && e.UnitSmallest > 0 && judge.trustsInUnits(e, 1)
	})
	if chosen.empty() {
		return
	}
	squares := rowValues(s, backend.SumSquares, chosen.gather(s, f.plain.a).T())
	centres := s.Values(chosen.gather(s, means.ColRange(0, n)))
	for _, run := range chosen.runs {
		for i := run.lo; i < run.hi; i++ {
			at := run.at + i - run.lo
			stretch := f.stretchOf(i, piece(centres, at, n), piece(squares, at, n))
			if judge.trustsInUnits(&estimates[i], stretch) {
				f.acceptNormalEquations(i, &estimates[i])
			}
		}
	}
}

// stretchOf returns member i's greatest ratio of a penalised column's lengths before
// and after centring, given the columns' means and their centred sums of squares.
func (f *fusedFrame) stretchOf(i int, means, squares []float64) float64 {
	worst, total := 0.0, 0.0
	for j, mean := range means {
		if left := squares[j] + f.lambda; left > 0 {
			worst = max(worst, square(mean)/left)
		}
		total += square(mean)
	}
	weightOfSamples := square(f.summaries[i].Offsets) / total
	return math.Sqrt(1 + weightOfSamples*worst)
}

// byPivotedQR does so for the others, such as those whose dummy variables repeat the intercept.
func (f *fusedFrame) byPivotedQR(s *backend.Scope, x backend.Matrix, grams []backend.RidgeEstimate) {
	if s.Err() != nil || !f.plain.mayPivot(s) {
		return
	}
	judge := newRankJudge(f.plain.a, f.a.Precision(), f.lambda)
	chosen := f.unsolved(func(i int) bool {
		return f.freedom(i) > 0 && !judge.fades(&grams[i]) && suitsPivotedQR(&grams[i], f.a.Precision(), f.lambda)
	})
	if chosen.empty() {
		return
	}
	part, partX := f.plain.gather(s, chosen), chosen.room(s, x)
	plan := judge.plan(judge.mostRank())
	plan.AcrossLanes = part.pivotsAcrossLanes(s)
	estimates := s.FusedLeastSquares(partX, part.a, part.b, plan)
	chosen.scatter(s, x, partX)
	for _, run := range chosen.runs {
		for i := run.lo; i < run.hi && s.Err() == nil; i++ {
			e := &estimates[run.at+i-run.lo]
			if f.Intercept { // centring has mixed the rows, so any may have been short
				e.ShortRowsDropped = math.Inf(1)
			}
			inScale := inRange(backend.Float64, e.Smallest) && f.fitsResult(grams[i].LargestTarget, e.Smallest)
			if inScale && judge.accepts(e, f.framingOf(i, e)) {
				f.accept(i, judge.report(e))
			}
		}
	}
}

// framingOf allows for all of member i's offsets lying in any one column.
func (f *fusedFrame) framingOf(i int, e *backend.RankEstimate) framing {
	offsets := f.summaries[i].Offsets
	return framing{
		equations: f.freedom(i), offsets: offsets, stretch: math.Hypot(1, offsets/e.Shortest),
		graded: math.Hypot(e.Longest, offsets) > evenSpread*e.Shortest,
	}
}

// enter returns [A B] in the frame, and with an intercept the row of their means.
func (f *fusedFrame) enter(s *backend.Scope) (framed, means backend.Matrix, summaries []backend.FrameSummary) {
	count, m, n, k := f.a.Batch(), f.a.Rows(), f.a.Cols(), f.b.Cols()
	if m > n && kernels.FramesByColumns(m, n+k) {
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
func (f *fusedFrame) fitsResult(largestTarget, smallest float64) bool {
	const room = 0x1p60
	return f.a.Precision() == backend.Float64 || largestTarget < room*math.Min(smallest, 1)
}
