package kernels

import (
	"math"
	"slices"
)

// A square A of full rank needs no Gram matrix. Elimination costs half as much, and errs by ε·κ and not by ε·κ², so
// float32 factors serve nearly all float32 data. Refinement in float64 restores the digits that the pivots' growth costs.

// SolveSquare sets X = A⁻¹B, given row-major room for the factors, and the share of a column's length that is noise.
// The estimate has a Rank of 0 if A or B is out of range, the pivots fall towards that noise, or refinement is slow.
func SolveSquare[S Float](team *Team, a, b, x, room Matrix[S], noise float64) RankEstimate {
	team = team.forWork(a.Rows * a.Rows * a.Rows / 8)
	q := squareSystem[S]{team: team, a: a, lu: room}
	if !q.factor(noise) {
		return RankEstimate{}
	}
	var estimate RankEstimate
	var solved bool
	var largest float64
	tasks := [...]func(){
		func() { solved, largest = q.solve(b, x), q.largest() },
		func() { estimate = q.estimate(noise) },
	}
	team.For(len(tasks), func(i int) { tasks[i]() })
	if !solved {
		return RankEstimate{}
	}
	estimate.Largest = largest
	return estimate
}

// A squareSystem holds A, and the factors of A[order] = L·U.
type squareSystem[S Float] struct {
	team    *Team
	a, lu   Matrix[S]
	order   []int
	lengths []float64 // of A's columns
}

// factor takes a quarter of the columns first, so that a low rank costs little.
func (q *squareSystem[S]) factor(noise float64) bool {
	n := q.a.Rows
	q.lengths = make([]float64, n)
	e := elimination[S]{team: q.team, a: q.lu, pivots: make([]int, n), floors: make([]float64, n)}

	// A few strong directions may take a third of the digits at once, and the others may fall steadily.
	share, fall := math.Cbrt(noise)/math.Sqrt(float64(n)), math.Pow(noise, 2/float64(3*n))
	quarter := min(roundUp(n/4+1, 48), n)
	for _, part := range [...]span{{0, quarter}, {quarter, n}} {
		if !q.load(part) {
			return false
		}
		for j := part.lo; j < part.hi; j++ {
			e.floors[j] = share * q.lengths[j]
			share *= fall
		}
		if !e.extend(part.lo, part.hi) {
			return false
		}
	}
	q.order = make([]int, n)
	for i := range q.order {
		q.order[i] = i
	}
	for i, pivot := range e.pivots {
		q.order[i], q.order[pivot] = q.order[pivot], q.order[i]
	}
	return true
}

// load copies and measures some columns of A, and reports whether they are in range.
func (q *squareSystem[S]) load(columns span) bool {
	if columns.size() == 0 {
		return true
	}
	copied, lengths := q.lu.Block(0, columns.lo, q.a.Rows, columns.size()), q.lengths[columns.lo:columns.hi]
	Copy(q.team, copied, q.a.Block(0, columns.lo, q.a.Rows, columns.size()))
	SquaresInColumns(q.team, lengths, copied)
	for j, squares := range lengths {
		if !safeSquares(S(squares)) {
			return false
		}
		lengths[j] = math.Sqrt(squares)
	}
	return true
}

// solve takes the targets in blocks, so that the memory does not grow with their number.
func (q *squareSystem[S]) solve(b, x Matrix[S]) bool {
	const mostTargets = 384
	width := ceilDiv(b.Cols, ceilDiv(b.Cols, mostTargets))
	for j := 0; j < b.Cols; j += width {
		count := min(width, b.Cols-j)
		if !q.solveRefining(b.Block(0, j, b.Rows, count), x.Block(0, j, x.Rows, count)) {
			return false
		}
	}
	return true
}

// solveRefining refines one more column, which starts at random with B = 0. Its length is the error, so it shows when
// to stop. It also shows a null direction that the rounding of the factors has lifted, which no target need reveal.
func (q *squareSystem[S]) solveRefining(b, x Matrix[S]) bool {
	const slowest, vanished = 1.0 / 8, 0x1p-27 // which is far below the rounding of float32
	n, k := b.Rows, b.Cols
	scratch := NewScratch[float64](3 * (k + 1) * PaddedStride[float64](n))
	defer scratch.Release()
	all := RowMajor(scratch.Data, 3*(k+1), n, PaddedStride[float64](n)).T()
	targets, solution, residual := all.Block(0, 0, n, k+1), all.Block(0, k+1, n, k+1), all.Block(0, 2*(k+1), n, k+1)
	clear(scratch.Data)
	Copy(q.team, targets.Block(0, 0, n, k), b)
	if !targetsInRange[S](targets) {
		return false
	}

	probe := solution.column(k)
	startIteration(probe)
	for j, length := range q.lengths {
		probe[j] /= length
	}
	Copy(q.team, residual, targets)
	TakeRoundTrip(q.team, q.a, RoundTrip[float64]{Alpha: -1, X: solution.from(0, k), Z: residual.from(0, k)})
	first, firstMisfit := q.inUnits(probe), math.Sqrt(SumOfSquares(residual.column(k)))
	for left := first; ; {
		misfit, before := math.Sqrt(SumOfSquares(residual.column(k))), left
		q.addSolution(solution, residual)
		left = q.inUnits(probe)
		rate := left / before
		if !(rate <= slowest) {
			return false
		}
		if left <= vanished*first && rate*misfit <= machineEpsilon[S]()/16*firstMisfit {
			break
		}
		TakeRoundTrip(q.team, q.a, RoundTrip[float64]{Alpha: -1, X: solution, B: targets, Z: residual})
	}
	Copy(q.team, x, solution.Block(0, 0, n, k))
	return true
}

// targetsInRange reports whether each column of the column-major B is zero, or far inside the range of S.
func targetsInRange[S Float](b Matrix[float64]) bool {
	for j := range b.Cols {
		if !safeSquares(S(SumOfSquares(b.column(j)))) && largestMagnitude(b.column(j)) != 0 {
			return false
		}
	}
	return true
}

// inUnits returns the length of x as a solution for columns of length 1.
func (q *squareSystem[S]) inUnits(x []float64) float64 {
	sum := 0.0
	for j, length := range q.lengths {
		sum += (x[j] * length) * (x[j] * length)
	}
	return math.Sqrt(sum)
}

// addSolution adds A⁻¹R, as the factors give it, to X. Both lie by columns.
func (q *squareSystem[S]) addSolution(x, r Matrix[float64]) {
	change, scratch := scratchColumns[S](r.Rows, r.Cols)
	defer scratch.Release()
	for j := range r.Cols {
		ordered, given := change.column(j), r.column(j)
		for i, row := range q.order {
			ordered[i] = S(given[row])
		}
	}
	SolveUnitTriangular(q.team, Lower, q.lu, change)
	SolveTriangular(q.team, Upper, q.lu, change)
	Copy(q.team, r, change)
	AddEntries(x.T(), 1, 1, r.T())
}

// estimate leaves out σ₁.
func (q *squareSystem[S]) estimate(noise float64) RankEstimate {
	const nearlyEven = 2
	e := RankEstimate{
		Rank:      q.a.Rows,
		Longest:   slices.Max(q.lengths),
		Shortest:  slices.Min(q.lengths),
		Frobenius: math.Sqrt(SumOfSquares(q.lengths)),
	}
	if e.Longest <= nearlyEven*e.Shortest {
		e.UnitSmallest = q.smallest(func(int) float64 { return e.Longest }, noise)
		e.Smallest = e.UnitSmallest * e.Longest
		return e
	}
	e.UnitSmallest = q.smallest(func(j int) float64 { return q.lengths[j] }, noise)
	e.Smallest = e.Shortest * q.smallest(func(int) float64 { return e.Shortest }, 0)
	return e
}

// largest estimates |A|₂ from below, by power iteration.
func (q *squareSystem[S]) largest() (norm float64) {
	vectors, scratch := scratchColumns[S](q.a.Rows, 2)
	defer scratch.Release()
	x, image := vectors.Block(0, 0, q.a.Rows, 1), vectors.Block(0, 1, q.a.Rows, 1)
	startIteration(x.column(0))
	for range powerRounds {
		TakeRoundTrip(q.team, q.a, RoundTrip[S]{Alpha: 1, X: x, Z: image, Y: x})
		norm = normalizeVector(x.column(0)) / normalizeVector(image.column(0))
	}
	return norm
}

// smallest estimates the least singular value of A·D⁻¹ from above, given D's diagonal, and
// looks more closely if it is near the noise. The order of A's rows does not change it.
func (q *squareSystem[S]) smallest(unit func(column int) float64, noise float64) (value float64) {
	const closeRounds, near = 10, 8
	scratch := NewScratch[S](q.a.Rows)
	defer scratch.Release()
	x := scratch.Data
	timesUnits := func() {
		for j := range x {
			x[j] *= S(unit(j))
		}
	}
	startIteration(x)
	for round := range closeRounds {
		inDoubt := noise < value && value < near*noise
		if round >= powerRounds && !inDoubt {
			break
		}
		timesUnits()
		solveVector(Lower, false, q.lu.T(), x)
		solveVector(Upper, true, q.lu.T(), x)
		normalizeVector(x)
		solveVector(Lower, true, q.lu, x)
		solveVector(Upper, false, q.lu, x)
		timesUnits()
		value = 1 / normalizeVector(x)
	}
	return value
}
