package kernels

import "math"

// findBasis completes V and T in the quickest way that keeps enough digits, and reports whether there is one.
func (m *pathMember) findBasis() bool {
	if m.promising && m.reduceOnce() {
		return true
	}
	if !m.sharpen() || !(m.estimate.Loss <= m.plan.MostUnitLoss) || !m.worthMending() {
		return false
	}
	m.completeBasis()
	return true
}

// reduceOnce completes V and T from one reduction, and reports whether its loss is within the limit.
func (m *pathMember) reduceOnce() bool {
	if !m.acrossLanes() || m.order < m.fullOrder() {
		m.reduce()
	}
	m.measureLoss()
	e, limit := m.estimate, m.mostLoss()
	lossy := !(e.Loss <= limit)
	probes := !m.wide && e.Loss <= m.plan.MostMended && m.gainsFromProbe(lossy)
	if lossy && !probes {
		return false
	}
	m.completeBasis()
	if probes {
		m.probeLoss()
		m.mended = lossy
	}
	return e.Loss <= limit
}

// mostLoss returns the limit for a member's first reduction.
func (m *pathMember) mostLoss() float64 {
	switch {
	case m.units.used:
		return m.plan.MostUnitLoss
	case m.estimate.Loss > m.plan.MostUnevenLoss && m.estimate.Loss <= m.plan.MostLoss && m.isWideAndUneven():
		return m.plan.MostUnevenLoss
	}
	return m.plan.MostLoss
}

// reduce makes the Gram matrix tridiagonal, and keeps the reflectors.
func (m *pathMember) reduce() {
	n, upper := m.order, m.basis
	Copy(m.team, upper, m.gram.T())
	ZeroAboveDiagonal(m.team, upper.T())
	m.e[0] = 0
	m.reflectors = tridiagonalize(m.team, upper, m.d, m.e[1:n], m.taus)
}

// completeBasis forms V, where that is still to be done.
func (m *pathMember) completeBasis() {
	if m.reflectors.tau != nil {
		q := m.gram.T()
		SetIdentity(m.team, q)
		m.reflectors.Form(m.team, q.from(1, 1))
		Copy(m.team, m.basis, m.gram)
	}
	if m.units.used {
		timesLower(m.team, m.basis, m.units.inverse, m.gram)
		Copy(m.team, m.basis, m.gram)
	}
}

// reduceAcrossLanes gives members that lie so many entries apart their T and Q, if their Gram matrices have the full order.
func reduceAcrossLanes(members []pathMember, stride int) {
	n := members[0].fullOrder()
	cost := memberCost{entries: 2*laneEntries(n, n) + 3*n, work: 1}
	eachGroup(nil, len(members), cost, func(g *group[float64], lo, hi int) { reduceGroup(g, members[lo:hi], stride) })
}

func reduceGroup(g *group[float64], members []pathMember, stride int) {
	first := &members[0]
	n := first.fullOrder()
	batchOf := func(m Matrix[float64]) Batch[float64] {
		return Batch[float64]{RowMajor(m.Data[:cap(m.Data)], n, n, m.RowStride), len(members), stride}
	}

	a, work := g.zeros(n, n), g.vector(n)
	d, e, taus := a.diagonal(), g.vector(n), g.vector(n)
	interleaveGrams(g, a, batchOf(first.gram))
	for j := 1; j < n; j++ {
		v, rest := a.column(j, j-1), a.from(j, j)
		g.makeReflector(v, e.entry(j), taus.entry(j))
		g.reflect(v, taus.entry(j), rest, work)
		g.reflect(v, taus.entry(j), rest.t(), work)
	}
	q := g.identity(n, n)
	for j := n - 1; j >= 1; j-- {
		g.reflect(a.column(j, j-1), taus.entry(j), q.from(j, j), work)
	}

	deinterleave(batchOf(first.basis), q.t())
	for k := range members {
		copyStrided(n, members[k].d, 1, d.data[k:], d.stride)
		copyStrided(n, members[k].e, 1, e.data[k:], e.stride)
	}
}

// tridiagonal returns T, which is shorter than its room if a wide member has dropped samples.
func (m *pathMember) tridiagonal() diagonals { return diagonals{m.d[:m.order], m.e[:m.order]} }

// measureLoss completes the estimate, from the extreme eigenvalues of T.
func (m *pathMember) measureLoss() {
	if m.units.used {
		m.measureUnitFreeLoss()
		return
	}
	const tolerance = 0x1p-14
	t, e := m.tridiagonal(), m.estimate
	least, most := t.least(m.leastPenalty, tolerance), t.greatest(m.leastPenalty, tolerance)
	if least > 0 {
		e.Smallest, e.Largest, e.Loss = math.Sqrt(least), math.Sqrt(most), most/least
	}
}
