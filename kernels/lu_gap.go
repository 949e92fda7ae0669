package kernels

import (
	"math"
	"slices"
)

// extendToGap takes pivots from the columns up to end, until none is left or the rest fall suddenly to what
// rounding may leave. That is a multiple of the given ε, which may be 0. It reports whether it got so far.
// fresh is as in extend.
func (e *elimination[T]) extendToGap(fresh, end int, rounding float64) bool {
	c, measuredAt := e.choice, -1
	for ; ; fresh = end {
		e.extend(fresh, end)
		if e.rank == end {
			return true
		}
		if c.givesUp() || e.rank == measuredAt {
			return false
		}
		measuredAt = e.rank
		switch best := e.measureShares(end); {
		case best > c.least(e.rank): // a column that was put off has become strong enough
		case best <= c.weakRatio*c.recent && best < rounding*e.magnification(end):
			return true
		case best > c.floors[e.rank]:
			c.recent = best
		default:
			return false
		}
	}
}

// magnification bounds the share that rounding leaves in the columns before end, over ε. Their
// coefficients in the pivots' columns and rows magnify it, and are the longest if few are left.
func (e *elimination[T]) magnification(end int) float64 {
	rank, left := float64(e.rank), float64(end-e.rank)
	return 16 / e.choice.weakRatio * math.Sqrt(rank*(1+rank/left))
}

// measureShares renews those of the columns that are left before end, and returns the largest.
func (e *elimination[T]) measureShares(end int) float64 {
	shares := e.choice.shares[e.rank:end]
	LargestInColumns(e.team, shares, e.a.Block(e.rank, e.rank, e.a.Rows-e.rank, len(shares)))
	for j, entry := range shares {
		shares[j] = math.Abs(entry) / e.choice.lengths[e.rank+j]
	}
	return slices.Max(shares)
}

// chooseLastAgain undoes the last few steps, and puts in their place the columns that partial pivoting picks from their rows of U.
// The first r columns that come express the others with coefficients of norm about 3r, which magnify rounding. A better end shortens them.
func (e *elimination[T]) chooseLastAgain(steps int) {
	first, c := e.rank-steps, e.choice
	rest := e.a.from(first, first)
	l, lRoom := ScratchMatrix[T](rest.Rows, steps)
	defer lRoom.Release()
	uT, uRoom := ScratchMatrix[T](rest.Cols, steps)
	defer uRoom.Release()
	left, top := rest.Block(0, 0, rest.Rows, steps), rest.Block(0, 0, steps, rest.Cols)
	Copy(e.team, l, left)
	Copy(e.team, uT.T(), top)
	ZeroAboveDiagonal(nil, l.Block(0, 0, steps, steps))
	ZeroAboveDiagonal(nil, uT.Block(0, 0, steps, steps))
	for j := range steps {
		*l.At(j, j) = 1
	}
	Fill(e.team, left, Whole, 0)
	Fill(e.team, top, Whole, 0)
	Gemm(e.team, 1, l, uT.T(), 1, rest)

	across := newElimination(e.team, uT)
	across.extend(0, steps)
	var exchanges []exchange
	for j, pivot := range across.pivots[:across.rank] {
		exchanges = append(exchanges, c.exchange(first+j, first+pivot))
	}
	e.exchangeColumns(e.team, exchanges)
	clear(c.shares[first:])
	for j := range steps {
		c.shares[first+j] = math.Inf(1)
	}
	e.rank = first
}
