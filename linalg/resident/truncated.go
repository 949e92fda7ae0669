package resident

import (
	"fmt"

	"github.com/ridgeless/ridgeless/backend"
)

// TruncatedSVD returns the k leading triplets of [ThinSVD]: U is m×k, sigma 1×k
// and Vᵀ k×n. When k is small, or A is long and thin, they come from an iteration or from the Gram matrix,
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
