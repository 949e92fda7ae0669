package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// An A of full rank may lift its own Gram matrix clear of the rounding, with no help from λ. But rounding lifts a null
// direction too, and the targets would not show that. Random vectors do: refinement multiplies them by
//
//	E = I − R⁻ᵀ(TᵀT + λI)R⁻¹
//
// which keeps a null direction whole.

// suitsProbe reports whether a member that was refused for its κ seems to have full rank, and its steps are likely to pay.
func (p problem) suitsProbe(m *member) bool {
	const leastWork = 1 << 20 // multiply-adds, below which a QR is as quick
	const slowestRate = 0.2   // which a κ of 6e7 gives
	large := float64(p.tall.Rows())*square(float64(p.tall.Cols())) >= leastWork
	plain := p.Route == Auto && p.Cutoff == 0
	if !large || !plain || !p.mayRefineBeyondBound(m) || !p.seemsFullRank(m) {
		return false
	}
	rate := usualContraction(backend.Float64, m.Condition)
	return rate <= slowestRate && p.repaysSteps(m, rate, probeSteps)
}

// seemsFullRank reports whether a member's pivots show no gap, and its least value is more than λ or the data's rounding give.
func (p problem) seemsFullRank(m *member) bool {
	hasGap := m.collapses() && !m.fades
	e := p.withNoise(m, m.estimate())
	return !hasGap && e.clearsRounding() && e.smallest > estimateSlack*math.Sqrt(m.lambda)
}

// probeSteps is the power of E that is sampled.
const probeSteps = 2

// byCholeskyOnceProbed solves the members whose probes shrink.
func (p problem) byCholeskyOnceProbed(s *backend.Scope) {
	// Each direction starts with a share of about 1. All the probes have less than this of one about once in 10⁶ times.
	const vanished = 1.0 / 32
	probes := spread(s, newProbe(s, backend.Float64, p.r.Rows(), probeWidth), len(p.members))
	y, image := s.Like(probes), s.Like(probes)
	lambdas := p.penalties(s, func(lambda float64) float64 { return lambda })
	for range probeSteps {
		s.Copy(y, probes)
		s.SolveUpper(p.r, y)
		s.TakeRoundTrip(p.tall, backend.RoundTrip{Alpha: 1, X: y, Y: image})
		s.Multiply(y, y, lambdas)
		s.Add(image, 1, image, 1, y)
		s.SolveLower(p.r.T(), image)
		s.Add(probes, 1, probes, -1, image)
	}
	left := rowLengths(s, probes.T())
	for i, m := range p.members {
		m.fullRank = slices.Max(piece(left, i, probeWidth)) <= vanished
	}
	p.attempt(s, func(m *member) bool { return m.fullRank }, problem.byLiftedCholesky)
}
