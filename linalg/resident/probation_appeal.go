package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// The sensitivity gives every column the rounding of the longest, and lets all rows' errors lean one way. float32 data,
// solved in float64, usually have digits to spare even so. Their refined X may appeal: one more correction measures its error.

func (p problem) mayAppeal() bool { return p.task.data == backend.Float32 && !p.narrow() && !p.wide }

// hearAppeals leaves to other routes the members whose error is more than their result's rounding, given RᵀR = AᵀA + λI.
// X must keep its digits both as it is, and with each row weighed by the length of its column of A.
func (p problem) hearAppeals(parent *backend.Scope) {
	if !slices.ContainsFunc(p.members, func(m *member) bool { return m.appeals }) {
		return
	}
	s := parent.Nested()
	defer s.Close()
	x, correction := p.freshCorrection(s)
	plain := worstMisfits(s, correction, x)
	lengths := perMember(s, backend.Float64, p.members, x.Rows(), 1, func(i int, lengths []float64) {
		copy(lengths, p.members[i].diagonal)
		squareRoots(lengths)
	})
	s.Multiply(x, x, lengths)
	s.Multiply(correction, correction, lengths)
	weighted := worstMisfits(s, correction, x)
	for i, m := range p.members {
		if m.appeals && !(max(plain[i], weighted[i]) <= p.task.data.Epsilon()) {
			m.solved, m.trusted, m.steps = false, false, 0
		}
		m.appeals = false
	}
}

// freshCorrection returns a multiple of X, and its correction for the same multiple of B. On
// X itself the sums could round just as they did in the last step, and so hide their errors.
func (p problem) freshCorrection(s *backend.Scope) (x, correction backend.Matrix) {
	const multiple = math.Pi / 4
	x, correction = s.Like(p.x), s.Like(p.x)
	b, shrinkage := s.Like(p.b), s.Like(p.x)
	s.Affine(x, multiple, p.x, 0)
	s.Affine(b, multiple, p.b, 0)
	s.TakeRoundTrip(p.tall, backend.RoundTrip{Alpha: -1, X: x, B: b, Y: correction})
	s.Multiply(shrinkage, x, p.penalties(s, func(lambda float64) float64 { return lambda }))
	s.Add(correction, 1, correction, -1, shrinkage)
	solveGram(s, p.r, correction)
	return x, correction
}
