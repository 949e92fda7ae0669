#include "textflag.h"

// With x = k·π/2 + r and |r| ≤ π/4, sin x is sin r, cos r, −sin r or −cos r as k mod 4
// is 0, 1, 2 or 3. The minimax coefficients are fdlibm's.

#define CONSTANT(name, value) \
	DATA name<>+0(SB)/8, value; DATA name<>+8(SB)/8, value; \
	DATA name<>+16(SB)/8, value; DATA name<>+24(SB)/8, value; \
	GLOBL name<>(SB), RODATA|NOPTR, $32

CONSTANT(magnitude, $0x7fffffffffffffff)
CONSTANT(limit, $268435456.0)
CONSTANT(twoOverPi, $0.6366197723675814)
CONSTANT(rounder, $6755399441055744.0) // adding 3·2⁵¹ leaves the nearest integer in the low bits
CONSTANT(halfPi1, $1.5707963267948966)
CONSTANT(halfPi2, $6.123233995736766e-17)
CONSTANT(halfPi3, $-1.4973849048591698e-33)
CONSTANT(sin3, $-1.66666666666666324348e-01)
CONSTANT(sin5, $8.33333333332248946124e-03)
CONSTANT(sin7, $-1.98412698298579493134e-04)
CONSTANT(sin9, $2.75573137070700676789e-06)
CONSTANT(sin11, $-2.50507602534068634195e-08)
CONSTANT(sin13, $1.58969099521155010221e-10)
CONSTANT(cos0, $1.0)
CONSTANT(cos2, $-0.5)
CONSTANT(cos4, $4.16666666666666019037e-02)
CONSTANT(cos6, $-1.38888888888741095749e-03)
CONSTANT(cos8, $2.48015872894767294178e-05)
CONSTANT(cos10, $-2.75573143513906633035e-07)
CONSTANT(cos12, $2.08757232129817482790e-09)
CONSTANT(cos14, $-1.13596475577881948265e-11)

// ANGLE loads x, and sets ok in the lanes where |x| < limit, which NaN fails.
#define ANGLE(offset, x, ok) \
	VMOVUPD offset(SI)(AX*8), x; VADDPD offset(DX)(AX*8), x, x; \
	VANDPD magnitude<>(SB), x, ok; VCMPPD $0x11, limit<>(SB), ok, ok

// REDUCE turns x into r, and sets z = r².
#define REDUCE(x, k, z) \
	VMOVAPD Y14, k; VFMADD231PD twoOverPi<>(SB), x, k; VSUBPD Y14, k, z; \
	VFNMADD231PD halfPi1<>(SB), z, x; VFNMADD231PD halfPi2<>(SB), z, x; VFNMADD231PD halfPi3<>(SB), z, x; \
	VMULPD x, x, z

#define HORNER(sine, cosine, z, s, c) VFMADD213PD sine<>(SB), z, s; VFMADD213PD cosine<>(SB), z, c

#define FIRST_TERMS(z, s, c) \
	VMOVUPD sin13<>(SB), s; VMOVUPD cos14<>(SB), c; \
	HORNER(sin11, cos12, z, s, c); HORNER(sin9, cos10, z, s, c); HORNER(sin7, cos8, z, s, c)

#define LAST_TERMS(r, z, s, c) \
	HORNER(sin5, cos6, z, s, c); HORNER(sin3, cos4, z, s, c); \
	VFMADD213PD cos2<>(SB), z, c; VFMADD213PD cos0<>(SB), z, c; \
	VMULPD r, z, z; VFMADD213PD r, z, s

// STORE chooses the series by bit 0 of k, and the sign by bit 1.
#define STORE(offset, k, z, s, c) \
	VPSLLQ $63, k, z; VBLENDVPD z, c, s, s; \
	VPSRLQ $1, k, k; VPSLLQ $63, k, k; VXORPD k, s, s; \
	VMULPD Y15, s, s; VMOVUPD s, offset(DI)(AX*8)

// Two groups are interleaved, because each is one long chain of dependent steps.
TEXT ·sineVector(SB), NOSPLIT, $0-88
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	VBROADCASTSD alpha+24(FP), Y15
	MOVQ a_base+32(FP), SI
	MOVQ b_base+56(FP), DX
	VMOVUPD rounder<>(SB), Y14
	XORQ AX, AX

pair:
	LEAQ 8(AX), BX; CMPQ BX, CX; JGT single
	ANGLE(0, Y0, Y1); ANGLE(32, Y5, Y6)
	VANDPD Y6, Y1, Y1; VMOVMSKPD Y1, R8; CMPL R8, $15; JNE single
	REDUCE(Y0, Y1, Y2); REDUCE(Y5, Y6, Y7)
	FIRST_TERMS(Y2, Y3, Y4); FIRST_TERMS(Y7, Y8, Y9)
	LAST_TERMS(Y0, Y2, Y3, Y4); LAST_TERMS(Y5, Y7, Y8, Y9)
	STORE(0, Y1, Y2, Y3, Y4); STORE(32, Y6, Y7, Y8, Y9)
	MOVQ BX, AX
	JMP pair

single:
	LEAQ 4(AX), BX; CMPQ BX, CX; JGT done
	ANGLE(0, Y0, Y1)
	VMOVMSKPD Y1, R8; CMPL R8, $15; JNE done
	REDUCE(Y0, Y1, Y2)
	FIRST_TERMS(Y2, Y3, Y4)
	LAST_TERMS(Y0, Y2, Y3, Y4)
	STORE(0, Y1, Y2, Y3, Y4)
	MOVQ BX, AX

done:
	MOVQ AX, ret+80(FP)
	VZEROUPPER
	RET
