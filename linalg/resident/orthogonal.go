package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// withoutGram solves, in float64, the members that the Gram matrix cannot.
func (p problem) withoutGram(s *backend.Scope) {
	p.measureColumns(s)
	if p.Route == SVD {
		p.bySingularValues(s)
		return
	}
	if p.Route == Auto { // only the graded SVD scales the columns before it squares them
		p.attempt(s, (*member).underflows, problem.bySingularValues)
	}
	// The rank of these is in doubt, and they are too small for QR to save the SVD any work.
	small := p.Route == Auto && p.tall.Cols() < lowRankSize && !oblong(p.tall) && !present(p.b)
	p.attempt(s, func(m *member) bool { return small && !m.factored && m.even() }, problem.bySingularValues)
	if p.leavesQUnformed(s) {
		p.inTurn(s, backend.Matrix{}, (*member).even, problem.byReflectors)
	}
	p.attempt(s, p.suitsSeminormal, problem.bySeminormalEquations)
	// A wide A is factored as Aᵀ, whose QR is not blind to the units of A's columns.
	p.attempt(s, func(m *member) bool { return !p.wide || m.even() || p.Route == QR }, problem.byHouseholder)
	if p.Route == Auto {
		p.offerPivotedCore(s)
		p.offerCompression(s, everyMember)
		p.attempt(s, p.suitsScaledSVD, problem.byScaledSVD)
		p.attempt(s, everyMember, problem.bySingularValues)
	}
}

// byHouseholder factors T = Q·R. Members whose rank is in doubt go on to the SVD of R.
func (p problem) byHouseholder(s *backend.Scope) {
	p.factorByHouseholder(s)
	p.solveWithFactors(s)
	p.cutWithFactors(s)
}

// leavesQUnformed reports whether A is wide, and so large beside its targets that they should meet Q's reflectors instead.
func (p problem) leavesQUnformed(s *backend.Scope) bool {
	return p.wide && p.Route == Auto && p.task.hasFewTargets() && compresses(s) && p.tall.Cols() >= lowRankSize
}

// byReflectors is byHouseholder for a problem's one such member. It solves for Rᵀ in place of A, and then X is Q times that.
func (p problem) byReflectors(s *backend.Scope) {
	n := p.tall.Cols()
	q, r := factorIntoReflectors(s, p.tall)
	inner := p
	inner.q, inner.r, inner.x = identity(s, backend.Float64, 1, n), r, s.New(backend.Float64, 1, n, p.b.Cols())
	inner.solveWithFactors(s)
	if p.members[0].solved {
		s.Expand(p.x, q, inner.x)
		return
	}
	p.q, p.r = s.Like(p.tall), r
	s.Expand(p.q, q, inner.q)
	p.cutWithFactors(s)
}

// factorIntoReflectors is QRInPlace for a copy of one T.
func factorIntoReflectors(s *backend.Scope, tall backend.Matrix) (q backend.Reflectors, r backend.Matrix) {
	m, n := tall.Rows(), tall.Cols()
	room := s.New(backend.Float64, 1, n, kernels.PaddedStride[float64](m)).ColRange(0, m).T()
	s.Copy(room, tall)
	return s.QRInPlace(room)
}

// solveWithFactors solves the members whose R has full rank, or can be compressed.
func (p problem) solveWithFactors(s *backend.Scope) {
	p.trustFullRanks(s)
	forced := p.Route == QR && p.Cutoff <= 0 // so that a penalty may stand in for rank
	p.attempt(s, func(m *member) bool { return m.trusted || forced && m.lambda > 0 }, problem.byTriangle)
	if p.Route == Auto {
		p.attempt(s, p.suitsTriangleOnProbation, problem.byTriangleOnProbation)
		if !p.wide {
			p.offerPivotedCore(s)
		}
		p.offerCompression(s, everyMember)
	}
}

// trustFullRanks judges each R. A spectrum that fades under a real penalty counts as full.
func (p problem) trustFullRanks(s *backend.Scope) {
	pivots := s.Values(p.r.Diagonal())
	for i, m := range p.members {
		own := piece(pivots, i, p.r.Rows())
		m.trusted = !p.plainlyDeficient(m, own)
		m.fades = p.fadesToNoise(m, own)
		m.undecided = m.undecided && !m.fades
	}
	p.judgeTriangles(s, choose(p.members, isTrusted))
	for i, m := range p.members {
		lengthOf := func(j int) float64 { return math.Sqrt(m.diagonal[j]) }
		m.trusted = m.trusted || p.fadesUnderPenalty(m, piece(pivots, i, p.r.Rows()), lengthOf)
	}
}

// cutWithFactors solves the rest.
func (p problem) cutWithFactors(s *backend.Scope) {
	if p.Route == Auto {
		p.stopAtRank(s, backend.Matrix{}, true)
		p.attempt(s, p.suitsScaledSVD, problem.byScaledSVD)
		p.attempt(s, everyMember, problem.bySingularValues)
	}
}

// factorByHouseholder sets R, and Q or QᵀB. Forming Q would double the work, and QᵀB is part of the R of [T B].
func (p *problem) factorByHouseholder(s *backend.Scope) {
	switch {
	case p.reflectsTargets(s):
		p.projectInTurn(s)
	case !p.wide && (p.task.hasFewTargets() || p.hasThinTargets()):
		n, k := p.tall.Cols(), p.b.Cols()
		r := s.TriangleOf(p.tall, p.b)
		p.r, p.projected = r.Block(0, 0, n, n), r.Block(0, n, n, k)
	default:
		p.q, p.r = s.QR(p.tall, true)
	}
}

// hasThinTargets reports whether [T B] is so thin that its R takes little more than reading it.
func (p problem) hasThinTargets() bool {
	const mostCols, leastAspect = 16, 16
	cols := p.tall.Cols() + p.b.Cols()
	return present(p.b) && cols <= mostCols && p.tall.Rows() >= leastAspect*cols
}

// plainlyDeficient reports whether R's diagonal shows that the member's rank is in doubt. The
// least singular value is at most any |R_jj|, which is set against column j's own norm.
func (p problem) plainlyDeficient(m *member, pivots []float64) bool {
	if p.Route != Auto || p.Cutoff < 0 || m.factored && m.lambda > 0 {
		return false
	}
	for j, sum := range m.diagonal {
		if square(pivots[j]) < square(4*p.task.data.Epsilon())*sum {
			return true
		}
	}
	return false
}

// judgeTriangles trusts those of the chosen members whose R is estimated to have full rank.
func (p problem) judgeTriangles(parent *backend.Scope, chosen selection) {
	if chosen.empty() {
		return
	}
	s := parent.Nested()
	defer s.Close()
	r := chosen.gather(s, p.r)
	for i, e := range estimateTriangle(s, r, 4) {
		m := chosen.members[i]
		m.Condition = e.condition
		m.trusted = p.fullRank(m, e)
	}
	graded := choosePending(chosen.members, (*member).graded)
	if p.wide || graded.empty() {
		return
	}
	for i, e := range estimateScaled(s, graded, r, 4, (*member).scale) {
		m := graded.members[i]
		m.trusted = e.smallest > p.slack()*p.unitNoise(m, e.smallest*e.condition).under(m.lambda)
	}
}

// slack is the room to spare that an estimate must leave, unless the route is forced.
func (p problem) slack() float64 {
	if p.Route == Auto {
		return estimateSlack
	}
	return 1
}

// fullRank reports whether the estimate for the member's R clears the cut-off.
func (p problem) fullRank(m *member, e estimate) bool {
	largest := e.smallest * e.condition
	level := p.noise(m, largest, m.frobenius())
	floor := p.floor(largest, level.under(m.lambda))
	if p.wide && p.countsAsExact(m) { // as a graded member may under a smaller penalty
		floor = p.floor(largest, level.arithmetic)
	}
	return e.smallest > p.slack()*max(floor, backend.Float64.Epsilon()*largest)
}
