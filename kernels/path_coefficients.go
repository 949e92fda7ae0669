package kernels

import (
	"math"
	"slices"
)

// A coefficientPanel is room for some columns of X, each with its own penalty.
type coefficientPanel struct {
	factors penaltyFactors
	// reduced is in the basis V. dual is the Y of a wide member, whose X is AᵀY.
	reduced, change, dual Matrix[float64]
}

func (p *coefficientPanel) takeRoom(room *arena, order, width int) {
	p.factors.takeRoom(room, order, width)
	p.reduced, p.change, p.dual = room.matrix(order, width), room.matrix(order, width), room.matrix(order, width)
}

// fillCoefficients fills X, given the best penalties if they are wanted.
func (m *pathMember) fillCoefficients(x Matrix[float64], best []int) {
	for first := 0; first < x.Cols; first += m.panelWidth() {
		width := min(m.panelWidth(), x.Cols-first)
		for j := range width {
			m.panel.factors.lambdas[j] = m.plan.Lambdas[m.penaltyOfColumn(first+j, best)]
		}
		m.panel.factors.factor(m, width)
		coefficients := x.Block(0, first, m.features, width)
		m.solvePanel(coefficients, first)
		if m.plan.Intercept {
			m.fillIntercepts(x.Row(m.features)[first:][:width], coefficients, first)
		}
	}
}

func (m *pathMember) penaltyOfColumn(column int, best []int) int {
	switch m.plan.Goal {
	case BestPenalties:
		return best[column]
	case EveryPenalty:
		return column / m.targets
	default:
		return column
	}
}

// repeatColumns sets dst to the columns of [src src …] from first on.
func repeatColumns(team *Team, dst, src Matrix[float64], first int) {
	const fewColumns = 4 // which do not repay a call of Copy
	for at := 0; at < dst.Cols; {
		from := (first + at) % src.Cols
		width := min(src.Cols-from, dst.Cols-at)
		if width < fewColumns {
			width = 1
			copyStrided(dst.Rows, dst.Data[at*dst.ColStride:], dst.RowStride, src.Data[from*src.ColStride:], src.RowStride)
		} else {
			Copy(team, dst.Block(0, at, dst.Rows, width), src.Block(0, from, dst.Rows, width))
		}
		at += width
	}
}

// solvePanel fills the coefficients, which start at a column of X.
func (m *pathMember) solvePanel(x Matrix[float64], first int) {
	basis := m.square(m.basis)
	reduced, dual := m.panel.reduced.Block(0, 0, m.order, x.Cols), m.panel.dual.Block(0, 0, m.order, x.Cols)
	repeatColumns(m.team, reduced, m.projections, first)
	m.panel.factors.solve(reduced)
	if !m.wide {
		dual = x
	}
	Gemm(m.team, 1, basis.T(), reduced, 0, dual)
	if m.plan.Kernel { // nothing was squared, so there is nothing to refine
		m.leaveFrame(x, dual)
		return
	}
	if m.wide {
		Gemm(m.team, 1, m.a.T(), dual, 0, x)
	}
	for range m.refinements(slices.Min(m.panel.factors.lambdas[:x.Cols])) {
		m.refine(x, dual, first)
	}
}

// leaveFrame gives a kernel's X a row for each sample, times the root of its weight.
func (m *pathMember) leaveFrame(x, dual Matrix[float64]) {
	if !m.weighted {
		Copy(m.team, x, dual)
		return
	}
	live := 0
	for i, root := range m.roots {
		row := x.Row(i)
		clear(row)
		if root > 0 {
			Axpy(root, dual.Row(live), row)
			live++
		}
	}
}

// refinements returns the steps that bring the error under a penalty down to about ε·κ.
func (m *pathMember) refinements(lambda float64) int {
	e, above := m.estimate, lambda-m.leastPenalty
	loss := (square(e.Largest) + above) / (square(e.Smallest) + above)
	if loss <= square(m.plan.RefineAbove) {
		return 0
	}
	if m.units.used {
		loss = e.Loss
	}
	steps := math.Log(machineEpsilon[float64]()*math.Sqrt(loss)) / math.Log(m.plan.Contraction*loss)
	return min(max(int(steps), 1), SmallRidgeRefinements)
}

// refine takes one step, by residuals taken on A. If the member is tall, dual is X itself.
func (m *pathMember) refine(x, dual Matrix[float64], first int) {
	basis := m.square(m.basis)
	reduced, change := m.panel.reduced.Block(0, 0, m.order, x.Cols), m.panel.change.Block(0, 0, m.order, x.Cols)
	residuals := change
	if !m.wide {
		residuals = m.long.Block(0, 0, x.Cols, m.a.Rows).T()
	}
	repeatColumns(m.team, residuals, m.b, first)
	Gemm(m.team, -1, m.a, x, 1, residuals)
	if !m.wide {
		Gemm(m.team, 1, m.a.T(), residuals, 0, change)
	}
	MultiplyEntries(reduced, dual, RowMajor(m.panel.factors.lambdas, m.order, x.Cols, 0))
	AddEntries(change, 1, -1, reduced)

	Gemm(m.team, 1, basis, change, 0, reduced)
	m.panel.factors.solve(reduced)
	Gemm(m.team, 1, basis.T(), reduced, 0, change)
	AddEntries(dual, 1, 1, change)
	if m.wide {
		Gemm(m.team, 1, m.a.T(), change, 1, x)
	}
}

// fillIntercepts sets them to mean(B) − mean(A)·X.
func (m *pathMember) fillIntercepts(intercepts []float64, x Matrix[float64], first int) {
	for j := range intercepts {
		intercepts[j] = m.means[m.features+(first+j)%m.targets]
	}
	Gemv(m.team, -1, x.T(), m.means[:m.features], intercepts)
}
