package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// The g and ω of the table in crossvalidate.go.

// weightsFor returns a row of g, and an ω, for each member and each of the penalties from first on.
func (p path) weightsFor(s *backend.Scope, first, length int) (g, omega backend.Matrix) {
	precision, n := p.b.Precision(), p.tall.Cols()
	if p.viaGram() && !s.Backend().SharesHostMemory() {
		return p.gramWeightsOnDevice(s, first, length)
	}
	table := perMember(s, precision, p.members, length, n+1, func(i int, table []float64) {
		m := p.members[i]
		for l := range length {
			row := piece(table, l, n+1)
			row[n] = p.fillWeights(row[:n], m, p.penalty(m, first+l))
		}
	})
	return table.ColRange(0, n), table.ColRange(n, n+1)
}

// gramWeightsOnDevice uploads only the σ² and the λ, where the host would fill and send a table of all their pairs.
func (p path) gramWeightsOnDevice(s *backend.Scope, first, length int) (g, omega backend.Matrix) {
	squares := perMember(s, backend.Float64, p.members, 1, p.tall.Cols(), func(i int, squares []float64) {
		for j, sigma := range p.members[i].sigma {
			squares[j] = square(sigma)
		}
	})
	scaledApart := p.members
	if !slices.ContainsFunc(p.members, func(m *member) bool { return m.penaltyExponent != p.members[0].penaltyExponent }) {
		scaledApart = p.members[:1]
	}
	lambdas := perMember(s, backend.Float64, scaledApart, length, 1, func(i int, lambdas []float64) {
		for l := range lambdas {
			lambdas[l] = p.penalty(p.members[i], first+l)
		}
	})
	sign := 1.0
	if p.basis == ofTallGram {
		sign = -1
	}
	ones := s.New(backend.Float64, len(p.members), length, 1)
	sums := s.New(backend.Float64, len(p.members), length, p.tall.Cols())
	s.Fill(ones, 1)
	s.Add(sums, sign, squares, sign, lambdas)
	s.Divide(sums, ones, sums)
	return convert(s, p.b.Precision(), sums), convert(s, p.b.Precision(), ones)
}

// fillWeights fills g and returns ω. Outside the Gram bases, c makes the largest |g| equal 1.
func (p *path) fillWeights(g []float64, m *member, lambda float64) (omega float64) {
	if p.viaGram() {
		p.fillFilter(g, m, lambda)
		for j := 0; p.basis == ofTallGram && j < len(g); j++ {
			g[j] = -g[j]
		}
		return 1
	}
	// First g holds the signed roots of the divisors, whose squares might underflow.
	root := math.Sqrt(lambda)
	for j, value := range m.sigma {
		switch {
		case p.basis == ofKernel && value != 0:
			g[j] = math.Copysign(math.Sqrt(max(math.Abs(value+lambda), m.floor)), value+lambda)
		case p.basis == ofSingularValues && j < m.Rank:
			g[j] = penalisedValue(value, lambda)
		default:
			g[j] = math.Inf(1)
		}
	}
	least := math.Inf(1)
	for _, divisor := range g {
		least = min(least, math.Abs(divisor))
	}
	if math.IsInf(least, 1) {
		clear(g)
		return 1
	}
	for j, divisor := range g {
		g[j] = math.Copysign(square(least/divisor), divisor)
	}
	return min(square(least/root), 1/square(backend.Float64.Epsilon()))
}
