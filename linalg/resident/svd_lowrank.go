package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// A matrix of low rank is Q·C to within its rounding, where Q has a few orthonormal columns. Its SVD is then that
// of C, followed by zeros, whose vectors need only be orthogonal to the rest. The work grows with the rank.

// svdToRank is thinSVD, which stops at the rank of the members where that pays.
func (f triplets) svdToRank(s *backend.Scope, a backend.Matrix, o Options) []Report {
	most := highestRank(a, f.hasVectors())
	dropsNoise := o.Cutoff == 0 || o.Cutoff >= plainNoise(a.Precision(), max(a.Rows(), a.Cols()))
	if most == 0 || o.Route != Auto || !dropsNoise || !compresses(s) {
		return f.thinSVD(s, a, o)
	}

	reports := make([]Report, a.Batch())
	var others selection
	for i, promising := range singularCorners(s, a, most) {
		solved := false
		if promising && sampleCompresses(s, a.Member(i), most) {
			reports[i], solved = f.member(i).byCompression(s, a.Member(i), o)
		}
		if !solved {
			others.runs = extend(others.runs, i)
		}
	}
	f.redo(s, others, a, o, reports, triplets.thinSVD)
	return unlessFailed(s, reports)
}

// highestRank returns the rank from which a whole SVD is about as quick, or 0 if it always is.
func highestRank(a backend.Matrix, vectors bool) int {
	const fewestValues = 120
	short := min(a.Rows(), a.Cols())
	switch {
	case short < fewestValues:
		return 0
	case a.Precision() == backend.Float64:
		return short / 3
	case vectors || !oblong(a):
		return short / 5
	}
	return max(short/7, 20) // a Gram matrix gives these values
}

// singularCorners reports, for each member, whether many columns of its leading corner depend on those before them.
func singularCorners(parent *backend.Scope, a backend.Matrix, side int) []bool {
	// Lifting the diagonal lets Cholesky go on past such a column, whose pivot is then of about that share.
	const lift, faint = 1e-12, 1e-8
	s := parent.Nested()
	defer s.Close()
	gram := s.New(backend.Float64, a.Batch(), side, side)
	s.Syrk(1, widenInLayout(s, a.Block(0, 0, side, side)).T(), 0, gram)
	s.Affine(gram.Diagonal(), 1+lift, gram.Diagonal(), 0x1p-900)
	squares := s.Values(gram.Diagonal())
	failed := s.Cholesky(gram)
	pivots := s.Values(gram.Diagonal())

	singular := make([]bool, len(failed))
	for i := range singular {
		dependent := 0
		for j := i * side; j < (i+1)*side; j++ {
			if square(pivots[j]) <= faint*squares[j] {
				dependent++
			}
		}
		singular[i] = !failed[i] && 8*dependent >= side
	}
	return singular
}

// sampleCompresses reports whether evenly spaced lines from the longer side of one A compress to fewer than most.
// A corner may be singular for other reasons, as where the data are sparse, and it cannot show faint noise.
func sampleCompresses(parent *backend.Scope, a backend.Matrix, most int) bool {
	s := parent.Nested()
	defer s.Close()
	tall, chosen := tallView(a), make([]int, most)
	for i := range chosen {
		chosen[i] = i * tall.Rows() / most
	}
	_, ok := compressToRounding(s, gatherRows(s, tall, chosen), most)
	return ok
}

// A compression is A ≈ Q·C in float64.
type compression struct{ q, c backend.Matrix }

// compressToRounding compresses one A to within its rounding. It reports false if C would need nearly most rows.
func compressToRounding(s *backend.Scope, a backend.Matrix, most int) (k compression, ok bool) {
	const witnesses = 6 // rows of noise, whose lengths show the 2-norm of what is left
	// What is left may have this 2-norm and this Frobenius norm, times ε·|A|_F. In float64 it is the arithmetic's own.
	largest, total := 2.0, 16.0
	if a.Precision() == backend.Float32 {
		largest, total = 0.25, 2
	}
	work := s.New(backend.Float64, 1, a.Rows(), kernels.PaddedStride[float64](a.Cols())).ColRange(0, a.Cols())
	s.Copy(work, a)
	frobenius := math.Sqrt(s.Reduce(backend.SumSquares, a)[0])
	if !inRange(backend.Float64, frobenius) || frobenius > math.MaxFloat32 && a.Precision() == backend.Float32 {
		return k, false
	}
	rounding := a.Precision().Epsilon() * frobenius
	c, qT := s.CompressRows(work, backend.Matrix{}, most, largest*rounding, largest*rounding)
	if s.Err() != nil {
		return k, false
	}

	// The last block may have run far into the noise.
	squares, count := rowValues(s, backend.SumSquares, work), c.Rows()
	for count > 1 && squares[count-1] <= square(largest*rounding) {
		count--
	}
	rest := math.Sqrt(sumOf(squares[count:]))
	k = compression{q: qT.RowRange(0, count).T(), c: c.RowRange(0, count)}
	return k, count+witnesses <= most && rest <= total*rounding
}

// byCompression fills the factors of one A, or reports false and leaves them alone.
func (f triplets) byCompression(parent *backend.Scope, a backend.Matrix, o Options) (Report, bool) {
	s := parent.Nested()
	defer s.Close()
	left, right := f.u, f.vt.T()
	if a.ColumnMajor() {
		a, left, right = a.T(), right, left
	}
	k, ok := compressToRounding(s, a, f.sigma.Cols()/2)
	if !ok || !keepsShortRows(s, a, k.q, k.c) || !keepsShortRows(s, a.T(), k.c.T(), k.q.T()) {
		return Report{}, false
	}
	u, sigma, vt, failed := s.SVD(k.c, f.hasVectors())
	if s.Err() != nil || failed[0] {
		return Report{}, false
	}

	values := make([]float64, f.sigma.Cols())
	copy(values, s.Values(sigma))
	s.Upload(f.sigma, backend.HostOf(values, 1, 1, len(values)))
	if f.hasVectors() {
		completeBasis(s, left, s.Product(k.q, u))
		completeBasis(s, right, vt.T())
		s.FixSigns(f.u, f.vt.T())
	}
	report := o.truncate(a, backend.Float64, values)
	report.Route = QR
	return report, true
}

// keepsShortRows reports whether L·R holds most digits of those rows of one A that are far shorter than the usual.
// They could have directions of their own below the rounding of the others, which a whole SVD often finds.
func keepsShortRows(parent *backend.Scope, a, l, r backend.Matrix) bool {
	const shortness = 16
	s := parent.Nested()
	defer s.Close()
	squares := rowValues(s, backend.SumSquares, a)
	limit := sumOf(squares) / float64(len(squares)) / square(shortness)
	var short []int
	for i, sum := range squares {
		if sum > 0 && sum < limit {
			short = append(short, i)
		}
	}
	if len(short) == 0 {
		return true
	}
	rest := widenInLayout(s, gatherRows(s, a, short))
	s.Gemm(-1, gatherRows(s, l, short), r, 1, rest)
	tolerance := math.Pow(a.Precision().Epsilon(), 2.0/3)
	for at, sum := range rowValues(s, backend.SumSquares, rest) {
		if sum > square(tolerance)*squares[short[at]] {
			return false
		}
	}
	return true
}

// completeBasis fills dst with orthonormal columns, of which the first k are those of U.
//
// Let the top k rows of U be A·Σ·Bᵀ, and G = U·B + [A; 0]. The reflection I − G·(I + Σ)⁻¹·Gᵀ
// takes the first k axes into the span of U, so its next columns are orthogonal to that.
func completeBasis(parent *backend.Scope, dst, u backend.Matrix) {
	s := parent.Nested()
	defer s.Close()
	k, n := u.Cols(), dst.Cols()
	a, sigma, bT, failed := s.SVD(u.RowRange(0, k), true)
	if s.Err() == nil && failed[0] {
		s.Fail(errNoConvergence)
	}
	g := s.Product(u, bT.T())
	s.Add(g.RowRange(0, k), 1, g.RowRange(0, k), 1, a)
	s.Affine(sigma, -1, sigma, -1)
	weights := s.New(backend.Float64, 1, n-k, k)
	s.Divide(weights, g.RowRange(k, n), sigma)

	s.Copy(dst.ColRange(0, k), u)
	s.Gemm(1, convert(s, dst.Precision(), g), convert(s, dst.Precision(), weights).T(), 0, dst.ColRange(k, n))
	axes := dst.Block(k, k, n-k, n-k).Diagonal()
	s.Affine(axes, 1, axes, 1)
}
