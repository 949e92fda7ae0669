package kernels

// shiftsAtOnce is the number of shifts that the kernel divisors takes.
const shiftsAtOnce = 4

// shiftedKernels work on the matrices scale·T + shift·I = L·D·Lᵀ, for one symmetric tridiagonal T of order n. Each
// has a column in two tables: the multipliers, which lie below L's diagonal and start with 0, and the reciprocals of D.
type shiftedKernels[T Float] struct {
	// factor fills the tables. T has d on its diagonal, and e[i] to the left of d[i].
	factor func(n, cols int, d, e, scales, shifts, multipliers, reciprocals *T, stride int)
	// sweep takes from each of the n rows that follow X's first the one before, times the next row of multipliers.
	sweep func(n, cols int, multipliers *T, stride int, x *T, xStride int)
	// divisors finds zᵀ(L·D·Lᵀ)⁻¹z − ω·base for each column z of Z. Each shift has
	// an ω, a row of out for the reciprocals, and an entry of traces that gains their sum.
	divisors func(n, cols int, z *T, zStride int, multipliers, reciprocals *T, stride int,
		omegas, base, out *T, outStride int, traces *T)
	// score takes the residual r = b − a of each row a of A, and the same row of inverses, which
	// has the same stride. It adds |r|² to plain, and the squares of their products to leftOut.
	score func(rows, cols int, a *T, stride int, b, inverses, plain, leftOut *T)
}

func portableShifted[T Float]() shiftedKernels[T] {
	return shiftedKernels[T]{factorShiftedPortable[T], sweepShiftedPortable[T], divisorsPortable[T], scorePortable[T]}
}

func factorShiftedPortable[T Float](n, cols int, d, e, scales, shifts, multipliers, reciprocals *T, stride int) {
	for j := range cols {
		scale, shift, reciprocal := *offset(scales, j), *offset(shifts, j), T(0)
		for i := range n {
			beside := scale * *offset(e, i)
			multiplier := beside * reciprocal
			reciprocal = 1 / (scale**offset(d, i) + shift - multiplier*beside)
			*offset(multipliers, i*stride+j), *offset(reciprocals, i*stride+j) = multiplier, reciprocal
		}
	}
}

func sweepShiftedPortable[T Float](n, cols int, multipliers *T, stride int, x *T, xStride int) {
	for i := range n {
		above, row := rowAt(x, i*xStride, cols), rowAt(x, (i+1)*xStride, cols)
		for j, multiplier := range rowAt(multipliers, i*stride, cols) {
			row[j] -= multiplier * above[j]
		}
	}
}

func divisorsPortable[T Float](n, cols int, z *T, zStride int, multipliers, reciprocals *T, stride int,
	omegas, base, out *T, outStride int, traces *T,
) {
	for j := range cols {
		var solved, sums [shiftsAtOnce]T
		for i := range n {
			for s := range solved {
				solved[s] = *offset(z, i*zStride+j) - *offset(multipliers, i*stride+s)*solved[s]
				sums[s] += solved[s] * *offset(reciprocals, i*stride+s) * solved[s]
			}
		}
		for s, sum := range sums {
			divisor := sum - *offset(omegas, s)**offset(base, j)
			*offset(traces, s) += divisor
			*offset(out, s*outStride+j) = 1 / divisor
		}
	}
}

func scorePortable[T Float](rows, cols int, a *T, stride int, b, inverses, plain, leftOut *T) {
	for i := range rows {
		var squares, leftOutSquares T
		for j, fitted := range rowAt(a, i*stride, cols) {
			residual := *offset(b, j) - fitted
			squares += square(residual)
			leftOutSquares += square(residual * *offset(inverses, i*stride+j))
		}
		*offset(plain, i) += squares
		*offset(leftOut, i) += leftOutSquares
	}
}
