package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A factorisation that stops at the rank needs a gap in the singular values, and takes long to find that there
// is none. The pivots of an ordinary factor show it beforehand: many of them are faint, but above the noise.
// This only chooses which routes to try, and decides no rank.

// faintInGram bounds such a pivot of a Gram matrix, as a share of the length of its column.
var faintInGram = [2]float64{0x1p-20, 0x1p-14}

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

// noteFading tells each member what its Cholesky factor shows.
func (p problem) noteFading(s *backend.Scope) {
	const clearOfPenalty = 8 // a pivot below so many times √λ may be a null direction that λ lifts
	if p.narrow() || choosePending(p.members, everyMember).empty() {
		return
	}
	n, pivots := p.tall.Cols(), s.Values(p.r.Diagonal())
	for i, m := range p.members {
		own := piece(pivots, i, n)
		floor := clearOfPenalty * math.Sqrt(m.lambda)
		faint, extent := m.countFaint(own, floor, faintInGram)
		// float64 data may have a gap further down, and stopping at a low rank is worth the search.
		worthSearch := p.task.data == backend.Float64 && 5*extent <= 2*n
		m.fades = manyFaint(faint, n) && !worthSearch
		m.soundPivots = m.countSound(own, floor)
	}
}

// fadesToNoise reports whether the pivots of a member's QR factorisation go on fading down to the cut-off.
func (p problem) fadesToNoise(m *member, pivots []float64) bool {
	cutoff := max(p.Cutoff, p.arithmeticNoise())
	count, _ := m.countFaint(pivots, 0, [2]float64{32 * cutoff, 2048 * cutoff})
	return manyFaint(count, len(pivots))
}
