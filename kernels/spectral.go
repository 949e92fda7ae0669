package kernels

import (
	"cmp"
	"math"
	"slices"
)

const epsilon = 0x1p-52

// Eigen finds A = V·diag(w)·Vᵀ with w descending, and reports whether it converged.
// A is column-major, zero above its diagonal and normalized; it is overwritten.
func Eigen(team *Team, a Matrix[float64], w []float64, v Matrix[float64]) bool {
	n := a.Rows
	scratch := NewScratch[float64](3 * n)
	defer scratch.Release()
	d, e, tau := scratch.Data[:n], scratch.Data[n:2*n-1], scratch.Data[2*n:]
	tridiagonalize(team, a.T(), d, e, tau).formBordered(team, v)

	log := newRotationLog(team, v, n)
	defer log.pairs.Release()
	converged := deflate(d, e, epsilon, func(lo, hi int, _ float64) {
		tridiagonalSweep(d[lo:hi+1], e[lo:hi], log.record(lo, hi))
	})
	copy(w, d)
	log.flush(sortDescending(w), nil)
	return converged
}

// SVD finds the thin A = U·diag(s)·Vᵀ with s descending, and reports whether it
// converged. A is column-major, m×n with m ≥ n, and normalized; it is overwritten.
// U and V are both empty if they are not wanted.
func SVD(team *Team, a, u Matrix[float64], s []float64, v Matrix[float64]) bool {
	n := a.Cols
	scratch := NewScratch[float64](4 * n)
	defer scratch.Release()
	d, e := scratch.Data[:n], scratch.Data[n:2*n-1]
	q, p := Reflectors[float64]{a, scratch.Data[2*n : 3*n]}, Reflectors[float64]{tau: scratch.Data[3*n:]}
	if v.Rows > 0 {
		// P's reflectors wait in V until Q is formed and A is free.
		if p.v = v.Block(0, 0, n-1, n-1); v.RowStride != 1 {
			p.v = p.v.T()
		}
	}
	bidiagonalize(team, q, p, d, e)
	if v.Rows > 0 {
		q.Form(team, u)
		moved := Reflectors[float64]{a.Block(0, 0, n-1, n-1), p.tau}
		Copy(team, moved.v, p.v)
		moved.formBordered(team, v)
	}

	left, right := newRotationLog(team, u, n), newRotationLog(team, v, n)
	defer left.pairs.Release()
	defer right.pairs.Release()
	// The shift is good to a few ulp, and cannot be counted on to shrink e below that.
	converged := deflate(d, e, 4*epsilon, func(lo, hi int, negligible float64) {
		sweep := bidiagonalSweep
		for i := lo; i <= hi; i++ {
			if math.Abs(d[i]) <= negligible/4 {
				d[i], sweep = 0, zeroShiftSweep
			}
		}
		sweep(d[lo:hi+1], e[lo:hi], left.record(lo, hi), right.record(lo, hi))
	})
	for i, value := range d {
		s[i] = math.Abs(value)
	}
	order := sortDescending(s)
	left.flush(order, nil)
	right.flush(order, d)
	return converged
}

// deflate sweeps the last unreduced block [lo, hi] of a matrix with the diagonals
// d and e until all of e is negligible, which is tolerance times the largest entry.
func deflate(d, e []float64, tolerance float64, sweep func(lo, hi int, negligible float64)) (converged bool) {
	negligible := tolerance * max(largestMagnitude(d), largestMagnitude(e))
	for hi, budget := len(e), 30*len(d); hi > 0; {
		lo := hi
		for lo > 0 && math.Abs(e[lo-1]) > negligible {
			lo--
		}
		if lo > 0 {
			e[lo-1] = 0
		}
		if lo == hi {
			hi--
			continue
		}
		if budget--; budget < 0 {
			return false
		}
		sweep(lo, hi, negligible)
	}
	return true
}

// sortDescending sorts the values and returns where each came from.
func sortDescending(values []float64) []int {
	order, unsorted := make([]int, len(values)), slices.Clone(values)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(unsorted[j], unsorted[i]) })
	for i, from := range order {
		values[i] = unsorted[from]
	}
	return order
}

// tridiagonalSweep is one implicit QR step with Wilkinson's shift.
func tridiagonalSweep(d, e, pairs []float64) {
	n := len(e)
	g := (d[n-1] - d[n]) / (2 * e[n-1])
	g = d[0] - d[n] + e[n-1]/(g+math.Copysign(math.Sqrt(g*g+1), g))
	c, s, moved := 1.0, 1.0, 0.0
	for i, off := range e {
		b := c * off
		var r float64
		if c, s, r = givens(g, s*off); i > 0 {
			e[i-1] = r
		}
		g = d[i] - moved
		r = (d[i+1]-g)*s + 2*c*b
		moved = s * r
		d[i], g = g+moved, c*r-b
		pairs[2*i], pairs[2*i+1] = c, s
	}
	d[n], e[n-1] = d[n]-moved, g
}

// bidiagonalSweep is one Golub–Kahan step, shifted by the smaller singular value
// of the last 2×2 block. No entry of d is zero.
func bidiagonalSweep(d, e, left, right []float64) {
	n := len(e)
	x, y, z := math.Abs(d[n-1]), e[n-1], math.Abs(d[n])
	shift := 2 * x * z / (math.Sqrt((x+z)*(x+z)+y*y) + math.Sqrt((x-z)*(x-z)+y*y))
	f, g := (math.Abs(d[0])-shift)*(math.Copysign(1, d[0])+shift/d[0]), e[0]
	diagonal, off := d[0], e[0]
	for i := range n {
		c, s, r := givens(f, g)
		if right[2*i], right[2*i+1] = c, s; i > 0 {
			e[i-1] = r
		}
		f, off = c*diagonal+s*off, c*off-s*diagonal
		g, diagonal = s*d[i+1], c*d[i+1]
		c, s, d[i] = givens(f, g)
		f, diagonal = c*off+s*diagonal, c*diagonal-s*off
		if left[2*i], left[2*i+1] = c, s; i+1 < n {
			g, off = s*e[i+1], c*e[i+1]
		}
	}
	d[n], e[n-1] = diagonal, f
}

// zeroShiftSweep is Demmel and Kahan's step. It moves a zero in d to the end, and splits it off.
func zeroShiftSweep(d, e, left, right []float64) {
	n := len(e)
	c, leftC, leftS := 1.0, 1.0, 0.0
	for i := range n {
		var s, r float64
		if c, s, r = givens(d[i]*c, e[i]); i > 0 {
			e[i-1] = leftS * r
		}
		leftC, leftS, d[i] = givens(leftC*r, d[i+1]*s)
		right[2*i], right[2*i+1], left[2*i], left[2*i+1] = c, s, leftC, leftS
	}
	d[n], e[n-1] = d[n]*c*leftC, d[n]*c*leftS
}
