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

// setSize cuts its matrices.
func (p *coefficientPanel) setSize(order, width int) {
	p.reduced.Rows, p.change.Rows, p.dual.Rows = order, order, order
	p.reduced.Cols, p.change.Cols, p.dual.Cols = width, width, width
}

// project fills the projections, and Z if it is whole.
func (m *pathMember) project() {
	m.projections.Rows = m.order
	switch {
	case m.wide:
		m.z = m.basis
		multiply(m.team, 1, &m.z, &m.b, 0, &m.projections)
	case m.keepsZ:
		m.z = RowMajor(m.long.Data, m.order, m.a.Rows, m.long.RowStride)
		multiply(m.team, 1, &m.basis, new(m.a.T()), 0, &m.z)
		multiply(m.team, 1, &m.z, &m.b, 0, &m.projections)
	default:
		multiplyTransposed(m.team, 1, &m.a, &m.b, 0, &m.crossed)
		multiply(m.team, 1, &m.basis, &m.crossed, 0, &m.projections)
	}
}

// fillCoefficients fills X, given the best penalties if they are wanted.
func (m *pathMember) fillCoefficients(x *Matrix[float64], best []int) {
	for first := 0; first < x.Cols; first += m.panelWidth() {
		width := min(m.panelWidth(), x.Cols-first)
		for j := range width {
			m.panel.factors.lambdas[j] = m.plan.Lambdas[m.penaltyOfColumn(first+j, best)]
		}
		if m.mended {
			m.skipLossy(m.panel.factors.lambdas[:width])
		}
		m.panel.setSize(m.order, width)
		m.panel.factors.factor(m, width)
		coefficients := RowMajor(x.Data[first:], m.features, width, x.RowStride)
		m.solvePanel(&coefficients, first)
		if m.plan.Intercept {
			m.fillIntercepts(x.Data[m.features*x.RowStride+first:][:width], &coefficients, first)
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
func repeatColumns(team *Team, dst, src *Matrix[float64], first int) {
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
func (m *pathMember) solvePanel(x *Matrix[float64], first int) {
	reduced, dual := &m.panel.reduced, &m.panel.dual
	repeatColumns(m.team, reduced, &m.projections, first)
	m.panel.factors.solve(reduced, 0, x.Cols)
	if !m.wide {
		dual = x
	}
	multiplyTransposed(m.team, 1, &m.basis, reduced, 0, dual)
	if m.plan.Kernel { // nothing was squared, so there is nothing to refine
		m.leaveFrame(x, dual)
		return
	}
	if m.wide {
		multiplyTransposed(m.team, 1, &m.a, dual, 0, x)
	}
	for range m.refinements(slices.Min(m.panel.factors.lambdas[:x.Cols])) {
		m.refine(x, dual, first)
	}
}

// leaveFrame gives a kernel's X a row for each sample, times the root of its weight.
func (m *pathMember) leaveFrame(x, dual *Matrix[float64]) {
	if m.plan.Intercept { // which would make up for the rounding along q, times the offsets of K
		q, along := m.axis(), m.panel.change.Row(0)
		clear(along)
		active.f64.addRows(1, *dual, q, along)
		active.f64.addOuter(-1, q, along, *dual)
	}
	if !m.weighted {
		Copy(m.team, *x, *dual)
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

// lossUnder returns that of a solve under a penalty.
func (m *pathMember) lossUnder(lambda float64) float64 {
	if m.units.used && !m.wide {
		return m.unitFreeLoss(lambda)
	}
	return m.estimate.SquaredCondition(lambda - m.leastPenalty)
}

// refinements returns the steps that bring the error under a penalty down to about ε·κ, and notes its loss.
func (m *pathMember) refinements(lambda float64) int {
	loss := m.lossUnder(lambda)
	m.estimate.CoefficientLoss = max(m.estimate.CoefficientLoss, loss)
	reducedWell := !m.units.used || m.units.lossAbove <= m.plan.RefineAbove
	if reducedWell && m.estimate.SquaredCondition(lambda-m.leastPenalty) <= square(m.plan.RefineAbove) {
		return 0
	}
	steps := math.Log(machineEpsilon[float64]()*math.Sqrt(loss)) / math.Log(m.plan.Contraction*loss)
	return min(max(int(steps), 1), SmallRidgeRefinements)
}

// refine takes one step, by residuals taken on A. If the member is tall, dual is X itself.
func (m *pathMember) refine(x, dual *Matrix[float64], first int) {
	block, reduced, change := &active.f64.block, &m.panel.reduced, &m.panel.change
	n, width, stride := m.order, x.Cols, change.RowStride
	if m.wide {
		repeatColumns(m.team, change, &m.b, first)
		multiply(m.team, -1, &m.a, x, 1, change)
	} else {
		residuals := RowMajor(m.long.Data, width, m.a.Rows, m.long.RowStride) // transposed
		repeatColumns(m.team, new(residuals.T()), &m.b, first)
		multiplyTransposed(m.team, -1, x, new(m.a.T()), 1, &residuals)
		multiplyTransposed(m.team, 1, &m.a, new(residuals.T()), 0, change)
	}
	block.multiply(n, width, &dual.Data[0], dual.RowStride, &reduced.Data[0], stride, &m.panel.factors.lambdas[0], 0)
	block.combine(n, width, &reduced.Data[0], stride, &change.Data[0], stride, -1, 1)

	m.solveGram(change)
	block.combine(n, width, &change.Data[0], stride, &dual.Data[0], dual.RowStride, 1, 1)
	if m.wide {
		multiplyTransposed(m.team, 1, &m.a, change, 1, x)
	}
}

// solveGram overwrites each column of a panel with (G + λI)⁻¹ times it.
func (m *pathMember) solveGram(columns *Matrix[float64]) {
	reduced := &m.panel.reduced
	multiply(m.team, 1, &m.basis, columns, 0, reduced)
	m.panel.factors.solve(reduced, 0, columns.Cols)
	multiplyTransposed(m.team, 1, &m.basis, reduced, 0, columns)
}

// fillIntercepts sets them to mean(B) − mean(A)·X.
func (m *pathMember) fillIntercepts(intercepts []float64, x *Matrix[float64], first int) {
	for j := range intercepts {
		intercepts[j] = m.means[m.features+(first+j)%m.targets]
	}
	active.f64.axpys(x.Rows, x.Cols, &x.Data[0], x.RowStride, &m.means[0], -1, &intercepts[0])
}
