package kernels

// penaltyFactors are those of Vᵀ(G + λI)·V for some penalties, with a column for each. See shiftedKernels.
type penaltyFactors struct {
	lambdas, scales, shifts  []float64
	multipliers, reciprocals Matrix[float64]
}

func (f *penaltyFactors) takeRoom(room *arena, order, count int) {
	f.lambdas, f.scales, f.shifts = room.vector(count), room.vector(count), room.vector(count)
	f.multipliers, f.reciprocals = room.matrix(order, count), room.matrix(order, count)
}

// factor finds them for the first count of the lambdas.
func (f *penaltyFactors) factor(m *pathMember, count int) {
	for j, lambda := range f.lambdas[:count] {
		f.scales[j], f.shifts[j] = 1, lambda
		if m.units.used {
			f.scales[j], f.shifts[j] = lambda-m.units.anchor, 1
		}
	}
	active.f64.shifted.factor(m.order, count, &m.d[0], &m.e[0], &f.scales[0], &f.shifts[0],
		&f.multipliers.Data[0], &f.reciprocals.Data[0], f.multipliers.RowStride)
}

// solve overwrites so many columns of the row-major X, from first on, with the solutions under the penalties in turn.
func (f *penaltyFactors) solve(x *Matrix[float64], first, count int) {
	micro, stride, last := &active.f64, f.multipliers.RowStride, x.Rows-1
	top, bottom := &x.Data[first], &x.Data[last*x.RowStride+first]
	if last > 0 {
		micro.shifted.sweep(last, count, &f.multipliers.Data[stride], stride, top, x.RowStride)
	}
	micro.block.multiply(x.Rows, count, top, x.RowStride, top, x.RowStride, &f.reciprocals.Data[0], stride)
	micro.shifted.sweep(last, count, &f.multipliers.Data[last*stride], -stride, bottom, -x.RowStride)
}
