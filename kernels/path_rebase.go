package kernels

import "math"

// A tall member's residuals err by ε·κ·|b|, which is much beside those of a close fit. For any X₀ they are
// also those of B − A·X₀, with the projections Vᵀ(Aᵀ(B − A·X₀) − λ·X₀). Then only what X₀ leaves of B counts.

// A baseline is room for scoring in that way.
type baseline struct {
	rest        Matrix[float64] // (B − A·X₀)ᵀ
	projections Matrix[float64] // VᵀAᵀ times that
	x, reduced  Matrix[float64] // X₀ and VᵀX₀
	used        bool
}

func (b *baseline) takeRoom(room *arena, s *pathSolver, targets int) {
	b.rest = room.matrix(targets, s.samples)
	for _, coefficients := range [...]*Matrix[float64]{&b.projections, &b.x, &b.reduced} {
		*coefficients = room.matrix(s.features, targets)
	}
}

// fitsTooClosely reports whether the scores of some target have lost digits in that way.
func (m *pathMember) fitsTooClosely() bool {
	const leastCondition, leastCloseness, mostLoss = 8, 8, 1 << 16
	condition := math.Sqrt(m.estimate.Loss)
	if m.units.sharpened {
		condition = m.estimate.Loss
	}
	if condition < leastCondition {
		return false
	}
	mostCloseness := max(leastCloseness, mostLoss/condition) // of |b| to |r|
	for j, left := range m.leastSquares {
		if target := m.b.column(j); Dot(target, target) > square(mostCloseness)*left {
			return true
		}
	}
	return false
}

// rebase fills the baseline from the solution under the least penalty, and reports whether it had the room.
func (m *pathMember) rebase() bool {
	b := &m.baseline
	if b.rest.Data == nil && !m.takeExtraRoom(func(room *arena) { b.takeRoom(room, m.pathSolver, m.targets) }) {
		return false
	}
	m.findBaseline()
	b.rest.Cols = m.a.Rows
	Copy(m.team, b.rest, m.b.T())
	m.subtractBaseline(b)
	return true
}

// findBaseline sets X₀ = V(T + λI)⁻¹VᵀAᵀB for the least λ.
func (m *pathMember) findBaseline() {
	b := &m.baseline
	factors, width := &m.panel.factors, m.panelWidth()
	fillVector(factors.lambdas, m.leastPenalty)
	factors.factor(m, width)
	Copy(m.team, b.reduced, m.projections)
	for first := 0; first < m.targets; first += width {
		factors.solve(&b.reduced, first, min(width, m.targets-first))
	}
	multiplyTransposed(m.team, 1, &m.basis, &b.reduced, 0, &b.x)
}

// subtractBaseline takes A·X₀ from the targets that rest holds, and forms the projections and VᵀX₀.
func (m *pathMember) subtractBaseline(b *baseline) {
	multiplyTransposed(m.team, -1, &b.x, new(m.a.T()), 1, &b.rest)
	gradient := &b.reduced // whose room is free until the last step
	multiplyTransposed(m.team, 1, &m.a, new(b.rest.T()), 0, gradient)
	multiply(m.team, 1, &m.basis, gradient, 0, &b.projections)
	multiply(m.team, 1, &m.basis, &b.x, 0, &b.reduced)
}
