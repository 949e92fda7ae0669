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
	if p.checksTargetsLast() {
		return
	}
	if p.crossesUnframed() {
		p.loadUnframedTargets(s)
		return
	}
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

// checksTargetsLast reports whether B is so wide that AᵀB is most of a solve, and would be wasted on an
// ill-conditioned A. B is then taken on trust, and X shows whether it was in range.
func (p problem) checksTargetsLast() bool {
	t := p.task
	plain := t.wantsCrossed() && t.a.Precision() == backend.Float64 && p.stage == wideStage && len(t.lambdas) == 1
	const fewestCols, fewestTargets = 12, 64 // below both, one reading of A and B together is much the quickest
	n, k := t.a.Cols(), t.b.Cols()
	return plain && k >= 2*n && (n >= fewestCols || k >= fewestTargets)
}

// solveAndCheckTargets is solve for such a problem. It starts again if B has to be scaled, or is not finite.
func (p *problem) solveAndCheckTargets(s *backend.Scope, lambda float64) {
	fresh, given := copyMembers(p.members), p.b
	p.solve(s, lambda, true)
	if s.Err() != nil || p.columnsInRange(s, p.x, 1) { // |x|·|A| is about the part of b that A can reach
		return
	}
	p.b = scaleTargets(s, fresh, given)
	if p.b == given && !slices.ContainsFunc(fresh, hasFailed) {
		return
	}
	for i, m := range p.members {
		*m = *fresh[i]
	}
	p.formGram(s)
	p.solve(s, lambda, true)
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
	return p.columnsInRange(s, p.crossed, -1)
}

// columnsInRange reports whether each column of m is in range, once multiplied by a power of the length of A's longest.
func (p problem) columnsInRange(s *backend.Scope, m backend.Matrix, power float64) bool {
	largest := rowValues(s, backend.Largest, m.T())
	for i, member := range p.members {
		factor := math.Pow(math.Sqrt(slices.Max(member.diagonal)), power)
		for _, entry := range piece(largest, i, m.Cols()) {
			if !inRange(m.Precision(), math.Abs(entry)*factor) {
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
		p.crossTargets(s, dst, p.tall)
	}
}
