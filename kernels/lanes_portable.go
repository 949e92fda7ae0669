package kernels

import (
	"math"
	"unsafe"
)

// The lane kernels in plain Go, for vectors of one lane.

func portableLanes[T Float]() laneKernels[T] {
	return laneKernels[T]{
		width:       1,
		gemv:        laneGemvPortable[T],
		ger:         laneGerPortable[T],
		multiply:    laneMultiplyPortable[T],
		normalize:   laneNormalizePortable[T],
		substitute:  laneSubstitutePortable[T],
		chase:       chasePortable[T],
		plan:        planPortable[T],
		slopes:      slopesPortable[T],
		reflector:   laneReflectorPortable[T],
		pivot:       lanePivotPortable[T],
		inverseRoot: inverseRootPortable[T],
		rotate:      laneRotatePortable[T],
	}
}

// offset returns the address of x[i].
func offset[T Float](x *T, i int) *T { return (*T)(unsafe.Add(unsafe.Pointer(x), i*sizeOf[T]())) }

func laneGemvPortable[T Float](
	lanes, rows, cols int, a *T, rowStride, colStride int, x *T, xStride int, alpha T, y *T, yStride int,
) {
	for k := range lanes {
		for i := range rows {
			var sum T
			for j := range cols {
				sum += *offset(a, i*rowStride+j*colStride+k) * *offset(x, j*xStride+k)
			}
			*offset(y, i*yStride+k) += alpha * sum
		}
	}
}

func laneGerPortable[T Float](
	lanes, rows, cols int, a *T, rowStride, colStride int, x *T, xStride int, alpha T, y *T, yStride int,
) {
	for k := range lanes {
		for i := range rows {
			weight := alpha * *offset(x, i*xStride+k)
			for j := range cols {
				*offset(a, i*rowStride+j*colStride+k) += weight * *offset(y, j*yStride+k)
			}
		}
	}
}

func laneMultiplyPortable[T Float](lanes, n int, x *T, xStride int, y *T, yStride int) {
	for i := range n {
		for k := range lanes {
			*offset(y, i*yStride+k) *= *offset(x, i*xStride+k)
		}
	}
}

func laneNormalizePortable[T Float](lanes, n int, x *T, xStride int, length *T) {
	for k := range lanes {
		var squares T
		for i := range n {
			squares += square(*offset(x, i*xStride+k))
		}
		root := T(math.Sqrt(float64(squares)))
		*offset(length, k) = root
		for i := range n {
			*offset(x, i*xStride+k) *= 1 / root
		}
	}
}

func laneSubstitutePortable[T Float](lanes, n int, l *T, rowStride, colStride int, x *T, xStride int) {
	for k := range lanes {
		for j := range n {
			unknown := offset(x, j*xStride+k)
			*unknown *= *offset(l, j*(rowStride+colStride)+k)
			for i := j + 1; i < n; i++ {
				*offset(x, i*xStride+k) -= *offset(l, i*rowStride+j*colStride+k) * *unknown
			}
		}
	}
}

// chasePortable moves a bulge g down the bidiagonal. While there is none, every rotation is the identity.
func chasePortable[T Float](n int, from T, d, e, start, first, turns *T, stride int) {
	f, g := *e, T(0)
	for i := range n {
		diagonal, next := offset(d, i*stride), offset(d, (i+1)*stride)
		behind, beside, ahead := offset(e, i*stride), offset(e, (i+1)*stride), offset(e, (i+2)*stride)
		joining := from+T(i) == *start
		if joining {
			f, g = *first, *beside
		}

		x, y, r := T(1), T(0), f
		c, s := x, y
		if !idle(g) {
			x, y = f, g
			c, s, r = direction(x, y)
		}
		if !joining {
			*behind = r
		}
		// These are r·lift times the entries that the next rotation takes, which so need not wait for r.
		lifted := func(entry *T) T { return lift[T]() * *entry }
		across := x*lifted(diagonal) + y*lifted(beside)
		down := y * lifted(next)
		*diagonal, *beside = turn(c, s, *diagonal, *beside)
		bulge := s * *next
		*next *= c
		*offset(turns, 4*i*stride), *offset(turns, (4*i+1)*stride) = c, s

		c, s = 1, 0
		if !idle(bulge) {
			c, s, _ = direction(across, down)
		}
		*diagonal, _ = turn(c, s, *diagonal, bulge)
		*beside, *next = turn(c, s, *beside, *next)
		f, g = *beside, s**ahead
		*ahead *= c
		*offset(turns, (4*i+2)*stride), *offset(turns, (4*i+3)*stride) = c, s
	}
}

// planPortable walks up the bidiagonal. x, y and z are the block's last 2×2, whose smaller
// singular value is the shift, unless the block's diagonal has a zero.
func planPortable[T Float](n int, last T, d, e, negligible, plan *T, stride, backStride int) {
	limit, eps := square(*negligible), T(machineEpsilon[T]())
	lo, hi, inside := last+2, T(0), false
	var top, x, y, z T
	for i := range n {
		index, diagonal, beside := last-T(i), offset(d, i*backStride), offset(e, i*backStride)
		next := offset(diagonal, stride)
		//nolint:unconvert // The conversions forbid a fused multiply-add, which the lanes do not use here.
		if square(*beside) <= T(limit)+T(square(eps**diagonal)) {
			*beside, inside = 0, false
			continue
		}
		if hi == 0 {
			hi, inside = index+1, true
			x, y, z = *diagonal, *beside, *next
		}
		if !inside {
			continue
		}
		for _, entry := range [2]*T{diagonal, next} {
			if square(2**entry) <= limit {
				*entry, z = 0, 0
			}
		}
		lo, top = index, *diagonal
	}
	//nolint:unconvert // The conversions forbid a fused multiply-add, which the lanes do not use here.
	side := func(sum T) T { return T(math.Sqrt(float64(T(sum*sum) + T(y*y)))) }
	first := top
	if shift := 2 * x * z / (side(x+z) + side(x-z)); shift*shift > 0 {
		first = (top - shift) * (top + shift) / top
	}
	*plan, *offset(plan, stride), *offset(plan, 2*stride) = lo, hi, first
}

// slopesPortable factors BᵀB − x·I by the stationary qd recurrence, whose pivots are q + s. fall is −ds/dx.
func slopesPortable[T Float](n int, q, e, shifts *T, stride int) {
	for _, shift := range [2]*T{shifts, offset(shifts, stride)} {
		s, fall, slope := -*shift, T(1), T(0)
		for i := range n {
			diagonal := *offset(q, i*stride)
			inverse := 1 / (diagonal + s)
			ratio, share := *offset(e, i*stride)*inverse, fall*inverse
			slope -= share
			s, fall = ratio*s-*shift, 1+ratio*diagonal*share
		}
		*shift = slope
	}
}

func laneReflectorPortable[T Float](lanes int, head, squares, beta, tau, factor *T) {
	for k := range lanes {
		*offset(beta, k), *offset(tau, k), *offset(factor, k) = reflectorOf(*offset(head, k), *offset(squares, k))
		*offset(head, k) = 1
	}
}

func reflectorOf[T Float](head, squares T) (beta, tau, factor T) {
	if float64(squares) < negligibleSquare[T]() {
		return head, 0, 0
	}
	beta = T(math.Sqrt(float64(head*head + squares)))
	if head >= 0 {
		beta = -beta
	}
	return beta, (beta - head) / beta, 1 / (head - beta)
}

func lanePivotPortable[T Float](lanes, n int, x *T, xStride int, floors *T, floorStride int, places, under *T) {
	for k := range lanes {
		var largest, others T
		place := -1
		for i := range n {
			switch size := T(math.Abs(float64(*offset(x, i*xStride+k)))); {
			case size <= *offset(floors, i*floorStride+k):
				others += size
			case size > largest:
				place, largest = i, size
			}
		}
		*offset(places, k), *offset(under, k) = T(place), others
	}
}

func inverseRootPortable[T Float](lanes int, x *T) {
	for k := range lanes {
		if entry := offset(x, k); *entry > 0 {
			*entry = T(1 / math.Sqrt(float64(*entry)))
		} else {
			*entry = 0
		}
	}
}

func square[T Float](x T) T { return x * x }

// idle reports whether an entry is too small to be rotated away.
func idle[T Float](g T) bool { return float64(g*g) < negligibleSquare[T]() }

// direction returns (x, y) over its length, and that length.
func direction[T Float](x, y T) (c, s, length T) {
	length = T(math.Sqrt(float64(x*x + y*y)))
	inverse := 1 / length
	return x * inverse, y * inverse, length
}

// lift keeps the square of a product of two entries that are not idle in range, for a matrix of norm up to 64.
func lift[T Float]() T {
	factor := 0x1p450
	if sizeOf[T]() == 4 {
		factor = 0x1p50
	}
	return T(factor)
}

// negligibleSquare is far below ε², for a matrix of norm 1, and far above underflow.
func negligibleSquare[T Float]() float64 {
	if sizeOf[T]() == 4 {
		return 0x1p-110
	}
	return 0x1p-900
}

func turn[T Float](c, s, x, y T) (T, T) { return c*x + s*y, c*y - s*x }

func laneRotatePortable[T Float](rows, n int, a *T, rowStride, colStride int, turns *T, stride int) {
	for j := range n {
		c, s := *offset(turns, 4*j*stride), *offset(turns, (4*j+1)*stride)
		for i := range rows {
			x, y := offset(a, i*rowStride+j*colStride), offset(a, i*rowStride+(j+1)*colStride)
			*x, *y = turn(c, s, *x, *y)
		}
	}
}
