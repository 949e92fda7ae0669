package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// Images, and other data with a large mean, owe their κ to a few strong directions. The rounding of a Gram matrix does not follow
// those: summed in short blocks, entry (i, j) errs by about ε·|tᵢ|·|tⱼ|, independently of the others.
// So the normal equations lose far less than κ²:
//
//	from TᵀT:  |T|_F·maxⱼ|tⱼ|/σₙ²          from TᵀB, if A is tall:  |Tᵀb|/(σₙ²·|x|)

// mostUnrefinedLoss is what they lose under a flat spectrum whose κ is harmless.
const mostUnrefinedLoss = harmlessWide * harmlessWide / 2

// spareBesideStrongValues solves with no refinement the members of many targets that are within that.
func (p problem) spareBesideStrongValues(s *backend.Scope) {
	const fewestTargets = 64
	plain := p.stage == wideStage && p.blockSums && p.Route == Auto && !p.task.strict && !p.defersDesign()
	if !plain || !p.task.refinesDearly() || p.b.Cols() < fewestTargets {
		return
	}
	losesLittle := func(m *member) bool {
		loss := m.frobenius() * math.Sqrt(slices.Max(m.diagonal)) / square(m.smallest)
		return m.trusted && m.steps > 0 && !m.onProbation && loss <= mostUnrefinedLoss
	}
	if !p.wide {
		p.attempt(s, losesLittle, problem.byCheckedCholesky)
		return
	}
	for _, m := range p.members {
		if losesLittle(m) {
			m.steps = 0
		}
	}
}

// byCheckedCholesky solves the tall members whose targets all lose little. The first few show whether the rest are worth a try.
func (p problem) byCheckedCholesky(s *backend.Scope) {
	const sampled = 6
	sample := p
	sample.x = s.New(backend.Float64, len(p.members), p.x.Rows(), sampled)
	for _, targets := range []*backend.Matrix{&sample.b, &sample.unframed, &sample.crossed} {
		if present(*targets) {
			*targets = targets.ColRange(0, sampled)
		}
	}
	sample.solveAndCheckLoss(s)
	promising := choose(p.members, func(m *member) bool { return m.solved })
	if promising.empty() {
		return
	}
	part := p.gather(s, promising)
	part.solveAndCheckLoss(s)
	promising.scatter(s, p.x, part.x)
}

// solveAndCheckLoss fills X, and leaves solved only the members that have lost little to TᵀB.
func (p problem) solveAndCheckLoss(s *backend.Scope) {
	p.fillCrossed(s, p.x)
	crossed := rowLengths(s, p.x.T())
	p.solveGram(s, p.x)
	p.acceptAll(Cholesky)
	for at, length := range rowLengths(s, p.x.T()) {
		m := p.members[at/p.x.Cols()]
		m.solved = m.solved && crossed[at] <= mostUnrefinedLoss*square(m.smallest)*length
	}
}
