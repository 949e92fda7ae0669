package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A CPU takes a whole Krylov iteration in one primitive, and asks here whether its forecast is worth the wait.

// run fills vectors from a, which is T, Tᵀ or G, and returns the eigenvalues of G. They are nil if it gave up.
// It also reports whether a repeated value filled a block.
func (w krylovWay) run(s *backend.Scope, vectors, a backend.Matrix, plan backend.KrylovPlan,
	continues func(krylovWay, backend.KrylovForecast) bool,
) (squares []float64, repeats bool) {
	if !(plan.Trace > 0) {
		return nil, false
	}
	plan.Width = w.width
	plan.Continues = func(f backend.KrylovForecast) bool { return continues(w, f) }
	outcome := s.LeadingVectors(vectors, a, plan)
	if outcome.TooNarrow && w.width < usualWidth {
		w.width = usualWidth
		outcome.Squares, _ = w.run(s, vectors, a, plan, continues)
	}
	return outcome.Squares, outcome.TooNarrow
}

// topEigen fills vectors from both triangles of G, and returns the eigenvalues. The entries of T were rounded to the
// precision data. It returns nil if it fails, or sees on the way that σ₁/σₖ is above mostFall.
func (c hostCosts) topEigen(s *backend.Scope, vectors, gram backend.Matrix, trace float64, data backend.Precision,
	mostFall float64,
) (values []float64) {
	fallsTooFar := false
	beatsDense := func(w krylovWay, f backend.KrylovForecast) bool {
		fallsTooFar = f.Fall > mostFall
		return !fallsTooFar && w.beats(c.dense(c.n), f)
	}
	if c.iteratesOnGram() {
		plan := backend.KrylovPlan{Squared: true, Trace: trace, Rounding: data.Epsilon()}
		values, _ = c.onGram().run(s, vectors, gram, plan, beatsDense)
	}
	if values != nil || fallsTooFar {
		return values
	}
	return denseTopEigen(s, vectors, gram)
}

// mostNarrowFall is the σ₁/σₖ up to which a CPU iterates in float32. On T, that leaves the last triplet enough digits.
const mostNarrowFall = 1000

// mostSquaredFall is that up to which float64 triplets from a Gram matrix may pass their check against T.
const mostSquaredFall = 5000

// bidiagonalizeEach offers the iteration on T to the pending members that keep accepts, in turn.
func (t truncation) bidiagonalizeEach(d decomposition, s *backend.Scope, keep func(*member) bool) {
	for i, m := range d.members {
		if m.pending() && keep(m) {
			d.offer(s, chooseOne(d.members, i), t.byBidiagonalization)
		}
	}
}

// mayRetryOnData reports whether a member that its Gram matrix has not served may gain from an iteration on T. That is not so
// if one has given up already, in spite of such a fall.
func (t truncation) mayRetryOnData(m *member) bool {
	wide := t.onHost && t.tall.Precision() == backend.Float64
	return wide && m.sigma != nil && !m.repeats && !m.beyondGram
}

// wouldFailCheck reports whether such a member's triplets from its Gram matrix are not even worth a check.
func (t truncation) wouldFailCheck(m *member) bool {
	return t.mayRetryOnData(m) && t.data == backend.Float64 && !(m.sigma[0] <= mostSquaredFall*m.sigma[len(m.sigma)-1])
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
		m.beyondGram = known || t.data == backend.Float64 && f.Fall > mostSquaredFall
		if m.beyondGram { // which would take a second round
			rival *= 2
		}
		return w.beats(rival, f) && (!narrow || f.Fall <= mostNarrowFall)
	}
	plan := backend.KrylovPlan{Trace: m.trace(), Rounding: t.data.Epsilon()}
	squares, repeats := costs.onData().run(s, found, a, plan, beatsSquaring)
	if squares == nil {
		m.repeats = repeats
		return
	}
	m.fall = math.Sqrt(squares[0] / squares[len(squares)-1])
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
