package kernels

import (
	"math"
	"slices"
)

// SmallRidge solves each member's ridge problem through its smaller Gram matrix, in
// the arithmetic T. If B is absent X is the pseudoinverse. Nothing is checked: the
// estimates say which X to trust.
func SmallRidge[T, S Float](team *Team, a, b, x Batch[S], plan RidgePlan, estimates []RidgeEstimate) {
	if !b.present() && a.Rows > a.Cols {
		a, x = a.Transposed(), x.Transposed()
	}
	m, n, k := max(a.Rows, a.Cols), min(a.Rows, a.Cols), x.Cols
	whole := ridgeMembers[S]{a, b, x}
	if plan.Kernel {
		solveKernels[T](team, whole, plan.Lambda, estimates)
		return
	}
	tall := whole.tall()
	// Estimates alone are wanted of a corner of A, whose rows lie apart and are slow to interleave.
	interleaved := interleaves(m, n, k, tall) && plan.GiveUpAbove > 0
	cost := ridgeCost[T](m, n, k, whole.sumsWhereTheyLie())
	if !interleaved {
		cost.apart = m * n * (n + 2*k) / 2
	}
	eachGroup(team, a.Count, cost, func(g *group[T], lo, hi int) {
		r := laneRidge[T]{group: g, lambda: T(plan.Lambda), estimates: estimates[lo:hi]}
		r.gram, r.y = g.zeros(n, n), g.zerosForTargets(n, k)
		members := ridgeMembers[S]{a.members(lo, hi), b.members(lo, hi), x.members(lo, hi)}
		r.tall = tall
		if interleaved {
			design := newLaneDesign(g, members, r.gram, r.y, r.estimates)
			if r.solve(&design, readyDiagonal(&r, &members, plan), plan) {
				deinterleave(members.x, design.x)
			}
			return
		}
		design := newMemberDesign(g, members, r.gram, r.y, r.estimates)
		if r.solve(design, readyDiagonal(&r, &members, plan), plan) {
			design.store()
		}
	})
}

// ridgeCost is that of an m×n member, m ≥ n, with k targets. One that is summed where it lies is copied only to be refined.
func ridgeCost[T Float](m, n, k int, summed bool) memberCost {
	sums := sumsShape[T]{n: n, k: k, withGram: true}
	cost := memberCost{
		entries: sums.size() + laneEntries(n, n) + 4*laneEntries(n, k) + 8*(n+5),
		work:    (m+n)*n*(n+2*k)/2 + 128*n,
	}
	copies := laneEntries(m, n) + 3*laneEntries(m, k) + 2*m
	if summed {
		cost.reserve = copies
	} else {
		cost.entries += copies
	}
	return cost
}

// A laneRidge is the normal equations (G + λI)·Y = R of a group, with G = AᵀA and
// X = Y if A is tall, and otherwise with G = AAᵀ and X = AᵀY.
type laneRidge[T Float] struct {
	*group[T]
	tall      bool
	lambda    T
	gram      laneMatrix[T] // G, and then its factor L, with reciprocals on the diagonal
	y         laneMatrix[T] // R, and then Y
	estimates []RidgeEstimate
}

// readyDiagonal completes that of the Gram matrix, and returns a copy.
func readyDiagonal[T, S Float](r *laneRidge[T], members *ridgeMembers[S], plan RidgePlan) laneVector[T] {
	squares := r.penalize()
	if plan.SkipZeroColumns {
		tall := members.a
		if !r.tall {
			tall = tall.Transposed()
		}
		skipZeroColumns(r, tall, squares)
	}
	return squares
}

// solve takes that copy. It fills the estimates, and reports whether any member was worth solving.
func (r *laneRidge[T]) solve(design design[T], norms laneVector[T], plan RidgePlan) (solved bool) {
	n := r.gram.rows
	x, spare := r.vector(n), r.vector(n)
	largest := r.growth(&x, powerRounds, func() {
		clear(spare.data)
		r.addProduct(1, r.gram, x, spare)
		x, spare = spare, x
	})
	broken := r.cholesky()
	inverse := r.growth(&x, powerRounds, func() { r.solveGram(x.asColumn()) })

	refined := r.perLane()
	for k := range r.count {
		e, factored, growth := &r.estimates[k], broken[k] == 0, float64(inverse[k])
		e.Largest = float64(largest[k])
		if !factored || !(e.Largest*growth*plan.Faint[1] < 1) {
			e.FaintPivots = r.countPivots(k, norms, plan.Faint)
		}
		if !factored || !(growth > 0) {
			continue
		}
		e.Smallest = 1 / growth
		size := e.Largest
		if plan.UnitFree {
			size = math.Sqrt(e.LeastSquare)
		}
		if size > plan.GiveUpAbove*e.Smallest {
			continue
		}
		solved = true
		if e.Largest > plan.RefineAbove*e.Smallest {
			refined[k] = 1
		}
	}
	if !solved {
		return false
	}
	r.solveGram(r.y)
	design.Advance(r.y)
	if slices.Contains(refined, 1) {
		r.estimateOnUnitColumns(norms, x, refined)
		if r.tall && plan.UnitFree {
			r.spareRefinement(norms, refined, plan.RefineAbove)
		}
	}
	if slices.Contains(refined, 1) {
		r.refine(design, refined, plan)
	}
	r.measureMisfits(design, plan)
	return true
}

func (r *laneRidge[T]) measureMisfits(design design[T], plan RidgePlan) {
	if plan.MisfitAbove == 0 {
		return
	}
	wanted := r.perLane()
	for k := range r.estimates {
		if e := &r.estimates[k]; e.UnitSmallest > 0 && e.Largest > plan.MisfitAbove*e.Smallest {
			wanted[k] = 1
		}
	}
	if slices.Contains(wanted, 1) {
		design.MeasureMisfits(r.estimates, wanted)
	}
}

// penalize adds λ to the diagonal, and returns a copy of that.
func (r *laneRidge[T]) penalize() laneVector[T] {
	diagonal := r.gram.diagonal()
	squares := r.vector(diagonal.length)
	for k := range r.estimates {
		e := &r.estimates[k]
		e.Squares, e.LeastSquare, e.LargestSquare = 0, math.Inf(1), 0
	}
	for j := range diagonal.length {
		entries, copies := diagonal.entry(j)[:r.count], squares.entry(j)[:r.count]
		for k, entry := range entries {
			penalized, e := entry+r.lambda, &r.estimates[k]
			entries[k], copies[k] = penalized, penalized
			e.Squares += float64(entry)
			e.LeastSquare = min(e.LeastSquare, float64(penalized))
			e.LargestSquare = max(e.LargestSquare, float64(penalized))
		}
	}
	return squares
}

// cholesky factors the Gram matrix a column at a time, and marks with 1 the lanes that are not positive definite.
func (r *laneRidge[T]) cholesky() (broken []T) {
	l, n, broken := r.gram, r.gram.rows, r.perLane()
	for j := range n {
		column := l.column(j, j)
		r.addProduct(-1, l.block(j, 0, n-j, j), l.t().column(0, j), column)
		pivots := column.entry(0)
		r.lanes.inverseRoot(r.count, &pivots[0])
		r.scale(column.slice(1, column.length), pivots)
		for k, pivot := range pivots[:r.count] {
			if pivot == 0 {
				broken[k] = 1
			}
		}
	}
	if r.solvesAlone() {
		r.micro.transposeTriangle(l.lane(0).T(), l.lane(0).T(), Upper)
	}
	return broken
}

// countPivots returns how many of lane k's lie in the band, given the squared lengths of the columns.
func (r *laneRidge[T]) countPivots(k int, squares laneVector[T], band [2]float64) (count int) {
	reciprocals := r.gram.diagonal()
	for j := 0; j < squares.length && reciprocals.entry(j)[k] > 0; j++ {
		loss := float64(square(reciprocals.entry(j)[k]) * squares.entry(j)[k]) // one over the square of the share
		if square(band[0])*loss < 1 && 1 < square(band[1])*loss {
			count++
		}
	}
	return count
}

// solvesAlone reports whether a matrix that is alone is large enough for vectors along its columns.
func (r *laneRidge[T]) solvesAlone() bool { return r.copies != nil && r.gram.rows >= 3*shortestAlone }

// zerosForTargets returns an n×k matrix. It lies by columns, unless it is alone and its rows are worth a vector kernel.
func (g *group[T]) zerosForTargets(n, k int) laneMatrix[T] {
	const fewestTargets = 12
	if g.copies != nil && k >= fewestTargets && 2*k >= n {
		return g.zeros(k, n).t()
	}
	return g.zeros(n, k)
}

// solveGram overwrites X with (L·Lᵀ)⁻¹X.
func (r *laneRidge[T]) solveGram(x laneMatrix[T]) {
	if r.copies != nil && x.colStride == 1 && x.cols > 1 && x.rows > 1 {
		r.solveGramByRows(r.gram, x)
		return
	}
	if r.solvesAlone() {
		r.solveGramAlone(r.gram, x)
		return
	}
	for j := range x.cols {
		r.solveLower(r.gram, x.column(0, j))
		r.solveUpper(r.gram.t(), x.column(0, j))
	}
}

// growth estimates from below the square root of the norm of a symmetric operator,
// by power iteration. apply replaces *x by its image.
func (g *group[T]) growth(x *laneVector[T], rounds int, apply func()) []T {
	for i := range x.length {
		g.fill(x.entry(i), T(firstIterate[i]))
	}
	lengths := g.perLane()
	for range rounds {
		apply()
		g.lanes.normalize(g.count, x.length, &x.data[x.origin], x.stride, &lengths[0])
	}
	for k, length := range lengths[:g.count] {
		lengths[k] = T(math.Sqrt(float64(length)))
	}
	return lengths
}

// estimateOnUnitColumns repeats the inverse iteration on D⁻¹·(G + λI)·D⁻¹, where D² is the diagonal.
func (r *laneRidge[T]) estimateOnUnitColumns(squares, x laneVector[T], refined []T) {
	norms := squares
	for i, square := range squares.data {
		norms.data[i] = T(math.Sqrt(float64(square)))
	}
	inverse := r.growth(&x, powerRounds, func() {
		r.multiply(norms, x)
		r.solveGram(x.asColumn())
		r.multiply(norms, x)
	})
	for k := range r.count {
		if refined[k] != 0 && inverse[k] > 0 {
			r.estimates[k].UnitSmallest = 1 / float64(inverse[k])
		}
	}
}

// spareRefinement clears the mask of the lanes that only the lengths D of their columns make ill conditioned.
// With the κ of scaled columns, a first solution y errs by ε·κ²·|Dy|/min(D).
func (r *laneRidge[T]) spareRefinement(norms laneVector[T], mask []T, harmlessCondition float64) {
	for k := range r.estimates {
		e := &r.estimates[k]
		// Columns of norm 1 have κ ≤ √n/UnitSmallest. mostGain bounds |Dy|/(min(D)·|y|).
		mostGain := square(harmlessCondition*e.UnitSmallest) / float64(norms.length)
		if mostGain < 1 {
			continue
		}
		harmless := true
		for target := range r.y.cols {
			var plain, scaled float64
			for j := range norms.length {
				entry := float64(r.y.entry(j, target)[k])
				plain += square(entry)
				scaled += square(entry * float64(norms.entry(j)[k]))
			}
			harmless = harmless && scaled <= square(mostGain)*e.LeastSquare*plain
		}
		if harmless {
			mask[k] = 0
		}
	}
}

// refine corrects, by residuals taken on A, the lanes whose mask is 1, until each errs by about ε·κ.
func (r *laneRidge[T]) refine(design design[T], mask []T, plan RidgePlan) {
	change := r.zerosForTargets(r.y.rows, r.y.cols)
	contractions, excesses := r.perLane(), r.perLane() // of the error over ε·κ
	for k := range r.estimates {
		e := &r.estimates[k]
		condition := min(e.Largest/e.Smallest, math.Sqrt(float64(r.y.rows))/e.UnitSmallest)
		contractions[k] = T(plan.Contraction * condition * condition)
		excesses[k] = T(plan.Contraction * condition / machineEpsilon[T]())
		if plan.SlowestContraction > 0 && plan.Contraction*square(condition) > plan.SlowestContraction {
			mask[k] = 0
		}
	}
	for step := 0; step < SmallRidgeRefinements && slices.Contains(mask, 1); step++ {
		clear(change.data)
		design.Residual(change, mask)
		r.micro.axpy(-r.lambda, r.y.data, change.data)
		r.solveGram(change)
		for j := range change.cols {
			r.scale(change.column(0, j), mask)
		}
		r.micro.axpy(1, change.data, r.y.data)
		design.Advance(change)
		for k := range r.estimates {
			excesses[k] *= contractions[k]
			if converges := contractions[k] < 1; !converges || excesses[k] <= 1 {
				mask[k] = 0
			}
		}
	}
}
