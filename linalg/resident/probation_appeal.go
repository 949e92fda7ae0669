package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// The sensitivity gives every column the rounding of the longest, and lets all rows' errors lean one way.
// Where that is likely to be far from the truth, a refined X may appeal: one more correction measures its error.

// mayAppeal reports whether it is so for member i. Tall float32 data that are solved in float64 usually have digits to
// spare. If a wide A has fewer long columns than rows, refinement mends what rounding does to their coefficients.
func (p problem) mayAppeal(parent *backend.Scope, i int) bool {
	const long = 64 // a column is so if the longest is less than this many times as long
	if p.narrow() {
		return false
	}
	if !p.wide {
		return p.task.data == backend.Float32
	}
	s := parent.Nested()
	defer s.Close()
	p.gather(s, chooseOne(p.members, i)).measureColumns(s)
	m := p.members[i]
	return m.graded() && m.columns.countWithin(long) < p.tall.Cols()
}

// mostMeasuredError is about what the members that need no appeal may leave.
func (p problem) mostMeasuredError() float64 {
	if p.task.data == backend.Float32 {
		return backend.Float32.Epsilon()
	}
	return 1e-11
}

// hearAppeals leaves to other routes the members whose error is larger, given RᵀR = TᵀT + λI and the Y of a refinement.
// X must keep its digits both as it is, and with each row weighed by the length of its column of A.
func (p problem) hearAppeals(parent *backend.Scope, y backend.Matrix) {
	if !slices.ContainsFunc(p.members, func(m *member) bool { return m.appeals }) {
		return
	}
	s := parent.Nested()
	defer s.Close()
	x, correction := p.freshCorrection(s, y)
	plain := worstMisfits(s, correction, x)
	weights := columnWeights(s, p.orient(p.tall))
	s.Multiply(x, x, weights)
	s.Multiply(correction, correction, weights)
	weighted := worstMisfits(s, correction, x)
	for i, m := range p.members {
		if m.appeals && !(max(plain[i], weighted[i]) <= p.mostMeasuredError()) {
			m.solved, m.trusted, m.steps = false, false, 0
		}
		m.appeals = false
	}
}

// freshCorrection returns a multiple of X, and its correction for the same multiple of B. On
// X itself the sums could round just as they did in the last step, and so hide their errors.
func (p problem) freshCorrection(s *backend.Scope, y backend.Matrix) (x, correction backend.Matrix) {
	multiple := func(m backend.Matrix) backend.Matrix {
		product := s.Like(m)
		s.Affine(product, math.Pi/4, m, 0)
		return product
	}
	x, y = multiple(p.x), multiple(y)
	b, shrinkage := multiple(p.b), s.Like(y)
	s.Multiply(shrinkage, y, p.penalties(s, func(lambda float64) float64 { return lambda }))
	if p.wide {
		return x, p.wideCorrection(s, x, y, b, shrinkage)
	}
	return x, p.tallCorrection(s, x, b, shrinkage)
}

// tallCorrection returns (AᵀA + λI)⁻¹(Aᵀ(B − A·X) − λX), given λX.
func (p problem) tallCorrection(s *backend.Scope, x, b, shrinkage backend.Matrix) backend.Matrix {
	correction := s.Like(x)
	s.TakeRoundTrip(p.tall, backend.RoundTrip{Alpha: -1, X: x, B: b, Y: correction})
	s.Add(correction, 1, correction, -1, shrinkage)
	solveGram(s, p.r, correction)
	return correction
}

// wideCorrection returns (Z − X) + Aᵀ(AAᵀ + λI)⁻¹(B − A·Z − λY), given λY. Z = AᵀY
// is formed anew, so that this also shows the rounding of X in the null space of A.
func (p problem) wideCorrection(s *backend.Scope, x, y, b, shrinkage backend.Matrix) backend.Matrix {
	z, change := s.Like(x), s.Like(y)
	s.TakeRoundTrip(p.tall, backend.RoundTrip{Alpha: 1, X: y, Z: z, Y: change})
	s.Add(change, 1, b, -1, change)
	s.Add(change, 1, change, -1, shrinkage)
	solveGram(s, p.r, change)
	correction := s.Like(x)
	s.Add(correction, 1, z, -1, x)
	s.Gemm(1, p.tall, change, 1, correction)
	return correction
}
