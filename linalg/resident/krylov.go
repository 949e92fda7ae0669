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

// mayRetryOnData reports whether a member that its Gram matrix has not served may gain from an iteration on T. That is not so
// if one has given up already, in spite of knowing that.
func (t truncation) mayRetryOnData(m *member) bool {
	const fewestEntries = 1 << 13 // below which a full decomposition costs little more
	if !t.onHost || t.host.m*t.host.n < fewestEntries || m.sigma == nil || m.repeats || m.beyondGram {
		return false
	}
	return t.tall.Precision() == backend.Float64 || m.fallsAtMost(mostNarrowFall)
}

// wouldFailCheck reports whether such a member's triplets from its Gram matrix are not even worth a check.
func (t truncation) wouldFailCheck(m *member) bool {
	most := float64(mostSquaredFall)
	if t.tall.Precision() == backend.Float32 {
		most = 2 * mostCheckedFall
	}
	return t.mayRetryOnData(m) && t.data == t.tall.Precision() && !m.fallsAtMost(most)
}

// fallsAtMost judges the ratio of a member's first singular value to its last. It is false for NaN.
func (m *member) fallsAtMost(ratio float64) bool { return m.sigma[0] <= ratio*m.sigma[len(m.sigma)-1] }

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
		if m.beyondGram || !t.maySquare(m) { // which would take a second round, or float64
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
