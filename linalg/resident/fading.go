package resident

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// A factorisation that stops at the rank needs a gap in the singular values, and takes long to find that there
// is none. The pivots of an ordinary factor show it beforehand: many of them are faint, but above the noise.
// This chooses which routes to try, and cuts no value.

// faintInGram bounds such a pivot of a Gram matrix, as a share of the length of its column.
var faintInGram = [2]float64{0x1p-20, 0x1p-14}

// nearlyFaintInGram bounds the pivots on the way there, which the noise after a gap seldom reaches.
var nearlyFaintInGram = [2]float64{0x1p-14, 0x1p-11}

// manyFaint reports whether so many of n pivots are more than the magnified noise that follows a gap.
func manyFaint(count, n int) bool { return count >= max(2, n/32) }

// countFaint returns how many of a member's pivots above floor lie in the band, and how many there are up to the last of those.
func (m *member) countFaint(pivots []float64, floor float64, band [2]float64) (count, extent int) {
	for j, pivot := range pivots {
		share := math.Abs(pivot) / math.Sqrt(m.diagonal[j])
		if !(share > 0) { // the factorisation ended here
			break
		}
		if math.Abs(pivot) > floor && band[0] < share && share < band[1] {
			count, extent = count+1, j+1
		}
	}
	return count, extent
}

// countSound returns how many pivots of a member's Gram matrix come before the first that is noise, or below floor.
func (m *member) countSound(pivots []float64, floor float64) int {
	for j, pivot := range pivots {
		if !(pivot > max(floor, faintInGram[0]*math.Sqrt(m.diagonal[j]))) {
			return j
		}
	}
	return len(pivots)
}

// collapses reports whether a pivot of a member's Gram matrix was noise.
func (m *member) collapses() bool { return !m.factored || m.soundPivots < len(m.diagonal) }

// hasConstantColumn reports whether centring has left only noise of some column of a tall A. Its pivot does not show that.
func (p problem) hasConstantColumn(m *member) bool {
	if p.wide || m.offsets == nil {
		return false
	}
	rounding := p.entryRounding(m)
	for j, offset := range m.offsets {
		if m.diagonal[j] < square(rounding*offset) {
			return true
		}
	}
	return false
}

// likelySingular reports whether a member that was refused seems to have a null space, and a gap above it.
// The pivot of a column that depends on far longer ones, or on very many, is their noise, and so only faint.
func (m *member) likelySingular() bool {
	return !m.fades && (m.collapses() || m.fearsNullSpace || m.faintPivots > 0 || m.hasConstant)
}

// noteFading tells each member what its Cholesky factor shows.
func (p problem) noteFading(s *backend.Scope) {
	const clearOfPenalty = 8 // a pivot below so many times √λ may be a null direction that λ lifts
	if p.narrow() || !anyPending(p.members) {
		return
	}
	n, pivots := p.tall.Cols(), s.Values(p.r.Diagonal())
	for i, m := range p.members {
		own := piece(pivots, i, n)
		floor := clearOfPenalty * math.Sqrt(m.lambda)
		faint, extent := m.countFaint(own, floor, faintInGram)
		// float64 data may have a gap further down, and stopping at a low rank is worth the search.
		worthSearch := p.task.data == backend.Float64 && 5*extent <= 2*n
		telling := manyFaint(faint, n) || faint > 0 && p.rankJudge().hasLongRows()
		m.fades = telling && !worthSearch
		m.soundPivots, m.faintPivots = m.countSound(own, floor), faint
		nearlyFaint, _ := m.countFaint(own, floor, nearlyFaintInGram)
		m.fallsSteadily = nearlyFaint >= max(4, n/128)
		m.hasConstant = p.hasConstantColumn(m)
		if m.fades {
			shares := own[:max(extent, m.soundPivots)]
			for j := range shares {
				shares[j] /= m.penalisedNorm(j)
			}
			m.likelyRank = p.extrapolatedRank(m, shares)
		}
	}
}

// pivotGram is PivotedCholesky, and also reports whether the pivots fade out: some column is left not far below its floor.
func pivotGram(s *backend.Scope, gram backend.Matrix, floors []float64) (order []int, r backend.Matrix, fadesOut bool) {
	order, r = s.PivotedCholesky(gram, floors, 0)
	if !present(r) || r.Rows() == r.Cols() {
		return order, r, false
	}
	// Rounding leaves far less than this share of a floor at the Gram matrix's resolution.
	share := math.Sqrt(gram.Precision().Epsilon() / gramResolution(gram.Precision()))
	squares, explained := s.Values(gram.Diagonal()), rowValues(s, backend.SumSquares, r.T())
	for place, j := range order {
		fadesOut = fadesOut || squares[j]-explained[place] > share*floors[j]
	}
	return order, r, fadesOut
}

// extrapolatedRank returns how many pivots would lie above a member's noise, if their number went on growing
// as a power of the bits that they have lost. That is so for smooth kernels. It is 0 if they do not fall.
func (p problem) extrapolatedRank(m *member, pivots []float64) int {
	const halfway, whole = 8.0, 16.0 // bits, which a Gram matrix resolves
	noise, first := 45.0, slices.Max(pivots)
	if p.cutsRounding(m) {
		noise = 23
	}
	above := func(bits float64) float64 {
		floor := first * math.Exp2(-bits)
		return float64(floats.Count(func(pivot float64) bool { return pivot > floor }, pivots))
	}
	growth := above(whole) / max(above(halfway), 1)
	if growth <= 1 {
		return 0
	}
	return int(above(whole) * math.Pow(growth, math.Log2(noise/whole)))
}

// fadesToNoise reports whether the pivots of a member's QR factorisation go on fading down to the cut-off.
func (p problem) fadesToNoise(m *member, pivots []float64) bool {
	cutoff := max(p.Cutoff, p.arithmeticNoise())
	count, _ := m.countFaint(pivots, 0, [2]float64{32 * cutoff, 2048 * cutoff})
	return manyFaint(count, len(pivots))
}

// clearOfNoise is the ratio to the arithmetic's noise from which a pivot is sure to be more than that.
const clearOfNoise = 32

// penaltyClearsNoise reports whether a member's √λ is far above even that, so that nothing has to be dropped.
func (p problem) penaltyClearsNoise(m *member) bool {
	floor := clearOfNoise * clearOfNoise * p.arithmeticNoise() * m.frobenius()
	return p.Route == Auto && p.Cutoff == 0 && p.countsAsExact(m) && math.Sqrt(m.lambda) > floor
}

// fadesUnderPenalty reports whether many pivots lie between the noise and √λ, in long columns. Rounding moves X along
// each such direction as far as along a null one. Dropping the weakest would then only take X further from the true one.
func (p problem) fadesUnderPenalty(m *member, pivots []float64, lengthOf func(column int) float64) bool {
	if !p.penaltyClearsNoise(m) {
		return false
	}
	longest := 0.0
	for j := range pivots {
		longest = max(longest, lengthOf(j))
	}
	noise, root := clearOfNoise*p.arithmeticNoise(), math.Sqrt(m.lambda)
	count := 0
	for j, pivot := range pivots {
		long := evenSpread*lengthOf(j) >= longest
		if long && noise*lengthOf(j) < math.Abs(pivot) && math.Abs(pivot) < root {
			count++
		}
	}
	return manyFaint(count, len(pivots))
}
