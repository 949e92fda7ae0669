package resident

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A factor is one n×n step of a solve.
type factor struct {
	kind factorKind
	m    backend.Matrix
}

type factorKind int

const (
	times     factorKind = iota // y ← M·y
	rowScale                    // y ← diag(M)·y, for the column M
	overLower                   // y ← M⁻¹y
	overUpper
)

func (f factor) transposed() factor {
	switch f.kind {
	case times:
		return factor{times, f.m.T()}
	case overLower:
		return factor{overUpper, f.m.T()}
	case overUpper:
		return factor{overLower, f.m.T()}
	}
	return f
}

// apply returns the factor times y, which it may overwrite.
func (f factor) apply(s *backend.Scope, y backend.Matrix) backend.Matrix {
	switch f.kind {
	case times:
		return s.Product(f.m, y)
	case rowScale:
		s.Multiply(y, y, f.m)
	case overLower:
		s.SolveLower(f.m, y)
	case overUpper:
		s.SolveUpper(f.m, y)
	}
	return y
}

// finish fills X, given that (TᵀT + λI)⁻¹Tᵀ = K·Qᵀ, where K applies the factors
// in order. Every orthogonal route has that form. The factors may be overwritten.
func (p problem) finish(s *backend.Scope, q backend.Matrix, factors ...factor) {
	if present(p.b) && present(q) && p.b.Cols() > q.Rows() {
		q, factors = absorbFactors(s, q, factors)
	}
	switch {
	case !present(p.b):
		k := factors[0].m
		if factors[0].kind == times {
			factors = factors[1:]
		} else {
			k = identity(s, q.Precision(), q.Batch(), q.Cols())
		}
		for _, f := range factors {
			k = f.apply(s, k)
		}
		s.Gemm(1, k, q.T(), 0, p.orient(p.x))
	case p.wide:
		y := spread(s, p.b, q.Batch())
		for _, f := range slices.Backward(factors) {
			y = f.transposed().apply(s, y)
		}
		s.Gemm(1, q, y, 0, p.x)
	default:
		y := p.projected
		if !present(y) {
			y = p.x
			p.crossTargets(s, y, q)
		}
		for _, f := range factors {
			y = f.apply(s, y)
		}
		if y != p.x {
			s.Copy(p.x, y)
		}
	}
}

// absorbFactors applies all the factors but the last to Qᵀ, which has fewer columns than many targets do.
// The last is left to each target, since a product with an explicit inverse would leave a residual of ε·κ.
func absorbFactors(s *backend.Scope, q backend.Matrix, factors []factor) (backend.Matrix, []factor) {
	last := len(factors) - 1
	if last == 0 {
		return q, factors
	}
	transposed := s.Clone(q.Precision(), q.T())
	for _, f := range factors[:last] {
		transposed = f.apply(s, transposed)
	}
	return transposed.T(), factors[last:]
}
