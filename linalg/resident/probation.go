package resident

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A stable ridge solve errs by ε·κ² only if B lies mostly where A cannot reach, and otherwise by
// about ε·κ. So two kinds of member are solved through the Gram matrix on probation: those a little
// too ill conditioned for float32, and in float64 those that only λ keeps from being singular.
// A QR that drops nothing is on probation in the same way.

// probationLimit is the largest κ that is tried in float32.
const probationLimit = 100

// offersProbation reports whether the task's float32 solutions are refined, and so can be checked.
func (t *task) offersProbation() bool {
	return t.hasFewTargets() && !t.spectral && t.Route != QR && t.Cutoff <= 0
}

func (p problem) allowsProbation(e estimate) bool {
	offered := p.narrow() && p.task.offersProbation()
	return offered && e.condition <= probationLimit && p.arithmetic().converges(e, p.Route)
}

// putFearedOnProbation takes the members that were refused only for fear of a null space.
func (p problem) putFearedOnProbation() {
	for _, m := range p.members {
		if m.fearsNullSpace && !m.trusted && p.Cutoff <= 0 && present(p.b) && p.refinesCheaply() {
			m.trusted, m.onProbation = true, true
		}
	}
}

// suitsTriangleOnProbation reports whether a member whose rank is in doubt has a penalty that QR resolves, and is large.
func (p problem) suitsTriangleOnProbation(m *member) bool {
	return !p.wide && p.task.hasFewTargets() && p.tall.Cols() >= lowRankSize && p.penaltyClearsNoise(m)
}

// byTriangleOnProbation drops nothing, so that the rank need not be found. QR
// leaves ε·κ of X in the null space, and a step of refinement squares that.
func (p problem) byTriangleOnProbation(s *backend.Scope) {
	r, projected := p.projectUnderPenalty(s)
	s.SolveUpper(r, projected)
	s.Copy(p.x, projected)
	p.acceptAll(QR)
	for _, m := range p.members {
		m.steps, m.onProbation = 1, true
	}
	p.r = r
	p.refine(s, p.newRefinement(s, p.x, func(y backend.Matrix) { solveGram(s, r, y) }))
	p.endProbation(s, p.x)
	p.hearAppeals(s, p.x)
}

// A spectrum that fades through √λ gives a sensitivity of up to this many times κ, on any route. Where
// the pivots show that it does, usualFading times κ passes however large it is.
const fadingSensitivity, usualFading = 512, 32

// mostSensitivity returns the largest sensitivity with which a member of the given κ passes its probation.
func (g gramArithmetic) mostSensitivity(data backend.Precision, condition float64) float64 {
	switch {
	case g.precision == backend.Float32:
		return narrowLimit * narrowLimit // the worst case that is not checked
	case data == backend.Float32:
		return 8 * data.Epsilon() / g.precision.Epsilon()
	}
	return min(fadingSensitivity*condition, nullSpaceCondition*nullSpaceCondition)
}

// endProbation leaves to other routes the members on probation with a column x of X that is too sensitive:
// rounding A moves x by that many times ε. It needs no refined X. Some may appeal. With σ the least singular value,
//
//	tall A:           sensitivity = (κ/σ)·|b − Ax|/|x|
//	wide A, x = Aᵀy:  sensitivity = κ·σ·|y|/|x|
func (p problem) endProbation(parent *backend.Scope, y backend.Matrix) {
	if !slices.ContainsFunc(p.members, func(m *member) bool { return m.onProbation }) {
		return
	}
	s := parent.Nested()
	defer s.Close()
	numerator := y
	if !p.wide {
		numerator = spread(s, p.b, p.x.Batch())
		s.Gemm(-1, p.tall, p.x, 1, numerator)
	}
	x := p.x
	if !p.narrow() {
		x = s.Like(p.x)
		s.Multiply(x, p.x, columnWeights(s, p.orient(p.tall)))
	}
	for i, misfit := range worstMisfits(s, numerator, x) {
		m := p.members[i]
		gain := m.Condition / m.smallest
		if p.wide {
			gain = m.Condition * m.smallest
		}
		limit := p.arithmetic().mostSensitivity(p.task.data, m.Condition)
		if manyFaint(m.faintPivots, p.tall.Cols()) {
			limit = max(limit, usualFading*m.Condition)
		}
		m.sensitivity = gain * misfit
		if !m.onProbation || m.fullRank || !(m.sensitivity > limit) {
			continue
		}
		m.appeals = p.mayAppeal(s, i)
		if !m.appeals {
			m.solved, m.trusted, m.steps = false, false, 0
		}
	}
}

// worstMisfits returns each member's largest ratio of the lengths of a column of R and that of X.
func worstMisfits(s *backend.Scope, r, x backend.Matrix) []float64 {
	above, below := rowLengths(s, r.T()), rowLengths(s, x.T())
	misfits := make([]float64, x.Batch())
	for at := range below {
		if i := at / x.Cols(); above[at] != 0 { // a target of zeros has none
			misfits[i] = max(misfits[i], above[at]/below[at])
		}
	}
	return misfits
}

// columnWeights returns the length of each column of A over that of the longest, as a column. Unless the rows
// of X are weighed by them, the coefficients of short columns hide the errors in those of long ones.
func columnWeights(s *backend.Scope, a backend.Matrix) backend.Matrix {
	squares := s.ReduceRows(backend.SumSquares, a.T())
	s.Divide(squares, squares, s.ReduceRows(backend.Largest, squares.T()))
	weights := s.Like(squares)
	s.Sqrt(weights, 1, squares)
	return weights
}
