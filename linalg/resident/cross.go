package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// With few columns, much of the time goes on reading B. AᵀB usually shows that B is finite
// and in range, so it is formed first, and B is searched only if it does not.

// loadTargets checks and scales the problem's B.
func (p *problem) loadTargets(s *backend.Scope) {
	given := p.b
	if !p.crossedWithGram && p.readsTargetsOnce() {
		p.formCrossed(s)
	}
	if !present(p.crossed) {
		p.b, p.frame.meanB = p.frame.enter(s, scaleTargets(s, p.members, given))
		return
	}
	if !p.showsTargetsInRange(s) {
		p.fillData()
		p.b = scaleTargets(s, p.members, given)
	}
	if p.b != given {
		p.formCrossed(s)
	}
}

// startsWithCholesky reports whether the task first solves the normal equations for all of B.
func (t *task) startsWithCholesky() bool {
	return present(t.b) && !t.Kernel && !t.spectral && !t.perTarget && (t.Route == Auto || t.Route == Cholesky)
}

// wantsCrossed reports whether the task is likely to need AᵀB, of A and B as they were given.
func (t *task) wantsCrossed() bool {
	if t.framed() || !t.startsWithCholesky() {
		return false
	}
	// Nearer to square, many targets are searched as quickly as AᵀB is, and often go on to need QᵀB instead.
	rows, cols := t.a.Rows(), t.a.Cols()
	return rows >= 3*cols || rows >= cols && t.hasFewTargets()
}

// readsTargetsOnce reports whether AᵀB costs little more than a search of B.
func (p problem) readsTargetsOnce() bool {
	const mostColumns = 128
	n := p.tall.Cols()
	return p.task.wantsCrossed() && !p.stage.mixed() && n <= mostColumns && 2*p.b.Cols() >= n
}

// formCrossed computes TᵀB, and the Gram matrix too if they come together.
func (p *problem) formCrossed(s *backend.Scope) {
	precision, n := p.tall.Precision(), p.tall.Cols()
	s.Free(p.crossed)
	p.crossed = s.New(precision, len(p.members), n, p.b.Cols())
	if !p.crossedWithGram {
		crossProduct(s, p.crossed, p.tall, p.b)
		return
	}
	s.Free(p.gram)
	p.gram = s.New(precision, len(p.members), n, n)
	a, b := p.tall, p.b
	if data := p.deferred; data != nil {
		if data.filled { // in order to be scaled
			data.A, data.B = a, b
		}
		a, b = data.A, data.B
	}
	s.NormalEquations(p.gram, p.crossed, a, b)
	p.keepDiagonals(s.Values(p.gram.Diagonal()))
}

// showsTargetsInRange judges each target b by |Aᵀb|∞ over the length of A's longest column. That is at most |b|₂,
// and is about the part of b that A can reach, which sets the size of the solution. It is not finite unless b is.
func (p problem) showsTargetsInRange(s *backend.Scope) bool {
	largest := rowValues(s, backend.Largest, p.crossed.T())
	for i, m := range p.members {
		longest := math.Sqrt(slices.Max(m.diagonal))
		for _, entry := range piece(largest, i, p.crossed.Cols()) {
			if !inRange(p.crossed.Precision(), math.Abs(entry)/longest) {
				return false
			}
		}
	}
	return true
}

// fillCrossed sets dst to TᵀB.
func (p problem) fillCrossed(s *backend.Scope, dst backend.Matrix) {
	switch {
	case present(p.crossed):
		s.Copy(dst, p.crossed)
	case p.stage.mixed():
		s.TakeRoundTrip(p.tall, backend.RoundTrip{B: p.b, Y: dst})
	default:
		crossProduct(s, dst, p.tall, p.b)
	}
}
