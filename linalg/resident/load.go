package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// prepare returns the chosen members as a problem: checked, in range, weighted and centred.
func (t *task) prepare(s *backend.Scope, st stage, chosen selection) problem {
	p := problem{Options: t.Options, task: t, stage: st, system: system{members: chosen.members}}
	p.blockSums = sumsInBlocks(s)
	a, b := chosen.gather(s, t.a), chosen.gather(s, t.b)
	if a.Batch() < len(p.members) {
		a = spread(s, a, len(p.members))
	}
	if st == basisStage {
		p.loadForBasis(s, a, b)
		return p
	}
	if st == wideStage && t.defersFrame(s) {
		p.loadDeferringFrame(s, a, b)
		return p
	}
	p.frame = newFrame(s, p.members, t.Options, a.Rows())
	p.crossedWithGram = t.wantsCrossed() && !st.mixed() && !st.skipsGram && !p.checksTargetsLast() && s.FusesNormalEquations(a, b)
	if p.crossedWithGram && a.Precision() != st.rest {
		p.deferred = p.newDeferredData(s, a, b)
		a, b = p.deferred.roomForA, p.deferred.roomForB
	}
	if st == wideStage && t.solvesWideAsStored(s) {
		p.deferred, p.stored = p.newDeferredData(s, a, b), a.T()
		a = p.deferred.roomForA
	}
	p.b = convertInLayout(s, st.rest, b)
	if !st.mixed() || !t.givenNarrow() {
		a = convertInLayout(s, st.rest, a)
	}
	p.loadDesign(s, a)
	if present(p.b) {
		p.loadTargets(s)
	}
	return p
}

// loadDesign checks and scales a, and makes it the problem's matrix. Most inputs are
// in range, so the Gram matrix is formed first, and A is searched only if that is not.
func (p *problem) loadDesign(s *backend.Scope, a backend.Matrix) {
	wantGram := p.Route != SVD && !p.Kernel
	load := func(a backend.Matrix) {
		p.enterDesign(s, a)
		switch {
		case p.stage.mixed():
			p.formNarrowGram(s)
		case p.stage.skipsGram:
			p.formDiagonal(s)
		case p.crossedWithGram:
			p.formCrossed(s)
		case present(p.stored):
			p.formStoredGram(s)
		case wantGram:
			p.formGram(s)
		}
	}
	if wantGram {
		load(a)
	}
	if !wantGram || !p.designInRange() {
		p.fillData()
		scaled := bringInRange(s, p.members, a, p.scalingIn(a.Precision()))
		if p.Kernel {
			failAsymmetric(s, p.members, scaled)
		}
		if !wantGram || scaled != a {
			load(scaled)
		}
	}
	p.notePenaltyExponents()
}

// scalingIn picks the members whose penalty is out of range in the precision, or whose own Gram matrix does not clear their entries.
func (p problem) scalingIn(precision backend.Precision) scalingRule {
	largest := slices.Max(append([]float64{0}, p.task.lambdas...))
	return func(m *member, outOfRange bool) bool {
		dwarfed := largest > 0 && exponentOf(largest)-m.weightExponent() > 2*safeExponent(precision)
		return dwarfed || outOfRange && !m.diagonalWithin(precision, p.task.headroom())
	}
}

// designInRange reports, once the Gram matrix is formed, whether no member needs scaling.
func (p problem) designInRange() bool {
	scales := p.scalingIn(p.tall.Precision())
	return !slices.ContainsFunc(p.members, func(m *member) bool { return scales(m, true) })
}

// headroom is the factor by which a column's length may exceed the range, as that of an ordinary float32 table
// does. A float32 solve by Cholesky's route takes no power of it above the second.
func (t *task) headroom() float64 {
	if t.startsWithCholesky() {
		return 1 << 14
	}
	return 1
}

func (p problem) notePenaltyExponents() {
	for _, m := range p.members {
		m.penaltyExponent = 2*m.exponent + m.weightExponent()
		if p.Kernel {
			m.penaltyExponent -= m.exponent
		}
	}
}

// enterDesign weights and centres a, and chooses which side of it is T.
func (p *problem) enterDesign(s *backend.Scope, a backend.Matrix) {
	a, p.frame.meanA = p.frame.enter(s, a)
	if p.Kernel {
		a, _ = p.frame.enter(s, a.T())
	}
	p.noteOffsets(s)
	// Of a square matrix, AᵀA is blind to the units of the columns, and AAᵀ gives
	// leave-one-out errors with no cancellation.
	squareIsWide := p.task.spectral || !present(p.task.b)
	p.wide = !p.Kernel && (a.Rows() < a.Cols() || a.Rows() == a.Cols() && squareIsWide)
	p.tall = p.orient(a)
}

// noteOffsets gives each member the norms that centring took from its columns.
func (p problem) noteOffsets(s *backend.Scope) {
	if !p.Intercept {
		return
	}
	means := s.Values(p.frame.meanA)
	for i, m := range p.members {
		m.offsets = piece(means, i, p.frame.meanA.Cols())
		for j, mean := range m.offsets {
			m.offsets[j] = math.Abs(mean) * m.weights.norm
		}
	}
}
