package main

import (
	"fmt"
	"math"
	"strings"
)

// x86 spells AVX2 with FMA, and AVX-512 with its F, DQ and VL parts.
type x86 struct {
	*program
	shape
	integers, vectors *bank
	wide              bool   // AVX-512
	suffix            string // of instructions: D or S
}

// vectorLetters names the registers that hold so many bytes.
var vectorLetters = map[int]string{8: "X", 16: "X", 32: "Y", 64: "Z"}

func newX86(p *program, form shape) target {
	t := &x86{program: p, shape: form, wide: form.vectorBytes == 64, suffix: "D", vectors: &bank{}}
	t.integers = &bank{strings.Fields("AX BX CX DX SI DI R8 R9 R10 R11 R12 R13 R14 R15")}
	if form.elementBytes == 4 {
		t.suffix = "S"
	}
	for i := range form.vectorRegisters {
		t.vectors.names = append(t.vectors.names, fmt.Sprint(vectorLetters[form.vectorBytes], i))
	}
	return t
}

func (t *x86) newInteger() integer { return &register{bank: t.integers} }
func (t *x86) newVector() vector   { return &register{bank: t.vectors} }

// lower names the low 128 bits (X) or 256 bits (Y) of a vector.
func lower(letter string, v vector) spelled {
	return spelled{v.registers(), func() string { return fmt.Sprint(letter, v.number) }}
}

func (*x86) memory(a address) spelled {
	if a.index == nil {
		return spelled{[]*register{a.base}, func() string { return fmt.Sprintf("%d(%v)", a.offset, a.base) }}
	}
	return spelled{[]*register{a.base, a.index}, func() string {
		return fmt.Sprintf("%d(%v)(%v*%d)", a.offset, a.base, a.index, a.scale)
	}}
}

func (t *x86) argument(slot string) integer {
	x := t.newInteger()
	t.emit("MOVQ %s, %v", slot, x)
	return x
}

func (t *x86) splatArgument(slot string) vector {
	v := t.newVector()
	t.emit("VBROADCASTS%s %s, %v", t.suffix, slot, v)
	return v
}

func (t *x86) result(slot string, v vector) { t.emit("VMOVS%s %v, %s", t.suffix, lower("X", v), slot) }

func (t *x86) finish() {
	t.emit("VZEROUPPER")
	t.emit("RET")
}

func (t *x86) zeroInteger() integer {
	zero := t.newInteger()
	t.emit("MOVQ $0, %v", zero)
	return zero
}

func (t *x86) pointer(a address) integer {
	p := t.newInteger()
	t.advance(p, a)
	return p
}

func (t *x86) advance(p integer, a address) {
	switch {
	case p == a.base && a.index == nil:
		t.emit("ADDQ $%d, %v", a.offset, p)
	case p == a.base && a.scale == 1 && a.offset == 0:
		t.emit("ADDQ %v, %v", a.index, p)
	default:
		t.emit("LEAQ %v, %v", t.memory(a), p)
	}
}

func (t *x86) shiftLeft(x integer, bits int) { t.emit("SHLQ $%d, %v", bits, x) }

func (t *x86) clearIfBelow(x, count integer, limit int) {
	zero := t.zeroInteger()
	t.emit("CMPQ %v, $%d", count, limit)
	t.emit("CMOVQLT %v, %v", zero, x)
}

func (t *x86) jumpIfBelow(x integer, limit int, label string) {
	t.emit("CMPQ %v, $%d", x, limit)
	t.emit("JLT %s", label)
}

func (t *x86) jumpUnlessBelow(x integer, limit int, label string) {
	t.emit("CMPQ %v, $%d", x, limit)
	t.emit("JGE %s", label)
}

func (t *x86) jumpIfZero(slot, label string) {
	word, size := t.newInteger(), "Q"
	if t.elementBytes == 4 {
		size = "L"
	}
	t.emit("MOV%s %s, %v", size, slot, word)
	t.emit("SHL%s $1, %v", size, word) // drops the sign
	t.emit("JEQ %s", label)
}

func (t *x86) mask(count integer) bool {
	if t.wide {
		ones := t.newInteger()
		t.emit("MOVQ $-1, %v", ones)
		t.emit("BZHIQ %v, %v, %v", count, ones, ones)
		t.emit("KMOVW %v, K1", ones)
	}
	return t.wide
}

func (t *x86) load(a address, part extent) vector {
	v := t.newVector()
	switch part {
	case whole:
		t.emit("VMOVUP%s %v, %v", t.suffix, t.memory(a), v)
	case firstLane:
		t.emit("VMOVS%s %v, %v", t.suffix, t.memory(a), lower("X", v))
	case masked:
		t.emit("VMOVUP%s.Z %v, K1, %v", t.suffix, t.memory(a), v)
	}
	return v
}

func (t *x86) store(a address, v vector, part extent) {
	switch part {
	case whole:
		t.emit("VMOVUP%s %v, %v", t.suffix, v, t.memory(a))
	case firstLane:
		t.emit("VMOVS%s %v, %v", t.suffix, lower("X", v), t.memory(a))
	case masked:
		t.emit("VMOVUP%s %v, K1, %v", t.suffix, v, t.memory(a))
	}
}

func (t *x86) copyBytes(dst, src address, bytes int) {
	name, v := "VMOVUPS", lower(vectorLetters[bytes], t.newVector())
	if bytes == 8 {
		name = "VMOVSD"
	}
	t.emit("%s %v, %v", name, t.memory(src), v)
	t.emit("%s %v, %v", name, v, t.memory(dst))
}

// half names the register that holds as many float32 as v holds float64.
func (t *x86) half(v vector) spelled {
	if t.wide {
		return lower("Y", v)
	}
	return lower("X", v)
}

func (t *x86) loadSingles(a address, part extent) vector {
	v := t.newVector()
	switch part {
	case whole:
		t.emit("VCVTPS2PD %v, %v", t.memory(a), v)
	case firstLane:
		t.emit("VMOVSS %v, %v", t.memory(a), lower("X", v))
		t.emit("VCVTPS2PD %v, %v", t.half(v), v)
	case masked:
		t.emit("VCVTPS2PD.Z %v, K1, %v", t.memory(a), v)
	}
	return v
}

func (t *x86) storeSingles(a address, v vector) {
	name, singles := "VCVTPD2PSY", t.newVector()
	if t.wide {
		name = "VCVTPD2PS"
	}
	t.emit("%s %v, %v", name, v, t.half(singles))
	t.emit("VMOVUPS %v, %v", t.half(singles), t.memory(a))
}

func (t *x86) loadPieces(places []address) vector {
	insert, v := "VINSERTF128", t.newVector()
	if t.wide {
		insert = "VINSERTF32X4"
	}
	t.emit("VMOVUPS %v, %v", t.memory(places[0]), lower("X", v))
	for i := 1; i < len(places); i++ {
		t.emit("%s $%d, %v, %[4]v, %[4]v", insert, i, t.memory(places[i]), v)
	}
	return v
}

func (t *x86) splat(a address) vector {
	v := t.newVector()
	t.emit("VBROADCASTS%s %v, %v", t.suffix, t.memory(a), v)
	return v
}

func (t *x86) constant(value float64) vector {
	v := t.newVector()
	if t.bitsOf(value) == 0 {
		t.emit("VXORPS %[1]v, %[1]v, %[1]v", lower("X", v))
		return v
	}
	word := t.newInteger()
	t.emit("MOVQ $%#x, %v // %g", t.bitsOf(value), word, value)
	t.emit("VMOVQ %v, %v", word, lower("X", v))
	t.emit("VBROADCASTS%s %v, %v", t.suffix, lower("X", v), v)
	return v
}

func (s shape) bitsOf(value float64) uint64 {
	if s.elementBytes == 4 {
		return uint64(math.Float32bits(float32(value)))
	}
	return math.Float64bits(value)
}

func (t *x86) prefetchNear(a address) { t.emit("PREFETCHT0 %v", t.memory(a)) }
func (t *x86) prefetchFar(a address)  { t.emit("PREFETCHT1 %v", t.memory(a)) }

func (t *x86) assign(dst, src vector) { t.emit("VMOVAPS %v, %v", src, dst) }

func (t *x86) arithmetic(op operation, x, y vector) vector {
	name := [...]string{add: "ADD", subtract: "SUB", multiply: "MUL", divide: "DIV"}[op]
	v := t.newVector()
	t.emit("V%sP%s %v, %v, %v", name, t.suffix, y, x, v)
	return v
}

func (t *x86) sqrt(x vector) vector {
	v := t.newVector()
	t.emit("VSQRTP%s %v, %v", t.suffix, x, v)
	return v
}

func (t *x86) addProduct(sum, x, y vector) { t.emit("VFMADD231P%s %v, %v, %v", t.suffix, x, y, sum) }

func (t *x86) subtractProduct(sum, x, y vector) {
	t.emit("VFNMADD231P%s %v, %v, %v", t.suffix, x, y, sum)
}

func (t *x86) ifLess(x, y, yes, no vector) vector {
	const less = 0x11 // ordered and quiet
	return t.pick(fmt.Sprintf("VCMPP%s $%d,", t.suffix, less), y, x, yes, no)
}

func (t *x86) ifBitsLess(x, y, yes, no vector) vector {
	if t.elementBytes == 4 {
		return t.pick("VPCMPGTD", x, y, yes, no)
	}
	return t.pick("VPCMPGTQ", x, y, yes, no)
}

// pick takes yes in the lanes for which a comparison of two operands holds.
func (t *x86) pick(compare string, first, second, yes, no vector) vector {
	v := t.newVector()
	if t.wide {
		t.emit("%s %v, %v, K2", compare, first, second)
		t.emit("VBLENDMP%s %v, %v, K2, %v", t.suffix, yes, no, v)
		return v
	}
	t.emit("%s %v, %v, %v", compare, first, second, v)
	t.emit("VBLENDVP%s %v, %v, %v, %v", t.suffix, v, yes, no, v)
	return v
}

func (t *x86) clearBits(x, bits vector) vector {
	v := t.newVector()
	t.emit("VANDNP%s %v, %v, %v", t.suffix, x, bits, v)
	return v
}

func (t *x86) zip(x, y vector) (low, high vector) {
	low, high = t.newVector(), t.newVector()
	t.emit("VUNPCKLP%s %v, %v, %v", t.suffix, y, x, low)
	t.emit("VUNPCKHP%s %v, %v, %v", t.suffix, y, x, high)
	return low, high
}

// total folds the upper half onto the lower until one lane is left.
func (t *x86) total(v vector) vector {
	fold := func(upperHalf, from, to string) {
		upper, sum := t.newVector(), t.newVector()
		t.emit("%s %v, %v", upperHalf, lower(from, v), lower(to, upper))
		t.emit("VADDP%s %v, %v, %v", t.suffix, lower(to, upper), lower(to, v), lower(to, sum))
		v = sum
	}
	if t.wide {
		fold("VEXTRACTF64X4 $1,", "Z", "Y")
		fold("VEXTRACTF32X4 $1,", "Y", "X")
	} else {
		fold("VEXTRACTF128 $1,", "Y", "X")
	}
	fold("VPERMILPD $1,", "X", "X")
	if t.elementBytes == 4 {
		fold("VMOVSHDUP", "X", "X")
	}
	return v
}
