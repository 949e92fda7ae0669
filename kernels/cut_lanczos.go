package kernels

import "math"

// A cutIteration finds the h(S)·Y of cut.go for a few columns.
type cutIteration struct {
	team             *Team
	factor           signedFactor
	shift, tolerance float64
	room             Workspace[float64]

	basis     krylovBasis[float64]
	projected blockBand     // H
	start     blockTriangle // R, for columns of length 1
	coupling  blockTriangle // C
}

// solve overwrites the columns g with their x. It returns the greatest Ritz value of S, or 0 if that is negative, or NaN if it fails.
func (it *cutIteration) solve(x Matrix[float64]) (greatest float64) {
	const firstCheck = 6 // steps
	n, w := x.Rows, x.Cols
	it.basis = krylovBasis[float64]{team: it.team, rows: Matrix[float64]{Cols: n}, width: w}
	it.projected.width = w
	mostSteps := min(n/w-1, int(5*math.Sqrt(float64(n/w))))
	lengths, ok := it.begin(x, mostSteps)
	for steps, due := 1, firstCheck; ok && steps <= mostSteps; steps++ {
		ok = it.step()
		if !ok || steps < min(due, mostSteps) {
			continue
		}
		ritz, found := it.findRitzValues()
		if !found {
			break
		}
		excess := ritz.worstError() / it.tolerance
		if excess <= 1 {
			it.basis.combine(x, ritz.coordinates(lengths))
			return max(ritz.values[0], 0)
		}
		// A digit takes about an eighth of the steps so far.
		due = steps + max(2, int(math.Log10(min(excess, 1e8))*float64(steps)/8))
	}
	return math.NaN()
}

// begin makes the first block from Y, and returns the lengths of its columns.
func (it *cutIteration) begin(g Matrix[float64], mostSteps int) (lengths []float64, ok bool) {
	if !it.basis.reserve((mostSteps+1)*g.Cols, it.room) {
		return nil, false
	}
	y := it.basis.block(0)
	Copy(nil, y, g.T())
	it.factor.solve(it.team, y)
	for j := range y.Rows {
		length := math.Sqrt(SumOfSquares(y.Row(j)))
		if length > 0 {
			scaleVector(y.Row(j), 1/length)
		}
		lengths = append(lengths, length)
	}
	it.start, ok = it.basis.settle(0)
	return lengths, ok
}

func (it *cutIteration) step() (ok bool) {
	it.team.Check()
	size := it.projected.order()
	next := it.basis.block(size + it.basis.width)
	Copy(nil, next, it.basis.block(size))
	it.factor.solve(it.team, next)
	Scale(next, Whole, it.shift)
	it.coupling, ok = it.basis.recur(&it.projected, &it.coupling)
	return ok
}

func (it *cutIteration) findRitzValues() (r cutRitz, ok bool) {
	size, w := it.projected.order(), it.basis.width
	stride := PaddedStride[float64](size)
	parts := it.room.borrow(size*stride, size*size, size, w*size)
	if parts == nil {
		return r, false
	}
	h := RowMajor(parts[0], size, size, stride)
	it.projected.storeIn(h)
	r = cutRitz{values: parts[2], vectors: RowMajor(parts[1], size, size, size), shares: RowMajor(parts[3], w, size, size)}
	r.coupling = it.coupling
	if !Eigen(it.team, h.T(), r.values, r.vectors, it.room) {
		return r, false
	}
	clear(r.shares.Data)
	for j := range w {
		for i := range j + 1 {
			Axpy(it.start[i][j], r.vectors.Row(i), r.shares.Row(j))
		}
	}
	return r, true
}
