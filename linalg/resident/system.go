package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A system is a batch of matrices A, checked and scaled by powers of two.
type system struct {
	// tall is Aᵀ if wide, and otherwise A. Below it is the m×n T, m ≥ n.
	tall    backend.Matrix
	wide    bool
	gram    backend.Matrix // the lower triangle of TᵀT, if wanted
	members []*member
}

// loadSystem checks a, and scales the members whose entries are out of range. measure,
// unless nil, gives the members their diagonals, which usually show that none is.
func loadSystem(s *backend.Scope, a backend.Matrix, measure func(*system, *backend.Scope)) system {
	sys := system{wide: a.Rows() <= a.Cols(), members: newMembers(a.Batch())}
	sys.tall = sys.orient(a)
	measured := measure != nil && !startsOutOfRange(s, a)
	if measured {
		measure(&sys, s)
		if sys.gramInRange() {
			return sys
		}
	}
	scaled := bringInRange(s, sys.members, a, func(_ *member, outOfRange bool) bool { return outOfRange })
	sys.tall = sys.orient(scaled)
	if measure != nil && (scaled != a || !measured) {
		measure(&sys, s)
	}
	return sys
}

// startsOutOfRange reports whether the first entries of large float32 members on the host show that one will be scaled.
func startsOutOfRange(s *backend.Scope, a backend.Matrix) bool {
	const fewestEntries, sampled = 1 << 14, 64
	if a.Precision() != backend.Float32 || a.Rows()*a.Cols() < fewestEntries || !s.Backend().SharesHostMemory() {
		return false
	}
	tooLarge := func(entry float64) bool { return math.Abs(entry) > safeMagnitude(backend.Float32) }
	return slices.ContainsFunc(s.Values(a.Member(0).Block(0, 0, 1, min(a.Cols(), sampled))), tooLarge)
}

// orient turns A into T, and T into A.
func (sys system) orient(m backend.Matrix) backend.Matrix {
	if sys.wide {
		return m.T()
	}
	return m
}

func (sys system) arithmetic() gramArithmetic {
	return gramArithmetic{precision: sys.tall.Precision(), long: stretchOf(sys.tall)}
}

// stretchOf returns how many of m's rows one sum may run over. In float32 a longer one
// would lose so much that the solution had to be refined, at two more passes over A.
func stretchOf(m backend.Matrix) int {
	const longestNarrowSum = 1 << 16
	if m.Precision() == backend.Float32 {
		return min(m.Rows(), max(longestNarrowSum, m.Rows()/64))
	}
	return m.Rows()
}

// The CPU sums in short blocks. Another device may add term after term, so its float32
// sums are cut into plainStretch rows, and it leaves longer ones than longestPlainSum to float64.
const plainStretch, longestPlainSum = 1 << 10, 1 << 16

func sumsInBlocks(s *backend.Scope) bool { return s.Backend().SharesHostMemory() }

// summedLength returns the length of a plain sum that errs as one of so many terms does. In short blocks that is far less.
func summedLength(terms int, inBlocks bool) int {
	if inBlocks {
		return min(terms, max(4096, terms/64))
	}
	return terms
}

// sumByStretches sets dst to a sum over the rows of m. term sets its first argument to that over [lo, hi).
func sumByStretches(s *backend.Scope, dst, m backend.Matrix, term func(dst backend.Matrix, lo, hi int)) {
	stretch := stretchOf(m)
	if m.Precision() == backend.Float32 && !sumsInBlocks(s) {
		stretch = min(m.Rows(), max(plainStretch, m.Rows()*plainStretch/longestPlainSum))
	}
	term(dst, 0, stretch)
	if stretch == m.Rows() {
		return
	}
	part := s.Like(dst)
	defer s.Free(part)
	for lo := stretch; lo < m.Rows(); lo += stretch {
		term(part, lo, min(lo+stretch, m.Rows()))
		s.Add(dst, 1, dst, 1, part)
	}
}

// crossProduct sets dst to LᵀR.
func crossProduct(s *backend.Scope, dst, left, right backend.Matrix) {
	sumByStretches(s, dst, left, func(dst backend.Matrix, lo, hi int) {
		s.Gemm(1, left.RowRange(lo, hi).T(), right.RowRange(lo, hi), 0, dst)
	})
}

// crossSquare sets the lower triangle of dst to MᵀM.
func crossSquare(s *backend.Scope, dst, m backend.Matrix) {
	sumByStretches(s, dst, m, func(dst backend.Matrix, lo, hi int) {
		s.Syrk(1, m.RowRange(lo, hi).T(), 0, dst)
	})
}

// formGram computes TᵀT, and gives each member its diagonal.
func (sys *system) formGram(s *backend.Scope) {
	n := sys.tall.Cols()
	s.Free(sys.gram)
	sys.gram = s.New(sys.tall.Precision(), len(sys.members), n, n)
	crossSquare(s, sys.gram, sys.tall)
	sys.keepDiagonals(s.Values(sys.gram.Diagonal()))
}

// formDiagonal is formGram for the diagonal alone.
func (sys *system) formDiagonal(s *backend.Scope) {
	sys.keepDiagonals(rowValues(s, backend.SumSquares, sys.tall.T()))
}

func (sys *system) keepDiagonals(diagonals []float64) {
	for i, m := range sys.members {
		m.diagonal = piece(diagonals, i, sys.tall.Cols())
	}
}

// gramInRange reports whether every entry of A is finite and no member needs
// scaling. The Gram matrix's diagonal shows that without another pass over A.
func (sys system) gramInRange() bool {
	return !slices.ContainsFunc(sys.members, func(m *member) bool { return !m.diagonalWithin(sys.tall.Precision(), 1) })
}

// diagonalWithin reports whether a member's longest column is known to be in range, or no more than so many times longer.
func (m *member) diagonalWithin(precision backend.Precision, headroom float64) bool {
	largest := 0.0
	for _, v := range m.diagonal {
		if math.IsNaN(v) {
			return false
		}
		if v > largest { // which is several times as quick as max
			largest = v
		}
	}
	return withinHeadroom(safeMagnitude(precision), headroom, math.Sqrt(largest))
}

// gather returns the system of the chosen members, without their Gram matrices.
func (sys system) gather(s *backend.Scope, chosen selection) system {
	return system{tall: chosen.gather(s, sys.tall), wide: sys.wide, members: chosen.members}
}
