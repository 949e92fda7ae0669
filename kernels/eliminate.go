package kernels

import (
	"math"
	"slices"
)

// Least squares needs no Gram matrix if T, which is A or its tall transpose, is nearly square or of low rank. Elimination then
// costs less, and errs by ε·κ and not by ε·κ², so float32 factors serve most float32 data. Stopped at the rank, it gives
//
//	T ≈ [I; K]·L·U·[I W], in some order of the rows and columns
//
// whose pseudoinverse is the product of those of its factors (Peters and Wilkinson, 1970). Refinement against A, in
// float64, restores the digits that the pivots' growth costs, and that K and W do.

// An EliminationPlan says what counts as noise, and how far to go.
type EliminationPlan struct {
	// Noise is the share of a column's length that is noise.
	Noise float64
	// Rounding is the ε of the data, which may be coarser than the arithmetic's.
	Rounding float64
	// Floor returns the level up to which singular values may be dropped, given σ₁ and |A|_F. If it is nil, none may.
	Floor func(largest, frobenius float64) float64
	// EvenSpread bounds the ratio of the lengths of A's columns, unless it is square and of full rank.
	// EvenRowSpread does so for its rows, if a value of float32 data is to be dropped.
	EvenSpread, EvenRowSpread float64
	// OnlyLowRank has it give up beyond the ranks that a [Forecast] calls low.
	OnlyLowRank bool
}

// EliminationRoom lends the memory for the factors, and for K and W.
type EliminationRoom[S Float] struct {
	Factors Workspace[S]
	Sides   Workspace[float64]
}

// SolveByElimination sets X = A⁺B. The estimate has a Rank of 0 if A or B is out of range,
// the pivots fall towards the noise with no gap, or refinement is slow.
func SolveByElimination[S Float](team *Team, a, b, x Matrix[S], plan EliminationPlan, room EliminationRoom[S]) RankEstimate {
	q := newEliminated(team, a, plan, room)
	if !q.factor() || !q.settleRank() {
		return RankEstimate{Fades: q.fades}
	}
	var solved bool
	tasks := [...]func(){
		func() { solved = q.solve(b, x) },
		q.estimateSmallest,
		q.estimateLargest,
	}
	q.team.For(len(tasks), func(i int) { tasks[i]() })
	if !solved {
		return RankEstimate{}
	}
	return q.estimate
}

// An eliminated is an A on its way to its factors.
type eliminated[S Float] struct {
	team *Team
	a    Matrix[S]
	plan EliminationPlan
	room EliminationRoom[S]

	lu *elimination[S] // of T
	// squares are the squared lengths of A's columns.
	squares []float64
	// factors stand for A.
	factors  factoredMatrix[S]
	estimate RankEstimate
	// fades says that the first pivots foretell a fall through the rounding.
	fades bool
}

func newEliminated[S Float](team *Team, a Matrix[S], plan EliminationPlan, room EliminationRoom[S]) *eliminated[S] {
	return &eliminated[S]{team: team.forWork(a.Rows * a.Cols * min(a.Rows, a.Cols) / 2), a: a, plan: plan, room: room}
}

func (q *eliminated[S]) wide() bool { return q.a.Rows < q.a.Cols }

func (q *eliminated[S]) tall() Matrix[S] {
	if q.wide() {
		return q.a.T()
	}
	return q.a
}

// firstColumns returns how many are taken first, so that a low rank or a steep fall costs little.
func firstColumns(n int) int { return min(roundUp(n/4+1, luLeaf), n) }

// factor reports whether T has full rank, or a gap that the plan allows.
func (q *eliminated[S]) factor() bool {
	if !q.load() {
		return false
	}
	n, even := q.tall().Cols, q.hasEvenColumns()
	if !even && q.a.Rows != q.a.Cols {
		return false
	}
	first, rounding := firstColumns(n), q.plan.Rounding
	if !even || q.plan.Floor == nil {
		rounding, q.lu.choice.stopsAtFloor = 0, true
	}
	if q.plan.OnlyLowRank {
		q.lu.choice.limitRank(first - 1)
	}
	if !q.lu.extendToGap(0, first, rounding) {
		return false
	}
	q.fades = q.lu.rank == first && Forecast{Condition: q.lu.foretellCondition(n)}.Fades(q.plan.Rounding)
	return first == n || !q.fades && q.lu.extendToGap(first, n, rounding)
}

func (q *eliminated[S]) hasEvenColumns() bool {
	return slices.Max(q.squares) <= square(q.plan.EvenSpread)*slices.Min(q.squares)
}

// rowsMayHide reports whether one is so short that a direction could lie below the rounding of the others.
func (q *eliminated[S]) rowsMayHide() bool {
	return q.plan.Rounding > epsilon && spreadExceeds(squaresOfRows(q.team, q.a), square(q.plan.EvenRowSpread))
}

// settleRank completes the factors and measures what they drop. If that is no noise, the gap was a false one.
func (q *eliminated[S]) settleRank() bool {
	const stepsAgain = 2 * luLeaf
	n := q.tall().Cols
	e := &q.estimate
	e.Longest, e.Shortest = math.Sqrt(slices.Max(q.squares)), math.Sqrt(slices.Min(q.squares))
	for _, squared := range q.squares {
		e.Frobenius += squared
	}
	e.Frobenius = math.Sqrt(e.Frobenius)

	if q.plan.Rounding > epsilon && 2*stepsAgain < q.lu.rank && q.lu.rank < n-1 { // float64 has the digits to spare
		q.lu.chooseLastAgain(stepsAgain)
		if !q.lu.extendToGap(n, n, q.plan.Rounding) {
			return false
		}
	}
	if !q.completeFactors() {
		return false
	}
	if q.lu.rank == n {
		return true
	}
	q.estimateLargest()
	floor := q.plan.Floor(e.Largest, e.Frobenius)
	e.Dropped = q.dropped(floor)
	if e.Dropped <= floor {
		return !q.rowsMayHide()
	}
	e.Dropped = 0
	return q.lu.extendToGap(n, n, 0) && q.completeFactors()
}

func (q *eliminated[S]) completeFactors() (ok bool) {
	q.estimate.Rank = q.lu.rank
	q.factors, ok = newFactoredMatrix(q.lu, q.room)
	if q.wide() {
		q.factors = q.factors.T()
	}
	return ok
}
