package kernels

import "math"

// Uneven units would cost the reduction of G its digits, but not its Cholesky factor. With L·Lᵀ = G + λ₀I for one
// penalty λ₀, the reduction L⁻¹L⁻ᵀ = Q·T·Qᵀ gives V = L⁻ᵀQ, and Vᵀ(G + λI)·V = I + (λ − λ₀)·T.

// A unitFreeForm holds what such a member needs.
type unitFreeForm struct {
	// sharpened says that L is as accurate as a QR factorisation would make it.
	used, sharpened bool
	anchor          float64         // λ₀
	inverse         Matrix[float64] // L⁻¹
	// lengths are those of the columns under that penalty, D, and squares is |L⁻¹D|_F².
	lengths []float64
	squares float64
	// lossAbove is that of the reduction, under the greatest penalty.
	lossAbove float64
}

func (m *pathMember) hasUnevenUnits() bool {
	const evenSquares = 1 << 10
	return m.estimate.LargestSquare > evenSquares*m.estimate.LeastSquare
}

// freeOfUnits replaces G by L⁻¹L⁻ᵀ, and reports whether it could. low is a guess at σₙ² plus the least penalty.
func (m *pathMember) freeOfUnits(low float64) bool {
	n, gram, e, form := m.order, m.gram, m.estimate, &m.units
	if e.Largest == 0 {
		e.Largest = math.Sqrt(m.largestOfGram() + m.leastPenalty)
	}

	// A penalty loses the ratio of σₙ² + λ to σₙ² + λ₀, either way up. So λ₀ lies in the middle.
	high := low + min(m.mostPenalty-m.leastPenalty, e.LargestSquare)
	form.used, form.anchor = true, m.leastPenalty+(math.Sqrt(low)*math.Sqrt(high)-low)

	lengths := form.lengths[:n]
	e.Stretch = 1
	for j := range lengths {
		squares := gram.At(j, j)
		if m.plan.Intercept && !m.wide && *squares > 0 { // a constant has no rounding to set against its offset
			e.Stretch = max(e.Stretch, math.Sqrt(1+square(m.norm*m.means[j])/(*squares+m.leastPenalty)))
		}
		*squares += form.anchor
		lengths[j] = math.Sqrt(*squares)
	}
	if !Cholesky(m.team, gram) {
		return false
	}
	SetIdentity(m.team, form.inverse)
	solveForLower(m.team, gram, form.inverse)
	form.squares = 0
	for i := range n {
		for j, entry := range form.inverse.Row(i)[:i+1] {
			form.squares += square(entry * lengths[j])
		}
	}
	gramOfLower(m.team, form.inverse, gram)
	return true
}

// largestOfGram estimates the greatest eigenvalue of G from below, by power iteration.
func (m *pathMember) largestOfGram() (largest float64) {
	const rounds = 4
	x, image := m.spare[:m.order], m.spare[m.order:][:m.order]
	startIteration(x)
	for range rounds {
		clear(image)
		Symv(m.team, Lower, 1, m.gram, x, image)
		largest = normalizeVector(image)
		x, image = image, x
	}
	return max(largest, m.estimate.LargestSquare-m.leastPenalty)
}

// measureUnitFreeLoss is measureLoss for such a member. The greatest eigenvalue of its T is 1/(σₙ² + λ₀).
func (m *pathMember) measureUnitFreeLoss() {
	const tolerance = 0x1p-44
	e, form := m.estimate, &m.units
	anchored := 1 / m.tridiagonal().greatest(0, tolerance)
	below, above := form.anchor-m.leastPenalty, m.mostPenalty-form.anchor
	e.Loss = math.Inf(1)
	if !(anchored > below) {
		return
	}
	form.lossAbove = (1 + above/anchored) / (1 + above/(square(e.Largest)+below))
	e.Smallest = math.Sqrt(anchored - below)
	if !m.wide {
		e.UnitSmallest = e.Smallest / math.Sqrt(form.squares*anchored)
	}
	e.Loss = m.unitFreeLoss(m.leastPenalty)
	if form.sharpened {
		e.Loss = form.sharpenedLoss(anchored / (anchored - below))
	}
}

// unitFreeLoss bounds that of a solve under a penalty.
func (m *pathMember) unitFreeLoss(lambda float64) float64 {
	form, unpenalised := &m.units, square(m.estimate.Smallest)-m.leastPenalty
	fall := (unpenalised + form.anchor) / (square(m.estimate.Smallest) + (lambda - m.leastPenalty))
	return max(form.squares*max(fall, 1), form.lossAbove)
}
