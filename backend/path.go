package backend

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// A pathFuser is a queue that solves for many penalties in one primitive. Absent weights have no block.
type pathFuser interface {
	FusedPath(x, a, b, weights driver.Matrix, plan kernels.PathPlan, results kernels.PathResults) error
}

// FusesPath reports whether [Scope.FusedPath] takes a's members.
func (s *Scope) FusesPath(a Matrix) bool {
	_, fuses := s.queue.(pathFuser)
	return fuses && kernels.FitsPaths(a.Rows(), a.Cols())
}

// FusedPath solves ridge problems for many penalties, from one reduction of the smaller Gram matrix. X is row-major, and
// the weights are columns or absent; both are in float64. As for [Scope.FusedRidge], the estimates say which members
// to trust. There are no results after an error.
func (s *Scope) FusedPath(x, a, b, weights Matrix, plan kernels.PathPlan) kernels.PathResults {
	count, rows, k := x.Batch(), a.Cols(), b.Cols()
	if plan.Intercept {
		rows++
	}
	fits := s.FusesPath(a) && a.Rows() == b.Rows() && a.Precision() == b.Precision() && a.serves(count) && b.serves(count)
	fits = fits && plan.Suits(a.Rows(), a.Cols(), k) && x.is(rows, plan.Columns(k)) && x.view.ColStride == 1
	fits = fits && (plan.Skipped == nil || len(plan.Skipped) == count)
	doubles := []Matrix{x}
	if weights.Batch() > 0 {
		doubles, fits = append(doubles, weights), fits && weights.is(a.Rows(), 1)
		weights.view = operand(weights, count)
	}
	if !s.conform("FusedPath", fits && x.Precision() == Float64, 1, doubles...) || !s.usable("FusedPath", 0, a, b) {
		return kernels.PathResults{}
	}
	results := plan.NewResults(count, k)
	s.Fail(s.queue.(pathFuser).FusedPath(x.view, operand(a, count), operand(b, count), weights.view, plan, results))
	if s.Err() != nil {
		return kernels.PathResults{}
	}
	return results
}
