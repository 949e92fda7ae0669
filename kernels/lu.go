package kernels

import "math"

// luLeaf is the widest panel that is factored a column at a time.
const luLeaf = 2 * tileRows

// Solve overwrites the row-major [A B] with [LU A⁻¹B], by elimination with partial
// pivoting. It reports whether every pivot was a number other than zero.
func Solve[T Float](team *Team, augmented Matrix[T]) bool {
	n := augmented.Rows
	scratch := NewScratch[T](luLeaf*PaddedStride[T](n) + augmented.Cols)
	defer scratch.Release()
	if !eliminate(team, augmented, 0, n, scratch.Data) {
		return false
	}
	lu, b := augmented.Block(0, 0, n, n), augmented.from(0, n)
	SolveUnitTriangular(team, Lower, lu, b)
	SolveTriangular(team, Upper, lu, b)
	return true
}

// eliminate factors the columns [lo, hi) of a, and exchanges its whole rows.
func eliminate[T Float](team *Team, a Matrix[T], lo, hi int, work []T) bool {
	if hi-lo <= luLeaf {
		return eliminateLeaf(a, lo, hi, work)
	}
	n := roundUp((hi-lo)/2, luLeaf)
	mid := lo + n
	if !eliminate(team, a, lo, mid, work) {
		return false
	}
	u12 := a.Block(lo, mid, n, hi-mid)
	SolveUnitTriangular(team, Lower, a.Block(lo, lo, n, n), u12)
	Gemm(team, -1, a.Block(mid, lo, a.Rows-mid, n), u12, 1, a.Block(mid, mid, a.Rows-mid, hi-mid))
	return eliminate(team, a, mid, hi, work)
}

// eliminateLeaf works on a column-major copy of the panel.
func eliminateLeaf[T Float](a Matrix[T], lo, hi int, work []T) bool {
	micro, block := microFor[T](), a.Block(lo, lo, a.Rows-lo, hi-lo)
	panel, spare := RowMajor(work, block.Cols, block.Rows, PaddedStride[T](block.Rows)).T(), work[len(work)-a.Cols:]
	Copy(nil, panel, block)
	for j := range panel.Cols {
		column := panel.column(j)
		pivot, largest := j, 0.0
		for i, v := range column[j:] {
			if magnitude := math.Abs(float64(v)); magnitude > largest {
				pivot, largest = j+i, magnitude
			}
		}
		if largest == 0 {
			return false
		}
		if pivot != j {
			for q := range panel.Cols {
				x := panel.column(q)
				x[j], x[pivot] = x[pivot], x[j]
			}
			copy(spare, a.Row(lo+j))
			copy(a.Row(lo+j), a.Row(lo+pivot))
			copy(a.Row(lo+pivot), spare)
		}
		below := column[j+1:]
		scaleVector(below, 1/column[j])
		for q := j + 1; q < panel.Cols; q++ {
			x := panel.column(q)
			micro.axpy(-x[j], below, x[j+1:])
		}
	}
	Copy(nil, block, panel)
	return true
}
