package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A regression has few columns to solve for, so it can do without two large products: W comes
// from the Gram matrix, and the residual E is only sampled.

// roughLimit is the largest κ of C for which a solution is corrected, in place of W.
const roughLimit = 1e4

// interpolateByGram completes the skeleton with W = R₁⁻¹R₂, where [R₁ R₂] is the Gram matrix's
// factor. That W errs by ε·κ². It returns what sampleResidual does.
func (p lowRankProblem) interpolateByGram(s *backend.Scope, k *skeleton, trapezoid backend.Matrix, limit float64) (
	size float64, negligible bool,
) {
	n, triangle := len(k.order), trapezoid.ColRange(0, k.rank)
	if !p.unitFree || k.scaled || k.rank == n {
		return 0, false
	}
	arithmetic := gramArithmetic{precision: k.t.Precision(), long: k.t.Rows()}
	condition := unitColumnCondition(s, triangle)
	harmless := arithmetic.contraction(condition) <= p.cutoff/16
	// A correction reads A twice, which costs as much as several columns of an exact W.
	correctable := p.lambda == 0 && condition <= roughLimit && 4*max(p.uses(), 8) <= k.rank
	if !harmless && !correctable {
		return 0, false
	}
	w := s.Clone(k.t.Precision(), trapezoid.ColRange(k.rank, n))
	s.SolveUpper(triangle, w)
	k.c = k.invert(s, k.t.ColRange(0, k.rank), triangle, p.uses())
	k.interpolate(s, w, p.uses())
	size, negligible = p.sampleResidual(s, k, w, limit)
	if negligible && !harmless {
		k.corrections = 1 + arithmetic.refinements(condition)
	}
	return size, negligible
}

// finishByCorrections is finish for a rough W, which only sets the rate of convergence. With
// M = C⁺ᵀ(ZZᵀ)⁻¹C⁺ ≈ (TTᵀ)⁺, a step adds AᵀM(B − AX) to X, or MAᵀ(B − AX) if A is wide.
// Either lies in the span of A's rows, so the norm is the least.
func (p lowRankProblem) finishByCorrections(s *backend.Scope, x backend.Matrix, k skeleton) {
	timesM := func(v backend.Matrix) backend.Matrix {
		y := s.Product(k.c.f.T(), v)
		solveGram(s, k.c.triangle, y)
		solveGram(s, k.z.triangle, y)
		solveGram(s, k.c.triangle, y)
		return s.Product(k.c.f, y)
	}
	s.Fill(x, 0)
	for step := range k.corrections {
		residual := s.Clone(p.b.Precision(), p.b)
		if step > 0 {
			s.Gemm(-1, p.a, x, 1, residual)
		}
		if p.wide() {
			s.Add(x, 1, x, 1, timesM(s.Product(p.a.T(), residual)))
		} else {
			s.Gemm(1, p.a.T(), timesM(residual), 1, x)
		}
	}
}

// residualProbes is the number of random vectors in a sample. It understates a norm
// threefold about once in 10,000 times.
const residualProbes = 12

// sampleResidual reports whether the singular values that the skeleton drops are well under limit,
// and E is under the cut-off. size is about |E|₂ or more. It reports false where E itself is needed.
func (p lowRankProblem) sampleResidual(parent *backend.Scope, k *skeleton, w backend.Matrix, limit float64) (
	size float64, negligible bool,
) {
	if !present(w) {
		return 0, true
	}
	s := parent.Nested()
	defer s.Close()
	if !p.unitFree || p.wide() && spreadOf(k.rowLengths(s)) > unevenUnits {
		return 0, false
	}
	n := k.t.Cols()
	probe := newProbe(s, w.Precision(), n, residualProbes)
	size = k.stretchOfResidual(s, w, probe.RowRange(k.rank, n))
	if size <= limit/2 || !(size <= p.cutoff*k.largest) {
		return size, size <= limit/2
	}
	// W magnifies the noise in C, but not in the null space of Z.
	s.Gemm(-1, k.z.f, k.z.solve(s, probe), 1, probe)
	return size, k.stretchOfResidual(s, w, probe.RowRange(k.rank, n)) <= limit/2
}

// stretchOfResidual returns |E·P|₂/√residualProbes.
func (k *skeleton) stretchOfResidual(s *backend.Scope, w, probe backend.Matrix) float64 {
	image := s.Product(k.others(), probe)
	s.Gemm(-1, k.c.f, s.Product(w, probe), 1, image)
	// What is left along C is W's error. It is small, so the normal equations remove it.
	along := s.Product(k.c.f.T(), image)
	solveGram(s, k.c.triangle, along)
	s.Gemm(-1, k.c.f, along, 1, image)
	return sampledNorm(s, image)
}

// sampledNorm estimates a matrix's 2-norm from its image of residualProbes random vectors.
func sampledNorm(s *backend.Scope, image backend.Matrix) float64 {
	_, squares, _, failed := s.SVD(s.Product(image.T(), image), false)
	if failed[0] {
		return math.Inf(1)
	}
	return math.Sqrt(s.Values(squares)[0] / residualProbes)
}
