package main

import "strings"

const laneBlockParameters = "rows, cols int, a *T, rowStride, colStride int, " +
	"x *T, xStride int, alpha T, y *T, yStride int"

// laneKernels work on several matrices at once. Each entry is a vector, with a lane for each.
var laneKernels = []kernel{
	onAllLanes("lanes.gemv", laneBlockParameters, laneGemv),
	onAllLanes("lanes.ger", laneBlockParameters, laneGer),
	onAllLanes("lanes.multiply", "n int, x *T, xStride int, y *T, yStride int", laneMultiply),
	onAllLanes("lanes.normalize", "n int, x *T, xStride int, length *T", laneNormalize),
	onAllLanes("lanes.substitute", "n int, l *T, rowStride, colStride int, x *T, xStride int", laneSubstitute),
	onAllLanes("lanes.reflector", "head, squares, beta, tau, factor *T", laneReflector),
	onAllLanes("lanes.pivot", "n int, x *T, xStride int, floors *T, floorStride int, place, under *T", lanePivot),
	onAllLanes("lanes.inverseRoot", "x *T", laneInverseRoot),
	{"lanes.chase", "n int, from T, d, e, start, first, turns *T, stride int", "", laneChase},
	{"lanes.plan", "n int, last T, d, e, negligible, plan *T, stride, backStride int", "", lanePlan},
	{"lanes.slopes", "n int, q, e, shifts *T, stride int", "", laneSlopes},
	{"lanes.rotate", "rows, n int, a *T, rowStride, colStride int, turns *T, stride int", "", laneRotate},
}

// onAllLanes describes a kernel that repeats body on as many vectors of each entry as cover its first argument.
func onAllLanes(field, parameters string, body func(*builder)) kernel {
	return kernel{field, "lanes int, " + parameters, "", func(k *builder) {
		left := k.integer("lanes")
		k.skip(left, k.lanes()-1)
		k.laneOffset = k.zeroInteger()
		k.countDown(left, k.lanes(), func() {
			body(k)
			k.skip(k.laneOffset, k.vectorBytes)
		})
	}}
}

// oneLaneKernels are the same for a matrix that is alone. Their arithmetic, and so their bits, are those of any lane.
func oneLaneKernels() (kernels []kernel) {
	for _, wide := range laneKernels {
		if wide.field == "lanes.plan" { // the portable one's branches are quicker than masks
			continue
		}
		narrow := wide
		narrow.field = strings.Replace(wide.field, "lanes", "oneLane", 1)
		narrow.body = func(k *builder) {
			k.target = firstLaneOnly{k.target}
			wide.body(k)
		}
		kernels = append(kernels, narrow)
	}
	return kernels
}

type firstLaneOnly struct{ target }

func (t firstLaneOnly) load(a address, _ extent) vector { return t.target.load(a, firstLane) }

func (t firstLaneOnly) store(a address, v vector, _ extent) { t.target.store(a, v, firstLane) }

// eachGroupOfLaneRows walks down A. body gets a pointer of its own, and the rows that follow it.
func eachGroupOfLaneRows(k *builder, body func(a integer, rows []address)) {
	first, rowStride := k.integer("a"), k.stride("rowStride")
	k.byFours(k.integer("rows"), func(group int) {
		a := k.clone(first)
		body(a, k.rows(a, rowStride, group))
		k.advance(first, strides(first, group, rowStride))
	})
}

func laneGemv(k *builder) {
	alpha, colStride, xStride := k.scalar("alpha"), k.stride("colStride"), k.stride("xStride")
	y, yStride := k.integer("y"), k.stride("yStride")
	eachGroupOfLaneRows(k, func(a integer, rows []address) {
		x, sums := k.integer("x"), k.zeros(len(rows))
		k.countDown(k.integer("cols"), 1, func() {
			factor := k.get(at(x))
			for i, row := range rows {
				k.addProduct(sums[i], k.get(row), factor)
			}
			k.step(a, colStride)
			k.step(x, xStride)
		})
		for _, sum := range sums {
			entry := k.get(at(y))
			k.addProduct(entry, alpha, sum)
			k.put(at(y), entry)
			k.step(y, yStride)
		}
	})
}

func laneGer(k *builder) {
	alpha, colStride, yStride := k.scalar("alpha"), k.stride("colStride"), k.stride("yStride")
	x, xStride := k.integer("x"), k.stride("xStride")
	eachGroupOfLaneRows(k, func(a integer, rows []address) {
		weights := make([]vector, len(rows))
		for i := range weights {
			weights[i] = k.mul(alpha, k.get(at(x)))
			k.step(x, xStride)
		}
		y := k.integer("y")
		k.countDown(k.integer("cols"), 1, func() {
			factor := k.get(at(y))
			entries := cursor{builder: k}.readEach(rows)
			for i, entry := range entries {
				k.addProduct(entry, weights[i], factor)
				k.put(rows[i], entry)
			}
			k.step(a, colStride)
			k.step(y, yStride)
		})
	})
}

func laneMultiply(k *builder) {
	x, xStride := k.integer("x"), k.stride("xStride")
	y, yStride := k.integer("y"), k.stride("yStride")
	k.countDown(k.integer("n"), 1, func() {
		k.put(at(y), k.mul(k.get(at(x)), k.get(at(y))))
		k.step(x, xStride)
		k.step(y, yStride)
	})
}

func laneNormalize(k *builder) {
	stride, squares := k.stride("xStride"), k.constant(0)
	eachEntry := func(body func(place address)) {
		x := k.integer("x")
		k.countDown(k.integer("n"), 1, func() {
			body(at(x))
			k.step(x, stride)
		})
	}
	eachEntry(func(place address) {
		entry := k.get(place)
		k.addProduct(squares, entry, entry)
	})
	length := k.sqrt(squares)
	k.put(at(k.integer("length")), length)
	inverse := k.div(k.constant(1), length)
	eachEntry(func(place address) { k.put(place, k.mul(inverse, k.get(place))) })
}

// laneSubstitute finds an unknown, and takes its column of L from the entries below it.
func laneSubstitute(k *builder) {
	n, diagonal := k.integer("n"), k.integer("l")
	rowStride, colStride := k.stride("rowStride"), k.stride("colStride")
	x, xStride := k.integer("x"), k.stride("xStride")
	k.countDown(n, 1, func() {
		unknown := k.mul(k.get(at(x)), k.get(at(diagonal)))
		k.put(at(x), unknown)
		k.step(x, xStride)
		k.step(diagonal, rowStride)
		l, below := k.clone(diagonal), k.clone(x)
		k.countDown(k.pointer(at(n).plus(-1)), 1, func() {
			rest := k.get(at(below))
			k.subtractProduct(rest, k.get(at(l)), unknown)
			k.put(at(below), rest)
			k.step(l, rowStride)
			k.step(below, xStride)
		})
		k.step(diagonal, colStride)
	})
}

// laneChase follows chasePortable, step for step. A bulge g of zero gives exact
// identities, so a lane needs no mask before its start or after its end.
func laneChase(k *builder) {
	d, e, turns, stride := k.integer("d"), k.integer("e"), k.integer("turns"), k.stride("stride")
	start, first := k.integer("start"), k.integer("first")
	half := k.constant(0.5)
	f, g, step := k.get(at(e)), k.constant(0), k.scalar("from")
	record := func(c, s vector) {
		c, s = k.polish(c, s, half)
		k.put(at(turns), c)
		k.put(strides(turns, 1, stride), s)
		k.advance(turns, strides(turns, 2, stride))
	}
	k.countDown(k.integer("n"), 1, func() {
		// e points one entry behind d.
		behind, beside, ahead := at(e), strides(e, 1, stride), strides(e, 2, stride)
		distance := k.sub(step, k.get(at(start)))
		distance = k.mul(distance, distance)
		k.assign(f, k.ifLess(distance, half, k.get(at(first)), f))
		k.assign(g, k.ifLess(distance, half, k.get(beside), g))

		limit := k.negligibleSquare()
		idle := func(g, yes, no vector) vector { return k.ifLess(k.square(g), limit, yes, no) }
		x, y := idle(g, k.constant(1), f), idle(g, k.constant(0), g)
		c, s, r := k.direction(x, y)
		k.put(behind, k.ifLess(distance, half, k.constant(0), idle(g, f, r)))
		diagonal, off := k.turn(c, s, k.get(at(d)), k.get(beside))
		next := k.get(strides(d, 1, stride))
		bulge := k.mul(s, next)
		record(c, s)

		lift := k.lift()
		across := k.mul(x, k.mul(lift, k.get(at(d))))
		k.addProduct(across, y, k.mul(lift, k.get(beside)))
		down := k.mul(y, k.mul(lift, next))
		next = k.mul(c, next)
		c, s, _ = k.direction(across, down)
		c, s = idle(bulge, k.constant(1), c), idle(bulge, k.constant(0), s)
		diagonal = k.mul(c, diagonal)
		k.addProduct(diagonal, s, bulge)
		k.put(at(d), diagonal)
		off, next = k.turn(c, s, off, next)
		k.put(beside, off)
		k.put(strides(d, 1, stride), next)
		k.assign(f, off)
		following := k.get(ahead)
		k.assign(g, k.mul(s, following))
		k.put(ahead, k.mul(c, following))
		record(c, s)

		k.assign(step, k.add(step, k.constant(1)))
		k.step(d, stride)
		k.step(e, stride)
	})
}

// lanePlan follows planPortable. It keeps its truth values as 0 and 1.
func lanePlan(k *builder) {
	d, e, stride := k.integer("d"), k.integer("e"), k.stride("stride")
	back := k.stride("backStride")
	negligible := k.get(at(k.integer("negligible")))
	limit, zero := k.mul(negligible, negligible), k.constant(0)
	when := func(truth, yes, no vector) vector { return k.ifLess(zero, truth, yes, no) }
	index := k.scalar("last")
	lo, hi, inside, top := k.add(index, k.constant(2)), k.constant(0), k.constant(0), k.constant(0)
	x, y, z := k.constant(0), k.constant(0), k.constant(0)
	// flush clears an entry of the block's diagonal that is negligible, and then the shift too.
	flush := func(place address) vector {
		entry := k.get(place)
		kept := when(inside, k.ifLess(limit, k.square(k.add(entry, entry)), k.constant(1), zero), k.constant(1))
		k.assign(z, k.mul(z, kept))
		entry = when(kept, entry, zero)
		k.put(place, entry)
		return entry
	}
	k.countDown(k.integer("n"), 1, func() {
		beside := k.get(at(e))
		rounding := k.mul(k.epsilon(), k.get(at(d)))
		live := k.ifLess(k.add(limit, k.square(rounding)), k.square(beside), k.constant(1), zero)
		k.put(at(e), when(live, beside, zero))
		k.assign(y, when(hi, y, beside))
		k.assign(x, when(hi, x, k.get(at(d))))
		k.assign(z, when(hi, z, k.get(strides(d, 1, stride))))
		k.assign(inside, when(hi, k.mul(live, inside), live))
		k.assign(hi, when(hi, hi, k.mul(live, k.add(index, live))))
		flush(strides(d, 1, stride))
		k.assign(top, when(inside, flush(at(d)), top))
		k.assign(lo, when(inside, index, lo))
		k.assign(index, k.sub(index, k.constant(1)))
		k.step(d, back)
		k.step(e, back)
	})
	plan := k.integer("plan")
	k.put(at(plan), lo)
	k.put(strides(plan, 1, stride), hi)
	side := func(sum vector) vector { return k.sqrt(k.add(k.square(sum), k.square(y))) }
	shift := k.div(k.mul(k.add(x, x), z), k.add(side(k.add(x, z)), side(k.sub(x, z))))
	shifted := k.div(k.mul(k.sub(top, shift), k.add(top, shift)), top)
	k.put(strides(plan, 2, stride), when(k.mul(hi, k.square(shift)), shifted, top))
}

func (k *builder) square(x vector) vector { return k.mul(x, x) }

// laneSlopes follows slopesPortable, with the two shifts side by side.
func laneSlopes(k *builder) {
	q, e, shifts, stride := k.integer("q"), k.integer("e"), k.integer("shifts"), k.stride("stride")
	places, one := []address{at(shifts), strides(shifts, 1, stride)}, k.constant(1)
	var s, falls []vector
	for _, place := range places {
		s, falls = append(s, k.sub(k.constant(0), k.get(place))), append(falls, k.constant(1))
	}
	slopes := k.zeros(len(places))
	k.countDown(k.integer("n"), 1, func() {
		diagonal := k.get(at(q))
		for i, place := range places {
			inverse := k.div(one, k.add(diagonal, s[i]))
			ratio, share := k.mul(k.get(at(e)), inverse), k.mul(falls[i], inverse)
			k.assign(slopes[i], k.sub(slopes[i], share))
			k.assign(s[i], k.sub(k.mul(ratio, s[i]), k.get(place)))
			k.assign(falls[i], k.add(one, k.mul(k.mul(ratio, diagonal), share)))
		}
		k.step(q, stride)
		k.step(e, stride)
	})
	for i, place := range places {
		k.put(place, slopes[i])
	}
}

func laneReflector(k *builder) {
	place, zero := at(k.integer("head")), k.constant(0)
	head, squares := k.get(place), k.get(at(k.integer("squares")))
	length := k.sqrt(k.add(k.square(head), squares))
	beta := k.ifLess(head, zero, length, k.sub(zero, length))
	limit := k.negligibleSquare()
	set := func(name string, value, otherwise vector) {
		k.put(at(k.integer(name)), k.ifLess(squares, limit, otherwise, value))
	}
	set("beta", beta, head)
	set("tau", k.div(k.sub(beta, head), beta), zero)
	set("factor", k.div(k.constant(1), k.sub(head, beta)), zero)
	k.put(place, k.constant(1))
}

func lanePivot(k *builder) {
	x, xStride := k.integer("x"), k.stride("xStride")
	floors, floorStride := k.integer("floors"), k.stride("floorStride")
	zero, one, sign := k.constant(0), k.constant(1), k.signBit()
	index, place, largest, under := k.constant(0), k.constant(-1), k.constant(0), k.constant(0)
	k.countDown(k.integer("n"), 1, func() {
		size := k.clearBits(k.get(at(x)), sign)
		candidate := k.ifLess(k.get(at(floors)), size, size, zero)
		k.assign(under, k.add(under, k.sub(size, candidate)))
		k.assign(place, k.ifLess(largest, candidate, index, place))
		k.assign(largest, k.ifLess(largest, candidate, candidate, largest))
		k.assign(index, k.add(index, one))
		k.step(x, xStride)
		k.step(floors, floorStride)
	})
	k.put(at(k.integer("place")), place)
	k.put(at(k.integer("under")), under)
}

func laneInverseRoot(k *builder) {
	place, zero := at(k.integer("x")), k.constant(0)
	x := k.get(place)
	k.put(place, k.ifLess(zero, x, k.div(k.constant(1), k.sqrt(x)), zero))
}

func (k *builder) epsilon() vector {
	if k.elementBytes == 4 {
		return k.constant(0x1p-23)
	}
	return k.constant(0x1p-52)
}

// negligibleSquare is as in package kernels.
func (k *builder) negligibleSquare() vector {
	if k.elementBytes == 4 {
		return k.constant(0x1p-110)
	}
	return k.constant(0x1p-900)
}

// lift is as in package kernels.
func (k *builder) lift() vector {
	if k.elementBytes == 4 {
		return k.constant(0x1p50)
	}
	return k.constant(0x1p450)
}

// direction returns (x, y) over its length, and that length.
func (k *builder) direction(x, y vector) (c, s, length vector) {
	sum := k.mul(y, y)
	k.addProduct(sum, x, x)
	length = k.sqrt(sum)
	inverse := k.div(k.constant(1), length)
	return k.mul(x, inverse), k.mul(y, inverse), length
}

// polish takes a Newton step towards c² + s² = 1, so that vectors' lengths do not drift.
func (k *builder) polish(c, s, half vector) (vector, vector) {
	defect := k.constant(1)
	k.subtractProduct(defect, c, c)
	k.subtractProduct(defect, s, s)
	step := k.mul(defect, half)
	return k.add(c, k.mul(c, step)), k.add(s, k.mul(s, step))
}

// laneRotate carries an entry of each of a few rows from one rotation to the next.
func laneRotate(k *builder) {
	colStride, stride := k.stride("colStride"), k.stride("stride")
	eachGroupOfLaneRows(k, func(a integer, rows []address) {
		carried := cursor{builder: k}.readEach(rows)
		turns, next := k.integer("turns"), k.pointer(strides(a, 1, colStride))
		k.countDown(k.integer("n"), 1, func() {
			c, s := k.get(at(turns)), k.get(strides(turns, 1, stride))
			for i, row := range rows {
				neighbour := row
				neighbour.base = next
				left, right := k.turn(c, s, carried[i], k.get(neighbour))
				k.put(row, left)
				k.assign(carried[i], right)
			}
			k.step(a, colStride)
			k.step(next, colStride)
			k.advance(turns, strides(turns, 4, stride))
		})
		for i, row := range rows {
			k.put(row, carried[i])
		}
	})
}
