package resident

import "github.com/ridgeless/ridgeless/backend"

// krylovCosts is a rough model of the ways to k eigenvectors of G = TᵀT, for an m×n T.
// Costs are multiply-adds at the speed of a large product.
type krylovCosts struct {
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

func newKrylovCosts(m, n, k int) krylovCosts {
	c := krylovCosts{m: m, n: n, k: k, width: usualWidth}
	if k > 4*c.width {
		c.width *= 2
	}
	return c
}

// on narrows the blocks for a CPU, which gains more from a small basis than from few steps.
func (c krylovCosts) on(s *backend.Scope) krylovCosts {
	const narrowest = 3
	switch {
	case !s.Backend().SharesHostMemory():
	case c.k <= narrowest:
		c.width = narrowest
	default:
		c.width = usualWidth
	}
	return c
}

func (c krylovCosts) gramCost() float64 { return float64(c.m) * square(float64(c.n)) / 2 }

// denseCost is that of the leading eigenvectors of a matrix of the given order, with no iteration.
func denseCost(order int) float64 { return square(float64(order)) * (float64(order) + 500) }

// stepCost is that of one more block, for a basis of the given size.
func (c krylovCosts) stepCost(size int, onGram bool) float64 {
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

// firstCheck returns the size of a basis that would do for a matrix of rank k.
func (c krylovCosts) firstCheck() int { return (c.k/c.width + 2) * c.width }

// nextCheck returns the size by which the steps since a check have cost three times as much as it did.
func (c krylovCosts) nextCheck(size int, onGram bool) int {
	steps := int(3*denseCost(size)/c.stepCost(size, onGram)) + 1
	return size + min(steps, max(size/c.width/2, 1))*c.width
}

// budgetOn returns the predicted cost of further steps beyond which a dense factorisation is the better way.
// On a CPU, the checks on the way add about two thirds, and only the dense one gains fully from float32.
func (c krylovCosts) budgetOn(s *backend.Scope, precision backend.Precision) float64 {
	if !s.Backend().SharesHostMemory() {
		return denseCost(c.n)
	}
	return 0.6 * denseCost(c.n) * float64(precision.Size()) / float64(backend.Float64.Size())
}
