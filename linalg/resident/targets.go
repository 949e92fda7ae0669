package resident

import (
	"fmt"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// RidgePerTarget is [Ridge] with the penalty lambdas[j] for column j of B. The
// reports are those of the smallest penalty.
func RidgePerTarget(s *backend.Scope, a, b backend.Matrix, lambdas []float64, o Options) (x backend.Matrix, reports []Report) {
	if len(lambdas) != b.Cols() {
		s.Fail(fmt.Errorf("the %d columns of B have %d penalties: give one for each column", b.Cols(), len(lambdas)))
	}
	t := s.Nested()
	defer t.Close()
	sys, b := newRegression(t, a, b, lambdas, o, o.Route != SVD)
	p := problem{system: sys, Options: o, b: b, x: s.New(a.Precision(), len(sys.members), a.Cols(), b.Cols())}
	distinct := slices.Compact(slices.Sorted(slices.Values(lambdas)))
	// An eigendecomposition costs about as much as this many Cholesky factorisations.
	const fewPenalties = 16
	switch {
	case s.Err() != nil:
	case o.Route == SVD || o.Route == Auto && len(distinct) > fewPenalties:
		path{problem: p, lambdas: lambdas, use: func(part path, t *backend.Scope) {
			part.coefficients(t, part.x, choice{part.b.Cols(), func(_, j int) int { return j }})
		}}.decompose(t)
		blankFailures(t, p.members, p.x)
	default:
		p.solveGroups(t, lambdas, distinct)
	}
	return p.x, reportsOf(s, p.members)
}

// solveGroups solves together the columns that share each of the ascending distinct penalties.
func (p problem) solveGroups(s *backend.Scope, lambdas, distinct []float64) {
	fresh := copyMembers(p.members)
	for l, lambda := range distinct {
		t, group, width := s.Nested(), p, 0
		runs := runsOf(len(lambdas), func(j int) bool { return lambdas[j] == lambda })
		eachRun := func(whole, part backend.Matrix, do func(whole, part backend.Matrix)) {
			at := 0
			for _, run := range runs {
				do(whole.ColRange(run[0], run[1]), part.ColRange(at, at+run[1]-run[0]))
				at += run[1] - run[0]
			}
		}
		for _, run := range runs {
			width += run[1] - run[0]
		}
		group.members = copyMembers(fresh)
		group.b, group.x = t.New(p.b.Precision(), p.b.Batch(), p.b.Rows(), width), t.New(p.x.Precision(), p.x.Batch(), p.x.Rows(), width)
		eachRun(p.b, group.b, func(whole, part backend.Matrix) { t.Copy(part, whole) })
		group.solve(t, lambda, l == len(distinct)-1)
		eachRun(p.x, group.x, t.Copy)
		t.Close()
		for i, m := range group.members {
			if l == 0 || m.Err != nil && p.members[i].Err == nil {
				p.members[i].Report = m.Report
			}
		}
	}
	p.unscale(s, func(_, j int) float64 { return lambdas[j] })
}
