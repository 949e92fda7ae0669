package linalg

import (
	"errors"
	"fmt"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg/resident"
)

// A regression is the checked input of a ridge solver.
type regression struct {
	a, b, weights Batch // the weights may be empty
	options       resident.Options
	members       int
	precision     backend.Precision
}

func (s Solver) newRegression(a, b Batch, lambdas ...float64) (regression, error) {
	r := regression{a: a, b: b, options: s.options()}
	r.options.Intercept, r.options.Kernel = s.Intercept, s.Kernel
	if err := errors.Join(a.check("A"), b.check("B"), r.options.Validate(lambdas...)); err != nil {
		return r, err
	}
	if a.shape[1] != b.shape[1] {
		return r, fmt.Errorf("the shapes differ: A is %d×%d and B is %d×%d, but both need one row for each sample, "+
			"so transpose one or check the data", a.shape[1], a.shape[2], b.shape[1], b.shape[2])
	}
	if a.shape[0] != b.shape[0] && min(a.shape[0], b.shape[0]) > 1 {
		return r, fmt.Errorf("the batches differ: A holds %d matrices and B holds %d; "+
			"give as many of each, or one that serves all", a.shape[0], b.shape[0])
	}
	r.members = max(a.shape[0], b.shape[0])
	if a.Precision() == b.Precision() {
		r.precision = a.Precision()
	}
	if s.Weights == nil {
		return r, nil
	}
	r.weights = *s.Weights
	err := r.checkWeights()
	r.members = max(r.members, r.weights.shape[0])
	return r, err
}

func (r regression) checkWeights() error {
	if err := r.weights.check("the batch of weights"); err != nil {
		return err
	}
	count, rows, cols := r.weights.Shape()
	if min(rows, cols) != 1 || max(rows, cols) != r.a.shape[1] {
		return fmt.Errorf("the weights are %d×%d: give one row or column, with a weight for each of the %d rows of A",
			rows, cols, r.a.shape[1])
	}
	if count != r.members && min(count, r.members) > 1 {
		return fmt.Errorf("the batches differ: there are %d members and %d sets of weights; "+
			"give as many of each, or one that serves all", r.members, count)
	}
	return nil
}

// giveEachAPenalty checks their number, which may make more members of a lone problem.
func (r *regression) giveEachAPenalty(penalties int) error {
	if penalties != r.members && (r.members > 1 || penalties == 0) {
		return fmt.Errorf("there are %d members and %d penalties: give one for each member", r.members, penalties)
	}
	r.members = penalties
	return nil
}

// failOnSharedWeights fails the whole call if weights that serve all its members have failed a piece's first.
func (r regression) failOnSharedWeights(s *backend.Scope, reports []Report) {
	if r.weights.shape[0] != 1 || len(reports) == 0 {
		return
	}
	if fault, inWeights := errors.AsType[weightFault](reports[0].Err); inWeights {
		s.Fail(fault)
	}
}

type weightFault interface {
	error
	InWeights()
}

func (r regression) inputs() []Batch { return []Batch{r.a, r.b, r.weights} }

// coefficients describes X.
func (r regression) coefficients() result {
	rows := r.a.shape[2]
	if r.options.Intercept {
		rows++
	}
	return result{"X", r.precision, [3]int{r.members, rows, r.b.shape[2]}}
}

// job sizes the work of solving for the given number of columns a member at once.
func (r regression) job(columns int, solver chunkSolver) job {
	j := job{members: r.members, work: workspace(r.a, columns), solver: solver}
	if r.members > 1 && r.a.shape[0] == 1 && r.weights.shape[0] <= 1 {
		// Each chunk factors A once, so it takes enough targets to outweigh that.
		const targetsPerColumn = 16
		k := r.b.shape[2]
		j.sharedWork = workspace(r.a, 0)
		j.work = workspace(r.a, k) - j.sharedWork
		j.leastChunk = targetsPerColumn * min(r.a.shape[1], r.a.shape[2]) / k
	}
	return j
}

// onDevice returns the members [lo, hi).
func (r regression) onDevice(s *backend.Scope, lo, hi int) (a, b backend.Matrix, options resident.Options) {
	a = r.a.members(lo, hi).onDevice(s, r.precision)
	b = r.b.members(lo, hi).onDevice(s, r.precision)
	options = r.options
	if r.weights.shape[0] > 0 {
		options.Weights = r.weights.members(lo, hi).onDevice(s, r.weights.Precision())
	}
	return a, b, options
}
