package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A twoSided is one matrix as Q·Rᵀ·Zᵀ. Q and Z have orthonormal columns, and
// the diagonal of the upper triangular R falls about as the singular values do.
type twoSided struct {
	projected backend.Matrix // QᵀB, or Qᵀ for a pseudoinverse
	r         backend.Matrix
	timesZ    func(dst, y backend.Matrix)
}

// cut drops the singular values up to the cut-off, and reports whether any that it keeps lie near that.
// It overwrites f. The factors are absent if nothing is kept.
func (f twoSided) cut(s *backend.Scope, levels cutLevels) (kept twoSided, gapless bool) {
	c, n := splitCorner(s, f.r, levels), f.r.Rows()
	switch c.rank() {
	case 0:
		return twoSided{}, false
	case n:
		return f, c.gapless()
	}
	f.rotateTargets(s, c)
	kept = twoSided{projected: f.projected.RowRange(0, c.rank()), r: c.rotate(s, f.r)}
	kept.timesZ = func(dst, y backend.Matrix) {
		whole := c.timesU(s, y, n)
		defer s.Free(whole)
		f.timesZ(dst, whole)
	}
	return kept, c.gapless()
}

// rotateTargets turns QᵀB = [C₁; C₂] into [C₁ + R₁₁⁻¹·R₁₂·(I − V·Vᵀ)·C₂; Vᵀ·C₂], for the V that is kept.
// The term that it adds is what the equations that are dropped say of the strong unknowns.
func (f twoSided) rotateTargets(s *backend.Scope, c corner) {
	n := f.r.Rows()
	c1, c2 := f.projected.RowRange(0, c.strong), f.projected.RowRange(c.strong, n)
	var reached backend.Matrix
	if c.kept > 0 {
		reached = s.Product(c.v.T(), c2)
		s.Gemm(-1, c.v, reached, 1, c2)
	}
	if c.strong > 0 {
		shares := s.Product(f.r.Block(0, c.strong, c.strong, n-c.strong), c2)
		s.SolveUpper(f.r.Block(0, 0, c.strong, c.strong), shares)
		s.Add(c1, 1, c1, 1, shares)
	}
	if c.kept > 0 {
		s.Copy(c2.RowRange(0, c.kept), reached)
	}
}

// inUnits returns the factors of the matrix times the diagonal D, from D·Z = Z′·S, and the κ of S.
func (f twoSided) inUnits(s *backend.Scope, units []float64) (scaled twoSided, stretch float64) {
	rank, n := f.r.Rows(), len(units)
	rows := s.New(backend.Float64, 1, rank, n)
	f.timesZ(rows.T(), identity(s, backend.Float64, 1, rank))
	s.Multiply(rows, rows, rowOf(s, units))
	triangle, timesZ := sortedQR(s, rows, units)
	scaled = twoSided{projected: f.projected, r: s.Product(triangle, f.r), timesZ: timesZ}
	return scaled, estimateTriangle(s, triangle, 2)[0].condition
}

// sortedQR factors the transpose of a row-major matrix whose columns have about the given sizes.
// Householder QR keeps the digits of short rows if the long ones come first.
func sortedQR(s *backend.Scope, rows backend.Matrix, sizes []float64) (r backend.Matrix, timesQ func(dst, y backend.Matrix)) {
	order := orderByExponent(sizes)
	sorted, r := s.QRInPlace(s.GatherColumns(rows, order).T())
	return r, func(dst, y backend.Matrix) {
		s.Expand(dst, sorted, y)
		s.Copy(dst, gatherRows(s, dst, placesOf(order)))
	}
}

// orderByExponent returns the places of positive sizes, from the largest to the least to within a factor of 2.
func orderByExponent(sizes []float64) []int {
	least, most := extremes(sizes)
	top := exponentOf(most)
	groups := make([][]int, top-exponentOf(least)+1)
	for j, size := range sizes {
		group := top - exponentOf(size)
		groups[group] = append(groups[group], j)
	}
	return slices.Concat(groups...)
}

// inEchelonUnits is inUnits for any D, of a matrix whose rank is clear and below the number of its columns. It clears
// the noise of long columns that repeat others, as the graded SVD does. The factors are absent if it fails.
func (f twoSided) inEchelonUnits(s *backend.Scope, scales []float64, negligible float64) twoSided {
	rank, targets := f.r.Rows(), f.projected.Cols()
	rows := s.New(backend.Float64, 1, rank, len(scales))
	f.timesZ(rows.T(), f.r)
	basis, errs := rowBasis(s, rows, [][]float64{scales}, []float64{negligible})
	if errs[0] != nil {
		return twoSided{}
	}
	s.Multiply(rows, rows, rowOf(s, scales))
	// In that basis only the columns differ in size, to which QR is blind. Reversed, its triangle is a lower one.
	both := s.TriangleOf(s.Product(rows, basis.T()), f.projected)
	return twoSided{
		projected: reverseRows(s, both.Block(0, rank, rank, targets)),
		r:         flip(s, both.Block(0, 0, rank, rank)),
		timesZ:    func(dst, y backend.Matrix) { s.Gemm(1, basis.T(), reverseRows(s, y), 0, dst) },
	}
}

// coordinates returns the new U for which Z·U is the ridge solution, and a triangle with its condition number.
func (f twoSided) coordinates(s *backend.Scope, lambda float64) (u, triangle backend.Matrix) {
	if lambda == 0 {
		u = s.Clone(backend.Float64, f.projected)
		s.SolveLower(f.r.T(), u)
		return u, f.r
	}
	n, root := f.r.Rows(), rowOf(s, []float64{math.Sqrt(lambda)})
	both := s.TriangleUnderPenalty(flip(s, f.r), reverseRows(s, f.projected), root)
	triangle, u = both.ColRange(0, n), both.ColRange(n, both.Cols())
	s.SolveUpper(triangle, u)
	return reverseRows(s, u), triangle
}

// sensitivity returns by how many times ε the rounding of the longest columns can move their coefficients,
// beside D·X. With X = AᵀY, it moves them by ε·|Y| times their length.
func (f twoSided) sensitivity(parent *backend.Scope, units []float64, lambda float64) float64 {
	s := parent.Nested()
	defer s.Close()
	u, _ := f.coordinates(s, lambda)
	x := s.New(backend.Float64, 1, len(units), u.Cols())
	f.timesZ(x, u)
	s.Multiply(x, x, rowOf(s, units).T())
	s.SolveUpper(f.r, u) // which leaves QᵀY
	return square(slices.Max(units)) * worstMisfits(s, u, x)[0]
}

// flip returns Rᵀ with its equations and its unknowns in reverse, which is upper triangular if R is.
func flip(s *backend.Scope, r backend.Matrix) backend.Matrix {
	return reverseRows(s, reverseRows(s, r).T())
}

// reverseRows returns a new matrix with the rows of m, last first.
func reverseRows(s *backend.Scope, m backend.Matrix) backend.Matrix {
	order := make([]int, m.Rows())
	for i := range order {
		order[i] = len(order) - 1 - i
	}
	return gatherRows(s, m, order)
}
