package kernels

import "math"

// A few eigenpairs of a tridiagonal matrix cost far less than all of them. Each value
// is found as a root, and its vector by inverse iteration.

// A tridiagonal is a symmetric matrix with the diagonal d and e beside it, and no entry above 1.
type tridiagonal struct {
	d, e []float64
	// precision is the error that an eigenpair may have.
	precision float64
}

// eigenByRoots is eigenByDivision for a few pairs. It leaves d and e as they are.
func eigenByRoots[T Float](team *Team, d, e []float64, w []T, v Matrix[T]) bool {
	n, k := v.Rows, v.Cols
	scratch := NewScratch[float64](2*n + k + k*n)
	defer scratch.Release()
	entries, values := scratch.Data[:2*n], scratch.Data[2*n:][:k]
	vectors := RowMajor(scratch.Data[2*n+k:], k, n, n)
	t := tridiagonal{d: entries[:n], e: entries[n:], precision: max(epsilon, machineEpsilon[T]()/16)}
	copy(t.d, d)
	copy(t.e, e)
	t.e[n-1] = 0
	largest := largestMagnitude(entries)
	if largest == 0 || largest*0 != 0 { // zero or not finite, and the tolerances are relative to it
		return false
	}
	factor := unitScale[float64](largest)
	scaleVector(entries, factor)

	roots, room := newSturm[T](n)
	defer room.Release()
	roots.poseTridiagonal(t.d, t.e[:n-1])
	roots.findLargest(team, values)
	sortDescending(values)
	if !t.findVectors(team, values, vectors) {
		return false
	}
	scaleVector(values, 1/factor)
	storeValues(w, values)
	Copy(team, v, vectors.T())
	return true
}

// findVectors finds the vectors in order, each orthogonal to those before it.
func (t tridiagonal) findVectors(team *Team, values []float64, vectors Matrix[float64]) bool {
	const mostRounds = 5
	n := len(t.d)
	scratch := NewScratch[float64](4*n + len(values))
	defer scratch.Release()
	lu := newShiftedFactors(scratch.Data, n)
	weights := scratch.Data[4*n:]
	for j, value := range values {
		team.Check()
		x, earlier := vectors.Row(j), vectors.Block(0, 0, j, n)
		fillScattered(x, j)
		lu.factor(t, value)
		converged := false
		for round := 0; round < mostRounds && !converged; round++ {
			lu.solve(x)
			if !orthonormalize(x, earlier, weights) {
				return false
			}
			converged = round > 0 && t.residual(value, x) <= 8*t.precision
		}
		if !converged {
			return false
		}
	}
	return true
}

// fillScattered sets x to numbers in [−1, 1) that follow no pattern, and differ with the seed.
func fillScattered(x []float64, seed int) {
	const multiplier, increment = 6364136223846793005, 1442695040888963407 // Knuth's
	state := uint64(seed)
	for i := range x {
		state = state*multiplier + increment
		x[i] = float64(int64(state)) * 0x1p-63
	}
}

// orthonormalize takes from x what lies along the orthonormal rows, and scales the rest to
// length 1. It reports whether there was a rest.
func orthonormalize(x []float64, rows Matrix[float64], weights []float64) bool {
	micro := microFor[float64]()
	before := Dot(x, x)
	for range 3 {
		clear(weights)
		micro.addProduct(1, rows, x, weights)
		micro.addRows(-1, rows, weights, x)
		after := Dot(x, x)
		if after > before/2 { // otherwise cancellation has magnified the rounding errors
			micro.scale(1/math.Sqrt(after), x)
			return true
		}
		before = after
	}
	return false
}

// residual returns |T·x − value·x|.
func (t tridiagonal) residual(value float64, x []float64) float64 {
	squares, above := 0.0, 0.0
	for i, entry := range x {
		sum := above + (t.d[i]-value)*entry
		if i+1 < len(x) {
			sum += t.e[i] * x[i+1]
		}
		squares += sum * sum
		above = t.e[i] * entry
	}
	return math.Sqrt(squares)
}

// shiftedFactors are T − shift·I = P·L·U, by elimination with partial pivoting.
type shiftedFactors struct {
	// Row i of U is (1, first[i], second[i]) divided by inverses[i].
	inverses, first, second []float64
	multipliers             []float64
	swapped                 []bool
}

func newShiftedFactors(room []float64, n int) shiftedFactors {
	return shiftedFactors{room[:n], room[n : 2*n], room[2*n : 3*n], room[3*n : 4*n], make([]bool, n)}
}

// factor raises a pivot that is below the rounding of the entries, so that a solution stays finite.
func (f shiftedFactors) factor(t tridiagonal, shift float64) {
	const leastPivot = epsilon / 16
	n := len(t.d)
	upper := [3]float64{t.d[0] - shift, t.e[0]}
	for i := range n {
		var lower [3]float64
		if i+1 < n {
			lower = [3]float64{t.e[i], t.d[i+1] - shift, t.e[i+1]}
		}
		f.swapped[i] = math.Abs(lower[0]) > math.Abs(upper[0])
		if f.swapped[i] {
			upper, lower = lower, upper
		}
		inverse := 1 / math.Copysign(max(math.Abs(upper[0]), leastPivot), upper[0])
		multiplier := lower[0] * inverse
		f.inverses[i], f.multipliers[i] = inverse, multiplier
		f.first[i], f.second[i] = upper[1]*inverse, upper[2]*inverse
		upper = [3]float64{lower[1] - multiplier*upper[1], lower[2] - multiplier*upper[2]}
	}
}

// solve overwrites x with (T − shift·I)⁻¹x.
func (f shiftedFactors) solve(x []float64) {
	upper := x[0]
	for i, lower := range x[1:] {
		if f.swapped[i] {
			upper, lower = lower, upper
		}
		x[i] = upper
		upper = lower - f.multipliers[i]*upper
	}
	x[len(x)-1] = upper
	next, afterNext := 0.0, 0.0
	for i := len(x) - 1; i >= 0; i-- {
		x[i] = x[i]*f.inverses[i] - f.second[i]*afterNext - f.first[i]*next
		next, afterNext = x[i], next
	}
}
