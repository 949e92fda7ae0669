package main

const blockParameters = "rows, cols int, a *T, stride int, x *T, alpha T, y *T"

// vectorKernels run along the rows of one matrix.
var vectorKernels = []kernel{
	{"dot", "x, y []T", "sum T", dot},
	{"axpy", "alpha T, x, y []T", "", axpy},
	{"scale", "alpha T, x []T", "", scale},
	{"dots", blockParameters, "", dots},
	{"axpys", blockParameters, "", axpys},
	{"dotsAndAxpys", blockParameters + ", u, v *T", "", dotsAndAxpys},
	{"ger", blockParameters, "", ger},
	{"rotate", "n int, cs, strip *T", "", rotate},
	{"rotateColumns", "rows, n int, a *T, stride int, turns *T", "", rotateColumns},
}

func dot(k *builder) {
	x, y := k.integer("x_base"), k.integer("y_base")
	sums := k.zeros(4)
	k.along(k.integer("x_len"), len(sums), []integer{x, y}, func(c cursor) {
		k.addProduct(sums[c.copy], c.read(at(x)), c.read(at(y)))
	})
	sum := k.add(k.add(sums[0], sums[1]), k.add(sums[2], sums[3]))
	k.result(k.slot("sum"), k.total(sum))
}

func axpy(k *builder) {
	alpha, x, y := k.scalar("alpha"), k.integer("x_base"), k.integer("y_base")
	k.along(k.integer("x_len"), 4, []integer{x, y}, func(c cursor) {
		sum := c.read(at(y))
		k.addProduct(sum, alpha, c.read(at(x)))
		c.write(at(y), sum)
	})
}

func scale(k *builder) {
	alpha, x := k.scalar("alpha"), k.integer("x_base")
	k.along(k.integer("x_len"), 2, []integer{x}, func(c cursor) {
		c.write(at(x), k.mul(alpha, c.read(at(x))))
	})
}

func (c cursor) readEach(rows []address) []vector {
	entries := make([]vector, len(rows))
	for i, row := range rows {
		entries[i] = c.read(row)
	}
	return entries
}

// addProducts adds entries[i]·x to each sums[i].
func (c cursor) addProducts(sums, entries []vector, x integer) {
	factor := c.read(at(x))
	for i, entry := range entries {
		c.addProduct(sums[i], entry, factor)
	}
}

// addCombination adds each weights[i]·entries[i] to y.
func (c cursor) addCombination(y integer, weights, entries []vector) {
	sum := c.read(at(y))
	for i, entry := range entries {
		c.addProduct(sum, weights[i], entry)
	}
	c.write(at(y), sum)
}

// eachGroupOfRows walks down a block. body gets a pointer of its own, and the rows that follow it.
func eachGroupOfRows(k *builder, body func(a integer, rows []address)) {
	first, stride := k.integer("a"), k.storedStride()
	k.byFours(k.integer("rows"), func(group int) {
		a := k.clone(first)
		body(a, k.rows(a, stride, group))
		k.advance(first, strides(first, group, stride))
	})
}

// takeWeights returns alpha times the next entries of x, and moves x past them.
func takeWeights(k *builder, alpha vector, x integer, count int) []vector {
	weights := make([]vector, count)
	for i := range weights {
		weights[i] = k.mul(alpha, k.splat(at(x).plus(i*k.elementBytes)))
	}
	k.skip(x, count*k.elementBytes)
	return weights
}

func dots(k *builder) {
	alpha, y := k.scalar("alpha"), k.integer("y")
	eachGroupOfRows(k, func(a integer, rows []address) {
		x := k.integer("x")
		sums := [][]vector{k.zeros(len(rows)), k.zeros(len(rows))}
		k.along(k.integer("cols"), len(sums), []integer{a, x}, func(c cursor) {
			c.addProducts(sums[c.copy], c.readEach(rows), x)
		})
		for i := range rows {
			addTotal(k, alpha, k.add(sums[0][i], sums[1][i]), y)
		}
	})
}

// addTotal adds alpha times the sum of the lanes to the next entry of y, and moves y past it.
func addTotal(k *builder, alpha, sum vector, y integer) {
	entry := k.load(at(y), firstLane)
	k.addProduct(entry, alpha, k.total(sum))
	k.store(at(y), entry, firstLane)
	k.skip(y, k.elementBytes)
}

func dotsAndAxpys(k *builder) {
	y, u := k.integer("y"), k.integer("u")
	eachGroupOfRows(k, func(a integer, rows []address) {
		weights, sums := takeWeights(k, k.scalar("alpha"), u, len(rows)), k.zeros(len(rows))
		x, v := k.integer("x"), k.integer("v")
		k.along(k.integer("cols"), 2, []integer{a, x, v}, func(c cursor) {
			entries := c.readEach(rows)
			c.addProducts(sums, entries, x)
			c.addCombination(v, weights, entries)
		})
		alpha := k.scalar("alpha")
		for _, sum := range sums {
			addTotal(k, alpha, sum, y)
		}
	})
}

func axpys(k *builder) {
	alpha, x := k.scalar("alpha"), k.integer("x")
	eachGroupOfRows(k, func(a integer, rows []address) {
		weights, y := takeWeights(k, alpha, x, len(rows)), k.integer("y")
		k.along(k.integer("cols"), 2, []integer{a, y}, func(c cursor) {
			c.addCombination(y, weights, c.readEach(rows))
		})
	})
}

func ger(k *builder) {
	alpha, x := k.scalar("alpha"), k.integer("x")
	eachGroupOfRows(k, func(a integer, rows []address) {
		weights, y := takeWeights(k, alpha, x, len(rows)), k.integer("y")
		k.along(k.integer("cols"), 1, []integer{a, y}, func(c cursor) {
			entries := c.readEach(rows)
			c.addProducts(entries, weights, y)
			for i, entry := range entries {
				c.write(rows[i], entry)
			}
		})
	})
}

// rotate carries the upper row of each pair in registers, from one rotation to the next.
func rotate(k *builder) {
	const stripBytes = 2 * lineBytes
	pairs, strip := k.integer("cs"), k.integer("strip")
	carried := make([]vector, stripBytes/k.vectorBytes)
	place := func(j int) address { return at(strip).plus(j * k.vectorBytes) }
	for j := range carried {
		carried[j] = k.get(place(j))
	}
	k.countDown(k.integer("n"), 1, func() {
		c, s := k.splat(at(pairs)), k.splat(at(pairs).plus(k.elementBytes))
		for j, x := range carried {
			upper, lower := k.turn(c, s, x, k.get(place(j).plus(stripBytes)))
			k.put(place(j), upper)
			k.assign(x, lower)
		}
		k.skip(pairs, 2*k.elementBytes)
		k.skip(strip, stripBytes)
	})
	for j, x := range carried {
		k.put(place(j), x)
	}
}

// rotateColumns carries a vector of each column from one rotation to the next.
func rotateColumns(k *builder) {
	a, stride := k.integer("a"), k.stride("stride")
	k.along(k.integer("rows"), 1, []integer{a}, func(cur cursor) {
		column, turns := k.clone(a), k.integer("turns")
		carried := cur.read(at(column))
		k.countDown(k.integer("n"), 1, func() {
			c, s := k.splat(at(turns)), k.splat(at(turns).plus(k.elementBytes))
			left, right := k.turn(c, s, carried, cur.read(strides(column, 1, stride)))
			cur.write(at(column), left)
			k.assign(carried, right)
			k.step(column, stride)
			k.skip(turns, 4*k.elementBytes)
		})
		cur.write(at(column), carried)
	})
}

// turn returns c·x + s·y and c·y − s·x.
func (k *builder) turn(c, s, x, y vector) (first, second vector) {
	first, second = k.mul(s, y), k.mul(c, y)
	k.addProduct(first, c, x)
	k.subtractProduct(second, s, x)
	return first, second
}
