package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// Where the diagonal of an upper triangular R falls about as its singular values do, only a corner needs an SVD:
//
//	R = [R₁₁ R₁₂; 0 R₂₂], R₂₂ ≈ U·Σ·Vᵀ
//
// Once that is cut, R becomes [R₁₁ R₁₂·V; 0 Σ], and the Z of a product Z·R becomes [Z₁ Z₂·U].

// cutLevels are sizes of singular values, in descending order.
type cutLevels struct {
	largest float64
	strong  float64 // above which they are kept with no SVD
	cutoff  float64
	faint   float64 // below which they are dropped with none
}

// A corner is the SVD of the rows of R₂₂ that are not faint.
type corner struct {
	strong, kept int // the order of R₁₁, and the values of the corner above the cut-off
	cutoff       float64
	lastPivot    float64 // of R₁₁
	sigma        []float64
	u, v         backend.Matrix // V has only the columns that are kept
}

func (c corner) rank() int { return c.strong + c.kept }

// gapless reports whether a value that is kept lies near the cut-off.
func (c corner) gapless() bool {
	const near = 1024
	if c.kept > 0 {
		return c.sigma[c.kept-1] <= nearNoise*c.cutoff
	}
	return c.lastPivot <= near*c.cutoff
}

// splitCorner decomposes the corner of R, which has zeros below its diagonal. The rank is 0 if that fails.
func splitCorner(s *backend.Scope, r backend.Matrix, levels cutLevels) corner {
	pivots := s.Values(r.Diagonal())
	n, end := len(pivots), len(pivots)
	c := corner{strong: countStrong(s, r, pivots, levels.strong), cutoff: levels.cutoff}
	if c.strong > 0 {
		c.lastPivot = math.Abs(pivots[c.strong-1])
	}
	if c.strong == n {
		return c
	}
	lengths := rowLengths(s, r.Block(c.strong, c.strong, n-c.strong, n-c.strong))
	for end > c.strong && lengths[end-1-c.strong] < levels.faint {
		end--
	}
	if end == c.strong {
		return c
	}
	rows := r.Block(c.strong, c.strong, end-c.strong, n-c.strong)
	// Squaring moves the values near the cut-off by ε·|R₂₂|²/cutoff, and any arithmetic by ε·σ₁.
	const roomToSpare = 1024
	if roomToSpare*square(slices.Max(lengths)) <= levels.largest*levels.cutoff {
		return c.byEigen(s, rows)
	}
	return c.bySVD(s, rows)
}

// countStrong returns the order of a leading corner of R whose singular values are all about floor or more.
func countStrong(s *backend.Scope, r backend.Matrix, pivots []float64, floor float64) int {
	const slack = 16 // by which a pivot may overstate the least value
	count := slices.IndexFunc(pivots, func(pivot float64) bool { return !(math.Abs(pivot) > floor) })
	if count < 0 {
		count = len(pivots)
	}
	if count == 0 || slack*estimateTriangle(s, r.Block(0, 0, count, count), 1)[0].smallest < floor {
		return 0
	}
	return count
}

func (c corner) bySVD(s *backend.Scope, rows backend.Matrix) corner {
	u, sigma, vt, reports := ThinSVD(s, rows, true, Options{Route: SVD})
	if reports[0].Err != nil {
		return corner{}
	}
	c.u, c.sigma = u, s.Values(sigma)
	c.kept = countAbove(c.sigma, c.cutoff)
	c.v = vt.RowRange(0, c.kept).T()
	return c
}

func (c corner) byEigen(s *backend.Scope, rows backend.Matrix) corner {
	u, sigma, v, ok := keptSVDByGram(s, rows, c.cutoff)
	if !ok {
		return corner{}
	}
	c.u, c.sigma, c.v, c.kept = u, sigma, v, len(sigma)
	return c
}

// rotate overwrites the start of R with [R₁₁ R₁₂·V; 0 Σ], and returns that.
func (c corner) rotate(s *backend.Scope, r backend.Matrix) backend.Matrix {
	if c.kept > 0 && c.strong > 0 {
		r12 := r.Block(0, c.strong, c.strong, r.Cols()-c.strong)
		s.Copy(r12.ColRange(0, c.kept), s.Product(r12, c.v))
	}
	if c.kept > 0 {
		diagonal := r.Block(c.strong, c.strong, c.kept, c.kept)
		s.Fill(diagonal, 0)
		s.Copy(diagonal.Diagonal(), rowOf(s, c.sigma[:c.kept]))
	}
	return r.Block(0, 0, c.rank(), c.rank())
}

// timesU returns the new [Y₁; U·Y₂; 0] of the given height, for the U that is kept.
func (c corner) timesU(s *backend.Scope, y backend.Matrix, height int) backend.Matrix {
	whole := s.New(backend.Float64, 1, height, y.Cols())
	s.Fill(whole, 0)
	if c.strong > 0 {
		s.Copy(whole.RowRange(0, c.strong), y.RowRange(0, c.strong))
	}
	if c.kept > 0 {
		s.Gemm(1, c.u.ColRange(0, c.kept), y.RowRange(c.strong, c.rank()), 0, whole.RowRange(c.strong, c.strong+c.u.Rows()))
	}
	return whole
}
