package kernels

import (
	"math"
	"slices"
)

// A blockBand is an upper triangular matrix with so many diagonals above the main one. It grows a block at a time.
// It may stand for the symmetric matrix of which it is the upper triangle.
type blockBand struct {
	width int
	// columns[j][d] is entry (j−d, j).
	columns []bandColumn
}

type bandColumn [WidestKrylovBlock + 1]float64

func (b *blockBand) order() int { return len(b.columns) }

// extend adds the columns that have the upper triangle of D on the diagonal, and Cᵀ above that.
func (b *blockBand) extend(c, d *blockTriangle) {
	for j := range b.width {
		var column bandColumn
		for i := range j + 1 {
			column[j-i] = d[i][j]
		}
		for i := j; i < b.width; i++ {
			column[b.width+j-i] = c[j][i]
		}
		b.columns = append(b.columns, column)
	}
}

// extendAsSquareOf adds the columns of FᵀF that are missing.
func (b *blockBand) extendAsSquareOf(f *blockBand) {
	for j := b.order(); j < f.order(); j++ {
		var column bandColumn
		for d := range min(j, b.width) + 1 {
			column[d] = Dot(f.columns[j][d:b.width+1], f.columns[j-d][:])
		}
		b.columns = append(b.columns, column)
	}
}

// storeIn fills a square matrix.
func (b *blockBand) storeIn(m Matrix[float64]) {
	Fill(nil, m, Whole, 0)
	for j := range b.columns {
		for d := range min(j, b.width) + 1 {
			*m.At(j-d, j) = b.columns[j][d]
		}
	}
}

// meanDiagonal returns that of the block which ends before the given column.
func (b *blockBand) meanDiagonal(end int) float64 {
	sum := 0.0
	for j := end - b.width; j < end; j++ {
		sum += b.columns[j][0]
	}
	return sum / float64(b.width)
}

// shiftedBand holds H − θ·I = L·D·Lᵀ for a symmetric band. Nothing is pivoted, so it serves only for estimates.
type shiftedBand struct {
	width int
	// rows[j][d] is entry (j, j−d) of L, and rows[j][0] the inverse of pivot j.
	rows []bandColumn
}

// factor returns how many eigenvalues of H are above θ, which is positive.
func (f *shiftedBand) factor(h *blockBand, theta float64) (above int) {
	f.width = h.width
	f.rows = slices.Grow(f.rows[:0], h.order())[:h.order()]
	leastPivot := epsilon * theta
	for j := range f.rows {
		row, column := &f.rows[j], &h.columns[j]
		pivot, reach := column[0]-theta, min(j, f.width)
		var scaled bandColumn // the row of L·D
		for d := reach; d > 0; d-- {
			earlier, entry := &f.rows[j-d], column[d]
			for e := d + 1; e <= reach; e++ {
				entry -= scaled[e] * earlier[e-d]
			}
			scaled[d], row[d] = entry, entry*earlier[0]
			pivot -= entry * row[d]
		}
		if math.Abs(pivot) < leastPivot {
			pivot = -leastPivot
		}
		row[0] = 1 / pivot
		above += int(^math.Float64bits(pivot) >> 63)
	}
	return above
}

// solve overwrites x with (H − θ·I)⁻¹x.
func (f *shiftedBand) solve(x []float64) {
	for j := range x {
		for d := 1; d <= min(j, f.width); d++ {
			x[j] -= f.rows[j][d] * x[j-d]
		}
	}
	for j := range x {
		x[j] *= f.rows[j][0]
	}
	for j := len(x) - 1; j > 0; j-- {
		for d := 1; d <= min(j, f.width); d++ {
			x[j-d] -= f.rows[j][d] * x[j]
		}
	}
}

// locate returns eigenvalue k of H, counting from 1, to three digits. It lies between the bounds, which are positive.
func (f *shiftedBand) locate(h *blockBand, k int, lower, upper float64) float64 {
	for upper > (1+0x1p-10)*lower {
		if middle := math.Sqrt(lower * upper); f.factor(h, middle) >= k {
			lower = middle
		} else {
			upper = middle
		}
	}
	return lower
}

// endOfVector returns about the last block of H's unit eigenvector for a value near θ. The
// response to the first block falls off along the band as that vector does, even if θ is rough.
func (f *shiftedBand) endOfVector(h *blockBand, theta float64, end []float64) {
	scratch := NewScratch[float64](h.order())
	defer scratch.Release()
	x := scratch.Data
	clear(x)
	for j := range h.width {
		x[j] = theta
	}
	f.factor(h, theta)
	f.solve(x)
	copy(end, x[len(x)-len(end):])
	scaleVector(end, 1/math.Sqrt(Dot(x, x)))
}
