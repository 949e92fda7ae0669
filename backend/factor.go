package backend

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// The factorisations report failure member by member: the outputs of a failed
// member are arbitrary, and the others are sound. After an error all have failed.

// Cholesky overwrites the lower triangle of the row-major A with L, where
// A = L·Lᵀ. A member fails if it is not positive definite. On the CPU, its
// diagonal then starts with the pivots that were found, and a zero.
func (s *Scope) Cholesky(a Matrix) (failed []bool) {
	var err error
	view, ok := asRowMajor(a)
	if s.conform("Cholesky", ok && a.Rows() == a.Cols(), 1, a) {
		failed, err = s.queue.Cholesky(view)
	}
	return s.flags(a.Batch(), failed, err)
}

// CholeskyMarking is [Scope.Cholesky] without waiting for the verdicts. failed has a
// 1×1 member, of either precision, for each member of A. It is set to 1 for those
// that fail and otherwise left alone, so one matrix can gather many verdicts.
func (s *Scope) CholeskyMarking(a, failed Matrix) {
	view, ok := asRowMajor(a)
	if s.conform("Cholesky", ok && a.Rows() == a.Cols(), 1, a) && s.marksFit("Cholesky", failed, a) {
		s.Fail(s.queue.CholeskyMarking(view, failed.view))
	}
}

func (s *Scope) marksFit(primitive string, failed, m Matrix) bool {
	fits := failed.Batch() == m.Batch() && failed.is(1, 1)
	return s.usable(primitive, 1, failed) && s.require(fits, primitive, "verdicts that do not fit", failed, m)
}

// Solve overwrites B with A⁻¹B, by LU with partial pivoting, and leaves A as it
// was. A member fails on a zero pivot.
func (s *Scope) Solve(a, b Matrix) (failed []bool) {
	var err error
	if s.conform("Solve", a.is(b.Rows(), b.Rows()), 1, b, a) {
		failed, err = s.queue.Solve(operand(a, b.Batch()), b.view)
	}
	return s.flags(b.Batch(), failed, err)
}

// SolveMarking is [Scope.Solve] with the verdicts of [Scope.CholeskyMarking].
func (s *Scope) SolveMarking(a, b, failed Matrix) {
	if s.conform("Solve", a.is(b.Rows(), b.Rows()), 1, b, a) && s.marksFit("Solve", failed, b) {
		s.Fail(s.queue.SolveMarking(operand(a, b.Batch()), b.view, failed.view))
	}
}

// QR returns the new Q (m×n, orthonormal columns) and R (n×n, upper triangular)
// of the m×n A = Q·R, where m ≥ n. Q is left out unless wanted.
func (s *Scope) QR(a Matrix, wantQ bool) (q, r Matrix) {
	if wantQ {
		q = s.Like(a)
	}
	r = s.New(a.Precision(), a.Batch(), a.Cols(), a.Cols())
	if s.conform("QR", a.Rows() >= a.Cols(), 0, a) {
		s.Fail(s.queue.QR(a.view, q.view, r.view))
	}
	return q, r
}

// A streamingFactorer is a queue that finds R without a copy of a tall, thin matrix.
type streamingFactorer interface {
	TriangleOf(a, b, r driver.Matrix) error
}

// TriangleOf returns the new square R of [A B] = Q·R, which is padded with zeros if it has too few rows.
func (s *Scope) TriangleOf(a, b Matrix) (r Matrix) {
	m, n, cols := a.Rows(), a.Cols(), a.Cols()+b.Cols()
	factorer, streams := s.queue.(streamingFactorer)
	if streams && a.Precision() == Float64 && kernels.FitsTriangleOf(m, cols) {
		r = s.New(Float64, a.Batch(), cols, cols)
		if s.conform("TriangleOf", b.Rows() == m, 1, r, a, b) {
			s.Fail(factorer.TriangleOf(operand(a, r.Batch()), operand(b, r.Batch()), r.view))
		}
		return r
	}
	joined := s.New(a.Precision(), a.Batch(), max(m, cols), cols)
	defer s.Free(joined)
	s.Copy(joined.Block(0, 0, m, n), a)
	s.Copy(joined.Block(0, n, m, b.Cols()), b)
	if m < cols {
		s.Fill(joined.RowRange(m, cols), 0)
	}
	_, r = s.QR(joined, false)
	return r
}

// TriangleUnderPenalty returns the new first n rows of the triangular factor of [ρ·I 0; R B], for an n×n R
// that is zero below its diagonal, and a 1×1 ρ. B may be absent.
// With ρ·I on top, a column of R that is far shorter keeps its digits.
func (s *Scope) TriangleUnderPenalty(r, b, root Matrix) Matrix {
	n, k := r.Rows(), b.Cols()
	rb := s.New(r.Precision(), r.Batch(), n, n+k)
	fits := r.is(n, n) && (k == 0 || b.Rows() == n) && root.is(1, 1)
	if !s.conform("TriangleUnderPenalty", fits, 1, append(given(rb, b), r, root)...) {
		return rb
	}
	s.Copy(rb.ColRange(0, n), r)
	if k > 0 {
		s.Copy(rb.ColRange(n, n+k), b)
	}
	t := s.Nested()
	defer t.Close()
	if s.backend.shared && r.Precision() == Float64 {
		roots := t.Values(root)
		s.onHost(func(team *kernels.Team) {
			driver.EachMember(team, rb.Batch(), n*n*(n+k), func(i int) {
				kernels.TriangleUnderPenalty(team, rb.Member(i).doubles(), roots[i%len(roots)])
			})
		})
		return rb
	}
	stacked := t.New(r.Precision(), r.Batch(), 2*n, n+k)
	t.Fill(stacked.RowRange(0, n), 0)
	t.Copy(stacked.Block(0, 0, n, n).Diagonal(), root)
	t.Copy(stacked.RowRange(n, 2*n), rb)
	var whole Matrix
	if k > 0 {
		whole = t.TriangleOf(stacked.ColRange(0, n), stacked.ColRange(n, n+k))
	} else {
		_, whole = t.QR(stacked, false)
	}
	t.Copy(rb, whole.RowRange(0, n))
	return rb
}

// Eigen returns the new w (1×n, descending) and V of the symmetric
// A = V·diag(w)·Vᵀ, reading A's lower triangle. The largest entry of each column
// of V is positive. A member fails if it is not finite or does not converge.
func (s *Scope) Eigen(a Matrix) (w, v Matrix, failed []bool) {
	var err error
	w, v = s.New(a.Precision(), a.Batch(), 1, a.Cols()), s.Like(a)
	if s.conform("Eigen", a.Rows() == a.Cols(), 0, a) {
		failed, err = s.queue.Eigen(a.view, w.view, v.view)
		s.Fail(err)
		if !s.backend.fixesSigns {
			s.FixSigns(v)
		}
	}
	return w, v, s.flags(a.Batch(), failed, err)
}

// A leadingSolver is a queue that saves work when only some eigenvectors are wanted, or none.
type leadingSolver interface {
	LeadingEigen(a, w, v driver.Matrix) ([]bool, error)
}

// LeadingEigen is [Scope.Eigen] for the k largest eigenvalues: w is 1×k, and V n×k.
func (s *Scope) LeadingEigen(a Matrix, k int) (w, v Matrix, failed []bool) {
	solver, saves := s.queue.(leadingSolver)
	if !saves {
		w, v, failed = s.Eigen(a)
		return w.ColRange(0, k), v.ColRange(0, k), failed
	}
	var err error
	w, v = s.New(a.Precision(), a.Batch(), 1, k), s.New(a.Precision(), a.Batch(), a.Rows(), k)
	if s.conform("LeadingEigen", a.Rows() == a.Cols() && k <= a.Cols(), 0, a) {
		failed, err = solver.LeadingEigen(a.view, w.view, v.view)
	}
	return w, v, s.flags(a.Batch(), failed, err)
}

// Eigenvalues is [Scope.Eigen] without the vectors.
func (s *Scope) Eigenvalues(a Matrix) (w Matrix, failed []bool) {
	solver, saves := s.queue.(leadingSolver)
	if !saves {
		w, v, failed := s.Eigen(a)
		s.Free(v)
		return w, failed
	}
	var err error
	w = s.New(a.Precision(), a.Batch(), 1, a.Cols())
	if s.conform("Eigenvalues", a.Rows() == a.Cols(), 0, a) {
		failed, err = solver.LeadingEigen(a.view, w.view, driver.Matrix{})
	}
	return w, s.flags(a.Batch(), failed, err)
}

// SVD returns the new factors of the thin A = U·diag(sigma)·Vᵀ; sigma is
// 1×min(m,n) and descends. U and Vᵀ are left out unless wanted. The largest entry
// of each column of U is positive. A member fails as in [Scope.Eigen].
func (s *Scope) SVD(a Matrix, wantVectors bool) (u, sigma, vt Matrix, failed []bool) {
	k := min(a.Rows(), a.Cols())
	sigma = s.New(a.Precision(), a.Batch(), 1, k)
	if wantVectors {
		u, vt = s.New(a.Precision(), a.Batch(), a.Rows(), k), s.New(a.Precision(), a.Batch(), k, a.Cols())
	}
	return u, sigma, vt, s.SVDInto(u, sigma, vt, a)
}

// SVDInto is [Scope.SVD] into contiguous factors that share no memory with A. U and Vᵀ may both be absent.
func (s *Scope) SVDInto(u, sigma, vt, a Matrix) (failed []bool) {
	var err error
	k, wantVectors := min(a.Rows(), a.Cols()), u.Batch() > 0 || vt.Batch() > 0
	takes := func(m Matrix, rows, cols int) bool {
		return s.conform("SVD", m.is(rows, cols) && m.Batch() == a.Batch() && m.view.Contiguous(), 1, m, a)
	}
	if takes(sigma, 1, k) && (!wantVectors || takes(u, a.Rows(), k) && takes(vt, k, a.Cols())) {
		failed, err = s.queue.SVD(a.view, u.view, sigma.view, vt.view)
		s.Fail(err)
		if wantVectors && !s.backend.fixesSigns {
			s.FixSigns(u, vt.T())
		}
	}
	return s.flags(a.Batch(), failed, err)
}

// FixSigns negates the columns of u whose largest entry is negative, and the same
// columns of each partner, so that vectors agree between backends.
func (s *Scope) FixSigns(u Matrix, partners ...Matrix) {
	if len(partners) == 1 && s.fixSignsAtOnce(u, partners[0].T()) {
		return
	}
	t := s.Nested()
	defer t.Close()
	largest := t.Clone(u.Precision(), t.ReduceRows(Largest, u.T()).T())
	signs := t.Like(largest)
	t.Fill(signs, 1)
	t.FlipSign(signs, signs, largest)
	for _, m := range append([]Matrix{u}, partners...) {
		t.Multiply(m, m, signs)
	}
}

// A signFixer is a queue that does FixSigns in one primitive, for a U and a Vᵀ that lie by rows.
type signFixer interface {
	FixSigns(u, vt driver.Matrix) error
}

// fixSignsAtOnce reports whether the device and the layouts allow that.
func (s *Scope) fixSignsAtOnce(u, vt Matrix) bool {
	fixer, fuses := s.queue.(signFixer)
	left, leftByRows := asRowMajor(u)
	right, rightByRows := asRowMajor(vt)
	if !fuses || !leftByRows || !rightByRows || u.Cols() != vt.Rows() {
		return false
	}
	if s.conform("FixSigns", true, 2, u, vt) {
		s.Fail(fixer.FixSigns(left, right))
	}
	return true
}
