package resident

import "github.com/ridgeless/ridgeless/backend"

// Widening, weighting or centring thin data takes longer than their normal equations, which can be formed
// without it and are usually all that is needed. So T and B are left empty until something reads them.
type deferredData struct {
	scope *backend.Scope
	backend.Samples
	roomForA, roomForB backend.Matrix // in float64; A and its room are absent if only B is deferred
	// members and options give the frame, if there is one.
	members []*member
	options Options
	filled  bool
}

func (p problem) newDeferredData(s *backend.Scope, a, b backend.Matrix) *deferredData {
	data := &deferredData{scope: s, Samples: backend.Samples{A: a, B: b}, members: p.members, options: p.Options}
	data.roomForA = s.New(backend.Float64, a.Batch(), a.Rows(), a.Cols())
	data.roomForB = s.New(backend.Float64, max(b.Batch(), min(p.Weights.Batch(), a.Batch())), b.Rows(), b.Cols())
	return data
}

// fillData fills T and B, if that is still to be done.
func (p problem) fillData() {
	data := p.deferred
	if data == nil || data.filled {
		return
	}
	s := data.scope.Nested()
	defer s.Close()
	f := newFrame(s, data.members, data.options, data.B.Rows())
	if present(data.A) {
		f.enterInto(s, data.roomForA, data.A)
	}
	f.enterInto(s, data.roomForB, data.B)
	data.filled = true
}

// defersDesign reports whether T was left empty.
func (p problem) defersDesign() bool { return p.deferred != nil && present(p.deferred.A) }

// solvesWideAsStored reports whether A is wide and thin, and its normal equations can be solved from float32 entries.
func (t *task) solvesWideAsStored(s *backend.Scope) bool {
	return !t.framed() && t.startsWithCholesky() && t.a.Cols() >= 3*t.a.Rows() && s.FusesThinGram(t.a.T())
}

// formStoredGram is formGram for such a task.
func (p *problem) formStoredGram(s *backend.Scope) {
	if p.deferred.filled { // in order to be scaled
		p.stored = s.Clone(backend.Float32, p.tall.T()).T()
	}
	s.Free(p.gram)
	p.gram = s.New(backend.Float64, len(p.members), p.tall.Cols(), p.tall.Cols())
	s.ThinGram(p.gram, p.stored)
	p.keepDiagonals(s.Values(p.gram.Diagonal()))
}

// defersFrame reports whether weights or an intercept can be applied as the normal equations are formed.
func (t *task) defersFrame(s *backend.Scope) bool {
	const fewUnknowns = 24 // for which refining many targets costs little more than reading them
	n := t.a.Cols()
	thin := t.a.Rows() >= 3*n && (n <= fewUnknowns || t.b.Cols() <= n)
	return t.framed() && thin && t.startsWithCholesky() && s.ReadsSamples(t.a, t.b)
}

// loadDeferringFrame is loadDesign and loadTargets for such a task.
func (p *problem) loadDeferringFrame(s *backend.Scope, a, b backend.Matrix) {
	count, rows, n, k := len(p.members), a.Rows(), a.Cols(), b.Cols()
	data := p.newDeferredData(s, a, b)
	data.Roots = rootsOfWeights(s, p.members, p.Options, rows)
	p.deferred, p.tall, p.b = data, data.roomForA, data.roomForB
	p.gram, p.crossed = s.New(backend.Float64, count, n, n), s.New(backend.Float64, count, n, k)
	if p.Intercept { // which takes one sample
		p.tall, p.b = p.tall.RowRange(0, rows-1), p.b.RowRange(0, rows-1)
		data.Means = s.New(backend.Float64, count, 1, n+k)
		p.frame.meanA, p.frame.meanB = data.Means.ColRange(0, n), data.Means.ColRange(n, n+k)
	}
	sum := func(a, b backend.Matrix) {
		data.A, data.B = a, b
		s.FramedNormalEquations(p.gram, p.crossed, data.Samples)
		p.keepDiagonals(s.Values(p.gram.Diagonal()))
	}
	widened := func(m backend.Matrix) backend.Matrix { return convert(s, backend.Float64, m) }

	sum(a, b)
	if !p.designInRange() {
		sum(bringInRange(s, p.members, widened(a), p.scalingIn(backend.Float64)), widened(b))
	}
	if !p.showsTargetsInRange(s) {
		sum(widened(data.A), scaleTargets(s, p.members, widened(data.B)))
	}
	p.noteOffsets(s)
	p.notePenaltyExponents()
}

// withoutFilling returns the problem as Cholesky's route can solve it from the deferred data, if it can.
func (p problem) withoutFilling(s *backend.Scope) (problem, bool) {
	switch {
	case present(p.stored):
		p.tall = p.stored
	case p.defersDesign() && s.ReadsSamples(p.deferred.A, p.deferred.B):
		p.given = p.deferred.Samples
	default:
		return p, false
	}
	return p, true
}

func (c selection) gatherSamples(s *backend.Scope, whole backend.Samples) backend.Samples {
	return backend.Samples{
		A: c.gather(s, whole.A), B: c.gather(s, whole.B), Means: c.gather(s, whole.Means), Roots: c.gather(s, whole.Roots),
	}
}
