package kernels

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
	// sturm makes a pass over n rows. It counts for the first shifts, and takes derivatives for as many or fewer.
	// It may do so for the rest of their last vector too.
	sturm func(n int, rows *T, counted, derived int, pass *T)
}

func portableSecular[T Float]() secularKernels[T] {
	return secularKernels[T]{
		secularSumsPortable[T], secularProductsPortable[T], secularQuotientsPortable[T], sturmPortable[T],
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
