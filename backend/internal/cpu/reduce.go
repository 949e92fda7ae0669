package cpu

import (
	"math"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// ReduceRows implements driver.Driver.
func (d *Device) ReduceRows(op driver.ReduceOp, dst, a driver.Matrix) error {
	if sumsEachRowApart(op, a) && a.BatchStride == a.Rows*a.RowStride && dst.BatchStride == dst.Rows {
		a.Rows, a.Batch = a.Rows*a.Batch, 1
	}
	return d.each(a, 2,
		func(k int) { reduceRows(d.team, op, f64(dst, k).Data, f64(a, k)) },
		func(k int) { reduceRows(d.team, op, f64(dst, k).Data, f32(a, k)) })
}

// sumsEachRowApart reports whether a row's result is the same, however many others there are.
func sumsEachRowApart(op driver.ReduceOp, a driver.Matrix) bool {
	return a.ColStride == 1 && a.RowStride > 1 && (op != driver.SumSquares || a.Cols < shortestSummedRow)
}

// shortestSummedRow is the length from which a row fills a vector.
const shortestSummedRow = 8

// reduceRows sets out[i] from row i, reading a in the order that it is stored.
func reduceRows[T kernels.Float](team *kernels.Team, op driver.ReduceOp, out []float64, a kernels.Matrix[T]) {
	const longRow, sharedRow = 96, 1 << 17 // from which one row repays a vector kernel, and the team
	repaysKernel := op == driver.Largest && a.Cols >= longRow || op == driver.SumSquares && a.Cols >= sharedRow
	switch {
	case a.RowStride == 1 && a.ColStride > 1:
		reduceColumns(team, op, out, a.T())
	case a.ColStride == 1 && repaysKernel:
		team.RowRanges(a.Rows, a.Cols, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				reduceColumns(team, op, out[i:], kernels.RowMajor(a.Row(i), a.Cols, 1, 1))
			}
		})
	case a.ColStride == 1 && op == driver.SumSquares && hasManyShortRows(a):
		team.RowRanges(a.Rows, a.Cols, func(lo, hi int) { kernels.SquaresInRows(out[lo:], a.Block(lo, 0, hi-lo, a.Cols)) })
	default:
		team.RowRanges(a.Rows, a.Cols, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				out[i] = accumulate(op, a.Data[i*a.RowStride:], a.ColStride, a.Cols)
			}
		})
	}
}

// hasManyShortRows reports whether a's rows fill a vector, but are each too short to repay a call.
func hasManyShortRows[T kernels.Float](a kernels.Matrix[T]) bool {
	const fewestRows, longest = 32, 128
	return a.Rows >= fewestRows && a.Cols >= shortestSummedRow && a.Cols <= longest
}

// reduceColumns sets out[j] from column j of the row-major a.
func reduceColumns[T kernels.Float](team *kernels.Team, op driver.ReduceOp, out []float64, a kernels.Matrix[T]) {
	switch op {
	case driver.Largest:
		kernels.LargestInColumns(team, out, a)
	case driver.SumSquares:
		kernels.SquaresInColumns(team, out, a)
	case driver.Sum:
		team.Ranges(a.Cols, max(1<<16/a.Rows, 512), func(lo, hi int) {
			sums := out[lo:hi]
			clear(sums)
			for i := range a.Rows {
				for j, entry := range a.Row(i)[lo:hi] {
					sums[j] += float64(entry)
				}
			}
		})
	}
}

func accumulate[T kernels.Float](op driver.ReduceOp, x []T, stride, n int) (total float64) {
	switch op {
	case driver.Sum:
		for j := range n {
			total += float64(x[j*stride])
		}
	case driver.SumSquares:
		if stride == 1 && n >= 24 {
			return kernels.SumOfSquares(x[:n])
		}
		for j := range n {
			total += float64(x[j*stride]) * float64(x[j*stride])
		}
	case driver.Largest:
		// Magnitudes order as their bits do, with NaN above all.
		var largest uint64
		for j := range n {
			if v := float64(x[j*stride]); math.Float64bits(v)<<1 > largest {
				total, largest = v, math.Float64bits(v)<<1
			}
		}
	}
	return total
}
