package kernels

import "math"

// A few leading singular vectors of A lie close to the span V of a random block and its images under G = AᵀA. With V
// orthonormal, H = VᵀG·V is a band matrix, whose leading eigenvectors give them. A step adds one block to V:
//
//	given G, by Lanczos's recurrence:              G·V = V·H + (the next block)
//	given A, by that of Golub and Kahan:           A·V = U·B, AᵀU = V·Bᵀ + (the next block), and H = BᵀB
//
// The second squares nothing, so it finds every triplet to within ε·σ₁. Only V need be kept
// orthogonal for that (Barlow, 2013), so a step reads A once and holds one block of U.

// WidestKrylovBlock is the greatest width that a plan may ask for.
const WidestKrylovBlock = 6

// A KrylovPlan directs [LeadingVectors].
type KrylovPlan struct {
	// Squared says that the matrix is G, with both triangles filled.
	Squared bool
	// Width is the number of vectors in a block. No more copies of a repeated value are sure to be found.
	Width int
	// Trace is that of G, and is positive.
	Trace float64
	// Rounding is the ε of the data, which may be coarser than the arithmetic's.
	Rounding float64
	// Continues is asked every few steps whether to go on.
	Continues func(KrylovForecast) bool
}

// A KrylovOutcome is what an iteration has found.
type KrylovOutcome struct {
	// Squares are the leading eigenvalues of G, descending. They are nil if it gave up.
	Squares []float64
	// TooNarrow says that it did so because a repeated value has filled a block.
	TooNarrow bool
}

// KrylovRoom lends the memory for the basis, and for the decomposition of H.
type KrylovRoom[T Float] struct {
	Basis     Workspace[T]
	Projected Workspace[float64]
}

// LeadingVectors fills the columns of V with the leading right singular vectors of a finite A
// whose squares are in range. They are converged to rounding level.
func LeadingVectors[T Float](team *Team, a, v Matrix[T], plan KrylovPlan, room KrylovRoom[T]) KrylovOutcome {
	it := krylov[T]{team: team, a: a, plan: plan, room: room, k: v.Cols}
	it.basis = krylovBasis[T]{team: team, rows: Matrix[T]{Cols: a.Cols}, width: plan.Width}
	it.projected.width, it.factor.width = plan.Width, plan.Width
	if !it.start() {
		return KrylovOutcome{}
	}
	watch := newKrylovWatch(it.k, min(a.Rows, a.Cols), plan, machineEpsilon[T]())
	for it.step() {
		if !watch.isDue(it.size()) {
			continue
		}
		forecast := watch.look(&it.projected, &it.outflow)
		if forecast.Needed > forecast.Size {
			if !plan.Continues(forecast) {
				break
			}
			continue
		}
		ritz := it.findRitzPairs(forecast.Fall)
		switch {
		case ritz.squares == nil:
			return KrylovOutcome{}
		case !(watch.excess(ritz) <= 1):
			if !plan.Continues(watch.putOff(forecast, ritz)) {
				return KrylovOutcome{}
			}
		case watch.mayHideCopies(ritz.squares):
			return KrylovOutcome{TooNarrow: true}
		default:
			it.basis.combine(v, ritz.vectors)
			scaleVector(ritz.squares, plan.Trace)
			return KrylovOutcome{Squares: ritz.squares}
		}
	}
	return KrylovOutcome{}
}

// A krylov is an iteration on a matrix that is taken as scaled to give G a trace of 1.
type krylov[T Float] struct {
	team *Team
	a    Matrix[T]
	plan KrylovPlan
	room KrylovRoom[T]
	k    int

	basis krylovBasis[T]
	left  Matrix[T] // the last block of U, as rows
	// projected is the upper triangle of H, and factor is B.
	projected, factor blockBand
	// coupling gives what the last step left over, in the next block. outflow is the same for G times the last block.
	coupling, outflow blockTriangle
}

// size returns the order of H. The basis has one block more.
func (it *krylov[T]) size() int { return it.projected.order() }

// start draws the first block. It reports whether it had the memory.
func (it *krylov[T]) start() bool {
	w := it.plan.Width
	if !it.plan.Squared {
		stride := PaddedStride[T](it.a.Rows)
		parts := it.room.Basis.borrow(w * stride)
		if parts == nil {
			return false
		}
		clear(parts[0])
		it.left = RowMajor(parts[0], w, it.a.Rows, stride)
	}
	usualSize := min(2*it.k+16*w, it.a.Rows, it.a.Cols)
	return it.basis.reserve(max(usualSize, w), it.room.Basis) && it.basis.draw()
}

// step adds a block. It reports whether there was room for one.
func (it *krylov[T]) step() bool {
	it.team.Check()
	size, w := it.size(), it.plan.Width
	most := min(it.a.Rows, it.a.Cols)
	if size+2*w > most {
		return false
	}
	if size+2*w > it.basis.rows.Rows && !it.basis.reserve(min(2*(size+w), most), it.room.Basis) {
		return false
	}
	if it.plan.Squared {
		return it.stepOnGram(size)
	}
	return it.stepOnData(size)
}

func (it *krylov[T]) stepOnGram(size int) (ok bool) {
	const cachedBytes = 1 << 20
	w, n := it.plan.Width, it.a.Rows
	current, next := it.basis.block(size), it.basis.block(size+w)
	if scale := T(1 / it.plan.Trace); it.a.ColStride == 1 && n*n*sizeOf[T]() > cachedBytes {
		SymmetricProduct(it.team, scale, it.a, current.T(), next.T())
	} else {
		Gemm(it.team, scale, it.a.T(), current.T(), 0, next.T())
	}
	it.coupling, ok = it.basis.recur(&it.projected, &it.coupling)
	it.outflow = it.coupling
	return ok
}

func (it *krylov[T]) stepOnData(size int) (ok bool) {
	w, scale := it.plan.Width, 1/math.Sqrt(it.plan.Trace)
	current, next, u := it.basis.block(size), it.basis.block(size+w), it.left

	// Z = A·V − U·Cᵀ takes the place of U, and the same reading gives AᵀZ.
	for i := range w {
		scaleVector(u.Row(i), T(-it.coupling[i][i]))
		for j := i + 1; j < w; j++ {
			Axpy(T(-it.coupling[i][j]), u.Row(j), u.Row(i))
		}
	}
	TakeRoundTrip(it.team, it.a, RoundTrip[T]{Alpha: T(scale), X: current.T(), B: u.T(), Z: u.T(), Y: next.T()})

	// Z = U·R, so AᵀU = AᵀZ·R⁻¹. Where the columns of Z nearly cancel, that loses digits, and A is read again.
	r, cancelled := orthonormalizeBlock(u, it.basis.negligible())
	if cancelled {
		TakeRoundTrip(it.team, it.a, RoundTrip[T]{B: u.T(), Y: next.T()})
	} else {
		divideRows(next, &r)
	}
	Scale(next, Whole, T(scale))
	subtractRows(next, &r, current)

	it.factor.extend(&it.coupling, &r)
	it.projected.extendAsSquareOf(&it.factor)
	it.coupling, ok = it.basis.settle(size + w)
	it.outflow = it.coupling.times(&r)
	return ok
}
