package kernels

import "math"

// Forming G loses κ². The basis of the unit-free form is nearly orthonormal all the same, so the Gram matrix can be formed
// again in it, as in CholeskyQR2, and that loses only κ. So does the reduction, when λ₀ is the geometric mean of the ends.

// sharpen reduces a member afresh in that way, and reports whether it could.
func (m *pathMember) sharpen() bool {
	e := m.estimate
	low := max(square(e.Smallest), m.leastPenalty)
	if m.plan.Kernel || !(low*square(m.plan.MostUnitLoss) > min(m.mostPenalty, e.LargestSquare)) || !m.worthMending() {
		return false
	}
	if !m.wide { // whose G has been overwritten
		m.fillGram()
	}
	if !m.freeOfUnits(low) || !(m.units.squares <= m.plan.MostMended) || !m.formGramAgain() {
		return false
	}
	solveForLower(m.team, m.basis, m.units.inverse)
	gramOfLower(m.team, m.units.inverse, m.gram)
	m.units.sharpened, m.mended, e.Probed = true, true, 0
	m.reduce()
	m.measureUnitFreeLoss()
	return true
}

// formGramAgain leaves in basis the Cholesky factor of L⁻¹(G + λ₀I)·L⁻ᵀ, as found from A itself.
func (m *pathMember) formGramAgain() bool {
	short := m.short()
	if m.transformed == nil {
		long := max(m.samples, m.features)
		m.transformed = m.workspace.borrow(m.fullOrder() * PaddedStride[float64](long))
	}
	if m.transformed == nil {
		return false
	}
	y := RowMajor(m.transformed[0], short.Rows, short.Cols, PaddedStride[float64](short.Cols))
	lowerTimes(m.team, m.units.inverse, short, y)
	Copy(m.team, m.basis, m.gram)
	Syrk(m.team, Lower, 1, y, m.units.anchor, m.basis)
	if m.wide && m.plan.Intercept {
		q, image := m.axis(), m.taus[:m.order]
		clear(image)
		Gemv(m.team, 1, m.units.inverse, q, image)
		active.f64.addOuter(m.lift, image, image, m.basis)
	}
	return Cholesky(m.team, m.basis)
}

// sharpenedLoss returns that of the scores, given the ratio of σₙ² + λ₀ to σₙ² + λ for the least penalty.
func (f *unitFreeForm) sharpenedLoss(fall float64) float64 {
	return max(math.Sqrt(f.squares*fall), fall, f.lossAbove)
}
