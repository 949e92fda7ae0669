package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

func planSVD(p *plan) error {
	a, err := p.takeMatrix()
	if err != nil {
		return err
	}
	k, err := p.terms()
	if err != nil {
		return err
	}
	left, right := k, k
	if p.Full {
		left, right = p.m, p.n
	}
	p.addResult(outX, a.layout.Type, p.m, left, p.m, left)
	p.addResult(outS, a.layout.Type, 1, k, k)
	p.addResult(outVt, a.layout.Type, right, p.n, right, p.n)
	p.solve = (*call).svd
	return nil
}

// terms returns how many singular values are wanted.
func (p *plan) terms() (int, error) {
	most := min(p.m, p.n)
	switch {
	case p.Rank == nil:
		return most, nil
	case p.Full:
		return 0, errors.New("a truncated SVD has no full matrices; give rank or full_matrices, not both")
	case *p.Rank < min(1, most) || *p.Rank > most:
		return 0, fmt.Errorf("cannot take %d singular values of a %d×%d matrix: use a rank from %d to %d",
			*p.Rank, p.m, p.n, min(1, most), most)
	}
	return *p.Rank, nil
}

func (c *call) svd() ([]linalg.Report, error) {
	u, s, vt := c.views[outX], c.views[outS], c.views[outVt]
	k := s.cols
	if k == 0 {
		u.fill(identity)
		vt.fill(identity)
		return c.emptyReports(), nil
	}
	solver := c.plan.solver.Into(u.colRange(0, k).batch(), s.batch(), vt.rowRange(0, k).batch())
	factors, err := solver.TruncatedSVD(c.ctx, c.views[inA].batch(), k)
	if factors.Reports == nil {
		return nil, err
	}
	if err := errors.Join(c.completeBasis(u, k), c.completeBasis(vt.t(), k)); err != nil {
		return nil, err
	}
	return factors.Reports, nil
}

func identity(i, j int) float64 {
	if i == j {
		return 1
	}
	return 0
}

// inChunks runs work on a few members at a time, of which each needs so many entries on the device.
func (c *call) inChunks(members, entries int, work func(s *backend.Scope, lo, hi int)) error {
	const budget = 1 << 22
	length := max(budget/entries, 1)
	for lo := 0; lo < members; lo += length {
		s := c.plan.solver.Backend.Scope(c.ctx)
		work(s, lo, min(lo+length, members))
		err := s.Err()
		s.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func planSingularValues(p *plan) error {
	a, err := p.takeMatrix()
	if err != nil {
		return err
	}
	k, err := p.terms()
	if err != nil {
		return err
	}
	p.addResult(outS, a.layout.Type, 1, k, k)
	p.solve = (*call).singularValues
	return nil
}

func (c *call) singularValues() ([]linalg.Report, error) {
	a, s := c.views[inA], c.views[outS]
	if s.cols == 0 {
		return c.emptyReports(), nil
	}
	if s.cols < min(a.rows, a.cols) {
		return c.leadingValues()
	}
	factors, err := c.plan.solver.Into(s.batch()).SingularValues(c.ctx, a.batch())
	return factors.Reports, err
}

// leadingValues finds a few singular values, which takes their vectors too.
func (c *call) leadingValues() ([]linalg.Report, error) {
	const budget = 1 << 24
	a, s := c.views[inA], c.views[outS]
	length := max(budget/((a.rows+a.cols)*s.cols), 1)
	var reports []linalg.Report
	for lo := 0; lo < a.members; lo += length {
		part := a.memberRange(lo, min(lo+length, a.members))
		factors, err := c.plan.solver.TruncatedSVD(c.ctx, part.batch(), s.cols)
		if factors.Reports == nil {
			return nil, err
		}
		for i, value := range factors.S.Float64s() {
			s.set(lo+i/s.cols, 0, i%s.cols, value)
		}
		reports = append(reports, factors.Reports...)
	}
	return reports, nil
}

func planRank(p *plan) error {
	a := &p.Inputs[p.indexOf("a")]
	for len(a.Shape) < 2 {
		a.Shape = slices.Insert(a.Shape, 0, 1)
		a.Strides = slices.Insert(a.Strides, 0, 0)
	}
	if _, err := p.takeMatrix(); err != nil {
		return err
	}
	const valuesAtOnce = 1 << 22
	p.maxRun = min(p.maxRun, valuesAtOnce/max(min(p.m, p.n), 1)+1)
	p.addResult(outRank, integerType, 1, 1)
	p.solve, p.mixesSettings = (*call).rank, true
	return nil
}

func (c *call) rank() ([]linalg.Report, error) {
	a := c.views[inA]
	relative, absolute := c.views[inRelative], c.views[inAbsolute]
	for _, tolerance := range []view{relative, absolute} {
		for k := range tolerance.members {
			if !(tolerance.scalar(k) >= 0) {
				return nil, fmt.Errorf("the tolerance is %g: use a value of 0 or more", tolerance.scalar(k))
			}
		}
	}
	terms := min(a.rows, a.cols)
	if terms == 0 {
		return c.storeRanks(c.emptyReports()), nil
	}
	factors, err := c.plan.solver.SingularValues(c.ctx, a.batch())
	if factors.Reports == nil {
		return nil, err
	}
	values := factors.S.Float64s()
	for k := range factors.Reports {
		sigma := values[k*terms:][:terms]
		switch {
		case relative.present():
			keepAbove(&factors.Reports[k], sigma, relative.scalar(k)*sigma[0])
		case absolute.present():
			keepAbove(&factors.Reports[k], sigma, absolute.scalar(k))
		}
	}
	return c.storeRanks(factors.Reports), nil
}

// keepAbove makes a report cover the descending singular values that exceed the floor.
func keepAbove(report *linalg.Report, sigma []float64, floor float64) {
	report.Rank, report.Condition = 0, 1
	for report.Rank < len(sigma) && sigma[report.Rank] > floor {
		report.Condition = sigma[0] / sigma[report.Rank]
		report.Rank++
	}
}

func (c *call) storeRanks(reports []linalg.Report) []linalg.Report {
	for k, report := range reports {
		rank := report.Rank
		if report.Err != nil {
			rank = -1
		}
		c.views[outRank].setInteger(k, 0, rank)
	}
	return reports
}
