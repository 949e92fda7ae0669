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
	if m.order < leastOrder {
		return true
	}
	largest, mostNegative := e.LargestSquare, 0.0
	switch {
	case m.plan.Kernel:
		mostNegative = rounding * e.Squares
	case !m.wide:
		mostLoss = max(mostLoss, m.plan.MostMended)
	case m.plan.Goal != BestPenalties: // whether it is worth mending then depends on its σₙ
	case e.Squares > m.plan.MostUnevenLoss*m.leastPenalty && m.isWideAndUneven():
		largest, mostLoss = m.largestOfGram(), m.plan.MostUnevenLoss
	}
	shift := m.leastPenalty - largest/mostLoss
	if shift >= mostNegative {
		return true
	}
	Copy(m.team, m.basis, m.gram)
	for i := range m.order {
		*m.basis.At(i, i) += shift
	}
	return Cholesky(m.team, m.basis)
}

// isWideAndUneven reports whether a member is wide, with rows or columns that an SVD would scale.
func (m *pathMember) isWideAndUneven() bool {
	if !m.wide || m.plan.Kernel {
		return false
	}
	if e := m.estimate; e.LargestSquare > m.plan.EvenSquares*e.LeastSquare {
		return true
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
	return most > m.plan.EvenSquares*least
}
