package kernels

import (
	"math"
	"slices"
)

// A ridge path needs (G + λI)⁻¹ for many λ, where G is the smaller Gram matrix. Eigenvectors would make that diagonal, but
// a tridiagonal form takes no iteration and serves as well: with VᵀGV = T and VᵀV = I, it is V·(T + λI)⁻¹·Vᵀ.

// FitsPaths reports whether members of a shape can go to [RidgePaths], which reduces them in one stage.
func FitsPaths(rows, cols int) bool {
	order := min(rows, cols)
	return rows > 1 && symmetricBandWidth[float64](order, order) == 1
}

// Paths are the arguments of [RidgePaths].
type Paths[S Float] struct {
	A, B Batch[S]
	// Weights are columns, or absent. X is row-major.
	Weights, X Batch[float64]
	PathPlan
	PathResults
}

// AtOnce returns how many members are worth a call, and a thread, of their own.
func (p *Paths[S]) AtOnce(team *Team) int {
	const workPerTask, largeMember, tasksPerThread = 1 << 20, 1 << 24, 4
	shape, count, threads := p.shape(), p.X.Count, team.available()
	if threads == 1 || shape.work() >= largeMember && count%threads != 0 && count < tasksPerThread*threads {
		return count // each then has all the threads in turn
	}
	length := max(ceilDiv(workPerTask, shape.work()), count/(tasksPerThread*threads))
	return roundUp(length, shape.groupLength())
}

// RidgePaths solves the members [lo, hi) in float64, unless the workspace refuses. Nothing is checked:
// the estimates say which results to trust.
func RidgePaths[S Float](team *Team, p *Paths[S], lo, hi int, workspace Workspace[float64]) {
	solver := &pathSolver{team: team, plan: &p.PathPlan, pathShape: p.shape(), workspace: workspace}
	solver.leastPenalty, solver.mostPenalty = slices.Min(p.Lambdas), slices.Max(p.Lambdas)
	solver.leastIndex = slices.Index(p.Lambdas, solver.leastPenalty)
	members := make([]pathMember, min(hi-lo, solver.groupLength()))
	memberSize, ok := solver.borrow(members)
	if !ok {
		return
	}
	for first := lo; first < hi; first += len(members) {
		team.Check()
		group := members[:min(len(members), hi-first)]
		p.boundTargets(first, first+len(group))
		for i := range group {
			p.load(&group[i], first+i)
		}
		if solver.acrossLanes() {
			reduceAcrossLanes(group, memberSize)
		}
		for i := range group {
			p.finish(&group[i], first+i)
		}
	}
}

// boundTargets starts the estimates of the members [lo, hi).
func (p *Paths[S]) boundTargets(lo, hi int) {
	var bounds [mostGrouped]RidgeEstimate
	measureTargets(p.B.members(lo, hi), bounds[:hi-lo])
	for i := range hi - lo {
		p.Estimates[lo+i] = PathEstimate{RidgeEstimate: bounds[i], Loss: math.Inf(1), LeastDivisor: 1}
	}
}

// finish solves member k, unless it would lose too much.
func (p *Paths[S]) finish(m *pathMember, k int) {
	if !m.inRange || !m.findBasis() {
		m.estimate.Loss = math.Inf(1)
		return
	}
	m.project()
	var best []int
	if p.Goal != OwnPenalties {
		size := len(p.Lambdas) * m.targets
		leaveOneOut, gcv := p.LeaveOneOut[k*size:][:size], p.GCV[k*size:][:size]
		m.crossValidate(leaveOneOut, gcv)
		best = p.Best[k*m.targets:][:m.targets]
		chooseBest(best, leaveOneOut, p.Group)
	}
	m.fillCoefficients(new(p.X.member(k)), best)
}

// chooseBest gives each group of targets the first penalty with the least total error.
func chooseBest(best []int, errors []float64, group int) {
	for lo := 0; lo < len(best); lo += group {
		chosen, least := 0, math.Inf(1)
		for l := range len(errors) / len(best) {
			total := 0.0
			for _, term := range errors[l*len(best)+lo:][:group] {
				total += term
			}
			if total < least {
				chosen, least = l, total
			}
		}
		for j := range group {
			best[lo+j] = chosen
		}
	}
}
