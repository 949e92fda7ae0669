package kernels

import (
	"math"
	"unsafe"
)

// secularKernels are the loops over the poles p of a secular equation. The slices may be
// empty. Below, δᵢ = (pᵢ − origin) − offset.
type secularKernels[T Float] struct {
	// sums returns Σ wᵢ/δᵢ and Σ wᵢ/δᵢ², for positive weights.
	sums func(poles, weights []T, origin, offset T) (sum, slope T)
	// products writes one vector, whose lanes multiply to Π ((originᵢ − pole) + offsetᵢ) / (pᵢ − pole).
	// Every factor is positive.
	products func(poles, origins, offsets []T, pole T, products *T)
	// quotients sets outᵢ = zᵢ/δᵢ.
	quotients func(out, poles, z []T, origin, offset T)
	// countAbove finds how many eigenvalues of a tridiagonal matrix exceed each of shiftsAtOnce shifts: as many
	// as shift·I − T has negative pivots. squares[i] is that of the entry above d[i].
	countAbove func(n int, d, squares, shifts, counts *T)
}

func portableSecular[T Float]() secularKernels[T] {
	return secularKernels[T]{
		secularSumsPortable[T], secularProductsPortable[T], secularQuotientsPortable[T], countAbovePortable[T],
	}
}

func secularSumsPortable[T Float](poles, weights []T, origin, offset T) (sum, slope T) {
	for i, pole := range poles {
		inverse := 1 / ((pole - origin) - offset)
		term := weights[i] * inverse
		sum += term
		slope += term * inverse
	}
	return sum, slope
}

func secularProductsPortable[T Float](poles, origins, offsets []T, pole T, products *T) {
	product := T(1)
	for i, other := range poles {
		product *= ((origins[i] - pole) + offsets[i]) / (other - pole)
	}
	*products = product
}

func secularQuotientsPortable[T Float](out, poles, z []T, origin, offset T) {
	for i, pole := range poles {
		out[i] = z[i] / ((pole - origin) - offset)
	}
}

// countAbovePortable lets a zero pivot make the next one infinite, which counts correctly.
func countAbovePortable[T Float](n int, d, squares, shifts, counts *T) {
	var pivots [shiftsAtOnce]T
	for j := range pivots {
		pivots[j], *offset(counts, j) = 1, 0
	}
	for i, entry := range unsafe.Slice(d, n) {
		for j, shift := range unsafe.Slice(shifts, shiftsAtOnce) {
			pivots[j] = shift - entry - *offset(squares, i)/pivots[j]
			*offset(counts, j) += T(math.Float64bits(float64(pivots[j])) >> 63)
		}
	}
}
