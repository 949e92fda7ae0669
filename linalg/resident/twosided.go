package resident

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// A twoSided is one matrix as Q·Rᵀ·Zᵀ. Q and Z have orthonormal columns, and
// the diagonal of the upper triangular R falls about as the singular values do.
type twoSided struct {
	projected backend.Matrix // QᵀB, or Qᵀ for a pseudoinverse
	r         backend.Matrix
	timesZ    func(dst, y backend.Matrix)
}

// cut drops the singular values up to the cut-off, and reports whether any that it keeps lie near that. Only the corner
// of R below margin times the cut-off needs an SVD, R₂₂ = U·Σ·Vᵀ. Once that is cut, R becomes [R₁₁ R₁₂·V; 0 Σ].
// It overwrites f. The factors are absent if nothing is kept.
func (f twoSided) cut(s *backend.Scope, cutoff, margin float64) (kept twoSided, gapless bool) {
	n, strong := f.r.Rows(), f.countStrong(s, margin*cutoff)
	if strong == n {
		return f, false
	}
	u, sigma, vt, reports := ThinSVD(s, f.r.Block(strong, strong, n-strong, n-strong), true, Options{Route: SVD})
	values := s.Values(sigma)
	weak := countAbove(values, cutoff)
	rank := strong + weak
	if reports[0].Err != nil || rank == 0 {
		return twoSided{}, false
	}
	if strong > 0 && rank < n {
		f.passTargetsUp(s, strong, vt.RowRange(weak, n-strong))
	}
	if weak > 0 {
		f.rotateCorner(s, strong, sigma.ColRange(0, weak), vt.RowRange(0, weak))
	}
	kept = twoSided{projected: f.projected.RowRange(0, rank), r: f.r.Block(0, 0, rank, rank)}
	kept.timesZ = func(dst, y backend.Matrix) { // Z becomes [Z₁ Z₂·U]
		whole := s.New(backend.Float64, 1, n, y.Cols())
		defer s.Free(whole)
		s.Copy(whole.RowRange(0, rank), y)
		s.Fill(whole.RowRange(strong, n), 0)
		if weak > 0 {
			s.Gemm(1, u.ColRange(0, weak), y.RowRange(strong, rank), 0, whole.RowRange(strong, n))
		}
		f.timesZ(dst, whole)
	}
	return kept, weak > 0 && values[weak-1] <= nearNoise*cutoff
}

// passTargetsUp keeps what the equations that are dropped say of the strong unknowns. With
// QᵀB = [C₁; C₂], and the rows of Vᵀ that are dropped, it adds R₁₁⁻¹·R₁₂·V·Vᵀ·C₂ to C₁.
func (f twoSided) passTargetsUp(s *backend.Scope, strong int, dropped backend.Matrix) {
	n := f.r.Rows()
	c1, c2 := f.projected.RowRange(0, strong), f.projected.RowRange(strong, n)
	unreached := s.Product(dropped.T(), s.Product(dropped, c2))
	shares := s.Product(f.r.Block(0, strong, strong, n-strong), unreached)
	s.SolveUpper(f.r.Block(0, 0, strong, strong), shares)
	s.Add(c1, 1, c1, 1, shares)
}

// rotateCorner writes R₁₂·V, Σ and Vᵀ·C₂ over the starts of R₁₂, R₂₂ and C₂, given the values and the rows of Vᵀ that are kept.
func (f twoSided) rotateCorner(s *backend.Scope, strong int, sigma, vt backend.Matrix) {
	n, weak := f.r.Rows(), sigma.Cols()
	if strong > 0 {
		r12 := f.r.Block(0, strong, strong, n-strong)
		s.Copy(r12.ColRange(0, weak), s.Product(r12, vt.T()))
	}
	corner := f.r.Block(strong, strong, weak, weak)
	s.Fill(corner, 0)
	s.Copy(corner.Diagonal(), sigma)
	c2 := f.projected.RowRange(strong, n)
	s.Copy(c2.RowRange(0, weak), s.Product(vt, c2))
}

// countStrong returns the order of a leading corner of R whose singular values are all about floor or more.
func (f twoSided) countStrong(s *backend.Scope, floor float64) int {
	const slack = 16 // by which a pivot may overstate the least value
	pivots := s.Values(f.r.Diagonal())
	count := slices.IndexFunc(pivots, func(pivot float64) bool { return !(math.Abs(pivot) > floor) })
	if count < 0 {
		count = len(pivots)
	}
	if count == 0 || slack*estimateTriangle(s, f.r.Block(0, 0, count, count), 1)[0].smallest < floor {
		return 0
	}
	return count
}

// inUnits returns the factors of the matrix times the diagonal D, from D·Z = Z′·S, and the κ of S.
func (f twoSided) inUnits(s *backend.Scope, units []float64) (scaled twoSided, stretch float64) {
	rank, n := f.r.Rows(), len(units)
	rows := s.New(backend.Float64, 1, rank, n)
	f.timesZ(rows.T(), identity(s, backend.Float64, 1, rank))
	s.Multiply(rows, rows, rowOf(s, units))

	// Householder QR keeps the digits of short rows if the long ones come first.
	order := make([]int, n)
	floats.ArgsortStable(slices.Clone(units), order)
	slices.Reverse(order)
	triangle, timesSorted := s.QRInPlace(s.GatherColumns(rows, order).T())
	scaled = twoSided{projected: f.projected, r: s.Product(triangle, f.r)}
	scaled.timesZ = func(dst, y backend.Matrix) {
		timesSorted(dst, y)
		s.Copy(dst, s.GatherColumns(dst.T(), placesOf(order)).T())
	}
	return scaled, estimateTriangle(s, triangle, 2)[0].condition
}

// inEchelonUnits is inUnits for any D, of a matrix whose rank is clear and below the number of its columns. It clears
// the noise of long columns that repeat others, as the graded SVD does. The factors are absent if it fails.
func (f twoSided) inEchelonUnits(s *backend.Scope, scales []float64, negligible float64) twoSided {
	rank, targets := f.r.Rows(), f.projected.Cols()
	rows := s.New(backend.Float64, 1, rank, len(scales))
	f.timesZ(rows.T(), f.r)
	basis, err := rowBasis(s, rows, scales, negligible)
	if err != nil {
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
	return s.GatherColumns(m.T(), order).T()
}
