package linalg

import (
	"context"
	"errors"
	"fmt"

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
	j := job{members: members, precision: a.Precision(), work: workspace(a, min(m, n)/2)}
	return s.solve(ctx, j, n, m, func(scope *backend.Scope, lo, hi int) (backend.Matrix, []Report) {
		return resident.Pinv(scope, a.members(lo, hi).onDevice(scope, j.precision), s.options())
	})
}

// Ridge returns the n×k X that minimises |AX − B|² + λ|X|², for an m×n A of any
// shape and rank and an m×k B. With λ = 0 it is the least-squares solution of
// minimum norm. If A or B is a batch of one, it serves every member.
func (s Solver) Ridge(ctx context.Context, a, b Batch, lambda float64) (Solution, error) {
	j, err := s.regression(a, b, lambda)
	if err != nil {
		return Solution{}, err
	}
	return s.solve(ctx, j, a.shape[2], b.shape[2], func(scope *backend.Scope, lo, hi int) (backend.Matrix, []Report) {
		return resident.Ridge(scope, a.members(lo, hi).onDevice(scope, j.precision), b.members(lo, hi).onDevice(scope, j.precision), lambda, s.options())
	})
}

// RidgePerTarget is [Solver.Ridge] with the penalty lambdas[j] for column j of B.
// The reports are those of the smallest penalty.
func (s Solver) RidgePerTarget(ctx context.Context, a, b Batch, lambdas []float64) (Solution, error) {
	j, err := s.regression(a, b, lambdas...)
	if err != nil {
		return Solution{}, err
	}
	return s.solve(ctx, j, a.shape[2], b.shape[2], func(scope *backend.Scope, lo, hi int) (backend.Matrix, []Report) {
		return resident.RidgePerTarget(scope, a.members(lo, hi).onDevice(scope, j.precision), b.members(lo, hi).onDevice(scope, j.precision), lambdas, s.options())
	})
}

// regression checks a ridge problem and sizes its job.
func (s Solver) regression(a, b Batch, lambdas ...float64) (job, error) {
	if err := errors.Join(a.check("A"), b.check("B"), s.options().Validate(lambdas...)); err != nil {
		return job{}, err
	}
	if a.shape[1] != b.shape[1] {
		return job{}, fmt.Errorf("the shapes differ: A is %d×%d and B is %d×%d, but both need one row for each sample, so transpose one or check the data",
			a.shape[1], a.shape[2], b.shape[1], b.shape[2])
	}
	if a.shape[0] != b.shape[0] && min(a.shape[0], b.shape[0]) > 1 {
		return job{}, fmt.Errorf("the batches differ: A holds %d matrices and B holds %d; give as many of each, or one that serves all", a.shape[0], b.shape[0])
	}
	j := job{members: max(a.shape[0], b.shape[0]), work: workspace(a, b.shape[2])}
	if a.Precision() == b.Precision() {
		j.precision = a.Precision()
	}
	return j, nil
}

// solve runs a job whose result is one rows×cols matrix a member.
func (s Solver) solve(ctx context.Context, j job, rows, cols int, chunk func(*backend.Scope, int, int) (backend.Matrix, []Report)) (Solution, error) {
	var x Batch
	j.results = float64(rows) * float64(cols)
	j.allocate = func() { x = newBatch(j.precision, j.members, rows, cols) }
	j.solve = func(scope *backend.Scope, lo, hi int) []Report {
		part, reports := chunk(scope, lo, hi)
		x.store(scope, lo, part)
		return reports
	}
	reports, err := s.stream(ctx, j)
	if reports == nil {
		return Solution{}, err
	}
	return Solution{x, reports}, err
}
