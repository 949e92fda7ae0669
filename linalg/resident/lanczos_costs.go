package resident

// lanczosCosts is a rough model of a GPU's ways to k eigenvectors of G = TᵀT, for an m×n T.
// Costs are multiply-adds at the speed of a large product.
type lanczosCosts struct {
	m, n, k int
	width   int // of a block
}

const (
	// streamCost is what it costs to fetch an entry from memory.
	streamCost = 6
	// stepOverhead is the cost of the small primitives in one step.
	stepOverhead = 5e6
	// usualWidth is the rows of a CPU's tile.
	usualWidth = 6
)

func newLanczosCosts(m, n, k int) lanczosCosts {
	c := lanczosCosts{m: m, n: n, k: k, width: usualWidth}
	if k > 4*c.width {
		c.width *= 2
	}
	return c
}

func (c lanczosCosts) gramCost() float64 { return float64(c.m) * square(float64(c.n)) / 2 }

// denseCost is that of the leading eigenvectors of a matrix of the given order, with no iteration.
func denseCost(order int) float64 { return square(float64(order)) * (float64(order) + 500) }

// stepCost is that of one more block, for a basis of the given size.
func (c lanczosCosts) stepCost(size int, onGram bool) float64 {
	perColumn := c.m * (streamCost + 3*max(c.width, usualWidth)) // two thin products, in whole tiles
	if onGram {
		perColumn = c.n * (streamCost + c.width)
	}
	perColumn += (4*size + 40*c.width) * (streamCost + c.width)
	return float64(c.n)*float64(perColumn) + stepOverhead
}

// costOfSteps is that of going on from a basis of the given size, with a check at the end.
func (c lanczosCosts) costOfSteps(size int, steps float64, onGram bool) float64 {
	end := size + int(min(steps*float64(c.width), float64(c.n)))
	return steps*c.stepCost((size+end)/2, onGram) + denseCost(end)
}

// usualSteps is where a power-law spectrum has converged.
func (c lanczosCosts) usualSteps() int { return 3*c.k/c.width + 10 }

// pays reports whether an iteration is likely to beat a dense factorisation of G.
func (c lanczosCosts) pays() bool {
	steps := c.usualSteps()
	return 2*steps*c.width <= c.n && 1.5*c.costOfSteps(0, float64(steps), true) <= denseCost(c.n)
}

// startsOnT reports whether the usual steps cost less than G, or those that it takes to
// judge the spectrum far less.
func (c lanczosCosts) startsOnT() bool {
	steps := min(c.usualSteps(), 4*c.firstCheck()/c.width)
	return float64(steps)*c.stepCost(0, false) <= c.gramCost()
}

func (c lanczosCosts) startsWithGram() bool { return !c.pays() || !c.startsOnT() }

// firstCheck returns the size of a basis that would do for a matrix of rank k.
func (c lanczosCosts) firstCheck() int { return (c.k/c.width + 2) * c.width }

// nextCheck returns the size at which to check again, given the steps that are predicted to be left.
func (c lanczosCosts) nextCheck(size int, left float64, onGram bool) int {
	taken, room := size/c.width, (c.n/2-size)/c.width
	predicted := int(min(0.7*left, float64(room)))
	predicted = min(max(predicted, taken/3), room) // a check makes a GPU wait for the host, so they are few
	// The steps between two checks should cost three times as much as one.
	fewest := int(3*denseCost(size)/c.stepCost(size, onGram)) + 1
	fewest = min(fewest, max(taken/2, 1))
	return size + max(predicted, fewest)*c.width
}
