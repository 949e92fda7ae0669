package kernels

import "slices"

// Leaving out sample i gives the error rᵢ/δᵢ. With S = (Vᵀ(G + λI)·V)⁻¹, the projections P, and a column zᵢ of Z:
//
//	shape   Z        rᵢ              δᵢ
//	tall    (A·V)ᵀ   bᵢ − zᵢᵀS·P     zᵢᵀS·zᵢ − (1 − qᵢ²)
//	wide    Vᵀ       −zᵢᵀS·P         zᵢᵀS·zᵢ − qᵢ²/(τ + λ)
//
// Up to sign these are the residual and 1 − Hᵢᵢ, both over λ if the member is wide. Without an intercept q is 0.

// A scoreTiling cuts the work so that it stays in cache. It depends on the shape alone, so the threads do not change the sums.
type scoreTiling struct {
	// A whole tile has so many penalties and targets. across of them cover the targets.
	penalties, targets int
	count, across      int
	// A tile takes the samples in bands, of which each piece sums a few.
	bandWidth, pieces int
}

const widestBand = 512

func newScoreTiling(s *pathShape) (t scoreTiling) {
	const mostPenalties, mostPairs = 16, 512
	const bandEntries, narrowestBand, narrowestInFloat32 = 4096, 96, 128
	const workPerPiece, mostPieces = 1 << 19, 16
	pairs, width := mostPairs, narrowestBand
	if s.triesNarrow { // whose vectors hold twice as many
		pairs, width = 2*mostPairs, narrowestInFloat32
	}
	t.penalties = min(s.penalties, mostPenalties)
	t.targets = ceilDiv(s.targets, ceilDiv(s.targets*t.penalties, pairs))
	t.across = ceilDiv(s.targets, t.targets)
	t.count = t.across * ceilDiv(s.penalties, t.penalties)

	rows := s.fullOrder() + t.penalties*(t.targets+1)
	t.bandWidth = min(max(roundUp(bandEntries/rows, 32), width), widestBand, s.samples)
	work := s.samples * (s.fullOrder() + 4) * t.penalties * (t.targets + 3)
	t.pieces = min(ceilDiv(work, workPerPiece), ceilDiv(s.samples, t.bandWidth), mostPieces)
	return t
}

// crossValidate fills a row of errors for each penalty.
func (m *pathMember) crossValidate(leaveOneOut, gcv []float64) {
	if m.weighted {
		m.fillBase()
	}
	if m.triesNarrow {
		m.findPeaks()
	}
	m.baseline.used, m.loneSamples = false, m.loneSamples[:0]
	m.scoreTiles(leaveOneOut, gcv)
	if m.wide {
		return
	}
	hasLone := m.findLoneSamples()
	m.baseline.used = m.fitsTooClosely() && m.rebase()
	if hasLone || m.baseline.used {
		m.scoreTiles(leaveOneOut, gcv)
	}
	m.scoreLoneSamples(leaveOneOut)
}

func (m *pathMember) scoreTiles(leaveOneOut, gcv []float64) {
	if m.tiling.count == 1 {
		m.tile.score(m, 0, m.triesNarrow, leaveOneOut, gcv)
		return
	}
	first, narrow := 0, false
	if m.triesNarrow { // the first tile shows whether the others are worth a try
		first, narrow = 1, m.scoreInNewTile(0, true, leaveOneOut, gcv)
	}
	m.team.forWork(m.work()).For(m.tiling.count-first, func(index int) {
		m.scoreInNewTile(first+index, narrow, leaveOneOut, gcv)
	})
}

// scoreInNewTile is [scoreTile.score] in room of its own.
func (m *pathMember) scoreInNewTile(index int, narrow bool, leaveOneOut, gcv []float64) (narrowServed bool) {
	var tile scoreTile
	scratch := scratchFor(func(room *arena) { tile.takeRoom(room, m.pathSolver) })
	defer scratch.Release()
	return tile.score(m, index, narrow, leaveOneOut, gcv)
}

// baseOf returns 1 − q², or q² if the members are wide, for a sample with that share of the weights.
func (s *pathSolver) baseOf(share float64) float64 {
	if !s.plan.Intercept {
		share = 0
	}
	if s.wide {
		return share
	}
	return 1 - share
}

// fillBase sets that of each sample that has a weight.
func (m *pathMember) fillBase() {
	base, inverse := m.base[:0], 1/m.norm
	for _, root := range m.roots {
		if root > 0 {
			base = append(base, m.baseOf(square(root*inverse)))
		}
	}
	if m.wide {
		m.estimate.LeastDivisor = 1 - slices.Max(base)
	}
}
