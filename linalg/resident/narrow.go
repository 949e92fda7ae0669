package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// float32 is a storage format. Its arithmetic is twice as fast, but serves only
// well-conditioned members, and a failed attempt costs half of a solve in float64.
// So a sample of each member decides, before the first large product.

const (
	// narrowWork is the m·(n + targets)·(n + wideningCost) below which float32 saves less than the sample costs.
	narrowWork, wideningCost = 1 << 22, 48
	// A promising sample has a κ of at most sampleLimit, or samplePathLimit for a path.
	// One of independent entries has about 3.
	sampleLimit, samplePathLimit = 8, 5
)

// chooseNarrow selects the members that are worth trying in float32.
func (t *task) chooseNarrow(s *backend.Scope) selection {
	long, short := t.sides()
	columns := short
	if present(t.b) {
		columns += t.b.Cols()
	}
	worthwhile := float64(long)*float64(columns)*float64(short+wideningCost) >= narrowWork && t.a.Batch() == len(t.members)
	worthwhile = worthwhile && !s.Backend().FavoursFloat64()
	plain := !t.framed() && !t.Kernel && t.Route != SVD
	summable := long <= longestPlainSum || sumsInBlocks(s)
	if t.a.Precision() != backend.Float32 || !worthwhile || !plain || !summable || s.Err() != nil {
		return selection{}
	}
	if t.offersMixed(s) { // which can go on from the same factor
		return t.chooseConditioned(s)
	}
	if t.refinesSlowerThanWidening(s) || t.offersBasis(s) {
		return t.chooseBySample(s, sampleLimits{part: harmlessNarrow, whole: harmlessNarrow})
	}
	partLimit := t.limitForSample(sampleLimit, narrowLimit)
	wholeLimit := float64(narrowLimit)
	if t.offersProbation() {
		wholeLimit = probationLimit
	}
	if t.spectral {
		wholeLimit, partLimit = math.Sqrt(narrowPathLoss/2), samplePathLimit
	}
	return t.chooseBySample(s, sampleLimits{part: partLimit, whole: wholeLimit})
}

// refinesSlowerThanWidening reports whether a second reading of a thin A costs more than float32 saves in the first.
func (t *task) refinesSlowerThanWidening(s *backend.Scope) bool {
	const reading, perTarget = 40, 4 // as numbers of columns
	return t.wantsCrossed() && s.FusesNormalEquations(t.a, t.b) && t.a.Cols() < reading+perTarget*t.b.Cols()
}

func (t *task) sides() (long, short int) {
	return max(t.a.Rows(), t.a.Cols()), min(t.a.Rows(), t.a.Cols())
}
