package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// Weighting or centring many targets takes several times as long as their product with a tall T or Q. The frame
// is a linear map F of the samples, and Qᵀ(F·B) = (FᵀQ)ᵀB. So B is read as it is, and is framed only if a route asks.

// crossesUnframed reports whether the problem has so many targets.
func (p problem) crossesUnframed() bool {
	plain := p.task.framed() && p.task.startsWithCholesky() && p.stage == wideStage && !p.wide
	return plain && 2*p.b.Cols() >= p.tall.Cols() && p.b.Rows() > 1
}

// loadUnframedTargets is loadTargets for such a problem.
func (p *problem) loadUnframedTargets(s *backend.Scope) {
	given := p.b
	sizes := p.sampleTargets(s, given)
	if !sizes.inRange(backend.Float64) {
		if given = scaleTargets(s, p.members, given); given != p.b {
			sizes = p.sampleTargets(s, given)
		}
	}
	p.takeUnframed(s, given, sizes)

	room := newInLayout(s, given, max(given.Batch(), p.frame.roots.Batch()))
	p.b = room.RowRange(0, p.tall.Rows())
	p.deferred = &deferredData{scope: s, Samples: backend.Samples{B: given}, roomForB: room, members: p.members, options: p.Options}
}

// targetSizes hold, for each target of each member, its weighted mean and how far a few samples lie from that.
type targetSizes struct {
	row            backend.Matrix // of the means
	means, spreads []float64
}

func (p problem) sampleTargets(s *backend.Scope, b backend.Matrix) targetSizes {
	count, rows := len(p.members), b.Rows()
	shares := perMember(s, b.Precision(), p.members, rows, 1, func(i int, shares []float64) {
		w := p.members[i].weights
		for row := range shares {
			shares[row] = square(w.root(row) / w.norm)
		}
	})
	defer s.Free(shares)
	means := s.New(b.Precision(), count, 1, b.Cols())
	crossProduct(s, means, shares, b)

	// Too small a spread costs only time. So the lesser of two is taken, which no one outlier can raise.
	spreads := p.spreadsFrom(s, b, means, rows/3)
	for at, other := range p.spreadsFrom(s, b, means, 2*rows/3) {
		spreads[at] = min(spreads[at], other)
	}
	return targetSizes{row: means, means: s.Values(means), spreads: spreads}
}

// spreadsFrom returns each target's largest distance from its mean, in a few samples from the given one on.
// Those of less than the usual weight count for less, since they may hold anything.
func (p problem) spreadsFrom(parent *backend.Scope, b, means backend.Matrix, first int) []float64 {
	const mostSampled = 6
	s := parent.Nested()
	defer s.Close()
	sampled := min(mostSampled, max(b.Rows()/3, 1))
	deviations := spread(s, b.RowRange(first, first+sampled), len(p.members))
	s.Add(deviations, 1, deviations, -1, means)
	if present(p.frame.roots) {
		discounts := perMember(s, b.Precision(), p.members, sampled, 1, func(i int, discounts []float64) {
			w := p.members[i].weights
			usual := w.norm / math.Sqrt(float64(w.live))
			for row := range discounts {
				discounts[row] = min(w.root(first+row)/usual, 1)
			}
		})
		s.Multiply(deviations, deviations, discounts)
	}
	spreads := rowValues(s, backend.Largest, deviations.T())
	for at, signed := range spreads {
		spreads[at] = math.Abs(signed)
	}
	return spreads
}

// inRange reports whether they show that every target is finite, and needs no scaling.
func (t targetSizes) inRange(precision backend.Precision) bool {
	limit := safeMagnitude(precision)
	for at, mean := range t.means {
		if !within(limit, math.Abs(mean)+t.spreads[at]) {
			return false
		}
	}
	return true
}

// takeUnframed keeps B for those products. They round at the size of a target's mean,
// so a mean that is most of its target is subtracted first, which is exact.
func (p *problem) takeUnframed(s *backend.Scope, b backend.Matrix, sizes targetSizes) {
	p.unframed = b
	if !p.Intercept {
		return
	}
	mostOffset := 16.0
	if b.Precision() == backend.Float32 {
		mostOffset = 3
	}
	count, k := len(p.members), b.Cols()
	var shifts []float64
	for at, mean := range sizes.means {
		if math.Abs(mean) > mostOffset*sizes.spreads[at] {
			if shifts == nil {
				shifts = make([]float64, count*k)
			}
			shifts[at] = mean
		}
	}
	p.frame.meanB = convert(s, backend.Float64, sizes.row)
	if shifts == nil {
		return
	}
	p.unframed = newInLayout(s, b, count)
	s.Add(p.unframed, 1, b, -1, s.FromValues(b.Precision(), count, 1, k, shifts))
	p.frame.meanB = s.FromValues(backend.Float64, count, 1, k, shifts)
	s.Add(p.frame.meanB, 1, p.frame.meanB, 1, convert(s, backend.Float64, p.sampleTargets(s, p.unframed).row))
}

// crossTargets sets dst = LᵀB, for a tall L in the frame.
func (p problem) crossTargets(parent *backend.Scope, dst, left backend.Matrix) {
	s := parent.Nested()
	defer s.Close()
	if !present(p.unframed) {
		crossProduct(s, dst, convertInLayout(s, dst.Precision(), left), p.b)
		return
	}
	if !p.Intercept { // leave then works in place
		left = s.Clone(backend.Float64, left)
	}
	crossProduct(s, dst, convertInLayout(s, dst.Precision(), p.frame.leave(s, left)), p.unframed)
}
