package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ridgeless/ridgeless/linalg"
)

// A planRequest is a solver's call, with the layouts of its arrays but not their contents.
type planRequest struct {
	Operation string
	Inputs    []layout
	Backend   device

	Route             linalg.Route
	Rank              *int // of a truncated SVD
	Full              bool
	Intercept, Kernel bool
	Keep              string
	Report            bool
}

// A plan is a checked request. It does not change once made, so threads may share it.
type plan struct {
	planRequest
	solver linalg.Solver
	// operands holds the inputs in the order given, and then the results.
	operands []operand
	batch    []int
	// m×n is the shape of a, and k the columns of b.
	m, n, k   int
	penalties int // on a path
	// mixesSettings says that a run's members may have different penalties or tolerances.
	mixesSettings bool
	// solve fills the results of one run of members.
	solve func(c *call) ([]linalg.Report, error)

	outer  []axis
	inner  axis
	maxRun int
	small  bool // it takes too little time to need a job
}

// operations holds, for each name, what checks its inputs and adds its results.
var operations = map[string]func(*plan) error{
	"svd":         planSVD,
	"svdvals":     planSingularValues,
	"matrix_rank": planRank,
	"pinv":        planPinv,
	"lstsq":       planLeastSquares,
	"ridge":       planRidge,
	"ridge_path":  planPath,
}

// makePlan keeps a plan in the job, and returns the shape of the batch and the layouts of the results.
func makePlan(j *job, request planRequest) (any, error) {
	p := &plan{planRequest: request, operands: make([]operand, len(request.Inputs)), maxRun: 1 << 18}
	for _, input := range p.Inputs {
		if err := input.checkReal(); err != nil {
			return nil, err
		}
	}
	if err := operations[p.Operation](p); err != nil {
		return nil, err
	}
	if p.Report {
		p.addResult(reportRoute, routeType, 1, 1)
		p.addResult(reportRank, integerType, 1, 1)
		p.addResult(reportCondition, float64Type, 1, 1)
	}
	if err := p.checkSize(); err != nil {
		return nil, err
	}
	opened, err := p.Backend.open()
	if err != nil {
		return nil, err
	}
	p.solver = linalg.Solver{Backend: opened, Route: p.Route, Intercept: p.Intercept, Kernel: p.Kernel}
	p.arrangeAxes()
	p.small = p.isSmall()

	j.kept = p
	var results []layout
	for _, result := range p.operands[len(p.Inputs):] {
		results = append(results, result.layout)
	}
	return map[string]any{"batch": append([]int{}, p.batch...), "results": results}, nil
}

func (p *plan) indexOf(name string) int {
	return slices.IndexFunc(p.Inputs, func(l layout) bool { return l.Name == name })
}

// input returns the layout of the named input, if it was given.
func (p *plan) input(name string) (l layout, given bool) {
	if i := p.indexOf(name); i >= 0 {
		return p.Inputs[i], true
	}
	return layout{}, false
}

// take gives an input its role, and broadcasts the batch against it.
func (p *plan) take(r role, l layout, c core) (operand, error) {
	o := newOperand(r, l, c)
	p.operands[p.indexOf(l.Name)] = o
	batch, ok := broadcast(p.batch, o.batch)
	if !ok {
		return o, fmt.Errorf("%s has the shape %s, and its batch axes %s do not broadcast with %s; "+
			"give each axis the same length, or 1", l.Name, tuple(l.Shape), tuple(o.batch), tuple(p.batch))
	}
	p.batch = batch
	return o, nil
}

// takeMatrix takes a, and the tolerances that come with it.
func (p *plan) takeMatrix() (operand, error) {
	l, _ := p.input("a")
	if len(l.Shape) < 2 {
		return operand{}, shapeErrorf("a is %d-dimensional, and must be at least two-dimensional; "+
			"a[:, None] makes a vector a column", len(l.Shape))
	}
	a, _ := p.take(inA, l, matrixCore) // the first batch fits
	p.m, p.n = a.rows, a.cols
	return a, p.takeTolerance()
}

func (p *plan) takeTolerance() error {
	relative, isRelative := p.input("rtol")
	older, isOlder := p.input("rcond")
	absolute, isAbsolute := p.input("tol")
	var err error
	switch {
	case isRelative && isOlder:
		err = errors.New("`rtol` and `rcond` can't be both set. They mean the same, so give one")
	case isRelative && isAbsolute:
		err = errors.New("`tol` and `rtol` can't be both set. Give the absolute tolerance or the relative one")
	case isRelative:
		_, err = p.take(inRelative, relative, scalarCore)
	case isOlder:
		_, err = p.take(inRelative, older, scalarCore)
	case isAbsolute:
		_, err = p.take(inAbsolute, absolute, scalarCore)
	}
	return err
}

// addResult adds a row-major result that has a rows×cols matrix for each member. The
// caller sees that matrix with the given shape. Every input must have been taken.
func (p *plan) addResult(r role, elementType string, rows, cols int, shape ...int) {
	o := operand{role: r, size: sizeOf(elementType), batch: p.batch, rows: rows, cols: cols}
	o.layout = layout{Type: elementType, Shape: append(append([]int{}, p.batch...), shape...)}
	o.rowStride, o.colStride = cols*o.size, o.size
	o.batchStrides = rowMajorStrides(p.batch, rows*cols*o.size)
	p.operands = append(p.operands, o)
}

// checkSize refuses a call that cannot fit. Broadcasting can make an input of any size from one entry.
func (p *plan) checkSize() error {
	results := 0.0
	for _, o := range p.operands[len(p.Inputs):] {
		results += count(o.layout.Shape) * float64(o.size)
	}
	const fewer = "ask for fewer members, targets or penalties at a time"
	if err := checkFits(results, "the results", fewer); err != nil {
		return err
	}
	if count(p.batch) == 0 || min(p.m, p.n) == 0 {
		return nil
	}
	// A solver keeps a few numbers for each row, column and target, and a square of the shorter side.
	m, n, k := float64(p.m), float64(p.n), float64(p.k)
	work := 16*(m+n) + 64*k + 32*k*float64(p.penalties)
	if p.Rank == nil {
		work += 4 * min(m, n) * min(m, n)
	}
	return checkFits(work, fmt.Sprintf("the work on one %d×%d matrix", p.m, p.n), "solve a smaller problem")
}

// isSmall reports whether the call ends within some tens of milliseconds.
func (p *plan) isSmall() bool {
	const limit, perMember, perEntry = 2e7, 5e3, 16
	m, n := float64(p.m), float64(p.n)
	columns := float64(p.k) * float64(max(p.penalties, 1))
	work := perMember + m*n*(min(m, n)+perEntry) + (m+1)*(n+perEntry)*columns
	if p.Full {
		work += m*m*m + n*n*n
	}
	return count(p.batch)*work <= limit
}
