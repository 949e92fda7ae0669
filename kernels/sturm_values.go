package kernels

import (
	"math"
	"slices"
	"unsafe"
)

// bidiagonalValues overwrites the diagonal d with the singular values, in descending order, for a caller that
// will round them to T. e lies beside d, and is overwritten too. It reports whether the entries were finite.
func bidiagonalValues[T Float](team *Team, d, e []float64) bool {
	return valuesByBlocks[T](d, e, func(t *sturm, d, e []float64) {
		if len(d) == 1 {
			d[0] = math.Abs(d[0])
			return
		}
		t.poseBidiagonal(d, e, negligibleShare*machineEpsilon[T]())
		t.findLargest(team, d)
		for i, squared := range d {
			d[i] = 0
			if squared > 4*t.noise {
				d[i] = math.Sqrt(squared)
			}
		}
	})
}

// tridiagonalValues does the same for the eigenvalues of a symmetric matrix.
func tridiagonalValues[T Float](team *Team, d, e []float64) bool {
	return valuesByBlocks[T](d, e, func(t *sturm, d, e []float64) {
		if len(d) > 1 {
			t.poseTridiagonal(d, e)
			t.findLargest(team, d)
		}
	})
}

// valuesByBlocks scales the matrix to unit size, and has solve put each block's values on its diagonal.
// Blocks end at the negligible entries of e, so a diagonal matrix keeps its digits.
func valuesByBlocks[T Float](d, e []float64, solve func(t *sturm, d, e []float64)) (finite bool) {
	largest := max(largestMagnitude(d), largestMagnitude(e))
	if largest*0 != 0 {
		return false
	}
	factor := unitScale[float64](largest)
	scaleVector(d, factor)
	scaleVector(e, factor)
	negligible := negligibleShare * machineEpsilon[T]() * largest * factor

	t, scratch := newSturm[T](len(d))
	defer scratch.Release()
	for lo, hi := 0, 1; hi <= len(d); hi++ {
		if hi == len(d) || math.Abs(e[hi-1]) <= negligible {
			solve(t, d[lo:hi], e[lo:hi-1])
			lo = hi
		}
	}
	sortDescending(d)
	scaleVector(d, 1/factor)
	return true
}

// sortDescending is quickest for values that are nearly so.
func sortDescending(values []float64) {
	slices.Reverse(values)
	slices.Sort(values)
	slices.Reverse(values)
}

// newSturm borrows room for n rows, whose roots will be rounded to T.
func newSturm[T Float](n int) (*sturm, Scratch[float64]) {
	scratch := NewScratch[float64](n * int(unsafe.Sizeof(sturmRow[float64]{})) / 8)
	rows := unsafe.Slice((*sturmRow[float64])(unsafe.Pointer(&scratch.Data[0])), n)
	return &sturm{rows: rows, precision: max(epsilon/2, machineEpsilon[T]()/16)}, scratch
}

// leastSquare keeps products of squares clear of slow subnormal numbers.
const leastSquare = 0x1p-300

// poseBidiagonal makes t the BᵀB of the diagonal d and e beside it. Singular values above least keep all their digits.
func (t *sturm) poseBidiagonal(d, e []float64, least float64) {
	t.rows = t.rows[:len(d)]
	t.noise = t.precision * least * least
	for i, entry := range d {
		diagonal := entry*entry + leastSquare
		t.rows[i] = sturmRow[float64]{diagonal: diagonal, leastPivot: epsilon / 16 * diagonal}
		if i < len(e) {
			t.rows[i].carry = e[i] * e[i]
		}
	}
	t.low, t.high = -t.noise, square(largestMagnitude(d)+largestMagnitude(e))*(1+4*epsilon)
}

// poseTridiagonal makes t the matrix with the diagonal d and e beside it.
func (t *sturm) poseTridiagonal(d, e []float64) {
	t.rows = t.rows[:len(d)]
	t.noise = t.precision / 16
	for i, entry := range d {
		t.rows[i] = sturmRow[float64]{diagonal: entry, leastPivot: epsilon / 32}
		if i < len(e) {
			t.rows[i].coupling = e[i]*e[i] + leastSquare
		}
	}
	reach := 2*largestMagnitude(e) + 4*epsilon // of Gershgorin's discs
	t.low, t.high = slices.Min(d)-reach, slices.Max(d)+reach
}
