package main

import (
	"errors"
	"fmt"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
	"github.com/ridgeless/ridgeless/linalg/resident"
)

func planPinv(p *plan) error {
	a, err := p.takeMatrix()
	if err != nil {
		return err
	}
	p.addResult(outX, a.layout.Type, p.n, p.m, p.n, p.m)
	p.solve = (*call).pinv
	return nil
}

func (c *call) pinv() ([]linalg.Report, error) {
	solver, err := c.solver()
	if err != nil {
		return nil, err
	}
	if min(c.plan.m, c.plan.n) == 0 {
		return c.emptyReports(), nil
	}
	solution, err := solver.Into(c.views[outX].batch()).Pinv(c.ctx, c.views[inA].batch())
	return solution.Reports, err
}

// A regression says what the results of one look like.
type regression struct {
	elementType string
	rows        int   // of X
	targetAxis  []int // empty if b is a vector
}

// takeRegression takes a, b and the weights.
func (p *plan) takeRegression() (regression, error) {
	a, err := p.takeMatrix()
	if err != nil {
		return regression{}, err
	}
	b, _ := p.input("b")
	r := regression{elementType: float64Type, rows: p.n}
	if a.layout.Type == b.Type {
		r.elementType = b.Type
	}
	if p.Intercept {
		r.rows++
	}
	r.targetAxis, err = p.takeTargets(a.layout, b)
	if err != nil {
		return r, err
	}
	switch {
	case p.Kernel && p.m != p.n:
		return r, shapeErrorf("a is %d×%d, but a kernel matrix has a row and a column for each sample", p.m, p.n)
	case p.Intercept && p.m == 0:
		return r, errors.New("an intercept needs at least one sample, and a has no rows")
	}
	return r, p.takeWeights()
}

func (p *plan) takeTargets(a, b layout) (targetAxis []int, err error) {
	axes := len(b.Shape)
	if axes == 0 || b.Shape[max(axes-2, 0)] != p.m {
		return nil, shapeErrorf("Incompatible dimensions: a has the shape %s and b has %s, but both need a row for "+
			"each sample; b is (%d,) or (..., %d, k), and b[..., None] makes a batch of vectors that",
			tuple(a.Shape), tuple(b.Shape), p.m, p.m)
	}
	shape := columnCore
	if axes > 1 {
		shape = matrixCore
		targetAxis = b.Shape[axes-1:]
	}
	targets, err := p.take(inB, b, shape)
	p.k = targets.cols
	return targetAxis, err
}

func (p *plan) takeWeights() error {
	weights, given := p.input("weights")
	if !given {
		return nil
	}
	if axes := len(weights.Shape); axes == 0 || weights.Shape[axes-1] != p.m {
		return fmt.Errorf("the weights have the shape %s; give one for each of the %d samples, along the last axis",
			tuple(weights.Shape), p.m)
	}
	_, err := p.take(inWeights, weights, rowCore)
	return err
}

func planRidge(p *plan) error {
	r, err := p.takeRegression()
	if err != nil {
		return err
	}
	penalties, _ := p.input("lam")
	shape := rowCore
	axes := len(penalties.Shape)
	switch {
	case axes == 0:
		shape = scalarCore
	case penalties.Shape[axes-1] != 1 && penalties.Shape[axes-1] != p.k:
		return fmt.Errorf("lam has the shape %s, and b has %d target(s); give one penalty, or one for each target. "+
			"lam[..., None] gives each member its own, and ridge_path solves for many", tuple(penalties.Shape), p.k)
	}
	taken, err := p.take(inPenalties, penalties, shape)
	if err != nil {
		return err
	}
	tolerance, _ := p.input("rtol")
	p.mixesSettings = taken.cols == 1 && len(tolerance.Shape) == 0
	p.addResult(outX, r.elementType, r.rows, p.k, append([]int{r.rows}, r.targetAxis...)...)
	p.solve = (*call).ridge
	return nil
}

func (c *call) ridge() ([]linalg.Report, error) {
	penalties := c.views[inPenalties]
	if c.hasPenaltyForEach() {
		penalties.cols, penalties.colStride = penalties.members, penalties.stride
	}
	reports, err := c.fit(penalties.row())
	c.noteDropped(reports)
	return reports, err
}

// hasPenaltyForEach reports whether the members of the run in hand have their own.
func (c *call) hasPenaltyForEach() bool {
	penalties := c.views[inPenalties]
	return penalties.stride != 0 && penalties.members > 1
}

// regressor returns the solver with the weights of the run in hand.
func (c *call) regressor() (linalg.Solver, error) {
	solver, err := c.solver()
	if c.views[inWeights].present() && c.plan.m > 0 {
		weights := c.views[inWeights].distinct().batch()
		solver.Weights = &weights
	}
	return solver, err
}

// fit fills X, under one penalty or one for each target or member.
func (c *call) fit(lambdas []float64) ([]linalg.Report, error) {
	solver, err := c.regressor()
	if err := errors.Join(err, resident.Options{}.Validate(lambdas...)); err != nil {
		return nil, err
	}
	p, x := c.plan, c.views[outX]
	switch {
	case min(p.m, p.k, x.rows) == 0:
		x.fill(func(int, int) float64 { return 0 })
		return c.emptyReports(), nil
	case p.n == 0:
		return c.fitIntercept(solver)
	}
	solver = solver.Into(x.batch())
	a := c.views[inA].distinct().batch()
	b := c.views[inB].batch()
	var solution linalg.Solution
	switch {
	case c.hasPenaltyForEach():
		solution, err = solver.RidgePerMember(c.ctx, a, b, lambdas)
	case len(lambdas) == 1:
		solution, err = solver.Ridge(c.ctx, a, b, lambdas[0])
	default:
		solution, err = solver.RidgePerTarget(c.ctx, a, b, lambdas)
	}
	return solution.Reports, err
}

// fitIntercept solves a regression with no features, as one on a column of ones.
func (c *call) fitIntercept(solver linalg.Solver) ([]linalg.Report, error) {
	x := c.views[outX]
	shape := [3]int{1, c.plan.m, 1}
	ones := linalg.FromStrided([]float64{1}, shape, [3]int{})
	if x.precision() == backend.Float32 {
		ones = linalg.FromStrided([]float32{1}, shape, [3]int{})
	}
	solver.Intercept = false
	solution, err := solver.Into(x.batch()).Ridge(c.ctx, ones, c.views[inB].batch(), 0)
	return solution.Reports, err
}

// noteDropped counts the members in which a direction was taken for rounding noise. A cut-off
// that the caller chose needs no notice.
func (c *call) noteDropped(reports []linalg.Report) {
	if c.views[inRelative].present() {
		return
	}
	for k, report := range reports {
		if report.Err != nil || report.Dropped == 0 {
			continue
		}
		c.dropped.add(c.place(k), func() string {
			return fmt.Sprintf("dropped %d direction(s) of a, leaving rank %d: what was dropped is at rounding level, "+
				"as when columns depend on each other; if it is real, rtol=0 keeps it", report.Dropped, report.Rank)
		})
	}
}
