package theory

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// TransferBound bounds the difference between [Paper]'s risks on two test sets in
// the training subspace (Theorems 2 and 6, and Corollary 9). With Δ = C₂ − C₁ and
// z = η²/min(c, 1), it is z²/(σ_r² + z)² times Σ|Δ_jj| for denoising, and times
// ‖β̂‖²‖Δ‖_F for regression, where entries off the diagonal count too.
func TransferBound(p Problem, first, second Test) (float64, error) {
	if err := p.checkRidgeless(first, second); err != nil {
		return 0, err
	}
	shift := 0.0
	for i := range p.Sigma {
		if p.Beta == nil {
			shift += math.Abs(second.Moments.At(i, i) - first.Moments.At(i, i))
			continue
		}
		for j := range p.Sigma {
			delta := second.Moments.At(i, j) - first.Moments.At(i, j)
			shift += delta * delta
		}
	}
	if p.Beta != nil {
		shift = floats.Dot(p.Beta, p.Beta) * math.Sqrt(shift)
	}
	z, smallest := p.effectiveRidge(), slices.Min(p.Sigma)
	lost := z / (smallest*smallest + z)
	return lost * lost * shift, nil
}

// OutOfSubspaceBounds brackets the risk on test data T by the risk on its projection
// UL (Theorems 3 and 7): |√R(T) − √R(UL)| ≤ gain·√c⊥. The gain is ‖I − W‖₂, times
// ‖β̂‖ for regression, and outside is c⊥.
func OutOfSubspaceBounds(projectedRisk, outside, gain float64) (lower, upper float64) {
	root, reach := math.Sqrt(projectedRisk), gain*math.Sqrt(outside)
	return math.Pow(max(root-reach, 0), 2), (root + reach) * (root + reach)
}

// ShiftBound bounds |√R(T₁) − √R(T₂)| for any two test sets (Corollaries 2 and 6):
// the root of the [TransferBound] between their projections, plus the reach of
// [OutOfSubspaceBounds] for each.
func ShiftBound(p Problem, first, second Test, gain float64) (float64, error) {
	if err := p.check(first, second); err != nil {
		return 0, err
	}
	transfer, err := TransferBound(p, Test{Moments: first.Moments}, Test{Moments: second.Moments})
	if err != nil {
		return 0, err
	}
	return math.Sqrt(transfer) + gain*(math.Sqrt(first.Outside)+math.Sqrt(second.Outside)), nil
}
