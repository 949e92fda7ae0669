package resident

import (
	"fmt"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A problem is a batch of plain ridge problems, in range, on its way down the routes.
type problem struct {
	system
	Options
	task    *task
	stage   stage
	frame   frame
	b, x    backend.Matrix // without b, X is the pseudoinverse
	q, r, h backend.Matrix // the factors so far; H is QᵀQ − I
	// inverse, unless absent, is R⁻¹. Only the plain Cholesky route keeps it.
	inverse backend.Matrix
	// projected is QᵀB, where that was found in place of Q.
	projected backend.Matrix
	// crossed is TᵀB, where that was found to check B.
	crossed backend.Matrix
	// crossedWithGram says that one primitive forms both that and the Gram matrix.
	crossedWithGram bool
	// blockSums says that the device sums in short blocks.
	blockSums bool
	// deferred, unless nil, holds the data that T and B have room for.
	deferred *deferredData
	// unframed, unless absent, is what products read in place of B.
	unframed backend.Matrix
	// stored, unless absent, is the T of a wide A in float32.
	stored backend.Matrix
	// given, unless absent, is what refinement reads in place of T and B.
	given backend.Samples
}

// gather returns the problem of the chosen members.
func (p problem) gather(s *backend.Scope, chosen selection) problem {
	part := p
	part.system = p.system.gather(s, chosen)
	part.frame = p.frame.gather(s, chosen)
	part.b = chosen.gather(s, p.b)
	part.unframed = chosen.gather(s, p.unframed)
	part.q = chosen.gather(s, p.q)
	part.r = chosen.gather(s, p.r)
	part.inverse = chosen.gather(s, p.inverse)
	part.h = chosen.gather(s, p.h)
	part.projected = chosen.gather(s, p.projected)
	part.crossed = chosen.gather(s, p.crossed)
	part.given = chosen.gatherSamples(s, p.given)
	part.x = chosen.room(s, p.x)
	return part
}

// attempt offers the pending members that keep accepts to a route, which marks those that it solves.
func (p problem) attempt(parent *backend.Scope, keep func(*member) bool, route func(problem, *backend.Scope)) {
	chosen := choosePending(p.members, keep)
	if chosen.empty() || parent.Err() != nil {
		return
	}
	s := parent.Nested()
	defer s.Close()
	part := p.gather(s, chosen)
	route(part, s)
	chosen.scatter(s, p.x, part.x)
}

// inTurn gives a route, one at a time, the pending members that keep accepts. gram holds their Gram matrices, or is absent.
func (p problem) inTurn(parent *backend.Scope, gram backend.Matrix, keep func(*member) bool,
	route func(problem, *backend.Scope),
) {
	for i, m := range p.members {
		if !m.pending() || !keep(m) || parent.Err() != nil {
			continue
		}
		only := chooseOne(p.members, i)
		s := parent.Nested()
		one := p.gather(s, only)
		one.gram = only.gather(s, gram)
		route(one, s)
		s.Close()
	}
}

// solve fills X. With any float32 it leaves pending the members that need float64.
// The last use of the Gram matrix may overwrite it.
func (p problem) solve(s *backend.Scope, lambda float64, lastUse bool) {
	if s.Err() != nil {
		return
	}
	for _, m := range p.members {
		m.lambda, _ = m.penalty(p.x.Precision(), lambda)
	}
	switch {
	case p.stage.mixed():
		p.throughNarrowGram(s)
		return
	case p.stage == basisStage:
		p.throughBasis(s)
		return
	case p.Kernel:
		p.solveKernel(s, lambda)
	case p.stage.skipsGram:
		p.attempt(s, isSteep, problem.withoutGram)
		p.inTurn(s, backend.Matrix{}, everyMember, problem.offerHouseholder)
		return
	case p.Route == SVD:
		p.attempt(s, everyMember, problem.withoutGram)
	case slices.ContainsFunc(p.members, awaitsInertia) && !p.narrow() && p.suitsInertia(s):
		p.startWithInertia(s, lambda, lastUse)
	default:
		var gram backend.Matrix
		if !lastUse || p.wantsGramAgain() || p.mayFearNullSpace() {
			gram = p.gram
		}
		p.throughGram(s, present(gram))
		if p.narrow() || !anyPending(p.members) {
			return
		}
		p.revealRank(s, gram)
		p.offerAsExact(s, gram, lambda)
		if p.Route != Cholesky {
			p.attempt(s, everyMember, problem.withoutGram)
		}
	}
	p.refuseRest()
}

// revealRank offers the pending members to the routes that find a rank, each where it is likely to be the quickest.
// gram holds their Gram matrices, or is absent.
func (p problem) revealRank(s *backend.Scope, gram backend.Matrix) {
	if p.task.data == backend.Float32 && p.penalised() { // whether a penalty is real depends on the units
		p.attempt(s, everyMember, problem.measureColumns)
	}
	p.offerBasicColumns(s, gram, p.outgrowsPivots)
	p.offerInertia(s, gram, func(m *member) bool { return m.fallsSteadily && p.likelyHasNoGap(m) })
	p.offerRoot(s, gram, p.likelyHasNoGap)

	// These need a gap in the singular values. The root serves any spectrum, and gains on the last at a high rank.
	p.deflate(s, gram)
	p.solveInRowSpace(s, gram)
	p.offerElimination(s)
	p.offerPivotedQR(s, gram)
	p.offerBasicColumns(s, gram, p.outgrowsSVD)
	p.offerRoot(s, gram, p.likelyHighRank)
	if !p.invertsSoonerByEigen(gram) {
		p.stopAtRank(s, gram, false)
	}

	p.offerRoot(s, gram, everyMember)
	p.offerCompression(s, p.likelyFarDeficient)
	p.offerPivotedQRAgain(s, gram)
	p.truncateByGram(s, gram)
}

// precision is that of B and X. T has it too, unless it is kept in float32 for a float32 Gram matrix.
func (p problem) precision() backend.Precision { return p.stage.rest }

// narrow reports whether the arithmetic is in float32.
func (p problem) narrow() bool { return p.precision() == backend.Float32 }

func (p problem) arithmetic() gramArithmetic {
	if p.stage.mixed() {
		return gramArithmetic{precision: p.precision(), long: p.tall.Rows()}
	}
	return p.system.arithmetic()
}

// unitFree reports whether rank is judged on columns scaled to one size.
func (p problem) unitFree() bool { return present(p.b) && p.Cutoff <= 0 }

// refuseRest fails the members that a forced route has left unsolved.
func (p problem) refuseRest() {
	for _, m := range p.members {
		if !m.pending() {
			continue
		}
		size := fmt.Sprintf("its condition number is about %.1e", m.Condition)
		if math.IsInf(m.Condition, 1) {
			size = "it is singular to working precision"
		}
		if p.Kernel {
			size += ", or indefinite"
		}
		m.Route = p.Route
		m.Err = fmt.Errorf("the matrix is %w for %v (%s): use auto or svd, or a larger penalty",
			ErrIllConditioned, p.Route, size)
	}
}

// penalties returns f(λ) for each member, as 1×1 matrices.
func (p problem) penalties(s *backend.Scope, f func(float64) float64) backend.Matrix {
	return scalars(s, p.precision(), p.members, func(m *member) float64 { return f(m.lambda) })
}

func (p problem) penalised() bool {
	return slices.ContainsFunc(p.members, func(m *member) bool { return m.lambda > 0 })
}

// addPenalty adds λ·I to the square dst.
func (p problem) addPenalty(s *backend.Scope, dst backend.Matrix) {
	if !p.penalised() {
		return
	}
	first := p.members[0].lambda
	differs := func(m *member) bool { return m.lambda != first }
	if p.precision() == backend.Float64 && !slices.ContainsFunc(p.members, differs) { // which needs no upload
		s.Affine(dst.Diagonal(), 1, dst.Diagonal(), first)
		return
	}
	lambdas := p.penalties(s, func(lambda float64) float64 { return lambda })
	s.Add(dst.Diagonal(), 1, dst.Diagonal(), 1, lambdas)
}

// fillRootPenalty sets the square dst to √λ·I.
func (p problem) fillRootPenalty(s *backend.Scope, dst backend.Matrix) {
	s.Fill(dst, 0)
	s.Copy(dst.Diagonal(), p.penalties(s, math.Sqrt))
}
