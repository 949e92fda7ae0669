package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A CPU factors a large K + λI in float32 if the penalty bounds its κ well. Refinement in float64 restores every digit.

// mostNarrowKernel is the κ up to which each step gains more than a digit.
const mostNarrowKernel = 3e5

// offerNarrowKernel gives that route the members for which half of a factorisation costs more than the steps.
func (p problem) offerNarrowKernel(s *backend.Scope) {
	const fewestUnknowns, unknownsPerTarget = 1400, 128
	const likelyShare = 0.3 // of the trace, in the largest eigenvalue
	n := p.tall.Rows()
	plain := p.Route == Auto && p.Cutoff == 0 && s.Backend().SharesHostMemory()
	if !plain || n < fewestUnknowns || unknownsPerTarget*p.b.Cols() > n {
		return
	}
	p.inTurn(s, backend.Matrix{}, everyMember, func(one problem, s *backend.Scope) {
		m, trace := one.members[0], sumOf(s.Values(one.tall.Diagonal()))
		if likelyShare*trace <= mostNarrowKernel*m.lambda && inRange(backend.Float32, math.Sqrt(trace+m.lambda)) {
			one.byNarrowKernel(s)
		}
	})
}

// byNarrowKernel solves a problem's one member, if its refinement converges.
func (p problem) byNarrowKernel(s *backend.Scope) {
	m := p.members[0]
	penalised := s.Clone(backend.Float32, p.tall)
	s.Affine(penalised.Diagonal(), 1, penalised.Diagonal(), m.lambda)
	r, estimates := factorGram(s, penalised)
	condition, largest := square(estimates[0].condition), square(estimates[0].condition*estimates[0].smallest)
	if !(condition <= mostNarrowKernel) || m.lambda <= p.kernelNoise(m, largest, largest).realPenalty {
		return
	}
	tolerance := backend.Float64.Epsilon() * max(condition/16, 4) // about what a float64 factor leaves
	if !p.task.framed() {
		tolerance = max(tolerance, p.task.data.Epsilon()/16)
	}
	if p.refineKernel(s, r, tolerance) {
		m.accept(Cholesky, r.Rows())
		m.Condition = condition
	}
}

// refineKernel fills X. It reports whether each column's next correction would be within the relative tolerance.
func (p problem) refineKernel(s *backend.Scope, r backend.Matrix, tolerance float64) bool {
	const mostSteps, slowest = 12, 0.125
	change := s.Clone(backend.Float64, p.b)
	solution := solveNarrowly(s, r, change)
	s.Copy(p.x, change)
	before := solution
	for range mostSteps {
		s.Add(change, 1, p.b, -p.members[0].lambda, p.x)
		s.Gemm(-1, p.tall, p.x, 1, change)
		corrections, converged := solveNarrowly(s, r, change), true
		s.Add(p.x, 1, p.x, 1, change)
		for j, correction := range corrections {
			rate := correction / before[j]
			switch {
			case correction <= tolerance*solution[j]:
			case !(rate <= slowest):
				return false
			case estimateSlack*rate*correction > tolerance*solution[j]:
				converged = false
			}
		}
		if converged {
			return true
		}
		before = corrections
	}
	return false
}

// solveNarrowly overwrites the float64 Y with (RᵀR)⁻¹Y for a float32 R, and returns the lengths of its columns.
func solveNarrowly(parent *backend.Scope, r, y backend.Matrix) []float64 {
	s := parent.Nested()
	defer s.Close()
	sizes := rowLengths(s, y.T()) // which float32 might not hold
	for j, size := range sizes {
		sizes[j] = max(size, math.SmallestNonzeroFloat64)
	}
	s.Divide(y, y, rowOf(s, sizes))
	narrow := s.Clone(backend.Float32, y)
	solveGram(s, r, narrow)
	s.Copy(y, narrow)
	s.Multiply(y, y, rowOf(s, sizes))
	return rowLengths(s, y.T())
}
