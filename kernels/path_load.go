package kernels

import (
	"math"
	"slices"
)

// load makes m member k, up to its Gram matrix.
func (p *Paths[S]) load(m *pathMember, k int) {
	m.estimate, m.reflectors = &p.Estimates[k], Reflectors[float64]{}
	m.inRange, m.mended, m.units.used, m.units.sharpened = false, false, false, false
	if p.Skipped != nil && p.Skipped[k] {
		return
	}
	m.estimate.Live, m.norm = m.samples, m.framer.norm
	if m.weighted {
		m.weigh(p.Weights.member(k))
	}
	if m.estimate.Live < 2 {
		return
	}
	if p.Kernel {
		m.setOrder(m.samples)
		m.roomForA = m.gram
	}
	m.a = asGivenOrCopied(m.team, p.A.member(k), m.roomForA)
	m.b = asGivenOrCopied(m.team, p.B.member(k), m.roomForB)
	if p.Kernel {
		m.measureAsymmetry()
	}
	if m.weighted || p.Intercept {
		m.enterFrame()
	}
	m.formGram()
	m.inRange = m.estimate.Squares <= p.MostSquares && m.estimate.Squares*p.MostSquares >= 1
	switch {
	case !m.inRange:
	case !m.wide && m.hasUnevenUnits():
		m.promising = m.freeOfUnits(m.estimate.LeastSquare)
	default:
		m.promising = m.passesScreen(machineEpsilon[S]())
	}
}

// asGivenOrCopied returns a copy in the room, if there is any.
func asGivenOrCopied[S Float](team *Team, given Matrix[S], room Matrix[float64]) Matrix[float64] {
	switch {
	case room.Rows == 0:
		return *any(&given).(*Matrix[float64]) //nolint:forcetypeassert // float32 always has room
	case given.Rows*given.Cols <= entriesPerTask:
		Copy(nil, room, given)
	default:
		copyByBands(team, room, given)
	}
	return room
}

// copyByBands shares out the rows, of which a thin matrix has many more.
func copyByBands[S Float](team *Team, dst Matrix[float64], src Matrix[S]) {
	team.Ranges(src.Rows, roundUp(ceilDiv(entriesPerTask, src.Cols), copyBlockSide), func(lo, hi int) {
		Copy(nil, dst.Block(lo, 0, hi-lo, src.Cols), src.Block(lo, 0, hi-lo, src.Cols))
	})
}

func (m *pathMember) weigh(weights Matrix[float64]) {
	if first := &weights.Data[0]; first != m.weighed {
		m.framer.weigh(weights)
		m.weighed = first
	}
	copy(m.roots, m.framer.roots)
	m.estimate.Live, m.norm = m.framer.live, m.framer.norm
}

func (m *pathMember) measureAsymmetry() {
	n := m.samples
	probe, image := m.spare[:n], m.spare[n:2*n]
	startIteration(probe)
	clear(image)
	Gemv(m.team, 1, m.a, probe, image)
	size := Dot(image, image)
	Gemv(m.team, -1, m.a.T(), probe, image)
	m.estimate.Asymmetry = math.Sqrt(Dot(image, image) / size)
}

// enterFrame weights and centres A and B.
func (m *pathMember) enterFrame() {
	var meanA, meanB, discarded []float64
	if m.plan.Intercept {
		meanA, meanB, discarded = m.means[:m.features], m.means[m.features:], m.d
	}
	m.a, m.b = m.enter(m.a, meanA), m.enter(m.b, meanB)
	m.estimate.Offsets = m.norm * math.Sqrt(Dot(meanA, meanA))
	if m.plan.Kernel { // whose columns are samples too
		m.a = m.enter(m.a.T(), discarded).T()
		m.estimate.Offsets *= slices.Max(m.framer.roots)
	}
}

// enter frames the rows of a matrix in place, and returns those that have a weight.
func (m *pathMember) enter(samples Matrix[float64], means []float64) Matrix[float64] {
	const cachedEntries, shortestRow = 1 << 15, 64
	width := max(cachedEntries/samples.Rows, 1)
	if samples.RowStride != 1 {
		width = roundUp(width, shortestRow)
	}
	if samples.Cols <= width {
		m.frameColumns(samples, 0, samples.Cols, means)
	} else {
		m.frameInBlocks(samples, width, means)
	}
	if m.estimate.Live < samples.Rows {
		return m.dropWeightless(samples)
	}
	return samples
}

func (m *pathMember) frameInBlocks(samples Matrix[float64], width int, means []float64) {
	m.team.Ranges(samples.Cols, width, func(lo, hi int) { m.frameColumns(samples, lo, hi, means) })
}

// frameColumns subtracts the means first, which removes a large offset without error, and then their own error.
func (m *pathMember) frameColumns(samples Matrix[float64], lo, hi int, means []float64) {
	f, block := &m.framer, samples.Block(0, lo, samples.Rows, hi-lo)
	if m.plan.Intercept {
		mean, drift := means[lo:hi], m.spare[lo:hi]
		clear(mean)
		Gemv(nil, 1, block.T(), f.shares, mean)
		live := slices.IndexFunc(f.roots, func(root float64) bool { return root > 0 })
		SnapMeans(mean, block.Data[live*block.RowStride:], block.ColStride)
		subtractFromRows(&block, mean, f.ones)

		clear(drift)
		Gemv(nil, 1, block.T(), f.shares, drift)
		subtractFromRows(&block, drift, f.ones)
		Axpy(1, drift, mean)
	}
	switch {
	case !m.weighted:
	case block.RowStride == 1:
		active.f64.block.multiply(block.Cols, block.Rows, &block.Data[0], block.ColStride, &block.Data[0], block.ColStride, &f.roots[0], 0)
	default:
		for i, root := range f.roots {
			scaleVector(block.Row(i), root)
		}
	}
}

func subtractFromRows(block *Matrix[float64], row, ones []float64) {
	if block.RowStride == 1 {
		active.f64.addOuter(-1, row, ones, block.T())
	} else {
		active.f64.addOuter(-1, ones, row, *block)
	}
}

// dropWeightless closes up the other rows. Those that it drops are zeros, unless they spoil the member by not being finite.
func (m *pathMember) dropWeightless(samples Matrix[float64]) Matrix[float64] {
	kept := 0
	for i, root := range m.roots {
		row := samples.Data[i*samples.RowStride:]
		if root > 0 {
			copyStrided(samples.Cols, samples.Data[kept*samples.RowStride:], samples.ColStride, row, samples.ColStride)
			kept++
			continue
		}
		for j := range samples.Cols {
			m.estimate.Squares += row[j*samples.ColStride]
		}
	}
	samples.Rows = kept
	return samples
}

// short returns A or Aᵀ, whichever has a row for each of G's.
func (m *pathMember) short() Matrix[float64] {
	if m.wide {
		return m.a
	}
	return m.a.T()
}

// fillGram fills the lower triangle of G.
func (m *pathMember) fillGram() {
	short, gram := m.short(), &m.gram
	m.setOrder(short.Rows)
	switch cached := short.Rows*short.Cols*sizeOf[float64]() <= smallOperandBytes; {
	case m.plan.Kernel:
	case cached && short.ColStride == 1: // a plan would take longer than the product
		clear(gram.Data)
		active.f64.addCachedGram(&short, gram)
	default:
		Syrk(m.team, Lower, 1, short, 0, *gram)
	}
}

// formGram does so, and takes the estimates that its diagonal gives.
func (m *pathMember) formGram() {
	m.fillGram()
	gram, e := &m.gram, m.estimate
	least, most := math.Inf(1), 0.0
	for i := range m.order {
		entry := gram.Data[i*(gram.RowStride+1)]
		e.Squares += entry
		least, most = min(least, entry), max(most, entry)
	}
	e.LeastSquare, e.LargestSquare = least+m.leastPenalty, most+m.leastPenalty
	if m.wide && m.plan.Intercept {
		m.liftNullDirection()
	}
}

// liftNullDirection gives q the mean of the other eigenvalues, which changes neither κ nor the solution.
func (m *pathMember) liftNullDirection() {
	q := m.axis()
	m.lift = m.estimate.Squares / float64(m.order-1)
	active.f64.addOuter(m.lift, q, q, m.gram)
}

// axis returns the q of a wide member, in spare.
func (m *pathMember) axis() []float64 { return m.axisIn(m.spare) }

func (m *pathMember) axisIn(room []float64) []float64 {
	q, inverse := room[:0], 1/m.norm
	for i := range m.samples {
		if root := m.root(i); root > 0 {
			q = append(q, root*inverse)
		}
	}
	return q
}
