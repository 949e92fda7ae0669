package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// The float64 Gram matrix of a thin float32 T gives V and Σ in one reading, and U = T·V·Σ⁻¹ takes one more.
// The columns of U are orthogonal to within ε·κ² of float64, and ε·κ of the product's own arithmetic.
const (
	narrowProductCondition = 32  // up to which the product is in float32
	wideProductCondition   = 1e4 // beyond which a member takes the other routes
)

// fewestThinEntries is the size from which that repays its extra steps.
const fewestThinEntries = 5000

// suitsThinTriplets reports whether a's members are such matrices.
func suitsThinTriplets(s *backend.Scope, a backend.Matrix, o Options) bool {
	return startsWithWideGram(s, a, o) && a.Rows()*a.Cols() >= fewestThinEntries
}

// thinTriplets is [ThinSVD] with vectors, or [TruncatedSVD], for those.
func (f triplets) thinTriplets(parent *backend.Scope, a backend.Matrix, o Options) []Report {
	const headroom = 1 << 40 // since no square is taken in float32
	d := decomposition{system: system{tall: tallView(a), wide: a.Rows() < a.Cols()}}
	count, n, k := a.Batch(), d.tall.Cols(), f.sigma.Cols()
	d.use(f)
	s := parent.Nested()
	defer s.Close()
	gram := s.New(backend.Float64, count, n, n)
	formWideGram(s, gram, d.tall)
	w, v, failed := denseEigen(s, gram, k)
	values := s.Values(w)
	for i, square := range values {
		values[i] = math.Sqrt(max(square, 0))
	}

	reports := make([]Report, len(failed))
	var narrow, wide, others selection
	for i := range reports {
		own := piece(values, i, k)
		reports[i] = o.truncate(a, backend.Float64, own)
		reports[i].Route = Cholesky
		switch condition := own[0] / own[k-1]; {
		case failed[i] || !withinHeadroom(safeMagnitude(backend.Float32), headroom, own[0]) || !(condition <= wideProductCondition):
			others.runs = extend(others.runs, i)
		case condition <= narrowProductCondition:
			narrow.runs = extend(narrow.runs, i)
		default:
			wide.runs = extend(wide.runs, i)
		}
	}
	if !narrow.empty() || !wide.empty() {
		s.Upload(w, backend.HostOf(values, count, 1, k))
		s.Copy(f.sigma, w)
		s.Copy(d.right, v)
		s.Divide(v, v, w)
		d.fillLeft(s, narrow, v, backend.Float32)
		d.fillLeft(s, wide, v, backend.Float64)
		s.FixSigns(f.u, f.vt.T())
	}
	if k < n {
		f.redo(s, others, a, o, reports, triplets.leadingAsGiven)
	} else {
		o.Route = SVD // a float32 Gram matrix would do no better
		f.redo(s, others, a, o, reports, triplets.withoutWideGram)
	}
	return unlessFailed(s, reports)
}

// suitsWideEigen reports whether a float64 Gram matrix gives a CPU the vectors sooner than reflectors in float32 do.
func (d decomposition) suitsWideEigen(s *backend.Scope) bool {
	const fewValues, longAspect = 256, 8
	m, n := d.tall.Rows(), d.tall.Cols()
	narrow := d.tall.Precision() == backend.Float32 && s.Backend().SharesHostMemory()
	return narrow && present(d.left) && (n <= fewValues || m >= longAspect*n)
}

// byWideEigen diagonalises TᵀT = V·Σ²·Vᵀ in float64 and sets U = T·V·Σ⁻¹, once a float32 Gram matrix has fallen short.
func (d decomposition) byWideEigen(s *backend.Scope) {
	count, n := len(d.members), d.tall.Cols()
	gram := s.New(backend.Float64, count, n, n)
	formWideGram(s, gram, d.tall)
	w, v, failed := wholeEigen(s, gram, true)
	values := squareRoots(s.Values(w))
	for i, m := range d.members {
		sigma := piece(values, i, n)
		m.solved = !failed[i] && sigma[0] <= wideProductCondition*sigma[n-1]
		m.Route, m.widened = Cholesky, m.solved
	}
	s.Upload(w, backend.HostOf(values, count, 1, n))
	s.Copy(d.sigma, w)
	s.Copy(d.right, v)
	s.Divide(v, v, w)
	d.fillLeft(s, choose(d.members, func(m *member) bool { return m.solved }), v, backend.Float64)
}

// fillLeft sets the chosen members' left vectors to T·M, computed in the given arithmetic.
func (d decomposition) fillLeft(parent *backend.Scope, chosen selection, m backend.Matrix, arithmetic backend.Precision) {
	if chosen.empty() {
		return
	}
	s := parent.Nested()
	defer s.Close()
	tall, left := chosen.gather(s, d.tall), chosen.room(s, d.left)
	m = convert(s, arithmetic, chosen.gather(s, m))
	if arithmetic == backend.Float32 {
		s.Gemm(1, tall, m, 0, left)
	} else {
		s.GemmRounded(tall, m, left)
	}
	chosen.scatter(s, d.left, left)
}
