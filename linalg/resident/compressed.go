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
	if !compresses(s) || !p.mayStopAtRank(s) || !aboveNoise || p.invertsLongBasis() {
		return
	}
	untried := func(m *member) bool { return !m.compressed && keep(m) }
	p.inTurn(s, backend.Matrix{}, untried, func(one problem, s *backend.Scope) {
		one.members[0].compressed = true
		if one.hidesNothing(s) {
			one.byCompression(s)
		}
	})
}

// invertsLongBasis reports whether the problem is a pseudoinverse whose Q costs more to carry along than an SVD of R does.
func (p problem) invertsLongBasis() bool {
	const leastAspect = 8
	return !present(p.b) && p.factored() && p.tall.Rows() >= leastAspect*p.tall.Cols()
}

// likelyFarDeficient reports whether compressing T is likely to cost less than first reducing it to order n.
func (p problem) likelyFarDeficient(m *member) bool {
	long, n := float64(p.tall.Rows()), float64(p.tall.Cols())
	share := 0.25 + 0.45*n/long // which leaves room for a full rank that is predicted too low
	switch {
	case p.cutsRounding(m): // whose Gram matrix will serve
		return false
	case p.hasFewLongColumns(m): // whose pivots fall with the units, at any rank
		return false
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
	return balancedMembers(s, memberOf(p.task.a, m.index), p.Intercept)[0]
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

	f, gapless := f.cut(s, p.cutLevels(m, largest))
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
	const mostSensitivity = 1e5
	m, units := p.members[0], s.Values(p.units(s))
	scaled, stretch := f.inUnits(s, units)
	least, cutoff := estimateTriangle(s, f.r, 2)[0].smallest, p.cutoffOf(m, largest)
	tied := mayTieColumns(stretch, least/cutoff) && p.tiesColumns(f.r.Rows(), scaled.gain(s, m.lambda))
	switch {
	case !tied && unitsAreHarmless(m, stretch, gapless):
		return scaled
	case gapless || m.columns.mostlyOffset() || p.cutsRounding(m):
		return twoSided{}
	case !tied && stretch <= mostStretch && scaled.sensitivity(s, units, m.lambda) <= mostSensitivity:
		return scaled
	}
	rank, core := f.r.Rows(), p.core()
	if rank == core.Cols() {
		return twoSided{}
	}
	return f.inEchelonUnits(s, m.columns.scales, negligibleEntry(core.Rows(), core.Cols(), rank, cutoff, largest, least))
}

// mostStretch is the greatest κ that units may give to an orthonormal basis of what is kept.
const mostStretch = hopelessUnits * hopelessUnits

// unitsAreHarmless judges that κ. With no gap, X has few digits to lose.
func unitsAreHarmless(m *member, stretch float64, gapless bool) bool {
	return stretch*m.columns.stretch() <= hopelessUnits || gapless && stretch <= mostStretch
}

// widestSpread is the ratio of units beyond which float32 data need an SVD of
// all that is kept. They would magnify the errors of setting strong values apart too far.
const widestSpread = 1e6

// cutLevels returns those of a member, given its σ₁. X errs by about the inverse square of
// their ratios to the cut-off, which must be below what the arithmetic's noise leaves.
func (p problem) cutLevels(m *member, largest float64) cutLevels {
	const above, below = 256, 32 // at the level of that noise
	cutoff := p.cutoffOf(m, largest)
	if p.cutsRounding(m) && m.graded() && m.spread() > widestSpread {
		return cutLevels{largest: largest, strong: math.Inf(1), cutoff: cutoff}
	}
	if p.cutsRounding(m) || m.graded() { // the noise then leaves more digits, or the units magnify the errors
		return cutLevels{largest: largest, strong: 4 * above * cutoff, cutoff: cutoff}
	}
	widening := math.Sqrt(max(1, p.Cutoff/p.arithmeticNoise()))
	return cutLevels{largest: largest, strong: cutoff * above * widening, cutoff: cutoff, faint: cutoff / below / widening}
}

// compress factors the core of a problem's one member, as far as the noise.
func (p problem) compress(s *backend.Scope) twoSided {
	m := p.members[0]
	targets := p.coreTargets(s)
	scaled := p.scaledCore(s)
	largest := normEstimate(s, scaled, productWith(s, scaled))
	// What is left out moves X by about its ratio to the cut-off.
	noise := p.noiseOf(m, largest).arithmetic
	c, projected := s.CompressRows(scaled, targets, scaled.Rows(), noise/32, noise/4)
	z, r := s.QRInPlace(c.T())
	timesZ := func(dst, y backend.Matrix) { s.Expand(dst, z, y) }
	return twoSided{projected: projected, r: r, timesZ: timesZ}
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
