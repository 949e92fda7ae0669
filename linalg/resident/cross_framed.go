package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// Weighting or centring many targets takes several times as long as TᵀB. The frame is a linear
// map F of the samples, and Tᵀ(F·B) = (FᵀT)ᵀB. So B is read as it is, and is framed only if a route asks.

// crossesUnframed reports whether the problem has so many targets.
func (p problem) crossesUnframed() bool {
	plain := p.task.framed() && p.task.startsWithCholesky() && p.stage == wideStage && !p.wide
	return plain && 2*p.b.Cols() >= p.tall.Cols() && p.b.Rows() > 1
}

// loadUnframedTargets is loadTargets for such a problem.
func (p *problem) loadUnframedTargets(s *backend.Scope) {
	given := p.b
	p.crossUnframed(s, given)
	if !p.showsTargetsInRange(s) {
		if given = scaleTargets(s, p.members, given); given != p.b {
			p.crossUnframed(s, given)
		}
	}
	room := newInLayout(s, given, max(given.Batch(), p.frame.roots.Batch()))
	p.b = room.RowRange(0, p.tall.Rows())
	offset := p.chooseOffsetTargets(s, given)
	if offset.empty() {
		p.deferred = &deferredData{scope: s, Samples: backend.Samples{B: given}, roomForB: room, members: p.members, options: p.Options}
		return
	}

	// The product has rounded at the size of their means, which centring removes without error.
	_, means := p.frame.enterInto(s, room, given)
	count := len(offset.members)
	crossed := s.New(backend.Float64, count, p.tall.Cols(), p.b.Cols())
	crossProduct(s, crossed, offset.gather(s, p.tall), offset.gather(s, p.b))
	offset.replace(s, p.crossed, crossed)
	offset.replace(s, p.frame.meanB, spread(s, offset.gather(s, means), count))
}

// crossUnframed forms TᵀB, and with an intercept B's means, in one product.
func (p *problem) crossUnframed(s *backend.Scope, b backend.Matrix) {
	n, width := p.tall.Cols(), p.rowsOfX(p.tall)
	left := s.New(backend.Float64, len(p.members), b.Rows(), width)
	defer s.Free(left)
	s.Copy(left.ColRange(0, n), p.frame.lift(s, p.tall))
	if p.Intercept {
		s.Divide(left.ColRange(n, width), p.frame.axis(), p.frame.norm)
	}
	if present(p.frame.roots) {
		s.Multiply(left, left, p.frame.roots)
	}
	both := s.New(backend.Float64, len(p.members), width, b.Cols())
	crossProduct(s, both, left, b)
	p.crossed = both.RowRange(0, n)
	if p.Intercept {
		p.frame.meanB = both.RowRange(n, width)
	}
}

// chooseOffsetTargets selects the members with a target whose first samples all lie near its mean.
func (p problem) chooseOffsetTargets(parent *backend.Scope, b backend.Matrix) (chosen selection) {
	const sampled, mostOffset = 4, 1e3
	if !p.Intercept {
		return chosen
	}
	s := parent.Nested()
	defer s.Close()
	first, k := b.RowRange(0, min(sampled, b.Rows())), b.Cols()
	deviations := s.New(backend.Float64, len(p.members), first.Rows(), k)
	s.Copy(deviations, first)
	s.Add(deviations, 1, deviations, -1, p.frame.meanB)
	spreads, means := rowValues(s, backend.Largest, deviations.T()), s.Values(p.frame.meanB)
	offset := map[*member]bool{}
	for at, mean := range means {
		if math.Abs(mean) > mostOffset*math.Abs(spreads[at]) {
			offset[p.members[at/k]] = true
		}
	}
	return choose(p.members, func(m *member) bool { return offset[m] })
}
