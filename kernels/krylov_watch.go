package kernels

import "math"

// A KrylovForecast says how far an iteration has come, and how far it is likely to go.
type KrylovForecast struct {
	// Size and Needed count vectors of the basis.
	Size, Needed int
	// Fall is about σ₁/σₖ. It is likely to be too low while Size is not well beyond k.
	Fall float64
}

// A krylovWatch judges convergence, mostly from the band H itself, since its eigenvectors cost as much as many steps.
// All values are those of a G with a trace of 1.
type krylovWatch struct {
	k, n    int
	plan    KrylovPlan
	epsilon float64 // of the arithmetic
	due     int     // the size at which to look next

	// largest is the greatest entry of H's diagonal, and captured their sum, as far as column seen.
	largest, captured float64
	seen              int
	// predicted is the size that the spectrum last called for.
	predicted float64

	shifted shiftedBand
	// last is the k-th Ritz value, which only rises, and settled says that it has ceased to.
	last    float64
	settled bool
}

func newKrylovWatch(k, n int, plan KrylovPlan, epsilon float64) *krylovWatch {
	const fewestSteps = 2
	return &krylovWatch{k: k, n: n, plan: plan, epsilon: epsilon, due: fewestSteps * plan.Width}
}

func (w *krylovWatch) isDue(size int) bool { return size >= w.due }

// look returns a forecast whose Needed is its Size if the k-th vector seems to have converged.
func (w *krylovWatch) look(h *blockBand, outflow *blockTriangle) KrylovForecast {
	size, width := h.order(), h.width
	for ; w.seen < size; w.seen++ {
		entry := h.columns[w.seen][0]
		w.largest, w.captured = max(w.largest, entry), w.captured+entry
	}
	// The eigenvalues that are not yet found lie up to about twice the last entries of the diagonal.
	level := max(h.meanDiagonal(size), w.floor())
	w.predicted = w.sizeForSpectrum(h, level)
	needed := w.predicted
	if size > w.k {
		needed = w.sizeForResidual(h, outflow)
	}
	fall := math.Sqrt(w.largest / max(w.last, level))
	if w.settled {
		fall = math.Sqrt(w.largest / w.last)
	}
	forecast := KrylovForecast{Size: size, Needed: int(math.Ceil(min(needed, float64(2*w.n)))), Fall: fall}
	w.due = size + min((forecast.Needed-size)/2, max(size/3, width))
	return forecast
}

// floor returns the value below which any is as good as zero.
func (w *krylovWatch) floor() float64 {
	least := w.epsilon * max(w.largest, 1/float64(w.n))
	if w.plan.Squared {
		return least
	}
	return w.epsilon * least
}

// sizeForSpectrum predicts from how the eigenvalues lie. The constants are fitted to power laws, exponentials and random matrices.
func (w *krylovWatch) sizeForSpectrum(h *blockBand, level float64) float64 {
	k, width, size := float64(w.k), float64(h.width), float64(h.order())
	digits := math.Sqrt(math.Log(8*w.plan.Rounding) / math.Log(8*epsilon))
	crowding, growth := w.estimateCrowding(h, level)
	ifSmooth := k + 8*digits*math.Sqrt(width*(crowding+growth*max(k-size, 0)))
	flatness := min(crowding/(float64(w.n)-size), 1)
	ifSmooth += 4 * k * square(flatness)
	ifRandom := k + digits*(2*k+11*math.Cbrt(float64(w.n)*width*width)) // whose values thin out towards the top
	return max(min(ifSmooth, ifRandom), size+max((size-k)/3, width))
}

// estimateCrowding finds how many eigenvalues lie within a factor of e of those that the iteration has reached, and how
// that grows with the size. It is constant if they fall exponentially, and in proportion under a power law.
func (w *krylovWatch) estimateCrowding(h *blockBand, level float64) (crowding, growth float64) {
	size, half := h.order(), roundUp(h.order()/2, h.width)
	rest, earlierLevel := 1-w.captured, max(h.meanDiagonal(half), level)
	if noise := 16 * w.epsilon; rest < noise { // so the trace says no more, but the diagonal's own fall does
		return min(float64(size-half)/math.Log(earlierLevel/level), noise/level), 0
	}
	earlierRest := rest
	for j := half; j < size; j++ {
		earlierRest += h.columns[j][0]
	}
	crowding = rest / level
	growth = (crowding - earlierRest/earlierLevel) / float64(size-half)
	return crowding, min(max(growth, 0), 1)
}

// These are residuals over their values: that of a vector which has not begun to converge, and of one whose value is found.
const unconverged, converging = 0.1, 1e-3

// sizeForResidual lowers that prediction, where the k-th vector has begun to converge.
func (w *krylovWatch) sizeForResidual(h *blockBand, outflow *blockTriangle) float64 {
	size, width, needed := float64(h.order()), h.width, w.predicted
	if !w.settled {
		lower := max(w.last, w.floor())
		w.last = w.shifted.locate(h, w.k, lower, max(w.captured/float64(w.k), lower))
	}
	var end [WidestKrylovBlock]float64
	w.shifted.endOfVector(h, w.last, end[:width])
	residual := outflow.stretch(RowMajor(end[:], width, 1, 1))
	tolerance := w.tolerance(w.largest, w.last, w.last)
	w.settled = !(residual > max(tolerance, converging*w.last))
	if !(residual > tolerance) {
		return size
	}

	// Its digits grow as the square of the vectors beyond k.
	if w.settled {
		share := math.Log(residual/w.last/unconverged) / math.Log(tolerance/w.last/unconverged)
		needed = float64(w.k) + (size-float64(w.k))/math.Sqrt(share)
	}

	// Beyond the interval that holds the other values, it gains at least as a Chebyshev polynomial does.
	centre, radius := h.meanDiagonal(h.order()), 0.0
	for j := range width {
		radius += 2 * outflow[j][j] / float64(width)
	}
	if w.last > centre+radius {
		steps := math.Log(residual/tolerance) / math.Acosh((w.last-centre)/radius)
		needed = min(needed, size+steps*float64(width))
	}
	return max(needed, size+1)
}

// tolerance returns the length that G·v − θ·v may have, given the first and the k-th eigenvalue.
func (w *krylovWatch) tolerance(first, last, theta float64) float64 {
	const clearOfNoise, fewestDigits = 64, 1e-3
	mostTightening := 8.0 // since the lesser triplets have no digit to spare
	if w.plan.Squared && last > clearOfNoise*w.epsilon*first {
		mostTightening = 64
	}
	share := 8 * w.epsilon / min(math.Sqrt(first/last), mostTightening)
	if w.plan.Squared {
		return max(share*first, w.plan.Rounding*last/8)
	}

	// A triplet's residual is that of its eigenvector over σ.
	largest, sigma := math.Sqrt(first), math.Sqrt(theta)
	arithmetic := max(min(share*largest, fewestDigits*sigma), w.epsilon/2*largest)
	data := w.plan.Rounding * math.Sqrt(last)
	if last < square(w.plan.Rounding)*first { // so the last values are those of the data's own rounding
		data = w.plan.Rounding * largest / math.Sqrt(float64(w.n))
	}
	return sigma * max(arithmetic, data)
}

// excess returns the worst ratio of a pair's residual to its tolerance.
func (w *krylovWatch) excess(ritz ritzPairs) (worst float64) {
	const slack = 2 // since the estimate that called for this check was of the same tolerance
	first, last := ritz.squares[0], ritz.squares[w.k-1]
	for j, residual := range ritz.residuals {
		if residual != 0 {
			worst = max(worst, residual/max(slack*w.tolerance(first, last, ritz.squares[j]), ritz.noise))
		}
	}
	return worst
}

// putOff corrects a forecast whose pairs have not converged. The next costly check must wait.
func (w *krylovWatch) putOff(forecast KrylovForecast, ritz ritzPairs) KrylovForecast {
	const nearMiss = 100
	wait := forecast.Size / 8
	if w.excess(ritz) <= nearMiss {
		wait /= 4
	}
	w.due, w.settled = forecast.Size+wait, false
	forecast.Needed = w.due
	if last := w.k - 1; ritz.residuals[last] > converging*ritz.squares[last] { // so H had lost that value
		forecast.Needed = max(w.due, int(w.predicted))
	}
	return forecast
}
