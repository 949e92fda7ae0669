package resident

import (
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// workspaceFor returns the matrix in which to solve for the result dst: its own
// coefficients, if restore can work in place.
func (p problem) workspaceFor(s *backend.Scope, dst backend.Matrix) backend.Matrix {
	rows := p.orient(p.tall).Cols()
	changesRows := p.Kernel && p.Intercept // on leaving the frame
	if dst.Precision() == p.precision() && !changesRows {
		return dst.RowRange(0, rows)
	}
	return s.New(p.precision(), dst.Batch(), rows, dst.Cols())
}

// restore turns solutions x of the problem into the caller's, in dst. Column j of
// member i had the penalty lambda(i, j). It fails the members that overflow.
func (p problem) restore(parent *backend.Scope, dst, x backend.Matrix, lambda func(i, j int) float64) {
	if parent.Err() != nil {
		return
	}
	s := parent.Nested()
	defer s.Close()
	if p.Kernel {
		x = p.frame.leave(s, x)
	}
	if !p.anyScaled() {
		if p.Intercept {
			s.Copy(dst.RowRange(x.Rows(), x.Rows()+1), p.intercept(s, x, nil))
		}
		p.deliver(s, dst, x, false)
		return
	}
	excesses := p.columnExponents(x, func(m *member, i, j int) int {
		_, excess := m.penalty(x.Precision(), lambda(i, j))
		return -excess
	})
	if p.Intercept {
		intercept := p.intercept(s, x, excesses)
		scaleColumns(s, intercept, p.columnExponents(x, func(m *member, _, j int) int { return m.target(j) }))
		s.Copy(dst.RowRange(x.Rows(), x.Rows()+1), intercept)
	}
	exponents := p.columnExponents(x, func(m *member, i, j int) int {
		return m.target(j) - m.exponent + excesses[i*x.Cols()+j]
	})
	scaleColumns(s, x, exponents)
	p.deliver(s, dst, x, anyNonZero(exponents))
}

// anyScaled reports whether a member's A, B or any penalty was brought into range.
func (p problem) anyScaled() bool {
	precision, largest := p.precision(), slices.Max(p.task.lambdas)
	return slices.ContainsFunc(p.members, func(m *member) bool {
		_, excess := m.penalty(precision, largest)
		return m.exponent != 0 || m.targets != nil || excess != 0
	})
}

// deliver puts x in dst, and blanks the members that have failed or overflow.
func (p problem) deliver(s *backend.Scope, dst, x backend.Matrix, rescaled bool) {
	coefficients := dst.RowRange(0, x.Rows())
	if x != coefficients {
		s.Copy(coefficients, x)
	}
	switch {
	case p.Intercept && x == coefficients && !rescaled: // a coefficient that is not finite shows in mean(A)·X
		failOverflow(s, p.members, dst.RowRange(x.Rows(), dst.Rows()))
	case x != coefficients || rescaled || p.Cutoff != 0 || slices.ContainsFunc(p.members, p.mayOverflow):
		failOverflow(s, p.members, dst)
	}
	blankFailures(s, p.members, dst)
}

// mayOverflow reports whether a member's X could do so, although its data are in range.
func (p problem) mayOverflow(m *member) bool {
	switch {
	case !m.solved || p.stage == basisStage:
		return false
	case p.wide && p.task.startsWithCholesky() && !p.task.framed() && m.Condition <= 1/p.precision().Epsilon():
		// |X| ≤ κ·|B|/|A|
		return false
	case p.narrow():
		return true
	}
	return present(p.b) && m.Route != Cholesky // a pseudoinverse has its cut-off
}

// intercept returns mean(B) − mean(A)·X in the units of the scaled B, where X is x times 2^excesses.
func (p problem) intercept(s *backend.Scope, x backend.Matrix, excesses []int) backend.Matrix {
	intercept := s.Product(p.frame.meanA, convert(s, backend.Float64, x))
	scaleColumns(s, intercept, excesses)
	k := p.b.Cols()
	for j := 0; j < x.Cols(); j += k { // a path has several solutions side by side
		one := intercept.ColRange(j, j+k)
		s.Add(one, 1, p.frame.meanB, -1, one)
	}
	return intercept
}

// columnExponents tabulates f for column j of each member i of x.
func (p problem) columnExponents(x backend.Matrix, f func(m *member, i, j int) int) []int {
	exponents := make([]int, 0, len(p.members)*x.Cols())
	for i, m := range p.members {
		for j := range x.Cols() {
			exponents = append(exponents, f(m, i, j))
		}
	}
	return exponents
}
