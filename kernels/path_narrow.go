package kernels

import "math"

// With many targets, the products zᵢᵀs of the tiles are nearly all of a path's work. For float32 data they may be
// in float32. Each then errs independently of the others, by a few ε times
//
//	doubt = |diag(peaks)·s|, where peaks[j] = maxᵢ |zᵢⱼ|
//
// So the norm of the errors rᵢ/δᵢ is off by a few ε times doubt·maxᵢ|1/δᵢ| at most. Where that is too much of
// it, as for a close fit or a leverage near 1, the tile is scored again in float64.

// A narrowTile is what a scoreTile needs for that.
type narrowTile struct {
	used      bool
	solutions Matrix[float32] // (S·P)ᵀ
	// inversePeaks has a row for each piece, with the greatest |1/δ| under each penalty.
	inversePeaks Matrix[float64]
	// doubts are squared, for each pair.
	doubts []float64
}

func (n *narrowTile) takeRoom(room *arena, s *pathSolver) {
	pairs := s.tiling.penalties * s.tiling.targets
	n.solutions = room.narrowMatrix(pairs, s.fullOrder())
	n.inversePeaks = room.matrix(s.tiling.pieces, s.tiling.penalties)
	n.doubts = room.vector(pairs)
}

// A narrowBand is what a scoreBand needs.
type narrowBand struct{ z, fitted Matrix[float32] }

func (n *narrowBand) takeRoom(room *arena, s *pathSolver) {
	n.z = room.narrowMatrix(s.fullOrder(), s.tiling.bandWidth)
	n.fitted = room.narrowMatrix(s.tiling.penalties*s.tiling.targets, s.tiling.bandWidth)
}

// leastNormalFloat32 is the size below which a float32 errs by as much as one of that size.
const leastNormalFloat32 = 0x1p-126

// findPeaks fills those of the member's Z.
func (m *pathMember) findPeaks() {
	m.team.RowRanges(m.order, m.a.Rows, func(lo, hi int) {
		for j := lo; j < hi; j++ {
			m.peaks[j] = largestMagnitude(m.z.Row(j)) + leastNormalFloat32
		}
	})
}

// sumNarrowly fills the tile's sums in that way, and reports whether they keep enough digits.
func (t *scoreTile) sumNarrowly() bool {
	m, narrow := t.member, &t.narrow
	t.solve()
	narrow.solutions.Rows, narrow.solutions.Cols = t.solutions.Cols, m.order
	Copy(nil, narrow.solutions, t.solutions.T())
	t.findDoubts()
	clear(narrow.inversePeaks.Data)
	narrow.used = true
	t.sumAllPieces()
	narrow.used = false
	return t.keepsDigits()
}

// findDoubts overwrites the solutions in float64.
func (t *scoreTile) findDoubts() {
	m, solutions := t.member, &t.solutions
	underflow := 0.0
	for j, peak := range m.peaks[:m.order] {
		scaleVector(solutions.Row(j), peak)
		underflow += (1 + peak) * leastNormalFloat32
	}
	fillVector(t.narrow.doubts, square(underflow))
	active.f64.block.addSquares(solutions.Rows, solutions.Cols, &solutions.Data[0], solutions.RowStride, &t.narrow.doubts[0])
}

// fitNarrowly returns the band's zᵀS·P in float32, and notes its inverses in a piece's row of peaks.
func (t *scoreTile) fitNarrowly(band *scoreBand, piece int) Matrix[float32] {
	width, peaks := band.z.Cols, t.narrow.inversePeaks.Row(piece)
	for l := range t.penalties {
		peaks[l] = max(peaks[l], largestMagnitude(band.inverses.Row(l)[:width]))
	}
	z := band.narrow.z.Block(0, 0, band.z.Rows, width)
	fitted := band.narrow.fitted.Block(0, 0, t.solutions.Cols, width)
	Copy(nil, z, band.z)
	Gemm(t.member.team.alone(), 1, t.narrow.solutions, z, 0, fitted)
	return fitted
}

// keepsDigits reports whether the loss of every pair is within the plan's limit.
func (t *scoreTile) keepsDigits() bool {
	peaks, pairs := t.narrow.inversePeaks, t.solutions.Cols
	leftOut := t.sums.Row(0)[pairs:]
	for l := range t.penalties {
		mostRatio := square(t.member.plan.MostNarrowLoss / largestEntry(peaks.Block(0, l, peaks.Rows, 1)))
		for pair := l; pair < pairs; pair += t.penalties {
			if !(t.narrow.doubts[pair] <= mostRatio*leftOut[pair]) || math.IsInf(leftOut[pair], 1) {
				return false
			}
		}
	}
	return true
}
