package resident

import (
	"errors"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// One A with a batch of B is a single problem, whose targets are the members' side by side.

// sharesDesign reports whether one A, with one set of weights, serves several B.
func sharesDesign(a, b backend.Matrix, o Options) bool {
	return a.Batch() == 1 && b.Batch() > 1 && o.Weights.Batch() <= 1
}

// sideBySide returns the members of b as one matrix: a view, if each is a column.
func sideBySide(s *backend.Scope, b backend.Matrix) backend.Matrix {
	joined, ok := b.T().Regroup(1)
	if !ok {
		joined, _ = s.Clone(b.Precision(), b.T()).Regroup(1)
	}
	return joined.T()
}

// oneByOne undoes sideBySide.
func oneByOne(s *backend.Scope, x backend.Matrix, batch int) backend.Matrix {
	members, _ := s.Clone(x.Precision(), x.T()).Regroup(batch)
	return members.T()
}

// solveShared solves for the members of b side by side, and returns each one's own
// fault. solve returns the reports of its one member. If a B is not finite it is solved
// again with zeros there. If a result overflows, there is no telling whose, and ok is false.
func solveShared(s *backend.Scope, b backend.Matrix, solve func(joined backend.Matrix) []Report) (
	faults map[int]error, ok bool,
) {
	notFinite := func(report Report) bool { return errors.Is(report.Err, ErrNotFinite) }
	if !slices.ContainsFunc(solve(sideBySide(s, b)), notFinite) || s.Err() != nil {
		return nil, true
	}
	faults = map[int]error{}
	sound := s.Clone(b.Precision(), b)
	for i, largest := range s.Reduce(backend.Largest, b) {
		if !finite(largest) {
			faults[i] = locate(s, "B", b.Member(i))
			s.Fill(sound.Member(i), 0)
		}
	}
	return faults, len(faults) > 0 && !slices.ContainsFunc(solve(sideBySide(s, sound)), notFinite)
}

// shareReport gives every member the report of the joined problem, or its own fault.
func shareReport(s *backend.Scope, report Report, count int, faults map[int]error) []Report {
	reports := slices.Repeat([]Report{report}, count)
	for i, fault := range faults {
		reports[i] = Report{Err: fault}
	}
	return unlessFailed(s, reports)
}

// shareResult fills a batch from the result of the joined problem, with NaN for the members at fault.
func shareResult(s *backend.Scope, dst, joined backend.Matrix, faults map[int]error) {
	switch rows, ok := dst.T().Regroup(1); {
	case ok && rows == joined.T():
	case ok:
		s.Copy(rows, joined.T())
	default:
		members := oneByOne(s, joined, dst.Batch())
		s.Copy(dst, members)
		s.Free(members)
	}
	for i := range faults {
		s.Fill(dst.Member(i), math.NaN())
	}
}

// ridgeEachShared is [RidgeEach] for one A. Under a single penalty, room may be given for X.
func ridgeEachShared(out *backend.Scope, room, a, b backend.Matrix, lambdas []float64, o Options) (
	x []backend.Matrix, reports [][]Report,
) {
	s := out.Nested()
	defer s.Close()
	faults, ok := solveShared(s, b, func(joined backend.Matrix) []Report {
		x, reports = ridgeEachJoined(s, room, a, joined, lambdas, o)
		return slices.Concat(reports...)
	})
	if !ok {
		s.Close()
		t := newRegression(out, a, b, lambdas, o)
		t.room = room
		return t.solveEach(out)
	}
	for l, joined := range x {
		x[l] = room
		if !present(room) {
			x[l] = out.New(a.Precision(), b.Batch(), joined.Rows(), b.Cols())
		}
		shareResult(s, x[l], joined, faults)
		reports[l] = shareReport(s, reports[l][0], b.Batch(), faults)
	}
	return x, reports
}

// ridgeEachJoined solves for the targets side by side, straight into the members' room where it can.
func ridgeEachJoined(s *backend.Scope, room, a, joined backend.Matrix, lambdas []float64, o Options) (
	[]backend.Matrix, [][]Report,
) {
	if !appliesOperator(a, joined, lambdas, o) {
		return newRegression(s, a, joined, lambdas, o).solveEach(s)
	}
	if !present(room) || room.Cols() > 1 {
		return ridgeEachApart(s, a, joined, lambdas, o)
	}
	x := sideBySide(s, room)
	return []backend.Matrix{x}, [][]Report{ridgeIntoByOperator(s, x, a, joined, lambdas[0])}
}

func ridgePerTargetShared(out *backend.Scope, a, b backend.Matrix, lambdas []float64, o Options) (
	backend.Matrix, []Report,
) {
	s := out.Nested()
	defer s.Close()
	var joinedX backend.Matrix
	var reports []Report
	faults, ok := solveShared(s, b, func(joined backend.Matrix) []Report {
		joinedX, reports = solvePerTarget(s, a, joined, slices.Repeat(lambdas, b.Batch()), o)
		return reports
	})
	if !ok {
		s.Close()
		return newRegression(out, a, b, lambdas, o).solvePerTarget(out)
	}
	x := out.New(a.Precision(), b.Batch(), joinedX.Rows(), b.Cols())
	shareResult(s, x, joinedX, faults)
	return x, shareReport(s, reports[0], b.Batch(), faults)
}

func ridgePathShared(parent *backend.Scope, a, b backend.Matrix, lambdas []float64, request pathRequest, o Options) (
	Scores, []Report,
) {
	s := parent.Nested()
	defer s.Close()
	count, k := b.Batch(), b.Cols()
	joinedRequest := request
	joinedRequest.emit = func(_, l int, x backend.Matrix) {
		members := oneByOne(s, x, count)
		request.emit(0, l, members)
		s.Free(members)
	}
	var joinedScores Scores
	var reports []Report
	faults, ok := solveShared(s, b, func(joined backend.Matrix) []Report {
		joinedScores, reports = solvePaths(s, a, joined, lambdas, joinedRequest, o)
		return reports
	})
	if !ok {
		return newRegression(s, a, b, lambdas, o).solvePath(s, request)
	}
	if s.Err() != nil {
		return Scores{}, shareReport(s, reports[0], count, nil)
	}
	scores := newScoreTable(count, len(lambdas), k)
	copy(scores.Best, joinedScores.Best)
	for i := range count {
		for l := range lambdas {
			leaveOneOut, gcv := scores.at(i, l)
			copy(leaveOneOut, piece(joinedScores.LeaveOneOut, l*count+i, k))
			copy(gcv, piece(joinedScores.GCV, l*count+i, k))
		}
	}
	for i := range faults {
		scores.blank(i)
	}
	return scores.Scores, shareReport(s, reports[0], count, faults)
}
