package resident

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// A kernel problem is (K + λI)·X = B, with K in place of T, in float64.

// mostAsymmetry is the relative difference of K and Kᵀ that float32 arithmetic or a short decimal form would explain.
const mostAsymmetry = 1e-4

// failAsymmetric fails the members for which they differ by more on a random vector.
func failAsymmetric(parent *backend.Scope, members []*member, k backend.Matrix) {
	s := parent.Nested()
	defer s.Close()
	probe := newProbe(s, k.Precision(), k.Rows(), 1)
	image := s.Product(k, probe)
	sizes := s.Reduce(backend.SumSquares, image)
	s.Gemm(-1, k.T(), probe, 1, image)
	for i, gap := range s.Reduce(backend.SumSquares, image) {
		if members[i].Err != nil || gap <= square(mostAsymmetry)*sizes[i] {
			continue
		}
		difference := s.Like(k.Member(i))
		s.Add(difference, 1, k.Member(i), -1, k.Member(i).T())
		row := floats.MaxIdx(rowValues(s, backend.Largest, difference))
		col := floats.MaxIdx(s.Values(difference.RowRange(row, row+1)))
		s.Free(difference)
		members[i].Err = fmt.Errorf("the kernel matrix is not symmetric: the entries (%d, %d) and (%[2]d, %[1]d) "+
			"differ (counting from 0); give the kernel of the samples with themselves", row, col)
	}
}

// solveKernel takes Cholesky where K + λI is clearly positive definite, and otherwise its eigenvalues.
func (p problem) solveKernel(s *backend.Scope, lambda float64) {
	p.offerNarrowKernel(s)
	if p.Route != SVD {
		p.attempt(s, everyMember, problem.kernelByCholesky)
	}
	if p.Route != Cholesky {
		first := choice{width: 1, at: func(int, int) int { return 0 }}
		path{problem: p, lambdas: []float64{lambda}, use: func(part path, s *backend.Scope) {
			part.coefficients(s, part.x, first)
		}}.attempt(s, everyMember, path.byKernel)
	}
}

func (p problem) kernelByCholesky(s *backend.Scope) {
	r := p.factorKernel(s)
	for _, m := range p.members {
		if m.trusted {
			m.accept(Cholesky, r.Rows())
		}
	}
	s.Copy(p.x, p.b)
	solveGram(s, r, p.x)
}

// factorKernel returns the R of K + λI = RᵀR, and marks the members for which it can be trusted.
func (p problem) factorKernel(s *backend.Scope) backend.Matrix {
	n := p.tall.Rows()
	diagonals := s.Values(p.tall.Diagonal())
	penalised := s.Clone(backend.Float64, p.tall)
	p.addPenalty(s, penalised)
	r, estimates := factorGram(s, penalised)
	for i, m := range p.members {
		// The estimates are of R, whose singular values are the roots of K's.
		m.diagonal, m.factored = piece(diagonals, i, n), estimates[i].factored
		m.Condition = square(estimates[i].condition)
		least := square(estimates[i].smallest)
		largest := least * m.Condition
		noise := p.kernelNoise(m, largest, math.Sqrt(largest*floats.Norm(m.diagonal, 1))).under(m.lambda)
		m.trusted = least > p.slack()*p.floor(largest, noise)
		if p.Cutoff > 0 {
			m.trusted = m.trusted && least > square(estimateSlack)*(m.lambda+p.Cutoff*largest)
		}
	}
	// A few samples far larger than the rest make K look singular, but do Cholesky no harm.
	doubtful := choosePending(p.members, func(m *member) bool { return m.factored && !m.trusted })
	if p.Cutoff == 0 && !p.Intercept && !doubtful.empty() {
		norm := func(m *member, j int) float64 { return math.Sqrt(m.diagonal[j] + m.lambda) }
		for i, e := range estimateScaled(s, doubtful, r, 2, norm) {
			largest := square(e.smallest * e.condition)
			m, noise := doubtful.members[i], p.arithmeticNoise()*largest
			if m.lambda <= p.arithmeticNoise()*floats.Min(m.diagonal) { // no real penalty
				noise = max(noise, roundingNoise(p.task.data, largest, math.Sqrt(largest*float64(n))))
			}
			m.trusted = square(e.smallest) > p.slack()*noise
		}
	}
	return r
}

// evenKernelDiagonal is the spread of K's diagonal up to which an eigensolver serves.
const evenKernelDiagonal = 1e5

// diagonaliseKernel takes the eigenvectors of K, in a way that suits each member, and uses them.
func (p path) diagonaliseKernel(s *backend.Scope) {
	if p.Cutoff == 0 && !p.Intercept {
		diagonals := s.Values(p.tall.Diagonal())
		for i, m := range p.members {
			m.diagonal = piece(diagonals, i, p.tall.Rows())
		}
		uneven := func(m *member) bool { return spreadUnder(m.diagonal, square(m.lambda)) > evenKernelDiagonal }
		p.attempt(s, uneven, func(p path, s *backend.Scope) {
			p.r = p.factorKernel(s)
			p.attempt(s, isTrusted, path.byUnevenKernel)
		})
	}
	p.attempt(s, everyMember, path.byKernel)
}

// byUnevenKernel serves samples, or weights, so unequal that an eigensolver would lose the
// small ones. K + λI = RᵀR has the right singular vectors of R, in whose columns the sizes lie.
func (p path) byUnevenKernel(s *backend.Scope) {
	s.ZeroAboveDiagonal(p.r.T())
	bandings := collect(p.members, func(m *member) *banding {
		m.sigma = make([]float64, p.r.Cols())
		return newBanding(m.sigma, math.Sqrt(spreadUnder(m.diagonal, square(m.lambda))), 0)
	})
	_, vectors := decomposeByBands(s, p.r, bandings)
	for i, m := range p.members {
		for j, root := range m.sigma {
			m.sigma[j] = asKept(square(root) - m.lambda)
		}
		m.Report, m.solved = m.kernelReport(), true
		m.Err = bandings[i].err
	}
	p.useKernel(s, s.Clone(backend.Float64, vectors))
}

// byKernel diagonalises K. Eigenvalues at the level of its noise count as zero,
// unless every penalty is above that level.
func (p path) byKernel(s *backend.Scope) {
	w, v, failed := s.Eigen(p.tall)
	values := s.Values(w)
	for i, m := range p.members {
		m.sigma = piece(values, i, w.Cols())
		largest := floats.Norm(m.sigma, math.Inf(1))
		noise := p.kernelNoise(m, largest, floats.Norm(m.sigma, 2))
		floor := p.floor(largest, noise.under(m.lambda))
		m.floor = min(floor, noise.under(m.lambda))
		above := floats.Count(func(value float64) bool { return math.Abs(value) > floor }, m.sigma)
		p.noteRounding(m, m.sigma, above, noise)
		for j, value := range m.sigma {
			m.sigma[j] = asKept(value)
			if math.Abs(value) <= floor && (p.Cutoff > 0 || m.lambda <= floor) {
				m.sigma[j] = 0
			}
		}
		m.Report, m.solved = m.kernelReport(), true
		if failed[i] {
			m.Err = errNoConvergence
		}
	}
	p.useKernel(s, v)
}

// asKept returns an eigenvalue that is not exactly 0, which marks those that are dropped.
func asKept(value float64) float64 { return cmp.Or(value, 0x1p-1000) }

// useKernel uses the eigenvectors v, once the members have their eigenvalues.
func (p path) useKernel(s *backend.Scope, v backend.Matrix) {
	kept := perMember(s, backend.Float64, p.members, 1, v.Cols(), func(i int, kept []float64) {
		for j, value := range p.members[i].sigma {
			if value != 0 {
				kept[j] = 1
			}
		}
	})
	p.basis, p.left, p.right = ofKernel, s.Like(v), v
	s.Multiply(p.left, v, kept)
	p.projections = s.Product(v.T(), p.b)
	p.use(p, s)
}

// kernelFilter fills in 1/(d + λ) for each eigenvalue d, or 0 where K + λI is singular.
func (m *member) kernelFilter(filter []float64, lambda float64) {
	for j, value := range m.sigma {
		filter[j] = 0
		if math.Abs(value+lambda) > m.floor {
			filter[j] = 1 / (value + lambda)
		}
	}
}

// kernelReport reports on K + λI at the member's least penalty.
func (m *member) kernelReport() Report {
	sizes := make([]float64, len(m.sigma))
	m.kernelFilter(sizes, m.lambda)
	sizes = slices.DeleteFunc(sizes, func(v float64) bool { return v == 0 })
	for j, v := range sizes {
		sizes[j] = math.Abs(v)
	}
	return Report{Route: SVD, Rank: len(sizes), Condition: spreadUnder(sizes, 0)}
}
