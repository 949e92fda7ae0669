package main

// secularKernels are the loops over the poles of a secular equation, which wait for their divisions.
var secularKernels = []kernel{
	{"secular.sums", "n int, poles, weights *T, roots int, pass *T", "", secularSums},
	{"secular.products", "out, own []T, n int, poles, origins, offsets *T", "", secularProducts},
	{"secular.quotients", "out, poles, z []T, origin, offset T", "", secularQuotients},
	{"secular.sturm", "n int, rows *T, counted, derived int, pass *T", "", sturm},
}

// rootsAtOnce is as in package kernels.
const rootsAtOnce = 64

// A passField gives the place of one vector, in a struct of arrays that are rootsAtOnce long.
type passField func(field int) address

// eachVectorOfPass runs body on as many vectors of the argument pass as cover the given count.
func (k *builder) eachVectorOfPass(count string, body func(passField)) {
	pass, left := k.integer("pass"), k.integer(count)
	k.skip(left, k.lanes()-1)
	k.countDown(left, k.lanes(), func() {
		body(func(field int) address { return at(pass).plus(field * rootsAtOnce * k.elementBytes) })
		k.skip(pass, k.vectorBytes)
	})
}

// splatNext loads an entry into every lane, and moves p past it.
func (k *builder) splatNext(p integer) vector {
	entry := k.splat(at(p))
	k.skip(p, k.elementBytes)
	return entry
}

// The fields of a secularPass.
const (
	secularOrigins = iota
	secularOffsets
	secularEdges
	secularFirstSum
)

func secularSums(k *builder) {
	zero, one := k.constant(0), k.constant(1)
	k.eachVectorOfPass("roots", func(field passField) {
		origin, offset, edge := k.get(field(secularOrigins)), k.get(field(secularOffsets)), k.get(field(secularEdges))
		poles, weights, sums := k.integer("poles"), k.integer("weights"), k.zeros(4)
		k.countDown(k.integer("n"), 1, func() {
			pole := k.splatNext(poles)
			inverse := k.div(one, k.sub(k.sub(pole, origin), offset))
			term := k.mul(k.splatNext(weights), inverse)
			above := k.ifLess(edge, pole, term, zero)
			for side, part := range []vector{k.sub(term, above), above} {
				k.assign(sums[2*side], k.add(sums[2*side], part))
				k.addProduct(sums[2*side+1], part, inverse)
			}
		})
		for i, sum := range sums {
			k.put(field(secularFirstSum+i), k.add(k.get(field(secularFirstSum+i)), sum))
		}
	})
}

func secularProducts(k *builder) {
	out, own := k.integer("out_base"), k.integer("own_base")
	zero, one, sign := k.constant(0), k.constant(1), k.signBit()
	k.along(k.integer("own_len"), 1, []integer{out, own}, func(c cursor) {
		poles, origins, offsets := k.integer("poles"), k.integer("origins"), k.integer("offsets")
		pole, product := c.read(at(own)), k.constant(1)
		k.countDown(k.integer("n"), 1, func() {
			toRoot := k.add(k.sub(k.splatNext(origins), pole), k.splatNext(offsets))
			toPole := k.sub(k.splatNext(poles), pole)
			toPole = k.ifLess(zero, k.clearBits(toPole, sign), toPole, one)
			k.assign(product, k.mul(product, k.div(toRoot, toPole)))
		})
		c.write(at(out), product)
	})
}

func secularQuotients(k *builder) {
	out, poles, z := k.integer("out_base"), k.integer("poles_base"), k.integer("z_base")
	origin, offset := k.scalar("origin"), k.scalar("offset")
	k.along(k.integer("poles_len"), 1, []integer{out, poles, z}, func(c cursor) {
		distance := k.sub(k.sub(c.read(at(poles)), origin), offset)
		c.write(at(out), k.div(c.read(at(z)), distance))
	})
}
