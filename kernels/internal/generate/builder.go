package main

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
)

const lineBytes = 64

// A builder is the language in which kernels are described: a target's steps, with
// named arguments and loops.
type builder struct {
	target
	shape
	program   *program
	slots     map[string]string // by argument
	frameSize int
	pointers  []string // the arguments that point at elements
	// storedBytes is the size of an entry of the matrix a. It is 4 where a float64 kernel takes that in float32.
	storedBytes int
	// laneOffset, unless nil, is the bytes by which those have moved on.
	laneOffset integer
}

// build returns the assembly of one kernel.
func build(name string, description kernel, form shape) string {
	k := &builder{shape: form, program: &program{}, slots: map[string]string{}, storedBytes: form.elementBytes}
	k.target = form.newTarget(k.program, form)
	k.declare(description.parameters)
	k.declare(description.results)
	description.body(k)
	k.finish()
	k.program.allocate(name)
	return fmt.Sprintf("\nTEXT ·%s(SB), NOSPLIT, $0-%d\n%s", name, k.frameSize, k.program)
}

// narrowTo makes the kernel use shorter vectors than the instruction set has.
func (k *builder) narrowTo(vectorBytes int) {
	k.vectorBytes, k.vectorRegisters = vectorBytes, min(k.vectorRegisters, 16)
	k.target = k.newTarget(k.program, k.shape)
}

// declare lays out a Go parameter list in the frame.
func (k *builder) declare(list string) {
	const word = 8
	alignment := word // the results start on a word
	place := func(name string, size int) {
		alignment = max(alignment, size)
		offset := (k.frameSize + alignment - 1) / alignment * alignment
		k.slots[name] = fmt.Sprintf("%s+%d(FP)", name, offset)
		k.frameSize, alignment = offset+size, 1
	}
	var names []string
	for item := range strings.SplitSeq(list, ", ") {
		name, kind, typed := strings.Cut(item, " ")
		names = append(names, name)
		if !typed {
			continue
		}
		for _, name := range names {
			switch kind {
			case "T":
				place(name, k.elementBytes)
			case "[]T":
				place(name+"_base", word)
				place(name+"_len", word)
				place(name+"_cap", word)
			case "*float32":
				if name == "a" {
					k.storedBytes = 4
				}
				place(name, word)
			case "*T":
				k.pointers = append(k.pointers, name)
				place(name, word)
			default:
				place(name, word)
			}
		}
		names = nil
	}
}

func (k *builder) slot(name string) string {
	slot, ok := k.slots[name]
	if !ok {
		panic("there is no argument " + name)
	}
	return slot
}

// integer loads a count or a pointer.
func (k *builder) integer(name string) integer {
	x := k.argument(k.slot(name))
	if k.laneOffset != nil && slices.Contains(k.pointers, name) {
		k.step(x, k.laneOffset)
	}
	return x
}

// stride loads a count of elements as one of bytes.
func (k *builder) stride(name string) integer {
	stride := k.integer(name)
	k.shiftLeft(stride, bits.TrailingZeros(uint(k.elementBytes)))
	return stride
}

// storedStride loads the stride of the matrix a, in bytes.
func (k *builder) storedStride() integer {
	stride := k.integer("stride")
	k.shiftLeft(stride, bits.TrailingZeros(uint(k.storedBytes)))
	return stride
}

// scalar loads a float into every lane.
func (k *builder) scalar(name string) vector { return k.splatArgument(k.slot(name)) }

func (k *builder) get(a address) vector    { return k.load(a, whole) }
func (k *builder) put(a address, v vector) { k.store(a, v, whole) }

func (k *builder) add(x, y vector) vector { return k.arithmetic(add, x, y) }
func (k *builder) sub(x, y vector) vector { return k.arithmetic(subtract, x, y) }
func (k *builder) mul(x, y vector) vector { return k.arithmetic(multiply, x, y) }
func (k *builder) div(x, y vector) vector { return k.arithmetic(divide, x, y) }

func (k *builder) signBit() vector { return k.constant(math.Copysign(0, -1)) }

func (k *builder) zeros(count int) []vector {
	vectors := make([]vector, count)
	for i := range vectors {
		vectors[i] = k.constant(0)
	}
	return vectors
}

// getRow loads width vectors that lie side by side.
func (k *builder) getRow(p integer, width int) []vector {
	row := make([]vector, width)
	for j := range row {
		row[j] = k.get(at(p).plus(j * k.vectorBytes))
	}
	return row
}

// addMultiple adds factor·row to sums.
func (k *builder) addMultiple(sums []vector, factor vector, row []vector) {
	for j := range row {
		k.addProduct(sums[j], factor, row[j])
	}
}

// strides returns the address p + count·stride, where count is 1, 2, 4 or 8.
func strides(p integer, count int, stride integer) address {
	return address{base: p, index: stride, scale: count}
}

// step moves p on by one stride.
func (k *builder) step(p, stride integer) { k.advance(p, strides(p, 1, stride)) }

// skip moves p on by some bytes.
func (k *builder) skip(p integer, bytes int) { k.advance(p, at(p).plus(bytes)) }

func (k *builder) clone(p integer) integer { return k.pointer(at(p)) }

// rows returns the addresses of up to four rows, which follow p as it moves.
func (k *builder) rows(p, stride integer, count int) []address {
	rows := []address{at(p), strides(p, 1, stride), strides(p, 2, stride)}
	if count > len(rows) {
		rows = append(rows, strides(p, 1, k.pointer(strides(stride, 2, stride))))
	}
	return rows[:count]
}

func (k *builder) mark(label string) { k.program.emit("%s:", label) }

// countDown runs body, and takes step from count, for as long as count ≥ step.
func (k *builder) countDown(count integer, step int, body func()) {
	again, done := k.program.newLabel("again"), k.program.newLabel("done")
	k.jumpIfBelow(count, step, done)
	start := len(k.program.instructions)
	k.mark(again)
	body()
	k.skip(count, -step)
	k.jumpUnlessBelow(count, step, again)
	k.program.closeLoop(start)
	k.mark(done)
}

// byFours covers count with calls of body on groups of four, and then of one.
func (k *builder) byFours(count integer, body func(group int)) {
	k.countDown(count, 4, func() { body(4) })
	k.countDown(count, 1, func() { body(1) })
}

// A cursor is the place that a loop along some arrays has reached.
type cursor struct {
	*builder
	copy int // of the unrolled body
	part extent
}

func (c cursor) read(a address) vector { return c.load(a.plus(c.copy*c.vectorBytes), c.part) }

// readStored is read for the matrix a.
func (c cursor) readStored(a address) vector {
	if c.storedBytes == c.elementBytes {
		return c.read(a)
	}
	return c.loadSingles(a.plus(c.copy*c.lanes()*c.storedBytes), c.part)
}

func (c cursor) write(a address, v vector) { c.store(a.plus(c.copy*c.vectorBytes), v, c.part) }

// prefetch asks once for each cache line.
func (c cursor) prefetch(a address) {
	if offset := c.copy * c.vectorBytes; offset%lineBytes == 0 {
		c.prefetchFar(a.plus(offset))
	}
}

// along runs body over count elements of the arrays, a vector at a time, and uses
// up count and the pointers. The last few elements go under a mask, or else singly.
func (k *builder) along(count integer, unroll int, arrays []integer, body func(cursor)) {
	k.alongStored(count, unroll, nil, arrays, body)
}

// alongStored is along, with some pointers into the matrix a too.
func (k *builder) alongStored(count integer, unroll int, stored, arrays []integer, body func(cursor)) {
	loop := func(copies, elements int, part extent) {
		k.countDown(count, elements, func() {
			for i := range copies {
				body(cursor{k, i, part})
			}
			for _, p := range stored {
				k.skip(p, elements*k.storedBytes)
			}
			for _, p := range arrays {
				k.skip(p, elements*k.elementBytes)
			}
		})
	}
	if unroll > 1 {
		loop(unroll, unroll*k.lanes(), whole)
	}
	loop(1, k.lanes(), whole)
	done := k.program.newLabel("done")
	k.jumpIfBelow(count, 1, done)
	if k.mask(count) {
		body(cursor{k, 0, masked})
	} else {
		loop(1, 1, firstLane)
	}
	k.mark(done)
}
