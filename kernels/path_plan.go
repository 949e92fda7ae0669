package kernels

import "cmp"

// A PathGoal says which coefficients [RidgePaths] finds.
type PathGoal int

// The goals.
const (
	// BestPenalties gives each group of targets the penalty of its least leave-one-out error.
	BestPenalties PathGoal = iota
	// EveryPenalty gives an X for each penalty, side by side.
	EveryPenalty
	// OwnPenalties gives target j the penalty j, and scores nothing.
	OwnPenalties
)

// A PathPlan says what all the members of a batch are solved for.
type PathPlan struct {
	Lambdas []float64
	Goal    PathGoal
	// Group is the number of neighbouring targets that share a best penalty.
	Group int
	// Intercept adds a last row to X. Kernel takes A as G, and gives X = (G + λI)⁻¹B.
	Intercept, Kernel bool
	// Skipped, unless nil, marks the members to leave alone. Their Live is 0.
	Skipped []bool
	PathLimits
	// RefineAbove and Contraction are as in a [RidgePlan].
	RefineAbove, Contraction float64
}

// PathLimits say which members are worth solving, and how. A loss times ε is about a relative error.
type PathLimits struct {
	// MostLoss bounds that of the scores. MostUnitLoss is the bound if the columns were scaled to one size, and
	// MostUnevenLoss for a wide member whose rows or columns have squared lengths in a ratio above EvenSquares.
	MostLoss, MostUnitLoss, MostUnevenLoss float64
	// EvenSquares also bounds the ratio of a kernel's diagonal entries.
	EvenSquares float64
	// MostCancelled bounds the loss of a sample whose leverage is near 1.
	MostCancelled float64
	// MostSquares bounds |A|_F² and its reciprocal.
	MostSquares float64
	// MostMended is the loss of a Gram matrix up to which a member is looked at more closely, or reduced again.
	MostMended float64
	// MostLifted is the loss up to which such a member's X is wanted, where only λ prevents
	// singularity. For EveryPenalty, no more than MostLossy of them may exceed it.
	MostLifted float64
	MostLossy  int
	// MostNarrowLoss, unless 0, lets the fitted values of many targets be in float32, and bounds the loss in that precision.
	MostNarrowLoss float64
}

// Columns returns those of X, for so many targets.
func (p *PathPlan) Columns(targets int) int {
	if p.Goal == EveryPenalty {
		return len(p.Lambdas) * targets
	}
	return targets
}

// Suits reports whether the plan makes sense for a rows×cols A and so many targets.
func (p *PathPlan) Suits(rows, cols, targets int) bool {
	if len(p.Lambdas) == 0 || p.Kernel && rows != cols {
		return false
	}
	if p.Goal == OwnPenalties {
		return len(p.Lambdas) == targets
	}
	return p.Group > 0 && targets%p.Group == 0
}

// NewResults returns room for those of so many members and targets.
func (p *PathPlan) NewResults(members, targets int) PathResults {
	results := PathResults{Estimates: make([]PathEstimate, members)}
	if p.Goal != OwnPenalties {
		scores := members * len(p.Lambdas) * targets
		results.LeaveOneOut, results.GCV = make([]float64, scores), make([]float64, scores)
		results.Best = make([]int, members*targets)
	}
	return results
}

// A PathEstimate is what the caller needs to judge a path.
type PathEstimate struct {
	// RidgeEstimate is that of the least penalty. It has a UnitSmallest only if the columns were scaled
	// to one size. A kernel's Asymmetry is |Kv − Kᵀv|/|Kv|, for a fixed v.
	RidgeEstimate
	FrameSummary
	// Loss times ε is about the relative error of the scores. It is κ² at most, or +Inf if the member was not solved.
	Loss float64
	// Probed, unless 0, is that under the least penalty alone.
	Probed float64
	// CoefficientLoss is that of X before it was refined.
	CoefficientLoss float64
	// SoundFrom is the penalty below which X was not found.
	SoundFrom float64
	// Stretch is the greatest ratio of a column's lengths before and after centring, if the columns were scaled.
	Stretch float64
	// LeastDivisor is the least share that cancellation left of any sample's 1 − Hᵢᵢ, apart
	// from those that were scored by themselves. LoneLoss is the greatest loss of these.
	LeastDivisor, LoneLoss float64
}

// SafeDivisor is the 1 − Hᵢᵢ down to which cancellation is not counted against a path.
const SafeDivisor = 0.01

// KeepsDivisors reports whether no leverage near 1 has raised the loss beyond a limit.
func (e *PathEstimate) KeepsDivisors(mostLoss float64) bool {
	others := e.LeastDivisor >= SafeDivisor || e.leverageLoss() <= mostLoss*e.LeastDivisor
	return others && e.LoneLoss <= mostLoss
}

func (e *PathEstimate) leverageLoss() float64 { return cmp.Or(e.Probed, e.Loss) }

// SquaredCondition returns the ratio of the extreme eigenvalues of G + λI, for a λ that exceeds the least by so much.
func (e *PathEstimate) SquaredCondition(excess float64) float64 {
	return max(1, (square(e.Largest)+excess)/(square(e.Smallest)+excess))
}

// PathResults have room for each member's.
type PathResults struct {
	// LeaveOneOut and GCV are mean squared errors, by member, then penalty, then target.
	LeaveOneOut, GCV []float64
	// Best indexes the penalties, by member, then target.
	Best      []int
	Estimates []PathEstimate
}
