package kernels

import "math"

// load copies and measures T, and reports whether it is in range.
func (q *eliminated[S]) load() bool {
	t := q.tall()
	copied := borrowLike(q.room.Factors, RowMajor[S](nil, t.Rows, t.Cols, t.Cols))
	if copied.Data == nil {
		return false
	}
	choice := newColumnChoice(t.Cols, q.plan.Rounding, q.plan.Noise)
	q.lu = newElimination(q.team, copied)
	q.lu.choice = choice
	copyInOrder(q.team, copied, t, choice.order)

	SquaresInColumns(q.team, choice.lengths, copied)
	q.squares = make([]float64, t.Cols)
	for place, squared := range choice.lengths {
		if !safeSquares(S(squared)) {
			return false
		}
		q.squares[choice.order[place]], choice.lengths[place] = squared, math.Sqrt(squared)
	}
	if q.wide() {
		q.squares = squaresOfRows(q.team, copied)
	}
	return true
}

// copyInOrder is [GatherColumns] into a row-major matrix, from either layout.
func copyInOrder[S Float](team *Team, dst, src Matrix[S], order []int) {
	if src.ColStride == 1 {
		GatherColumns(team, dst, src, order)
		return
	}
	const bandRows = 32
	team.Ranges(dst.Rows, bandRows, func(lo, hi int) {
		band, scratch := ScratchMatrix[S](hi-lo, dst.Cols)
		defer scratch.Release()
		Copy(nil, band, src.Block(lo, 0, hi-lo, src.Cols))
		GatherColumns(nil, dst.Block(lo, 0, hi-lo, dst.Cols), band, order)
	})
}

// squaresOfRows returns their squared lengths, in either layout.
func squaresOfRows[S Float](team *Team, m Matrix[S]) []float64 {
	squares := make([]float64, m.Rows)
	if m.ColStride != 1 {
		SquaresInColumns(team, squares, m.T())
		return squares
	}
	team.RowRanges(m.Rows, m.Cols, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			squares[i] = float64(Dot(m.Row(i), m.Row(i)))
		}
	})
	return squares
}
