package backend

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// A batch of small matrices spends its time between primitives, not in them. A device
// may therefore take a whole solve at once, and leave only the verdicts to the caller.

type (
	// A RidgePlan gives a fused solve its penalty, and the condition numbers at which to refine and to give up.
	RidgePlan = kernels.RidgePlan
	// A RidgeEstimate holds the norms and extreme singular values by which a fused solve is judged.
	RidgeEstimate = kernels.RidgeEstimate
	// A FrameSummary holds what a fused frame found in a member's weights and means.
	FrameSummary = kernels.FrameSummary
	// A RankPlan tells a fused least-squares solve what counts as noise.
	RankPlan = kernels.RankPlan
	// An EliminationPlan does so for a solve by elimination.
	EliminationPlan = kernels.EliminationPlan
	// A RankEstimate holds the sizes of what such a solve kept and dropped.
	RankEstimate = kernels.RankEstimate
)

// A fuser is a queue that can.
type fuser interface {
	FusesSVD(a driver.Matrix) bool
	FusesRidge(a driver.Matrix, targets int) bool
	FusesTriangleNorms(order int) bool
	FusedRidge(x, a, b driver.Matrix, single bool, plan RidgePlan) ([]RidgeEstimate, error)
	FusedFrame(framed, means, a, b, weights driver.Matrix) ([]FrameSummary, error)
	TriangleNorms(r driver.Matrix, rounds int) ([][2]float64, error)
}

type estimateLender interface {
	JudgeFusedRidge(x, a, b driver.Matrix, plan RidgePlan, judge func(int, []RidgeEstimate)) error
}

// A kernelFuser is a queue that can also frame and solve small kernel systems.
type kernelFuser interface {
	FusedFramedKernel(x, k, b, weights driver.Matrix, lambda float64) ([]RidgeEstimate, []FrameSummary, error)
}

// A rankFuser is a queue that can also find a member's rank as it solves.
type rankFuser interface {
	FusedLeastSquares(x, a, b driver.Matrix, plan RankPlan) ([]RankEstimate, error)
	FusedElimination(x, a, b driver.Matrix, plan EliminationPlan) ([]RankEstimate, error)
}

// FusesSVD reports whether [Scope.SVD] is the quickest way to any decomposition of a's
// members, and checks and scales them by itself.
func (s *Scope) FusesSVD(a Matrix) bool {
	queue, fuses := s.queue.(fuser)
	return fuses && queue.FusesSVD(a.view)
}

// FusesRidge reports whether [Scope.FusedRidge] takes a's members, with that many targets.
func (s *Scope) FusesRidge(a Matrix, targets int) bool {
	queue, fuses := s.queue.(fuser)
	return fuses && queue.FusesRidge(a.view, targets)
}

// FusedRidge sets X to the ridge solution by the normal equations, in arithmetic no
// narrower than the data, or to the pseudoinverse if B is absent. Nothing is checked:
// the estimates, of which there are none after an error, say which members to trust.
func (s *Scope) FusedRidge(x, a, b Matrix, arithmetic Precision, plan RidgePlan) []RidgeEstimate {
	left, right, ok := s.ridgeOperands(x, a, b, arithmetic, plan)
	if !ok {
		return nil
	}
	estimates, err := s.queue.(fuser).FusedRidge(x.view, left, right, arithmetic == Float32, plan)
	s.Fail(err)
	if err != nil {
		return nil
	}
	return estimates
}

// JudgeFusedRidge is [Scope.FusedRidge], but lends the estimates to judge, which spares a GPU's host from
// storing them. They come in stretches, perhaps on several threads at once. judge must not use the backend.
func (s *Scope) JudgeFusedRidge(x, a, b Matrix, arithmetic Precision, plan RidgePlan,
	judge func(first int, estimates []RidgeEstimate),
) {
	queue, lends := s.queue.(estimateLender)
	if !lends {
		judge(0, s.FusedRidge(x, a, b, arithmetic, plan))
		return
	}
	if left, right, ok := s.ridgeOperands(x, a, b, arithmetic, plan); ok {
		s.Fail(queue.JudgeFusedRidge(x.view, left, right, plan, judge))
	}
}

// ridgeOperands checks a fused solve, and gives A and B a member for each of X.
func (s *Scope) ridgeOperands(x, a, b Matrix, arithmetic Precision, plan RidgePlan) (left, right driver.Matrix, ok bool) {
	operands, targets := []Matrix{x, a}, min(a.Rows(), a.Cols())
	fits := x.is(a.Cols(), a.Rows())
	if b.Batch() > 0 {
		operands, targets = append(operands, b), b.Cols()
		fits = a.Rows() == b.Rows() && x.is(a.Cols(), b.Cols())
		right = operand(b, x.Batch())
	}
	fits = fits && s.FusesRidge(a, targets) && arithmetic.Size() >= a.Precision().Size()
	fits = fits && (!plan.Kernel || s.backend.shared && a.Rows() == a.Cols() && b.Batch() > 0)
	return operand(a, x.Batch()), right, s.conform("FusedRidge", fits, 1, operands...)
}

// FusedFrame readies a weighted regression, or one with an intercept, for [Scope.FusedRidge]. It sets framed to
// [A B], weighted by a column unless that is absent. Unless means is absent, it sets that row to their means,
// and leaves all but the last row of framed with the centred problem. Only A and B may be in float32.
func (s *Scope) FusedFrame(framed, means, a, b, weights Matrix) []FrameSummary {
	_, fuses := s.queue.(fuser)
	rows, cols, count := a.Rows(), a.Cols()+b.Cols(), framed.Batch()
	fits := fuses && b.Rows() == rows && framed.is(rows, cols) && a.serves(count) && b.serves(count) && framed.Precision() == Float64
	fits = fits && a.Precision() == b.Precision()
	doubles := []Matrix{framed}
	if means.Batch() > 0 {
		doubles, fits = append(doubles, means), fits && means.is(1, cols) && means.view.ColStride == 1
	}
	outputs := len(doubles)
	if weights.Batch() > 0 {
		doubles, fits = append(doubles, weights), fits && weights.is(rows, 1)
		weights.view = operand(weights, count)
	}
	if !s.conform("FusedFrame", fits, outputs, doubles...) || !s.usable("FusedFrame", 0, a, b) {
		return nil
	}
	summaries, err := s.queue.(fuser).FusedFrame(framed.view, means.view, operand(a, count), operand(b, count), weights.view)
	s.Fail(err)
	return summaries
}

// FusedFramedKernel is [Scope.FusedRidge] for kernel matrices, on a CPU, with a float64 column of weights unless
// that is absent. If X has one row more than K, that is for an intercept.
func (s *Scope) FusedFramedKernel(x, k, b, weights Matrix, lambda float64) ([]RidgeEstimate, []FrameSummary) {
	queue, fuses := s.queue.(kernelFuser)
	n, count := k.Rows(), x.Batch()
	fits := fuses && k.is(n, n) && b.Rows() == n && s.FusesRidge(k, b.Cols()) && (x.is(n, b.Cols()) || x.is(n+1, b.Cols()))
	if weights.Batch() > 0 {
		fits = s.usable("FusedFramedKernel", 0, weights) && fits && weights.serves(count) && weights.is(n, 1) && weights.Precision() == Float64
		weights.view = operand(weights, count)
	}
	if !s.conform("FusedFramedKernel", fits, 1, x, k, b) {
		return nil, nil
	}
	estimates, summaries, err := queue.FusedFramedKernel(x.view, operand(k, count), operand(b, count), weights.view, lambda)
	s.Fail(err)
	if err != nil {
		return nil, nil
	}
	return estimates, summaries
}

// FusesLeastSquares reports whether [Scope.FusedLeastSquares] takes a's members, with that many targets.
func (s *Scope) FusesLeastSquares(a Matrix, targets int) bool {
	_, fuses := s.queue.(rankFuser)
	return fuses && kernels.FitsSmallLeastSquares(a.Rows(), a.Cols(), targets)
}

// InterleavesLeastSquares reports whether it also takes them with a plan that goes across lanes.
func (s *Scope) InterleavesLeastSquares(a Matrix, targets int) bool {
	return s.FusesLeastSquares(a, targets) && kernels.FitsLaneLeastSquares(a.Rows(), a.Cols(), targets)
}

// FusedLeastSquares sets X to the ridge solution of minimum norm, in float64 arithmetic, by a
// pivoted QR that stops at the rank. As for [Scope.FusedRidge], the estimates say which members to trust.
func (s *Scope) FusedLeastSquares(x, a, b Matrix, plan RankPlan) []RankEstimate {
	fits := a.Rows() == b.Rows() && x.is(a.Cols(), b.Cols()) && s.FusesLeastSquares(a, 1)
	fits = fits && (!plan.AcrossLanes || s.InterleavesLeastSquares(a, b.Cols()))
	fits = fits && (plan.Offsets == nil || len(plan.Offsets) == x.Batch()*a.Cols())
	if !s.conform("FusedLeastSquares", fits, 1, x, a, b) {
		return nil
	}
	estimates, err := s.queue.(rankFuser).FusedLeastSquares(x.view, operand(a, x.Batch()), operand(b, x.Batch()), plan)
	s.Fail(err)
	if err != nil {
		return nil
	}
	return estimates
}

// FusedElimination sets X = A⁺B by elimination that stops at the rank, and refinement. A member's estimate has a Rank of 0
// if that fails, or its pivots fall towards the noise with no gap. Near the noise, the estimate is closer.
// A device that has no such primitive returns none.
func (s *Scope) FusedElimination(x, a, b Matrix, plan EliminationPlan) []RankEstimate {
	queue, fuses := s.queue.(rankFuser)
	if !fuses || !s.conform("FusedElimination", b.Rows() == a.Rows() && x.is(a.Cols(), b.Cols()), 1, x, a, b) {
		return nil
	}
	estimates, err := queue.FusedElimination(x.view, operand(a, x.Batch()), operand(b, x.Batch()), plan)
	s.Fail(err)
	if err != nil {
		return nil
	}
	return estimates
}

// FusedTriangleNorms estimates |R|₂ and |R⁻¹|₂ from below for each upper triangular R, the second by
// that many rounds of inverse iteration. It may clear entries below the diagonal. It does nothing, and
// returns false, unless the device has a quicker way than its other primitives.
func (s *Scope) FusedTriangleNorms(r Matrix, rounds int) (norms [][2]float64, fused bool) {
	queue, fuses := s.queue.(fuser)
	if !fuses || !queue.FusesTriangleNorms(r.Rows()) || !s.conform("FusedTriangleNorms", r.Rows() == r.Cols(), 1, r) {
		return nil, false
	}
	norms, err := queue.TriangleNorms(operand(r, r.Batch()), rounds)
	s.Fail(err)
	return norms, err == nil
}
