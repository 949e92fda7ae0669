package resident

import (
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// These rules say what counts as zero, and when a route can be trusted. They are
// functions of numbers alone. Throughout, long is the longer side of A.

// estimateSlack allows for an estimated condition number being too low.
const estimateSlack = 4

// closeSlack takes its place after closeRounds of inverse iteration.
const closeSlack, closeRounds = 1.5, 10

// roundingNoise is how far the rounding of stored entries can move a singular value:
// ε·|A|_F/2 at most, with an allowance for the arithmetic that made the data.
func roundingNoise(data backend.Precision, largest, frobenius float64) float64 {
	return data.Epsilon() * (largest + frobenius) / 2
}

// unitRoundingNoise is roundingNoise for n columns of norm 1.
func unitRoundingNoise(data backend.Precision, n int) float64 {
	return roundingNoise(data, 1, math.Sqrt(float64(n)))
}

// realPenalty returns the λ above which the data count as exact, given the bound on
// their rounding. That bound is tens of times what rounding usually does.
func realPenalty(rounding float64) float64 { return square(rounding / 64) }

// plainNoise is the error of a factorisation relative to σ₁, as the SVD and the
// pseudoinverse reckon it.
func plainNoise(arithmetic backend.Precision, long int) float64 {
	length := float64(long)
	if arithmetic == backend.Float32 {
		length = min(length, 2*math.Sqrt(length)+length/512)
	}
	return length * arithmetic.Epsilon()
}

// regressionNoise is the closer bound, in float64, that the ridge solvers use. It
// grows with the length of the sums, because those of repeated terms round the same way each time.
func regressionNoise(long int) float64 {
	return min(float64(long), 128+float64(long)/64) * backend.Float64.Epsilon()
}

// floor returns the level up to which singular values count as zero, given the
// largest of them and the level of the noise.
func (o Options) floor(largest, noise float64) float64 {
	if o.Cutoff != 0 {
		return max(o.Cutoff, 0) * largest
	}
	return noise
}

// truncate reports on the descending singular values of a, as computed in the given arithmetic.
func (o Options) truncate(a backend.Matrix, arithmetic backend.Precision, sigma []float64) Report {
	computing := plainNoise(arithmetic, max(a.Rows(), a.Cols())) * sigma[0]
	rounding := roundingNoise(a.Precision(), sigma[0], normOfDescending(sigma))
	return reportOn(sigma, countAbove(sigma, o.floor(sigma[0], max(computing, rounding))), 0)
}

// normOfDescending returns the 2-norm, with no overflow.
func normOfDescending(sigma []float64) float64 {
	if sigma[0] == 0 {
		return 0
	}
	sum := 0.0
	for _, value := range sigma {
		sum += square(value / sigma[0])
	}
	return sigma[0] * math.Sqrt(sum)
}

func countAbove(descending []float64, floor float64) int {
	count := 0
	for count < len(descending) && descending[count] > floor {
		count++
	}
	return count
}

// reportOn reports on keeping the first rank of the descending singular values.
func reportOn(sigma []float64, rank int, lambda float64) Report {
	report := Report{Route: SVD, Rank: rank, Condition: 1, Dropped: len(sigma) - rank}
	switch {
	case rank == 0:
	case lambda == 0:
		report.Condition = sigma[0] / sigma[rank-1]
	default:
		root := math.Sqrt(lambda)
		report.Condition = math.Hypot(sigma[0], root) / math.Hypot(sigma[rank-1], root)
	}
	return report
}

// An estimate describes [A; √λ·I], with its columns as they are or scaled to one size.
type estimate struct {
	condition float64 // from below
	smallest  float64 // the least singular value, from above
	penalty   float64 // the most that λ adds to its square
	rounding  float64 // the most that the rounding of the data adds to it
	factored  bool    // there was a factor to iterate on
	close     bool    // it took closeRounds
}

// singular is the estimate for a matrix that could not be factored.
var singular = estimate{condition: math.Inf(1)}

// clearsRounding reports whether the solution is more than magnified rounding of the data.
func (e estimate) clearsRounding() bool {
	return e.smallest > estimateSlack*e.rounding || e.close && e.mayClearRounding()
}

func (e estimate) mayClearRounding() bool { return e.smallest > closeSlack*e.rounding }

// clearsCutoff reports whether every singular value of A itself, without the
// penalty, is safely above the relative cut-off. The slack covers λ too: an
// iteration overlooks one value among many that are less than that far above it.
func (e estimate) clearsCutoff(cutoff float64) bool {
	floor := cutoff * e.condition * e.smallest
	return finite(e.condition) && square(e.smallest/estimateSlack) >= square(floor)+e.penalty
}

// halved returns the estimate with half its least singular value.
func (e estimate) halved() estimate {
	e.smallest, e.condition = e.smallest/2, 2*e.condition
	return e
}

// magnifiesNullSpace reports whether only λ keeps the matrix from being singular,
// and barely. Noise in A's null space is then magnified by κ², which no refinement undoes.
func (e estimate) magnifiesNullSpace() bool {
	ownSize := finite(e.condition) && square(e.smallest) >= 2*e.penalty
	return e.condition > nullSpaceCondition && !ownSize
}

const nullSpaceCondition = 1e4

// gramArithmetic is the precision of a Gram matrix and the length of its sums.
type gramArithmetic struct {
	precision backend.Precision
	long      int
}

// contraction bounds the relative error of a solve through the Gram matrix, which
// is also the factor by which a step of refinement shrinks the error.
func (g gramArithmetic) contraction(condition float64) float64 {
	return (4 + float64(g.long)/512) * g.precision.Epsilon() * square(condition)
}

const slowestContraction = 1.0 / 32

// suffices reports whether refinement, or a second Cholesky pass, recovers what the Gram matrix lost.
func (g gramArithmetic) suffices(condition float64) bool {
	return g.contraction(condition) <= slowestContraction
}

// narrowLimit is the largest κ for which a solve stays in float32 unchecked.
const narrowLimit = 30

// trusts reports whether a solve may go through the Gram matrix.
func (g gramArithmetic) trusts(e estimate, route Route) bool {
	if g.precision == backend.Float32 && e.condition > narrowLimit {
		return false
	}
	return g.converges(e, route)
}

// converges reports whether a solve through the Gram matrix can be made as good as a stable method's.
func (g gramArithmetic) converges(e estimate, route Route) bool {
	return g.suffices(e.condition) && e.clearsRounding() && (route != Auto || !e.magnifiesNullSpace())
}

// mostHarmless returns the κ up to which a solution needs no refinement: it may lose a quarter of its digits.
func (g gramArithmetic) mostHarmless() float64 {
	if g.precision == backend.Float32 {
		return min(harmlessNarrow, math.Sqrt(1e-4/g.contraction(1)))
	}
	return harmlessWide
}

func (g gramArithmetic) harmless(condition float64) bool { return condition <= g.mostHarmless() }

// The κ up to which that holds, in float32 and in float64.
const harmlessNarrow, harmlessWide = 7, 90

// harmlessOnceRounded returns the κ up to which a solution errs by far less than its rounding
// to the data's precision. It is below 1 unless the arithmetic is the wider.
func (g gramArithmetic) harmlessOnceRounded(data backend.Precision) float64 {
	return math.Sqrt(data.Epsilon() / 16 / g.contraction(1))
}

// harmlessBesideRounding returns the κ up to which it errs by about as much as that rounding, at worst.
func (g gramArithmetic) harmlessBesideRounding(data backend.Precision) float64 {
	return math.Sqrt(2 * data.Epsilon() / g.contraction(1))
}

// harmlessForPinv is the κ up to which a pseudoinverse loses one digit more than a stable method would.
const harmlessForPinv = 5

// harmlessForNarrowPinv is that for small members in float32, beside a stable method in float64 whose result is rounded.
const harmlessForNarrowPinv = 3

// refinements returns the steps, at least one, that bring the error from ε·κ² to the
// ε·κ of a stable method.
func (g gramArithmetic) refinements(condition float64) int {
	steps := math.Log(g.precision.Epsilon()*condition) / math.Log(g.contraction(condition))
	return max(1, int(steps))
}

// refinesWithin reports whether those are no more than so many. It needs no logarithm.
func (g gramArithmetic) refinesWithin(condition float64, steps int) bool {
	rate := g.contraction(condition)
	left := rate
	for range steps {
		left *= rate
	}
	return left < g.precision.Epsilon()*condition
}

// evenSpread is the ratio of norms up to which columns count as being of one size.
const evenSpread = 16

// spreadUnder returns the ratio of the largest to the least of the norms that are not
// zero, each under the penalty lambda.
func spreadUnder(norms []float64, lambda float64) float64 {
	least, most := extremes(norms)
	if most == 0 {
		return 1
	}
	root := math.Sqrt(lambda)
	return math.Hypot(most, root) / math.Hypot(least, root)
}

// extremes returns the least and the largest of the positive values.
func extremes(values []float64) (least, most float64) {
	least = math.Inf(1)
	for _, v := range values {
		if v > 0 && v < least {
			least = v
		}
		if v > most {
			most = v
		}
	}
	return least, most
}
