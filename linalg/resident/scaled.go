package resident

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// Columns that differ a little in size are judged as A·D⁻¹ = U·Σ·Vᵀ, a whole batch at a time. Once that is cut
// at the rank, A = U·Σ·Zᵀ with Z = D·V, and the least X in the caller's units is (Zᵀ)⁺·Σ⁻¹·UᵀB.

// mildlyGraded reports whether a graded member's columns differ so little that Z is likely to lose few
// digits. Of a wide A's many columns a few are far shorter by chance, and the others stand in for them.
func (p problem) mildlyGraded(m *member) bool {
	const mostShortShare = 0.01
	if m.even() || m.columns.unevenRows || m.columns.mostlyOffset() {
		return false
	}
	if m.spread() <= mildCondition {
		return true
	}
	if !p.wide {
		return false
	}
	limit := m.columns.scaleRange[1] / mildCondition
	short := floats.Count(func(norm float64) bool { return norm < limit }, m.columns.norms)
	return float64(short) <= mostShortShare*float64(len(m.columns.norms))
}

// units returns D as a row.
func (p problem) units(s *backend.Scope) backend.Matrix {
	return perMember(s, backend.Float64, p.members, 1, p.orient(p.tall).Cols(), func(i int, units []float64) {
		copy(units, p.members[i].scales())
	})
}

// suitsScaledSVD reports whether a measured member is worth offering to byScaledSVD.
func (p problem) suitsScaledSVD(m *member) bool {
	plain := p.Route == Auto && p.Cutoff == 0 && !p.task.spectral && p.task.data == backend.Float64
	return plain && m.lambda == 0 && p.mildlyGraded(m)
}

// nearNoise is the ratio to the noise up to which the last singular value that is kept shows no gap.
const nearNoise = 1e4

// byScaledSVD solves the members with no gap at the cut-off, and those whose kept part is whole or well
// conditioned. For the others the graded SVD gives more digits.
func (p problem) byScaledSVD(s *backend.Scope) {
	core, units := p.core(), p.units(s)
	scaled := newInLayout(s, core, core.Batch())
	s.Divide(scaled, core, units)
	u, sigma, vt, reports := ThinSVD(s, scaled, true, Options{Route: SVD})
	values, gapless := s.Values(sigma), make([]bool, len(p.members))
	for i, m := range p.members {
		own := piece(values, i, sigma.Cols())
		noise := p.unitNoise(m, own[0]).under(0)
		rank := min(countAbove(own, noise), p.task.freedom(m))
		m.sigma = nil
		if reports[i].Err == nil && rank > 0 {
			m.sigma, gapless[i] = own[:rank], own[rank-1] <= nearNoise*noise
			p.keep(m, rank, nil)
		}
	}
	w := p.scaleKept(s, u, reciprocal)
	z := p.scaleKept(s, vt.T(), unity)
	s.Multiply(z, z, units.T())
	q, r := s.QR(z, true)
	p.padBeyondRank(s, r)
	p.refuseShortColumns(s, r.T())
	p.estimateUnscaled(s, r.T())
	for i, m := range p.members {
		m.solved = m.solved && (gapless[i] || m.Rank == r.Rows() || m.Condition <= mildCondition)
	}

	switch {
	case p.wide:
		p.finish(s, q, factor{overUpper, r}, factor{times, w})
	case p.factored():
		p.finish(s, p.q, factor{times, w.T()}, factor{overLower, r.T()}, factor{times, q})
	default:
		p.finish(s, w, factor{overLower, r.T()}, factor{times, q})
	}
}

// scaleKept returns V with each column times f(σ, λ) if its value is kept, and otherwise zero.
func (p problem) scaleKept(s *backend.Scope, v backend.Matrix, f func(sigma, lambda float64) float64) backend.Matrix {
	factors := perMember(s, backend.Float64, p.members, 1, v.Cols(), func(i int, factors []float64) {
		for j, sigma := range p.members[i].sigma {
			factors[j] = f(sigma, p.members[i].lambda)
		}
	})
	scaled := newInLayout(s, v, v.Batch())
	s.Multiply(scaled, v, factors)
	return scaled
}

// reciprocal returns 1/√(σ² + λ).
func reciprocal(sigma, lambda float64) float64 { return 1 / penalisedValue(sigma, lambda) }

func unity(_, _ float64) float64 { return 1 }

// padBeyondRank makes ZᵀZ, or its factor, invertible. The zeros on its diagonal become its first entry, which changes no κ.
func (p problem) padBeyondRank(s *backend.Scope, square backend.Matrix) {
	corners := s.Values(square.Block(0, 0, 1, 1))
	padding := perMember(s, backend.Float64, p.members, 1, square.Cols(), func(i int, padding []float64) {
		floats.AddConst(corners[i], padding[len(p.members[i].sigma):])
	})
	s.Add(square.Diagonal(), 1, square.Diagonal(), 1, padding)
}

// refuseShortColumns leaves pending the members in which a few very short columns hold a direction
// by themselves. That shows in the κ of L, where ZᵀZ = L·Lᵀ.
func (p problem) refuseShortColumns(s *backend.Scope, lower backend.Matrix) {
	hasShortColumns := func(m *member) bool { return m.spread() > mildCondition }
	if !slices.ContainsFunc(p.members, hasShortColumns) {
		return
	}
	for i, e := range estimateTriangle(s, lower.T(), 2) {
		m := p.members[i]
		if hasShortColumns(m) && e.condition > mildCondition {
			m.solved = false
		}
	}
}

// estimateUnscaled gives each solved member the κ of its A as given, which is that of Σ·L if ZᵀZ = L·Lᵀ.
func (p problem) estimateUnscaled(parent *backend.Scope, lower backend.Matrix) {
	s := parent.Nested()
	defer s.Close()
	sigma := perMember(s, backend.Float64, p.members, lower.Rows(), 1, func(i int, sigma []float64) {
		if kept := p.members[i].sigma; len(kept) > 0 {
			floats.AddConst(kept[0], sigma)
			copy(sigma, kept)
		}
	})
	core := s.Like(lower)
	s.Multiply(core, lower, sigma)
	for i, e := range estimateTriangle(s, core.T(), 2) {
		if m := p.members[i]; m.solved {
			m.solved, m.Condition = !math.IsInf(e.condition, 1), e.condition
		}
	}
}
