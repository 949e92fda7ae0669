package main

// A shape is an instruction set at one precision.
type shape struct {
	instructionSet
	elementBytes int
}

func (s shape) lanes() int { return s.vectorBytes / s.elementBytes }

// An integer is a count, a pointer, or a stride in bytes. A vector has an element in each lane.
type (
	integer = *register
	vector  = *register
)

// An address is base + index·scale + offset, in bytes. The index may be nil.
type address struct {
	base, index   integer
	scale, offset int
}

func at(base integer) address { return address{base: base} }

func (a address) plus(bytes int) address {
	a.offset += bytes
	return a
}

// An extent says how much of a vector is loaded or stored. A load clears the other lanes.
type extent int

const (
	whole     extent = iota
	firstLane        // one element
	masked           // the lanes chosen by the last target.mask
)

// An operation acts lane by lane.
type operation int

const (
	add operation = iota
	subtract
	multiply
	divide
)

// A target spells each step in the instructions of one architecture.
type target interface {
	// argument loads an integer from a slot of the frame, which is written name+offset(FP).
	argument(slot string) integer
	// splatArgument loads a float from a slot into every lane.
	splatArgument(slot string) vector
	// result stores the first lane in a slot.
	result(slot string, v vector)
	finish()

	zeroInteger() integer
	// pointer returns the address as a new integer.
	pointer(a address) integer
	// advance sets p to the address.
	advance(p integer, a address)
	shiftLeft(x integer, bits int)
	// clearIfBelow sets x to 0 if count < limit.
	clearIfBelow(x, count integer, limit int)
	jumpIfBelow(x integer, limit int, label string)
	jumpUnlessBelow(x integer, limit int, label string)
	// jumpIfZero tests the float in a slot.
	jumpIfZero(slot, label string)
	// mask chooses the first count lanes, and reports false if the target cannot.
	mask(count integer) bool

	load(a address, part extent) vector
	store(a address, v vector, part extent)
	// copyBytes copies a power of two of them, from 8 to a whole vector.
	copyBytes(dst, src address, bytes int)
	// loadSingles and storeSingles convert between float32 in memory and a vector of float64.
	loadSingles(a address, part extent) vector
	storeSingles(a address, v vector)
	// loadPieces fills a vector with pieceBytes from each address.
	loadPieces(places []address) vector
	splat(a address) vector
	constant(value float64) vector
	prefetchNear(a address) // into L1
	prefetchFar(a address)  // into L2

	assign(dst, src vector)
	arithmetic(op operation, x, y vector) vector
	sqrt(x vector) vector
	// addProduct and subtractProduct change sum by x·y, with one rounding.
	addProduct(sum, x, y vector)
	subtractProduct(sum, x, y vector)
	// ifLess picks yes in the lanes where x < y, and no in the others.
	ifLess(x, y, yes, no vector) vector
	// ifBitsLess is ifLess on the lanes' bits. Magnitudes order as their bits do, with NaN above all.
	ifBitsLess(x, y, yes, no vector) vector
	// clearBits returns x without the bits that are set in bits.
	clearBits(x, bits vector) vector
	// zip takes lanes from x and y in turn: from the lower half of each piece, and from the upper.
	zip(x, y vector) (low, high vector)
	// total returns the sum of the lanes, in the first.
	total(v vector) vector
}
