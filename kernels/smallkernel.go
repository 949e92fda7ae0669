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
	eachGroup(team, whole.a.Count, kernelCost(n, k), func(g *group[T], lo, hi int) {
		r := laneRidge[T]{group: g, lambda: T(lambda), estimates: estimates[lo:hi]}
		loadKernels(&r, whole.a.members(lo, hi), whole.b.members(lo, hi))
		if r.solveKernel() {
			deinterleave(whole.x.members(lo, hi), r.y)
		}
	})
}

func kernelCost(n, targets int) memberCost {
	return memberCost{entries: 2*laneEntries(n, n) + 2*laneEntries(n, targets) + 8*(n+5), work: n*n*(n/6+targets+8) + 128*n}
}

// loadKernels interleaves and measures K and B. K is then the mirror image of its lower triangle.
func loadKernels[T, S Float](r *laneRidge[T], k, b Batch[S]) {
	r.gram, r.y = r.zeros(k.Rows, k.Rows), r.zerosForTargets(k.Rows, b.Cols)
	interleaveInto(r.group, r.gram, k)
	interleaveInto(r.group, r.y, b)
	r.measureAsymmetry()
	r.mirrorLower(r.gram)
	r.measureTargets(r.y, r.estimates)
}

func (r *laneRidge[T]) solveKernel() (solved bool) {
	return r.solve(kernelDesign[T]{}, r.penalize(), RidgePlan{RefineAbove: math.Inf(1), GiveUpAbove: math.Inf(1)})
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
