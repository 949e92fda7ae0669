package main

// The fields of a sturmPass, and those of a sturmRow.
const (
	passShifts = iota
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
	k.eachVectorOfPass("counted", func(field passField) {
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
		k.eachVectorOfPass("counted", func(field passField) {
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
		k.eachVectorOfPass("derived", func(field passField) {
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
