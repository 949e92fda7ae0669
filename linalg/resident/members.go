package resident

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
)

// A member is what the host knows of one matrix in a batch.
type member struct {
	Report
	index   int // in the caller's batch
	solved  bool
	weights *sampleWeights // of a regression

	exponent        int     // A was divided by 2^exponent
	penaltyExponent int     // and λ by 2^penaltyExponent
	targets         []int   // column j of B was divided by 2^targets[j]; nil if none was
	lambda          float64 // in the scaled problem; on a path, the least

	diagonal []float64 // of the Gram matrix
	offsets  []float64 // the norm that centring took from each column; nil with no intercept
	columns  *columnSizes
	sigma    []float64 // the singular values of the scaled A, or the eigenvalues of a kernel
	floor    float64   // eigenvalues of a kernel up to this size count as zero
	// zeroColumns counts those of T that the Cholesky route skips. standIn takes their places on the diagonal.
	zeroColumns int
	standIn     float64
	// exactAbove, unless 0, is the penalty above which it would keep what it dropped as rounding of the data.
	exactAbove float64

	factored bool    // its Gram matrix is positive definite
	trusted  bool    // the route in hand can solve it
	steps    int     // of refinement
	excess   float64 // of an iteration's last residual over its tolerance
	widened  bool    // its float32 data were decomposed in float64
	smallest float64 // an estimate of its least singular value, where a route needs one
	// unitCondition, unless 0, is the κ of scaled columns by which its path was trusted.
	unitCondition float64
	// converged counts the leading triplets that are within their tolerance.
	converged int
	// fall, unless 0, is about σ₁/σₖ, as an iteration on T has found it.
	fall float64
	// beyondGram says that such an iteration knew its Gram matrix not to suffice.
	beyondGram bool
	// repeats says that it ended on more copies of a value than it could count.
	repeats bool
	// contraction bounds the factor by which a step shrinks its error.
	contraction float64
	// fearsNullSpace says that its Gram matrix would serve, if A itself were known to have full rank.
	fearsNullSpace bool
	// fullRank says that a probe has ruled out any null direction.
	fullRank bool
	// onProbation says that the sensitivity of its solution must be checked.
	onProbation bool
	// appeals says that it failed that check, and that its error must be measured.
	appeals bool
	// sensitivity is what that check found.
	sensitivity float64
	// probed says that only a probe can show whether its refinement converges.
	probed bool
	// fades says that the pivots of a factor showed no gap in the singular values.
	fades bool
	// fallsSteadily says that its Cholesky factor has several pivots just above the faint ones.
	fallsSteadily bool
	// soundPivots counts those of its Cholesky factor before the first that was noise, and faintPivots those near the noise.
	soundPivots, faintPivots int
	// merelyWeak says that the directions which its Gram matrix took for null are more than noise.
	merelyWeak bool
	// hasConstant says that a column repeats the intercept.
	hasConstant bool
	// likelyRank, unless 0, is where its pivots would reach the noise if they went on as they began.
	likelyRank int
	// compressed, rooted and split say that compression, the root of its Gram matrix and its basic columns have been tried.
	compressed, rooted, split bool
	// shifted says that the inertia of its shifted Gram matrix has been tried.
	shifted bool
	// beyondFloat32 says that a stage with float32 has failed, and eliminated that elimination has, at any rank.
	beyondFloat32, eliminated bool
	// lowRank and steep say that a sample of A foretells a low rank, or a full one that no Gram matrix resolves.
	lowRank, steep bool
	// foretoldToFade says that it foretells values that fall through the rounding.
	foretoldToFade bool
	// pivotedWhole says that the fused pivoted QR has reached its rank.
	pivotedWhole bool
	// undecided says that the rank-revealing factorisation could not tell it from an ill-conditioned one.
	undecided bool
}

func (m *member) pending() bool { return !m.solved && m.Err == nil }

func (m *member) accept(route Route, rank int) {
	m.solved, m.Route, m.Rank = true, route, rank
}

// trace returns that of the Gram matrix.
func (m *member) trace() float64 { return sumOf(m.diagonal) }

// sumOf adds in order. floats.Sum would round by the slice's alignment, and so by a member's place in its batch.
func sumOf(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum
}

// frobenius returns |A|_F, from the Gram matrix.
func (m *member) frobenius() float64 { return math.Sqrt(m.trace()) }

// penalisedNorm returns the norm of column j of [T; √λ·I], as it is factored.
func (m *member) penalisedNorm(j int) float64 { return math.Sqrt(m.penalisedSquare(j)) }

func (m *member) penalisedSquare(j int) float64 {
	if m.diagonal[j] == 0 && m.skipsZeros() {
		return m.standIn
	}
	return m.diagonal[j] + m.lambda
}

// penalisedSquares returns the least and the largest of those.
func (m *member) penalisedSquares() (least, most float64) {
	least = math.Inf(1)
	for j := range m.diagonal {
		least, most = min(least, m.penalisedSquare(j)), max(most, m.penalisedSquare(j))
	}
	return least, most
}

func anyPending(members []*member) bool { return slices.ContainsFunc(members, (*member).pending) }

func everyMember(*member) bool { return true }

func isTrusted(m *member) bool { return m.trusted }

func hasFailed(m *member) bool { return m.Err != nil }

func newMembers(count int) []*member {
	values := make([]member, max(count, 0))
	members := make([]*member, len(values))
	for i := range values {
		values[i].index = i
		members[i] = &values[i]
	}
	return members
}

func copyMembers(members []*member) []*member {
	copies := newMembers(len(members))
	for i, m := range members {
		*copies[i] = *m
	}
	return copies
}

// blankFailures sets the results of failed members to NaN.
func blankFailures(s *backend.Scope, members []*member, results ...backend.Matrix) {
	failed := choose(members, hasFailed)
	for _, result := range results {
		failed.fill(s, result, math.NaN())
	}
}

func reportsOf(s *backend.Scope, members []*member) []Report {
	reports := make([]Report, len(members))
	for i, m := range members {
		reports[i] = m.Report
	}
	return unlessFailed(s, reports)
}

// unlessFailed gives every report the scope's error, if it has one.
func unlessFailed(s *backend.Scope, reports []Report) []Report {
	if err := s.Err(); err != nil {
		for i := range reports {
			reports[i] = Report{Err: err}
		}
	}
	return reports
}
