package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A truncation is a decomposition into a few leading triplets.
type truncation struct {
	decomposition
	costs  lanczosCosts
	host   hostCosts // which take their place on a CPU
	onHost bool
	data   backend.Precision // to which the entries were rounded
}

func newTruncation(s *backend.Scope, a backend.Matrix, k int, data backend.Precision) truncation {
	host := hostCostsOf(a, k)
	return truncation{costs: newLanczosCosts(host.m, host.n, k), host: host, onHost: s.Backend().SharesHostMemory(), data: data}
}

func (t truncation) startsWithGram() bool {
	if t.onHost {
		return !t.host.startsOnData()
	}
	return t.costs.startsWithGram()
}

func (t truncation) iteratesOnGram() bool {
	if t.onHost {
		return t.host.iteratesOnGram()
	}
	return t.costs.pays()
}

// maySquare reports whether a Gram matrix in T's precision could serve a member, for all that is known of its values.
func (t truncation) maySquare(m *member) bool {
	return t.tall.Precision() == backend.Float64 || m.fall <= mostCheckedFall
}

// bySquaring takes the right vectors from TᵀT. Squaring loses the singular values below √ε·σ₁. An
// iteration on T recovers them if the spectrum is steep. If it is flat, they are found again without the larger ones.
func (t truncation) bySquaring(d decomposition, s *backend.Scope) {
	width := t.costs.k
	if t.sweeps() {
		width += spareVectors
	}
	d.basis = s.New(d.tall.Precision(), len(d.members), t.costs.n, width)
	t.findRightVectors(d, s)
	d.gram = backend.Matrix{}
	d.attempt(s, func(m *member) bool { return t.resolves(m.sigma) }, decomposition.byRightVectors)
	d.attempt(s, func(m *member) bool { return t.resolvesSpan(s, m.sigma) }, decomposition.byRotatedVectors)
	d.inTurn(s, t.suitsSampledCheck, t.bySampledCheck)
	d.inTurn(s, t.wouldFailCheck, t.byBidiagonalization)
	t.check(d, s)
	d.inTurn(s, t.mayRetryOnData, t.byBidiagonalization)
	t.iterate(d, s)
	d.inTurn(s, func(m *member) bool { return t.peels(s, m) }, t.peel)
}

// widensReadily reports whether T is in float32, on a device where float64 costs little more.
// The Gram matrix in that holds every singular value to the rounding of the data.
func (t truncation) widensReadily(s *backend.Scope) bool {
	return t.tall.Precision() == backend.Float32 && (s.Backend().SharesHostMemory() || s.Backend().FavoursFloat64())
}

// findRightVectors fills the first k columns of the basis, and gives each member their
// singular values, or none if it failed.
func (t truncation) findRightVectors(d decomposition, parent *backend.Scope) {
	s := parent.Nested()
	defer s.Close()
	k := t.costs.k
	if t.onHost && !present(d.gram) {
		d.formGram(s)
	}
	if !t.iteratesOnGram() {
		w, v, failed := denseEigen(s, d.gram, k)
		s.Copy(d.basis.ColRange(0, k), v)
		values := s.Values(w)
		for i, m := range d.members {
			if !failed[i] { // a negative eigenvalue gives NaN, which resolves refuses
				m.sigma = squareRoots(piece(values, i, k))
			}
		}
		return
	}
	if present(d.gram) {
		s.MirrorLower(d.gram)
	}
	for i, m := range d.members {
		m.sigma = squareRoots(t.topEigen(s, m, d.basis.Member(i).ColRange(0, k), d.tall.Member(i), memberOf(d.gram, i)))
	}
}

// topEigen fills a member's right vectors, and returns their eigenvalues, or nil. On a GPU, G may be absent.
func (t truncation) topEigen(s *backend.Scope, m *member, vectors, tall, gram backend.Matrix) []float64 {
	switch {
	case m.repeats:
		return denseTopEigen(s, vectors, gram)
	case t.onHost && gram.Precision() == backend.Float32:
		return t.host.topEigen(s, vectors, gram, m.trace(), t.data, mostNarrowFall)
	case t.onHost:
		return t.host.topEigen(s, vectors, gram, m.trace(), t.data, math.Inf(1))
	}
	l := lanczos{lanczosCosts: t.costs, tall: tall, gram: gram, scale: slices.Max(m.diagonal), trace: m.trace()}
	return l.topEigen(s, vectors)
}

// mostCheckedFall is the σ₁/σₖ up to which triplets from a float32 Gram matrix usually pass a check against T.
const mostCheckedFall = 50

// mostUncheckedFall is the σ₁/σₖ up to which a Gram matrix in the data's precision needs no check.
const mostUncheckedFall = 12

// resolves reports whether the Gram matrix gives triplets with these descending singular values to within
// their tolerance, and left vectors that are orthogonal to about 150 times the ε of the data.
func (t truncation) resolves(sigma []float64) bool {
	const mostOnceWidened = 4e4
	if sigma == nil {
		return false
	}
	most, condition := float64(mostUncheckedFall), sigma[0]/sigma[len(sigma)-1]
	if t.data != t.tall.Precision() {
		most = mostOnceWidened
	}
	return condition <= most && t.arithmetic().contraction(condition) <= math.Pow(t.data.Epsilon(), 0.6)
}

// byRightVectors takes U·Σ = T·V. The lengths of those columns err by ε·κ, and the Gram matrix's values by ε·κ².
func (d decomposition) byRightVectors(s *backend.Scope) {
	k := d.sigma.Cols()
	v := d.basis.ColRange(0, k)
	s.Copy(d.right, v)
	s.Gemm(1, d.tall, v, 0, d.left)
	lengths := rowLengths(s, d.left.T())
	s.Copy(d.sigma, perMember(s, d.sigma.Precision(), d.members, 1, k, func(i int, sigma []float64) {
		copy(sigma, descending(piece(lengths, i, k)))
	}))
	s.Divide(d.left, d.left, d.sigma)
	for _, m := range d.members {
		m.accept(SVD, k)
	}
}

// resolvesSpan reports whether a float64 Gram matrix still gives the right vectors to within their tolerance.
func (t truncation) resolvesSpan(s *backend.Scope, sigma []float64) bool {
	if sigma == nil || t.tall.Precision() != backend.Float64 {
		return false
	}
	arithmetic := gramArithmetic{precision: backend.Float64, long: summedLength(t.tall.Rows(), sumsInBlocks(s))}
	return arithmetic.contraction(sigma[0]/sigma[len(sigma)-1]) <= math.Pow(backend.Float64.Epsilon(), 0.6)
}

// byRotatedVectors takes the SVD of T·V = Q·R. Its columns are so nearly orthogonal that one Cholesky factor gives R.
func (d decomposition) byRotatedVectors(s *backend.Scope) {
	count, k := len(d.members), d.sigma.Cols()
	v, image, lower := d.basis.ColRange(0, k), newInLayout(s, d.left, count), s.New(backend.Float64, count, k, k)
	s.Gemm(1, d.tall, v, 0, image)
	s.Syrk(1, image.T(), 0, lower)
	indefinite := s.Cholesky(lower)
	s.ZeroAboveDiagonal(lower)
	left, sigma, rotation, failed := s.SVD(lower.T(), true)
	s.SolveUpper(lower.T(), left)
	s.Gemm(1, image, left, 0, d.left)
	s.Gemm(1, v, rotation.T(), 0, d.right)
	s.Copy(d.sigma, sigma)
	for i, m := range d.members {
		if !indefinite[i] && !failed[i] {
			m.accept(SVD, k)
		}
	}
}
