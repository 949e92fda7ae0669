package kernels

import "math"

// A member that the caller will refuse is best given up early, since its reduction is half of an eigendecomposition.

// passesScreen reports whether a Cholesky factor, where that is cheap and may tell, leaves any hope for a member.
// Its data were rounded by so many times their size.
func (m *pathMember) passesScreen(rounding float64) bool {
	const leastOrder = 64
	e, mostLoss := m.estimate, m.plan.MostLoss
	if m.plan.Kernel && e.LargestSquare > m.plan.EvenSquares*e.LeastSquare {
		return false
	}
	if !m.wide {
		mostLoss = max(mostLoss, m.plan.MostMended)
	}
	shift, mostNegative := m.leastPenalty-e.LargestSquare/mostLoss, 0.0
	if m.plan.Kernel {
		mostNegative = rounding * e.Squares
	}
	if m.order < leastOrder || shift >= mostNegative {
		return true
	}
	Copy(m.team, m.basis, m.gram)
	for i := range m.order {
		*m.basis.At(i, i) += shift
	}
	return Cholesky(m.team, m.basis)
}

// losesToUnits reports whether a wide member loses much, and has rows or columns that an SVD would scale.
func (m *pathMember) losesToUnits() bool {
	e := m.estimate
	if !m.wide || m.plan.Kernel || e.Loss <= m.plan.MostUnevenLoss || e.Loss > m.plan.MostLoss {
		return false
	}
	squares := m.spare[:m.features]
	if m.a.ColStride == 1 {
		SquaresInColumns(m.team, squares, m.a)
	} else {
		SquaresInRows(squares, m.a.T())
	}
	least, most := math.Inf(1), 0.0
	for _, sum := range squares {
		if sum > 0 {
			least, most = min(least, sum+m.leastPenalty), max(most, sum+m.leastPenalty)
		}
	}
	return most > m.plan.EvenSquares*least || e.LargestSquare > m.plan.EvenSquares*e.LeastSquare
}
