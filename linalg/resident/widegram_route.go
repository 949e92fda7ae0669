package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A CPU cuts float32 data by the root of their float64 Gram matrix, so that the work grows with the weak directions.

// offerRoot gives that route, once, those members that keep accepts when they have been measured.
func (p problem) offerRoot(parent *backend.Scope, gram backend.Matrix, keep func(*member) bool) {
	const fewestValues = 32
	plain := p.task.data == backend.Float32 && p.Route == Auto && present(gram)
	if !plain || !compresses(parent) || p.tall.Cols() < fewestValues {
		return
	}
	untried := func(m *member) bool { return !m.rooted && p.mayNeedRoot(m) }
	p.inTurn(parent, gram, untried, func(one problem, s *backend.Scope) {
		one.measureColumns(s)
		if m := one.members[0]; keep(m) && p.suitsRoot(m) {
			m.rooted = true
			one.byRoot(s)
		}
	})
}

// mayNeedRoot reports whether a member may have values to drop, at a level that the Gram matrix resolves.
func (p problem) mayNeedRoot(m *member) bool {
	if p.Cutoff == 0 {
		return p.mayLieInRounding(m)
	}
	clears := m.factored && estimateSlack*p.Cutoff*m.Condition < 1
	return p.Cutoff >= p.task.data.Epsilon() && m.lambda == 0 && !clears
}

// fewestForRoot is the number of values from which all eigenvectors cost more than the root, at any rank.
const fewestForRoot = 80

// suitsRoot reports whether it is likely to cost a measured member less than all eigenvectors do, or to be the only way.
func (p problem) suitsRoot(m *member) bool {
	if p.Cutoff == 0 && (m.even() || p.mildlyGraded(m)) {
		lowRank := m.likelyRank > 0 && 4*m.likelyRank <= p.tall.Cols()
		return lowRank || p.tall.Cols() >= fewestForRoot
	}
	if m.even() {
		return true
	}
	// The graded SVD also clears the noise of long columns that repeat others, and costs a small member little.
	large := lowRankPays(p.tall.Rows(), p.tall.Cols())
	return large && !m.columns.mostlyOffset() && m.spread() <= widestSpread && !p.hasFewLongColumns(m)
}

// likelyHasNoGap reports whether the routes that need a gap, and columns of about one size, would be wasted on a measured member.
func (p problem) likelyHasNoGap(m *member) bool {
	const mostPivoted = 1 << 14 // entries, up to which the fused pivoted QR is worth a try
	// Rounding leaves a null direction far below the bound on it.
	aboveNoise := m.factored && m.smallest > p.rounding(m, m.smallest*m.Condition, m.frobenius())/4
	// At a low rank, some of a wide A's columns are far shorter by chance.
	byChance := p.wide && m.soundPivots < p.tall.Cols()/4
	farApart := m.graded() && !p.mildlyGraded(m) && !byChance
	return m.fades || aboveNoise || farApart && p.tall.Rows()*p.tall.Cols() > mostPivoted
}

// likelyHighRank reports whether the root is likely to cost a member less than a factorisation that stops at the rank.
func (p problem) likelyHighRank(m *member) bool {
	return m.fades || 4*m.soundPivots >= p.tall.Cols()
}

// nearRounding is the ratio to the cut-off up to which the last singular value that is kept shows no gap.
const nearRounding = 4096

// byRoot solves a problem's one member, unless a route without the Gram matrix would give more digits.
func (p problem) byRoot(s *backend.Scope) {
	if !p.hidesNothing(s) {
		return
	}
	m, judged := p.members[0], p.judged(s)
	levels, ok := p.measureLevels(s, judged.gram)
	if !ok {
		return
	}
	g, ok := rootOfGram(s, judged.tall, judged.gram, levels.cutoff, levels.widening)
	if !ok || g.rank() > p.task.freedom(m) {
		return
	}

	least := g.least(s)
	gapless := least <= nearRounding*levels.cutoff
	if m.graded() {
		if !p.finishInUnits(s, judged, g, least/levels.cutoff) {
			m.compressed = true // which would fail in the same way
			return
		}
	} else {
		m.Condition = levels.largest / least
		p.finishByGramRoot(s, g)
	}
	m.accept(QR, g.rank())
	if gapless {
		m.Route = SVD
	}
}

// gramLevels are a member's σ₁, and its rootLevels.
type gramLevels struct{ largest, cutoff, widening float64 }

// measureLevels completes the Gram matrix of a problem's one member. It reports false unless that can be cut.
func (p problem) measureLevels(s *backend.Scope, gram backend.Matrix) (levels gramLevels, ok bool) {
	m := p.members[0]
	s.MirrorLower(gram)
	levels.largest = math.Sqrt(p.largestEigenvalue(s, gram))
	levels.cutoff, levels.widening = p.rootLevels(m, levels.largest)
	realPenalty := m.lambda > p.noiseOf(m, levels.largest).realPenalty
	return levels, !realPenalty && levels.widening >= 1
}

// largestEigenvalue estimates that of a whole Gram matrix. The default cut-off needs it
// closely only where it is most of the trace, and then a few steps of power iteration settle it.
func (p problem) largestEigenvalue(parent *backend.Scope, gram backend.Matrix) (value float64) {
	const width, mostSteps, settled = 2, 8, 1.01
	if p.Cutoff > 0 {
		return largestSingularValue(parent, gram)
	}
	s := parent.Nested()
	defer s.Close()
	x := newProbe(s, backend.Float64, gram.Rows(), width)
	image := newInLayout(s, x, 1)
	length := slices.Max(rowLengths(s, x.T()))
	for range mostSteps {
		s.Gemm(1/length, gram, x, 0, image)
		x, image, length = image, x, slices.Max(rowLengths(s, image.T()))
		if !(length > settled*value) {
			break
		}
		value = length
	}
	return max(value, length)
}

// rootLevels returns a member's cut-off, given its σ₁, and the factor by which the margins around it must grow.
// That is below 1 if the cut-off lies under the rounding of the data.
func (p problem) rootLevels(m *member, largest float64) (cutoff, widening float64) {
	cutoff = p.cutoffOf(m, largest)
	switch {
	case p.Cutoff > 0: // so that X has more digits to keep
		return cutoff, math.Sqrt(cutoff / roundingNoise(p.task.data, largest, m.frobenius()))
	case m.graded() && (!p.wide || !p.mildlyGraded(m)): // its units magnify the errors by up to their spread
		return cutoff, max(math.Sqrt(m.spread())/4, 1)
	}
	return cutoff, 1
}

// finishByGramRoot fills X. Refinement also brings in a penalty that is not real.
func (p problem) finishByGramRoot(s *backend.Scope, g gramRoot) {
	m := p.members[0]
	m.steps, m.onProbation = 1, false
	if !present(p.b) {
		p.finishByFormedRoot(s, g.form(s))
		return
	}
	if 4*p.b.Cols() < g.rank() {
		p.solveNormalEquations(s, func(y backend.Matrix) { g.solve(s, y) })
		return
	}
	w := g.form(s)
	p.solveNormalEquations(s, func(y backend.Matrix) { s.Gemm(1, w, s.Product(w.T(), y), 0, y) })
}

// judged returns the problem of one member with A·D⁻¹ for A if it is graded, and with a Gram matrix of short sums.
func (p problem) judged(s *backend.Scope) problem {
	if p.members[0].even() {
		p.gram = p.shortSumGram(s)
		return p
	}
	p.tall, p.gram = p.scaledWithGram(s)
	p.crossed, p.given = backend.Matrix{}, backend.Samples{}
	p.members = copyMembers(p.members)
	p.members[0].lambda = 0
	return p
}
