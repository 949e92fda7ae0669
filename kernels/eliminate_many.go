package kernels

import "math"

// With many targets the time goes on the solves. So a probe first finds how many they need, and they stay in rows,
// which the triangles meet the soonest. One is enough if the factors are in float64 and the data were in float32.
// A square A may take more, since it has no residual or null space to refine with X.

// manyTargets is the number from which that repays the probe's own readings of A.
const manyTargets = 16

// solveMany is solve for factors of full rank in float64.
func solveMany(q *eliminated[float64], b, x Matrix[float64]) bool {
	solves := q.solveRefining(b.Block(0, 0, b.Rows, 0), x.Block(0, 0, x.Rows, 0))
	switch {
	case solves == 0:
		return false
	case solves > 1 && q.a.Rows != q.a.Cols:
		return inBlocks(b, x, q.solveBlock)
	}
	return inBlocks(b, x, func(b, x Matrix[float64]) bool { return solveByRows(q, b, x, solves) })
}

// solveByRows adds to X the solution for its residual, so many times. It reports whether B and X are in range.
func solveByRows(q *eliminated[float64], b, x Matrix[float64], solves int) bool {
	residual, residualRoom := ScratchMatrix[float64](b.Rows, b.Cols)
	defer residualRoom.Release()
	Copy(q.team, residual, b)
	if !columnsInRange(q.team, residual) {
		return false
	}
	solution, solutionRoom := ScratchMatrix[float64](x.Rows, x.Cols)
	defer solutionRoom.Release()
	Fill(q.team, solution, Whole, 0)
	addSolution(q.factors, solution, residual)
	for range solves - 1 {
		Copy(q.team, residual, b)
		Gemm(q.team, -1, q.a, solution, 1, residual)
		addSolution(q.factors, solution, residual)
	}
	Copy(q.team, x, solution)
	return columnsAreFinite(q.team, solution)
}

// addSolution adds F⁺B to X. Both are row-major.
func addSolution(f factoredMatrix[float64], x, b Matrix[float64]) {
	work, room := ScratchMatrix[float64](max(b.Rows, x.Rows), b.Cols)
	defer room.Release()
	ordered := work.Block(0, 0, b.Rows, b.Cols)
	GatherColumns(f.team, ordered.T(), b.T(), f.left.order)

	head := work.Block(0, 0, f.rank(), b.Cols)
	f.left.splitInOrder(head, ordered.from(f.rank(), 0))
	f.substitute(head)

	// If [Y; 0] has the coefficients W and the residual D, then Z⁺ᵀY = [W; −D₂].
	tail := work.Block(0, 0, x.Rows, x.Cols).from(f.rank(), 0)
	Fill(f.team, tail, Whole, 0)
	f.right.splitInOrder(head, tail)
	Scale(tail, Whole, -1)
	f.team.RowRanges(x.Rows, x.Cols, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			Axpy(1, work.Row(i), x.Row(f.right.order[i]))
		}
	})
}

// columnsInRange is targetsInRange for a row-major B.
func columnsInRange(team *Team, b Matrix[float64]) bool {
	largest := make([]float64, b.Cols)
	LargestInColumns(team, largest, b)
	for _, entry := range largest {
		if entry != 0 && !safeSquares(entry*entry) {
			return false
		}
	}
	return true
}

func columnsAreFinite(team *Team, x Matrix[float64]) bool {
	largest := make([]float64, x.Cols)
	LargestInColumns(team, largest, x)
	return largestMagnitude(largest) <= math.MaxFloat64
}
