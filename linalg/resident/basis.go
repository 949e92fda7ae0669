package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// With many targets the time goes on the product with B, not on A. So a float32 A is factored in float64,
// as T = Q·R with RᵀR = TᵀT + λI, and the rounded factors meet B in float32. That errs by ε·κ, and not by ε·κ².
//
//	tall A:  X = R⁻¹·(QᵀB)
//	wide A:  X = Q·(R⁻ᵀB)

// offersBasis reports whether float32 products would save far more than a refusal would waste.
func (t *task) offersBasis(s *backend.Scope) bool {
	if s.Backend().FavoursFloat64() {
		return false
	}
	if t.a.Precision() != backend.Float32 || !t.startsWithCholesky() || t.Route != Auto || t.Cutoff != 0 {
		return false
	}
	long, short := t.sides()
	switch {
	case t.framed() && t.a.Rows() <= t.a.Cols():
		return false
	case long > longestPlainSum && !sumsInBlocks(s):
		return false
	case t.wantsCrossed() && s.FusesNormalEquations(t.a, t.b), t.defersFrame(s): // which widen B at little cost
		return false
	case long == short && t.leastPenalty() == 0: // which is seldom well conditioned
		return t.b.Cols() >= 4*short
	case t.a.Cols() >= 3*t.a.Rows():
		return 2*t.b.Cols() >= short
	}
	return t.b.Cols() >= 2*short
}

// loadForBasis forms the Gram matrix, and leaves T in float32 unless it is framed. What is out of range is left to the next stage.
func (p *problem) loadForBasis(s *backend.Scope, a, b backend.Matrix) {
	if p.task.framed() {
		p.frame = newFrame(s, p.members, p.Options, a.Rows())
		p.takeUnframed(s, b, p.sampleTargets(s, b))
		p.notePenaltyExponents()
	}
	p.enterDesign(s, a)
	p.b, p.gram = b, s.New(backend.Float64, len(p.members), p.tall.Cols(), p.tall.Cols())
	formWideGram(s, p.gram, p.tall)
	p.keepDiagonals(s.Values(p.gram.Diagonal()))
}

// throughBasis solves the members that are well enough conditioned, and whose A and B are in range.
func (p problem) throughBasis(parent *backend.Scope) {
	s := parent.Nested()
	defer s.Close()
	gram := s.Clone(backend.Float64, p.gram)
	lambdas := scalars(s, backend.Float64, p.members, func(m *member) float64 { return m.lambda })
	s.Add(gram.Diagonal(), 1, gram.Diagonal(), 1, lambdas)
	var estimates []estimate
	p.r, estimates = factorGram(s, gram)
	for i, m := range p.members {
		m.Condition, m.smallest = estimates[i].condition, estimates[i].smallest
	}
	mostCondition := p.sumsIn(backend.Float64).harmlessBesideRounding(backend.Float32)
	sound := func(m *member) bool {
		inScale := inRange(backend.Float32, m.frobenius()) && inRange(backend.Float32, m.smallest)
		return m.Condition <= mostCondition && inScale && p.withNoise(m, m.estimate()).clearsRounding()
	}
	mild := func(m *member) bool { return sound(m) && m.Condition <= probationLimit }
	const basisOverhead = 32 // as a number of targets
	switch {
	case !p.wide:
		p.attempt(s, mild, problem.byRoundedBasis)
		p.attempt(s, sound, problem.byWideProducts)
		return
	case !oblong(p.tall):
		p.attempt(s, mild, problem.byRoundedBasis)
	case p.b.Cols() >= 2*p.tall.Cols()+basisOverhead: // a long Q costs as much as so many columns of X
		if p.tall.Rows() >= 2*p.b.Cols() {
			p.attempt(s, func(m *member) bool { return sound(m) && m.promisesNarrowProduct() }, problem.byNarrowProduct)
		}
		p.attempt(s, mild, problem.byRoundedBasis)
		p.attempt(s, sound, problem.offerRoundedBasis)
	}
	p.attempt(s, sound, problem.byRoundedProduct)
}

// offerRoundedBasis takes wide members of any κ, unless the penalty holds up some direction or one column
// of A is nearly all of σ₁. Only then does X magnify the rounding of Q.
func (p problem) offerRoundedBasis(s *backend.Scope) {
	for i, longestSquare := range s.Reduce(backend.Largest, s.ReduceRows(backend.SumSquares, p.tall)) {
		m := p.members[i]
		m.trusted = square(m.smallest) >= 2*m.lambda && longestSquare <= square(probationLimit*m.smallest)
	}
	p.attempt(s, isTrusted, problem.byRoundedBasis)
}

// byWideProducts solves the normal equations in float64, for the tall members that are worse conditioned.
func (p problem) byWideProducts(s *backend.Scope) {
	narrowX := p.x
	p.stage = wideStage
	p.tall = widenInLayout(s, p.tall)
	if present(p.unframed) {
		p.unframed = widenInLayout(s, p.unframed)
	} else {
		p.b = widenInLayout(s, p.b)
	}
	p.x = s.New(backend.Float64, p.x.Batch(), p.x.Rows(), p.x.Cols())
	p.byCholesky(s)
	s.Copy(narrowX, p.x)
	for i, largest := range s.Reduce(backend.Largest, narrowX) {
		p.members[i].solved = finite(largest)
	}
}

// largestSafeEntry is so small that a factor in range cannot make it overflow in float32.
const largestSafeEntry = 0x1p80

// acceptUnlessHuge accepts the members whose Y is finite, and within that.
func (p problem) acceptUnlessHuge(s *backend.Scope, y backend.Matrix) {
	for i, largest := range s.Reduce(backend.Largest, y) {
		if math.Abs(largest) <= largestSafeEntry {
			p.members[i].accept(QR, p.tall.Cols())
		}
	}
}

// byRoundedBasis leaves pending the members whose B is not finite, or is huge.
func (p problem) byRoundedBasis(s *backend.Scope) {
	basis := widenInLayout(s, p.tall)
	if basis == p.tall { // and so no copy
		basis = s.Clone(backend.Float64, p.tall)
	}
	s.SolveLower(p.r.T(), basis.T())
	var y backend.Matrix
	switch {
	case !p.wide:
		y = p.x
		p.crossTargets(s, y, basis)
	case oblong(p.tall):
		exact := s.New(backend.Float64, len(p.members), p.b.Rows(), p.b.Cols())
		s.Copy(exact, p.b)
		s.SolveLower(p.r.T(), exact)
		y = s.Clone(backend.Float32, exact)
	default:
		y = spread(s, p.b, len(p.members))
		s.SolveLower(s.Clone(backend.Float32, p.r.T()), y)
	}
	p.acceptUnlessHuge(s, y)
	if p.wide {
		s.Gemm(1, convertInLayout(s, backend.Float32, basis), y, 0, p.x)
	} else {
		s.SolveUpper(s.Clone(backend.Float32, p.r.T()).T(), y)
	}
}
