package resident

import (
	"fmt"
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// ThinSVD returns the factors of A = U·diag(sigma)·Vᵀ; sigma is 1×min(m,n) and
// descends. U and Vᵀ are left out unless wanted. The largest entry of each column
// of U is positive. The cut-off affects only the reports.
func ThinSVD(s *backend.Scope, a backend.Matrix, wantVectors bool, o Options) (
	u, sigma, vt backend.Matrix, reports []Report,
) {
	s.Fail(o.Validate())
	f := newTriplets(s, a, min(a.Rows(), a.Cols()), wantVectors)
	return f.u, f.sigma, f.vt, f.thinSVD(s, a, o)
}

// SVDInto is [ThinSVD] into contiguous factors that share no memory with A, or [TruncatedSVD] if
// they have room for fewer terms. For a thin SVD, U and Vᵀ may both be absent. On a CPU, the
// values of a matrix of low rank may end in exact zeros, where ThinSVD gives its rounding.
func SVDInto(s *backend.Scope, u, sigma, vt, a backend.Matrix, o Options) []Report {
	s.Fail(o.Validate())
	f := triplets{u: u, sigma: sigma, vt: vt}
	if !f.fit(a) {
		s.Fail(fmt.Errorf("the matrices %v, %v and %v cannot hold an SVD of %v", u, sigma, vt, a))
		return unlessFailed(s, make([]Report, max(a.Batch(), 0)))
	}
	if sigma.Cols() < min(a.Rows(), a.Cols()) {
		return f.leadingSVD(s, a, o)
	}
	return f.svdToRank(s, a, o)
}

func (f triplets) thinSVD(s *backend.Scope, a backend.Matrix, o Options) []Report {
	switch {
	case !f.hasVectors() && startsWithWideGram(s, a, o):
		return f.thinValues(s, a, o)
	case suitsThinTriplets(s, a, o):
		return f.thinTriplets(s, a, o)
	}
	return f.withoutWideGram(s, a, o)
}

func (f triplets) withoutWideGram(s *backend.Scope, a backend.Matrix, o Options) []Report {
	if s.FusesSVD(a) && (!f.hasVectors() || o.Route == SVD || !gramBeatsFused(s, a)) {
		return f.fusedSVD(s, a, o)
	}
	return f.byRoutes(s, a, o)
}

// gramBeatsFused reports whether products give the vectors of a small member sooner than single reflectors do.
func gramBeatsFused(s *backend.Scope, a backend.Matrix) bool {
	const fewestEntries, leastWork, leastWorkOnGPU = 3000, 1 << 15, 1 << 19
	entries, short := a.Rows()*a.Cols(), min(a.Rows(), a.Cols())
	if !s.Backend().SharesHostMemory() {
		return oblong(a) && entries*short >= leastWorkOnGPU
	}
	narrow := a.Precision() == backend.Float32 // whose Gram matrix is too often wasted
	return !narrow && oblong(a) && entries >= fewestEntries && entries*short >= leastWork
}

func (f triplets) byRoutes(parent *backend.Scope, a backend.Matrix, o Options) []Report {
	s := parent.Nested()
	defer s.Close()
	n := min(a.Rows(), a.Cols())
	const longColumn = 512 // from which even a few columns repay the Gram matrix's extra steps
	m := max(a.Rows(), a.Cols())
	// Beside the work on the vectors, or on many values, a Gram matrix that turns out useless is a small loss.
	const manyValues = 96
	costly := f.hasVectors() || n >= manyValues
	large := n >= 16 || m >= longColumn || gramBeatsFused(s, a)
	throughGram := o.Route != SVD && (oblong(a) || costly && m >= 2*n) && large
	var d decomposition
	var dominated selection
	if throughGram {
		d.system = loadSystem(s, a, (*system).formGram)
	} else {
		d.system = loadSystem(s, a, nil)
		dominated = d.chooseDominated(s)
	}
	if !throughGram && dominated.empty() && choose(d.members, hasFailed).empty() {
		d.record(SVD, s.SVDInto(f.u, f.sigma, f.vt, d.orient(d.tall)))
		return d.conclude(s, o, f)
	}
	d.use(f)
	if throughGram {
		d.throughGram(s)
		d.gram = backend.Matrix{}
		dominated = d.chooseDominated(s)
	}
	d.offer(s, dominated, decomposition.inFloat64)
	if throughGram && d.wantsNarrowValuesOnly() {
		d.attempt(s, everyMember, decomposition.byWideGram)
	}
	d.attempt(s, everyMember, decomposition.directly)
	if f.hasVectors() {
		s.FixSigns(f.u, f.vt.T())
	}
	return d.conclude(s, o, f)
}

// throughGram decomposes the members whose Gram matrix holds enough digits.
func (d decomposition) throughGram(s *backend.Scope) {
	var estimates []estimate
	d.r, estimates = factorGram(s, s.Clone(d.gram.Precision(), d.gram))
	for i, m := range d.members {
		m.Condition = estimates[i].condition
	}
	const estimateRoom = 1.2 // the estimates are from below
	d.attempt(s, func(m *member) bool { return estimateRoom*m.Condition <= eigenCondition }, decomposition.byEigen)
	if !d.wantsNarrowValuesOnly() {
		d.attempt(s, func(m *member) bool { return d.arithmetic().suffices(m.Condition) }, decomposition.byCholeskyQR)
	}
	if d.suitsWideEigen(s) {
		d.attempt(s, func(m *member) bool { return m.Condition <= wideProductCondition }, decomposition.byWideEigen)
	}
}

// wantsNarrowValuesOnly reports whether byWideGram can serve.
func (d decomposition) wantsNarrowValuesOnly() bool {
	return d.tall.Precision() == backend.Float32 && !present(d.left)
}

func oblong(a backend.Matrix) bool { return max(a.Rows(), a.Cols()) >= 3*min(a.Rows(), a.Cols()) }

// A decomposition is T = left·diag(sigma)·rightᵀ, or its leading columns.
type decomposition struct {
	system
	r                  backend.Matrix // RᵀR = TᵀT
	left, sigma, right backend.Matrix // the vectors may be absent
	basis              backend.Matrix // of an iteration for the right vectors
}

// use takes the room for the factors of A as that for those of T.
func (d *decomposition) use(f triplets) {
	d.sigma = f.sigma
	if !f.hasVectors() {
		return
	}
	d.left, d.right = f.u, f.vt.T()
	if d.wide {
		d.left, d.right = d.right, d.left
	}
}

// gather returns the decomposition of the chosen members.
func (d decomposition) gather(s *backend.Scope, chosen selection) decomposition {
	part := decomposition{system: d.system.gather(s, chosen)}
	part.gram = chosen.gather(s, d.gram)
	part.r = chosen.gather(s, d.r)
	part.basis = chosen.gather(s, d.basis)
	part.left = chosen.room(s, d.left)
	part.sigma = chosen.room(s, d.sigma)
	part.right = chosen.room(s, d.right)
	return part
}

// scatter puts back the factors of a part that came from gather.
func (d decomposition) scatter(s *backend.Scope, chosen selection, part decomposition) {
	chosen.scatter(s, d.basis, part.basis)
	chosen.scatter(s, d.left, part.left)
	chosen.scatter(s, d.sigma, part.sigma)
	chosen.scatter(s, d.right, part.right)
}

// attempt offers the pending members that keep accepts to a route, which marks those that it solves.
func (d decomposition) attempt(s *backend.Scope, keep func(*member) bool, route func(decomposition, *backend.Scope)) {
	d.offer(s, choosePending(d.members, keep), route)
}

// inTurn is attempt for a route that takes one member at a time.
func (d decomposition) inTurn(s *backend.Scope, keep func(*member) bool, route func(decomposition, *backend.Scope)) {
	for i, m := range d.members {
		if m.pending() && keep(m) {
			d.offer(s, chooseOne(d.members, i), route)
		}
	}
}

func (d decomposition) offer(parent *backend.Scope, chosen selection, route func(decomposition, *backend.Scope)) {
	if chosen.empty() || parent.Err() != nil {
		return
	}
	s := parent.Nested()
	defer s.Close()
	part := d.gather(s, chosen)
	route(part, s)
	d.scatter(s, chosen, part)
}

func (d decomposition) record(route Route, failed []bool) {
	for i, m := range d.members {
		m.Route, m.solved = route, !failed[i]
		if failed[i] && route == SVD {
			m.Err = errNoConvergence
		}
	}
}

// conclude reports each member's rank and undoes its scaling.
func (d decomposition) conclude(s *backend.Scope, o Options, f triplets) []Report {
	sigma := f.sigma
	if s.Err() != nil {
		return reportsOf(s, d.members)
	}
	values, exponents := s.Values(sigma), make([]int, len(d.members))
	for i, m := range d.members {
		if m.Err == nil {
			m.sigma = piece(values, i, sigma.Cols())
			arithmetic := d.tall.Precision()
			if m.widened {
				arithmetic = backend.Float64
			}
			m.reportRank(o.truncate(d.tall, arithmetic, m.sigma))
			exponents[i] = m.exponent
		}
	}
	d.settleRanks(s, o)
	if anyNonZero(exponents) {
		scaleColumns(s, sigma, exponents)
		failOverflow(s, d.members, sigma)
	}
	blankFailures(s, d.members, f.u, sigma, f.vt)
	return reportsOf(s, d.members)
}

func (m *member) reportRank(found Report) {
	m.Rank, m.Condition, m.Dropped = found.Rank, found.Condition, found.Dropped
}

// rankInDoubt reports whether the long sums of float32 arithmetic may have hidden a singular
// value of a that is above the rounding of the data.
func rankInDoubt(a backend.Matrix, o Options, sigma []float64, found Report) bool {
	const fewValues = 32 // otherwise only long sums justify a second decomposition
	return found.Dropped > 0 && a.Precision() == backend.Float32 && (oblong(a) || len(sigma) <= fewValues) &&
		o.truncate(a, backend.Float64, sigma).Rank > found.Rank
}

// settleRanks counts again, in float64, where they may have.
func (d decomposition) settleRanks(parent *backend.Scope, o Options) {
	inDoubt := func(m *member) bool { return m.Err == nil && rankInDoubt(d.tall, o, m.sigma, m.Report) }
	chosen := choose(d.members, inDoubt)
	if chosen.empty() {
		return
	}
	s := parent.Nested()
	defer s.Close()
	values, failed := valuesByWideGram(s, chosen.gather(s, d.tall))
	for i, m := range chosen.members {
		if !failed[i] {
			m.reportRank(o.truncate(d.tall, backend.Float64, piece(values, i, d.tall.Cols())[:len(m.sigma)]))
		}
	}
}

// store keeps the leading triplets of an SVD of T.
func (d decomposition) store(s *backend.Scope, left, sigma, right backend.Matrix) {
	triplets{d.left, d.sigma, d.right.T()}.keepLeading(s, triplets{left, sigma, right.T()})
}

func (d decomposition) directly(s *backend.Scope) {
	u, v := d.left, d.right
	if d.wide {
		u, v = v, u
	}
	d.record(SVD, s.SVDInto(u, d.sigma, v.T(), d.orient(d.tall)))
}

// eigenCondition is the κ up to which byEigen is as good as a stable method, to within a digit.
const eigenCondition = 8

// byEigen takes TᵀT = V·Σ²·Vᵀ and U = T·V·Σ⁻¹, which errs by ε·κ².
func (d decomposition) byEigen(s *backend.Scope) {
	w, v, failed := wholeEigen(s, d.gram, present(d.left))
	n, values := w.Cols(), s.Values(w)
	for i, value := range values {
		values[i] = math.Sqrt(value)
	}
	for i := range failed { // the estimate of κ may have been low
		sigma := piece(values, i, n)
		failed[i] = failed[i] || !(sigma[0] <= eigenCondition*sigma[n-1])
	}
	s.Upload(d.sigma, backend.HostOf(values, w.Batch(), 1, n))
	if present(d.left) {
		s.Copy(d.right, v)
		s.Divide(v, v, d.sigma)
		s.Gemm(1, d.tall, v, 0, d.left)
	}
	d.record(Cholesky, failed)
}

// byCholeskyQR takes the SVD of L₂ᵀR, where T = Q·R and QᵀQ = L₂L₂ᵀ.
func (d decomposition) byCholeskyQR(s *backend.Scope) {
	q, l := d.roughBasis(s, d.r)
	defects := orthogonalityDefects(s, l)
	s.Affine(l.Diagonal(), 1, l.Diagonal(), 1)
	indefinite := s.Cholesky(l)
	s.ZeroAboveDiagonal(l)
	s.ZeroAboveDiagonal(d.r.T())
	u, sigma, vt, failed := s.SVD(productOfUppers(s, l.T(), d.r), present(d.left))
	s.Copy(d.sigma, sigma)
	if present(d.left) {
		s.Copy(d.right, vt.T())
		s.SolveUpper(l.T(), u)
		s.Gemm(1, q, u, 0, d.left)
	}
	for i := range failed {
		failed[i] = failed[i] || indefinite[i] || !(defects[i] < largestDefect)
	}
	d.record(QR, failed)
}
