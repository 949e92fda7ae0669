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
	// unresolved is the resolution of a divisor below which its row is refitted.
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
// returns the rows that must be refitted.
func (p path) projectComplement(parent *backend.Scope, c complement) (refits []heldOut) {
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

	each := make([]*memberComplement, len(p.members))
	for i, m := range p.members {
		each[i] = &memberComplement{
			member: m, omega: omegas[i], inside: piece(inside, i, rows),
			diagonal: piece(diagonals, i, rows), image: piece(images, i, k*rows),
			empty: p.basisRank(m) >= p.task.freedom(m), mayHide: p.mayHideComplement(m), definite: p.basis == ofSingularValues,
		}
		each[i].findSuspects()
	}
	for suspects, chosen := range groupsOf(each, func(one *memberComplement) int { return len(one.suspects) }) {
		if suspects > 0 && s.Err() == nil {
			p.sharpen(s, chosen, c.image)
		}
	}
	for i, one := range each {
		if one.member.Err != nil || s.Err() != nil {
			continue
		}
		for _, row := range one.doubtfulRows(cheapRefits / (rows * p.tall.Rows() * p.tall.Cols())) {
			refits = append(refits, heldOut{member: one.member, place: i, row: row})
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
	definite bool      // no g is negative
	diagonal []float64 // of P
	image    []float64 // (P·B)ᵀ
	omega    float64
	inside   []float64 // the diagonal of left·diag(g)·leftᵀ
	suspects []int
}

// findSuspects lists the rows whose Pᵢᵢ has cancelled, unless P is known to be 0.
func (c *memberComplement) findSuspects() {
	if c.empty {
		clear(c.diagonal)
		clear(c.image)
		return
	}
	for row, value := range c.diagonal {
		if value < cancelled && c.member.Err == nil && c.member.weights.root(row) > 0 {
			c.suspects = append(c.suspects, row)
		}
	}
}

// sharpen recomputes those rows, of which each chosen member has as many, from p = P·eᵢ:
// Pᵢᵢ = |p|² and (P·B)ᵢ = pᵀ(P·B). The errors are then ε·|p|, not ε.
func (p path) sharpen(parent *backend.Scope, chosen group[*memberComplement], image backend.Matrix) {
	s := parent.Nested()
	defer s.Close()
	count, rows := len(chosen.items[0].suspects), image.Cols()
	units := make([]float64, len(chosen.items)*count*rows)
	for i, one := range chosen.items {
		for at, row := range one.suspects {
			units[(i*count+at)*rows+row] = 1
		}
	}
	projected := s.FromValues(backend.Float64, len(chosen.items), count, rows, units)
	left := chosen.gather(s, p.samples.left)
	s.Gemm(-1, s.Product(projected, left), left.T(), 1, projected)
	if p.Intercept {
		axis := chosen.gather(s, p.frame.axis())
		s.Gemm(-1, s.Product(projected, axis), axis.T(), 1, projected)
	}
	squares := rowValues(s, backend.SumSquares, projected)
	products := s.Values(s.Product(projected, chosen.gather(s, image).T()))
	for i, one := range chosen.items {
		one.takeSharpened(piece(squares, i, count), piece(products, i, count*image.Rows()))
	}
}

// takeSharpened enters each suspect's Pᵢᵢ and (P·B)ᵢ.
func (c *memberComplement) takeSharpened(squares, products []float64) {
	rows, k := len(c.diagonal), len(products)/len(squares)
	for at, row := range c.suspects {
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

// resolution compares a row's divisor with the errors of its terms, in units of ε. A sum of
// squares errs by its root, with a margin as that grows with the condition number.
func (c *memberComplement) resolution(row int) float64 {
	const margin = 100
	outside, inside := c.diagonal[row], c.inside[row]
	insideError := 1.0
	if c.definite {
		insideError = min(1, margin*math.Sqrt(inside)+backend.Float64.Epsilon())
	}
	return math.Abs(c.omega*outside+inside) / (insideError + margin*c.omega*math.Sqrt(outside))
}

// doubtfulRows returns the rows to refit, the worst first. Up to cheap of them may be taken on suspicion.
func (c *memberComplement) doubtfulRows(cheap int) []int {
	limit := unresolved
	if cheap == 0 {
		limit = unresolvedIfDear
	}
	var doubtful, alone []int
	for row, value := range c.diagonal {
		switch {
		case c.member.weights.root(row) == 0:
		case c.resolution(row) < limit:
			doubtful = append(doubtful, row)
		case value == 0 && !c.empty && c.mayHide && math.Abs(c.inside[row]) < unresolved*c.omega:
			alone = append(alone, row) // its p may be too small to tell from 0
		}
	}
	slices.SortStableFunc(doubtful, func(a, b int) int { return cmp.Compare(c.resolution(a), c.resolution(b)) })
	if most := max(mostRefits, cheap); len(doubtful) > most {
		const worthwhile = 4 // times the error of the worst row that stays
		stays := c.resolution(doubtful[most])
		doubtful = slices.DeleteFunc(doubtful[:most], func(row int) bool { return worthwhile*c.resolution(row) > stays })
	}
	return append(doubtful, alone[:min(len(alone), cheap)]...)
}
