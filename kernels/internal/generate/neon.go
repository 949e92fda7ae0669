package main

import (
	"fmt"
	"math/bits"
)

// neon spells arm64's Advanced SIMD.
type neon struct {
	*program
	shape
	integers, vectors *bank
	// These name the element in scalar moves, and one and all of a vector's lanes.
	scalarMove, oneLane, allLanes string
}

func newNEON(p *program, form shape) target {
	t := &neon{p, form, &bank{}, &bank{}, "FMOVD", "D[0]", "D2"}
	if form.elementBytes == 4 {
		t.scalarMove, t.oneLane, t.allLanes = "FMOVS", "S[0]", "S4"
	}
	for i := range 16 {
		t.integers.names = append(t.integers.names, fmt.Sprint("R", i))
	}
	for i := range form.vectorRegisters {
		t.vectors.names = append(t.vectors.names, fmt.Sprint("V", i))
	}
	return t
}

func (t *neon) newInteger() integer { return &register{bank: t.integers} }
func (t *neon) newVector() vector   { return &register{bank: t.vectors} }

// memory adds any index to the base first, since a load takes an index or an offset but not both.
func (t *neon) memory(a address) spelled {
	base := a.base
	if a.index != nil {
		base = t.pointer(a.plus(-a.offset))
	}
	return spelled{base.registers(), func() string { return fmt.Sprintf("%d(%v)", a.offset, base) }}
}

// encode writes Vd = Vn op Vm by its bits, for Go's assembler lacks most vector
// arithmetic. m is nil if there is one input. Bit 22 chooses float64.
func (t *neon) encode(name string, opcode int, d, n, m vector) {
	uses := []*register{d, n}
	if m != nil {
		uses = append(uses, m)
	}
	t.emit("WORD %v", spelled{uses, func() string {
		word := opcode | t.elementBytes/8<<22 | n.number<<5 | d.number
		if m != nil {
			word |= m.number << 16
		}
		return fmt.Sprintf("$%#x // %s %v", word, name, uses)
	}})
}

func (t *neon) argument(slot string) integer {
	x := t.newInteger()
	t.emit("MOVD %s, %v", slot, x)
	return x
}

func (t *neon) splatArgument(slot string) vector {
	v := t.newVector()
	t.emit("%s %s, %v", t.scalarMove, slot, lower("F", v))
	t.emit("VDUP %v.%s, %v.%s", v, t.oneLane, v, t.allLanes)
	return v
}

func (t *neon) result(slot string, v vector) { t.emit("%s %v, %s", t.scalarMove, lower("F", v), slot) }

func (t *neon) finish() { t.emit("RET") }

func (t *neon) zeroInteger() integer {
	zero := t.newInteger()
	t.emit("MOVD ZR, %v", zero)
	return zero
}

func (t *neon) pointer(a address) integer {
	p := t.newInteger()
	t.advance(p, a)
	return p
}

func (t *neon) advance(p integer, a address) {
	if a.index == nil {
		t.emit("ADD $%d, %v, %v", a.offset, a.base, p)
		return
	}
	t.emit("ADD %v<<%d, %v, %v", a.index, bits.TrailingZeros(uint(a.scale)), a.base, p)
	if a.offset != 0 {
		t.emit("ADD $%d, %v", a.offset, p)
	}
}

func (t *neon) shiftLeft(x integer, bits int) { t.emit("LSL $%d, %v", bits, x) }

func (t *neon) clearIfBelow(x, count integer, limit int) {
	t.emit("CMP $%d, %v", limit, count)
	t.emit("CSEL LT, ZR, %v, %v", x, x)
}

func (t *neon) jumpIfBelow(x integer, limit int, label string) {
	t.emit("CMP $%d, %v", limit, x)
	t.emit("BLT %s", label)
}

func (t *neon) jumpUnlessBelow(x integer, limit int, label string) {
	t.emit("CMP $%d, %v", limit, x)
	t.emit("BGE %s", label)
}

func (t *neon) jumpIfZero(slot, label string) {
	v := t.newVector()
	t.emit("%s %s, %v", t.scalarMove, slot, lower("F", v))
	t.emit("FCMP%s $(0.0), %v", t.scalarMove[len("FMOV"):], lower("F", v))
	t.emit("BEQ %s", label)
}

func (*neon) mask(integer) bool { return false }

func (t *neon) move(part extent) string {
	if part == firstLane {
		return t.scalarMove
	}
	return "FMOVQ"
}

func (t *neon) load(a address, part extent) vector {
	v := t.newVector()
	t.emit("%s %v, %v", t.move(part), t.memory(a), lower("F", v))
	return v
}

func (t *neon) store(a address, v vector, part extent) {
	t.emit("%s %v, %v", t.move(part), lower("F", v), t.memory(a))
}

func (t *neon) copyBytes(dst, src address, bytes int) {
	name, v := map[int]string{8: "FMOVD", 16: "FMOVQ"}[bytes], lower("F", t.newVector())
	t.emit("%s %v, %v", name, t.memory(src), v)
	t.emit("%s %v, %v", name, v, t.memory(dst))
}

func (t *neon) loadSingles(a address, part extent) vector {
	move, singles, v := "FMOVD", t.newVector(), t.newVector()
	if part == firstLane {
		move = "FMOVS"
	}
	t.emit("%s %v, %v", move, t.memory(a), lower("F", singles))
	t.encode("FCVTL", 0x0E217800, v, singles, nil)
	return v
}

func (t *neon) storeSingles(a address, v vector) {
	singles := t.newVector()
	t.encode("FCVTN", 0x0E216800, singles, v, nil)
	t.store(a, singles, firstLane)
}

func (t *neon) loadPieces(places []address) vector { return t.load(places[0], whole) }

// plain returns the address in one register.
func (t *neon) plain(a address) integer {
	if a == at(a.base) {
		return a.base
	}
	return t.pointer(a)
}

func (t *neon) splat(a address) vector {
	v := t.newVector()
	t.emit("VLD1R (%v), [%v.%s]", t.plain(a), v, t.allLanes)
	return v
}

func (t *neon) constant(value float64) vector {
	v := t.newVector()
	if t.bitsOf(value) == 0 {
		t.emit("VMOVI $0, %v.B16", v)
		return v
	}
	word := t.newInteger()
	t.emit("MOVD $%#x, %v // %g", t.bitsOf(value), word, value)
	t.emit("VDUP %v, %v.%s", word, v, t.allLanes)
	return v
}

func (t *neon) prefetchNear(a address) { t.emit("PRFM (%v), PLDL1KEEP", t.plain(a)) }
func (t *neon) prefetchFar(a address)  { t.emit("PRFM (%v), PLDL2KEEP", t.plain(a)) }

func (t *neon) assign(dst, src vector) { t.emit("VMOV %v.B16, %v.B16", src, dst) }

func (t *neon) arithmetic(op operation, x, y vector) vector {
	name := [...]string{add: "FADD", subtract: "FSUB", multiply: "FMUL", divide: "FDIV"}[op]
	opcode := [...]int{add: 0x4E20D400, subtract: 0x4EA0D400, multiply: 0x6E20DC00, divide: 0x6E20FC00}[op]
	v := t.newVector()
	t.encode(name, opcode, v, x, y)
	return v
}

func (t *neon) sqrt(x vector) vector {
	v := t.newVector()
	t.encode("FSQRT", 0x6EA1F800, v, x, nil)
	return v
}

func (t *neon) addProduct(sum, x, y vector)      { t.encode("FMLA", 0x4E20CC00, sum, x, y) }
func (t *neon) subtractProduct(sum, x, y vector) { t.encode("FMLS", 0x4EA0CC00, sum, x, y) }

func (t *neon) ifLess(x, y, yes, no vector) vector {
	v := t.newVector()
	t.encode("FCMGT", 0x6EA0E400, v, y, x)
	t.emit("VBSL %v.B16, %v.B16, %v.B16", no, yes, v)
	return v
}

func (t *neon) ifBitsLess(x, y, yes, no vector) vector {
	v := t.newVector()
	t.encode("CMGT", 0x4EA03400, v, y, x)
	t.emit("VBSL %v.B16, %v.B16, %v.B16", no, yes, v)
	return v
}

func (t *neon) clearBits(x, bits vector) vector {
	v := t.newVector()
	t.encode("BIC", 0x4E601C00, v, x, bits)
	return v
}

func (t *neon) zip(x, y vector) (low, high vector) {
	low, high = t.newVector(), t.newVector()
	t.encode("ZIP1", 0x4E803800, low, x, y)
	t.encode("ZIP2", 0x4E807800, high, x, y)
	return low, high
}

// total adds neighbouring lanes until one is left.
func (t *neon) total(v vector) vector {
	for lanes := t.lanes(); lanes > 1; lanes /= 2 {
		sum := t.newVector()
		t.encode("FADDP", 0x6E20D400, sum, v, v)
		v = sum
	}
	return v
}
