package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A wide float32 A needs no basis: X = T·Y, where RᵀR·Y = B is solved in float64. In float32 that product
// errs by a few ε times |y| times the longest row of A. The solves give |x|² = |R⁻ᵀb|² − λ·|y|² to set against that.

// mostNarrowProductLoss bounds the ratio, so that X loses no more than two digits.
const mostNarrowProductLoss = 24

// promisesNarrowProduct reports whether a member's targets are likely to be within that. It is at most κ with no penalty.
func (m *member) promisesNarrowProduct() bool {
	const usualShare = 0.5 // of a Y that lies along the weakest directions
	return usualShare*math.Sqrt(slices.Max(m.diagonal)) <= mostNarrowProductLoss*m.smallest
}

// byNarrowProduct solves the members whose product may be in float32.
func (p problem) byNarrowProduct(s *backend.Scope) {
	p.multiplyNarrowly(s, p.solveDual(s))
	for _, m := range p.members {
		m.solved = m.solved && m.trusted
	}
}

// byRoundedProduct also solves the others, whose X is rounded as it is formed.
func (p problem) byRoundedProduct(s *backend.Scope) {
	y := p.solveDual(s)
	p.multiplyNarrowly(s, y)
	if rest := choose(p.members, func(m *member) bool { return !m.trusted }); !rest.empty() {
		x := rest.room(s, p.x)
		s.GemmRounded(rest.gather(s, p.tall), rest.gather(s, y), x)
		rest.scatter(s, p.x, x)
	}
}

// multiplyNarrowly fills the X of the trusted members.
func (p problem) multiplyNarrowly(s *backend.Scope, y backend.Matrix) {
	if chosen := choose(p.members, isTrusted); !chosen.empty() {
		x := chosen.room(s, p.x)
		s.Gemm(1, chosen.gather(s, p.tall), s.Clone(backend.Float32, chosen.gather(s, y)), 0, x)
		chosen.scatter(s, p.x, x)
	}
}

// solveDual returns Y. It accepts the members whose X cannot overflow, and trusts those whose product may be in float32.
func (p problem) solveDual(s *backend.Scope) backend.Matrix {
	k := p.b.Cols()
	y := s.New(backend.Float64, len(p.members), p.b.Rows(), k)
	s.Copy(y, p.b)
	s.SolveLower(p.r.T(), y)
	halfway := rowValues(s, backend.SumSquares, y.T())
	s.SolveUpper(p.r, y)
	squares := rowValues(s, backend.SumSquares, y.T())
	for i, m := range p.members {
		if slices.Max(piece(halfway, i, k)) <= square(largestSafeEntry) { // |x| ≤ |R⁻ᵀb|
			m.accept(Cholesky, p.tall.Cols())
		}
		m.trusted = m.allowsNarrowProduct(piece(halfway, i, k), piece(squares, i, k))
	}
	return y
}

// allowsNarrowProduct takes |R⁻ᵀb|² and |y|² for each target.
func (m *member) allowsNarrowProduct(halfway, squares []float64) bool {
	longest := slices.Max(m.diagonal)
	for j, ofY := range squares {
		ofX := halfway[j] - m.lambda*ofY
		fits := ofY == 0 || within(square(largestSafeEntry), ofY)
		if !fits || !(longest*ofY <= square(mostNarrowProductLoss)*ofX) {
			return false
		}
	}
	return true
}
