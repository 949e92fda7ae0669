package theory

import (
	"fmt"
	"math"
)

// FiniteRank keeps the terms of order r/d that [Paper] drops, and holds at any
// rank, with ridge, and out of the subspace. It is checked by simulation, not
// proved; docs/denoising.md states it. With no ridge it is undefined at N = d, and
// runs low by a share of about 1/|d − N|.
func FiniteRank(p Problem, test Test) (Risk, error) {
	if err := p.check(test); err != nil {
		return Risk{}, err
	}
	if p.N == p.Dim && p.Ridge == 0 {
		return Risk{}, fmt.Errorf("%w: with no ridge the risk is infinite at N = d", ErrUndefined)
	}
	r, s2 := len(p.Sigma), p.EtaTrain*p.EtaTrain/float64(p.Dim)
	kappa := p.fixedPoint(s2)

	// With D = σ² + κ: the sums of σ²/D², 1/D², wσ⁴/D² and wσ²/D².
	var signal, inverse, kept, leaked float64
	for j, sigma := range p.Sigma {
		power := sigma * sigma
		d2 := (power + kappa) * (power + kappa)
		signal, inverse = signal+power/d2, inverse+1/d2
		kept, leaked = kept+p.weight(j)*power*power/d2, leaked+p.weight(j)*power/d2
	}
	// The 2×2 system in ρ and τ = t/κ², which stays finite as κ falls to 0.
	diagonal := 1 - s2*signal
	upper := s2 * (kappa*kappa*inverse + float64(p.Dim-r))
	lower := s2 * (inverse + float64(p.N-r)/(kappa*kappa))
	determinant := diagonal*diagonal - upper*lower
	rho := s2 * (diagonal*kept + upper*leaked) / determinant
	tau := s2 * (lower*kept + diagonal*leaked) / determinant

	bias := p.shrinkageBias(test, kappa) + tau*test.Outside
	if p.Beta == nil {
		bias += test.Outside
	}
	for j, sigma := range p.Sigma {
		power := sigma * sigma
		bias += test.Moments.At(j, j) * (power*rho + tau*kappa*kappa) / ((power + kappa) * (power + kappa))
	}
	return Risk{bias, p.EtaTest * p.EtaTest / (p.EtaTrain * p.EtaTrain) * rho}, nil
}

// fixedPoint solves κ(1 − s²m_d(κ))(1 − s²m_N(κ)) = λ on the branch where both
// factors are positive, with m_n(κ) = Σ 1/(σ_j² + κ) + (n − r)/κ.
func (p Problem) fixedPoint(s2 float64) float64 {
	// For n = max(d, N), s²m_n ≤ s²n/κ, so at this κ both factors exceed ½ and the product exceeds λ.
	top := 2*s2*float64(max(p.Dim, p.N)) + 4*p.Ridge
	r := len(p.Sigma)
	return math.Exp(bisect(math.Log(top)-200, math.Log(top), func(logKappa float64) bool {
		kappa, sum := math.Exp(logKappa), 0.0
		for _, sigma := range p.Sigma {
			sum += 1 / (sigma*sigma + kappa)
		}
		large := 1 - s2*(sum+float64(max(p.Dim, p.N)-r)/kappa)
		small := 1 - s2*(sum+float64(min(p.Dim, p.N)-r)/kappa)
		return large <= 0 || kappa*large*small < p.Ridge
	}))
}
