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
	// sawFloor says that some column has fallen short of its floor, and stopsAtFloor that the search then ends.
	sawFloor, stopsAtFloor bool
}

// newColumnChoice is given the ε of the data, and the share of a column's length that is noise. A few strong directions
// may take a third of the digits above that at once, and the others may fall steadily.
func newColumnChoice(n int, rounding, noise float64) *columnChoice {
	c := &columnChoice{
		order:     spreadOrder(n, n),
		lengths:   make([]float64, n),
		shares:    slices.Repeat([]float64{math.Inf(1)}, n),
		floors:    make([]float64, n),
		weakRatio: 1.0 / 8,
	}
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
