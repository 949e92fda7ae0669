package main

// secularKernels are the loops over the poles of a secular equation, which wait for their
// divisions. Lanes past the end hold zeros and may give NaN, so each result is masked by its sign.
var secularKernels = []kernel{
	{"secular.sums", "poles, weights []T, origin, offset T", "sum, slope T", secularSums},
	{"secular.products", "poles, origins, offsets []T, pole T, products *T", "", secularProducts},
	{"secular.quotients", "out, poles, z []T, origin, offset T", "", secularQuotients},
	{"secular.countAbove", "n int, d, squares, shifts, counts *T", "", countAbove},
}

func secularSums(k *builder) {
	poles, weights := k.integer("poles_base"), k.integer("weights_base")
	origin, offset := k.scalar("origin"), k.scalar("offset")
	zero, one, sum, slope := k.constant(0), k.constant(1), k.constant(0), k.constant(0)
	k.along(k.integer("poles_len"), 1, []integer{poles, weights}, func(c cursor) {
		weight := c.read(at(weights))
		distance := k.sub(k.sub(c.read(at(poles)), origin), offset)
		inverse := k.ifLess(zero, weight, k.div(one, distance), zero)
		term := k.mul(weight, inverse)
		k.assign(sum, k.add(sum, term))
		k.addProduct(slope, term, inverse)
	})
	k.result(k.slot("sum"), k.total(sum))
	k.result(k.slot("slope"), k.total(slope))
}

func secularProducts(k *builder) {
	poles, origins, offsets := k.integer("poles_base"), k.integer("origins_base"), k.integer("offsets_base")
	pole, zero, one, product := k.scalar("pole"), k.constant(0), k.constant(1), k.constant(1)
	k.along(k.integer("poles_len"), 1, []integer{poles, origins, offsets}, func(c cursor) {
		toRoot := k.add(k.sub(c.read(at(origins)), pole), c.read(at(offsets)))
		ratio := k.div(toRoot, k.sub(c.read(at(poles)), pole))
		k.assign(product, k.mul(product, k.ifLess(zero, ratio, ratio, one)))
	})
	k.put(at(k.integer("products")), product)
}

func secularQuotients(k *builder) {
	out, poles, z := k.integer("out_base"), k.integer("poles_base"), k.integer("z_base")
	origin, offset := k.scalar("origin"), k.scalar("offset")
	k.along(k.integer("poles_len"), 1, []integer{out, poles, z}, func(c cursor) {
		distance := k.sub(k.sub(c.read(at(poles)), origin), offset)
		c.write(at(out), k.div(c.read(at(z)), distance))
	})
}

// shiftsAtOnce is as in package kernels.
const shiftsAtOnce = 16

// countAbove runs a Sturm sequence in each lane of several vectors. A negative pivot, −0 too, has bits below those of 0.
func countAbove(k *builder) {
	d, squares, shifts := k.integer("d"), k.integer("squares"), k.integer("shifts")
	zero, one := k.constant(0), k.constant(1)
	counts, pivots := k.zeros(shiftsAtOnce/k.lanes()), make([]vector, shiftsAtOnce/k.lanes())
	for i := range pivots {
		pivots[i] = k.constant(1)
	}
	k.countDown(k.integer("n"), 1, func() {
		entry, square := k.splat(at(d)), k.splat(at(squares))
		for i, pivot := range pivots {
			shifted := k.sub(k.get(at(shifts).plus(i*k.vectorBytes)), entry)
			k.assign(pivot, k.sub(shifted, k.div(square, pivot)))
			k.assign(counts[i], k.add(counts[i], k.ifBitsLess(pivot, zero, one, zero)))
		}
		k.skip(d, k.elementBytes)
		k.skip(squares, k.elementBytes)
	})
	out := k.integer("counts")
	for i, count := range counts {
		k.put(at(out).plus(i*k.vectorBytes), count)
	}
}
