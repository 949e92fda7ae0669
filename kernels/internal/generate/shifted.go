package main

// shiftsAtOnce is as in package kernels.
const shiftsAtOnce = 4

// shiftedKernels work on one tridiagonal matrix under many shifts.
var shiftedKernels = []kernel{
	{"shifted.factor", "n, cols int, d, e, scales, shifts, multipliers, reciprocals *T, stride int", "", factorShifted},
	{"shifted.sweep", "n, cols int, multipliers *T, stride int, x *T, xStride int", "", sweepShifted},
	{
		"shifted.divisors",
		"n, cols int, z *T, zStride int, multipliers, reciprocals *T, stride int, omegas, base, out *T, outStride int, traces *T",
		"", divisors,
	},
	{"shifted.score", "rows, cols int, a *T, stride int, b, inverses, plain, leftOut *T", "", score},
}

func factorShifted(k *builder) {
	scales, shifts := k.integer("scales"), k.integer("shifts")
	multipliers, reciprocals, stride := k.integer("multipliers"), k.integer("reciprocals"), k.stride("stride")
	one := k.constant(1)
	k.along(k.integer("cols"), 1, []integer{scales, shifts, multipliers, reciprocals}, func(c cursor) {
		scale, shift, reciprocal := c.read(at(scales)), c.read(at(shifts)), k.constant(0)
		d, e, toMultiplier, toReciprocal := k.integer("d"), k.integer("e"), k.clone(multipliers), k.clone(reciprocals)
		k.countDown(k.integer("n"), 1, func() {
			beside := k.mul(scale, k.splat(at(e)))
			multiplier := k.mul(beside, reciprocal)
			pivot := k.add(k.mul(scale, k.splat(at(d))), shift)
			k.subtractProduct(pivot, multiplier, beside)
			k.assign(reciprocal, k.div(one, pivot))
			c.write(at(toMultiplier), multiplier)
			c.write(at(toReciprocal), reciprocal)
			k.skip(d, k.elementBytes)
			k.skip(e, k.elementBytes)
			k.step(toMultiplier, stride)
			k.step(toReciprocal, stride)
		})
	})
}

func sweepShifted(k *builder) {
	multipliers, stride, x, xStride := k.integer("multipliers"), k.stride("stride"), k.integer("x"), k.stride("xStride")
	k.along(k.integer("cols"), 1, []integer{multipliers, x}, func(c cursor) {
		multiplier, row := k.clone(multipliers), k.clone(x)
		above := c.read(at(row))
		k.countDown(k.integer("n"), 1, func() {
			k.step(row, xStride)
			entry := c.read(at(row))
			k.subtractProduct(entry, c.read(at(multiplier)), above)
			c.write(at(row), entry)
			k.assign(above, entry)
			k.step(multiplier, stride)
		})
	})
}

// divisors runs the recurrences of several shifts side by side, since each step waits for the last.
func divisors(k *builder) {
	z, base, out := k.integer("z"), k.integer("base"), k.integer("out")
	ofShift := func(p integer, i int) vector { return k.splat(at(p).plus(i * k.elementBytes)) }
	traces := k.zeros(shiftsAtOnce)
	k.along(k.integer("cols"), 1, []integer{z, base, out}, func(c cursor) {
		solved, sums := k.zeros(shiftsAtOnce), k.zeros(shiftsAtOnce)
		row, multipliers, reciprocals := k.clone(z), k.integer("multipliers"), k.integer("reciprocals")
		zStride, stride := k.stride("zStride"), k.stride("stride")
		k.countDown(k.integer("n"), 1, func() {
			entry := c.read(at(row))
			for i, above := range solved {
				y := k.constant(0)
				k.assign(y, entry)
				k.subtractProduct(y, ofShift(multipliers, i), above)
				k.assign(above, y)
				k.addProduct(sums[i], k.mul(y, ofShift(reciprocals, i)), y)
			}
			k.step(row, zStride)
			k.step(multipliers, stride)
			k.step(reciprocals, stride)
		})
		omegas, one := k.integer("omegas"), k.constant(1)
		for i, place := range k.rows(out, k.stride("outStride"), shiftsAtOnce) {
			k.subtractProduct(sums[i], ofShift(omegas, i), c.read(at(base)))
			k.assign(traces[i], k.add(traces[i], sums[i]))
			c.write(place, k.div(one, sums[i]))
		}
	})
	totals := k.integer("traces")
	for _, trace := range traces {
		addTotal(k, k.constant(1), trace, totals)
	}
}

func score(k *builder) {
	inverses, plain, leftOut := k.integer("inverses"), k.integer("plain"), k.integer("leftOut")
	eachGroupOfRows(k, func(a integer, rows []address) {
		b, inverse, stride := k.integer("b"), k.clone(inverses), k.stride("stride")
		k.advance(inverses, strides(inverses, len(rows), stride))
		rowsOfInverses := k.rows(inverse, stride, len(rows))
		plainSums, leftOutSums := k.zeros(len(rows)), k.zeros(len(rows))
		k.along(k.integer("cols"), 1, []integer{a, b, inverse}, func(c cursor) {
			target := c.read(at(b))
			for i, row := range rows {
				residual := k.sub(target, c.read(row))
				k.addProduct(plainSums[i], residual, residual)
				miss := k.mul(residual, c.read(rowsOfInverses[i]))
				k.addProduct(leftOutSums[i], miss, miss)
			}
		})
		one := k.constant(1)
		for i := range rows {
			addTotal(k, one, plainSums[i], plain)
			addTotal(k, one, leftOutSums[i], leftOut)
		}
	})
}
