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
		solve: func(s *backend.Scope, p problem) ([]backend.Matrix, []resident.Report) {
			x := s.New(p.a.Precision(), p.a.Batch(), p.a.Cols(), p.b.Cols())
			scores, reports := resident.RidgePath(s, p.a, p.b, p.penalties, resident.KeepBest, resident.Options{},
				func(first, _ int, best backend.Matrix) { s.Copy(x.Members(first, first+best.Batch()), best) })
			for member := range len(scores.Best) / p.b.Cols() {
				p.chosen[member] = p.penalties[max(scores.Best[member*p.b.Cols()], 0)]
			}
			return []backend.Matrix{x}, reports
		},
	},
}

// selectCases lists the cases in the order of the report.
func selectCases(o Options) []Case {
	d := o.shrink(3072)
	shapes := [][3]int{
		{o.shrink(4096), 32, 32}, {o.shrink(32), d, o.shrink(128)},
		{1, d, o.shrink(256)}, {1, d, o.shrink(1050)}, {1, d, o.shrink(3250)}, {1, d, o.shrink(10400)},
	}
	var cases []Case
	for _, solver := range solvers {
		for _, precision := range precisions {
			for i, shape := range shapes {
				c := Case{Solver: solver.name, Precision: precision.String(), Batch: shape[0], Rows: shape[1], Cols: shape[2]}
				c.Name = fmt.Sprintf("%s/%v/%dx%dx%d", c.Solver, precision, c.Batch, c.Rows, c.Cols)
				c.family, c.order = family{solver, precision, i == 0}, len(cases)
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
				if o.selects(c.Name) {
					cases = append(cases, c)
				}
			}
		}
	}
	return cases
}

func (c Case) flops() float64 {
	return float64(c.Batch) * c.solver.flops(float64(max(c.Rows, c.Cols)), float64(min(c.Rows, c.Cols)), c)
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
