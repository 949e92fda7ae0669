package kernels

import (
	"math"
	"sync"
)

// A hunt finds the roots whose places are in [first, end), and writes them to those places of values.
type hunt struct {
	pass *sturmPass[float64]
	*sturm
	values     []float64
	first, end int

	crowded, cutUp []bracket // of several roots: for the next pass, and in this one
	lone           []loneRoot
}

// A pass has no pointers and a size class of whole cache lines, so on its own it starts on one.
var hunts = sync.Pool{New: func() any { return &hunt{pass: new(sturmPass[float64])} }}

// A loneRoot is the only one in its bracket.
type loneRoot struct {
	bracket
	// widest is the bracket as it was first known. No other root lies in it.
	widest bracket
}

func (h *hunt) evaluate(counted, derived int) {
	active.f64.secular.sturm(len(h.rows), &h.rows[0].diagonal, counted, derived, &h.pass.shifts[0])
}

// wanted returns the places of those roots in b that the hunt is for.
func (h *hunt) wanted(b bracket) []float64 {
	first := max(b.first, h.first)
	return h.values[first:max(first, min(b.end, h.end))]
}

// isolate cuts the brackets until each is settled or holds one root. The fewer roots are left, the more cuts each gets.
func (h *hunt) isolate() {
	const leastShifts = rootsAtOnce / 2 // which take no longer than one, since each pivot waits for a division
	h.crowded, h.lone = h.crowded[:0], h.lone[:0]
	h.file(bracket{h.low, h.high, 0, len(h.rows)})
	for len(h.crowded) > 0 {
		h.cutUp, h.crowded = h.crowded, h.cutUp[:0]
		roots := 0
		for _, b := range h.cutUp {
			roots += len(h.wanted(b))
		}
		cutsPerRoot, at := max(leastShifts/roots, 1), 0
		for _, b := range h.cutUp {
			cuts := cutsPerRoot * len(h.wanted(b))
			h.cut(b, h.pass.shifts[at:at+cuts])
			at += cuts
		}
		h.evaluate(at, 0)
		at = 0
		for _, b := range h.cutUp {
			cuts := cutsPerRoot * len(h.wanted(b))
			h.divide(b, h.pass.shifts[at:at+cuts], h.pass.above[at:at+cuts])
			at += cuts
		}
	}
}

// divide files the parts of b between its shifts. Rounding may put their counts out of order.
func (h *hunt) divide(b bracket, shifts, counts []float64) {
	for j, shift := range shifts {
		above := min(max(int(counts[j]), b.first), b.end)
		if above < b.end {
			h.file(bracket{b.low, shift, above, b.end})
		}
		b.low, b.end = shift, above
	}
	h.file(b)
}

// file decides what is next for the roots in b.
func (h *hunt) file(b bracket) {
	switch wanted := h.wanted(b); {
	case len(wanted) == 0:
	case h.isSettled(b):
		for j := range wanted {
			wanted[j] = (b.low + b.high) / 2
		}
	case b.end-b.first == 1:
		h.lone = append(h.lone, loneRoot{b, b})
	default:
		h.crowded = append(h.crowded, b)
	}
}

// refine finds the lone roots. If one dawdles, every other step is a bisection.
func (h *hunt) refine() {
	const trustedSteps = 8
	for k := range h.lone {
		h.cut(h.lone[k].bracket, h.pass.shifts[k:k+1])
	}
	for steps := 1; len(h.lone) > 0; steps++ {
		h.evaluate(len(h.lone), len(h.lone))
		left := 0
		for k := range h.lone {
			root := &h.lone[k]
			next, found := h.step(root, k)
			if found {
				h.values[root.first] = next
				continue
			}
			h.pass.shifts[left] = next
			if math.IsNaN(next) || steps > trustedSteps && steps%2 == 1 {
				h.cut(root.bracket, h.pass.shifts[left:left+1])
			}
			h.lone[left] = *root
			left++
		}
		h.lone = h.lone[:left]
	}
}

// step narrows a root's bracket by what lane k has seen. It returns the root, or else the next shift, which may be NaN.
func (h *hunt) step(root *loneRoot, k int) (next float64, found bool) {
	x, slope, bend, n := h.pass.shifts[k], h.pass.slope[k], h.pass.bend[k], float64(len(h.rows))
	side := 1.0 // the sign of x − λ
	if int(h.pass.above[k]) > root.first {
		root.low, side = x, -1
	} else {
		root.high = x
	}

	// Newton's step errs by at most n·step²/clearance. It is trusted if this one root accounts for both
	// derivatives, which it does not where a tiny pivot has spoiled them.
	step, tolerance := 1/slope, h.tolerance(x)
	clearance := min(x-root.widest.low, root.widest.high-x)
	accurate := n*step*step <= tolerance*clearance || math.Abs(step) <= tolerance
	if accurate && step*side > 0 && math.Abs(bend*step*step-1) < 0.25 {
		return x - step, true
	}
	if h.isSettled(root.bracket) {
		return (root.low + root.high) / 2, true
	}

	// Laguerre's step converges cubically, and only rounding makes it pass the root.
	spread := math.Sqrt((n - 1) * math.Abs(n*bend-slope*slope))
	return min(max(x-n/(slope+side*spread), root.low), root.high), false
}
