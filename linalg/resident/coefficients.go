package resident

import (
	"cmp"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A choice gives column j of member i the penalty lambdas[at(i, j)]. Its width is
// 1 if that does not depend on j, and otherwise the number of targets.
type choice struct {
	width int
	at    func(i, j int) int
}

// everyPenalty returns a choice for each penalty.
func everyPenalty(count int) []choice {
	choices := make([]choice, count)
	for l := range choices {
		choices[l] = choice{1, func(int, int) int { return l }}
	}
	return choices
}

// panelLength returns how many penalties to work on at once: enough for products
// to run at full rate, in a fraction of the memory that A takes.
func (p path) panelLength() int {
	columns := max(p.tall.Cols()/4, min(32, 1<<16/p.tall.Rows()))
	return max(1, columns/p.b.Cols())
}

// emitCoefficients hands over the caller's X for each choice.
func (p path) emitCoefficients(parent *backend.Scope, choices []choice, emit func(first, l int, x backend.Matrix)) {
	k, first := p.b.Cols(), 0
	runs := inCallersBatch(p.members).runs
	for panel := range slices.Chunk(choices, p.panelLength()) {
		s := parent.Nested()
		dst := s.New(p.task.a.Precision(), len(p.members), p.task.resultRows(), len(panel)*k)
		x := p.workspaceFor(s, dst)
		p.coefficients(s, x, panel...)
		p.restore(s, dst, x, func(i, j int) float64 { return p.lambdas[panel[j/k].at(i, j%k)] })
		for _, r := range runs {
			for c := 0; c < len(panel) && s.Err() == nil; c++ {
				emit(r.lo, first+c, dst.Members(r.at, r.end()).ColRange(c*k, (c+1)*k))
			}
		}
		first += len(panel)
		s.Close()
	}
}

// coefficients fills x with the problem's solutions for the choices, side by side.
func (p path) coefficients(parent *backend.Scope, x backend.Matrix, choices ...choice) {
	s := parent.Nested()
	defer s.Close()
	k := p.b.Cols()
	filters := make([]backend.Matrix, len(choices))
	weighted := s.New(x.Precision(), x.Batch(), p.tall.Cols(), x.Cols())
	for c, pick := range choices {
		filters[c] = p.filter(s, pick)
		s.Multiply(weighted.ColRange(c*k, (c+1)*k), p.projections, filters[c])
	}
	vectors, y := p.right, x
	if p.basis == ofWideGram {
		vectors, y = p.left, s.Like(weighted)
	}
	s.Gemm(1, vectors, weighted, 0, y)
	if p.basis == ofWideGram {
		s.Gemm(1, p.tall, y, 0, x)
	}
	if !p.viaGram() {
		return
	}
	p.planRefinement(choices)
	if p.mostSteps() == 0 {
		return
	}
	whole := p.problem
	whole.x, whole.b = x, s.New(x.Precision(), p.b.Batch(), p.b.Rows(), x.Cols())
	for c := range choices {
		s.Copy(whole.b.ColRange(c*k, (c+1)*k), p.b)
	}
	minusLambda := perMember(s, x.Precision(), p.members, 1, x.Cols(), func(i int, row []float64) {
		for j := range row {
			row[j] = -p.penalty(p.members[i], choices[j/k].at(i, j%k))
		}
	})
	solve := func(y backend.Matrix) {
		s.Gemm(1, vectors.T(), y, 0, weighted)
		for c, filter := range filters {
			block := weighted.ColRange(c*k, (c+1)*k)
			s.Multiply(block, block, filter)
		}
		s.Gemm(1, vectors, weighted, 0, y)
	}
	whole.refine(s, refinement{y: y, minusLambda: minusLambda, solve: solve})
}

// planRefinement gives each member the steps that the least of its chosen penalties needs.
func (p path) planRefinement(choices []choice) {
	for i, m := range p.members {
		least := choices[0].at(i, 0)
		for _, pick := range choices {
			for j := range pick.width {
				if l := pick.at(i, j); p.lambdas[l] < p.lambdas[least] {
					least = l
				}
			}
		}
		m.steps = 0
		if condition := m.conditionAt(p.penalty(m, least)); !p.harmless(condition) {
			m.steps = p.arithmetic().refinements(cmp.Or(m.unitCondition, condition))
		}
	}
}

// filter returns the factors that take projections to coefficients, with a column for each of the choice's.
func (p path) filter(s *backend.Scope, pick choice) backend.Matrix {
	n := p.tall.Cols()
	return perMember(s, p.tall.Precision(), p.members, pick.width, n, func(i int, filters []float64) {
		m := p.members[i]
		for j := range pick.width {
			p.fillFilter(piece(filters, j, n), m, p.penalty(m, pick.at(i, j)))
		}
	}).T()
}

func (p *path) fillFilter(filter []float64, m *member, lambda float64) {
	switch p.basis {
	case ofKernel:
		m.kernelFilter(filter, lambda)
	case ofSingularValues:
		for j := range m.Rank {
			filter[j] = shrunkInverse(m.sigma[j], lambda)
		}
	default:
		for j, sigma := range m.sigma {
			filter[j] = 1 / (sigma*sigma + lambda)
		}
	}
}
