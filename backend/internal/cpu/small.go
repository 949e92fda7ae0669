package cpu

import (
	"cmp"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// batchOf views all the members of m, which may be absent.
func batchOf[T kernels.Float](m driver.Matrix) kernels.Batch[T] {
	if m.Block == nil {
		return kernels.Batch[T]{}
	}
	return kernels.Batch[T]{Matrix: driver.Member[T](m, 0), Count: m.Batch, Stride: m.BatchStride}
}

// FusedRidge solves small ridge problems, in float32 arithmetic if single.
func (d *Device) FusedRidge(x, a, b driver.Matrix, single bool, plan kernels.RidgePlan) (
	[]kernels.RidgeEstimate, error,
) {
	solve := smallRidge[float64, float64]
	switch {
	case single:
		solve = smallRidge[float32, float32]
	case a.Single:
		solve = smallRidge[float64, float32]
	}
	estimates := make([]kernels.RidgeEstimate, x.Batch)
	return estimates, kernels.Guard(func() { solve(d.team, x, a, b, plan, estimates) })
}

// smallRidge computes in T on data that is stored in S.
func smallRidge[T, S kernels.Float](
	team *kernels.Team, x, a, b driver.Matrix, plan kernels.RidgePlan, estimates []kernels.RidgeEstimate,
) {
	kernels.SmallRidge[T](team, batchOf[S](a), batchOf[S](b), batchOf[S](x), plan, estimates)
}

// FusedFrame weights and centres small regressions.
func (d *Device) FusedFrame(framed, means, a, b, weights driver.Matrix) ([]kernels.FrameSummary, error) {
	frame := smallFrame[float64]
	if a.Single {
		frame = smallFrame[float32]
	}
	summaries := make([]kernels.FrameSummary, a.Batch)
	return summaries, kernels.Guard(func() { frame(d.team, framed, means, a, b, weights, summaries) })
}

func smallFrame[S kernels.Float](team *kernels.Team, framed, means, a, b, weights driver.Matrix,
	summaries []kernels.FrameSummary,
) {
	kernels.SmallFrame(team, batchOf[S](a), batchOf[S](b), batchOf[float64](weights),
		batchOf[float64](framed), batchOf[float64](means), summaries)
}

// FusedFramedKernel solves small kernel systems with weights or an intercept.
func (d *Device) FusedFramedKernel(x, k, b, weights driver.Matrix, lambda float64) (
	[]kernels.RidgeEstimate, []kernels.FrameSummary, error,
) {
	solve := smallFramedKernels[float64]
	if k.Single {
		solve = smallFramedKernels[float32]
	}
	estimates, summaries := make([]kernels.RidgeEstimate, x.Batch), make([]kernels.FrameSummary, x.Batch)
	return estimates, summaries, kernels.Guard(func() { solve(d.team, x, k, b, weights, lambda, estimates, summaries) })
}

func smallFramedKernels[S kernels.Float](team *kernels.Team, x, k, b, weights driver.Matrix, lambda float64,
	estimates []kernels.RidgeEstimate, summaries []kernels.FrameSummary,
) {
	kernels.SmallFramedKernels(team, kernels.FramedKernels[S]{
		K: batchOf[S](k), B: batchOf[S](b), X: batchOf[S](x), Weights: batchOf[float64](weights),
		Lambda: lambda, Estimates: estimates, Summaries: summaries,
	})
}

// FusedLeastSquares solves small least-squares problems of any rank.
func (d *Device) FusedLeastSquares(x, a, b driver.Matrix, plan kernels.RankPlan) ([]kernels.RankEstimate, error) {
	solve := smallLeastSquares[float64]
	if a.Single {
		solve = smallLeastSquares[float32]
	}
	estimates := make([]kernels.RankEstimate, x.Batch)
	room := workspace[float64]{pool: d.pool}
	defer room.release()
	stopped := kernels.Guard(func() { solve(d.team, room.vector, x, a, b, plan, estimates) })
	return estimates, cmp.Or(stopped, room.err)
}

func smallLeastSquares[S kernels.Float](team *kernels.Team, room kernels.Workspace[float64],
	x, a, b driver.Matrix, plan kernels.RankPlan, estimates []kernels.RankEstimate,
) {
	kernels.SmallLeastSquares(team, room, batchOf[S](a), batchOf[S](b), batchOf[S](x), plan, estimates)
}

// gemmSmall is Gemm for a batch whose members can share one plan.
func (d *Device) gemmSmall(alpha float64, a, b driver.Matrix, beta float64, c driver.Matrix) (done bool, err error) {
	if c.Batch == 1 {
		return false, nil
	}
	multiply := gemmSmall[float64]
	if c.Single {
		multiply = gemmSmall[float32]
	}
	err = kernels.Guard(func() { done = multiply(d.team, alpha, a, b, beta, c) })
	return done, err
}

func gemmSmall[T kernels.Float](team *kernels.Team, alpha float64, a, b driver.Matrix, beta float64, c driver.Matrix) bool {
	return kernels.GemmSmall(team, T(alpha), batchOf[T](a), batchOf[T](b), T(beta), batchOf[T](c))
}

// smallSVD is SVD for the shapes that fit the lane kernels.
func (d *Device) smallSVD(a, u, s, vt driver.Matrix) ([]bool, error) {
	failed := make([]bool, a.Batch)
	decompose := smallSVD[float64]
	if a.Single {
		decompose = smallSVD[float32]
	}
	return failed, kernels.Guard(func() { decompose(d.team, a, u, s, vt, failed) })
}

func smallSVD[T kernels.Float](team *kernels.Team, a, u, s, vt driver.Matrix, failed []bool) {
	kernels.SmallSVD(team, batchOf[T](a), batchOf[T](u), batchOf[T](s), batchOf[T](vt), failed)
}

// joinMembers views equally shaped batches as one matrix each, where their strides allow, so that an
// element-wise primitive pays nothing for each member. Otherwise it leaves them alone.
func joinMembers(batches ...*driver.Matrix) {
	first := *batches[0]
	stacked, sideBySide := first.Batch > 1, first.Batch > 1
	for _, m := range batches {
		stacked = stacked && (m.Rows == 1 || m.BatchStride == m.Rows*m.RowStride)
		sideBySide = sideBySide && (m.Cols == 1 || m.BatchStride == m.Cols*m.ColStride)
	}
	if !stacked && !sideBySide {
		return
	}
	for _, m := range batches {
		if !stacked {
			*m = m.T()
		}
		if m.Rows == 1 {
			m.RowStride = m.BatchStride
		}
		m.Rows, m.Batch = m.Rows*m.Batch, 1
	}
}

// FusesSVD reports whether a's members go across lanes.
func (*Device) FusesSVD(a driver.Matrix) bool { return kernels.FitsSmallSVD(a.Rows, a.Cols) }

// FusesRidge reports whether [Device.FusedRidge] takes a's members.
func (*Device) FusesRidge(a driver.Matrix, targets int) bool {
	return kernels.FitsSmallRidge(a.Rows, a.Cols, targets)
}

// FusesTriangleNorms reports whether [Device.TriangleNorms] takes that order.
func (*Device) FusesTriangleNorms(order int) bool { return order <= kernels.MostTriangleNorms }
