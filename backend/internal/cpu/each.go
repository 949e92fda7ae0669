package cpu

import (
	"github.com/ridgeless/ridgeless/backend/internal/driver"
	"github.com/ridgeless/ridgeless/kernels"
)

// each runs, for every member of m, the task that matches m's precision.
func (d *Device) each(m driver.Matrix, workPerEntry int, double, single func(k int)) error {
	if m.Single {
		double = single
	}
	return kernels.Guard(func() { driver.EachMember(d.team, m.Batch, m.Rows*m.Cols*workPerEntry, double) })
}

// operands are those of the commonest primitives. A closure would take them to the
// heap, which takes as long as the work on a small matrix does.
type operands struct {
	dst, a, b   driver.Matrix
	alpha, beta float64
	part        kernels.Triangle
	op          driver.MapOp
}

// A memberTask does a primitive for member k.
type memberTask func(team *kernels.Team, o operands, k int)

// eachOf is each, for the members of o.dst.
func (d *Device) eachOf(o operands, workPerEntry int, double, single memberTask) error {
	if o.dst.Batch > 1 {
		return d.eachOfBatch(o, workPerEntry, double, single)
	}
	if o.dst.Single {
		double = single
	}
	return kernels.Guard(func() { double(d.team, o, 0) })
}

func (d *Device) eachOfBatch(o operands, workPerEntry int, double, single memberTask) error {
	return d.each(o.dst, workPerEntry, func(k int) { double(d.team, o, k) }, func(k int) { single(d.team, o, k) })
}

func f64(m driver.Matrix, k int) kernels.Matrix[float64] { return driver.Member[float64](m, k) }

func f32(m driver.Matrix, k int) kernels.Matrix[float32] { return driver.Member[float32](m, k) }
