package resident

import (
	"fmt"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// TruncatedSVD returns the k leading triplets of [ThinSVD]: U is m×k, sigma 1×k
// and Vᵀ k×n. When k is small, or A is long and thin, they come from eigenvectors of the Gram matrix,
// and then |A·v − σ·u| and |Aᵀu − σ·v| are below ε^0.6·σ, or at rounding level beside σ₁.
// The reports cover these k singular values only. The route SVD truncates a full decomposition.
func TruncatedSVD(s *backend.Scope, a backend.Matrix, k int, o Options) (
	u, sigma, vt backend.Matrix, reports []Report,
) {
	s.Fail(o.Validate())
	n := min(a.Rows(), a.Cols())
	if k < 1 || k > n {
		s.Fail(fmt.Errorf("cannot take %d singular values of a %d×%d matrix: use a rank from 1 to %d",
			k, a.Rows(), a.Cols(), n))
	}
	f := newTriplets(s, a, k, true)
	return f.u, f.sigma, f.vt, f.leadingSVD(s, a, o)
}

func (f triplets) leadingSVD(s *backend.Scope, a backend.Matrix, o Options) []Report {
	const mostOblongEntries = 600 // up to which a Gram matrix saves less than its extra steps cost
	switch k := f.sigma.Cols(); {
	case s.Err() != nil:
	case svdBeatsLeading(s, a, k) && (!oblong(a) || a.Rows()*a.Cols() <= mostOblongEntries):
		return f.leadingOfFusedSVD(s, a, o)
	case suitsThinTriplets(s, a, o):
		return f.thinTriplets(s, a, o)
	case gainsLittleInFloat32(s, a, k, o) && hostCostsOf(a, k).iteratesOnGram():
		return f.leadingInFloat64(s, a, o)
	case gainsLittleInFloat32(s, a, k, o):
		return f.thinTriplets(s, a, o)
	case foreseesFall(s, a, k, o):
		return f.leadingAsForeseen(s, a, o)
	}
	return f.leadingAsGiven(s, a, o)
}

func (f triplets) leadingAsGiven(s *backend.Scope, a backend.Matrix, o Options) []Report {
	return f.leadingByRoutes(s, a, a.Precision(), o)
}

// svdBeatsLeading reports whether a fused SVD of a costs less than k eigenpairs of that order.
func svdBeatsLeading(s *backend.Scope, a backend.Matrix, k int) bool {
	// From this order, a CPU's partial eigensolver gains more on a member that is alone than it loses in a long batch.
	const fewestValues = 12
	n := min(a.Rows(), a.Cols())
	few := s.Backend().SharesHostMemory() && n >= fewestValues && 7*k <= n
	return !few && svdBeatsEigen(s, a)
}

// leadingOfFusedSVD is [TruncatedSVD] for members so small that a whole decomposition is the quickest.
func (f triplets) leadingOfFusedSVD(parent *backend.Scope, a backend.Matrix, o Options) []Report {
	s := parent.Nested()
	defer s.Close()
	// In float32 the leading triplets would take the rounding of every sweep, a dozen ε in all.
	whole := newTriplets(s, a, min(a.Rows(), a.Cols()), true)
	reports := whole.fusedSVDInFloat64(s, a, o)
	f.keepLeading(s, whole)
	k, values := f.sigma.Cols(), s.Values(f.sigma)
	for i, report := range reports {
		if report.Err == nil {
			reports[i] = reportOn(piece(values, i, k), min(report.Rank, k), 0)
		}
	}
	return unlessFailed(s, reports)
}

// leadingByRoutes is [TruncatedSVD] for entries that were rounded to the precision data.
func (f triplets) leadingByRoutes(parent *backend.Scope, a backend.Matrix, data backend.Precision, o Options) []Report {
	s := parent.Nested()
	defer s.Close()
	k := f.sigma.Cols()
	t := newTruncation(s, a, k, data)
	squared := o.Route != SVD && s.Err() == nil && repaysSquaring(s, a, k, o)
	switch {
	case !squared:
		t.system = loadSystem(s, a, nil)
	case t.startsWithGram():
		t.system = loadSystem(s, a, (*system).formGram)
	default:
		t.system = loadSystem(s, a, (*system).formDiagonal)
	}
	t.use(f)
	if squared && t.onHost && !t.startsWithGram() {
		t.inTurn(s, everyMember, t.byBidiagonalization)
	}
	if squared {
		t.attempt(s, t.maySquare, t.bySquaring)
	}
	s.Free(t.gram)
	t.gram = backend.Matrix{}
	widens := squared && a.Precision() == backend.Float32 && (t.sweeps() || t.widensReadily(s))
	t.attempt(s, everyMember, func(d decomposition, s *backend.Scope) {
		if widens {
			d.truncateInFloat64(s, o)
		} else {
			d.truncateWhole(s, o)
		}
	})
	s.FixSigns(f.u, f.vt.T())
	return t.conclude(s, o, f)
}

// truncateInFloat64 finds the triplets of float32 members from a wider copy.
func (d decomposition) truncateInFloat64(s *backend.Scope, o Options) {
	widened := widenInLayout(s, d.tall)
	found := newTriplets(s, widened, d.sigma.Cols(), true)
	reports := found.leadingByRoutes(s, widened, backend.Float32, o)
	d.store(s, found.u, found.sigma, found.vt.T())
	for i, m := range d.members {
		m.Report, m.widened = reports[i], true
	}
}

// truncateWhole takes them from a full decomposition.
func (d decomposition) truncateWhole(s *backend.Scope, o Options) {
	u, sigma, vt, reports := ThinSVD(s, d.tall, true, o)
	d.store(s, u, sigma, vt.T())
	for i, m := range d.members {
		m.Report, m.widened = reports[i], false
	}
}

// repaysSquaring reports whether the Gram matrix is worth a try for k triplets.
func repaysSquaring(s *backend.Scope, a backend.Matrix, k int, o Options) bool {
	const thinAspect = 32 // from which its eigenvectors cost little beside a reading of A
	m, n := max(a.Rows(), a.Cols()), min(a.Rows(), a.Cols())
	if 2*k > n {
		return m >= thinAspect*n && !s.FusesSVD(a) && !startsWithWideGram(s, a, o)
	}
	return oblong(a) || !svdBeatsLeading(s, a, k)
}

// A truncation is a decomposition into a few leading triplets.
type truncation struct {
	decomposition
	costs  krylovCosts
	host   hostCosts // which take their place on a CPU
	onHost bool
	data   backend.Precision // to which the entries were rounded
}

func newTruncation(s *backend.Scope, a backend.Matrix, k int, data backend.Precision) truncation {
	host := hostCostsOf(a, k)
	return truncation{costs: newKrylovCosts(host.m, host.n, k), host: host, onHost: s.Backend().SharesHostMemory(), data: data}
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
	l := lanczos{krylovCosts: t.costs, tall: tall, gram: gram, scale: slices.Max(m.diagonal), trace: m.trace()}
	return l.topEigen(s, vectors)
}

// mostCheckedFall is the σ₁/σₖ up to which triplets from a float32 Gram matrix usually pass a check against T.
const mostCheckedFall = 100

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
