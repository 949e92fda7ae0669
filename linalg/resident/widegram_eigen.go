package resident

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// Singular values that fall through the rounding of float32 data with no gap must be cut one by one. The
// float64 Gram matrix resolves all that lie above that rounding, for far less than QR and an SVD cost.

// truncateByGram solves the float32 members with no real penalty that Cholesky did not find clear of their rounding.
func (p problem) truncateByGram(s *backend.Scope, gram backend.Matrix) {
	plain := p.task.data == backend.Float32 && p.Route == Auto && p.Cutoff == 0 && present(gram)
	if !plain || choosePending(p.members, p.mayLieInRounding).empty() {
		return
	}
	p.measureColumns(s)
	offer := func(suits func(*member) bool, route func(problem, *backend.Scope)) {
		keep := func(m *member) bool { return p.mayLieInRounding(m) && suits(m) }
		chosen := choosePending(p.members, keep)
		p.attempt(s, keep, func(part problem, s *backend.Scope) {
			part.gram = chosen.gather(s, gram)
			route(part, s)
		})
	}
	offer((*member).even, problem.byGramEigen)
	offer(func(m *member) bool { return m.lambda == 0 && p.mildlyGraded(m) }, problem.byScaledGramEigen)
}

// mayLieInRounding reports whether a member's least singular value may be below the rounding of its data, which counts.
func (p problem) mayLieInRounding(m *member) bool {
	clears := m.factored && m.smallest > estimateSlack*p.rounding(m, m.smallest*m.Condition, m.frobenius())
	return !clears && !p.countsAsExact(m)
}

// byGramEigen takes (TᵀT + λI)⁻¹ as W·Wᵀ, where W = V·(Σ² + λI)^(−½) for the values that are kept.
func (p problem) byGramEigen(s *backend.Scope) {
	v := p.cutEigenvalues(s, p.tall, p.shortSumGram(s))
	p.finishByFormedRoot(s, p.scaleKept(s, v, reciprocal))
}

// finishByFormedRoot fills X, given that W.
func (p problem) finishByFormedRoot(s *backend.Scope, w backend.Matrix) {
	factors := []factor{{times, w.T()}, {times, w}}
	if p.wide || !present(p.b) {
		p.finish(s, p.tall, factors...)
		return
	}
	p.finishRefining(s, factors...)
}

// byScaledGramEigen does so for A·D⁻¹, whose columns are of one size. In the caller's units the
// rows that are kept span the columns of some Z, and the least X is the solution that lies there.
func (p problem) byScaledGramEigen(s *backend.Scope) {
	units := p.units(s)
	scaled, gram := p.scaledWithGram(s)
	v := p.cutEigenvalues(s, scaled, gram)
	w := p.scaleKept(s, v, reciprocal)

	if p.wide { // X = Z·(ZᵀZ)⁻¹·WᵀB, with Z = T·W
		s.Gemm(1, p.tall, w, 0, scaled)
		l := p.factorRowSpace(s, scaled)
		p.finish(s, scaled, factor{overLower, l}, factor{overUpper, l.T()}, factor{times, w})
		return
	}
	// X = Z·(ZᵀZ)⁻¹·Vᵀ·(the solution for A·D⁻¹), with Z = D·V
	kept := p.scaleKept(s, v, unity)
	z := s.Like(kept)
	s.Multiply(z, kept, units.T())
	l := p.factorRowSpace(s, z)
	unscaled := s.Like(w)
	s.Divide(unscaled, w, units.T())
	p.finishRefining(s, factor{times, unscaled.T()}, factor{times, w}, factor{times, kept.T()},
		factor{overLower, l}, factor{overUpper, l.T()}, factor{times, z})
}

// scaledWithGram returns the new T of A·D⁻¹, and its Gram matrix.
func (p problem) scaledWithGram(s *backend.Scope) (scaled, gram backend.Matrix) {
	units := p.units(s)
	scaled, gram = newInLayout(s, p.tall, p.tall.Batch()), s.Like(p.gram)
	s.Divide(p.orient(scaled), p.orient(p.tall), units)
	if p.wide {
		formWideGram(s, gram, scaled)
	} else {
		s.Divide(gram, p.shortSumGram(s), units)
		s.Divide(gram, gram, units.T())
	}
	return scaled, gram
}

// finishRefining is finish for a tall A, with Q = T. The rounding of TᵀB costs ε·κ², which a step of refinement restores.
func (p problem) finishRefining(s *backend.Scope, factors ...factor) {
	p.solveNormalEquations(s, func(y backend.Matrix) {
		image := y
		for _, f := range factors {
			image = f.apply(s, image)
		}
		s.Copy(y, image)
	})
}

// shortSumGram returns the Gram matrix, formed again if its sums were too long to show the rounding of the data.
func (p problem) shortSumGram(s *backend.Scope) backend.Matrix {
	if p.sumsIn(backend.Float64).long <= longestWideSum {
		return p.gram
	}
	gram := s.Like(p.gram)
	formWideGram(s, gram, p.tall)
	return gram
}

// cutEigenvalues returns the eigenvectors of the Gram matrix of tall, and gives each member the singular values that it keeps.
func (p problem) cutEigenvalues(s *backend.Scope, tall, gram backend.Matrix) backend.Matrix {
	w, v, failed := sharpEigen(s, tall, gram)
	values, weak := s.Values(w), make([]weakVectors, len(p.members))
	for i, m := range p.members {
		m.sigma, m.steps, m.onProbation = nil, 0, false
		if failed[i] {
			continue
		}
		sigma := piece(values, i, w.Cols())
		for j, square := range sigma {
			sigma[j] = math.Sqrt(max(square, 0))
		}
		noise, spread := p.noise(m, sigma[0], floats.Norm(sigma, 2)), 1.0
		if m.graded() {
			noise, spread = p.unitNoise(m, sigma[0]), m.spread()
		}
		if m.lambda > noise.realPenalty {
			continue
		}
		rank := min(countAbove(sigma, noise.under(0)), p.task.freedom(m))
		m.sigma = sigma[:rank]
		p.keep(m, rank, nil)
		// The caller's units magnify the errors by the square of their spread.
		weak[i] = weakVectors{first: countAbove(m.sigma, spread*sigma[0]/soundCondition), rank: rank, sigma: sigma}
		if weak[i].any() {
			m.steps = 1
		}
	}
	straighten(s, tall, v, weak)
	return v
}

// factorRowSpace returns the Cholesky factor of ZᵀZ, padded beyond the rank.
func (p problem) factorRowSpace(s *backend.Scope, z backend.Matrix) (lower backend.Matrix) {
	lower = s.New(backend.Float64, z.Batch(), z.Cols(), z.Cols())
	s.Syrk(1, z.T(), 0, lower)
	p.padBeyondRank(s, lower)
	for i, failed := range s.Cholesky(lower) {
		p.members[i].solved = p.members[i].solved && !failed
	}
	p.refuseShortColumns(s, lower)
	p.estimateUnscaled(s, lower)
	return lower
}
