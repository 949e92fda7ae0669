package kernels

import (
	"math"
	"slices"
)

// A sample that is alone in some way, such as the only one with its level of a category, has a leverage near 1. Its divisor
// then cancels, and magnifies the loss. But the column eᵢ of I is a target that fits closely, so a baseline serves it:
//
//	(I − H)·eᵢ = ρ − A·V·w, where ρ = eᵢ − A·x₀ and w = S·Vᵀ(Aᵀρ − λ·x₀)
//
// Entry i of that is the divisor, and its product with B is the residual. Both are small from the start.

// mostLoneAtOnce is the width of a lonePanel.
const mostLoneAtOnce = 64

// A lonePanel is room for scoring some such samples, with a column for each.
type lonePanel struct {
	baseline
	factors penaltyFactors
	z, w    Matrix[float64]
	// along is Bᵀρ.
	along, residuals Matrix[float64]
	inverses         []float64
}

func (p *lonePanel) takeRoom(room *arena, s *pathSolver) {
	n, width := s.features, min(s.features+1, mostLoneAtOnce)
	p.baseline.takeRoom(room, s, width)
	p.factors.takeRoom(room, n, width)
	p.z, p.w = room.matrix(n, width), room.matrix(n, width)
	p.along, p.residuals = room.matrix(s.targets, width), room.matrix(s.targets, width)
	p.inverses = room.vector(width)
}

func (p *lonePanel) setWidth(width int) {
	p.rest.Rows, p.inverses = width, p.inverses[:width]
	for _, columns := range [...]*Matrix[float64]{&p.projections, &p.x, &p.reduced, &p.z, &p.w, &p.along, &p.residuals} {
		columns.Cols = width
	}
}

// findLoneSamples lists those that the tiles would score too badly, unless one is beyond help, and reports whether it has.
func (m *pathMember) findLoneSamples() bool {
	const margin = 4
	e, inverses := m.estimate, m.leastInverses[:m.a.Rows]
	e.LeastDivisor = 1 / math.Abs(largestMagnitude(inverses))
	if e.KeepsDivisors(m.plan.MostCancelled) || !(e.LeastDivisor*m.plan.MostCancelled >= 1) {
		return false
	}
	if m.lone.w.Data == nil && !m.takeExtraRoom(func(room *arena) { m.lone.takeRoom(room, m.pathSolver) }) {
		return false
	}
	least := min(SafeDivisor, margin*e.leverageLoss()/m.plan.MostCancelled)
	e.LeastDivisor = least
	for i, inverse := range inverses {
		if math.Abs(inverse)*least > 1 {
			m.loneSamples = append(m.loneSamples, i)
		}
	}
	return true
}

// leaveOutLone clears their inverses in the band that starts at a sample, so that they add no leave-one-out error.
func (m *pathMember) leaveOutLone(inverses *Matrix[float64], first, width int) {
	lo, _ := slices.BinarySearch(m.loneSamples, first)
	hi, _ := slices.BinarySearch(m.loneSamples, first+width)
	for _, i := range m.loneSamples[lo:hi] {
		for l := range inverses.Rows {
			*inverses.At(l, i-first) = 0
		}
	}
}

// scoreLoneSamples adds their errors to those of the others.
func (m *pathMember) scoreLoneSamples(leaveOneOut []float64) {
	p := &m.lone
	for samples := range slices.Chunk(m.loneSamples, min(m.features+1, mostLoneAtOnce)) {
		m.fitLoneSamples(samples)
		multiplyTransposed(m.team, 1, &m.b, new(p.rest.T()), 0, &p.along)
		for l, lambda := range m.plan.Lambdas {
			m.solveLoneSamples(samples, lambda)
			if l == m.leastIndex {
				m.noteLoneLoss()
			}
			for j := range m.targets {
				misses := p.residuals.Row(j)
				for at, inverse := range p.inverses {
					misses[at] *= inverse
				}
				leaveOneOut[l*m.targets+j] += Dot(misses, misses) / float64(m.samples)
			}
		}
	}
}

// fitLoneSamples fills the panel's z and its baseline. One step of refinement takes the noise along null directions from x₀.
func (m *pathMember) fitLoneSamples(samples []int) {
	p := &m.lone
	p.setWidth(len(samples))
	for at, i := range samples {
		copyStrided(m.features, p.w.Data[at:], p.w.RowStride, m.a.Data[i*m.a.RowStride:], m.a.ColStride)
	}
	multiply(m.team, 1, &m.basis, &p.w, 0, &p.z)
	Copy(nil, p.w, p.z)
	p.solveUnder(m, m.leastPenalty)
	multiplyTransposed(m.team, 1, &m.basis, &p.w, 0, &p.x)
	m.subtractFromUnits(samples)

	p.findChange(m, m.leastPenalty)
	multiplyTransposed(m.team, 1, &m.basis, &p.w, 1, &p.x)
	m.subtractFromUnits(samples)
}

// subtractFromUnits completes the baseline for the targets eᵢ, which an intercept centres to eᵢ − qᵢ·q.
func (m *pathMember) subtractFromUnits(samples []int) {
	b := &m.lone.baseline
	b.rest.Cols = m.a.Rows
	for at, i := range samples {
		unit := b.rest.Row(at)
		clear(unit)
		if m.plan.Intercept {
			q := m.axisIn(unit)
			scaleVector(q, -q[i])
		}
		unit[i]++
	}
	m.subtractBaseline(b)
}

// findChange sets w under a penalty.
func (p *lonePanel) findChange(m *pathMember, lambda float64) {
	Copy(nil, p.w, p.projections)
	active.f64.block.combine(p.w.Rows, p.w.Cols, &p.reduced.Data[0], p.reduced.RowStride, &p.w.Data[0], p.w.RowStride, -lambda, 1)
	p.solveUnder(m, lambda)
}

// solveUnder overwrites w with S·w.
func (p *lonePanel) solveUnder(m *pathMember, lambda float64) {
	fillVector(p.factors.lambdas, lambda)
	p.factors.factor(m, p.w.Cols)
	p.factors.solve(&p.w, 0, p.w.Cols)
}

// solveLoneSamples fills the panel's residuals, and the inverses of its divisors.
func (m *pathMember) solveLoneSamples(samples []int, lambda float64) {
	p := &m.lone
	p.findChange(m, lambda)
	Copy(nil, p.residuals, p.along)
	multiplyTransposed(m.team, -1, &m.projections, &p.w, 1, &p.residuals)

	fitted := p.inverses // zᵀw
	clear(fitted)
	active.f64.block.multiply(p.w.Rows, p.w.Cols, &p.w.Data[0], p.w.RowStride, &p.w.Data[0], p.w.RowStride, &p.z.Data[0], p.z.RowStride)
	for i := range p.w.Rows {
		Axpy(1, p.w.Row(i), fitted)
	}
	for at, i := range samples {
		p.inverses[at] = 1 / (*p.rest.At(at, i) - fitted[at])
	}
}

// noteLoneLoss takes the inverses under the least penalty. The rounding of ρ is about ε·|D·x₀|.
// That of G adds as much times |D·V·w|, whose square is within the loss times the divisor.
func (m *pathMember) noteLoneLoss() {
	p, e, x := &m.lone, m.estimate, m.spare[:m.features]
	for at, inverse := range p.inverses {
		copyStrided(len(x), x, 1, p.x.Data[at:], p.x.RowStride)
		m.multiplyByLengths(x)
		start, magnified := math.Sqrt(1+Dot(x, x)), math.Abs(inverse)
		change := math.Sqrt(e.leverageLoss() / magnified)
		e.LoneLoss = max(e.LoneLoss, start*(1+change)*magnified)
	}
}
