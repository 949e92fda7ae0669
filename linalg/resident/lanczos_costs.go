package resident

import "github.com/ridgeless/ridgeless/backend"

// krylovCosts is a rough model of the ways to k eigenvectors of G = TᵀT, for an m×n T.
// Costs are multiply-adds at the speed of a large product.
type krylovCosts struct {
	m, n, k int
	width   int // of a block
	onHost  bool
	// byColumns says that T is column-major, so that a CPU cannot use a band of it twice while that is in cache.
	byColumns bool
}

const (
	// streamCost is what it costs to fetch an entry from memory.
	streamCost = 6
	// cachedEntries is about how many a CPU's last cache holds.
	cachedEntries = 1 << 22
	// stepOverhead is the cost of the small primitives in one step on a GPU, and columnOverhead for one column on a CPU.
	stepOverhead, columnOverhead = 5e6, 2e5
	// usualWidth is the rows of a CPU's tile.
	usualWidth = 6
)

func newKrylovCosts(m, n, k int) krylovCosts {
	c := krylovCosts{m: m, n: n, k: k, width: usualWidth}
	if k > 4*c.width {
		c.width *= 2
	}
	return c
}

// krylovCostsOf returns those of k triplets of a's members.
func krylovCostsOf(s *backend.Scope, a backend.Matrix, k int) krylovCosts {
	c := newKrylovCosts(max(a.Rows(), a.Cols()), min(a.Rows(), a.Cols()), k).on(s)
	c.byColumns = (a.Rows() <= a.Cols()) != a.ColumnMajor()
	return c
}

// on narrows the blocks for a CPU, which gains more from a small basis than from few steps.
// A single column would too often start nearly orthogonal to one of two close eigenvectors.
func (c krylovCosts) on(s *backend.Scope) krylovCosts {
	const mostForPairs, mostForTriples = 16, 64
	c.onHost = s.Backend().SharesHostMemory()
	switch {
	case !c.onHost:
	case c.k <= mostForPairs:
		c.width = 2
	case c.k <= mostForTriples:
		c.width = 3
	default:
		c.width = usualWidth
	}
	return c
}

// goesAcross reports whether steps on T·Tᵀ save a CPU more than their longer basis costs.
func (c krylovCosts) goesAcross() bool {
	const fewestEntries = 1 << 17
	longestAspect := 16.0
	if c.m*c.n <= cachedEntries { // so that the second reading is quick
		longestAspect = 1.25
	}
	return c.onHost && c.byColumns && c.m*c.n >= fewestEntries && float64(c.m) <= longestAspect*float64(c.n)
}

func (c krylovCosts) gramCost() float64 { return float64(c.m) * square(float64(c.n)) / 2 }

// denseCost is that of the leading eigenvectors of a matrix of the given order, with no iteration.
func denseCost(order int) float64 { return square(float64(order)) * (float64(order) + 500) }

// stepCost is that of one more block, for a basis of the given size.
func (c krylovCosts) stepCost(size int, onGram bool) float64 {
	if c.onHost {
		perProduct := 3 + 1.4*float64(c.width) // for each entry that it reads
		rows := 5 * c.m / 3
		switch {
		case onGram:
			rows = c.n
		case c.byColumns && !c.goesAcross():
			rows = 5 * c.m / 2
		}
		if !onGram && c.m*c.n > cachedEntries {
			perProduct += streamCost
		}
		return float64(rows+3*size)*float64(c.n)*perProduct + columnOverhead*float64(c.width)
	}
	perColumn := c.m * (streamCost + 3*max(c.width, usualWidth)) // two thin products, in whole tiles
	if onGram {
		perColumn = c.n * (streamCost + c.width)
	}
	perColumn += (4*size + 40*c.width) * (streamCost + c.width)
	return float64(c.n)*float64(perColumn) + stepOverhead
}

// costOfSteps is that of going on from a basis of the given size, with a check at the end.
func (c krylovCosts) costOfSteps(size int, steps float64, onGram bool) float64 {
	end := size + int(min(steps*float64(c.width), float64(c.n)))
	return steps*c.stepCost((size+end)/2, onGram) + denseCost(end)
}

// usualSteps is where a power-law spectrum has converged.
func (c krylovCosts) usualSteps() int { return 3*c.k/c.width + 10 }

// pays reports whether an iteration is likely to beat a dense factorisation of G.
func (c krylovCosts) pays() bool {
	steps := c.usualSteps()
	return 2*steps*c.width <= c.n && 1.5*c.costOfSteps(0, float64(steps), true) <= denseCost(c.n)
}

// startsOnT reports whether the usual steps cost less than G, or those that it takes to
// judge the spectrum far less.
func (c krylovCosts) startsOnT() bool {
	steps := min(c.usualSteps(), 4*c.firstCheck()/c.width)
	return float64(steps)*c.stepCost(0, false) <= c.gramCost()
}

func (c krylovCosts) startsWithGram() bool { return !c.pays() || !c.startsOnT() }

// firstCheck returns the size of a basis that would do for a matrix of rank k.
func (c krylovCosts) firstCheck() int { return (c.k/c.width + 2) * c.width }

// nextCheck returns the size at which to check again, given the steps that are predicted to be left.
func (c krylovCosts) nextCheck(size int, left float64, onGram bool) int {
	taken, room := size/c.width, (c.n/2-size)/c.width
	predicted := int(min(0.7*left, float64(room)))
	if c.onHost { // an early prediction may be far too high
		predicted = min(predicted, taken)
	} else { // a check makes a GPU wait for the host, so there they are few
		predicted = min(max(predicted, taken/3), room)
	}
	// The steps between two checks should cost three times as much as one.
	fewest := int(3*denseCost(size)/c.stepCost(size, onGram)) + 1
	fewest = min(fewest, max(taken/2, 1))
	return size + max(predicted, fewest)*c.width
}

// costToBeat is the cost of further steps beyond which a dense factorisation is the better way.
func (c krylovCosts) costToBeat() float64 {
	if c.onHost { // the checks on the way add about a quarter
		return 0.8 * denseCost(c.n)
	}
	return denseCost(c.n)
}
