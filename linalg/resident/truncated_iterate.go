package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// The right vectors from a Gram matrix are checked against T itself, and improved by subspace iteration.

// spareVectors is how many more than k that carries.
const spareVectors = 32

// sweeps reports whether it costs far less than a full decomposition.
func (t truncation) sweeps() bool { return 2*(t.costs.k+spareVectors) <= t.costs.n }

// check solves the pending members whose right vectors are good enough as they are. It leaves trusted those that it tried.
func (t truncation) check(d decomposition, s *backend.Scope) {
	pays := 2*t.costs.k <= t.costs.n // or else it would cost as much as a full decomposition
	for _, m := range d.members {
		m.trusted = pays && m.sigma != nil && (!t.widensReadily(s) || t.beatsWidening(m))
		m.excess = math.Inf(1)
	}
	d.attempt(s, isTrusted, func(d decomposition, s *backend.Scope) {
		t.rayleighRitz(d, s, d.basis.ColRange(0, t.costs.k))
		t.refuseLesserTriplets(d, s)
	})
}

// iterate solves those that failed the check, if it converges quickly.
func (t truncation) iterate(d decomposition, s *backend.Scope) {
	const mostSweeps = 8
	k := t.costs.k
	for _, m := range d.members {
		m.trusted = m.trusted && m.pending() && t.sweeps() && !t.suitsOtherWay(s, m)
	}
	if choosePending(d.members, isTrusted).empty() {
		return
	}
	s.Copy(d.basis.ColRange(k, k+spareVectors), newProbe(s, d.basis.Precision(), t.costs.n, spareVectors))
	for sweep := 1; sweep < mostSweeps; sweep++ {
		d.attempt(s, isTrusted, func(d decomposition, s *backend.Scope) {
			before := copyMembers(d.members)
			v, _ := s.QR(d.basis, true)
			t.rayleighRitz(d, s, v)
			for i, m := range d.members {
				m.trusted = sweep == 1 || m.excess < before[i].excess/4
			}
		})
	}
}

// refuseLesserTriplets takes back the members whose triplets have converged, but are not the leading ones. A Gram matrix
// cannot order the values below √ε·σ₁. If T has blocks, it may give exact vectors of the least. T − U·UᵀT then
// stretches a random vector by more than the last value.
func (t truncation) refuseLesserTriplets(d decomposition, s *backend.Scope) {
	const nearRoot, noise = 16, 2 // times √ε·σ₁, and times ε·σ₁
	eps, k := d.basis.Precision().Epsilon(), t.costs.k
	unordered := func(m *member) bool { return m.solved && m.sigma[k-1] < nearRoot*math.Sqrt(eps)*m.sigma[0] }
	if !slices.ContainsFunc(d.members, unordered) {
		return
	}
	probe := newProbe(s, d.basis.Precision(), t.costs.n, 1)
	rest := s.Product(d.tall, probe)
	s.Gemm(-1, d.left, s.Product(d.left.T(), rest), 1, rest)
	length := rowLengths(s, probe.T())[0]
	for i, image := range rowLengths(s, rest.T()) {
		m := d.members[i]
		missed := image/length - noise*eps*m.sigma[0]
		if unordered(m) && missed > m.sigma[k-1]+t.tolerance(m.sigma[0], m.sigma[k-1]) {
			m.solved, m.excess, m.converged = false, math.Inf(1), countAbove(m.sigma, missed)
		}
	}
}

// beatsWidening reports whether the iteration is likely to cost less than starting again
// in float64, for a member that has the roots of the eigenvalues of its float32 Gram matrix.
func (t truncation) beatsWidening(m *member) bool {
	const usualError = 0.3 // of an eigenvector's residual, times ε·σ₁²
	const mostSeen = 1e3   // the ratio of values up to which their fall can be judged
	sigma := m.sigma
	largest, last := sigma[0], sigma[len(sigma)-1]
	residual := usualError * backend.Float32.Epsilon() * square(largest) / last
	if residual <= t.tolerance(largest, last) { // so that the first check will pass
		return true
	}
	if t.endsInNoise(m) || t.widensSooner() {
		return false
	}
	seen := largest <= mostSeen*last
	cheap := 16*t.costs.k <= t.costs.n // beside a second Gram matrix
	if !t.sweeps() {
		return seen && cheap
	}
	return cheap || seen && !t.isFlat(sigma)
}

// widensSooner reports whether a CPU forms a float64 Gram matrix in less time than it takes two sweeps in float32.
func (t truncation) widensSooner() bool {
	return t.onHost && t.tall.Precision() == backend.Float32 && 6*(t.costs.k+spareVectors) > t.costs.n
}

// endsInNoise reports whether a member's last value is little above the mean of the rest, as the top of a random matrix's is.
func (t truncation) endsInNoise(m *member) bool {
	const flatness = 5
	rest := m.trace() - square(normOfDescending(m.sigma))
	return square(m.sigma[len(m.sigma)-1])*float64(t.costs.n-t.costs.k) <= flatness*rest
}

// suitsOtherWay reports whether peeling or widening is better than an iteration, as when a member's Ritz values promise a slow one.
func (t truncation) suitsOtherWay(s *backend.Scope, m *member) bool {
	const nearMiss = 4 // which one sweep usually mends
	slow := m.excess > nearMiss && t.isFlat(m.sigma)
	return t.widensSooner() || slow && (t.peels(s, m) || t.widensReadily(s))
}

// isFlat reports whether descending values end above the rounding, and so slowly that the spare vectors would gain a sweep little.
func (t truncation) isFlat(sigma []float64) bool {
	const window, slowRatio = 8, 0.92
	if sigma[len(sigma)-1] <= t.data.Epsilon()*sigma[0] {
		return false
	}
	last := sigma[max(len(sigma)-window, 0):]
	var ratios []float64
	for j := 1; j < len(last); j++ {
		ratios = append(ratios, last[j]/last[j-1])
	}
	slices.Sort(ratios)
	return len(ratios) > 0 && ratios[2*len(ratios)/3] > slowRatio // a gap among them does not count
}

// rayleighRitz stores the best triplets whose right vectors lie in the span of the orthonormal V, and
// accepts the members whose residuals are all within their tolerance. The basis then starts with Tᵀ·U.
func (t truncation) rayleighRitz(d decomposition, s *backend.Scope, v backend.Matrix) {
	precision, k := d.basis.Precision(), t.costs.k
	basis := d.basis.ColRange(0, v.Cols())
	// In float32, this small SVD would lose ε·σ₁ from every value.
	image := convert(s, backend.Float64, s.Product(d.tall, v))
	left, sigma, rotation, reports := ThinSVD(s, image, true, Options{})
	d.store(s, left, sigma, s.Product(v, convert(s, precision, rotation).T()))
	s.Gemm(1, d.tall.T(), convert(s, precision, left), 0, basis)

	// Exactly, Tᵀu − σ·v is orthogonal to V. What lies along V is rounding, magnified by σ₁.
	residual := s.Like(d.right)
	s.Multiply(residual, d.right, d.sigma)
	s.Add(residual, 1, residual, -1, basis.ColRange(0, k))
	s.Gemm(-1, d.right, s.Product(d.right.T(), residual), 1, residual)
	values, squares := s.Values(d.sigma), rowValues(s, backend.SumSquares, residual.T())
	for i, m := range d.members {
		m.sigma, m.excess, m.converged = piece(values, i, k), math.Inf(1), 0
		if reports[i].Err == nil {
			t.judge(m, piece(squares, i, k))
		}
	}
}

// judge sets a member's squared residuals against their tolerances.
func (t truncation) judge(m *member, squares []float64) {
	m.excess = 0
	for j, square := range squares {
		if square != 0 {
			m.excess = max(m.excess, math.Sqrt(square)/t.tolerance(m.sigma[0], m.sigma[j]))
		}
		if m.excess <= 1 {
			m.converged = j + 1
		}
	}
	if m.excess <= 1 {
		m.accept(SVD, len(squares))
	}
}

// tolerance returns the residual that a singular triplet may leave.
func (t truncation) tolerance(largest, sigma float64) float64 {
	eps, root := t.tall.Precision().Epsilon(), math.Sqrt(float64(t.costs.n))
	converged := math.Pow(eps, 0.6) * sigma
	// No decomposition resolves more than this.
	noise := max(backend.Float64.Epsilon(), t.data.Epsilon()/root) * largest
	if t.tall.Precision() == backend.Float32 && !t.sweeps() { // a full decomposition costs little more
		return converged
	}
	// An iteration may stall at the rounding of its long sums. Far below σ, that does no harm.
	roundings := 4 * root
	if t.onHost && t.tall.Precision() == backend.Float32 { // which has few digits to lose, and quick ways to more
		roundings = min(roundings, 24)
	}
	stalled := min(roundings*eps*largest, 1e-3*sigma)
	return max(converged, stalled, noise)
}
