//go:build cuda

package cuda

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

func (q *queue) SolveTriangular(triangle kernels.Triangle, a, b driver.Matrix) error {
	return q.runInParts(func(j *job, part span) {
		a, b := part.of(a), part.of(b)
		j.reads(a)
		j.writes(b)
		j.solveTriangular(triangle, a, b)
	}, b)
}

func (j *job) solveTriangular(triangle kernels.Triangle, a, b driver.Matrix) {
	j.require32(a, b)
	if routine := j.trsmRoutine(a, b); routine == driver.BlockSolve {
		j.solveByHalves(triangle, a, b)
	} else {
		j.trsm(routine, triangle, a, b)
	}
}

func (j *job) trsm(routine driver.Routine, triangle kernels.Triangle, a, b driver.Matrix) {
	// A row-major B is cuBLAS's Bᵀ, which calls for Xᵀ = Bᵀ·A⁻ᵀ.
	factor, factorIsTransposed := stored(a)
	x, right := stored(b)
	if isVector(b) { // which it solves several times faster from the left
		x, right = columns(b), false
	}
	upper, transpose := (triangle == kernels.Upper) != factorIsTransposed, right != factorIsTransposed
	if routine == driver.TrsmBatched {
		factor, x = j.listed(factor), j.listed(x)
		j.do(func() error { return j.stream.blas.Trsm(right, upper, transpose, factor, x) })
		return
	}
	for k := range b.Batch {
		factor.Address, x.Address = address(member(a, k)), address(member(b, k))
		j.do(func() error { return j.stream.blas.Trsm(right, upper, transpose, factor, x) })
	}
}

// isVector reports whether each member is one column with no gaps.
func isVector(m driver.Matrix) bool { return m.Cols == 1 && m.RowStride == 1 }

const largestLeaf = 128

// leafOrder returns the largest triangle that kernels/cuda/substitute.cuh keeps in this GPU's shared memory.
func (d *device) leafOrder() int {
	if 8*planSubstitution(largestLeaf, 1).room > d.sharedBytes {
		return largestLeaf / 2
	}
	return largestLeaf
}

// columnsPerBlock is the right-hand sides that share one reading of a triangle, a warp to each.
const columnsPerBlock = 8

func planSubstitution(n, cols int) blockPlan {
	const mostWarps, loadersPerRow = 16, 4
	threads := max(warpLanes*min(cols, columnsPerBlock), loadersPerRow*n)
	return blockPlan{threads: powerAbove(threads, warpLanes, mostWarps*warpLanes), room: n*(n+1)/2 + largestLeaf + n}
}

// solveByHalves solves one half, takes its share from the other by a product, and solves that. It makes no temporary.
func (j *job) solveByHalves(triangle kernels.Triangle, a, b driver.Matrix) {
	n, leaf := a.Rows, j.leafOrder()
	if n <= leaf {
		j.substitute(triangle, a, b)
		return
	}
	middle := ceilDiv(n, leaf) / 2 * leaf
	first, second := span{0, middle}, span{middle, n}
	if triangle == kernels.Upper {
		first, second = second, first
	}
	solved, rest := block(b, first, span{0, b.Cols}), block(b, second, span{0, b.Cols})

	j.solveByHalves(triangle, block(a, first, first), solved)
	if b.ColStride == 1 {
		j.gemm(-1, block(a, second, first), solved, 1, rest)
	} else {
		j.gemm(-1, solved.T(), block(a, second, first).T(), 1, rest.T())
	}
	j.solveByHalves(triangle, block(a, second, second), rest)
}

func (j *job) substitute(triangle kernels.Triangle, a, b driver.Matrix) {
	if triangle == kernels.Upper { // which is a lower one from last to first
		a = reversed(reversed(a).T()).T()
		b = reversed(b.T()).T()
	}
	groups := ceilDiv(b.Cols, columnsPerBlock)
	arguments := words{}.ints(a.Rows, b.Cols, groups, columnsPerBlock).views(a, b)
	j.launchBlocks(j.kernels.smallSolve, b.Batch*groups, planSubstitution(a.Rows, b.Cols), arguments)
}
