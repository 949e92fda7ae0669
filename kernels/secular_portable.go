package kernels

import "unsafe"

// secularKernels are the loops over the n poles p of a secular equation, and over the rows of a [sturm].
// Below, δᵢ = (pᵢ − origin) − offset.
type secularKernels[T Float] struct {
	// sums adds the terms of these poles to a secularPass, for its first roots and perhaps the rest of their last vector.
	sums func(n int, poles, weights *T, roots int, pass *T)
	// products sets outⱼ = Πᵢ ((originᵢ − ownⱼ) + offsetᵢ) / (pᵢ − ownⱼ), where a divisor of 0 counts as 1.
	products func(out, own []T, n int, poles, origins, offsets *T)
	// quotients sets outᵢ = zᵢ/δᵢ.
	quotients func(out, poles, z []T, origin, offset T)
	// sturm makes a pass over n rows. It counts for the first shifts, and takes derivatives for as many or fewer.
	// It may do so for the rest of their last vector too.
	sturm func(n int, rows *T, counted, derived int, pass *T)
}

func portableSecular[T Float]() secularKernels[T] {
	return secularKernels[T]{
		secularSumsPortable[T], secularProductsPortable[T], secularQuotientsPortable[T], sturmPortable[T],
	}
}

func secularSumsPortable[T Float](n int, poles, weights *T, roots int, memory *T) {
	pass := (*secularPass[T])(unsafe.Pointer(memory))
	for j := range roots {
		var below, belowSlope, above, aboveSlope T
		for i, pole := range unsafe.Slice(poles, n) {
			inverse := 1 / ((pole - pass.origins[j]) - pass.offsets[j])
			term := *offset(weights, i) * inverse
			if pole > pass.edges[j] {
				above, aboveSlope = above+term, aboveSlope+term*inverse
			} else {
				below, belowSlope = below+term, belowSlope+term*inverse
			}
		}
		pass.below[j] += below
		pass.belowSlope[j] += belowSlope
		pass.above[j] += above
		pass.aboveSlope[j] += aboveSlope
	}
}

func secularProductsPortable[T Float](out, own []T, n int, poles, origins, offsets *T) {
	for j, pole := range own {
		product := T(1)
		for i, other := range unsafe.Slice(poles, n) {
			factor := (*offset(origins, i) - pole) + *offset(offsets, i)
			if other != pole {
				factor /= other - pole
			}
			product *= factor
		}
		out[j] = product
	}
}

func secularQuotientsPortable[T Float](out, poles, z []T, origin, offset T) {
	for i, pole := range poles {
		out[i] = z[i] / ((pole - origin) - offset)
	}
}
