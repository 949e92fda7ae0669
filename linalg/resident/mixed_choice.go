package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A float32 Gram matrix serves a member that is well conditioned, or whose penalty outweighs that
// matrix's rounding. A failed attempt costs half of a solve, so a sample decides beforehand.

// affordsSteps reports whether a float32 Gram matrix saves more than so many steps of refinement cost.
func (t *task) affordsSteps(steps int) bool { return steps <= t.affordableSteps() }

// affordableSteps returns the most steps that cost less than that saving, or −1 if there is no saving.
// Both are counted, for a CPU, as a length of A's shorter side.
func (t *task) affordableSteps() int {
	const leastWork = 1 << 23 // that repays the sample and the steps' fixed costs
	long, short := t.sides()
	rounding, reading, perTarget := 100, 200, 12
	if t.givenNarrow() { // which float64 would have to copy, and which is half as much to read
		rounding, reading, perTarget = 0, 75, 3
		if long*short <= cachedEntries/2 {
			reading = 50
		}
	}
	if long*short*short < leastWork || short < rounding {
		return -1
	}
	return (short - rounding) / (reading + perTarget*t.b.Cols())
}

// affordableCondition returns the κ at which refinement usually takes all the affordable steps.
func (t *task) affordableCondition() float64 {
	rate := min(math.Pow(t.mixedTolerance(), 1/float64(t.affordableSteps()+1)), slowestObserved/4)
	return math.Sqrt(rate / usualContraction(backend.Float32, 1))
}

// givenNarrow reports whether A as it was given can serve for a float32 Gram matrix.
func (t *task) givenNarrow() bool {
	return t.a.Precision() == backend.Float32 && !t.framed()
}

// offersMixed reports whether a float32 Gram matrix could pay.
func (t *task) offersMixed(s *backend.Scope) bool {
	const fewestSteps = 2
	const highestCutoff = 1e-4 // which drops nothing at any κ that is tried
	worthwhile := present(t.b) && t.affordsSteps(fewestSteps) && t.a.Batch() == len(t.members)
	plain := t.Route == Auto && t.Cutoff <= highestCutoff && !t.Kernel && !t.spectral && len(t.lambdas) == 1
	return worthwhile && plain && sumsInBlocks(s)
}

// chooseConditioned selects the members whose float32 Gram matrix is likely to serve without a penalty's help.
func (t *task) chooseConditioned(s *backend.Scope) selection {
	// A quarter of the columns shows a third of a member's κ at most. All of them, in fewer rows, show more than it.
	const mostCondition, mostInAllColumns = 150, 400
	// Only the quarter's limit grows with the size. Where the pivots fall steadily, the whole κ is often far above the forecast.
	mostInQuarter := max(mostCondition, t.affordableCondition()) / 3
	return t.chooseBySample(s, sampleLimits{
		part: t.limitForSample(mostInQuarter, mostInAllColumns), whole: mostCondition, nearlySquare: t.affordableCondition(),
	})
}

// chooseMixed selects the members of both kinds, of those that are not tried in float32 alone.
func (t *task) chooseMixed(parent *backend.Scope, narrow selection) (conditioned, penalised selection) {
	if !t.offersMixed(parent) || len(narrow.members) == len(t.members) || parent.Err() != nil {
		return selection{}, selection{}
	}
	s := parent.Nested()
	defer s.Close()
	long, short := t.sides()
	promising := t.chooseConditioned(s)

	// Whole rows show the size of the entries, since the first columns may be unlike the rest.
	const sampledRows = 32
	rows := t.a.RowRange(0, sampledRows)
	eligible := func(m *member) bool {
		return !narrow.has(m) && !hasTinyEntries(s, t.a.Member(m.index).RowRange(0, sampledRows))
	}
	conditioned = choosePending(t.members, func(m *member) bool { return promising.has(m) && eligible(m) })
	if t.lambdas[0] == 0 || t.Cutoff > 0 {
		return conditioned, selection{}
	}
	if t.Intercept {
		rows = s.Clone(backend.Float64, rows)
		centreColumns(s, rows)
	}
	squares, share := s.Reduce(backend.SumSquares, rows), sampledRows/float64(t.a.Rows())
	penalised = choosePending(t.members, func(m *member) bool {
		rate := likelyContraction(squares[m.index]/share*m.weights.mean(), t.lambdas[0], long, short)
		quick := rate <= slowestContraction && t.affordsSteps(t.stepsAt(rate))
		return quick && !promising.has(m) && eligible(m)
	})
	return conditioned, penalised
}

// likelyContraction sets the rounding of a float32 Gram matrix against λ, given |A|_F². Its entries
// err independently, so the 2-norm of their errors is only about √short times their size.
func likelyContraction(squares, lambda float64, long, short int) float64 {
	const plainLength = 10000 // beyond which the sums of blocks add errors of their own
	entry := backend.Float32.Epsilon() * squares / float64(short) * math.Sqrt(max(1, float64(long)/plainLength))
	return math.Sqrt(float64(short)) * entry / lambda
}

// mixedTolerance is the error at which refinement stops. A result that will be rounded to float32 needs fewer digits.
func (t *task) mixedTolerance() float64 { return max(backend.Float64.Epsilon(), t.data.Epsilon()/16) }

// stepsAt returns the steps that reach it, if the first solve and each step shrink the error by rate.
func (t *task) stepsAt(rate float64) int { return int(math.Log(t.mixedTolerance()) / math.Log(rate)) }

func centreColumns(s *backend.Scope, m backend.Matrix) {
	sums := convert(s, m.Precision(), s.ReduceRows(backend.Sum, m.T()))
	s.Add(m, 1, m, -1/float64(m.Rows()), sums.T())
}

// hasTinyEntries reports whether the first rows of m hold entries whose products would be subnormal in float32.
// Those are very slow on some CPUs.
func hasTinyEntries(s *backend.Scope, m backend.Matrix) bool {
	const enoughEntries = 1 << 15
	rows := min(enoughEntries/m.Cols()+1, m.Rows())
	return slices.ContainsFunc(s.Values(m.RowRange(0, rows)), func(v float64) bool { return v != 0 && math.Abs(v) < 0x1p-60 })
}
