package kernels

import "math"

// The products of a small matrix take far less time than its reflectors and rotations, which wait for each other.
// Each squaring doubles the power of A, so a dozen leave only the leading eigenvector, even across a narrow gap.

// repaysSquaring reports whether that finds k eigenpairs of order n sooner than a reduction does.
func repaysSquaring(n, k int) bool { return n*n*k <= tuning.squaringWork && 4*k <= n }

// eigenBySquaring is Eigen for a few pairs, each taken out of A in turn, and leaves A as it is.
// It reports false unless they are positive, far above the rounding, and the largest in magnitude.
func eigenBySquaring[T Float](a Matrix[T], w []T, v Matrix[T]) bool {
	const leastShare, mostResidual = 1e-3, 32 // of the first value, and in units of its rounding
	n, k := a.Rows, v.Cols
	room, scratch := ScratchMatrix[T](3*n+k+1, n)
	defer scratch.Release()
	clear(room.Data)
	rest, found, image := room.Block(0, 0, n, n), room.Block(3*n, 0, k, n), room.Row(3*n+k)
	Copy(nil, rest, a.T())
	MirrorLower(nil, rest.T())
	for j := range k {
		x := found.Row(j)
		dominantVector(x, rest, room.Block(n, 0, n, n), room.Block(2*n, 0, n, n))
		for earlier := range j {
			Axpy(-Dot(found.Row(earlier), x), found.Row(earlier), x)
		}
		normalizeVector(x)
		clear(image)
		Gemv(nil, 1, rest, x, image)
		w[j] = Dot(x, image)
		Axpy(-w[j], x, image)
		sound := math.Sqrt(SumOfSquares(image)) <= mostResidual*machineEpsilon[T]()*float64(w[0])
		if !sound || w[j] <= leastShare*w[0] {
			return false
		}
		Ger(nil, -w[j], x, x, rest)
		w[j] = min(w[j], w[max(j-1, 0)]) // rounding may have reordered equal values
	}
	Copy(nil, v, found.T())
	return true
}

// dominantVector sets x to a multiple of the eigenvector of the symmetric A whose value is
// the largest in magnitude. All three matrices are row-major, and padded with zeros to whole cache lines.
func dominantVector[T Float](x []T, a, power, spare Matrix[T]) {
	n, epsilon := a.Rows, machineEpsilon[T]()
	squareInto := func(dst, src Matrix[T], alpha float64) (trace float64) {
		src.Cols, dst.Cols = roundUp(n, tileCols[T]()), roundUp(n, tileCols[T]())
		Gemm(nil, T(alpha), src.Block(0, 0, n, n), src, 0, dst)
		for i := range n {
			trace += float64(*dst.At(i, i))
		}
		return trace
	}
	// Once a power is scaled to a trace of 1, that of its square lacks twice the share of the other values.
	// The result holds that share to the fourth power. Values that the precision cannot tell apart keep theirs.
	enough := 1 - math.Sqrt(math.Sqrt(epsilon))/2
	trace := squareInto(power, a, 1/SumOfSquares(a.Data[:n*a.RowStride]))
	for exponent := 2.0; exponent*epsilon < 1; exponent *= 2 {
		trace = squareInto(spare, power, 1/(trace*trace))
		power, spare = spare, power
		if !(trace < enough) {
			break
		}
	}
	longest := 0
	for i := range n {
		if *power.At(i, i) > *power.At(longest, longest) {
			longest = i
		}
	}
	Gemv(nil, 1, power, power.Row(longest), x)
}
