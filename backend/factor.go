package backend

// The factorisations report failure member by member: the outputs of a failed
// member are arbitrary, and the others are sound. After an error all have failed.

// Cholesky overwrites the lower triangle of the row-major A with L, where
// A = L·Lᵀ. A member fails if it is not positive definite.
func (s *Scope) Cholesky(a Matrix) (failed []bool) {
	var err error
	view, ok := asRowMajor(a)
	if s.conform("Cholesky", ok && a.Rows() == a.Cols(), 1, a) {
		failed, err = s.backend.driver.Cholesky(view)
	}
	return s.flags(a.Batch(), failed, err)
}

// Solve overwrites B with A⁻¹B, by LU with partial pivoting, and leaves A as it
// was. A member fails on a zero pivot.
func (s *Scope) Solve(a, b Matrix) (failed []bool) {
	var err error
	if s.conform("Solve", a.is(b.Rows(), b.Rows()), 1, b, a) {
		failed, err = s.backend.driver.Solve(operand(a, b.Batch()), b.view)
	}
	return s.flags(b.Batch(), failed, err)
}

// QR returns the new Q (m×n, orthonormal columns) and R (n×n, upper triangular)
// of the m×n A = Q·R, where m ≥ n. Q is left out unless wanted.
func (s *Scope) QR(a Matrix, wantQ bool) (q, r Matrix) {
	if wantQ {
		q = s.Like(a)
	}
	r = s.New(a.Precision(), a.Batch(), a.Cols(), a.Cols())
	if s.conform("QR", a.Rows() >= a.Cols(), 0, a) {
		s.Fail(s.backend.driver.QR(a.view, q.view, r.view))
	}
	return q, r
}

// Eigen returns the new w (1×n, descending) and V of the symmetric
// A = V·diag(w)·Vᵀ, reading A's lower triangle. The largest entry of each column
// of V is positive. A member fails if it is not finite or does not converge.
func (s *Scope) Eigen(a Matrix) (w, v Matrix, failed []bool) {
	var err error
	w, v = s.New(a.Precision(), a.Batch(), 1, a.Cols()), s.Like(a)
	if s.conform("Eigen", a.Rows() == a.Cols(), 0, a) {
		failed, err = s.backend.driver.Eigen(a.view, w.view, v.view)
		s.Fail(err)
		s.FixSigns(v)
	}
	return w, v, s.flags(a.Batch(), failed, err)
}

// SVD returns the new factors of the thin A = U·diag(sigma)·Vᵀ; sigma is
// 1×min(m,n) and descends. U and Vᵀ are left out unless wanted. The largest entry
// of each column of U is positive. A member fails as in [Scope.Eigen].
func (s *Scope) SVD(a Matrix, wantVectors bool) (u, sigma, vt Matrix, failed []bool) {
	var err error
	k := min(a.Rows(), a.Cols())
	sigma = s.New(a.Precision(), a.Batch(), 1, k)
	if wantVectors {
		u, vt = s.New(a.Precision(), a.Batch(), a.Rows(), k), s.New(a.Precision(), a.Batch(), k, a.Cols())
	}
	if s.usable("SVD", 0, a) {
		failed, err = s.backend.driver.SVD(a.view, u.view, sigma.view, vt.view)
		if s.Fail(err); wantVectors {
			s.FixSigns(u, vt.T())
		}
	}
	return u, sigma, vt, s.flags(a.Batch(), failed, err)
}

// FixSigns negates the columns of u whose largest entry is negative, and the same
// columns of each partner, so that vectors agree between backends.
func (s *Scope) FixSigns(u Matrix, partners ...Matrix) {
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
