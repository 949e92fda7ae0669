package main

// secularKernels are the loops over the poles of a secular equation, which wait for their
// divisions. Lanes past the end hold zeros and may give NaN, so each result is masked by its sign.
var secularKernels = []kernel{
	{"secular.sums", "poles, weights []T, origin, offset T", "sum, slope T", secularSums},
	{"secular.products", "poles, origins, offsets []T, pole T, products *T", "", secularProducts},
	{"secular.quotients", "out, poles, z []T, origin, offset T", "", secularQuotients},
	{"secular.sturm", "n int, rows *T, counted, derived int, pass *T", "", sturm},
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
const shiftsAtOnce = 64

// The fields of a sturmPass, and those of a sturmRow.
const (
	passShifts = iota * shiftsAtOnce
	passAbove
	passSlope
	passBend
	passS
	passInverse
	passFall
	passCurve
)

const (
	rowDiagonal = iota
	rowCarry
	rowCoupling
	rowLeastPivot
	rowLength
)

// sturm follows sturmPortable. Its state stays in memory, so that any number of vectors overlap their divisions.
func sturm(k *builder) {
	zero, one, sign := k.constant(0), k.constant(1), k.signBit()
	eachVector := func(lanes string, body func(field func(int) address)) {
		pass, left := k.integer("pass"), k.integer(lanes)
		k.skip(left, k.lanes()-1)
		k.countDown(left, k.lanes(), func() {
			body(func(field int) address { return at(pass).plus(field * k.elementBytes) })
			k.skip(pass, k.vectorBytes)
		})
	}
	eachVector("counted", func(field func(int) address) {
		k.put(field(passS), k.sub(zero, k.get(field(passShifts))))
		k.put(field(passFall), one)
		for _, sum := range []int{passCurve, passAbove, passSlope, passBend} {
			k.put(field(sum), zero)
		}
	})
	row := k.integer("rows")
	k.countDown(k.integer("n"), 1, func() {
		entry := func(field int) vector { return k.splat(at(row).plus(field * k.elementBytes)) }
		diagonal, carry, coupling, least := entry(rowDiagonal), entry(rowCarry), entry(rowCoupling), entry(rowLeastPivot)
		eachVector("counted", func(field func(int) address) {
			s := k.get(field(passS))
			pivot := k.add(diagonal, s)
			pivot = k.ifLess(k.clearBits(pivot, sign), least, least, pivot)
			inverse := k.div(one, pivot)
			k.put(field(passInverse), inverse)
			next := k.sub(zero, k.get(field(passShifts)))
			k.addProduct(next, k.sub(k.mul(carry, s), coupling), inverse)
			k.put(field(passS), next)
			k.put(field(passAbove), k.add(k.get(field(passAbove)), k.ifLess(pivot, zero, zero, one)))
		})
		weight := k.add(k.mul(carry, diagonal), coupling)
		eachVector("derived", func(field func(int) address) {
			inverse := k.get(field(passInverse))
			first := k.mul(k.get(field(passFall)), inverse)
			second := k.square(first)
			k.addProduct(second, k.get(field(passCurve)), inverse)
			k.put(field(passSlope), k.sub(k.get(field(passSlope)), first))
			k.put(field(passBend), k.add(k.get(field(passBend)), second))
			growth := k.mul(weight, inverse)
			k.put(field(passFall), k.add(one, k.mul(growth, first)))
			k.addProduct(second, first, first)
			k.put(field(passCurve), k.mul(growth, second))
		})
		k.skip(row, rowLength*k.elementBytes)
	})
}
