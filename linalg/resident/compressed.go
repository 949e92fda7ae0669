package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// The singular values of kernel matrices and of smooth features fall through the noise with no gap. Such a matrix
// must be cut at a value, but only the weakest values need an SVD. A CPU orders the rest at the speed of its products:
//
//	A·D⁻¹ ≈ Q·C = Q·Rᵀ·Zᵀ
//
// where C has about one row for each value above the noise, and D = I unless the columns are graded.

// compresses reports whether the backend has the primitives.
func compresses(s *backend.Scope) bool { return s.Backend().SharesHostMemory() }

// offerCompression gives the route, once, those measured members that keep accepts.
func (p problem) offerCompression(s *backend.Scope, keep func(*member) bool) {
	aboveNoise := p.Cutoff == 0 || p.Cutoff >= p.arithmeticNoise()
	if !compresses(s) || !p.mayStopAtRank(s) || !aboveNoise {
		return
	}
	for i, m := range p.members {
		if !m.pending() || m.compressed || !keep(m) || s.Err() != nil {
			continue
		}
		m.compressed = true
		t := s.Nested()
		if one := p.gather(t, chooseOne(p.members, i)); one.hidesNothing(t) {
			one.byCompression(t)
		}
		t.Close()
	}
}

// likelyFarDeficient reports whether compressing T is likely to cost less than first reducing it to order n.
func (p problem) likelyFarDeficient(m *member) bool {
	long, n := float64(p.tall.Rows()), float64(p.tall.Cols())
	share := 0.25 + 0.45*n/long // which leaves room for a full rank that is predicted too low
	switch {
	case p.cutsRounding(m): // whose Gram matrix will serve
		share /= 3
	case p.wide: // whose QR must form Q
		share = max(share, 0.6)
	}
	return m.likelyRank > 0 && float64(m.likelyRank) <= share*n
}

// hidesNothing reports whether no row of a problem's one member can hold a direction below the rounding of the others.
func (p problem) hidesNothing(s *backend.Scope) bool {
	m := p.members[0]
	if !p.cutsRounding(m) || m.even() || p.mildlyGraded(m) {
		return true
	}
	if m.columns.unevenRows {
		return false
	}
	_, rowSizes := p.task.inTypicalUnits(s, m)
	return spreadUnder(rowSizes, 0) <= evenRowSpread
}

// byCompression solves a problem's one member, unless the graded SVD would give more digits.
func (p problem) byCompression(s *backend.Scope) {
	m := p.members[0]
	f := p.compress(s)
	if s.Err() != nil {
		return
	}
	largest := largestSingularValue(s, f.r)
	if p.cutsRounding(m) && m.lambda > p.noiseOf(m, largest).realPenalty { // so the data are exact after all
		return
	}
	lengthOf := func(int) float64 { return largest } // each pivot of R is judged beside σ₁
	if m.even() && p.fadesUnderPenalty(m, s.Values(f.r.Diagonal()), lengthOf) {
		p.finishTwoSided(s, f)
		m.accept(QR, p.tall.Cols())
		return
	}

	f, gapless := f.cut(s, p.cutoffOf(m, largest), p.strongMargin())
	if present(f.r) && m.graded() {
		f = p.restoreUnits(s, f, largest, gapless)
	}
	if !present(f.r) {
		return
	}
	p.finishTwoSided(s, f)
	m.accept(QR, f.r.Rows())
	if gapless {
		m.Route = SVD
	}
}

// finishTwoSided fills X, given the factors of the core.
func (p problem) finishTwoSided(s *backend.Scope, f twoSided) {
	m := p.members[0]
	u, triangle := f.coordinates(s, m.lambda)
	m.Condition = estimateTriangle(s, triangle, 2)[0].condition
	if !p.wide || !p.factored() {
		f.timesZ(p.x, u)
		return
	}
	inner := s.New(backend.Float64, 1, p.r.Rows(), p.x.Cols())
	f.timesZ(inner, u)
	s.Gemm(1, p.q, inner, 0, p.x)
}

// restoreUnits returns the factors of a graded member, given those of A·D⁻¹ and its σ₁.
// They are absent if its units or its offsets would magnify their errors too far.
func (p problem) restoreUnits(s *backend.Scope, f twoSided, largest float64, gapless bool) twoSided {
	const mostStretch, mostSensitivity = hopelessUnits * hopelessUnits, 1e5
	m, units := p.members[0], s.Values(p.units(s))
	scaled, stretch := f.inUnits(s, units)
	byOffsets := m.columns.stretch()
	switch {
	case stretch*byOffsets <= hopelessUnits:
		return scaled
	case gapless && stretch <= mostStretch: // X has few digits to lose
		return scaled
	case gapless || m.columns.mostlyOffset() || p.task.data == backend.Float32:
		return twoSided{}
	case stretch <= mostStretch && scaled.sensitivity(s, units, m.lambda) <= mostSensitivity:
		return scaled
	}
	rank, core := f.r.Rows(), p.core()
	if rank == core.Cols() {
		return twoSided{}
	}
	least := estimateTriangle(s, f.r, 2)[0].smallest
	return f.inEchelonUnits(s, m.columns.scales, negligibleEntry(core, rank, p.cutoffOf(m, largest), largest, least))
}

// strongMargin returns how far above the cut-off the values that need no SVD begin. X errs by about
// the inverse of its square, which must be below what the arithmetic's noise leaves.
func (p problem) strongMargin() float64 {
	const atDefaultCutoff = 1024
	return atDefaultCutoff * math.Sqrt(max(1, p.Cutoff/p.arithmeticNoise()))
}

// compress factors the core of a problem's one member, as far as the noise.
func (p problem) compress(s *backend.Scope) twoSided {
	m := p.members[0]
	targets := p.coreTargets(s)
	scaled := p.scaledCore(s)
	largest := normEstimate(s, scaled, operator{
		times:          func(x backend.Matrix) backend.Matrix { return s.Product(scaled, x) },
		transposeTimes: func(y backend.Matrix) backend.Matrix { return s.Product(scaled.T(), y) },
	})
	// What is left out moves X by about its ratio to the cut-off, or by the cube of that once polished.
	noise := p.noiseOf(m, largest)
	negligible, level := noise.arithmetic/32, noise.arithmetic/4
	polishes := p.cutsRounding(m) && m.likelyRank > 0 && 2*m.likelyRank <= p.tall.Cols()
	if polishes {
		negligible, level = noise.rounding/8, noise.rounding/4
	}
	c, projected := s.CompressRows(scaled, targets, negligible, level)
	if polishes {
		c, projected = polish(s, p.scaledCore(s), targets, c)
	}
	r, timesZ := s.QRInPlace(c.T())
	return twoSided{projected: projected, r: r, timesZ: timesZ}
}

// polish takes A ≈ Q·C through a round of subspace iteration. It returns the new C, and QᵀB, or Qᵀ if B is absent.
func polish(s *backend.Scope, a, b, rough backend.Matrix) (c, projected backend.Matrix) {
	z, _ := s.QR(rough.T(), true)
	q, _ := s.QR(s.Product(a, z), true)
	if !present(b) {
		return s.Product(q.T(), a), q.T()
	}
	return s.Product(q.T(), a), s.Product(q.T(), b)
}

// scaledCore returns a new copy of the core, by rows, with its columns as they are judged.
func (p problem) scaledCore(s *backend.Scope) backend.Matrix {
	core := p.core()
	scaled := s.New(backend.Float64, 1, core.Rows(), kernels.PaddedStride[float64](core.Cols())).ColRange(0, core.Cols())
	if p.members[0].graded() {
		s.Divide(scaled, core, p.units(s))
	} else {
		s.Copy(scaled, core)
	}
	return scaled
}

// coreTargets returns what stands for B beside the core. It is absent where that is the identity.
func (p problem) coreTargets(s *backend.Scope) backend.Matrix {
	switch {
	case p.wide || !p.factored():
		return p.b
	case present(p.projected):
		return p.projected
	case present(p.b):
		return s.Product(p.q.T(), p.b)
	}
	return p.q.T()
}
