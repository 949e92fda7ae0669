package kernels

import "math"

// A kernelDesign stands for (K + λI)·X = B, in which A is the Gram matrix K itself, and X is Y.
// Nothing is squared, so Cholesky's solution needs no refinement.
type kernelDesign[T Float] struct{}

func (kernelDesign[T]) Advance(laneMatrix[T])               {}
func (kernelDesign[T]) Residual(laneMatrix[T], []T)         {}
func (kernelDesign[T]) MeasureMisfits([]RidgeEstimate, []T) {}

// solveKernels is [SmallRidge] for such members.
func solveKernels[T, S Float](team *Team, whole ridgeMembers[S], lambda float64, estimates []RidgeEstimate) {
	n, k := whole.a.Rows, whole.b.Cols
	cost := memberCost{entries: 2*laneEntries(n, n) + 2*laneEntries(n, k) + 8*(n+5), work: n*n*(n/6+k+8) + 128*n}
	plan := RidgePlan{RefineAbove: math.Inf(1), GiveUpAbove: math.Inf(1)}
	eachGroup(team, whole.a.Count, cost, func(g *group[T], lo, hi int) {
		r := laneRidge[T]{group: g, lambda: T(lambda), estimates: estimates[lo:hi]}
		r.gram, r.y = g.zeros(n, n), g.zerosForTargets(n, k)
		interleaveInto(g, r.gram, whole.a.members(lo, hi))
		interleaveInto(g, r.y, whole.b.members(lo, hi))
		r.measureAsymmetry()
		g.mirrorLower(r.gram)
		g.measureTargets(r.y, r.estimates)
		if r.solve(kernelDesign[T]{}, r.penalize(), plan) {
			deinterleave(whole.x.members(lo, hi), r.y)
		}
	})
}

// measureAsymmetry takes that of the Gram matrix as it was given.
func (r *laneRidge[T]) measureAsymmetry() {
	n := r.gram.rows
	squares, room, minusOne := r.perLane(), r.vector(n), r.constant(1, -1)
	for j := range n - 1 {
		difference := room.slice(0, n-j-1)
		r.copyVector(difference, r.gram.column(j+1, j))
		r.addProduct(1, r.gram.t().column(j+1, j).asColumn(), minusOne, difference)
		r.addSquares(squares, difference)
	}
	for k := range r.estimates {
		r.estimates[k].Asymmetry = math.Sqrt(2 * float64(squares[k]))
	}
}
