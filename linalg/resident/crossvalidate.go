package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// With the hat matrix H, leaving out row i gives the error ((I − H)·B)ᵢ / (I − H)ᵢᵢ.
// Every route writes a multiple of I − H as ω·P + left·diag(g)·leftᵀ:
//
//	route        P                  g              ω
//	tall Gram    I                  −1/(σ²+λ)      1
//	wide Gram    0                  1/(σ²+λ)
//	SVD          I − left·leftᵀ     c/(σ²+λ)       c/λ
//
// The multiple cancels in the ratio, which makes λ = 0 an ordinary case.

func (p *path) squareLeft(s *backend.Scope) {
	if p.scored {
		p.squares = s.Like(p.left)
		s.Multiply(p.squares, p.left, p.left)
	}
}

// fillWeights fills g and returns ω.
func (p path) fillWeights(g []float64, m *member, lambda float64) (omega float64) {
	if p.viaGram {
		p.fillFilter(g, m, lambda)
		for j := 0; !p.wide && j < len(g); j++ {
			g[j] = -g[j]
		}
		return 1
	}
	rank, root, eps := p.truncate(p.tall, m.sigma, lambda).Rank, math.Sqrt(lambda), p.b.Precision().Epsilon()
	if rank == 0 {
		root = 1
	}
	least := math.Hypot(m.sigma[max(rank, 1)-1], root)
	omega = min(square(least/root), 1/square(eps))
	for j, sigma := range m.sigma {
		if g[j] = omega; j < rank {
			g[j] = square(least / math.Hypot(sigma, root))
		}
	}
	return omega
}

func square(v float64) float64 { return v * v }

// leverageNearOne finds the members for which a tall A's 1 − Hᵢᵢ cancels too many digits.
func (p path) leverageNearOne(s *backend.Scope) map[*member]bool {
	if p.wide || !p.scored {
		return nil
	}
	precision := p.b.Precision()
	filter := perMember(s, precision, p.members, p.tall.Cols(), 1, func(i int, g []float64) { p.fillFilter(g, p.members[i], p.members[i].lambda) })
	unsafe := map[*member]bool{}
	for i, leverage := range rowValues(s, backend.Largest, s.Product(p.squares, filter).T()) {
		m := p.members[i]
		unsafe[m] = !(square(m.Condition) <= 10*largestPathLoss(precision)*(1-leverage))
	}
	return unsafe
}

// complement returns (P·B)ᵀ and the diagonal of P as a row; both are absent if P = 0.
func (p path) complement(s *backend.Scope) (image, diagonal backend.Matrix) {
	precision, rows := p.b.Precision(), p.b.Rows()
	if p.viaGram && p.wide {
		return image, diagonal
	}
	image, diagonal = spread(s, p.b.T(), len(p.members)), s.New(precision, len(p.members), 1, rows)
	if p.viaGram {
		s.Fill(diagonal, 1)
		return image, diagonal
	}
	s.Gemm(-1, p.projections.T(), p.left.T(), 1, image)
	// A row that no other row helps to fit has Pᵢᵢ = 0, and ω would magnify its rounding errors.
	noise := 8 * (1 + math.Sqrt(float64(p.tall.Cols()))) * precision.Epsilon()
	values := rowValues(s, backend.Sum, p.squares)
	mask := make([]float64, len(values))
	for i, inside := range values {
		if values[i] = 0; 1-inside > noise {
			values[i], mask[i] = 1-inside, 1
		}
	}
	s.Upload(diagonal, backend.HostOf(values, len(p.members), 1, rows))
	s.Multiply(image, image, s.FromValues(precision, len(p.members), 1, rows, mask))
	return image, diagonal
}

// crossValidate records the members' errors, in the units of the scaled B.
func (p path) crossValidate(parent *backend.Scope, scores Scores) {
	s := parent.Nested()
	defer s.Close()
	precision, batch, rows, n, k := p.b.Precision(), len(p.members), p.b.Rows(), p.tall.Cols(), p.b.Cols()
	image, diagonal := p.complement(s)
	projections := s.Clone(precision, p.projections.T())
	for first := 0; first < len(p.lambdas) && s.Err() == nil; first += p.panelLength() {
		t, length := s.Nested(), min(p.panelLength(), len(p.lambdas)-first)
		table := perMember(t, precision, p.members, length, n+1, func(i int, table []float64) {
			for l := range length {
				row := table[l*(n+1):]
				row[n] = p.fillWeights(row[:n], p.members[i], p.penalty(p.members[i], first+l))
			}
		})
		g, omega := table.ColRange(0, n), table.ColRange(n, n+1)
		// Row l·k+j of residuals is for penalty l and target j.
		weighted, residuals := t.New(precision, batch, length*k, n), t.New(precision, batch, length*k, rows)
		divisors, beta := t.Product(g, p.squares.T()), 0.0
		for l := range length {
			if t.Multiply(weighted.RowRange(l*k, (l+1)*k), projections, g.RowRange(l, l+1)); present(image) {
				t.Multiply(residuals.RowRange(l*k, (l+1)*k), image, omega.RowRange(l, l+1))
			}
		}
		if present(image) {
			t.Gemm(1, omega, diagonal, 1, divisors)
			beta = 1
		}
		t.Gemm(1, weighted, p.left.T(), beta, residuals)
		plain, traces := rowValues(t, backend.SumSquares, residuals), rowValues(t, backend.Sum, divisors)
		for l := range length {
			t.Divide(residuals.RowRange(l*k, (l+1)*k), residuals.RowRange(l*k, (l+1)*k), divisors.RowRange(l, l+1))
		}
		for at, sum := range rowValues(t, backend.SumSquares, residuals) {
			to := (p.members[at/(length*k)].index*len(p.lambdas)+first)*k + at%(length*k)
			scores.LeaveOneOut[to], scores.GCV[to] = sum/float64(rows), plain[at]*float64(rows)/square(traces[at/k])
		}
		t.Close()
	}
}

// conclude picks a member's best penalties, and only then undoes the scaling of
// B, because the squared errors may overflow.
func (scores Scores) conclude(m *member, penalties, k int, perTarget bool) {
	errors, gcv := scores.LeaveOneOut[m.index*penalties*k:][:penalties*k], scores.GCV[m.index*penalties*k:]
	largest := 0
	if m.targets != nil {
		largest = slices.Max(m.targets)
	}
	least, best := slices.Repeat([]float64{math.Inf(1)}, k), scores.Best[m.index*k:][:k]
	for l := range penalties {
		total := 0.0
		for j := range k {
			total += math.Ldexp(errors[l*k+j], 2*(m.target(j)-largest))
		}
		for j := range k {
			if perTarget {
				total = errors[l*k+j]
			}
			if total < least[j] {
				least[j], best[j] = total, l
			}
			errors[l*k+j], gcv[l*k+j] = math.Ldexp(errors[l*k+j], 2*m.target(j)), math.Ldexp(gcv[l*k+j], 2*m.target(j))
		}
	}
}
