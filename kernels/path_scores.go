package kernels

import (
	"math"
	"slices"
)

// Leaving out sample i gives the error rᵢ/δᵢ. With S = (Vᵀ(G + λI)·V)⁻¹, the projections P, and a column zᵢ of Z:
//
//	shape   Z        rᵢ              δᵢ
//	tall    (A·V)ᵀ   bᵢ − zᵢᵀS·P     zᵢᵀS·zᵢ − (1 − qᵢ²)
//	wide    Vᵀ       −zᵢᵀS·P         zᵢᵀS·zᵢ − qᵢ²/(τ + λ)
//
// Up to sign these are the residual and 1 − Hᵢᵢ, both over λ if the member is wide. Without an intercept q is 0.

// project fills the projections.
func (m *pathMember) project() {
	basis, projections := m.square(m.basis), m.projections.Block(0, 0, m.order, m.targets)
	if m.wide {
		Gemm(m.team, 1, basis, m.b, 0, projections)
		return
	}
	for first := 0; first < m.targets; first += m.panelWidth() {
		width := min(m.panelWidth(), m.targets-first)
		crossed := m.panel.change.Block(0, 0, m.order, width)
		Gemm(m.team, 1, m.a.T(), m.b.Block(0, first, m.b.Rows, width), 0, crossed)
		Gemm(m.team, 1, basis, crossed, 0, projections.Block(0, first, m.order, width))
	}
}

// A scorer fills in one member's errors, a tile of penalties and targets at a time.
type scorer struct {
	*pathMember
	z                Matrix[float64]
	leaveOneOut, gcv []float64
	// A whole tile has so many of each, and takes the samples in bands of a width.
	tilePenalties, tileTargets, bandWidth int
}

// crossValidate fills a row of errors for each penalty.
func (m *pathMember) crossValidate(leaveOneOut, gcv []float64) {
	const mostPenalties, mostPairs = 16, 512
	const bandEntries, narrowest, widest = 4096, 96, 512
	s := scorer{pathMember: m, z: m.square(m.basis), leaveOneOut: leaveOneOut, gcv: gcv}
	if !m.wide {
		s.z = m.long.Block(0, 0, m.order, m.a.Rows)
		Gemm(m.team, 1, m.basis, m.a.T(), 0, s.z)
	}
	m.fillBase()
	s.tilePenalties = min(m.penalties, mostPenalties)
	s.tileTargets = ceilDiv(m.targets, ceilDiv(m.targets*s.tilePenalties, mostPairs))
	rows := m.order + s.tilePenalties*(s.tileTargets+1)
	s.bandWidth = min(max(roundUp(bandEntries/rows, 32), narrowest), widest, s.z.Cols)

	tiles := ceilDiv(m.penalties, s.tilePenalties) * ceilDiv(m.targets, s.tileTargets)
	if tiles == 1 {
		s.scoreTile(0)
	} else {
		s.scoreTiles(tiles)
	}
}

func (s scorer) scoreTiles(count int) { s.team.forWork(s.work()).For(count, s.scoreTile) }

// fillBase sets the base to 1 − q², or to q² if the member is wide.
func (m *pathMember) fillBase() {
	base, share := m.base[:0], 0.0
	if m.plan.Intercept {
		share = 1 / square(m.norm)
	}
	for i := range m.samples {
		if root := m.root(i); root > 0 {
			base = append(base, share*square(root))
		}
	}
	if m.wide {
		m.estimate.LeastDivisor = 1 - slices.Max(base)
		return
	}
	for i, taken := range base {
		base[i] = 1 - taken
	}
}

// A scoreTile is some penalties and targets. Its matrices have the pair of target t and penalty l at t·penalties + l.
type scoreTile struct {
	scorer
	firstPenalty, firstTarget int
	penalties, targets        int
	// padded is the number of penalties once the last is repeated to fill a call of divisors.
	padded int
	// watched, unless negative, is the penalty whose divisors are the least.
	watched int

	factors   penaltyFactors
	omegas    []float64       // the factors of the base
	solutions Matrix[float64] // S·P
	// sums has a row for each piece of the samples: Σr² and Σ(r/δ)² for each pair, Σδ for each penalty, and the greatest |1/δ|.
	sums Matrix[float64]
}

func (t *scoreTile) takeRoom(room *arena, pieces int) {
	pairs := t.penalties * t.targets
	t.factors.takeRoom(room, t.order, t.padded)
	t.omegas = room.vector(t.padded)
	t.solutions = room.matrix(t.order, pairs)
	t.sums = room.matrix(pieces, 2*pairs+t.padded+1)
}

func (s *scorer) scoreTile(index int) {
	across := ceilDiv(s.pathShape.targets, s.tileTargets)
	t := scoreTile{scorer: *s, firstPenalty: index / across * s.tilePenalties, firstTarget: index % across * s.tileTargets}
	t.penalties = min(s.tilePenalties, s.pathShape.penalties-t.firstPenalty)
	t.targets = min(s.tileTargets, s.pathShape.targets-t.firstTarget)
	t.padded = roundUp(t.penalties, shiftsAtOnce)

	// The pieces depend on the shape alone, so the threads do not change the sums.
	const workPerPiece, mostPieces = 1 << 19, 16
	bands, perSample := ceilDiv(s.z.Cols, s.bandWidth), (s.order+4)*t.penalties*(t.targets+3)
	pieces := min(ceilDiv(s.z.Cols*perSample, workPerPiece), bands, mostPieces)

	var room arena
	t.takeRoom(&room, pieces)
	scratch := NewScratch[float64](room.used)
	defer scratch.Release()
	t.takeRoom(&arena{free: scratch.Data}, pieces)

	t.solve()
	clear(t.sums.Data)
	if pieces == 1 {
		t.sumBands(t.sums.Row(0), 0, bands)
	} else {
		t.sumInPieces(bands)
	}
	t.store(t.sums.Row(0))
}

// solve fills all that the bands share.
func (t *scoreTile) solve() {
	lambdas := t.plan.Lambdas[t.firstPenalty:][:t.penalties]
	for l := range t.padded {
		lambda := lambdas[min(l, t.penalties-1)]
		t.factors.lambdas[l], t.omegas[l] = lambda, 1
		if t.wide && t.plan.Intercept {
			t.omegas[l] = 1 / (t.lift + lambda)
		}
	}
	t.factors.factor(t.pathMember, t.padded)
	t.watched = -1
	if least := slices.Index(t.plan.Lambdas, t.leastPenalty) - t.firstPenalty; !t.wide && t.firstTarget == 0 && least < t.penalties {
		t.watched = least
	}

	for i := range t.order {
		row := t.solutions.Row(i)
		for j, projection := range t.projections.Row(i)[t.firstTarget:][:t.targets] {
			copies := row[j*t.penalties:][:t.penalties]
			for l := range copies {
				copies[l] = projection
			}
		}
	}
	for j := range t.targets {
		t.factors.solve(t.solutions.Block(0, j*t.penalties, t.order, t.penalties))
	}
}

// sumInPieces leaves the totals in the first row of sums.
func (t scoreTile) sumInPieces(bands int) {
	pieces, last := t.sums.Rows, t.sums.Cols-1
	t.team.For(pieces, func(piece int) {
		t.sumBands(t.sums.Row(piece), piece*bands/pieces, (piece+1)*bands/pieces)
	})
	totals := t.sums.Row(0)
	for piece := 1; piece < pieces; piece++ {
		Axpy(1, t.sums.Row(piece)[:last], totals)
		totals[last] = max(totals[last], *t.sums.At(piece, last))
	}
}

// sumBands adds the terms of the bands [lo, hi) to a row of sums.
func (t *scoreTile) sumBands(sums []float64, lo, hi int) {
	micro, pairs := &active.f64, t.solutions.Cols
	room, scratch := ScratchMatrix[float64](pairs+t.padded+t.order, t.bandWidth)
	defer scratch.Release()
	fitted, inverses, stride := room.Block(0, 0, pairs, 0), room.from(pairs, 0), room.RowStride
	plain, leftOut, traces, greatest := sums, sums[pairs:], sums[2*pairs:], &sums[len(sums)-1]

	for band := lo; band < hi; band++ {
		first := band * t.bandWidth
		width := min(t.bandWidth, t.z.Cols-first)
		z := t.z.Block(0, first, t.order, width)
		if z.Rows*z.RowStride*sizeOf[float64]() > cachedBytes { // its rows would each be on a page of their own
			packed := room.Block(pairs+t.padded, 0, t.order, width)
			micro.copyInto(packed, z)
			z = packed
		}
		for l := 0; l < t.padded; l += shiftsAtOnce {
			micro.shifted.divisors(t.order, width, &z.Data[0], z.RowStride,
				&t.factors.multipliers.Data[l], &t.factors.reciprocals.Data[l], t.factors.multipliers.RowStride,
				&t.omegas[l], &t.base[first], inverses.At(l, 0), stride, &traces[l])
		}
		if t.watched >= 0 {
			*greatest = max(*greatest, largestMagnitude(inverses.Row(t.watched)[:width]))
		}

		fitted.Cols = width
		Gemm(t.team.alone(), 1, t.solutions.T(), z, 0, fitted)
		for j := range t.targets {
			target, pair := t.zeros, j*t.penalties
			if !t.wide {
				target = t.b.column(t.firstTarget + j)
			}
			micro.shifted.score(t.penalties, width, fitted.At(pair, 0), stride, &target[first], &inverses.Data[0],
				&plain[pair], &leftOut[pair])
		}
	}
}

// store turns the totals into mean errors. GCV gives every sample the mean divisor.
func (t *scoreTile) store(totals []float64) {
	pairs, share := t.solutions.Cols, 1/float64(t.samples)
	plain, leftOut, traces := totals, totals[pairs:], totals[2*pairs:]
	for l, trace := range traces[:t.penalties] {
		first := (t.firstPenalty+l)*t.pathShape.targets + t.firstTarget
		magnified := share * square(float64(t.z.Cols)/trace)
		for j := range t.targets {
			t.leaveOneOut[first+j] = share * leftOut[j*t.penalties+l]
			t.gcv[first+j] = magnified * plain[j*t.penalties+l]
		}
	}
	if t.watched >= 0 {
		t.estimate.LeastDivisor = 1 / math.Abs(totals[len(totals)-1])
	}
}
