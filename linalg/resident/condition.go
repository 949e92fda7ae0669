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
// singular member gets +Inf. Parts of R below the diagonal are cleared.
func estimateCondition(s *backend.Scope, members []*member, r backend.Matrix, rounds int) {
	t := s.Nested()
	defer t.Close()
	precision, n, width := r.Precision(), r.Rows(), min(4, r.Rows())
	probe := t.New(precision, 1, n, width)
	t.FillNormal(probe, probeStream, 0, 1)
	x, y := t.New(precision, r.Batch(), n, width), t.New(precision, r.Batch(), n, width)
	// Products go by panels of columns, so that most of the empty triangle is never touched.
	panel := max(256, (n+7)/8)
	for lo := 0; lo < n; lo += panel {
		t.ZeroAboveDiagonal(r.Block(lo, lo, min(panel, n-lo), min(panel, n-lo)).T())
	}
	multiply := func(transposed bool) backend.Matrix {
		for lo, beta := (n-1)/panel*panel, 0.0; lo >= 0; lo, beta = lo-panel, 1 {
			hi := min(lo+panel, n)
			if columns := r.Block(0, lo, hi, hi-lo); transposed {
				t.Gemm(1, columns.T(), y.RowRange(0, hi), 0, x.RowRange(lo, hi))
			} else {
				t.Gemm(1, columns, x.RowRange(lo, hi), beta, y.RowRange(0, hi))
			}
		}
		if transposed {
			return x
		}
		return y
	}
	divide := func(second bool) backend.Matrix {
		if second {
			t.SolveUpper(r, x)
		} else {
			t.SolveLower(r.T(), x)
		}
		return x
	}
	// Rows 2h and 2h+1 hold |x|² before and after the last step of iteration h.
	norms := t.New(backend.Float64, r.Batch(), 4, width)
	for h, step := range []func(bool) backend.Matrix{multiply, divide} {
		t.Copy(x, probe)
		for range rounds - 1 {
			step(false)
			step(true)
			t.Divide(x, x, t.Clone(precision, t.ReduceRows(backend.Largest, x.T()).T()))
		}
		for i := range 2 {
			t.Copy(norms.RowRange(2*h+i, 2*h+i+1), t.ReduceRows(backend.SumSquares, step(i == 1).T()).T())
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
// is also the factor by which a step of refinement shrinks the error. It grows with
// the length of the sums, because those of repeated terms round the same way each time.
func (sys system) contraction(condition float64) float64 {
	return (4 + float64(sys.tall.Rows())/512) * sys.tall.Precision().Epsilon() * condition * condition
}

// gramSuffices reports whether refinement, or a second Cholesky pass, recovers
// what the Gram matrix lost.
func (sys system) gramSuffices(condition float64) bool { return sys.contraction(condition) <= 1.0/32 }

// clearsCutoff reports whether the member's estimates put every singular value of
// A itself, without the penalty, safely above the cut-off.
func (m *member) clearsCutoff(cutoff float64) bool {
	floor := estimateSlack * cutoff * m.Condition * m.smallest
	return finite(m.Condition) && m.smallest*m.smallest >= floor*floor+2*m.lambda
}
