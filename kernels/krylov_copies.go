package kernels

import "math"

// mayHideCopies reports whether a value above the last fills a whole block, which is as many copies as the
// iteration is sure to find. No check of the residuals would show that the last has taken the place of one more.
func (w *krylovWatch) mayHideCopies(squares []float64) bool {
	value := func(j int) float64 {
		if w.plan.Squared {
			return squares[j]
		}
		return math.Sqrt(squares[j])
	}
	width, rounding := w.plan.Width, 8*w.epsilon*value(0)
	noise := 8 * rounding
	for j := width - 1; j < w.k; j++ {
		same := value(j-width+1)-value(j) <= w.spreadOfCopies(value(0), value(j))
		if same && value(j) > noise && value(j)-value(w.k-1) > rounding {
			return true
		}
	}
	return false
}

// spreadOfCopies bounds how far apart they may lie and still not be told apart, given the first value and theirs.
func (w *krylovWatch) spreadOfCopies(first, value float64) float64 {
	const nearNoise = 1.0 / 4 // of a value, so that those which merely fall into the noise do not count
	scale := first
	if w.epsilon > epsilon { // so the decomposition of H adds nothing
		scale = max(value, first/8)
	}
	spread := max(128*w.epsilon*scale, 16*w.plan.Rounding*value) // coarse data have a looser tolerance
	return min(spread, nearNoise*value)
}
