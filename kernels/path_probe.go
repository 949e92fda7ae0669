package kernels

import "math"

// An error δ in a tall member's G moves its hat matrix by A·M·δ·M·Aᵀ, with M = (G + λI)⁻¹. Null directions make M large, but
// not A·M. So the scores of dummy variables under a tiny penalty lose far less than κ²: only |A·M·D|², where δ is about ε·D².

// gainsFromProbe reports whether a closer Loss might save a member: from its limit, or else from a leverage near 1.
func (m *pathMember) gainsFromProbe(overLimit bool) bool {
	const cheapFrom, harmless, harmlessIfDear = 64, 1e4, 1e6 // an order, and two losses
	switch {
	case overLimit:
		return m.worthMending()
	case m.order >= cheapFrom:
		return m.estimate.Loss > harmless
	}
	return m.estimate.Loss > harmlessIfDear
}

// worthMending reports whether a member that loses too much would give most of its X, if its scores were sound.
func (m *pathMember) worthMending() bool {
	if m.plan.Goal != EveryPenalty {
		return m.plan.Goal == BestPenalties
	}
	lossy := 0
	for _, lambda := range m.plan.Lambdas {
		if m.magnifiesNullSpace(lambda) {
			lossy++
		}
	}
	return lossy <= m.plan.MostLossy
}

// magnifiesNullSpace reports whether X under a penalty would have errors that no refinement undoes.
func (m *pathMember) magnifiesNullSpace(lambda float64) bool {
	if m.estimate.Smallest == 0 { // which is not known yet
		return m.estimate.LargestSquare > m.plan.MostLifted*lambda
	}
	return square(m.estimate.Smallest)-m.leastPenalty < lambda && m.lossUnder(lambda) > m.plan.MostLifted
}

// probeLoss replaces the Loss by that norm, from a round and a half of power iteration.
func (m *pathMember) probeLoss() {
	m.panel.setSize(m.order, 1)
	m.panel.factors.lambdas[0] = m.leastPenalty
	m.panel.factors.factor(m, 1)
	x, image := m.spare[:m.order], m.long.Data[:m.a.Rows]
	forward := func() {
		m.multiplyByLengths(x)
		m.solveVector(x)
		clear(image)
		Gemv(m.team, 1, m.a, x, image)
	}

	startIteration(x)
	forward()
	clear(x)
	Gemv(m.team, 1, m.a.T(), image, x)
	m.solveVector(x)
	m.multiplyByLengths(x)
	normalizeVector(x)
	forward()

	e := m.estimate
	e.Loss = min(e.Loss, max(Dot(image, image), 1))
	if m.units.used {
		e.Probed, e.Loss = e.Loss, max(e.Loss, m.units.lossAbove)
	}
}

// skipLossy notes the panel's penalties under which X would magnify the null directions, and replaces them by one that is quick.
func (m *pathMember) skipLossy(lambdas []float64) {
	for j, lambda := range lambdas {
		if m.magnifiesNullSpace(lambda) {
			m.estimate.SoundFrom = max(m.estimate.SoundFrom, math.Nextafter(lambda, math.Inf(1)))
			lambdas[j] = m.mostPenalty
		}
	}
}

// multiplyByLengths overwrites x with D·x.
func (m *pathMember) multiplyByLengths(x []float64) {
	if !m.units.used {
		scaleVector(x, m.estimate.Largest)
		return
	}
	for j, length := range m.units.lengths {
		x[j] *= length
	}
}

// solveVector overwrites x with M·x, under the panel's first penalty.
func (m *pathMember) solveVector(x []float64) {
	column := RowMajor(x, len(x), 1, 1)
	m.solveGram(&column)
}
