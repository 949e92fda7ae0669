package kernels

import "math"

// The X of least norm, its residual R, and a Y whose only use is to keep X in the span of A's rows, satisfy
//
//	R + A·X = B,   AᵀR = 0,   X + AᵀY = 0
//
// Each step solves these for corrections, with the factors in place of A (Björck, 1967).

// solve fills X, and reports whether it could.
func (q *eliminated[S]) solve(b, x Matrix[S]) bool {
	wide, isWide := any(q).(*eliminated[float64])
	if isWide && b.Cols >= manyTargets && q.factors.rank() == q.tall().Cols {
		return solveMany(wide, any(b).(Matrix[float64]), any(x).(Matrix[float64]))
	}
	return inBlocks(b, x, q.solveBlock)
}

func (q *eliminated[S]) solveBlock(b, x Matrix[S]) bool { return q.solveRefining(b, x) > 0 }

// inBlocks takes a few hundred targets at a time, so that the memory does not grow with their number.
func inBlocks[S Float](b, x Matrix[S], solve func(b, x Matrix[S]) bool) bool {
	const mostTargets = 384
	width := roundUp(ceilDiv(b.Cols, ceilDiv(b.Cols, mostTargets)), mostTileLines*tileCols[float64]())
	for j := 0; j < b.Cols; j += width {
		count := min(width, b.Cols-j)
		if !solve(b.Block(0, j, b.Rows, count), x.Block(0, j, x.Rows, count)) {
			return false
		}
	}
	return true
}

// A refinement holds column-major matrices. R is absent if A has full row rank, and Y if it has full column rank.
type refinement struct {
	b, x, r, y Matrix[float64]
	// misfit is B − R − A·X, slope is AᵀR, and stray is AᵀY. A correction uses them up.
	misfit, slope, stray Matrix[float64]
	// duals is [R Y] and images is [slope stray], so that one reading of A serves both.
	duals, images Matrix[float64]
	// inner passes between the factors, and has a row for each pivot.
	inner Matrix[float64]

	borrowed []Scratch[float64]
}

// newRefinement returns one of zeros, for an m×n A and k targets.
func newRefinement(m, n, rank, k int) *refinement {
	it := new(refinement)
	residuals, nulls := 0, 0
	if rank < m {
		residuals = k
	}
	if rank < n {
		nulls = k
	}
	it.b, it.misfit = it.zeros(m, k), it.zeros(m, k)
	it.x, it.inner = it.zeros(n, k), it.zeros(rank, k)

	it.duals = it.zeros(m, residuals+nulls)
	it.r, it.y = it.duals.Block(0, 0, m, residuals), it.duals.from(0, residuals)

	// The correction to X takes the place of stray, so that has its columns even with no Y.
	both := it.zeros(n, residuals+k)
	it.slope, it.stray = both.Block(0, 0, n, residuals), both.from(0, residuals)
	it.images = both.Block(0, 0, n, residuals+nulls)
	return it
}

func (it *refinement) zeros(rows, cols int) Matrix[float64] {
	m, scratch := zeroColumns(rows, cols)
	it.borrowed = append(it.borrowed, scratch)
	return m
}

func (it *refinement) release() {
	for _, scratch := range it.borrowed {
		scratch.Release()
	}
}

// solveRefining refines one more column, which starts at random with B = 0. Its length is the error, so it shows when
// to stop. It also shows a null direction that the rounding of the factors has lifted, which no target need reveal.
// It returns the number of solves, or 0 if it has failed.
func (q *eliminated[S]) solveRefining(b, x Matrix[S]) (solves int) {
	const slowest, vanished = 1.0 / 8, 0x1p-27 // which is far below the rounding of float32
	k := b.Cols
	it := newRefinement(q.a.Rows, q.a.Cols, q.factors.rank(), k+1)
	defer it.release()
	Copy(q.team, it.b.Block(0, 0, b.Rows, k), b)
	if !targetsInRange(it.b) {
		return 0
	}

	probe := it.x.column(k)
	startIteration(probe)
	for j, squared := range q.squares {
		probe[j] /= math.Sqrt(squared)
	}
	Copy(q.team, it.misfit, it.b)
	TakeRoundTrip(q.team, q.a, RoundTrip[float64]{Alpha: -1, X: it.x.from(0, k), Z: it.misfit.from(0, k)})
	first, firstMisfit := q.inUnits(probe), math.Sqrt(SumOfSquares(it.misfit.column(k)))
	for left := first; ; {
		misfit, before := math.Sqrt(SumOfSquares(it.misfit.column(k))), left
		q.correct(it, solves > 0)
		solves++
		left = q.inUnits(probe)
		rate := left / before
		if !(left <= first*math.Pow(slowest, float64(solves))) {
			return 0
		}
		if left <= vanished*first && rate*misfit <= q.plan.Rounding/16*firstMisfit {
			break
		}
		q.prepareStep(it)
	}
	solution := it.x.Block(0, 0, x.Rows, k)
	Copy(q.team, x, solution)
	if math.IsInf(float64(S(largestEntry(solution.T()))), 0) {
		return 0
	}
	return solves
}

// correct changes X and R, by way of the factors C·M·Zᵀ. It leaves in inner what gives the change to Y.
func (q *eliminated[S]) correct(it *refinement, hasSlope bool) {
	f := q.factors

	// CᵀδR = −M⁻ᵀZ⁺·slope
	Fill(nil, it.inner, Whole, 0)
	if hasSlope && it.r.Cols > 0 {
		Scale(it.slope.T(), Whole, -1)
		f.right.split(it.slope, it.inner)
		f.T().solveCore(it.inner)
	}

	// δR + C·(M·ZᵀδX) = misfit
	f.left.split(it.misfit, it.inner)
	if it.r.Cols > 0 {
		AddEntries(it.r.T(), 1, 1, it.misfit.T())
	}
	f.solveCore(it.inner)

	// δX + Z·(MᵀCᵀδY) = −X − stray
	AddEntries(it.stray.T(), -1, -1, it.x.T())
	f.right.split(it.stray, it.inner)
	AddEntries(it.x.T(), 1, 1, it.stray.T())
}

// prepareStep changes Y, and renews the misfit and the images.
func (q *eliminated[S]) prepareStep(it *refinement) {
	f := q.factors
	Fill(nil, it.stray, Whole, 0)
	if it.y.Cols > 0 {
		f.T().solveCore(it.inner)
		Fill(nil, it.misfit, Whole, 0)
		f.left.split(it.misfit, it.inner)
		AddEntries(it.y.T(), 1, 1, it.misfit.T())
	}
	TakeRoundTrip(q.team, q.a, RoundTrip[float64]{Alpha: -1, X: it.x, B: it.b, Z: it.misfit})
	if it.r.Cols > 0 {
		AddEntries(it.misfit.T(), 1, -1, it.r.T())
	}
	if it.duals.Cols > 0 {
		TakeRoundTrip(q.team, q.a, RoundTrip[float64]{B: it.duals, Y: it.images})
	}
}

// targetsInRange reports whether each column of the column-major B is zero, or far inside the range of float64.
func targetsInRange(b Matrix[float64]) bool {
	for j := range b.Cols {
		if !safeSquares(SumOfSquares(b.column(j))) && largestMagnitude(b.column(j)) != 0 {
			return false
		}
	}
	return true
}

// inUnits returns the length of x as a solution for columns of length 1.
func (q *eliminated[S]) inUnits(x []float64) float64 {
	sum := 0.0
	for j, squared := range q.squares {
		sum += x[j] * x[j] * squared
	}
	return math.Sqrt(sum)
}
