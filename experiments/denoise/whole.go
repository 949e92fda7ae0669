package denoise

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg/resident"
)

// When rank=full keeps all of ℝᵈ, X is the data itself and any basis serves for U.
// The direct method takes the pixels, so that Y for a larger N extends Y for a smaller.

// usesPixels reports whether that is so for data that spans so many dimensions.
func (s *sweep) usesPixels(dimensions int) bool {
	return !s.reduced && dimensions >= s.dim && slices.Contains(s.ranks, fullRank)
}

// accumulates reports whether YYᵀ keeps enough digits, given (σ₁/η)² as the signal.
func (s *sweep) accumulates(n int, shift, signal float64) bool {
	lowest, highest := s.noiseEdges(n)
	return s.route == resident.Auto && s.precision == backend.Float64 && signal+highest+shift <= 1e11*(lowest+shift)
}

// runAccumulations solves (I − W)ᵀ = (YYᵀ + λI)⁻¹(YAᵀ + λI), where both products
// accumulate along N for each η.
func (t *trial) runAccumulations(parent *backend.Scope) {
	var layers []*layer
	var etas []float64
	for _, l := range t.layers {
		if t.way(l, 0) == byAccumulation {
			layers, etas = append(layers, l), append(etas, l.etas[0])
		}
	}
	slices.SortStableFunc(layers, func(a, b *layer) int { return a.members[0].n - b.members[0].n })
	slices.Sort(etas)
	for _, eta := range slices.Compact(etas) {
		s, summed := parent.Nested(), 0
		gram, cross := s.New(backend.Float64, 1, t.dim, t.dim), s.New(backend.Float64, 1, t.dim, t.dim)
		for _, l := range layers {
			if l.etas[0] != eta {
				continue
			}
			for summed < l.members[0].n && s.Err() == nil {
				panel, end, keep := s.Nested(), t.panelEnd(summed), min(float64(summed), 1)
				noise, noisy := panel.New(backend.Float64, 1, end-summed, t.dim), panel.New(backend.Float64, 1, end-summed, t.dim)
				t.fillNoise(panel, noise, summed, eta)
				panel.Add(noisy, 1, t.training.RowRange(summed, end), 1, noise)
				panel.Syrk(1, noisy.T(), keep, gram)
				panel.Gemm(1, noisy.T(), noise, keep, cross)
				panel.Close()
				t.spend(3 * float64(end-summed) * t.panelFlops(0, 0))
				summed = end
			}
			t.solve(s, span{l, 0, 1}, byAccumulation, func(s *backend.Scope, p span) denoisers {
				factor, errorT := t.factorShifted(s, gram, p.ridge, false), s.Clone(backend.Float64, cross)
				addToDiagonal(s, errorT, p.ridge)
				s.SolveLower(factor, errorT)
				s.SolveUpper(factor.T(), errorT)
				s.Free(factor)
				return denoisers{errorT: errorT}
			})
		}
		s.Close()
	}
}
