package kernels

import "math"

// Every sweep rounds the diagonal anew, so n values drift by up to n·ε/2. One Newton step on
// det(BᵀB − σ²I) undoes that, with the bidiagonal B as it was before the sweeps.

// mostUnpolished is the number of float64 values up to which the drift is too small to repay the step.
const mostUnpolished = 8

// leastPolished is added to squares, so that their products stay clear of slow subnormal numbers.
func leastPolished[T Float]() T { return T(square(machineEpsilon[T]() / 4)) }

// squaresOf returns the squares of x's entries plus leastPolished, and one more entry if their number is odd.
func (g *group[T]) squaresOf(x laneVector[T]) laneVector[T] {
	squares := g.vector(roundUp(x.length, 2))
	g.copyVector(squares, x)
	g.multiply(x, squares.slice(0, x.length))
	floors, least := g.spare[:g.width], leastPolished[T]()
	for k := range floors {
		floors[k] = least
	}
	g.micro.block.combine(squares.length, g.width, &floors[0], 0, &squares.data[0], squares.stride, 1, 1)
	return squares
}

// diagonalizeAndPolish is diagonalize that also finds the slopes.
func (f *laneSVD[T]) diagonalizeAndPolish() {
	n := f.d.length
	diagonal, beside := f.squaresOf(f.d), f.squaresOf(f.e.slice(1, n+1))
	f.diagonalize()
	f.slopes = f.squaresOf(f.d)
	for j := 0; j < n; j += 2 {
		for k := 0; k < f.count; k += f.lanes.width {
			f.lanes.slopes(n, &diagonal.data[k], &beside.data[k], &f.slopes.entry(j)[k], f.width)
		}
	}
}

// polish takes that step for lane k's values s, which came from the places in order. It leaves those that have a
// close neighbour, where the step may go astray, and those so small that it would be more than their drift.
func (f *laneSVD[T]) polish(s []T, stride, k int, order []int) {
	const mostDrift, leastGap = 32, 2048 // in units of ε·σ
	eps, above := machineEpsilon[T](), math.Inf(1)
	for j, from := range order {
		value, below := float64(s[j*stride]), 0.0
		if j+1 < len(order) {
			below = float64(s[(j+1)*stride])
		}
		// σ² moves by −1/slope, and so σ by this share of itself.
		at := from*f.width + k
		share := -0.5 / (square(float64(f.d.data[at])) * float64(f.slopes.data[at]))
		gap := leastGap * eps * value
		isolated := above-value > gap && value-below > gap
		if isolated && math.Abs(share) <= mostDrift*eps {
			s[j*stride] = T(value + value*share)
		}
		above = value
	}
}
