package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// Uneven units cost the eigenvectors of a Gram matrix their digits, but not its Cholesky factor. With
// RᵀR = AᵀA + λI for the least penalty, the right singular vectors of R are those eigenvectors.

// unitPathLoss limits the κ² of the scaled columns for that.
const unitPathLoss = 1e8

// mayUseTriangle reports whether the path is a tall one, whose units do not count.
func (p path) mayUseTriangle() bool { return p.Route == Auto && p.Cutoff == 0 && !p.wide }

// needsTriangle reports whether a member's units alone rule out the eigenvectors.
func (p path) needsTriangle(m *member) bool {
	least, most := m.penalisedSquares()
	return p.mayUseTriangle() && most > gradedPathLoss*least
}

// suitsTriangle reports whether a member's units may be what ruled them out, and are not extreme.
func (p path) suitsTriangle(m *member) bool {
	least, most := m.penalisedSquares()
	uneven := square(evenSpread)*least < most && most <= square(mostStretch)*least
	return p.mayUseTriangle() && uneven
}

// byTriangle diagonalises the members that are well enough conditioned on scaled columns.
func (p path) byTriangle(s *backend.Scope) {
	lower := s.Clone(backend.Float64, p.gram)
	p.addPenalty(s, lower)
	failed := s.Cholesky(lower)
	s.ZeroAboveDiagonal(lower)
	p.right = s.Like(lower)
	for i, e := range estimateScaled(s, choose(p.members, everyMember), lower.T(), 2, (*member).penalisedNorm) {
		m := p.members[i]
		e.rounding = p.stretchedRounding(m)
		m.trusted = !failed[i] && square(e.condition) <= min(p.lossLimit(), unitPathLoss) && e.clearsRounding()
		m.unitCondition = e.condition
	}
	if trusted := choose(p.members, isTrusted); !trusted.empty() {
		t := s.Nested()
		trusted.replace(t, p.right, decomposeTriangles(t, trusted.members, trusted.gather(t, lower).T()))
		t.Close()
	}
	p.useTallGram(s)
}

// decomposeTriangles returns V, and gives each member the singular values of its A. Those that fail are no longer trusted.
func decomposeTriangles(s *backend.Scope, members []*member, r backend.Matrix) (v backend.Matrix) {
	bandings := collect(members, func(m *member) *banding {
		least, most := m.penalisedSquares()
		m.sigma = make([]float64, r.Cols())
		return newBanding(m.sigma, math.Sqrt(most/least), 0)
	})
	_, v = decomposeByBands(s, r, bandings)
	for i, m := range members {
		for j, penalised := range m.sigma {
			m.sigma[j] = math.Sqrt(max(square(penalised)-m.lambda, 0))
		}
		m.Condition, m.trusted = m.conditionAt(m.lambda), bandings[i].err == nil
	}
	return v
}
