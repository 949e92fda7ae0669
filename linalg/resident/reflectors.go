package resident

import "github.com/ridgeless/ridgeless/backend"

// A CPU leaves Q as reflectors where many targets are then solved sooner. If the normal equations would
// have to be refined, or followed by Householder QR, that costs less than they do, and no Gram matrix is formed.

// chooseWithoutGram selects those members. A low rank is found sooner from the Gram matrix.
func (t *task) chooseWithoutGram(s *backend.Scope) selection {
	byShape := t.reflectsFirst(s)
	return choosePending(t.members, func(m *member) bool { return m.steep || byShape && !m.lowRank })
}

// reflectsFirst reports whether A is so nearly square that its κ is seldom harmless, and has too many targets to refine.
// With still more, Q itself is worth forming, and the Gram matrix is little of the work.
func (t *task) reflectsFirst(s *backend.Scope) bool {
	const leastOrder = 320
	if !t.suitsElimination(s) || t.data != backend.Float64 {
		return false
	}
	m, n, k := t.a.Rows(), t.a.Cols(), t.b.Cols()
	if t.Intercept { // which takes one sample
		m--
	}
	nearlySquare := m >= n && randomCondition(m, n, 0) > 2*harmlessWide
	return nearlySquare && n >= leastOrder && n <= 3*k && k <= 3*n
}

// offerHouseholder solves a problem's one member, if its R shows a full rank.
func (p problem) offerHouseholder(s *backend.Scope) {
	m := p.members[0]
	p.measureColumns(s)
	if m.underflows() {
		return
	}
	var q backend.Reflectors
	q, p.r = factorIntoReflectors(s, p.tall)
	p.trustFullRanks(s)
	if m.trusted {
		p.projected = p.x
		s.Project(p.projected, q, p.b)
		p.byTriangle(s)
	}
}

// reflectsTargets reports whether many targets meet Q's reflectors in less time than a CPU would take to form and apply Q.
func (p problem) reflectsTargets(s *backend.Scope) bool {
	const leastOrder, fewestTargets = 256, 32
	m, n, k := p.tall.Rows(), p.tall.Cols(), p.b.Cols()
	if p.wide || n < leastOrder || k < fewestTargets || p.penalised() || !s.Backend().SharesHostMemory() {
		return false
	}
	// The reflectors take 4mn − 2n² operations for each target. Q takes 2mn at a higher rate, and 2mn² − 2n³/3 to form.
	return k*(5*m-4*n) <= n*(4*m-n)
}

// projectInTurn sets R and QᵀB in that way.
func (p *problem) projectInTurn(parent *backend.Scope) {
	count, n := len(p.members), p.tall.Cols()
	p.r, p.projected = parent.New(backend.Float64, count, n, n), parent.New(backend.Float64, count, n, p.b.Cols())
	for i := range count {
		s := parent.Nested()
		q, r := factorIntoReflectors(s, memberOf(p.tall, i))
		s.Copy(p.r.Member(i), r)
		s.Project(p.projected.Member(i), q, memberOf(p.b, i))
		s.Close()
	}
}
