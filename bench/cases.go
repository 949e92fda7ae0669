package bench

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg/resident"
)

// A Case is one solver on one batch of seeded Gaussian matrices.
type Case struct {
	Name      string `json:"name"`
	Solver    string `json:"solver"`
	Precision string `json:"precision"`
	Batch     int    `json:"batch"`
	Rows      int    `json:"rows"`
	Cols      int    `json:"cols"`
	Rank      int    `json:"rank,omitempty"`
	Targets   int    `json:"targets,omitempty"`
	Penalties int    `json:"penalties,omitempty"`

	family
	order int
}

// A family is the cases whose times follow from one another by counting flops.
type family struct {
	solver    *solver
	precision backend.Precision
	small     bool
}

// A solver is a routine of package resident, with its cost and its test.
type solver struct {
	name string
	// flops is the least work for a member whose sides are m ≥ n.
	flops     func(m, n float64, c Case) float64
	iterative bool // it has an n×n SVD or eigenproblem inside
	solve     func(*backend.Scope, problem) ([]backend.Matrix, []resident.Report)
	residual  func(*backend.Scope, problem, []backend.Matrix) float64

	truncates, hasTargets, hasPath bool
}

const (
	ridgePenalty  = 1
	pathPenalties = 100
)

var precisions = []backend.Precision{backend.Float64, backend.Float32}

var solvers = []*solver{
	{
		name: "svd", iterative: true, residual: tripletResidual,
		flops: func(m, n float64, _ Case) float64 { return 3*m*n*n + 4*n*n*n },
		solve: func(s *backend.Scope, p problem) ([]backend.Matrix, []resident.Report) {
			u, sigma, vt, reports := resident.ThinSVD(s, p.a, true, resident.Options{})
			return []backend.Matrix{u, sigma, vt}, reports
		},
	},
	{
		name: "truncated-svd", truncates: true, residual: tripletResidual,
		flops: func(m, n float64, c Case) float64 { return 4 * m * n * float64(c.Rank) },
		solve: func(s *backend.Scope, p problem) ([]backend.Matrix, []resident.Report) {
			u, sigma, vt, reports := resident.TruncatedSVD(s, p.a, p.rank, resident.Options{})
			return []backend.Matrix{u, sigma, vt}, reports
		},
	},
	{
		name: "pinv", residual: inverseResidual,
		flops: func(m, n float64, _ Case) float64 { return 3*m*n*n + n*n*n },
		solve: func(s *backend.Scope, p problem) ([]backend.Matrix, []resident.Report) {
			x, reports := resident.Pinv(s, p.a, resident.Options{})
			return []backend.Matrix{x}, reports
		},
	},
	{
		name: "ridge", hasTargets: true, residual: ridgeResidual,
		flops: func(m, n float64, c Case) float64 { return m*n*n + n*n*n/3 + 2*(m+n)*n*float64(c.Targets) },
		solve: func(s *backend.Scope, p problem) ([]backend.Matrix, []resident.Report) {
			x, reports := resident.Ridge(s, p.a, p.b, ridgePenalty, resident.Options{})
			return []backend.Matrix{x}, reports
		},
	},
	{
		name: "ridge-path", hasTargets: true, hasPath: true, iterative: true, residual: ridgeResidual,
		flops: func(m, n float64, c Case) float64 {
			return m*n*n + 4*n*n*n + 2*float64(c.Rows)*n*float64(c.Penalties*(c.Targets+1))
		},
		solve: solvePath,
	},
}

// solvePath returns the best solutions along the path, and notes in p the best penalty for each first target.
func solvePath(s *backend.Scope, p problem) ([]backend.Matrix, []resident.Report) {
	targets := p.b.Cols()
	x := s.New(p.a.Precision(), p.a.Batch(), p.a.Cols(), targets)
	keep := func(first, _ int, best backend.Matrix) { s.Copy(x.Members(first, first+best.Batch()), best) }
	scores, reports := resident.RidgePath(s, p.a, p.b, p.penalties, resident.KeepBest, resident.Options{}, keep)
	for member := range len(scores.Best) / targets {
		best := max(scores.Best[member*targets], 0)
		p.chosen[member] = p.penalties[best]
	}
	return []backend.Matrix{x}, reports
}

// selectCases lists the cases in the order of the report.
func selectCases(o Options) []Case {
	d := o.shrink(3072)
	shapes := []shape{
		{batch: o.shrink(100_000), rows: 8, cols: 4, small: true},
		{batch: o.shrink(4096), rows: 32, cols: 32, small: true},
		{batch: o.shrink(32), rows: d, cols: o.shrink(128)},
		{batch: 1, rows: d, cols: o.shrink(256)},
		{batch: 1, rows: d, cols: o.shrink(1050)},
		{batch: 1, rows: d, cols: o.shrink(3250)},
		{batch: 1, rows: d, cols: o.shrink(10400)},
	}
	var cases []Case
	for _, solver := range solvers {
		for _, precision := range precisions {
			for _, size := range shapes {
				c := newCase(solver, precision, size)
				c.order = len(cases)
				if o.selects(c.Name) {
					cases = append(cases, c)
				}
			}
		}
	}
	return cases
}

// A shape is the size of a batch. The time of small members says nothing of the others'.
type shape struct {
	batch, rows, cols int
	small             bool
}

func newCase(solver *solver, precision backend.Precision, size shape) Case {
	c := Case{
		Name:      fmt.Sprintf("%s/%v/%dx%dx%d", solver.name, precision, size.batch, size.rows, size.cols),
		Solver:    solver.name,
		Precision: precision.String(),
		Batch:     size.batch,
		Rows:      size.rows,
		Cols:      size.cols,
		family:    family{solver: solver, precision: precision, small: size.small},
	}
	side := min(c.Rows, c.Cols)
	if solver.truncates {
		c.Rank = max(1, min(150, side/8))
	}
	if solver.hasTargets {
		c.Targets = max(1, min(50, side/8))
	}
	if solver.hasPath {
		c.Penalties = pathPenalties
	}
	return c
}

func (c Case) flops() float64 {
	long, short := max(c.Rows, c.Cols), min(c.Rows, c.Cols)
	return float64(c.Batch) * c.solver.flops(float64(long), float64(short), c)
}

func (c Case) cube() float64 { return float64(c.Batch) * math.Pow(float64(min(c.Rows, c.Cols)), 3) }

// A problem is a case's inputs on the device.
type problem struct {
	a, b      backend.Matrix
	rank      int
	penalties []float64
	chosen    []float64 // each member's penalty; a path sets its best
}

func (p problem) inputs() []backend.Matrix {
	if p.b.Batch() == 0 {
		return []backend.Matrix{p.a}
	}
	return []backend.Matrix{p.a, p.b}
}

// The roles keep the random matrices apart.
const (
	roleA uint32 = iota
	roleB
	roleProbe
)

// normal returns the same matrices on every backend.
func normal(s *backend.Scope, precision backend.Precision, batch, rows, cols int, role uint32) backend.Matrix {
	m := s.New(precision, batch, rows, cols)
	s.FillNormal(m, backend.Stream{Seed: 1, Role: role}, 0, 1)
	return m
}

func (c Case) problem(s *backend.Scope) problem {
	p := problem{a: normal(s, c.precision, c.Batch, c.Rows, c.Cols, roleA), rank: c.Rank}
	if c.Rank > 0 { // a flat spectrum has no leading part worth finding, so row i is divided by i
		counts := floats.Span(make([]float64, c.Rows), 1, float64(c.Rows))
		s.Divide(p.a, p.a, s.FromValues(c.precision, 1, c.Rows, 1, counts))
	}
	if c.Targets > 0 {
		p.b = normal(s, c.precision, c.Batch, c.Rows, c.Targets, roleB)
		p.chosen = slices.Repeat([]float64{ridgePenalty}, c.Batch)
	}
	if c.Penalties > 0 {
		p.penalties = floats.LogSpan(make([]float64, c.Penalties), 1e-2, 1e4)
	}
	return p
}
