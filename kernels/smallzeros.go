package kernels

import "math"

// A column of zeros leaves a zero on the diagonal of the Gram matrix, and nothing else in its row. With
// any positive entry there, the solution is that of minimum norm. The mean of the others changes no κ.

// skipZeroColumns does that for the lanes with no penalty. tall holds the members with a column for each
// row of the Gram matrix, and squares is a copy of its diagonal.
func skipZeroColumns[T, S Float](r *laneRidge[T], tall Batch[S], squares laneVector[T]) {
	for k := range r.estimates {
		e := &r.estimates[k]
		if e.LeastSquare != 0 && e.Squares != 0 {
			continue
		}
		if r.lambda == 0 {
			e.ZeroColumns = countZeroColumns(tall.member(k), squares, k)
			r.liftZeros(k, squares)
		} else if isZero(tall.member(k)) {
			e.ZeroColumns = tall.Cols
		}
	}
}

// countZeroColumns counts the zeros in lane k of the diagonal. It returns 0 if any is from squares that underflowed.
func countZeroColumns[T, S Float](tall Matrix[S], squares laneVector[T], k int) (count int) {
	for j := range tall.Cols {
		if squares.entry(j)[k] != 0 {
			continue
		}
		if !isZero(tall.Block(0, j, tall.Rows, 1)) {
			return 0
		}
		count++
	}
	return count
}

func isZero[S Float](m Matrix[S]) bool {
	for j := range m.Cols {
		column := m.Data[j*m.ColStride:]
		for i := range m.Rows {
			if column[i*m.RowStride] != 0 {
				return false
			}
		}
	}
	return true
}

// liftZeros replaces those that lane k's estimate has counted.
func (r *laneRidge[T]) liftZeros(k int, squares laneVector[T]) {
	e, diagonal, mean := &r.estimates[k], r.gram.diagonal(), T(1)
	if e.ZeroColumns == 0 {
		return
	}
	if others := squares.length - e.ZeroColumns; others > 0 {
		mean = T(e.Squares / float64(others))
	}
	e.LeastSquare, e.LargestSquare = math.Inf(1), max(e.LargestSquare, float64(mean))
	for j := range squares.length {
		if squares.entry(j)[k] == 0 {
			squares.entry(j)[k], diagonal.entry(j)[k] = mean, mean
		}
		e.LeastSquare = min(e.LeastSquare, float64(squares.entry(j)[k]))
	}
}
