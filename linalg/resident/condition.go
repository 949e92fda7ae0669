package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// probeStream starts every iteration. Its role is apart from those of the experiments.
var probeStream = backend.Stream{Role: 1 << 31}

// estimateSlack allows for an estimated condition number being too low.
const estimateSlack = 4

// estimateCondition sets each member's condition number and least singular value
// from its upper triangular R, by block power and inverse iteration on RᵀR. A
// singular member gets +Inf.
func estimateCondition(s *backend.Scope, members []*member, r backend.Matrix, rounds int) {
	t := s.Nested()
	defer t.Close()
	precision, width := r.Precision(), min(4, r.Rows())
	probe := t.New(precision, 1, r.Rows(), width)
	t.FillNormal(probe, probeStream, 0, 1)
	// Row 2h of the result holds |x|² before the last step of iteration h, and row 2h+1 after it.
	norms := t.New(backend.Float64, r.Batch(), 4, width)
	x, y := spread(t, probe, r.Batch()), spread(t, probe, r.Batch())
	for h, steps := range [2][2]func() backend.Matrix{
		{func() backend.Matrix { t.Gemm(1, r, x, 0, y); return y }, func() backend.Matrix { t.Gemm(1, r.T(), y, 0, x); return x }},
		{func() backend.Matrix { t.SolveLower(r.T(), x); return x }, func() backend.Matrix { t.SolveUpper(r, x); return x }},
	} {
		t.Copy(x, probe)
		for range rounds - 1 {
			steps[0]()
			steps[1]()
			t.Divide(x, x, t.Clone(precision, t.ReduceRows(backend.Largest, x.T()).T()))
		}
		for i, step := range steps {
			t.Copy(norms.RowRange(2*h+i, 2*h+i+1), t.ReduceRows(backend.SumSquares, step().T()).T())
		}
	}
	values := t.Values(norms)
	for i, m := range members {
		var growth [2]float64
		for h := range growth {
			for j := range width {
				at := (4*i+2*h)*width + j
				growth[h] = max(growth[h], math.Sqrt(values[at+width]/values[at]))
			}
		}
		if m.Condition, m.smallest = max(1, growth[0]*growth[1]), 1/growth[1]; !finite(m.Condition) || growth[1] == 0 {
			m.Condition, m.smallest = math.Inf(1), 0
		}
	}
}

// contraction bounds the relative error of a solve through the Gram matrix, which
// is also the factor by which a step of refinement shrinks the error.
func contraction(precision backend.Precision, condition float64) float64 {
	return 4 * precision.Epsilon() * condition * condition
}

// gramSuffices reports whether refinement, or a second Cholesky pass, recovers
// what the Gram matrix lost.
func gramSuffices(precision backend.Precision, condition float64) bool {
	return contraction(precision, condition) <= 1.0/32
}

// clearsCutoff reports whether the member's estimates put every singular value of
// A itself, without the penalty, safely above the cut-off.
func (m *member) clearsCutoff(cutoff float64) bool {
	floor := estimateSlack * cutoff * m.Condition * m.smallest
	return finite(m.Condition) && m.smallest*m.smallest >= floor*floor+2*m.lambda
}
