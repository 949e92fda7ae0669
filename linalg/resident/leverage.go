package resident

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/kernels"
)

// As a row's leverage Hᵢᵢ nears 1, the divisor 1 − Hᵢᵢ cancels. The Gram matrix gives
// way to the SVD, then subtraction to an explicit projection, and at last the formula to a refit.
const (
	// cancelled is the Pᵢᵢ below which it is taken as |P·eᵢ|², not by subtraction.
	cancelled = 1e-3
	// unresolved is the divisor, relative to its largest possible term, below which a row is refitted.
	// Where even one refit is dear, a row may lose as much as a large Gram matrix does.
	unresolved, unresolvedIfDear = 1e-7, 1 / evenPathLoss
	// mostRefits limits the refits of a member, unless they take fewer flops than cheapRefits.
	mostRefits, cheapRefits = 16, 1 << 26
)

// distrustLeverage withdraws from a tall Gram matrix the members for which 1 − Hᵢᵢ cancels too many digits.
func (p path) distrustLeverage(parent *backend.Scope) {
	s := parent.Nested()
	defer s.Close()
	filter := perMember(s, p.b.Precision(), p.members, 1, p.tall.Cols(), func(i int, g []float64) {
		p.fillFilter(g, p.members[i], p.members[i].lambda)
	})
	leverages := s.Product(filter, p.samples.squares.T())
	if p.Intercept {
		shares := s.Like(p.frame.axis().T())
		s.Multiply(shares, p.frame.axis().T(), p.frame.axis().T())
		s.Add(leverages, 1, leverages, 1, shares)
	}
	for i, leverage := range rowValues(s, backend.Largest, leverages) {
		m, divisor := p.members[i], 1-leverage
		switch loss := square(m.Condition); {
		case p.narrow():
			m.trusted = loss <= 2*narrowPathLoss*divisor
		case p.Route == Cholesky:
			m.trusted = loss <= 10*evenPathLoss*divisor
		default:
			m.trusted = divisor >= kernels.SafeDivisor || loss <= gradedPathLoss*divisor
		}
	}
}

// projectComplement turns the complement for P = I into that for I − left·leftᵀ. It
// returns each member's rows that must be refitted, or nil if there are none.
func (p path) projectComplement(parent *backend.Scope, c complement) (refits [][]int) {
	s := parent.Nested()
	defer s.Close()
	rows, k := c.diagonal.Cols(), c.image.Rows()
	s.Gemm(-1, p.projections.T(), p.samples.left.T(), 1, c.image)
	s.Add(c.diagonal, 1, c.diagonal, -1, s.ReduceRows(backend.Sum, p.samples.squares).T())
	omegas := make([]float64, len(p.members))
	g := perMember(s, backend.Float64, p.members, 1, p.tall.Cols(), func(i int, g []float64) {
		omegas[i] = p.fillWeights(g, p.members[i], p.members[i].lambda)
	})
	inside := s.Values(s.Product(g, p.samples.squares.T()))
	diagonals, images := s.Values(c.diagonal), s.Values(c.image)

	for i, m := range p.members {
		if m.Err != nil || s.Err() != nil {
			continue
		}
		one := memberComplement{
			member: m, omega: omegas[i], inside: piece(inside, i, rows),
			diagonal: piece(diagonals, i, rows), image: piece(images, i, k*rows),
			empty: p.basisRank(m) >= p.task.freedom(m), mayHide: p.mayHideComplement(m),
		}
		if one.empty {
			clear(one.diagonal)
			clear(one.image)
		} else {
			one.sharpen(s, p.samples.left.Member(i), p.frame.axisOf(i), c.image.Member(i))
		}
		doubtful := one.doubtfulRows(cheapRefits / (rows * p.tall.Rows() * p.tall.Cols()))
		if doubtful != nil {
			if refits == nil {
				refits = make([][]int, len(p.members))
			}
			refits[i] = doubtful
		}
	}
	s.Upload(c.diagonal, backend.HostOf(diagonals, len(p.members), 1, rows))
	s.Upload(c.image, backend.HostOf(images, len(p.members), k, rows))
	return refits
}

// mayHideComplement reports whether a row's P·eᵢ could be too small to tell from 0, and yet not 0.
// In a wide A that takes a row which dwarfs those that it depends on.
func (p path) mayHideComplement(m *member) bool {
	const dwarfing = 1e8
	return !p.wide || p.basis == ofKernel || m.Rank > 0 && m.sigma[0] > dwarfing*m.sigma[m.Rank-1]
}

// basisRank returns the number of the member's columns of left that are not zero.
func (p path) basisRank(m *member) int {
	if p.basis == ofKernel {
		return floats.Count(func(value float64) bool { return value != 0 }, m.sigma)
	}
	return m.Rank
}

// A memberComplement is one member's complement on the host, at its least penalty.
type memberComplement struct {
	member   *member
	empty    bool      // the fit can interpolate, so that P = 0
	mayHide  bool      // a Pᵢᵢ that comes out as 0 may not be
	diagonal []float64 // of P
	image    []float64 // (P·B)ᵀ
	omega    float64
	inside   []float64 // the diagonal of left·diag(g)·leftᵀ
}

// sharpen recomputes the rows whose Pᵢᵢ has cancelled, from p = P·eᵢ: Pᵢᵢ = |p|² and
// (P·B)ᵢ = pᵀ(P·B). The errors are then ε·|p|, not ε.
func (c memberComplement) sharpen(parent *backend.Scope, left, axis, image backend.Matrix) {
	var suspects []int
	for row, value := range c.diagonal {
		if value < cancelled && c.member.weights.root(row) > 0 {
			suspects = append(suspects, row)
		}
	}
	if suspects == nil {
		return
	}
	s := parent.Nested()
	defer s.Close()
	rows, k := len(c.diagonal), image.Rows()
	units := make([]float64, len(suspects)*rows)
	for at, row := range suspects {
		units[at*rows+row] = 1
	}
	projected := s.FromValues(backend.Float64, 1, len(suspects), rows, units)
	s.Gemm(-1, s.Product(projected, left), left.T(), 1, projected)
	if present(axis) {
		s.Gemm(-1, s.Product(projected, axis), axis.T(), 1, projected)
	}
	squares := rowValues(s, backend.SumSquares, projected)
	products := s.Values(s.Product(projected, image.T()))
	for at, row := range suspects {
		// A row that no other helps to fit has p = 0, and ω would magnify its rounding errors.
		const rounding = 1e-11
		if squares[at] < square(rounding) {
			squares[at] = 0
			clear(piece(products, at, k))
		}
		c.diagonal[row] = squares[at]
		for j, product := range piece(products, at, k) {
			c.image[j*rows+row] = product
		}
	}
}

// doubtfulRows returns the rows to refit, the worst first. Up to cheap of them may be taken on suspicion.
func (c memberComplement) doubtfulRows(cheap int) []int {
	// resolution compares the divisor with the errors of its terms, ε and ε·ω·|p|. The
	// second has a margin, as it grows with the condition number.
	const projectionMargin = 100
	resolution := func(row int) float64 {
		outside := c.omega * c.diagonal[row]
		return math.Abs(outside+c.inside[row]) / (1 + c.omega*math.Sqrt(c.diagonal[row])*projectionMargin)
	}
	limit := unresolved
	if cheap == 0 {
		limit = unresolvedIfDear
	}
	var doubtful, alone []int
	for row, value := range c.diagonal {
		switch {
		case c.member.weights.root(row) == 0:
		case resolution(row) < limit:
			doubtful = append(doubtful, row)
		case value == 0 && !c.empty && c.mayHide && math.Abs(c.inside[row]) < unresolved*c.omega:
			alone = append(alone, row) // its p may be too small to tell from 0
		}
	}
	slices.SortStableFunc(doubtful, func(a, b int) int { return cmp.Compare(resolution(a), resolution(b)) })
	doubtful = doubtful[:min(len(doubtful), max(mostRefits, cheap))]
	return append(doubtful, alone[:min(len(alone), cheap)]...)
}

// refit adds to a member's leave-one-out errors that of one row, predicted by a fit in which it has no weight.
func (t *task) refit(parent *backend.Scope, scores scoreTable, m *member, row int) {
	s := parent.Nested()
	defer s.Close()
	a := convert(s, backend.Float64, memberOf(t.a, m.index))
	b := convert(s, backend.Float64, memberOf(t.b, m.index))
	weights := make([]float64, a.Rows())
	for i := range weights {
		if i != row {
			weights[i] = math.Ldexp(square(m.weights.root(i)), m.weights.exponent)
		}
	}
	record := func(_, l int, x backend.Matrix) {
		miss := s.Clone(backend.Float64, b.RowRange(row, row+1))
		if present(x) {
			s.Gemm(-1, a.RowRange(row, row+1), x.RowRange(0, a.Cols()), 1, miss)
		}
		if t.Intercept {
			s.Add(miss, 1, miss, -1, x.RowRange(a.Cols(), a.Cols()+1))
		}
		leaveOneOut, _ := scores.at(m.index, l)
		for j, value := range s.Values(miss) {
			leaveOneOut[j] += square(m.weights.root(row)*math.Ldexp(value, -m.target(j))) / float64(a.Rows())
		}
		s.Free(miss)
	}
	if m.weights.live == 1 { // with no other sample, X = 0
		for l := range t.lambdas {
			record(0, l, backend.Matrix{})
		}
		return
	}
	options := t.Options
	options.Weights = rowOf(s, weights)
	others := newRegression(s, a, b, t.lambdas, options)
	others.data, others.spectral = t.data, true
	others.run(s, func(s *backend.Scope, p problem, _ selection) {
		path{problem: p, lambdas: t.lambdas, use: func(p path, s *backend.Scope) {
			p.emitCoefficients(s, everyPenalty(len(t.lambdas)), record)
		}}.decompose(s)
	})
	m.Err = cmp.Or(m.Err, others.members[0].Err)
}
