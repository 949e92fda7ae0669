package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A CPU takes a whole Krylov iteration in one primitive, and asks here whether its forecast is worth the wait.

// run fills vectors from a, which is T, Tᵀ or G, and returns the eigenvalues of G. They are nil if it gave up.
func (w krylovWay) run(s *backend.Scope, vectors, a backend.Matrix, plan backend.KrylovPlan,
	continues func(krylovWay, backend.KrylovForecast) bool,
) []float64 {
	if !(plan.Trace > 0) {
		return nil
	}
	plan.Continues = func(f backend.KrylovForecast) bool { return continues(w, f) }
	plan.Width = w.width
	outcome := s.LeadingVectors(vectors, a, plan)
	if outcome.TooNarrow && w.width < usualWidth {
		w.width, plan.Width = usualWidth, usualWidth
		outcome = s.LeadingVectors(vectors, a, plan)
	}
	return outcome.Squares
}

// topEigen fills vectors from both triangles of G, and returns the eigenvalues, or nil if there are none. The entries of T were
// rounded to the precision data.
func (c hostCosts) topEigen(s *backend.Scope, vectors, gram backend.Matrix, trace float64, data backend.Precision) []float64 {
	if c.iteratesOnGram() {
		plan := backend.KrylovPlan{Squared: true, Trace: trace, Rounding: data.Epsilon()}
		beatsDense := func(w krylovWay, f backend.KrylovForecast) bool { return w.beats(c.dense(c.n), f) }
		if values := c.onGram().run(s, vectors, gram, plan, beatsDense); values != nil {
			return values
		}
	}
	return denseTopEigen(s, vectors, gram)
}

// mostNarrowFall is the σ₁/σₖ up to which an iteration on T in float32 leaves the last triplet enough digits.
const mostNarrowFall = 1000

// mostSquaredFall returns that up to which the triplets from a float64 Gram matrix are usually good enough.
func (t truncation) mostSquaredFall() float64 {
	if t.data == backend.Float32 {
		return mostWidenedFall
	}
	return 1000
}

// bidiagonalizeEach offers the iteration on T to the pending members that keep accepts, in turn.
func (t truncation) bidiagonalizeEach(d decomposition, s *backend.Scope, keep func(*member) bool) {
	for i, m := range d.members {
		if m.pending() && keep(m) {
			d.offer(s, chooseOne(d.members, i), t.byBidiagonalization)
		}
	}
}

// fallsBeyondGram reports whether a member's Gram matrix has shown that it cannot give the last triplets, and that is news.
func (t truncation) fallsBeyondGram(m *member) bool {
	if m.sigma == nil || t.tall.Precision() != backend.Float64 {
		return false
	}
	most := t.mostSquaredFall()
	return m.fall <= most && !(m.sigma[0] <= most*m.sigma[len(m.sigma)-1])
}

// byBidiagonalization solves a decomposition's one member by an iteration on T, unless G promises to be quicker.
func (t truncation) byBidiagonalization(d decomposition, s *backend.Scope) {
	m, costs := d.members[0], t.host
	a, found, other := d.tall, d.right, d.left
	if costs.goesAcross() {
		a, found, other = a.T(), other, found
	}
	narrow, known := a.Precision() == backend.Float32, m.sigma != nil
	beatsSquaring := func(w krylovWay, f backend.KrylovForecast) bool {
		m.fall = f.Fall
		rival := costs.squaring(f.Needed)
		if known || f.Fall > t.mostSquaredFall() { // which takes G a second round
			rival *= 2
		}
		return w.beats(rival, f) && (!narrow || f.Fall <= mostNarrowFall)
	}
	plan := backend.KrylovPlan{Trace: m.trace(), Rounding: t.data.Epsilon()}
	sigma := squareRoots(costs.onData().run(s, found, a, plan, beatsSquaring))
	if sigma == nil {
		return
	}
	m.fall = sigma[0] / sigma[len(sigma)-1]
	if narrow && m.fall > mostNarrowFall {
		return
	}
	s.Gemm(1, a, found, 0, other)
	if lengths := orthonormalizeImage(s, other, m.fall); lengths != nil {
		s.Upload(d.sigma, backend.HostOf(descending(lengths), 1, 1, len(lengths)))
		m.accept(SVD, len(lengths))
	}
}

// orthonormalizeImage overwrites T·V with U, and returns the singular values, or nil if it fails.
// Rounding leans each column towards those before it by ε times the fall, σ₁/σₖ.
func orthonormalizeImage(s *backend.Scope, image backend.Matrix, fall float64) []float64 {
	const mostCholeskyLean = 1e-3
	precision, k := image.Precision(), image.Cols()
	switch {
	case fall <= mostUncheckedFall:
		lengths := rowLengths(s, image.T())
		s.Divide(image, image, s.FromValues(precision, 1, 1, k, lengths))
		return lengths
	case fall*precision.Epsilon() <= mostCholeskyLean:
		lower := s.New(precision, 1, k, k)
		crossSquare(s, lower, image)
		if s.Cholesky(lower)[0] {
			return nil
		}
		s.SolveLower(lower, image.T())
		return s.Values(lower.Diagonal())
	}
	return orthonormalizeInto(s, image, image)
}

// descending lowers the values that rounding has put out of order, and returns them.
func descending(values []float64) []float64 {
	for j := 1; j < len(values); j++ {
		values[j] = math.Min(values[j], values[j-1])
	}
	return values
}
