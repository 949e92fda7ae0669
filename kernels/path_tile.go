package kernels

// A scoreTile is some penalties and targets. Its matrices have the pair of target t and penalty l at t·penalties + l.
type scoreTile struct {
	member                    *pathMember
	firstPenalty, firstTarget int
	penalties, targets        int
	// padded is the number of penalties once the last is repeated to fill a call of divisors.
	padded int
	// least, unless negative, is the least penalty of a tall member, whose residuals and divisors are the least.
	least int

	factors   penaltyFactors
	omegas    []float64       // the factors of the base
	solutions Matrix[float64] // S·P
	// sums has a row for each piece: Σr² and Σ(r/δ)² for each pair, and then Σδ for each penalty.
	sums Matrix[float64]
	// band is room for one, unless the threads share the pieces.
	band scoreBand

	narrow narrowTile
}

// A scoreBand has a column for each of some samples.
type scoreBand struct {
	fitted   Matrix[float64] // zᵀS·P for each pair
	inverses Matrix[float64] // 1/δ for each penalty
	z        Matrix[float64]
	packed   Matrix[float64] // room for z, unless all of Z fits the cache
	narrow   narrowBand
}

func (t *scoreTile) takeRoom(room *arena, s *pathSolver) {
	n, tiling := s.fullOrder(), &s.tiling
	pairs, padded := tiling.penalties*tiling.targets, roundUp(tiling.penalties, shiftsAtOnce)
	t.factors.takeRoom(room, n, padded)
	t.omegas = room.vector(padded)
	t.solutions = room.matrix(n, pairs)
	t.sums = room.matrix(tiling.pieces, 2*pairs+padded)
	if tiling.pieces == 1 {
		t.band.takeRoom(room, s)
	}
	if s.triesNarrow {
		t.narrow.takeRoom(room, s)
	}
}

func (b *scoreBand) takeRoom(room *arena, s *pathSolver) {
	tiling := &s.tiling
	b.fitted = room.matrix(tiling.penalties*tiling.targets, tiling.bandWidth)
	b.inverses = room.matrix(roundUp(tiling.penalties, shiftsAtOnce), tiling.bandWidth)
	if !s.zFitsCache() {
		b.packed = room.matrix(s.fullOrder(), tiling.bandWidth)
	}
	if s.triesNarrow {
		b.narrow.takeRoom(room, s)
	}
}

// score fills in the errors of the member's tile of that index. It may try float32 first, and reports whether that served.
func (t *scoreTile) score(m *pathMember, index int, narrow bool, leaveOneOut, gcv []float64) (narrowServed bool) {
	tiling := &m.tiling
	t.member, t.firstPenalty, t.firstTarget = m, index/tiling.across*tiling.penalties, index%tiling.across*tiling.targets
	t.penalties = min(tiling.penalties, m.penalties-t.firstPenalty)
	t.targets = min(tiling.targets, m.targets-t.firstTarget)
	t.padded = roundUp(t.penalties, shiftsAtOnce)
	t.least = m.leastIndex - t.firstPenalty
	if m.wide || t.least >= t.penalties {
		t.least = -1
	}

	narrowServed = narrow && t.sumNarrowly()
	if !narrowServed {
		t.solve()
		t.sumAllPieces()
	}
	t.store(t.sums.Row(0), leaveOneOut, gcv)
	return narrowServed
}

// solve fills all that the bands share.
func (t *scoreTile) solve() {
	m := t.member
	lambdas := m.plan.Lambdas[t.firstPenalty:][:t.penalties]
	for l := range t.padded {
		lambda := lambdas[min(l, t.penalties-1)]
		t.factors.lambdas[l], t.omegas[l] = lambda, 1
		if m.wide && m.plan.Intercept {
			t.omegas[l] = 1 / (m.lift + lambda)
		}
	}
	t.factors.factor(m, t.padded)

	t.solutions.Rows, t.solutions.Cols = m.order, t.penalties*t.targets
	for i := range m.order {
		row, first := t.solutions.Data[i*t.solutions.RowStride:], i*m.projections.RowStride+t.firstTarget
		for j := range t.targets {
			projection, start := m.projections.Data[first+j], 0.0
			if m.baseline.used {
				projection, start = m.baseline.projections.Data[first+j], m.baseline.reduced.Data[first+j]
			}
			for l, lambda := range lambdas {
				row[j*t.penalties+l] = projection - lambda*start
			}
		}
	}
	for j := range t.targets {
		t.factors.solve(&t.solutions, j*t.penalties, t.penalties)
	}
}

// sumAllPieces leaves the totals in the first row of sums.
func (t *scoreTile) sumAllPieces() {
	m := t.member
	clear(t.sums.Data)
	if t.sums.Rows == 1 {
		t.sumPiece(0, &t.band)
		return
	}
	m.team.For(t.sums.Rows, func(piece int) {
		var band scoreBand
		scratch := scratchFor(func(room *arena) { band.takeRoom(room, m.pathSolver) })
		defer scratch.Release()
		t.sumPiece(piece, &band)
	})
	totals := t.sums.Row(0)
	for piece := 1; piece < t.sums.Rows; piece++ {
		Axpy(1, t.sums.Row(piece), totals)
	}
}

// sumPiece adds one share of the bands of samples to its own row of sums.
func (t *scoreTile) sumPiece(piece int, band *scoreBand) {
	live, width, pieces := t.member.a.Rows, t.member.tiling.bandWidth, t.sums.Rows
	bands := ceilDiv(live, width)
	for index := piece * bands / pieces; index < (piece+1)*bands/pieces; index++ {
		t.sumBand(piece, band, index*width, min(width, live-index*width))
	}
}

// findBandOfZ sets the band's z to so many columns from first on.
func (m *pathMember) findBandOfZ(band *scoreBand, first, width int) {
	z := &band.z
	z.Rows, z.Cols, z.ColStride = m.order, width, 1
	if m.zFitsCache() {
		z.Data, z.RowStride = m.z.Data[first:], m.z.RowStride
		return
	}
	z.Data, z.RowStride = band.packed.Data, band.packed.RowStride
	if m.wide || m.keepsZ {
		Copy(nil, *z, m.z.Block(0, first, m.order, width))
	} else {
		Gemm(m.team.alone(), 1, m.basis, m.a.Block(first, 0, width, m.order).T(), 0, *z)
	}
}

// sumBand adds the terms of so many samples from first on to a piece's sums.
func (t *scoreTile) sumBand(piece int, band *scoreBand, first, width int) {
	sums := t.sums.Row(piece)
	m, micro, pairs, stride := t.member, &active.f64, t.solutions.Cols, band.fitted.RowStride
	plain, leftOut, traces := sums, sums[pairs:], sums[2*pairs:]
	z := &band.z
	m.findBandOfZ(band, first, width)
	for l := 0; l < t.padded; l += shiftsAtOnce {
		micro.shifted.divisors(m.order, width, &z.Data[0], z.RowStride,
			&t.factors.multipliers.Data[l], &t.factors.reciprocals.Data[l], t.factors.multipliers.RowStride,
			&t.omegas[l], &m.base[first], &band.inverses.Data[l*stride], stride, &traces[l])
	}
	if t.least >= 0 && t.firstTarget == 0 {
		copy(m.leastInverses[first:], band.inverses.Data[t.least*stride:][:width])
	}
	m.leaveOutLone(&band.inverses, first, width)

	var narrowFitted Matrix[float32]
	if t.narrow.used {
		narrowFitted = t.fitNarrowly(band, piece)
	} else {
		band.fitted.Rows, band.fitted.Cols = pairs, width
		multiplyTransposed(m.team.alone(), 1, &t.solutions, z, 0, &band.fitted)
	}
	for j := range t.targets {
		target, pair := &m.zeros[0], j*t.penalties
		switch column := t.firstTarget + j; {
		case m.baseline.used:
			target = m.baseline.rest.At(column, first)
		case !m.wide:
			target = &m.b.Data[column*m.b.ColStride+first]
		}
		fitted := band.fitted.Data[pair*stride:]
		if t.narrow.used { // one target at a time, so that they stay in L1
			fitted = band.fitted.Data
			for l := range t.penalties {
				convert(fitted[l*stride:][:width], narrowFitted.Row(pair+l))
			}
		}
		micro.shifted.score(t.penalties, width, &fitted[0], stride, target, &band.inverses.Data[0], &plain[pair], &leftOut[pair])
	}
}

// store turns the totals into mean errors. GCV gives every sample the mean divisor.
func (t *scoreTile) store(totals, leaveOneOut, gcv []float64) {
	m, pairs := t.member, t.solutions.Cols
	plain, leftOut, traces := totals, totals[pairs:], totals[2*pairs:]
	share, live := 1/float64(m.samples), float64(m.a.Rows)
	for l, trace := range traces[:t.penalties] {
		first, magnified := (t.firstPenalty+l)*m.targets+t.firstTarget, share*square(live/trace)
		for j := range t.targets {
			leaveOneOut[first+j] = share * leftOut[j*t.penalties+l]
			gcv[first+j] = magnified * plain[j*t.penalties+l]
		}
	}
	if t.least < 0 {
		return
	}
	for j := range t.targets {
		m.leastSquares[t.firstTarget+j] = plain[j*t.penalties+t.least]
	}
}
