package resident

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// These say which singular values of a regression are noise: that of the arithmetic,
// and with no real penalty that of the rounding of the data too.

// arithmeticNoise returns the error of a factorisation, relative to σ₁.
func (p problem) arithmeticNoise() float64 {
	if present(p.b) {
		return regressionNoise(p.tall.Rows())
	}
	return plainNoise(backend.Float64, p.tall.Rows())
}

// rounding returns how far the rounding of the data can move a member's singular
// values, given σ₁ and |A|_F. The entries were rounded before they were centred.
func (p problem) rounding(m *member, largest, frobenius float64) float64 {
	if p.Cutoff != 0 {
		return 0
	}
	return roundingNoise(p.task.data, largest, math.Hypot(frobenius, floats.Norm(m.offsets, 2)))
}

// unitRounding is rounding for columns scaled to one size.
func (p problem) unitRounding() float64 {
	if p.Cutoff != 0 {
		return 0
	}
	return unitRoundingNoise(p.task.data, p.orient(p.tall).Cols())
}

// A noiseLevel says up to which size a member's singular values are noise.
type noiseLevel struct {
	arithmetic, rounding float64
	realPenalty          float64 // above this λ the rounding does not count
}

// under returns the level under a penalty.
func (n noiseLevel) under(lambda float64) float64 {
	if lambda > n.realPenalty {
		return n.arithmetic
	}
	return max(n.arithmetic, n.rounding)
}

// noise returns the level for a member, given σ₁ and |A|_F.
func (p problem) noise(m *member, largest, frobenius float64) noiseLevel {
	return noiseLevel{
		arithmetic:  p.arithmeticNoise() * largest,
		rounding:    p.rounding(m, largest, frobenius),
		realPenalty: realPenalty(roundingNoise(p.task.data, largest, frobenius)),
	}
}

// kernelNoise is noise for the eigenvalues of a kernel matrix. Centring errs by ε times
// its offsets, and every λ that the arithmetic can add to it is real.
func (p problem) kernelNoise(m *member, largest, frobenius float64) noiseLevel {
	level := p.noise(m, largest, frobenius)
	level.arithmetic += backend.Float64.Epsilon() * floats.Norm(m.offsets, 2)
	level.realPenalty = level.arithmetic
	return level
}

// unitNoise is noise for columns scaled to one size.
func (p problem) unitNoise(m *member, largest float64) noiseLevel {
	if p.Cutoff < 0 {
		return noiseLevel{arithmetic: backend.Float64.Epsilon() * largest}
	}
	least, _ := extremes(m.columns.centred())
	return noiseLevel{
		arithmetic:  max(p.arithmeticNoise()*largest, unitRoundingNoise(backend.Float64, len(m.columns.scales))),
		rounding:    p.unitRounding(),
		realPenalty: realPenalty(p.unitRounding() * least),
	}
}

// noiseOf returns a member's level, given σ₁ of its columns as they are judged.
func (p problem) noiseOf(m *member, largest float64) noiseLevel {
	if m.graded() {
		return p.unitNoise(m, largest)
	}
	return p.noise(m, largest, m.frobenius())
}

// cutoffOf returns the size up to which its singular values are dropped.
func (p problem) cutoffOf(m *member, largest float64) float64 {
	return p.floor(largest, p.noiseOf(m, largest).under(m.lambda))
}

// cutsRounding reports whether a member's cut-off is the rounding of float32 data.
func (p problem) cutsRounding(m *member) bool { return p.Cutoff == 0 && !p.countsAsExact(m) }

// entryRounding returns the ε to which a member's entries count as known.
func (p problem) entryRounding(m *member) float64 {
	if p.countsAsExact(m) {
		return backend.Float64.Epsilon()
	}
	return p.task.data.Epsilon()
}

// noteRounding records from which penalty on a member would keep more of its values than it has.
func (p problem) noteRounding(m *member, values []float64, kept int, level noiseLevel) {
	resolved := floats.Count(func(v float64) bool { return math.Abs(v) > level.arithmetic }, values)
	if p.Cutoff == 0 && m.lambda <= level.realPenalty && kept < min(resolved, p.task.freedom(m)) {
		m.exactAbove = level.realPenalty
	}
}

// outweighedBelow returns the λ below which the first singular value beyond the rank would
// outweigh those that are kept, if it is no more than rounding usually leaves, and otherwise 0.
func outweighedBelow(data backend.Precision, sigma []float64, rank int) float64 {
	usual := data.Epsilon() * floats.Norm(sigma, 2) / math.Sqrt(float64(len(sigma)))
	if rank == 0 || sigma[rank] > usual {
		return 0
	}
	return sigma[rank] * sigma[rank-1]
}

// findUnitRanks gives each member the rank that f, the SVD of a's scaled columns, shows, and the level of
// the noise below it. It may replace a member's factors by some that differ only in the rounding of the data.
func (p problem) findUnitRanks(s *backend.Scope, a backend.Matrix, f scaledSVD) {
	sigmas := collect(f.each, func(e *unitSpectrum) []float64 { return e.sigma[:min(len(e.sigma), max(p.task.freedom(e.member), 1))] })
	levels := collect(f.each, func(e *unitSpectrum) noiseLevel { return p.unitNoise(e.member, e.sigma[0]) })
	for i, e := range f.each {
		e.floor = levels[i].under(e.member.lambda)
		switch {
		case e.err != nil:
		case p.Cutoff < 0:
			columns := floats.Count(func(norm float64) bool { return norm != 0 }, e.member.columns.norms)
			e.rank = min(countAbove(sigmas[i], 0), columns)
		default:
			e.rank, e.resolved = countAbove(sigmas[i], e.floor), countAbove(sigmas[i], levels[i].arithmetic)
		}
	}
	if p.Cutoff < 0 {
		return
	}
	if p.task.data == backend.Float32 {
		p.uncover(s, a, f)
	}
	for i, e := range f.each {
		if e.rank == e.resolved { // nothing was put down to the rounding of the data, so they count as exact
			e.floor = levels[i].arithmetic
		} else {
			p.noteRounding(e.member, sigmas[i], e.rank, levels[i])
		}
	}
}
