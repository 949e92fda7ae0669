package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// ThinSVD returns the factors of A = U·diag(sigma)·Vᵀ; sigma is 1×min(m,n) and
// descends. U and Vᵀ are left out unless wanted. The largest entry of each column
// of U is positive. The cut-off affects only the reports.
func ThinSVD(s *backend.Scope, a backend.Matrix, wantVectors bool, o Options) (u, sigma, vt backend.Matrix, reports []Report) {
	s.Fail(o.Validate())
	t := s.Nested()
	defer t.Close()
	n := min(a.Rows(), a.Cols())
	oblong := o.Route != SVD && n >= 16 && max(a.Rows(), a.Cols()) >= 3*n
	d := decomposition{system: newSystem(t, a, 0, oblong)}
	if !oblong && len(choose(d.members, (*member).pending).members) == a.Batch() {
		var failed []bool
		u, sigma, vt, failed = s.SVD(d.orient(d.tall), wantVectors)
		d.record(SVD, failed)
		return u, sigma, vt, d.conclude(s, o, u, sigma, vt)
	}
	u, sigma, vt = d.allocate(s, n, wantVectors)
	if oblong {
		d.r = factorGram(t, d.members, t.Clone(a.Precision(), d.gram))
		d.where(t, func(m *member) bool { return m.Condition <= 2 }, decomposition.byEigen)
		d.where(t, func(m *member) bool { return d.gramSuffices(m.Condition) }, decomposition.byCholeskyQR)
	}
	d.gram, d.r = backend.Matrix{}, backend.Matrix{}
	if d.where(t, everyMember, decomposition.directly); wantVectors {
		s.FixSigns(u, vt.T())
	}
	return u, sigma, vt, d.conclude(s, o, u, sigma, vt)
}

// A decomposition is T = left·diag(sigma)·rightᵀ, or its leading columns.
type decomposition struct {
	system
	r                  backend.Matrix // RᵀR = TᵀT
	left, sigma, right backend.Matrix // the vectors may be absent
}

// allocate makes room for k triplets, and returns it as factors of A.
func (d *decomposition) allocate(s *backend.Scope, k int, wantVectors bool) (u, sigma, vt backend.Matrix) {
	a := d.orient(d.tall)
	d.sigma = s.New(a.Precision(), a.Batch(), 1, k)
	if wantVectors {
		u, vt = s.New(a.Precision(), a.Batch(), a.Rows(), k), s.New(a.Precision(), a.Batch(), k, a.Cols())
		if d.left, d.right = u, vt.T(); d.wide {
			d.left, d.right = d.right, d.left
		}
	}
	return u, d.sigma, vt
}

func (d decomposition) where(s *backend.Scope, keep func(*member) bool, route func(decomposition, *backend.Scope)) {
	inputs, outputs := []*backend.Matrix{&d.tall, &d.gram, &d.r}, []*backend.Matrix{&d.left, &d.sigma, &d.right}
	where(s, d.members, keep, inputs, outputs, func(t *backend.Scope, members []*member) {
		part := d
		part.members = members
		route(part, t)
	})
}

func (d decomposition) record(route Route, failed []bool) {
	for i, m := range d.members {
		if m.Route, m.solved = route, !failed[i]; failed[i] && route == SVD {
			m.Err = errNoConvergence
		}
	}
}

// conclude reports each member's rank and undoes its scaling.
func (d decomposition) conclude(s *backend.Scope, o Options, u, sigma, vt backend.Matrix) []Report {
	if s.Err() != nil {
		return reportsOf(s, d.members)
	}
	k, values, exponents := sigma.Cols(), s.Values(sigma), make([]int, len(d.members))
	for i, m := range d.members {
		if m.Err == nil {
			found := o.truncate(d.tall, values[i*k:(i+1)*k], 0)
			m.Rank, m.Condition, exponents[i] = found.Rank, found.Condition, m.exponent
		}
	}
	if anyNonZero(exponents) {
		scaleColumns(s, sigma, exponents)
		failOverflow(s, d.members, sigma)
	}
	blankFailures(s, d.members, u, sigma, vt)
	return reportsOf(s, d.members)
}

// store keeps the leading triplets of an SVD of T.
func (d decomposition) store(s *backend.Scope, left, sigma, right backend.Matrix) {
	k := d.sigma.Cols()
	if s.Copy(d.sigma, sigma.ColRange(0, k)); present(d.left) {
		s.Copy(d.left, left.ColRange(0, k))
		s.Copy(d.right, right.ColRange(0, k))
	}
}

func (d decomposition) directly(s *backend.Scope) {
	left, sigma, rightT, failed := s.SVD(d.tall, present(d.left))
	d.store(s, left, sigma, rightT.T())
	d.record(SVD, failed)
}

// byEigen takes TᵀT = V·Σ²·Vᵀ and U = T·V·Σ⁻¹, which is stable when κ is near 1.
func (d decomposition) byEigen(s *backend.Scope) {
	w, v, failed := s.Eigen(d.gram)
	values := s.Values(w)
	for i, square := range values {
		values[i] = math.Sqrt(square)
	}
	n := w.Cols()
	for i := range failed { // the estimate of κ may have been low
		failed[i] = failed[i] || !(values[i*n] <= 3*values[(i+1)*n-1])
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
	u, sigma, vt, failed := s.SVD(s.Product(l.T(), d.r), present(d.left))
	if s.Copy(d.sigma, sigma); present(d.left) {
		s.Copy(d.right, vt.T())
		s.SolveUpper(l.T(), u)
		s.Gemm(1, q, u, 0, d.left)
	}
	for i := range failed {
		failed[i] = failed[i] || indefinite[i] || !(defects[i] < largestDefect)
	}
	d.record(QR, failed)
}

// orthogonalityDefects turns the lower triangle of QᵀQ into all of QᵀQ − I, and returns its squared norms.
func orthogonalityDefects(s *backend.Scope, gram backend.Matrix) []float64 {
	s.MirrorLower(gram)
	s.Affine(gram.Diagonal(), 1, gram.Diagonal(), -1)
	return s.Reduce(backend.SumSquares, gram)
}
