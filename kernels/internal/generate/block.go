package main

const (
	copyParameters   = "rows, cols int, src *T, srcStride int, dst *T, dstStride int"
	columnParameters = "rows, cols int, a *T, stride int, totals *T"
)

// blockKernels work entry by entry on row-major blocks.
var blockKernels = []kernel{
	{"block.copy", copyParameters, "", copyBlock},
	{"block.swap", copyParameters, "", swapBlocks},
	{"block.scale", copyParameters + ", alpha T", "", scaleBlock},
	{"block.combine", copyParameters + ", alpha, beta T", "", combine},
	{"block.multiply", copyParameters + ", by *T, byStride int", "", entryByEntry(multiply)},
	{"block.divide", copyParameters + ", by *T, byStride int", "", entryByEntry(divide)},
	{"block.shiftAndWeigh", copyParameters + ", shift, weights *T", "", shiftAndWeigh},
	{"block.keepLarger", columnParameters, "", keepLarger},
	{"block.addSquares", columnParameters, "", addSquares},
}

// conversionKernels go between the precisions, a whole vector of float64 at a time.
var conversionKernels = []kernel{
	{"block.widen", "n int, src *float32, dst *T", "", widen},
	{"block.narrow", "n int, src *T, dst *float32", "", narrow},
}

// eachEntry runs body along each row of the named blocks, whose places it is given in order.
func eachEntry(k *builder, names []string, body func(c cursor, places, steps []integer)) {
	var firsts, steps []integer
	for _, name := range names {
		firsts = append(firsts, k.integer(name))
		steps = append(steps, k.stride(name+"Stride"))
	}
	k.countDown(k.integer("rows"), 1, func() {
		var places []integer
		for i, first := range firsts {
			places = append(places, k.clone(first))
			k.step(first, steps[i])
		}
		k.along(k.integer("cols"), 4, places, func(c cursor) { body(c, places, steps) })
	})
}

// copyBlock prefetches eight rows ahead, which is the next band that a packing loop takes.
func copyBlock(k *builder) {
	eachEntry(k, []string{"src", "dst"}, func(c cursor, places, steps []integer) {
		c.prefetch(strides(places[0], 8, steps[0]))
		c.write(at(places[1]), c.read(at(places[0])))
	})
}

func swapBlocks(k *builder) {
	eachEntry(k, []string{"src", "dst"}, func(c cursor, places, _ []integer) {
		first, second := c.read(at(places[0])), c.read(at(places[1]))
		c.write(at(places[0]), second)
		c.write(at(places[1]), first)
	})
}

func scaleBlock(k *builder) {
	alpha := k.scalar("alpha")
	eachEntry(k, []string{"src", "dst"}, func(c cursor, places, _ []integer) {
		c.write(at(places[1]), k.mul(alpha, c.read(at(places[0]))))
	})
}

// combine rounds as writeTile does.
func combine(k *builder) {
	alpha, beta := k.scalar("alpha"), k.scalar("beta")
	eachEntry(k, []string{"src", "dst"}, func(c cursor, places, _ []integer) {
		value := k.mul(alpha, c.read(at(places[0])))
		k.addProduct(value, beta, c.read(at(places[1])))
		c.write(at(places[1]), value)
	})
}

func entryByEntry(op operation) func(*builder) {
	return func(k *builder) {
		eachEntry(k, []string{"src", "by", "dst"}, func(c cursor, places, _ []integer) {
			c.write(at(places[2]), k.arithmetic(op, c.read(at(places[0])), c.read(at(places[1]))))
		})
	}
}

func shiftAndWeigh(k *builder) {
	src, srcStride, dst, dstStride := k.integer("src"), k.stride("srcStride"), k.integer("dst"), k.stride("dstStride")
	weights := k.integer("weights")
	k.countDown(k.integer("rows"), 1, func() {
		from, to, shift, weight := k.clone(src), k.clone(dst), k.integer("shift"), k.splat(at(weights))
		k.step(src, srcStride)
		k.step(dst, dstStride)
		k.skip(weights, k.elementBytes)
		k.along(k.integer("cols"), 1, []integer{from, to, shift}, func(c cursor) {
			c.write(at(to), k.mul(weight, k.sub(c.read(at(from)), c.read(at(shift)))))
		})
	})
}

// downColumns folds the rows of a block into totals, in order.
func downColumns(k *builder, fold func(total, entry vector) vector) {
	eachGroupOfRows(k, func(a integer, rows []address) {
		totals := k.integer("totals")
		k.along(k.integer("cols"), 1, []integer{a, totals}, func(c cursor) {
			total := c.read(at(totals))
			for _, row := range rows {
				total = fold(total, c.read(row))
			}
			c.write(at(totals), total)
		})
	})
}

func keepLarger(k *builder) {
	sign := k.signBit()
	downColumns(k, func(largest, entry vector) vector {
		return k.ifBitsLess(k.clearBits(largest, sign), k.clearBits(entry, sign), entry, largest)
	})
}

func addSquares(k *builder) {
	downColumns(k, func(sum, entry vector) vector {
		k.addProduct(sum, entry, entry)
		return sum
	})
}

func widen(k *builder) {
	src, dst := k.integer("src"), k.integer("dst")
	k.countDown(k.integer("n"), k.lanes(), func() {
		k.put(at(dst), k.loadSingles(at(src), whole))
		k.skip(src, k.vectorBytes/2)
		k.skip(dst, k.vectorBytes)
	})
}

func narrow(k *builder) {
	src, dst := k.integer("src"), k.integer("dst")
	k.countDown(k.integer("n"), k.lanes(), func() {
		k.storeSingles(at(dst), k.get(at(src)))
		k.skip(src, k.vectorBytes)
		k.skip(dst, k.vectorBytes/2)
	})
}
