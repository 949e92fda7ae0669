package resident

import (
	"errors"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// Keep says which coefficients of a path are wanted.
type Keep int

// The choices. Best means of the least leave-one-out error.
const (
	KeepBest          Keep = iota // at the one penalty that is best for all targets together
	KeepBestPerTarget             // each column at its own best penalty
	KeepAll                       // at every penalty
)

// Scores are the cross-validation results of a path. Those of a failed member are NaN and −1.
type Scores struct {
	// LeaveOneOut and GCV are mean squared errors, by member, then penalty, then target.
	LeaveOneOut, GCV []float64
	// Best indexes the penalties, by member, then target. Unless KeepBestPerTarget
	// was asked for, a member's targets share one.
	Best []int
}

// RidgePath solves [Ridge] for many penalties from one factorisation: the
// eigendecomposition of the Gram matrix (reported as the route Cholesky) if it
// holds enough digits, and otherwise the SVD. The reports are those of the
// smallest penalty.
//
// Coefficients are handed to emit a few at a time, and are freed when it returns:
// x holds those of the members from first on, at lambdas[l] under KeepAll, and
// otherwise the best, with l = 0. Failed members may be left out, and a member that
// comes again replaces what came before.
func RidgePath(s *backend.Scope, a, b backend.Matrix, lambdas []float64, keep Keep, o Options,
	emit func(first, l int, x backend.Matrix),
) (Scores, []Report) {
	if len(lambdas) == 0 || keep < KeepBest || keep > KeepAll {
		s.Fail(errors.New("a path needs at least one penalty, and KeepBest, KeepBestPerTarget or KeepAll"))
	}
	if o.Route == QR {
		s.Fail(errors.New("a path of penalties has no qr route: use auto, cholesky or svd"))
	}
	request := pathRequest{keep: keep, group: b.Cols(), emit: emit}
	if keep == KeepBestPerTarget {
		request.group = 1
	}
	if sharesDesign(a, b, o) {
		return ridgePathShared(s, a, b, lambdas, request, o)
	}
	return solvePaths(s, a, b, lambdas, request, o)
}

// solvePaths is [RidgePath] for members that share nothing.
func solvePaths(s *backend.Scope, a, b backend.Matrix, lambdas []float64, request pathRequest, o Options) (Scores, []Report) {
	goal := kernels.BestPenalties
	if request.keep == KeepAll {
		goal = kernels.EveryPenalty
	}
	if fused := newFusedPath(a, b, lambdas, goal, o); fused.offered(s) && fused.holds() && fused.leaveNarrow(s) {
		return fused.solve(s, request)
	}
	return newRegression(s, a, b, lambdas, o).solvePath(s, request)
}

// A pathRequest says which coefficients are wanted, and where they go.
type pathRequest struct {
	keep  Keep
	group int // under KeepBest, this many neighbouring targets share a penalty
	emit  func(first, l int, x backend.Matrix)
}

func (t *task) solvePath(s *backend.Scope, request pathRequest) (Scores, []Report) {
	if s.Err() != nil {
		return Scores{}, t.reports(s)
	}
	t.spectral = true
	for _, m := range t.members {
		if m.Err == nil && t.freedom(m) == 0 {
			m.Err = errors.New("leave-one-out with an intercept needs at least two samples of positive weight")
		}
	}
	scores := newScoreTable(len(t.members), len(t.lambdas), t.b.Cols())
	use := func(p path, s *backend.Scope) {
		p.crossValidate(s, scores)
		p.eachOnHost(s, scores.penalties*scores.targets, func(_ int, m *member) { scores.conclude(m, request.group) })
		choices := []choice{{scores.targets, func(i, j int) int { return scores.best(p.members[i].index)[j] }}}
		if request.keep == KeepAll {
			choices = everyPenalty(len(t.lambdas))
		}
		p.emitCoefficients(s, choices, request.emit)
	}
	t.run(s, func(s *backend.Scope, p problem, _ selection) {
		path{problem: p, lambdas: t.lambdas, scored: true, use: use}.decompose(s)
	})
	for _, m := range t.members {
		if m.Err == nil && m.exactAbove > 0 {
			t.splitPath(s, m, scores, request)
		}
	}
	for _, m := range choose(t.members, hasFailed).members {
		scores.blank(m.index)
	}
	return scores.Scores, t.reports(s)
}
