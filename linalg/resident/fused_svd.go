package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// Where a device fuses the SVD of small members, that one primitive is the whole of a
// decomposition and most of a pseudoinverse. Only the members that fail go down the routes.

// fusedSVD is [ThinSVD] on such a device.
func (f triplets) fusedSVD(s *backend.Scope, a backend.Matrix, o Options) []Report {
	const fewValues = 8 // up to which float32 arithmetic saves too little to be worth its errors
	arithmetic := firstArithmetic(s, a)
	if min(a.Rows(), a.Cols()) <= fewValues {
		arithmetic = backend.Float64
	}
	return f.fusedSVDIn(s, arithmetic, a, o)
}

// firstArithmetic returns the precision in which a fused primitive first tries a.
func firstArithmetic(s *backend.Scope, a backend.Matrix) backend.Precision {
	if fusesInFloat32(s) {
		return a.Precision()
	}
	return backend.Float64
}

// fusedSVDIn is fusedSVD that starts in the given arithmetic.
func (f triplets) fusedSVDIn(s *backend.Scope, arithmetic backend.Precision, a backend.Matrix, o Options) []Report {
	failed := f.svdIn(s, arithmetic, a)
	values, reports := s.Values(f.sigma), make([]Report, len(failed))
	var widened, others selection
	for i := range reports {
		own := piece(values, i, f.sigma.Cols())
		reports[i] = o.truncate(a, arithmetic, own)
		switch {
		case failed[i] || !finite(own[0]):
			others.runs = extend(others.runs, i)
		case arithmetic == backend.Float32 && (dwarfsRest(own) || rankInDoubt(a, o, own, reports[i])):
			widened.runs = extend(widened.runs, i)
		}
	}
	f.redo(s, widened, a, o, reports, triplets.fusedSVDInFloat64)
	f.redo(s, others, a, o, reports, triplets.byRoutes)
	return unlessFailed(s, reports)
}

func (f triplets) fusedSVDInFloat64(s *backend.Scope, a backend.Matrix, o Options) []Report {
	return f.fusedSVDIn(s, backend.Float64, a, o)
}

// svdIn is the backend's SVD in the given arithmetic.
func (f triplets) svdIn(parent *backend.Scope, arithmetic backend.Precision, a backend.Matrix) (failed []bool) {
	if arithmetic == a.Precision() {
		return parent.SVDInto(f.u, f.sigma, f.vt, a)
	}
	s := parent.Nested()
	defer s.Close()
	u, sigma, vt, failed := s.SVD(convert(s, arithmetic, a), f.hasVectors())
	f.keepLeading(s, triplets{u, sigma, vt})
	return failed
}

// smallPinv is [Pinv] by the quickest way that is left once the Gram matrix has been ruled out.
func smallPinv(s *backend.Scope, x, a backend.Matrix, o Options) []Report {
	if o.Route == Auto && svdBeatsQR(s, a) || o.Route == SVD && s.FusesSVD(a) {
		return pinvByFusedSVD(s, x, a, o)
	}
	return pinvByRoutes(s, x, a, o)
}

// svdBeatsQR reports whether a fused SVD solves a's members sooner than a triangular factor does.
func svdBeatsQR(s *backend.Scope, a backend.Matrix) bool {
	const thinValues, mostValues, mostValuesOnGPU = 15, 24, 32
	long, short := max(a.Rows(), a.Cols()), min(a.Rows(), a.Cols())
	most := mostValues
	if !s.Backend().SharesHostMemory() {
		most = mostValuesOnGPU
	}
	return s.FusesSVD(a) && (short <= thinValues || long*short*short <= most*most*most)
}

// fusesGramPinv reports whether members of a's shape are small, and often well enough conditioned.
func fusesGramPinv(s *backend.Scope, a backend.Matrix, o Options) bool {
	return o.Route == Auto && oblong(a) && s.FusesRidge(a, min(a.Rows(), a.Cols()))
}

// pinvByFusedGram gives (TᵀT)⁻¹Tᵀ where that loses nothing, in the given arithmetic or else in float64.
func pinvByFusedGram(s *backend.Scope, x, a backend.Matrix, precision backend.Precision, o Options) []Report {
	arithmetic := gramArithmetic{precision: precision, long: max(a.Rows(), a.Cols())}
	limit := max(harmlessForPinv, arithmetic.harmlessOnceRounded(a.Precision()))
	if precision == backend.Float32 {
		limit = harmlessForNarrowPinv
	}
	reports := make([]Report, max(a.Batch(), 0))
	plan := backend.RidgePlan{RefineAbove: limit, GiveUpAbove: limit, SkipZeroColumns: true}
	estimates := s.FusedRidge(x, a, backend.Matrix{}, precision, plan)
	var others selection
	for i := range estimates {
		e := &estimates[i]
		clearsCutoff := e.Smallest > estimateSlack*o.Cutoff*e.Largest
		if fusedInRange(e, precision, a.Precision()) && e.Largest <= limit*e.Smallest && clearsCutoff {
			reports[i] = reportOnGram(e, min(a.Rows(), a.Cols()), 0)
		} else {
			others.runs = extend(others.runs, i)
		}
	}
	others.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		part := others.gather(s, a)
		inverse := s.Like(part.T())
		if precision == backend.Float32 {
			return inverse, pinvByFusedGram(s, inverse, part, backend.Float64, o)
		}
		return inverse, smallPinv(s, inverse, part, o)
	})
	return unlessFailed(s, reports)
}

// pinvByFusedSVD gives V·Σ⁺·Uᵀ, computed in float64.
func pinvByFusedSVD(parent *backend.Scope, x, a backend.Matrix, o Options) []Report {
	s := parent.Nested()
	defer s.Close()
	u, sigma, vt, failed := s.SVD(convert(s, backend.Float64, a), true)
	values, n := s.Values(sigma), sigma.Cols()
	reports := make([]Report, len(failed))
	leastSafe := math.Ldexp(1, -4*safeExponent(a.Precision())) // its reciprocal is far from overflow
	var others selection
	for i := range reports {
		own := piece(values, i, n)
		reports[i] = o.truncate(a, backend.Float64, own)
		rank := reports[i].Rank
		if failed[i] || rank > 0 && own[rank-1] < leastSafe {
			others.runs = extend(others.runs, i)
		}
		for j, value := range own[:rank] {
			own[j] = 1 / value
		}
		clear(own[rank:])
	}
	s.Upload(sigma, backend.HostOf(values, len(reports), 1, n))
	s.Multiply(vt, vt, sigma.T())
	if x.Precision() == backend.Float64 {
		s.Gemm(1, vt.T(), u.T(), 0, x)
	} else {
		s.Copy(x, s.Product(vt.T(), u.T()))
	}
	others.redo(s, x, reports, func(s *backend.Scope) (backend.Matrix, []Report) {
		part := others.gather(s, a)
		inverse := s.Like(part.T())
		return inverse, pinvByRoutes(s, inverse, part, o)
	})
	return unlessFailed(s, reports)
}
