package kernels

import "math"

// diagonals are those of a symmetric tridiagonal matrix: d, and e[i] to the left of d[i].
type diagonals struct{ d, e []float64 }

// least returns the least eigenvalue of T + shift·I from above, to within the relative tolerance.
// It returns 0 unless that is positive.
func (t diagonals) least(shift, tolerance float64) float64 { return t.approach(0, 1, shift, tolerance) }

// greatest returns the greatest from below.
func (t diagonals) greatest(shift, tolerance float64) float64 {
	bound, below := math.Inf(-1), 0.0
	for i := len(t.d) - 1; i >= 0; i-- { // Gershgorin's
		left := math.Abs(t.e[i])
		bound, below = max(bound, t.d[i]+left+below), left
	}
	return t.approach((bound+shift)*(1+0x1p-40), -1, shift, tolerance)
}

// approach is Laguerre's iteration from an x outside the spectrum, which lies in the direction of the sign. With the
// distances δ to the eigenvalues, its step is at most the least δ, and Σδ⁻¹/Σδ⁻² is at least that.
func (t diagonals) approach(x, sign, shift, tolerance float64) (inside float64) {
	const mostSteps = 100
	n := float64(len(t.d))
	for range mostSteps {
		// For each pivot p of sign·(T + (shift − x)·I), slope is −p′/p and bend is p″/p.
		var reciprocal, slope, bend, first, second float64
		for i, diagonal := range t.d {
			coupling := square(t.e[i]) * reciprocal
			pivot := sign*(diagonal+shift-x) - coupling
			if !(pivot > 0) { // rounding has taken x past the eigenvalue, or it began there
				return x
			}
			reciprocal = 1 / pivot
			bend = coupling * (bend - 2*square(slope)) * reciprocal
			slope = (1 + coupling*slope) * reciprocal
			first += slope
			second += square(slope) - bend
		}
		step, reach := n/(first+math.Sqrt((n-1)*max(n*second-square(first), 0))), first/second
		inside, x = x+sign*reach, x+sign*step
		if !(reach-step > tolerance*x) {
			break
		}
	}
	return inside
}
