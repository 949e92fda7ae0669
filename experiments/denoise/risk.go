package denoise

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/experiments/denoise/theory"
)

// denoisers is a batch of W = M·Uᵀ + W⊥, each r×d in the basis U.
type denoisers struct {
	errorT  backend.Matrix // (I − M)ᵀ, r×r, float64
	leakage backend.Matrix // W⊥W⊥ᵀ, r×r, float64, lower triangle; may be absent when r = d
	across  backend.Matrix // W⊥, r×d; absent for method=reduced
}

// identityMinus returns the new float64 I − m.
func identityMinus(s *backend.Scope, m backend.Matrix) backend.Matrix {
	difference := s.Clone(backend.Float64, m)
	s.Affine(difference, -1, difference, 0)
	addToDiagonal(s, difference, 1)
	return difference
}

func addToDiagonal(s *backend.Scope, m backend.Matrix, value float64) {
	s.Affine(m.Diagonal(), 1, m.Diagonal(), value)
}

// outer returns the lower triangle of the new m·mᵀ.
func outer(s *backend.Scope, m backend.Matrix) backend.Matrix {
	product := s.New(m.Precision(), m.Batch(), m.Rows(), m.Rows())
	s.Syrk(1, m, 0, product)
	return product
}

// in returns m in the given precision, copied only if it must be.
func in(s *backend.Scope, precision backend.Precision, m backend.Matrix) backend.Matrix {
	if m.Precision() == precision {
		return m
	}
	return s.Clone(precision, m)
}

// measure records the risks of a span's cells. Averaged over the test noise,
//
//	risk = tr((I−M)·C·(I−M)ᵀ) + (the part from outside the subspace) + (η_test²/d)·‖W‖²,
//
// and for regression I − M and W are first multiplied by β̂ᵀ. Only scalars leave the device.
func (t *trial) measure(s *backend.Scope, p span, fit denoisers) {
	errorT, keptT := fit.errorT, identityMinus(s, fit.errorT)
	beta := p.beta.Members(p.lo, p.hi).RowRange(0, p.rank)
	if t.regression {
		errorT, keptT = s.Product(errorT, beta), s.Product(keptT, beta)
	}
	kept, leaked := s.Reduce(backend.SumSquares, keptT), make([]float64, p.size())
	if s.Free(keptT); p.rank < t.dim {
		leakage := fit.leakage
		if t.regression {
			s.MirrorLower(leakage)
			leakage = s.Product(beta.T(), s.Product(leakage, beta))
		}
		leaked = s.Reduce(backend.Sum, leakage.Diagonal())
	}
	weights := outer(s, errorT)
	s.MirrorLower(weights)
	terms := s.Like(weights)
	var gains []float64
	for test := range t.tests {
		s.Multiply(terms, weights, p.moments[test].Members(p.lo, p.hi).Block(0, 0, p.rank, p.rank))
		for k, biasInside := range s.Reduce(backend.Sum, terms) {
			sub, bias := p.members[p.lo+k], biasInside
			alphaSquared, factor := t.outside(sub.tests[test], p.rank)
			outside := alphaSquared / float64(sub.tests[test].count)
			if outside > 0 {
				if gains == nil {
					gains = t.gains(s, p, fit)
				}
				if t.reduced { // the expectation over the direction of W⊥
					bias += outside * leaked[k] / float64(t.dim-p.rank)
				} else {
					bias = t.unprojectedBias(s, p, fit, k, test, factor)
				}
				if !t.regression {
					bias += outside
				}
			}
			for _, index := range p.cells[p.lo+k] {
				if t.cells[index].test != test {
					continue
				}
				etaTest := t.etaTests[t.cells[index].etaTest]
				variance := etaTest * etaTest / float64(t.dim) * (kept[k] + leaked[k])
				lower, upper := math.NaN(), math.NaN()
				if outside > 0 {
					lower, upper = theory.OutOfSubspaceBounds(biasInside+variance, outside, gains[k])
				}
				t.measures[index] = []float64{bias + variance, bias, variance, biasInside + variance, lower, upper}
				p.check(s, append(make([]bool, k), math.IsNaN(bias+variance) || math.IsInf(bias+variance, 0)))
			}
		}
	}
}

// unprojectedBias returns ‖L − W·T‖²/N_test for member k, where L − W·T is
// (I−M)·L − factor·W⊥·offset.
func (t *trial) unprojectedBias(parent *backend.Scope, p span, fit denoisers, k, test int, factor float64) float64 {
	s := parent.Nested()
	defer s.Close()
	seen := p.members[p.lo+k].tests[test]
	errorT, acrossT := fit.errorT.Member(k), in(s, backend.Float64, fit.across.Member(k)).T()
	if t.regression {
		beta := p.beta.Member(p.lo+k).RowRange(0, p.rank)
		errorT, acrossT = s.Product(errorT, beta), s.Product(acrossT, beta)
	}
	residual := s.Product(seen.lt.ColRange(0, p.rank), errorT)
	s.Gemm(-factor, t.tests[test].offset.RowRange(0, seen.count), acrossT, 1, residual)
	return s.Reduce(backend.SumSquares, residual)[0] / float64(seen.count)
}

// gains returns ‖I − W‖₂ for each member, times ‖β̂‖ for regression: the largest
// singular value of [I−M, −R; 0, I], where R·Rᵀ = W⊥W⊥ᵀ.
func (t *trial) gains(parent *backend.Scope, p span, fit denoisers) []float64 {
	s, r := parent.Nested(), p.rank
	defer s.Close()
	whole := s.New(backend.Float64, p.size(), 2*r, 2*r)
	s.Fill(whole, 0)
	s.Copy(whole.Block(0, 0, r, r), fit.errorT.T())
	s.Fill(whole.Block(r, r, r, r).Diagonal(), 1)
	// W⊥W⊥ᵀ may be singular: a shift at the level of its rounding makes it definite.
	root := whole.Block(0, r, r, r)
	s.Copy(root, fit.leakage)
	size := s.ReduceRows(backend.Sum, root.Diagonal())
	s.Affine(size, 1, size, 1)
	s.Add(root.Diagonal(), 1, root.Diagonal(), 16*t.precision.Epsilon(), size)
	indefinite := s.Cholesky(root)
	s.ZeroAboveDiagonal(root)
	_, values, _, failed := s.SVD(whole, false)
	gains := s.Values(values.ColRange(0, 1))
	for k := range gains {
		if indefinite[k] || failed[k] {
			gains[k] = math.NaN()
		} else if t.regression {
			gains[k] *= floats.Norm(p.members[p.lo+k].beta[:r], 2)
		}
	}
	return gains
}
