package resident

import (
	"cmp"

	"github.com/ridgeless/ridgeless/backend"
)

// mayStopAtRank reports whether the members can be offered to the rank-revealing factorisation.
func (p problem) mayStopAtRank(s *backend.Scope) bool {
	pays := lowRankPays(p.tall.Rows(), p.tall.Cols()) && !p.svdBeatsTakingTurns(s)
	return p.Route == Auto && p.Cutoff >= 0 && pays && !p.narrow()
}

// svdBeatsTakingTurns reports whether a GPU decomposes the whole batch sooner than it waits on each member in turn.
func (p problem) svdBeatsTakingTurns(s *backend.Scope) bool {
	const fewestMembers = 4
	n := p.tall.Cols()
	return !s.Backend().SharesHostMemory() && len(p.members) >= fewestMembers && s.FusesSVD(p.tall.Block(0, 0, n, n))
}

// invertsByGram reports whether the problem is a pseudoinverse whose cut the Gram matrix resolves.
func (p problem) invertsByGram(gram backend.Matrix) bool {
	return p.task.data == backend.Float32 && p.Cutoff == 0 && present(gram) && !present(p.b)
}

// invertsSoonerByEigen reports whether all eigenvectors of that matrix cost less than the factorisation, at any rank.
func (p problem) invertsSoonerByEigen(gram backend.Matrix) bool {
	return p.invertsByGram(gram) && p.tall.Cols() < fewestForRoot
}

// wantsGramAgain reports whether the Gram matrix is worth keeping for the factorisations that reveal the rank.
// They can do without, but with no penalty they are too often needed.
func (p problem) wantsGramAgain() bool {
	return p.Route == Auto && !p.narrow() && !p.penalised()
}

// stopAtRank offers each pending member to the rank-revealing factorisation: first
// before Householder QR, and once more, if it asks, when full rank is known to be in doubt.
func (p problem) stopAtRank(s *backend.Scope, gram backend.Matrix, inDoubt bool) {
	for i, m := range p.members {
		if !p.mayStopAtRank(s) || !m.pending() || inDoubt && !m.undecided || s.Err() != nil {
			continue
		}
		only := chooseOne(p.members, i)
		one := p.gather(s, only)
		one.measureColumns(s)
		if p.hasQuickTriangle(m) {
			continue
		}
		if !inDoubt && p.likelyFullRank(m) {
			m.undecided = p.countsAsExact(m)
			continue
		}
		if !m.tooGradedForSkeleton() {
			one.gram = only.gather(s, gram)
			one.bySkeleton(s, inDoubt)
		}
	}
}

// hasQuickTriangle reports whether a member is a regression so thin that Householder QR and an SVD cost less than the factorisation.
func (p problem) hasQuickTriangle(m *member) bool {
	const mostValues, leastAspect = 40, 64
	thin := p.tall.Cols() <= mostValues && p.tall.Rows() >= leastAspect*p.tall.Cols()
	return thin && !p.wide && p.task.hasFewTargets() && p.countsAsExact(m)
}

// countsAsExact reports whether only the arithmetic's noise is dropped from a member.
// A measured member may do so under a smaller penalty, if it is graded.
func (p problem) countsAsExact(m *member) bool {
	return p.task.data == backend.Float64 || m.lambda > 0 && m.lambda > p.noiseOf(m, m.frobenius()).realPenalty
}

// likelyFullRank reports whether a measured member should wait for Householder QR to put its rank in doubt.
func (p problem) likelyFullRank(m *member) bool {
	switch {
	case m.fades, m.merelyWeak:
		return true
	case p.task.data == backend.Float32: // whose rounding fills any null space. Graded wide members skip that QR.
		return p.countsAsExact(m) && p.Cutoff == 0 && (!p.wide || m.even())
	}
	return m.lambda == 0 && !m.collapses()
}

// bySkeleton solves a problem's one member, if its singular values have a gap at the cut-off.
func (p problem) bySkeleton(s *backend.Scope, inDoubt bool) {
	m, cutoff := p.members[0], p.relativeCutoff(s)
	deficient := lowRankProblem{
		a: p.orient(p.tall), gram: p.gram, b: p.b, lambda: m.lambda,
		cutoff: cutoff, tolerance: min(cutoff, p.task.data.Epsilon()) / 16,
		unitFree: p.unitFree(), deficient: inDoubt, oneStage: !inDoubt && compresses(s),
	}
	deficient.onlyLowRank = deficient.oneStage && p.invertsByGram(p.gram) // whose root then costs less
	if m.columns != nil {
		deficient.shortRows = m.columns.shortRows
	}
	if m.graded() {
		deficient.stretch = m.columns.stretch()
	}
	outcome := deficient.solve(s, p.x)
	if p.tiesColumns(outcome.Rank, outcome.gain) {
		m.rooted = true // which would fail in the same way
		m.compressed = p.cutsRounding(m)
		return
	}
	// The rounding of float32 data lies too near the Gram matrix's noise to leave room for a gap.
	m.undecided = !outcome.solved && outcome.Rank == 0 && p.task.data == backend.Float64
	if outcome.solved {
		m.Report, m.solved = outcome.Report, true
	} else if outcome.pivots != nil {
		m.likelyRank = p.extrapolatedRank(m, outcome.pivots)
	}
}

// tooGradedForSkeleton reports whether a measured member needs a factorisation that is blind to units.
func (m *member) tooGradedForSkeleton() bool {
	if m.even() {
		return false
	}
	// Centring mixes the rows, so that short ones cannot be checked by themselves.
	rowsMayHide := m.columns.unevenRows && (m.columns.shortRows == nil || m.offsets != nil)
	return m.columns.mostlyOffset() || rowsMayHide || m.spread() > hopelessUnits
}

// relativeCutoff returns the cut-off of a problem's one member, relative to σ₁.
func (p problem) relativeCutoff(parent *backend.Scope) float64 {
	m := p.members[0]
	if p.Cutoff > 0 {
		return p.Cutoff
	}
	if p.task.data == backend.Float64 && m.offsets == nil {
		return p.arithmeticNoise() // which is above the rounding of the data
	}
	s := parent.Nested()
	defer s.Close()
	largest := p.largestOnJudgedColumns(s, m)
	if m.graded() {
		return p.unitNoise(m, largest).under(m.lambda) / largest
	}
	return p.noise(m, largest, m.frobenius()).under(m.lambda) / largest
}

// largestOnJudgedColumns estimates σ₁ of a problem's one member, with its columns scaled if they are graded.
func (p problem) largestOnJudgedColumns(s *backend.Scope, m *member) float64 {
	a, scales := p.orient(p.tall), []float64{1}
	if m.graded() {
		scales = make([]float64, a.Cols())
		for j := range scales {
			scales[j] = cmp.Or(m.columns.norms[j], 1)
		}
	}
	divisors := rowOf(s, scales).T()
	if present(p.gram) && (!p.wide || m.even()) {
		return normByGram(s, p.gram, divisors)
	}
	return normEstimate(s, a, operator{
		times: func(x backend.Matrix) backend.Matrix {
			s.Divide(x, x, divisors)
			return s.Product(a, x)
		},
		transposeTimes: func(y backend.Matrix) backend.Matrix {
			x := s.Product(a.T(), y)
			s.Divide(x, x, divisors)
			return x
		},
	})
}
