package cpu

import (
	"cmp"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// FusedPath solves ridge problems for many penalties.
func (d *Device) FusedPath(x, a, b, weights driver.Matrix, plan kernels.PathPlan, results kernels.PathResults) error {
	if a.Single {
		return fusedPath[float32](d, x, a, b, weights, plan, results)
	}
	return fusedPath[float64](d, x, a, b, weights, plan, results)
}

func fusedPath[S kernels.Float](d *Device, x, a, b, weights driver.Matrix, plan kernels.PathPlan, results kernels.PathResults) error {
	paths := &kernels.Paths[S]{
		A: batchOf[S](a), B: batchOf[S](b), Weights: batchOf[float64](weights), X: batchOf[float64](x),
		PathPlan: plan, PathResults: results,
	}
	length := paths.AtOnce(d.team)
	refusals := make([]error, (x.Batch+length-1)/length)
	stopped := kernels.Guard(func() {
		d.team.Ranges(x.Batch, length, func(lo, hi int) {
			room := workspace[float64]{pool: d.pool}
			defer room.release()
			kernels.RidgePaths(d.team, paths, lo, hi, room.vector)
			refusals[lo/length] = room.err
		})
	})
	return cmp.Or(stopped, cmp.Or(refusals...))
}
