//go:build cuda

package cuda

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// gramPerThread is a thread's share of the entries of a Gram matrix or its factor.
const gramPerThread = 32

// planRidge is for a Gram matrix of order n, whose sums have the given length.
func planRidge(long, n, targets int) blockPlan {
	const vectors, solutionPerThread, productsPerThread = 3, 8, 512
	threads := max(n, n*n/gramPerThread, n*targets/solutionPerThread, long*n*targets/productsPerThread)
	return blockPlan{
		threads: powerAbove(threads, warpLanes, mostThreads/2),
		room:    triangleRoom(n, 0) + (3*targets+vectors)*inStrips(n) + targets,
	}
}

func planNorms(n int) blockPlan {
	const vectors = 2
	return blockPlan{threads: powerAbove(n*n/gramPerThread, warpLanes, mostThreads/2), room: triangleRoom(n, 0) + vectors*inStrips(n)}
}

func (q *queue) FusedRidge(x, a, b driver.Matrix, _ bool, plan kernels.RidgePlan) ([]kernels.RidgeEstimate, error) {
	all := make([]kernels.RidgeEstimate, x.Batch)
	return all, q.JudgeFusedRidge(x, a, b, plan, func(first int, some []kernels.RidgeEstimate) { copy(all[first:], some) })
}

// JudgeFusedRidge always works in float64.
func (q *queue) JudgeFusedRidge(x, a, b driver.Matrix, plan kernels.RidgePlan, judge func(int, []kernels.RidgeEstimate)) error {
	if b.Block == nil && a.Rows > a.Cols {
		a, x = a.T(), x.T()
	}
	solve, most := (*job).smallRidge, mostMembers
	if q.ridgeRoutine(a, x.Cols) == driver.ThreadRidge {
		solve, most = (*job).tinyRidge, a.Batch
	}
	return visit(q, most, func(j *job, part span, estimates uint64) {
		solve(j, part.of(x), part.of(a), part.of(b), plan, estimates)
	}, judge, a, x)
}

func (w words) ridgePlan(plan kernels.RidgePlan) words {
	w = w.floats(plan.Lambda, plan.RefineAbove, plan.GiveUpAbove, plan.Contraction, plan.MisfitAbove)
	return w.floats(plan.Faint[:]...).flag(plan.UnitFree).ints(kernels.SmallRidgeRefinements)
}

// tinyRidge is kernels/cuda/ridge_tiny.cuh.
func (j *job) tinyRidge(x, a, b driver.Matrix, plan kernels.RidgePlan, estimates uint64) {
	j.reads(a, b)
	j.writes(x)
	arguments := words{}.ints(a.Rows, a.Cols, x.Cols).optional(a, b, x).ridgePlan(plan)
	j.launch(j.kernels.tinyRidge, extent{x.Batch, 1, 1}, alongRows, append(arguments, estimates))
}

// smallRidge is kernels/cuda/ridge.cuh.
func (j *job) smallRidge(x, a, b driver.Matrix, plan kernels.RidgePlan, estimates uint64) {
	j.reads(a, b)
	j.writes(x)
	n, targets := min(a.Rows, a.Cols), x.Cols
	var gram, cross driver.Matrix
	if a.Rows*a.Cols*(n+targets) > mostOwnProducts {
		gram, cross = j.normalEquations(a, b)
	}
	solution, rest := x, j.rowMajor(false, x.Batch, a.Rows, targets)
	if x.Single {
		solution = j.inLayoutOf(x)
	}
	arguments := words{}.ints(a.Rows, a.Cols, targets).optional(a, b, solution, rest, gram, cross).ridgePlan(plan)
	j.launchBlocks(j.kernels.smallRidge, x.Batch, planRidge(max(a.Rows, a.Cols), n, targets), append(arguments, estimates))
	if x.Single {
		j.copy(x, kernels.Whole, solution)
	}
}

// normalEquations returns the smaller Gram matrix in float64, and AᵀB if there is a B and A is tall.
func (j *job) normalEquations(a, b driver.Matrix) (gram, cross driver.Matrix) {
	tall := j.widened(a)
	if b.Block != nil && a.Rows >= a.Cols {
		cross = j.rowMajor(false, a.Batch, a.Cols, b.Cols)
		j.gemm(1, tall.T(), j.widened(b), 0, cross)
	} else {
		tall = tall.T()
	}
	gram = j.rowMajor(false, a.Batch, tall.Cols, tall.Cols)
	j.gemm(1, tall.T(), tall, 0, gram)
	return gram.T(), cross // which is the same, and lies as the kernel's own
}

// widened returns m, or a copy of it in float64.
func (j *job) widened(m driver.Matrix) driver.Matrix {
	if m.Block == nil || !m.Single {
		return m
	}
	wide := j.inLayoutOf(m)
	j.copy(wide, kernels.Whole, m)
	return wide
}

// inLayoutOf returns a float64 temporary that lies by rows or by columns, as m does.
func (j *job) inLayoutOf(m driver.Matrix) driver.Matrix {
	if runsDown(m) && m.Cols > 1 {
		return j.rowMajor(false, m.Batch, m.Cols, m.Rows).T()
	}
	return j.rowMajor(false, m.Batch, m.Rows, m.Cols)
}

// FusedFrame is kernels/cuda/frame.cuh.
func (q *queue) FusedFrame(framed, means, a, b, weights driver.Matrix) ([]kernels.FrameSummary, error) {
	const entriesPerThread = 16
	plan := blockPlan{
		threads: powerAbove(framed.Rows*framed.Cols/entriesPerThread, warpLanes, mostThreads),
		room:    2 * framed.Cols,
	}
	return collect[kernels.FrameSummary](q, func(j *job, part span, summaries uint64) {
		j.reads(a, b, weights)
		j.writes(framed, means)
		arguments := words{}.ints(a.Rows, a.Cols, b.Cols)
		arguments = arguments.optional(part.of(a), part.of(b), part.of(weights), part.of(framed), part.of(means))
		j.launchBlocks(j.kernels.smallFrame, part.hi-part.lo, plan, append(arguments, summaries))
	}, framed)
}

// TriangleNorms is in kernels/cuda/norms.cuh.
func (q *queue) TriangleNorms(r driver.Matrix, rounds int) ([][2]float64, error) {
	return collect[[2]float64](q, func(j *job, part span, norms uint64) {
		j.reads(r)
		arguments := words{}.ints(r.Rows, rounds).views(part.of(r).T())
		j.launchBlocks(j.kernels.triangleNorms, part.hi-part.lo, planNorms(r.Rows), append(arguments, norms))
	}, r)
}
