package kernels

import (
	"math"
	"sync"
)

// A secular equation f(λ) = 1 + Σ zᵢ²/(pᵢ − λ) = 0 gives the eigenvalues of
// diag(p) + z·zᵀ. The poles p ascend strictly, and no zᵢ is zero, so root j lies
// between poles j and j+1.
//
// A root is kept as an offset from the nearer of those poles, its origin. Then every
// pᵢ − λ is accurate to its last digits, which the vectors need to be orthogonal.
type secular struct {
	poles, weights   []float64 // p and z²
	origins, offsets []float64 // the roots
	// lastStep is the step, relative to the offset, that needs no other after it.
	// Convergence is quadratic, so it is about the root of the precision wanted.
	lastStep float64
}

// rootsAtOnce is the most roots, or shifts, that one pass over the poles or rows serves. Each has a lane.
const rootsAtOnce = 64

// A secularPass is the memory of one pass, with a lane for each λ = origin + offset.
type secularPass[T Float] struct {
	origins, offsets [rootsAtOnce]T
	edges            [rootsAtOnce]T // the last pole that counts as below
	// These are f − 1 and f′, each split into the terms below and above.
	below, belowSlope, above, aboveSlope [rootsAtOnce]T
}

// A secularValue is one lane of those sums.
type secularValue struct{ below, belowSlope, above, aboveSlope float64 }

func (v secularValue) total() float64 { return 1 + v.below + v.above }

func valueInLane(pass *secularPass[float64], k int) secularValue {
	return secularValue{pass.below[k], pass.belowSlope[k], pass.above[k], pass.aboveSlope[k]}
}

// A search is the state of the iteration for one root.
type search struct {
	root int
	// gap names the poles gap and gap+1, which model f. They enclose the root, unless it is the last.
	gap    int
	origin float64
	// The offset is refined between low and high, which have the same sign.
	offset, low, high float64
	previous          float64 // f at the offset before
	fixedWeight       bool    // see modelStep
}

func (s *search) isLast() bool { return s.root > s.gap }

// evaluate fills a lane of the pass for each search. It sums in blocks, so that rounding errors do not pile up.
func (q *secular) evaluate(searches []search, pass *secularPass[float64]) {
	const block = 16
	for k := range searches {
		s := &searches[k]
		pass.origins[k], pass.offsets[k], pass.edges[k] = s.origin, s.offset, q.poles[s.gap]
		pass.below[k], pass.belowSlope[k], pass.above[k], pass.aboveSlope[k] = 0, 0, 0, 0
	}
	for i := 0; i < len(q.poles); i += block {
		active.f64.secular.sums(min(block, len(q.poles)-i), &q.poles[i], &q.weights[i], len(searches), &pass.origins[0])
	}
}

var secularPasses = sync.Pool{New: func() any { return new(secularPass[float64]) }}

// solve finds the roots [lo, hi), which are at most rootsAtOnce.
func (q *secular) solve(lo, hi int) {
	if len(q.poles) == 1 {
		q.origins[0], q.offsets[0] = q.poles[0], q.weights[0]
		return
	}
	pass := secularPasses.Get().(*secularPass[float64])
	defer secularPasses.Put(pass)
	searches := make([]search, 0, rootsAtOnce)
	for j := lo; j < min(hi, len(q.poles)-1); j++ {
		searches = append(searches, search{root: j, gap: j, origin: q.poles[j], offset: (q.poles[j+1] - q.poles[j]) / 2})
	}
	q.evaluate(searches, pass)
	for k := range searches {
		q.leaveMiddle(&searches[k], valueInLane(pass, k))
	}
	if hi == len(q.poles) {
		searches = append(searches, q.startLast())
	}

	for steps := 1; len(searches) > 0; steps++ {
		q.evaluate(searches, pass)
		left := 0
		for k := range searches {
			if s := &searches[k]; q.refine(s, valueInLane(pass, k), steps) {
				q.origins[s.root], q.offsets[s.root] = s.origin, s.offset
			} else {
				searches[left] = *s
				left++
			}
		}
		searches = searches[:left]
	}
}

// leaveMiddle picks a root's origin by the sign of f halfway between its poles, where s is.
// Its first guess keeps the terms of those two poles, and holds the others constant.
func (q *secular) leaveMiddle(s *search, v secularValue) {
	half, width := s.offset, 2*s.offset
	lower, upper := q.weights[s.gap], q.weights[s.gap+1]
	others := v.total() + (lower-upper)/half
	if v.total() > 0 {
		s.low, s.high = lower/(1+v.above)/2, half
		s.offset = innerRoot(others, others*width+lower+upper, lower*width)
	} else {
		s.origin, s.low, s.high = q.poles[s.gap+1], -half, upper/v.below/2
		s.offset = innerRoot(others, lower+upper-others*width, -upper*width)
	}
	if !(s.offset >= s.low && s.offset <= s.high) {
		s.offset = math.Copysign(half, s.high)
	}
}

// startLast starts from above: the last root exceeds its pole by between zₙ² and ‖z‖².
func (q *secular) startLast() search {
	n := len(q.poles) - 1
	var sum float64
	for _, weight := range q.weights {
		sum += weight
	}
	return search{root: n, gap: n - 1, origin: q.poles[n], offset: sum, low: q.weights[n] / 2, high: 2 * sum}
}

// refine takes a step, given f at the offset, and reports whether that is now the root. It solves a model
// of f with two poles, and bisection takes over where the model leaves the bracket, or dawdles.
func (q *secular) refine(s *search, v secularValue, steps int) (found bool) {
	const trustedSteps = 12
	f := v.total()
	noise := 2 * epsilon * (1 + math.Abs(v.below) + math.Abs(v.above))
	if !(math.Abs(f) > noise) {
		return true
	}
	if f > 0 {
		s.high = s.offset
	} else {
		s.low = s.offset
	}
	if 10*math.Abs(f) > math.Abs(s.previous) && f*s.previous > 0 {
		s.fixedWeight = !s.fixedWeight
	}
	s.previous = f

	step := q.modelStep(s, v)
	next := s.offset + step
	if math.Abs(step) <= q.lastStep*math.Abs(s.offset) {
		s.offset = next
		return true
	}
	inside := next > s.low && next < s.high
	if !inside || steps > trustedSteps && steps%2 == 0 {
		// The bracket may span many orders of magnitude.
		next = math.Copysign(math.Sqrt(s.low*s.high), s.offset)
		if !(next > s.low && next < s.high) {
			return true
		}
	}
	s.offset = next
	return false
}

// modelStep returns the step to the root of c + r/(p − λ) + r′/(p′ − λ), which has the value and
// slope of f, and the poles of the gap. Either each pole stands for all those on its side (Li's
// middle way), or the origin keeps its own weight, and the other pole stands for all the rest.
func (q *secular) modelStep(s *search, v secularValue) float64 {
	toLower := (q.poles[s.gap] - s.origin) - s.offset
	toUpper := (q.poles[s.gap+1] - s.origin) - s.offset
	f, slope := v.total(), v.belowSlope+v.aboveSlope
	lowerSlope, upperSlope := v.belowSlope, v.aboveSlope
	switch {
	case !s.fixedWeight || s.isLast():
	case s.offset > 0:
		lowerSlope = q.weights[s.gap] / (toLower * toLower)
		upperSlope = slope - lowerSlope
	default:
		upperSlope = q.weights[s.gap+1] / (toUpper * toUpper)
		lowerSlope = slope - upperSlope
	}
	c := f - toLower*lowerSlope - toUpper*upperSlope
	a := (toLower+toUpper)*f - toLower*toUpper*slope
	b := toLower * toUpper * f
	if s.isLast() {
		return -innerRoot(c, -a, b) // the other root
	}
	return innerRoot(c, a, b)
}

// innerRoot returns the root (a − √(a² − 4bc))/2c of c·x² − a·x + b, without cancellation.
func innerRoot(c, a, b float64) float64 {
	root := math.Sqrt(math.Abs(a*a - 4*b*c))
	if a > 0 {
		return 2 * b / (a + root)
	}
	return (a - root) / (2 * c)
}

// findExactWeights replaces the weights [lo, hi) by the zᵢ² for which the computed roots are exact, by Löwner's formula
// Πⱼ(λⱼ − pᵢ) / Πⱼ≠ᵢ(pⱼ − pᵢ). Gu and Eisenstat showed that vectors built on them are orthogonal.
func (q *secular) findExactWeights(lo, hi int) {
	active.f64.secular.products(q.weights[lo:hi], q.poles[lo:hi], len(q.poles), &q.poles[0], &q.origins[0], &q.offsets[0])
}
