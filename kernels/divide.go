package kernels

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"
)

// A division solves a symmetric tridiagonal or an upper bidiagonal problem by divide and
// conquer. The two halves are solved, and joining them is a change of rank one: see merge.
//
// The values and what determines them are in float64. Only the vectors are in T.
type division[T Float] struct {
	team       *Team
	bidiagonal bool
	// d is the diagonal, which becomes the values. e lies beside it.
	d, e []float64
	// left and right hold the vectors by rows. A solved part fills its block of their
	// diagonal, in no particular order. A tridiagonal problem has no left.
	left, right Matrix[T]
	// unwanted is how many of the least values, and their vectors, may be left arbitrary.
	unwanted int
	// noise is a change that any part may take, however small its own entries. The reduction has made as much.
	noise float64
	// first and last are the end entries of each right vector: all that the values depend on.
	first, last []float64

	// A part of the problem owns its range of these, so that parts run side by side.
	work           []T // pitch elements an index
	pitch          int
	order, grouped []int
	reach          []reach

	failed atomic.Bool
}

// divisionPitch returns the work that an index needs for one side's vectors.
func divisionPitch[T Float](n int) int {
	return PaddedStride[T](n/2+1) + PaddedStride[T](min(n, tuning.mergePanel))
}

// run overwrites d with the values in descending order, sets the vectors to match, and
// reports whether every leaf converged.
func (p *division[T]) run() bool {
	n := len(p.d)
	ends := NewScratch[float64](2 * n)
	defer ends.Release()
	p.first, p.last = ends.Data[:n], ends.Data[n:]
	indices := make([]int, 2*n)
	p.order, p.grouped = indices[:n], indices[n:]
	p.reach = make([]reach, n)
	p.pitch = divisionPitch[T](n) * (p.left.Rows + p.right.Rows) / n
	p.noise = negligibleShare * machineEpsilon[T]() * max(largestMagnitude(p.d), largestMagnitude(p.e))
	Fill(p.team, p.left, Whole, 0)
	Fill(p.team, p.right, Whole, 0)
	p.solve(0, n)
	p.sort()
	return !p.failed.Load()
}

// width returns the number of columns in the rows [lo, hi). A bidiagonal part that
// stops short of the corner has one more column than rows, and so a null vector.
func (p *division[T]) width(lo, hi int) int {
	if p.bidiagonal && hi < len(p.d) {
		return hi - lo + 1
	}
	return hi - lo
}

// solve solves the part in the rows [lo, hi).
func (p *division[T]) solve(lo, hi int) {
	p.team.Check()
	if p.width(lo, hi) <= stripCols {
		p.solveLeaf(lo, hi)
		return
	}
	// A bidiagonal matrix loses its middle row. A tridiagonal one loses the 2×2 block
	// [|e| e; e |e|], of rank one, that couples its halves.
	middle := (lo + hi) / 2
	second := middle
	if p.bidiagonal {
		second++
	} else {
		p.d[middle-1] -= math.Abs(p.e[middle-1])
		p.d[middle] -= math.Abs(p.e[middle-1])
	}
	if hi-lo < tuning.parallelDivision {
		p.solve(lo, middle)
		p.solve(second, hi)
	} else {
		halves := [2][2]int{{lo, middle}, {second, hi}}
		p.team.For(2, func(i int) { p.solve(halves[i][0], halves[i][1]) })
	}
	p.join(lo, second, hi)
}

func (p *division[T]) solveLeaf(lo, hi int) {
	n, width := hi-lo, p.width(lo, hi)
	d, e := p.d[lo:hi], p.e[lo:lo+width-1]
	scratch := NewScratch[float64](2 * stripRoom)
	defer scratch.Release()
	left := newStrip(scratch.Data[:stripRoom], n)
	right := newStrip(scratch.Data[stripRoom:], width)

	factor := unitScale[float64](max(largestMagnitude(d), largestMagnitude(e)))
	scaleVector(d, factor)
	scaleVector(e, factor)
	tolerance := max(machineEpsilon[T]()/4, p.noise*factor)
	var converged bool
	if p.bidiagonal {
		converged = iterateBidiagonal(d, e, tolerance, &left, &right)
	} else {
		converged = iterateTridiagonal(d, e, tolerance, &right)
	}
	if !converged {
		p.failed.Store(true)
	}
	scaleVector(d, 1/factor)

	for i := range width {
		vector := right.vectors.Row(i)
		p.first[lo+i], p.last[lo+i] = vector[0], vector[width-1]
		storeVector(p.right.Row(lo + i)[lo:], vector, 1)
	}
	if !p.bidiagonal {
		return
	}
	for i, value := range d {
		d[i] = math.Abs(value)
		storeVector(p.left.Row(lo + i)[lo:], left.vectors.Row(i), math.Copysign(1, value))
	}
}

// storeVector sets dst to factor·src, which has unit length. In float32, entries far below the
// rounding error become zero, since products that reach the subnormal range are very slow.
func storeVector[T Float](dst []T, src []float64, factor float64) {
	const absorber = 0x1p-4
	dst = dst[:len(src)]
	if sizeOf[T]() == 4 {
		for i, entry := range src {
			dst[i] = T((factor*entry + absorber) - absorber)
		}
		return
	}
	active.f64.block.scale(1, len(src), &src[0], 0, any(&dst[0]).(*float64), 0, factor)
}

// ascending sets order to the indices of the values, from the least.
func ascending(order []int, values []float64) {
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(values[i], values[j]) })
}

// sort puts the values and their vectors in descending order.
func (p *division[T]) sort() {
	ascending(p.order, p.d)
	slices.Reverse(p.order)
	unsorted := p.first
	copy(unsorted, p.d)
	for i, from := range p.order {
		p.d[i] = unsorted[from]
	}
	sides := [2]Matrix[T]{p.left, p.right}
	p.team.forWork(16*p.left.Rows*p.left.Rows).For(2, func(side int) {
		permuteRows(p.team, sides[side], p.order)
	})
}

// permuteRows replaces row i of m, which may be empty, by row order[i], a cycle at a time.
func permuteRows[T Float](team *Team, m Matrix[T], order []int) {
	spare := NewScratch[T](m.Cols)
	defer spare.Release()
	placed := make([]bool, m.Rows)
	for start := range m.Rows {
		if placed[start] || order[start] == start {
			continue
		}
		copy(spare.Data, m.Row(start))
		i := start
		for ; order[i] != start; i = order[i] {
			team.Check()
			copy(m.Row(i), m.Row(order[i]))
			placed[i] = true
		}
		copy(m.Row(i), spare.Data)
		placed[i] = true
	}
}
