package kernels

import (
	"math"
	"slices"
)

// A ridge path needs (G + λI)⁻¹ for many λ, where G is the smaller Gram matrix. Eigenvectors would make that diagonal, but
// a tridiagonal form takes no iteration and serves as well: with VᵀGV = T and VᵀV = I, it is V·(T + λI)⁻¹·Vᵀ.

// FitsPaths reports whether members of a shape can go to [RidgePaths], which reduces them in one stage.
func FitsPaths(rows, cols int) bool {
	order := min(rows, cols)
	return rows > 1 && symmetricBandWidth[float64](order, order) == 1
}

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
	// MostMended is the loss of a Gram matrix up to which a member is looked at more closely, or reduced again.
	MostMended float64
	// MostLifted is the loss up to which such a member's X is wanted, where only λ prevents
	// singularity. For EveryPenalty, no more than MostLossy of them may exceed it.
	MostLifted float64
	MostLossy  int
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
	// CoefficientLoss is that of X before it was refined.
	CoefficientLoss float64
	// SoundFrom is the penalty below which X was not found.
	SoundFrom float64
	// Stretch is the greatest ratio of a column's lengths before and after centring, if the columns were scaled.
	Stretch float64
	// LeastDivisor is the least share that cancellation left of any sample's 1 − Hᵢᵢ.
	LeastDivisor float64
}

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

// Paths are the arguments of [RidgePaths].
type Paths[S Float] struct {
	A, B Batch[S]
	// Weights are columns, or absent. X is row-major.
	Weights, X Batch[float64]
	PathPlan
	PathResults
}

// AtOnce returns how many members are worth a call, and a thread, of their own.
func (p *Paths[S]) AtOnce(team *Team) int {
	const workPerTask, largeMember, tasksPerThread = 1 << 20, 1 << 24, 4
	shape, count, threads := p.shape(), p.X.Count, team.available()
	if threads == 1 || shape.work() >= largeMember && count%threads != 0 && count < tasksPerThread*threads {
		return count // each then has all the threads in turn
	}
	length := max(ceilDiv(workPerTask, shape.work()), count/(tasksPerThread*threads))
	return roundUp(length, shape.groupLength())
}

// RidgePaths solves the members [lo, hi) in float64, unless the workspace refuses. Nothing is checked:
// the estimates say which results to trust.
func RidgePaths[S Float](team *Team, p *Paths[S], lo, hi int, workspace Workspace[float64]) {
	solver := &pathSolver{team: team, plan: &p.PathPlan, pathShape: p.shape(), workspace: workspace}
	solver.leastPenalty, solver.mostPenalty = slices.Min(p.Lambdas), slices.Max(p.Lambdas)
	solver.leastIndex = slices.Index(p.Lambdas, solver.leastPenalty)
	members := make([]pathMember, min(hi-lo, solver.groupLength()))
	memberSize, ok := solver.borrow(members)
	if !ok {
		return
	}
	for first := lo; first < hi; first += len(members) {
		team.Check()
		group := members[:min(len(members), hi-first)]
		p.boundTargets(first, first+len(group))
		for i := range group {
			p.load(&group[i], first+i)
		}
		if solver.acrossLanes() {
			reduceAcrossLanes(group, memberSize)
		}
		for i := range group {
			p.finish(&group[i], first+i)
		}
	}
}

// boundTargets starts the estimates of the members [lo, hi).
func (p *Paths[S]) boundTargets(lo, hi int) {
	var bounds [mostGrouped]RidgeEstimate
	measureTargets(p.B.members(lo, hi), bounds[:hi-lo])
	for i := range hi - lo {
		p.Estimates[lo+i] = PathEstimate{RidgeEstimate: bounds[i], Loss: math.Inf(1), LeastDivisor: 1}
	}
}

// finish solves member k, unless it would lose too much.
func (p *Paths[S]) finish(m *pathMember, k int) {
	if !m.finite || !m.findBasis() {
		m.estimate.Loss = math.Inf(1)
		return
	}
	m.project()
	var best []int
	if p.Goal != OwnPenalties {
		size := len(p.Lambdas) * m.targets
		leaveOneOut, gcv := p.LeaveOneOut[k*size:][:size], p.GCV[k*size:][:size]
		m.crossValidate(leaveOneOut, gcv)
		best = p.Best[k*m.targets:][:m.targets]
		chooseBest(best, leaveOneOut, p.Group)
	}
	m.fillCoefficients(new(p.X.member(k)), best)
}

// chooseBest gives each group of targets the first penalty with the least total error.
func chooseBest(best []int, errors []float64, group int) {
	for lo := 0; lo < len(best); lo += group {
		chosen, least := 0, math.Inf(1)
		for l := range len(errors) / len(best) {
			total := 0.0
			for _, term := range errors[l*len(best)+lo:][:group] {
				total += term
			}
			if total < least {
				chosen, least = l, total
			}
		}
		for j := range group {
			best[lo+j] = chosen
		}
	}
}
