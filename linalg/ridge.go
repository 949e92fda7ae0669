package linalg

import (
	"context"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg/resident"
)

// A Solution holds a matrix X and a report for each member.
type Solution struct {
	X       Batch
	Reports []Report
}

// Pinv returns the n×m Moore–Penrose pseudoinverse of each m×n member.
func (s Solver) Pinv(ctx context.Context, a Batch) (Solution, error) {
	if err := a.check("A"); err != nil {
		return Solution{}, err
	}
	members, m, n := a.Shape()
	room, err := s.room(ctx, []Batch{a}, result{"X", a.Precision(), [3]int{members, n, m}})
	if err != nil {
		return Solution{}, err
	}
	call := pinvCall{a: a, x: room[0], options: s.options()}
	j := job{members: members, work: workspace(a, min(m, n)/2), solver: call}
	return s.solveFor(ctx, call.x, j)
}

type pinvCall struct {
	a, x    Batch
	options resident.Options
}

func (c pinvCall) solveMembers(s *backend.Scope, lo, hi int) []Report {
	a := c.a.members(lo, hi).onDevice(s, c.a.Precision())
	result := c.x.members(lo, hi).host()
	x := s.RoomFor(result)
	reports := resident.PinvInto(s, x, a, c.options)
	s.Download(result, x)
	return reports
}

// Ridge returns the n×k X that minimises |AX − B|² + λ|X|², for an m×n A of any
// shape and rank and an m×k B. With λ = 0 it is the least-squares solution of
// minimum norm. If A or B is a batch of one, it serves every member, and such an A is
// factored once. See [Solver] for an intercept, weights and kernels.
func (s Solver) Ridge(ctx context.Context, a, b Batch, lambda float64) (Solution, error) {
	return s.regress(ctx, a, b, ridgeCall{lambdas: []float64{lambda}})
}

// RidgePerTarget is [Solver.Ridge] with the penalty lambdas[j] for column j of B.
// The reports are those of the smallest penalty.
func (s Solver) RidgePerTarget(ctx context.Context, a, b Batch, lambdas []float64) (Solution, error) {
	return s.regress(ctx, a, b, ridgeCall{lambdas: lambdas, owner: eachTarget})
}

// RidgePerMember is [Solver.Ridge] with the penalty lambdas[i] for member i. A and B may both be
// batches of one. The results agree with those of separate calls to rounding.
func (s Solver) RidgePerMember(ctx context.Context, a, b Batch, lambdas []float64) (Solution, error) {
	return s.regress(ctx, a, b, ridgeCall{lambdas: lambdas, owner: eachMember})
}

// A penaltyOwner says what has a penalty of its own.
type penaltyOwner int

const (
	wholeCall penaltyOwner = iota
	eachTarget
	eachMember
)

type ridgeCall struct {
	inputs  regression
	lambdas []float64
	owner   penaltyOwner
	x       Batch
}

// regress checks a regression with one X a member, makes room for that, and solves it.
func (s Solver) regress(ctx context.Context, a, b Batch, call ridgeCall) (Solution, error) {
	r, err := s.newRegression(a, b, call.lambdas...)
	if err == nil && call.owner == eachMember {
		err = r.giveEachAPenalty(len(call.lambdas))
	}
	if err != nil {
		return Solution{}, err
	}
	room, err := s.room(ctx, r.inputs(), r.coefficients())
	if err != nil {
		return Solution{}, err
	}
	call.inputs, call.x = r, room[0]
	return s.solveFor(ctx, call.x, r.job(b.shape[2], call))
}

func (c ridgeCall) solveMembers(s *backend.Scope, lo, hi int) (reports []Report) {
	a, b, options := c.inputs.onDevice(s, lo, hi)
	result := c.x.members(lo, hi).host()
	var x backend.Matrix
	switch c.owner {
	case wholeCall:
		x = s.RoomFor(result)
		reports = resident.RidgeInto(s, x, a, b, c.lambdas[0], options)
	case eachTarget:
		x, reports = resident.RidgePerTarget(s, a, b, c.lambdas, options)
	case eachMember:
		x = s.RoomFor(result)
		reports = resident.RidgePerMemberInto(s, x, a, b, c.lambdas[lo:hi], options)
	}
	c.inputs.failOnSharedWeights(s, reports)
	s.Download(result, x)
	return reports
}

// solveFor runs a job that fills x.
func (s Solver) solveFor(ctx context.Context, x Batch, j job) (Solution, error) {
	reports, err := s.stream(ctx, j)
	if reports == nil {
		return Solution{}, err
	}
	return Solution{x, reports}, err
}
