//go:build cuda

package cuda

import (
	"fmt"
	"math"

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
func (j *job) stageSymmetric(a driver.Matrix) driver.Matrix {
	staged := j.columnMajor(a, a.Rows, a.Cols)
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
	largest = j.largestInRow(driver.Dense(staged.Block, staged.Single, staged.Batch, 1, staged.Rows*staged.Cols))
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

// markInfo sets failed for the members whose code is positive. A negative code names a bad argument.
func (j *job) markInfo(failed []bool, info driver.Matrix) {
	for k, code := range download[int32](j, info) {
		if code < 0 {
			j.fail(fmt.Errorf("cuSOLVER refused argument %d of a factorisation", -code))
		}
		failed[k] = failed[k] || code > 0
	}
}

// markNotFinite sets failed for the members whose largest entry is NaN or Inf.
func (j *job) markNotFinite(failed []bool, largest driver.Matrix) {
	for k, value := range download[float64](j, largest) {
		failed[k] = failed[k] || math.IsNaN(value) || math.IsInf(value, 0)
	}
}

// factorInParts is runInParts for a task that marks the members of its part that fail.
func (d *device) factorInParts(task func(j *job, part span, failed []bool), operands ...driver.Matrix) ([]bool, error) {
	failed := make([]bool, operands[0].Batch)
	return failed, d.runInParts(func(j *job, part span) { task(j, part, failed[part.lo:part.hi]) }, operands...)
}
