package resident

import (
	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
)

// Columns of a few entries differ in size by chance, and the graded SVD takes several factorisations.
// One ordinary SVD serves as well wherever the part that it keeps is well conditioned,
// and the part that it drops is noise beside each column's own size.

// mildCondition is the κ of the kept part up to which that is so.
const mildCondition = 1e3

// mayBeMild reports whether a graded member is worth the attempt.
func (p problem) mayBeMild(m *member) bool {
	plain := p.Cutoff == 0 && !p.task.spectral && p.tall.Cols() < lowRankSize
	return plain && m.graded() && !m.columns.unevenRows && m.offsets == nil
}

// mildSystem is singularSystem for such members. It leaves pending those that it cannot serve.
func (p problem) mildSystem(s *backend.Scope, members []*member, a backend.Matrix) (u, vt backend.Matrix) {
	u, sigma, vt, reports := ThinSVD(s, a, true, Options{Route: SVD})
	n, values := sigma.Cols(), s.Values(sigma)
	ranks := make([]int, len(members))
	kept := perMember(s, backend.Float64, members, n, 1, func(i int, kept []float64) {
		own := piece(values, i, n)
		ranks[i] = countAbove(own, own[0]/mildCondition)
		floats.AddConst(1, kept[:ranks[i]])
	})

	// Vᵀ = Σ⁻¹UᵀA errs in each column by ε times that column's size.
	s.Gemm(1, u.T(), a, 0, vt)
	dropped := s.Like(vt)
	s.Multiply(dropped, vt, kept)
	s.Add(dropped, 1, vt, -1, dropped)
	losses := rowValues(s, backend.SumSquares, dropped.T())
	s.Multiply(vt, vt, perMember(s, backend.Float64, members, n, 1, func(i int, inverses []float64) {
		for j, value := range piece(values, i, n)[:ranks[i]] {
			inverses[j] = 1 / value
		}
	}))

	for i, m := range members {
		loss := 0.0 // |dropped·D⁻¹|²
		for j, sum := range piece(losses, i, a.Cols()) {
			loss += sum / square(m.scale(j))
		}
		floor := p.unitNoise(m, 1).under(m.lambda)
		if reports[i].Err == nil && loss <= square(floor) && estimateSlack*floor*mildCondition < 1 {
			m.sigma = piece(values, i, n)
			p.keep(m, ranks[i], nil)
		}
	}
	return u, vt
}
