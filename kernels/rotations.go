package kernels

import "math"

// QR iteration solves the leaves of divide and conquer. Their vectors are the rows of a
// strip, stripCols square, on which one micro-kernel applies a whole sweep of rotations.

const (
	epsilon   = 0x1p-52
	stripSize = stripCols * stripCols
)

// givens returns the rotation with c·f + s·g = r and c·g − s·f = 0, for numbers
// that are not much above 1.
func givens(f, g float64) (c, s, r float64) {
	squares := f*f + g*g
	if squares < 0x1p-900 {
		return tinyGivens(f, g)
	}
	r = math.Sqrt(squares)
	return f / r, g / r, r
}

func tinyGivens(f, g float64) (c, s, r float64) {
	if g == 0 {
		return 1, 0, f
	}
	c, s, r = givens(f*0x1p800, g*0x1p800)
	return c, s, r * 0x1p-800
}

// rotatePair sets (x, y) to (c·x + s·y, c·y − s·x).
func rotatePair[T Float](x, y []T, c, s float64) {
	y = y[:len(x)]
	for i := range x {
		u, v := float64(x[i]), float64(y[i])
		x[i], y[i] = T(c*u+s*v), T(c*v-s*u)
	}
}

// A strip gathers the rotations of one side of a leaf.
type strip struct {
	vectors Matrix[float64] // by rows
	pairs   []float64       // room for the (c, s) of one sweep
}

// stripRoom is the memory that a strip takes.
const stripRoom = stripSize + 2*stripCols

// newStrip starts from the n×n identity.
func newStrip(room []float64, n int) strip {
	clear(room[:stripSize])
	for i := range n {
		room[i*(stripCols+1)] = 1
	}
	return strip{RowMajor(room, n, n, stripCols), room[stripSize:stripRoom]}
}

// rotate applies the pairs to the vectors (i, i+1) for lo ≤ i < hi.
func (s *strip) rotate(lo, hi int) {
	polish(s.pairs[:2*(hi-lo)])
	active.f64.rotate(hi-lo, &s.pairs[0], s.vectors.At(lo, 0))
}

// polish takes a Newton step towards c² + s² = 1. When r is near a power of two
// its square root always rounds one way, and the vectors' lengths would drift.
func polish(pairs []float64) {
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		c, s := pairs[0], pairs[1]
		step := math.FMA(-s, s, math.FMA(-c, c, 1)) / 2
		pairs[0], pairs[1] = c+c*step, s+s*step
	}
}

// iterateTridiagonal overwrites the diagonal d with the eigenvalues, and reports whether they converged.
// The tolerance is that of [iterate], unless float64 cannot reach it.
func iterateTridiagonal(d, e []float64, tolerance float64, vectors *strip) bool {
	return iterate(d, e, max(epsilon, tolerance), func(lo, hi int, _ float64) {
		tridiagonalSweep(d[lo:hi+1], e[lo:hi], vectors.pairs)
		vectors.rotate(lo, hi)
	})
}

// iterateBidiagonal overwrites the diagonal d with the singular values, up to their signs. If e is
// as long as d, the matrix has one more column than rows, and the last right vector is its null vector.
func iterateBidiagonal(d, e []float64, tolerance float64, left, right *strip) bool {
	if n := len(d); len(e) == n {
		// Rotating neighbouring columns clears the last, and leaves the transpose of a square problem.
		for i := range n {
			var c, s float64
			c, s, d[i] = givens(d[i], e[i])
			right.pairs[2*i], right.pairs[2*i+1] = c, s
			if i+1 < n {
				e[i], d[i+1] = s*d[i+1], c*d[i+1]
			}
		}
		right.rotate(0, n)
		e, left, right = e[:n-1], right, left
	}
	// The shift is good to a few ulp, and cannot be counted on to shrink e below that.
	return iterate(d, e, max(4*epsilon, tolerance), func(lo, hi int, negligible float64) {
		sweep := bidiagonalSweep
		for i := lo; i <= hi; i++ {
			if math.Abs(d[i]) <= negligible/4 {
				d[i], sweep = 0, zeroShiftSweep
			}
		}
		sweep(d[lo:hi+1], e[lo:hi], left.pairs, right.pairs)
		left.rotate(lo, hi)
		right.rotate(lo, hi)
	})
}

// iterate sweeps the last unreduced block [lo, hi] of a matrix with the diagonals
// d and e until all of e is negligible, which is tolerance times the largest entry.
func iterate(d, e []float64, tolerance float64, sweep func(lo, hi int, negligible float64)) (converged bool) {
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
		budget--
		if budget < 0 {
			return false
		}
		sweep(lo, hi, negligible)
	}
	return true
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
		c, s, r = givens(g, s*off)
		if i > 0 {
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
		right[2*i], right[2*i+1] = c, s
		if i > 0 {
			e[i-1] = r
		}
		f, off = c*diagonal+s*off, c*off-s*diagonal
		g, diagonal = s*d[i+1], c*d[i+1]
		c, s, d[i] = givens(f, g)
		f, diagonal = c*off+s*diagonal, c*diagonal-s*off
		left[2*i], left[2*i+1] = c, s
		if i+1 < n {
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
		c, s, r = givens(d[i]*c, e[i])
		if i > 0 {
			e[i-1] = leftS * r
		}
		leftC, leftS, d[i] = givens(leftC*r, d[i+1]*s)
		right[2*i], right[2*i+1] = c, s
		left[2*i], left[2*i+1] = leftC, leftS
	}
	d[n], e[n-1] = d[n]*c*leftC, d[n]*c*leftS
}
