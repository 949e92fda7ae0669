package resident

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// TopEigen returns the k largest eigenvalues, descending, and the n×k eigenvectors
// of one positive semi-definite matrix, both of whose triangles are filled. They
// are converged to rounding level, and the largest entry of each vector is positive.
func TopEigen(s *backend.Scope, gram backend.Matrix, k int) (values []float64, vectors backend.Matrix) {
	n := gram.Rows()
	if gram.Batch() != 1 || gram.Cols() != n || k < 1 || k > n {
		const fault = "cannot take %d eigenvectors of %v: give one square matrix with at least that many rows"
		s.Fail(fmt.Errorf(fault, k, gram))
		return make([]float64, max(k, 0)), s.New(gram.Precision(), 1, n, k)
	}
	vectors = s.New(gram.Precision(), 1, n, k)
	diagonal := s.Values(gram.Diagonal())
	scale, trace := slices.Max(diagonal), floats.Sum(diagonal)
	if !finite(scale) {
		s.Fail(locate(s, "the Gram matrix", gram))
	}
	if s.Backend().SharesHostMemory() {
		values = hostCostsOf(gram, k).topEigen(s, vectors, gram, trace, gram.Precision(), math.Inf(1))
	} else {
		values = lanczos{lanczosCosts: newLanczosCosts(n, n, k), gram: gram, scale: scale, trace: trace}.topEigen(s, vectors)
	}
	if values == nil {
		s.Fail(errNoConvergence)
		return make([]float64, k), vectors
	}
	s.FixSigns(vectors)
	return values, vectors
}

// topEigen is run where that pays, and otherwise a dense factorisation. It returns nil if that fails.
func (l lanczos) topEigen(parent *backend.Scope, vectors backend.Matrix) (values []float64) {
	s := parent.Nested()
	defer s.Close()
	if l.pays() && l.scale > 0 {
		l.budget = denseCost(l.n)
		values = l.run(s, vectors)
	}
	if values != nil {
		return notNegative(values)
	}
	if !present(l.gram) {
		l.formGram(s)
	}
	return denseTopEigen(s, vectors, l.gram)
}

// denseTopEigen is topEigen by a dense factorisation of G.
func denseTopEigen(parent *backend.Scope, vectors, gram backend.Matrix) []float64 {
	s := parent.Nested()
	defer s.Close()
	w, v, failed := s.LeadingEigen(gram, vectors.Cols())
	if failed[0] {
		return nil
	}
	s.Copy(vectors, v)
	return notNegative(s.Values(w))
}

// notNegative raises the values that rounding has left below zero, and returns them.
func notNegative(values []float64) []float64 {
	for i := range values {
		values[i] = max(values[i], 0)
	}
	return values
}

// svdBeatsEigen reports whether a fused SVD of a costs less than an eigendecomposition of that order.
func svdBeatsEigen(s *backend.Scope, a backend.Matrix) bool {
	const mostValues = 26
	return s.FusesSVD(a) && min(a.Rows(), a.Cols()) <= mostValues
}

// denseEigen returns the k leading eigenpairs of Gram matrices, given their lower triangles.
func denseEigen(s *backend.Scope, gram backend.Matrix, k int) (w, v backend.Matrix, failed []bool) {
	// From this order, a CPU's partial eigensolver gains more on a member that is alone than it loses in a long batch.
	const fewestValues = 10
	few := s.Backend().SharesHostMemory() && gram.Rows() >= fewestValues && 5*k <= gram.Rows()
	if few || !svdBeatsEigen(s, gram) {
		return s.LeadingEigen(gram, k)
	}
	w, v, failed = wholeEigen(s, gram, true)
	return w.ColRange(0, k), v.ColRange(0, k), failed
}

// wholeEigen returns all eigenvalues of Gram matrices, given their lower triangles, and the vectors if wanted.
func wholeEigen(s *backend.Scope, gram backend.Matrix, wantVectors bool) (w, v backend.Matrix, failed []bool) {
	switch {
	case svdBeatsEigen(s, gram):
		s.MirrorLower(gram)
		v, w, _, failed = s.SVD(gram, wantVectors)
	case wantVectors:
		w, v, failed = s.Eigen(gram)
	default:
		w, failed = s.Eigenvalues(gram)
	}
	return w, v, failed
}

// keptEigen returns all eigenvectors of one Gram matrix, and the roots of its eigenvalues that lie above the cut-off.
func keptEigen(s *backend.Scope, gram backend.Matrix, cutoff float64) (vectors backend.Matrix, sigma []float64, ok bool) {
	squares, vectors, failed := wholeEigen(s, gram, true)
	sigma = s.Values(squares)
	for j, value := range sigma {
		sigma[j] = math.Sqrt(max(value, 0))
	}
	return vectors, sigma[:countAbove(sigma, cutoff)], !failed[0]
}

// keptSVDByGram decomposes one wide M through M·Mᵀ. It returns all of U, the values
// above the cut-off, and their V, which is absent if there are none.
func keptSVDByGram(s *backend.Scope, m backend.Matrix, cutoff float64) (
	u backend.Matrix, sigma []float64, v backend.Matrix, ok bool,
) {
	gram := s.New(backend.Float64, 1, m.Rows(), m.Rows())
	defer s.Free(gram)
	s.Syrk(1, m, 0, gram)
	u, sigma, ok = keptEigen(s, gram, cutoff)
	if len(sigma) > 0 {
		v = s.Product(m.T(), u.ColRange(0, len(sigma)))
		s.Divide(v, v, rowOf(s, sigma))
	}
	return u, sigma, v, ok
}
