package kernels

import (
	"math"
	"unsafe"
)

// Eigenvalues alone are the roots of det(T − x·I). One pass over T's rows counts the roots above a shift x and gives two
// derivatives there, and a vector's lanes hold different shifts. The counts set the roots apart, and Laguerre's iteration
// then finds each in about four passes.

// A sturm is a symmetric tridiagonal T with no entry much above 1, in the form that gives the pivots p of T − x·I:
//
//	pᵢ = diagonalᵢ + sᵢ,   s₀ = −x,   sᵢ₊₁ = (carryᵢ·sᵢ − couplingᵢ)/pᵢ − x.
//
// T itself needs no carry. BᵀB for a bidiagonal B needs no coupling, and so is never formed.
type sturm struct {
	rows      []sturmRow[float64]
	low, high float64 // enclose the roots
	// A root x may err by precision·|x| + noise.
	precision, noise float64
}

type sturmRow[T Float] struct {
	diagonal, carry, coupling T
	leastPivot                T // takes the place of one that is smaller in size
}

// A sturmPass is the memory of one pass, with a lane for each shift x.
type sturmPass[T Float] struct {
	shifts [rootsAtOnce]T
	// above counts the roots λ > x. slope is Σ 1/(x − λ) over all roots, and bend is Σ 1/(x − λ)².
	above, slope, bend [rootsAtOnce]T
	// These are of the present row: s, 1/p, and minus the first two derivatives of s in x.
	s, inverse, fall, curve [rootsAtOnce]T
}

// A bracket holds the roots whose places, counted from the largest, are in [first, end).
type bracket struct {
	low, high  float64
	first, end int
}

// findLargest sets values to the largest roots, in descending order to within their errors.
func (t *sturm) findLargest(team *Team, values []float64) {
	const work = 256 // for each row and root, in multiply-adds
	team.forWork(work*len(t.rows)*len(values)).Ranges(len(values), rootsAtOnce, func(lo, hi int) {
		team.Check()
		h := hunts.Get().(*hunt)
		defer hunts.Put(h)
		h.sturm, h.values, h.first, h.end = t, values, lo, hi
		h.isolate()
		h.refine()
	})
}

func (t *sturm) tolerance(x float64) float64 { return t.precision*math.Abs(x) + t.noise }

// isSettled reports whether the middle of b may stand for any root in it.
func (t *sturm) isSettled(b bracket) bool {
	return b.high-b.low <= t.tolerance(b.low)+t.tolerance(b.high)
}

// cut sets the shifts to points that divide b evenly: by orders of magnitude if it spans several.
func (t *sturm) cut(b bracket, shifts []float64) {
	share := 1 / float64(len(shifts)+1)
	if ratio := b.high / b.low; ratio > 0.2 && ratio < 5 {
		for j := range shifts {
			shifts[j] = b.low + (b.high-b.low)*share*float64(j+1)
		}
		return
	}
	low, high := t.order(b.low), t.order(b.high)
	for j := range shifts {
		shifts[j] = t.ofOrder(low + (high-low)*share*float64(j+1))
	}
}

// order is about sign(x)·log(1 + |x|/noise), in the units of a float's bits. ofOrder is its inverse.
func (t *sturm) order(x float64) float64 {
	return math.Copysign(float64(int64(math.Float64bits(math.Abs(x)+t.noise)-math.Float64bits(t.noise))), x)
}

func (t *sturm) ofOrder(order float64) float64 {
	size := math.Float64frombits(math.Float64bits(t.noise) + uint64(int64(math.Abs(order))))
	return math.Copysign(size-t.noise, order)
}

// sturmPortable is the kernel [secularKernels.sturm].
func sturmPortable[T Float](n int, firstRow *T, counted, derived int, memory *T) {
	rows := unsafe.Slice((*sturmRow[T])(unsafe.Pointer(firstRow)), n)
	pass := (*sturmPass[T])(unsafe.Pointer(memory))
	for k, x := range pass.shifts[:counted] {
		pass.s[k], pass.fall[k], pass.curve[k] = -x, 1, 0
		pass.above[k], pass.slope[k], pass.bend[k] = 0, 0, 0
	}
	for _, row := range rows {
		for k, x := range pass.shifts[:counted] {
			pivot := row.diagonal + pass.s[k]
			if math.Abs(float64(pivot)) < float64(row.leastPivot) {
				pivot = row.leastPivot
			}
			pass.inverse[k] = 1 / pivot
			pass.s[k] = (row.carry*pass.s[k]-row.coupling)*pass.inverse[k] - x
			pass.above[k] += T(1 - math.Float64bits(float64(pivot))>>63)
		}
		weight := row.carry*row.diagonal + row.coupling
		for k, inverse := range pass.inverse[:derived] {
			// These are minus the first two derivatives of log p.
			first := pass.fall[k] * inverse
			second := pass.curve[k]*inverse + first*first
			pass.slope[k] -= first
			pass.bend[k] += second
			pass.fall[k] = 1 + weight*inverse*first
			pass.curve[k] = weight * inverse * (second + first*first)
		}
	}
}
