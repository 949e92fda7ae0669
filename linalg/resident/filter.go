package resident

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// The last route keeps the singular values that are above the noise, and shrinks each by the penalty.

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
	if s.Err() != nil {
		return
	}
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

// shrunkInverse returns σ/(σ² + λ).
func shrunkInverse(sigma, lambda float64) float64 {
	root := penalisedValue(sigma, lambda)
	return sigma / root / root
}

// penalisedValue returns √(σ² + λ), where σ² may underflow.
func penalisedValue(sigma, lambda float64) float64 {
	if sum := square(sigma) + lambda; within(1/leastSumOfSquares, sum) {
		return math.Sqrt(sum)
	}
	return math.Hypot(sigma, math.Sqrt(lambda))
}

// singularSystem returns the thin singular vectors of a, which has the singular values of
// A, and A's columns if any member is graded. It gives each member its values and its report.
func (p problem) singularSystem(s *backend.Scope, a backend.Matrix) (u, vt backend.Matrix) {
	even := choose(p.members, p.suitsPlainSVD)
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
	if graded := choose(p.members, func(m *member) bool { return !m.solved }); !graded.empty() && s.Err() == nil {
		t := s.Nested()
		defer t.Close()
		partU, partVt := graded.room(t, u), graded.room(t, vt)
		p.gradedSystem(t, graded.members, graded.gather(t, a), partU, partVt)
		graded.scatter(t, u, partU)
		graded.scatter(t, vt, partVt)
	}
	return u, vt
}

// suitsPlainSVD reports whether a member's units cost an ordinary SVD no digit that its data hold.
// Those of float32 data matter only to the rank, which a real penalty leaves alone.
func (p problem) suitsPlainSVD(m *member) bool {
	const spareInFloat64 = 1e6
	if m.even() {
		return true
	}
	realPenalty := m.lambda > p.noise(m, m.frobenius(), m.frobenius()).realPenalty // beside the longest columns
	return p.Route == Auto && p.task.data == backend.Float32 && realPenalty && m.spread() <= spareInFloat64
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
