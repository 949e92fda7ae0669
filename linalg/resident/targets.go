package resident

import (
	"fmt"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// fewPenalties is about how many Cholesky factorisations cost as much as an eigendecomposition.
const fewPenalties = 16

// RidgePerTarget is [Ridge] with the penalty lambdas[j] for column j of B. The
// reports are those of the smallest penalty.
func RidgePerTarget(s *backend.Scope, a, b backend.Matrix, lambdas []float64, o Options) (
	x backend.Matrix, reports []Report,
) {
	if len(lambdas) != b.Cols() {
		s.Fail(fmt.Errorf("the %d columns of B have %d penalties: give one for each column", b.Cols(), len(lambdas)))
	}
	if sharesDesign(a, b, o) {
		return ridgePerTargetShared(s, a, b, lambdas, o)
	}
	return solvePerTarget(s, a, b, lambdas, o)
}

// solvePerTarget is [RidgePerTarget] for members that share nothing.
func solvePerTarget(s *backend.Scope, a, b backend.Matrix, lambdas []float64, o Options) (backend.Matrix, []Report) {
	fused := newFusedPath(a, b, lambdas, kernels.OwnPenalties, o)
	_, short := fused.sides()
	apart := solvesApart(s, a, b, lambdas, o)
	many := scattersTargets(lambdas, short) || fused.outrunsCholesky(len(distinctOf(lambdas)), apart)
	if many && fused.offered(s) && fused.leaveNarrow(s) {
		return fused.solvePerTarget(s)
	}
	return perTargetByRoutes(s, a, b, lambdas, o)
}

// solvesApart reports whether a Gram matrix costs too little to share among a few penalties.
func solvesApart(s *backend.Scope, a, b backend.Matrix, lambdas []float64, o Options) bool {
	return s.Err() == nil && (fusesRidge(s, a, b, lambdas, o) || fusesKernel(s, a, b, lambdas, o))
}

func perTargetByRoutes(s *backend.Scope, a, b backend.Matrix, lambdas []float64, o Options) (backend.Matrix, []Report) {
	if len(distinctOf(lambdas)) <= fewPenalties && solvesApart(s, a, b, lambdas, o) {
		return ridgePerTargetApart(s, a, b, lambdas, o)
	}
	return newRegression(s, a, b, lambdas, o).solvePerTarget(s)
}

// distinctOf returns the different penalties, in ascending order.
func distinctOf(lambdas []float64) []float64 {
	return slices.Compact(slices.Sorted(slices.Values(lambdas)))
}

func (t *task) solvePerTarget(s *backend.Scope) (x backend.Matrix, reports []Report) {
	t.perTarget = true
	x = t.newResult(s)
	distinct := distinctOf(t.lambdas)
	_, short := t.sides()
	t.spectral = t.Route == SVD || t.Route == Auto && (len(distinct) > fewPenalties || scattersTargets(t.lambdas, short))
	own := choice{width: len(t.lambdas), at: func(_, j int) int { return j }}
	t.run(s, func(s *backend.Scope, p problem, chosen selection) {
		dst := chosen.room(s, x)
		p.x = p.workspaceFor(s, dst)
		if t.spectral {
			path{problem: p, lambdas: t.lambdas, use: func(part path, s *backend.Scope) {
				part.coefficients(s, part.x, own)
			}}.decompose(s)
		} else {
			p.solveGroups(s, distinct)
		}
		p.restore(s, dst, p.x, func(_, j int) float64 { return t.lambdas[j] })
		chosen.scatter(s, x, dst)
	})
	for _, m := range t.members {
		if t.spectral && m.Err == nil && m.exactAbove > 0 {
			t.splitTargets(s, m, x.Member(m.index))
		}
	}
	return x, t.reports(s)
}

// scattersTargets reports whether gathering the targets of each penalty would cost more than an eigendecomposition of that order.
func scattersTargets(lambdas []float64, order int) bool {
	const fewestChanges = 32
	changes := len(slices.Compact(slices.Clone(lambdas)))
	return changes >= max(fewestChanges, order)
}

// solveGroups solves together the columns that share each of the ascending distinct penalties.
func (p problem) solveGroups(parent *backend.Scope, distinct []float64) {
	fresh := copyMembers(p.members)
	for l, lambda := range distinct {
		s, columns := parent.Nested(), targetsUnder(lambda, p.task.lambdas)
		group := p
		group.members, group.b, group.x = copyMembers(fresh), columns.gather(s, p.b), columns.room(s, p.x)
		group.solve(s, lambda, l == len(distinct)-1)
		columns.scatter(s, p.x, group.x)
		s.Close()

		for i, part := range group.members {
			whole := p.members[i]
			if l == 0 || part.Err != nil && whole.Err == nil {
				whole.Report = part.Report
			}
			whole.solved = part.solved && (l == 0 || whole.solved)
		}
	}
}
