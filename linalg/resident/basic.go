package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// Tables often have columns in very different units, of which some repeat others or add them up. Pivoted Cholesky
// is blind to units. It splits a tall A into basic columns A₁ and dependent ones, and then the Cholesky route serves:
//
//	A = A₁·Z, where Z = [I W], and the least X with Z·X = U is Zᵀ(ZZᵀ)⁻¹U
//	(A₁ᵀA₁ + λ(ZZᵀ)⁻¹)·U = A₁ᵀB

// offerBasicColumns gives the route, once, the graded members that keep accepts, if they are likely to have a gap at the noise.
func (p problem) offerBasicColumns(parent *backend.Scope, gram backend.Matrix, keep func(*member) bool) {
	if p.wide || p.Route != Auto || p.Cutoff != 0 || !present(p.b) || !present(gram) {
		return
	}
	untried := func(m *member) bool { return !m.split && m.likelySingular() }
	p.attempt(parent, untried, problem.measureColumns)
	p.inTurn(parent, gram, untried, func(one problem, s *backend.Scope) {
		m := one.members[0]
		// Every other way to cut graded float32 data costs more than refining many targets does.
		pays := p.task.hasFewTargets() || p.cutsRounding(m) && p.b.Cols() <= 4*p.tall.Cols()
		if m.graded() && !m.underflows() && pays && keep(m) {
			m.split = true
			one.byBasicColumns(s)
		}
	})
}

// outgrowsPivots reports whether the route is likely to beat the fused pivoted QR.
func (p problem) outgrowsPivots(*member) bool {
	const mostEntries = 1 << 14
	return lowRankPays(p.tall.Rows(), p.tall.Cols()) && p.tall.Rows()*p.tall.Cols() > mostEntries
}

// outgrowsSVD reports whether it is likely to beat an SVD. One serves a whole batch of small members that are mildly
// graded. Small float32 members in the wildest units, whose X is mostly rounding, keep to the graded SVD's.
func (p problem) outgrowsSVD(m *member) bool {
	wild := p.cutsRounding(m) && m.spread() > widestSpread
	return lowRankPays(p.tall.Rows(), p.tall.Cols()) || !p.mildlyGraded(m) && !wild
}

// basicColumns describe one member's A in the order of the pivots.
type basicColumns struct {
	order, places []int
	r, w          backend.Matrix // RᵀR = A₁ᵀA₁
	// q is W·L⁻ᵀ for L·Lᵀ = I + WᵀW, so that (ZZᵀ)⁻¹ = I − Q·Qᵀ.
	q backend.Matrix
}

func (c basicColumns) rank() int { return c.r.Rows() }

// byBasicColumns solves a problem's one member, if what Z leaves of it is noise and A₁ is well enough conditioned.
func (p problem) byBasicColumns(s *backend.Scope) {
	m := p.members[0]
	c, ok := p.chooseBasicColumns(s)
	if !ok {
		return
	}
	condition := c.onUnitColumns(s, c.r, func(j int) float64 { return m.columns.norms[j] }).condition
	judged := c.onUnitColumns(s, c.r, m.scale)
	level := p.unitNoise(m, max(judged.condition*judged.smallest, 1))
	if !p.arithmetic().suffices(condition) || judged.smallest <= p.leastGap(m)*level.under(m.lambda) {
		return
	}
	if !p.sharpenCoefficients(s, c, condition, level.under(m.lambda)) || !p.clearCoefficients(s, c, level) {
		return
	}
	if c.q, ok = weighCoefficients(s, c.w); ok {
		p.finishByBasicColumns(s, c, condition)
	}
}

// leastGap returns the ratio to the noise that a member's least singular value must exceed. Near the rounding
// of float32 data, a cut by singular values is the nearer to the truth.
func (p problem) leastGap(m *member) float64 {
	const clearOfRounding = 512
	if p.cutsRounding(m) {
		return clearOfRounding
	}
	return estimateSlack
}

// chooseBasicColumns reports false unless some columns are left over, and enough are basic to repay the route.
func (p problem) chooseBasicColumns(s *backend.Scope) (c basicColumns, ok bool) {
	m, n := p.members[0], p.tall.Cols()
	noise := estimateSlack * p.unitNoise(m, 1).under(m.lambda)
	floors := make([]float64, n)
	for j, entry := range m.diagonal {
		floors[j] = max(gramResolution(backend.Float64)*entry, square(noise*m.scale(j)), math.SmallestNonzeroFloat64)
	}
	order, trapezoid := s.PivotedCholesky(p.gram, floors, 0)
	rank := trapezoid.Rows()
	if rank == n || 4*rank < n {
		return c, false
	}
	c = basicColumns{order: order, places: placesOf(order), r: trapezoid.ColRange(0, rank)}
	c.w = s.Clone(backend.Float64, trapezoid.ColRange(rank, n))
	s.SolveUpper(c.r, c.w)
	return c, true
}

// onUnitColumns estimates a triangle on the basic columns, each divided by the size of its column of A.
func (c basicColumns) onUnitColumns(parent *backend.Scope, r backend.Matrix, size func(column int) float64) estimate {
	s := parent.Nested()
	defer s.Close()
	sizes := make([]float64, c.rank())
	for place := range sizes {
		sizes[place] = size(c.order[place])
	}
	scaled := newInLayout(s, r, 1)
	s.Divide(scaled, r, rowOf(s, sizes))
	return estimateTriangle(s, scaled, 2)[0]
}

// weighCoefficients returns Q, and reports false if W is too large for that.
func weighCoefficients(s *backend.Scope, w backend.Matrix) (q backend.Matrix, ok bool) {
	l := identity(s, backend.Float64, 1, w.Cols())
	s.Syrk(1, w.T(), 1, l)
	if s.Cholesky(l)[0] {
		return q, false
	}
	q = s.Clone(backend.Float64, w)
	s.SolveLower(l, q.T())
	return q, true
}

// finishByBasicColumns fills X, given the κ of A₁ on unit columns. The member stays pending unless its refinement converges.
func (p problem) finishByBasicColumns(s *backend.Scope, c basicColumns, condition float64) {
	const mostSteps = 8
	m, r := p.members[0], c.r
	if m.lambda > 0 {
		basic := c.order[:c.rank()]
		s.MirrorLower(p.gram)
		penalised := s.GatherColumns(gatherRows(s, p.gram, basic), basic)
		p.addPenalty(s, penalised)
		s.Syrk(-m.lambda, c.q, 1, penalised)
		if s.Cholesky(penalised)[0] {
			return
		}
		r = penalised.T()
	}
	m.accept(Cholesky, c.rank())
	m.steps, m.onProbation, m.contraction = mostSteps, false, p.arithmetic().contraction(condition)
	units := p.units(s).T()
	var sizes history
	p.solveNormalEquations(s, func(y backend.Matrix) {
		c.solve(s, r, y)
		scaled := s.Like(y)
		s.Multiply(scaled, y, units)
		sizes = append(sizes, rowLengths(s, scaled.T()))
		s.Free(scaled)
		if len(sizes) > 1 {
			p.judgeBasicProgress(m, sizes, condition)
		}
	})
	if !m.solved {
		return
	}

	solve := func(y backend.Matrix) backend.Matrix { return c.solve(s, r, y) }
	inverse := normEstimate(s, p.gram, operator{times: solve, transposeTimes: solve})
	largest := normByGram(s, p.gram, rowOf(s, []float64{1}))
	m.Condition = max(1, math.Sqrt((square(largest)+m.lambda)*inverse))
}

// solve overwrites a gradient Y with the change that it calls for in X, and returns it. R is the factor of the equations for U.
func (c basicColumns) solve(parent *backend.Scope, r, y backend.Matrix) backend.Matrix {
	s := parent.Nested()
	defer s.Close()
	x := gatherRows(s, y, c.order)
	basic, dependent := x.RowRange(0, c.rank()), x.RowRange(c.rank(), x.Rows())
	solveGram(s, r, basic)
	s.Gemm(-1, c.q, s.Product(c.q.T(), basic), 1, basic)
	s.Gemm(1, c.w.T(), basic, 0, dependent)
	s.Copy(y, gatherRows(s, x, c.places))
	return y
}

// judgeBasicProgress ends the refinement once every target has converged, or one has stalled too early.
func (p problem) judgeBasicProgress(m *member, sizes history, condition float64) {
	const slowest = 0.25
	step, converged := len(sizes)-1, true
	tolerance := backend.Float64.Epsilon() * condition / 16
	if !p.task.framed() {
		tolerance = max(tolerance, p.task.data.Epsilon()/1024)
	}
	for j, solution := range sizes[0] {
		correction, before := sizes[step][j], sizes[step-1][j]
		switch {
		case correction == 0 || correction*max(correction/before, m.contraction) <= tolerance*solution:
		case correction <= slowest*before && step < m.steps:
			converged = false
		case !(correction <= m.contraction*solution): // which is what a large residual costs a stable method
			m.solved, m.steps = false, step
			return
		}
	}
	if converged {
		m.steps = step
	}
}
