package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// An eigenvector of a Gram matrix leans by ε·σ₁²/σ² towards its neighbours. Products with T itself
// err only by ε·σ₁/σ, so they show how far. A step of first order then squares that error.

// soundCondition is the σ₁/σ up to which the error is no more than float32's rounding.
const soundCondition = 3e4

// sharpEigen decomposes the Gram matrix of T. cuSOLVER's small eigenvalues are several times as noisy as
// the CPU's, which that step cannot mend. So a GPU finds the weak pairs again, from T.
func sharpEigen(s *backend.Scope, tall, gram backend.Matrix) (w, v backend.Matrix, failed []bool) {
	if s.Backend().SharesHostMemory() {
		return wholeEigen(s, gram, true)
	}
	if s.FusesSVD(tall) {
		u, sigma, vt, failed := s.SVD(tall, true)
		s.Free(u)
		s.Multiply(sigma, sigma, sigma)
		return sigma, vt.T(), failed
	}
	w, v, failed = wholeEigen(s, gram, true)
	values, n := s.Values(w), w.Cols()
	for i := range failed {
		squares := piece(values, i, n)
		strong := countAbove(squares, squares[0]/square(soundCondition))
		if !failed[i] && strong < n {
			failed[i] = takeRitzPairs(s, tall.Member(i), w.Member(i).ColRange(strong, n), v.Member(i).ColRange(strong, n))
		}
	}
	return w, v, failed
}

// takeRitzPairs overwrites one member's W and V with the eigenpairs of TᵀT in the span of V.
func takeRitzPairs(parent *backend.Scope, tall, w, v backend.Matrix) (failed bool) {
	s := parent.Nested()
	defer s.Close()
	gram := s.New(backend.Float64, 1, v.Cols(), v.Cols())
	s.Syrk(1, s.Product(tall, v).T(), 0, gram)
	values, rotation, failures := wholeEigen(s, gram, true)
	s.Copy(w, values)
	s.Copy(v, s.Product(v, rotation))
	return failures[0]
}

// weakVectors are the eigenvectors in the columns from first up to rank, which are kept but need that step.
type weakVectors struct {
	first, rank int
	sigma       []float64 // all of them, descending
}

func (w weakVectors) any() bool { return w.first < w.rank }

// straighten corrects the weak columns of each member's V, so that the kept ones span an invariant
// subspace of TᵀT, and T·V has orthogonal columns of the lengths sigma.
func straighten(s *backend.Scope, tall, v backend.Matrix, weak []weakVectors) {
	const fewValues = 32 // up to which one pass over all columns of the batch costs less than a pass for each member
	if v.Cols() <= fewValues && slices.ContainsFunc(weak, weakVectors.any) {
		straightenColumns(s, tall, v, weak, 0, v.Cols())
		return
	}
	for i, own := range weak {
		if own.any() {
			straightenColumns(s, tall.Member(i), v.Member(i), weak[i:i+1], own.first, own.rank)
		}
	}
}

func straightenColumns(parent *backend.Scope, tall, v backend.Matrix, weak []weakVectors, lo, hi int) {
	s := parent.Nested()
	defer s.Close()
	n, width, columns := v.Cols(), hi-lo, v.ColRange(lo, hi)
	images := s.Product(tall.T(), s.Product(tall, columns))
	entries := s.Values(s.Product(images.T(), v)) // a row of VᵀTᵀTV for each column
	for member, own := range weak {
		for j := lo; j < hi; j++ {
			own.toShares(j, piece(entries, member*width+j-lo, n))
		}
	}
	shares := s.FromValues(backend.Float64, len(weak), width, n, entries)
	s.Add(columns, 1, columns, 1, s.Product(v, shares.T()))
}

// toShares turns row j of VᵀTᵀTV into the share of each vector that is to be added to vector j.
func (w weakVectors) toShares(j int, row []float64) {
	if j < w.first || j >= w.rank {
		clear(row)
		return
	}
	row[j] -= square(w.sigma[j])
	for i, coupling := range row {
		switch {
		case i < w.first:
			row[i] = -coupling / square(w.sigma[i])
		case i < w.rank: // vector i takes the other half
			row[i] = -coupling / square(w.sigma[i]) / 2
		case coupling != 0: // the tangent of a Jacobi rotation, which stays bounded as the gap closes
			halfGap := (square(w.sigma[j]) - square(w.sigma[i])) / 2
			row[i] = coupling / (halfGap + math.Sqrt(square(halfGap)+square(coupling)))
		}
	}
}
