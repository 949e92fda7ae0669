package resident

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A task is one call for regressions or pseudoinverses, as the caller gave it. It
// hands its members to the routes as problems, and turns their solutions back.
type task struct {
	Options
	a, b    backend.Matrix    // without b, X is the pseudoinverse
	room    backend.Matrix    // for X, if the caller has given it
	data    backend.Precision // to which the entries were rounded
	lambdas []float64
	// spectral says that the members will be diagonalised, to serve many penalties.
	spectral bool
	// perTarget says that each column of B has its own penalty.
	perTarget bool
	// pivoted says that the fused pivoted QR has refused them.
	pivoted bool
	// strict says that X may lose no more than a pseudoinverse does.
	strict bool
	// samplings are taken when first needed.
	samplings []sampling
	members   []*member
}

// newRegression checks the shapes and options of a ridge problem, and reads its weights.
func newRegression(s *backend.Scope, a, b backend.Matrix, lambdas []float64, o Options) *task {
	count := max(a.Batch(), b.Batch(), o.Weights.Batch())
	t := &task{Options: o, a: a, b: b, data: a.Precision(), lambdas: lambdas, members: newMembers(count)}
	fits := func(m backend.Matrix) bool { return m.Batch() == count || m.Batch() == 1 }
	s.Fail(o.Validate(lambdas...))
	switch {
	case a.Rows() != b.Rows() || a.Precision() != b.Precision() || !fits(a) || !fits(b):
		s.Fail(fmt.Errorf("the matrices A (%v) and B (%v) need the same rows, precision and batch length", a, b))
	case o.Kernel && a.Rows() != a.Cols():
		const fault = "a kernel matrix has a row and a column for each sample, but A is %d×%d"
		s.Fail(fmt.Errorf(fault, a.Rows(), a.Cols()))
	case o.Kernel && o.Route == QR:
		s.Fail(errors.New("a kernel matrix has no qr route: use auto, cholesky or svd"))
	}
	readWeights(s, t.members, o.Weights, a.Rows())
	return t
}

// newResult returns room for every member's X.
func (t *task) newResult(s *backend.Scope) backend.Matrix {
	if present(t.room) {
		return t.room
	}
	return s.New(t.a.Precision(), len(t.members), t.resultRows(), t.b.Cols())
}

func (t *task) resultRows() int { return t.rowsOfX(t.a) }

func (o Options) rowsOfX(a backend.Matrix) int {
	if o.Intercept {
		return a.Cols() + 1
	}
	return a.Cols()
}

// newX returns room for the X of each member.
func (o Options) newX(s *backend.Scope, a, b backend.Matrix) backend.Matrix {
	return s.New(a.Precision(), max(a.Batch(), b.Batch(), o.Weights.Batch()), o.rowsOfX(a), b.Cols())
}

// framed reports whether the samples are weighted or centred before they are solved.
func (o Options) framed() bool { return o.Intercept || present(o.Weights) }

// hasFewTargets reports whether refining the solutions costs less than a second factorisation.
func (t *task) hasFewTargets() bool {
	return present(t.b) && 2*t.b.Cols() <= min(t.a.Rows(), t.a.Cols())
}

// refinesDearly reports whether a step of refinement adds a quarter or more to the work.
func (t *task) refinesDearly() bool {
	const fewestTargets = 16
	_, short := t.sides()
	return present(t.b) && t.b.Cols() >= max(fewestTargets, short/16)
}

// A stage gives the precisions of the Gram matrix, of its factorisation, and of the rest of a solve.
type stage struct {
	gram, factor, rest backend.Precision
	// skipsGram says that only its diagonal is formed.
	skipsGram bool
}

var (
	narrowStage      = stage{gram: backend.Float32, factor: backend.Float32, rest: backend.Float32}
	conditionedStage = stage{gram: backend.Float32, factor: backend.Float32, rest: backend.Float64}
	penalisedStage   = stage{gram: backend.Float32, factor: backend.Float64, rest: backend.Float64}
	basisStage       = stage{gram: backend.Float64, factor: backend.Float64, rest: backend.Float32}
	triangleStage    = stage{gram: backend.Float64, factor: backend.Float64, rest: backend.Float64, skipsGram: true}
	wideStage        = stage{gram: backend.Float64, factor: backend.Float64, rest: backend.Float64}
)

// mixed reports whether a float32 Gram matrix is refined in float64.
func (st stage) mixed() bool { return st.gram.Size() < st.rest.Size() }

// A solver gets some of a task's members as a problem, and their place in the caller's batch. It marks those that it solves.
type solver func(*backend.Scope, problem, selection)

// run calls solve on each member with as much float32 as is likely to serve, and then in float64 on the rest.
func (t *task) run(s *backend.Scope, solve solver) {
	t.runWithFloat32(s, solve)
	t.attempt(s, wideStage, choose(t.members, isUnsolved), solve)
}

func isUnsolved(m *member) bool { return !m.solved }

func (t *task) runWithFloat32(s *backend.Scope, solve solver) {
	if !slices.ContainsFunc(t.members, isUnsolved) {
		return
	}
	narrow := t.chooseNarrow(s)
	conditioned, penalised := t.chooseMixed(s, narrow)
	t.attempt(s, narrowStage, narrow, solve)
	t.attempt(s, conditionedStage, conditioned, solve)
	t.attempt(s, penalisedStage, penalised, solve)
	if t.offersBasis(s) {
		t.attempt(s, basisStage, choosePending(t.members, everyMember), solve)
	}
}

// attempt leaves the members that are not solved as it found them, unless the stage is the last.
func (t *task) attempt(parent *backend.Scope, st stage, chosen selection, solve solver) {
	if chosen.empty() || parent.Err() != nil {
		return
	}
	s := parent.Nested()
	defer s.Close()
	p := t.prepare(s, st, chosen)
	if s.Err() == nil {
		solve(s, p, chosen)
	}
	for _, m := range chosen.members {
		if !m.solved && st != wideStage {
			*m = member{index: m.index, weights: m.weights, beyondFloat32: true}
		}
	}
}

// freedom returns the number of independent equations that a member's samples give.
func (t *task) freedom(m *member) int {
	switch {
	case m.weights == nil:
		return t.a.Rows()
	case t.Intercept:
		return m.weights.live - 1
	}
	return m.weights.live
}

// report returns a member's report, with its rank set against the most that it could have.
func (t *task) report(m *member) Report {
	report := m.Report
	report.Dropped = 0
	if report.Err == nil {
		most := min(t.freedom(m), t.a.Cols())
		report.Rank = min(report.Rank, most)
		report.Dropped = most - report.Rank
	}
	return report
}

func (t *task) reports(s *backend.Scope) []Report {
	reports := make([]Report, len(t.members))
	for i, m := range t.members {
		reports[i] = t.report(m)
	}
	return unlessFailed(s, reports)
}

// given returns the members' A as the caller gave it.
func (t *task) given(s *backend.Scope, members []*member) backend.Matrix {
	return inCallersBatch(members).gather(s, t.a)
}
