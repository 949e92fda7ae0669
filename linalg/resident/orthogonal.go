package resident

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// withoutGram solves, in float64, the members that the Gram matrix cannot.
func (p problem) withoutGram(s *backend.Scope) {
	p.measureColumns(s)
	if p.Route == SVD {
		p.bySingularValues(s)
		return
	}
	// The rank of these is in doubt, and they are too small for QR to save the SVD any work.
	small := p.Route == Auto && p.tall.Cols() < lowRankSize && !oblong(p.tall) && !present(p.b)
	p.attempt(s, func(m *member) bool { return small && !m.factored && m.even() }, problem.bySingularValues)
	p.attempt(s, p.suitsSeminormal, problem.bySeminormalEquations)
	// A wide A is factored as Aᵀ, whose QR is not blind to the units of A's columns.
	p.attempt(s, func(m *member) bool { return !p.wide || m.even() || p.Route == QR }, problem.byHouseholder)
	if p.Route == Auto {
		p.attempt(s, p.suitsScaledSVD, problem.byScaledSVD)
		p.attempt(s, everyMember, problem.bySingularValues)
	}
}

// byHouseholder factors T = Q·R. Members whose rank is in doubt go on to the SVD of R.
func (p problem) byHouseholder(s *backend.Scope) {
	p.factorByHouseholder(s)
	pivots := s.Values(p.r.Diagonal())
	for i, m := range p.members {
		own := piece(pivots, i, p.r.Rows())
		m.trusted = !p.plainlyDeficient(m, own)
		m.undecided = m.undecided && !p.fadesToNoise(m, own)
	}
	p.judgeTriangles(s, choose(p.members, isTrusted))
	forced := p.Route == QR && p.Cutoff <= 0 // so that a penalty may stand in for rank
	p.attempt(s, func(m *member) bool { return m.trusted || forced && m.lambda > 0 }, problem.byTriangle)
	if p.Route == Auto {
		p.stopAtRank(s, backend.Matrix{}, true)
		p.attempt(s, p.suitsScaledSVD, problem.byScaledSVD)
		p.attempt(s, everyMember, problem.bySingularValues)
	}
}

// factorByHouseholder sets R, and Q or QᵀB. Forming Q would double the work, and QᵀB is part of the R of [T B].
func (p *problem) factorByHouseholder(s *backend.Scope) {
	if p.wide || !p.task.hasFewTargets() && !p.hasThinTargets() {
		p.q, p.r = s.QR(p.tall, true)
		return
	}
	n, k := p.tall.Cols(), p.b.Cols()
	r := s.TriangleOf(p.tall, p.b)
	p.r, p.projected = r.Block(0, 0, n, n), r.Block(0, n, n, k)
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
	floor := p.floor(largest, p.noise(m, largest, m.frobenius()).under(m.lambda))
	return e.smallest > p.slack()*max(floor, backend.Float64.Epsilon()*largest)
}

// byTriangle solves with T = Q·R, and under a penalty with [√λ·I; R] = [Q₁; Q₂]·R₁.
// With the penalty on top, Q₂ is accurate even where R is far below √λ.
func (p problem) byTriangle(s *backend.Scope) {
	n := p.r.Rows()
	factors := []factor{{overUpper, p.r}}
	switch {
	case !p.penalised():
	case present(p.projected):
		p.r, p.projected = p.projectUnderPenalty(s)
		factors = []factor{{overUpper, p.r}}
	default:
		q, r := p.factorUnderPenalty(s, true)
		factors = []factor{{times, q.RowRange(n, 2*n).T()}, {overUpper, r}}
	}
	for _, m := range p.members {
		if m.trusted || p.arithmetic().suffices(m.Condition) {
			m.accept(QR, n)
		}
	}
	p.finish(s, p.q, factors...)
}

// factorUnderPenalty returns the QR factors of [√λ·I; R], and gives each member its condition number.
func (p problem) factorUnderPenalty(s *backend.Scope, wantQ bool) (q, r backend.Matrix) {
	stacked := p.underPenalty(s)
	q, r = s.QR(stacked, wantQ)
	s.Free(stacked)
	p.estimateConditions(s, r)
	return q, r
}

// projectUnderPenalty is factorUnderPenalty with Q₂ᵀQᵀB in place of Q.
func (p problem) projectUnderPenalty(s *backend.Scope) (r, projected backend.Matrix) {
	n, k := p.r.Rows(), p.projected.Cols()
	stacked, targets := p.underPenalty(s), s.New(p.r.Precision(), p.r.Batch(), 2*n, k)
	s.Fill(targets.RowRange(0, n), 0)
	s.Copy(targets.RowRange(n, 2*n), p.projected)
	both := s.TriangleOf(stacked, targets)
	s.Free(stacked, targets)
	r = both.Block(0, 0, n, n)
	p.estimateConditions(s, r)
	return r, both.Block(0, n, n, k)
}

// underPenalty returns [√λ·I; R].
func (p problem) underPenalty(s *backend.Scope) backend.Matrix {
	n := p.r.Rows()
	stacked := s.New(p.r.Precision(), p.r.Batch(), 2*n, n)
	p.fillRootPenalty(s, stacked.RowRange(0, n))
	s.Copy(stacked.RowRange(n, 2*n), p.r)
	return stacked
}

func (p problem) estimateConditions(s *backend.Scope, r backend.Matrix) {
	for i, e := range estimateTriangle(s, r, 4) {
		p.members[i].Condition = e.condition
	}
}

// factored reports whether T = Q·R is known.
func (p problem) factored() bool { return present(p.q) || present(p.projected) }

// core returns what stands for A in an SVD. Once factored, A is Q·R if tall and Rᵀ·Qᵀ if wide.
func (p problem) core() backend.Matrix {
	if p.factored() {
		return p.orient(p.r)
	}
	return p.orient(p.tall)
}

// bySingularValues filters the singular values of the core.
func (p problem) bySingularValues(s *backend.Scope) {
	u, vt := p.singularSystem(s, p.core())
	filter := perMember(s, backend.Float64, p.members, u.Cols(), 1, func(i int, filter []float64) {
		m := p.members[i]
		for j := range m.Rank {
			filter[j] = shrunkInverse(m.sigma[j], m.lambda)
		}
	})
	left, right := u, vt.T() // of T, or of R
	if p.wide {
		left, right = right, left
	}
	if p.factored() {
		p.finish(s, p.q, factor{times, left.T()}, factor{rowScale, filter}, factor{times, right})
		return
	}
	s.Multiply(right, right, filter.T())
	p.finish(s, left, factor{times, right})
}

// shrunkInverse returns σ/(σ² + λ), where σ² may underflow.
func shrunkInverse(sigma, lambda float64) float64 {
	root := math.Hypot(sigma, math.Sqrt(lambda))
	return sigma / root / root
}

// singularSystem returns the thin singular vectors of a, which has the singular values of
// A, and A's columns if any member is graded. It gives each member its values and its report.
func (p problem) singularSystem(s *backend.Scope, a backend.Matrix) (u, vt backend.Matrix) {
	even := choose(p.members, (*member).even)
	if len(even.members) == len(p.members) {
		return p.evenSystem(s, even.members, a)
	}
	n := min(a.Rows(), a.Cols())
	u = s.New(backend.Float64, a.Batch(), a.Rows(), n)
	vt = s.New(backend.Float64, a.Batch(), n, a.Cols())
	type decomposer func(*backend.Scope, []*member, backend.Matrix) (u, vt backend.Matrix)
	together := func(chosen selection, decompose decomposer) {
		if chosen.empty() {
			return
		}
		t := s.Nested()
		defer t.Close()
		partU, partVt := decompose(t, chosen.members, chosen.gather(t, a))
		chosen.replace(t, u, partU)
		chosen.replace(t, vt, partVt)
	}
	together(even, p.evenSystem)
	together(choosePending(p.members, p.mayBeMild), p.mildSystem)
	for i, m := range p.members {
		if m.graded() && !m.solved && s.Err() == nil {
			p.gradedSystem(s, m, a.Member(i), u.Member(i), vt.Member(i))
		}
	}
	return u, vt
}

// evenSystem is singularSystem by an ordinary SVD.
func (p problem) evenSystem(s *backend.Scope, members []*member, a backend.Matrix) (u, vt backend.Matrix) {
	options := Options{Route: SVD}
	if p.task.spectral { // nothing is known yet against the shortcuts for oblong matrices
		options.Route = p.Route
	}
	u, sigma, vt, reports := ThinSVD(s, a, true, options)
	values := s.Values(sigma)
	for i, m := range members {
		m.sigma = piece(values, i, sigma.Cols())
		noise := p.noise(m, m.sigma[0], floats.Norm(m.sigma, 2))
		rank := countAbove(m.sigma, p.floor(m.sigma[0], noise.under(m.lambda)))
		p.noteRounding(m, m.sigma, rank, noise)
		if m.exactAbove > 0 {
			m.exactAbove = max(m.exactAbove, outweighedBelow(p.task.data, m.sigma, rank))
		}
		p.keep(m, rank, reports[i].Err)
	}
	return u, vt
}

// keep records that a member is solved by its first rank singular values.
func (p problem) keep(m *member, rank int, err error) {
	m.Report = reportOn(m.sigma, min(rank, p.task.freedom(m)), m.lambda)
	m.solved, m.Err = true, err
}
