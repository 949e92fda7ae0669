package resident

import (
	"fmt"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// TruncatedSVD returns the k leading triplets of [ThinSVD]: U is m×k, sigma 1×k
// and Vᵀ k×n. When k is small they come from eigenvectors of the Gram matrix, and then
// |A·v − σ·u| and |Aᵀu − σ·v| are below ε^0.6·σ, or at rounding level beside σ₁.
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
	if s.Err() == nil && svdBeatsEigen(s, a) && (!oblong(a) || a.Rows()*a.Cols() <= mostOblongEntries) {
		return f.leadingOfFusedSVD(s, a, o)
	}
	return f.leadingByRoutes(s, a, a.Precision(), o)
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
	m, n := max(a.Rows(), a.Cols()), min(a.Rows(), a.Cols())
	t := truncation{costs: newKrylovCosts(m, n, k).on(s), data: data}
	t.costs.readsTwice = a.Rows() < a.Cols()
	squared := o.Route != SVD && 2*k <= n && (oblong(a) || !svdBeatsEigen(s, a)) && s.Err() == nil
	switch {
	case !squared:
		t.system = loadSystem(s, a, nil)
	case t.costs.pays() && t.costs.startsOnT():
		t.system = loadSystem(s, a, (*system).formDiagonal)
	default:
		t.system = loadSystem(s, a, (*system).formGram)
	}
	t.use(f)
	if squared {
		t.attempt(s, everyMember, t.bySquaring)
	}
	s.Free(t.gram)
	t.gram = backend.Matrix{}
	t.attempt(s, everyMember, func(d decomposition, s *backend.Scope) {
		var found triplets
		var reports []Report
		if squared && t.sweeps() && a.Precision() == backend.Float32 {
			widened := s.Clone(backend.Float64, d.tall)
			found = newTriplets(s, widened, k, true)
			reports = found.leadingByRoutes(s, widened, data, o)
		} else {
			found.u, found.sigma, found.vt, reports = ThinSVD(s, d.tall, true, o)
		}
		d.store(s, found.u, found.sigma, found.vt.T())
		for i, m := range d.members {
			m.Report = reports[i]
		}
	})
	s.FixSigns(f.u, f.vt.T())
	return t.conclude(s, o, f)
}

// A truncation is a decomposition into a few leading triplets.
type truncation struct {
	decomposition
	costs krylovCosts
	data  backend.Precision // to which the entries were rounded
}

// spareVectors is how many more than k a subspace iteration carries.
const spareVectors = 32

// sweeps reports whether a subspace iteration costs far less than a full decomposition.
func (t truncation) sweeps() bool { return 2*(t.costs.k+spareVectors) <= t.costs.n }

// bySquaring takes the right vectors from TᵀT. Squaring loses the singular values below
// √ε·σ₁; those are recovered by subspace iteration, which is quick just when the spectrum is steep.
func (t truncation) bySquaring(d decomposition, s *backend.Scope) {
	const mostSweeps = 8
	k, arithmetic := t.costs.k, d.arithmetic()
	width := k
	if t.sweeps() {
		width += spareVectors
	}
	d.basis = s.New(arithmetic.precision, len(d.members), t.costs.n, width)
	t.findRightVectors(d, s)
	d.gram = backend.Matrix{}
	d.attempt(s, func(m *member) bool { return arithmetic.resolves(m.sigma) }, decomposition.byRightVectors)

	if choosePending(d.members, everyMember).empty() {
		return
	}
	if t.sweeps() {
		s.Copy(d.basis.ColRange(k, width), newProbe(s, arithmetic.precision, t.costs.n, spareVectors))
	}
	for _, m := range d.members {
		m.trusted, m.excess = m.sigma != nil, math.Inf(1)
	}
	for sweep := 0; sweep == 0 || sweep < mostSweeps && t.sweeps(); sweep++ {
		d.attempt(s, isTrusted, func(d decomposition, s *backend.Scope) {
			for i, excess := range t.rayleighRitz(d, s, sweep > 0) {
				m := d.members[i]
				if excess <= 1 {
					m.accept(SVD, k)
				}
				m.trusted, m.excess = sweep <= 1 || excess < m.excess/4, excess
			}
		})
	}
}

// findRightVectors fills the first k columns of the basis, and gives each member their
// singular values, or none if it failed.
func (t truncation) findRightVectors(d decomposition, parent *backend.Scope) {
	k := t.costs.k
	if !t.costs.pays() {
		s := parent.Nested()
		defer s.Close()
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
		parent.MirrorLower(d.gram)
	}
	for i, m := range d.members {
		l := lanczos{krylovCosts: t.costs, tall: d.tall.Member(i)}
		l.scale, l.trace = slices.Max(m.diagonal), m.trace()
		if present(d.gram) {
			l.gram = d.gram.Member(i)
		}
		m.sigma = squareRoots(l.topEigen(parent, d.basis.Member(i).ColRange(0, k)))
	}
}

// resolves reports whether the Gram matrix gives triplets with these descending singular values
// to within their tolerance, and left vectors that are orthogonal to about 150ε.
func (g gramArithmetic) resolves(sigma []float64) bool {
	const mostCondition = 12
	if sigma == nil {
		return false
	}
	condition := sigma[0] / sigma[len(sigma)-1]
	return condition <= mostCondition && g.contraction(condition) <= math.Pow(g.precision.Epsilon(), 0.6)
}

// byRightVectors takes U·Σ = T·V. The lengths of those columns err by ε·κ, and the Gram matrix's values by ε·κ².
func (d decomposition) byRightVectors(s *backend.Scope) {
	k := d.sigma.Cols()
	v := d.basis.ColRange(0, k)
	s.Copy(d.right, v)
	s.Gemm(1, d.tall, v, 0, d.left)
	lengths := rowLengths(s, d.left.T())
	s.Copy(d.sigma, perMember(s, d.sigma.Precision(), d.members, 1, k, func(i int, sigma []float64) {
		copy(sigma, piece(lengths, i, k))
		for j := 1; j < k; j++ { // rounding may have reordered equal values
			sigma[j] = min(sigma[j], sigma[j-1])
		}
	}))
	s.Divide(d.left, d.left, d.sigma)
	for _, m := range d.members {
		m.accept(SVD, k)
	}
}

// rayleighRitz stores the best triplets whose right vectors lie in the span of the
// basis: all of it if widened, and otherwise its first k columns, which are
// orthonormal. It replaces those columns by Tᵀ·U, and returns each member's largest ratio
// of a residual to its tolerance.
func (t truncation) rayleighRitz(d decomposition, s *backend.Scope, widened bool) []float64 {
	precision, k := d.basis.Precision(), t.costs.k
	basis := d.basis.ColRange(0, k)
	v := basis
	if widened {
		basis = d.basis
		v, _ = s.QR(basis, true)
	}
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
	excesses := make([]float64, len(d.members))
	for i := range excesses {
		if reports[i].Err != nil {
			excesses[i] = math.Inf(1)
		}
		own := piece(values, i, k)
		for j, square := range piece(squares, i, k) {
			if square != 0 {
				excesses[i] = max(excesses[i], math.Sqrt(square)/t.tolerance(precision, own[0], own[j]))
			}
		}
	}
	return excesses
}

// tolerance returns the residual that a singular triplet may leave.
func (t truncation) tolerance(arithmetic backend.Precision, largest, sigma float64) float64 {
	eps, root := arithmetic.Epsilon(), math.Sqrt(float64(t.costs.n))
	converged := math.Pow(eps, 0.6) * sigma
	if !t.sweeps() { // a full decomposition costs little more
		return converged
	}
	// An iteration may stall at the rounding of its long sums. Far below σ, that does no harm.
	stalled := min(4*root*eps*largest, 1e-3*sigma)
	// No decomposition resolves more than this.
	noise := max(backend.Float64.Epsilon(), t.data.Epsilon()/root) * largest
	return max(converged, stalled, noise)
}
