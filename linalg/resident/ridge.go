package resident

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// Ridge returns the X that minimises |AX − B|² + λ|X|², for A of any shape. With
// λ = 0 it is the least-squares solution of minimum norm. A or B may be a batch of
// one that serves every member, and such an A is factored once.
func Ridge(s *backend.Scope, a, b backend.Matrix, lambda float64, o Options) (x backend.Matrix, reports []Report) {
	each, eachReports := RidgeEach(s, a, b, []float64{lambda}, o)
	return each[0], eachReports[0]
}

// RidgeInto is [Ridge] into a contiguous X that shares no memory with A or B.
func RidgeInto(s *backend.Scope, x, a, b backend.Matrix, lambda float64, o Options) []Report {
	lambdas := []float64{lambda}
	switch {
	case sharesDesign(a, b, o):
		_, reports := ridgeEachShared(s, x, a, b, lambdas, o)
		return reports[0]
	case appliesOperator(a, b, lambdas, o):
		return ridgeIntoByOperator(s, x, a, b, lambda)
	}
	return ridgeIntoByFactors(s, x, a, b, lambda, o)
}

// ridgeIntoByFactors is [RidgeInto] with each member's factors applied to its own B.
func ridgeIntoByFactors(s *backend.Scope, x, a, b backend.Matrix, lambda float64, o Options) []Report {
	lambdas := []float64{lambda}
	if fusesRidge(s, a, b, lambdas, o) {
		return ridgeIntoFused(s, x, a, b, lambda, o)
	}
	if fusesKernel(s, a, b, lambdas, o) {
		return kernelIntoFused(s, x, a, b, lambda, o)
	}
	t := newRegression(s, a, b, lambdas, o)
	t.room = x
	_, reports := t.solveEach(s)
	return reports[0]
}

// RidgeEach is [Ridge] for each of a few penalties, which share one Gram matrix.
// Its results are indexed by penalty, then by member. For many, see [RidgePath].
func RidgeEach(s *backend.Scope, a, b backend.Matrix, lambdas []float64, o Options) (
	x []backend.Matrix, reports [][]Report,
) {
	if sharesDesign(a, b, o) {
		return ridgeEachShared(s, backend.Matrix{}, a, b, lambdas, o)
	}
	if appliesOperator(a, b, lambdas, o) || fusesRidge(s, a, b, lambdas, o) || fusesKernel(s, a, b, lambdas, o) {
		return ridgeEachApart(s, a, b, lambdas, o)
	}
	return newRegression(s, a, b, lambdas, o).solveEach(s)
}

// ridgeEachApart is [RidgeEach] for members whose Gram matrix costs too little to share.
func ridgeEachApart(s *backend.Scope, a, b backend.Matrix, lambdas []float64, o Options) ([]backend.Matrix, [][]Report) {
	x, reports := make([]backend.Matrix, len(lambdas)), make([][]Report, len(lambdas))
	for l, lambda := range lambdas {
		x[l] = o.newX(s, a, b)
		reports[l] = RidgeInto(s, x[l], a, b, lambda, o)
	}
	return x, reports
}

// Pinv returns the Moore–Penrose pseudoinverse of A.
func Pinv(s *backend.Scope, a backend.Matrix, o Options) (x backend.Matrix, reports []Report) {
	x = s.Like(a.T())
	return x, PinvInto(s, x, a, o)
}

// PinvInto is [Pinv] into a contiguous X that shares no memory with A.
func PinvInto(s *backend.Scope, x, a backend.Matrix, o Options) []Report {
	s.Fail(o.Validate())
	if fusesGramPinv(s, a, o) {
		return pinvByFusedGram(s, x, a, firstArithmetic(s, a), o)
	}
	return smallPinv(s, x, a, o)
}

func pinvByRoutes(s *backend.Scope, x, a backend.Matrix, o Options) []Report {
	t := &task{
		Options: Options{Route: o.Route, Cutoff: o.Cutoff},
		a:       a, data: a.Precision(), lambdas: []float64{0}, members: newMembers(a.Batch()),
	}
	t.run(s, func(s *backend.Scope, p problem, chosen selection) { p.solveInto(s, x, chosen, 0, true) })
	return t.reports(s)
}

// solveEach solves the task for each of its penalties.
func (t *task) solveEach(s *backend.Scope) (x []backend.Matrix, reports [][]Report) {
	for range t.lambdas {
		x = append(x, t.newResult(s))
		reports = append(reports, make([]Report, len(t.members)))
	}
	solve := func(s *backend.Scope, p problem, chosen selection) { p.solveUnderEach(s, x, reports, chosen) }
	t.eliminateFirst(s, destination{x, reports})
	t.runWithFloat32(s, solve)
	t.eliminateNext(s, destination{x, reports})
	t.attempt(s, triangleStage, t.chooseWithoutGram(s), solve)
	t.attempt(s, wideStage, choose(t.members, isUnsolved), solve)
	for l := range reports {
		reports[l] = unlessFailed(s, reports[l])
	}
	return x, reports
}

// solveUnderEach fills the chosen members' results and reports for each penalty. A member
// counts as solved only if it is so under all of them.
func (p problem) solveUnderEach(s *backend.Scope, x []backend.Matrix, reports [][]Report, chosen selection) {
	finished := slices.Repeat([]bool{true}, len(p.members))
	for l, lambda := range p.task.lambdas {
		last := l == len(p.task.lambdas)-1
		one := p
		if !last {
			one.members = copyMembers(p.members)
		}
		one.solveInto(s, x[l], chosen, lambda, last)
		for i, m := range one.members {
			reports[l][m.index] = p.task.report(m)
			finished[i] = finished[i] && !m.pending()
		}
	}
	for i, m := range p.members {
		m.solved = finished[i]
	}
}

// solveInto solves the problem under one penalty, into the chosen members of the caller's result.
func (p problem) solveInto(parent *backend.Scope, result backend.Matrix, chosen selection, lambda float64, last bool) {
	s := parent.Nested()
	defer s.Close()
	dst := chosen.room(s, result)
	p.x = p.workspaceFor(s, dst)
	if p.checksTargetsLast() {
		p.solveAndCheckTargets(s, lambda)
	} else {
		p.solve(s, lambda, last)
	}
	p.restore(s, dst, p.x, func(int, int) float64 { return lambda })
	chosen.scatter(s, result, dst)
}
