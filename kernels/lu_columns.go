package kernels

import (
	"cmp"
	"math"
	"slices"
)

// Elimination shows a rank if it puts off the columns whose pivots are weak. The others still come in a fixed order,
// so that a matrix of full rank costs no more. A pivot is judged by its share: its size over its column's length.

// A columnChoice holds an entry for each column, which follows it to its place.
type columnChoice struct {
	order   []int // where each came from
	lengths []float64
	shares  []float64 // when last seen, or +Inf
	// floors hold, for each step, the share that its pivot must exceed.
	floors []float64
	// recent is about the geometric mean of the last few shares. A column is weak below weakRatio times that.
	recent, weakRatio float64
	// sawFloor says that some column has fallen short of one.
	sawFloor bool
	// stopsAtFloor then ends the search.
	stopsAtFloor bool
}

// newColumnChoice is given the ε of the data, and the share of a column's length that is noise. A few strong directions
// may take a third of the digits above that at once, and the others may fall steadily.
func newColumnChoice(n int, rounding, noise float64) *columnChoice {
	c := &columnChoice{
		order: spreadOrder(n, n), lengths: make([]float64, n), shares: slices.Repeat([]float64{math.Inf(1)}, n), floors: make([]float64, n),
	}
	c.weakRatio = 1.0 / 8
	if rounding <= epsilon { // which has the digits to spare for what a weak pivot magnifies
		c.weakRatio = 1.0 / 128
	}
	floor, fall := math.Cbrt(noise)/math.Sqrt(float64(n)), math.Pow(noise, 2/float64(3*n))
	for step := range c.floors {
		c.floors[step] = floor
		floor *= fall
	}
	return c
}

// spreadOrder returns so many of 0, …, n−1, in an order of which any start is evenly spread. Neighbouring columns
// are often so alike that a run of them is far worse conditioned than the whole, with no small pivot to show it.
func spreadOrder(n, count int) []int {
	order, taken := make([]int, 0, count), make([]bool, n)
	for turn := 0.0; len(order) < count; turn += math.Phi {
		if j := int(float64(n) * (turn - math.Floor(turn))); !taken[j] {
			order, taken[j] = append(order, j), true
		}
	}
	return order
}

func (c *columnChoice) limitRank(most int) {
	for step := most; step < len(c.floors); step++ {
		c.floors[step] = math.Inf(1)
	}
}

// least returns the share that a step's pivot must exceed.
func (c *columnChoice) least(step int) float64 { return max(c.weakRatio*c.recent, c.floors[step]) }

// accepts judges the size of a column's pivot. With no choice, any but zero will do in its turn.
func (c *columnChoice) accepts(step, column int, size float64) bool {
	if c == nil {
		return size > 0 && column == step
	}
	share := size / c.lengths[column]
	c.shares[column] = share
	c.sawFloor = c.sawFloor || share <= c.floors[step]
	if !(share > c.least(step)) {
		return false
	}
	before := cmp.Or(c.recent, share)
	c.recent = math.Sqrt(before * math.Sqrt(before*share))
	return true
}

func (c *columnChoice) givesUp() bool { return c.sawFloor && c.stopsAtFloor }

// exchange moves the entries of two columns.
func (c *columnChoice) exchange(i, j int) exchange {
	c.order[i], c.order[j] = c.order[j], c.order[i]
	c.lengths[i], c.lengths[j] = c.lengths[j], c.lengths[i]
	c.shares[i], c.shares[j] = c.shares[j], c.shares[i]
	return exchange{i, j}
}

// fillPanel replaces its weak columns by the last before end that are not, and shortens it if those run out.
func (c *columnChoice) fillPanel(panel span, end int) (span, []exchange) {
	if panel.size() == 0 || c.givesUp() {
		return span{panel.lo, panel.lo}, nil
	}
	var exchanges []exchange
	least, spare := c.least(panel.lo), end-1
	for j := panel.lo; j < panel.hi; j++ {
		if c.shares[j] > least {
			continue
		}
		for spare > j && !(c.shares[spare] > least) {
			spare--
		}
		if spare <= j {
			return span{panel.lo, j}, exchanges
		}
		exchanges = append(exchanges, c.exchange(j, spare))
	}
	return panel, exchanges
}

// extendToGap takes pivots from the columns up to end, until none is left or the rest fall suddenly to what
// rounding may leave. That is a multiple of the given ε, which may be 0. It reports whether it got so far.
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
		case best > c.least(e.rank):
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
// The first r columns that come express the others with coefficients of norm about 3r, which magnify rounding. This leaves r/10.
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
