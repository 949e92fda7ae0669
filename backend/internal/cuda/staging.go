//go:build cuda

package cuda

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// The factorisations work on column-major copies: the libraries overwrite their
// input, some of them on both sides of the diagonal.

// stage returns a column-major copy of a.
func (j *job) stage(a driver.Matrix) driver.Matrix {
	staged := j.columnMajor(a, a.Rows, a.Cols)
	j.require32(staged)
	j.copy(staged, kernels.Whole, a)
	return staged
}

// stageSymmetric is stage for a matrix of which only the lower triangle may be read.
func (j *job) stageSymmetric(a driver.Matrix, single bool) driver.Matrix {
	staged := j.rowMajor(single, a.Batch, a.Rows, a.Cols).T()
	j.copy(staged, kernels.Lower, a)
	j.copy(staged.T(), kernels.Lower, a)
	return staged
}

// largestInRow returns, for members of one row, the entry of the greatest magnitude or NaN.
func (j *job) largestInRow(row driver.Matrix) driver.Matrix {
	largest := j.rowMajor(false, row.Batch, 1, 1)
	j.reduceRows(driver.Largest, largest, row)
	return largest
}

// condition applies opSanitize or opNormalize to a staged matrix, and returns the
// largest entry that each member had. The iterative routines then never meet NaN,
// Inf, a zero matrix, or entries whose squares overflow.
func (j *job) condition(op driver.MapOp, staged driver.Matrix) (largest driver.Matrix) {
	largest = j.largestInRow(flat(staged))
	j.scale(op, staged, kernels.Whole, staged, largest)
	return largest
}

// scale sets a part of dst to op(src, largest), where largest has one entry a member.
func (j *job) scale(op driver.MapOp, dst driver.Matrix, part kernels.Triangle, src, largest driver.Matrix) {
	largest.RowStride, largest.ColStride = 0, 0
	j.apply(op, dst, part, src, largest, 0, 0)
}

// newInfo returns a zeroed 32-bit code for each member of a.
func (j *job) newInfo(a driver.Matrix) driver.Matrix {
	info := j.rowMajor(true, a.Batch, 1, 1)
	j.fill(info, kernels.Whole, 0)
	return info
}

// markFailures sets to 1 the mark of each member whose code in info, if any, is not 0, or whose
// row of witnesses holds NaN or Inf.
func (j *job) markFailures(marks, info, witnesses driver.Matrix) {
	var codes uint64
	if info.Block != nil {
		codes = address(info)
	}
	arguments := append(words{}.views(marks, witnesses), codes)
	j.launch(j.kernels.markFailures, extentOf(witnesses), alongRows, arguments)
}

// A marker factors a part of a batch, and marks the members that fail.
type marker func(j *job, part span, marks driver.Matrix)

// withVerdicts is runInParts for a marker. It waits once a part, for the marks.
func (q *queue) withVerdicts(task marker, operands ...driver.Matrix) ([]bool, error) {
	failed := make([]bool, operands[0].Batch)
	return failed, q.runInParts(func(j *job, part span) {
		marks := j.rowMajor(false, part.hi-part.lo, 1, 1)
		j.fill(marks, kernels.Whole, 0)
		task(j, part, marks)
		for k, mark := range j.values(marks) {
			failed[part.lo+k] = mark != 0
		}
	}, operands...)
}
