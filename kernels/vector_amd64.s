#include "textflag.h"

// Vector micro-kernels for AVX2+FMA. In DOT and AXPY, SI and DI walk x and y,
// and CX counts the bytes left.

// The sum is left spread over the lanes of X0.
#define DOT(FMA, ADD, LOAD1, size) \
	VXORPS Y0, Y0, Y0; VXORPS Y1, Y1, Y1; VXORPS Y2, Y2, Y2; VXORPS Y3, Y3, Y3; \
wide: \
	CMPQ CX, $128; JLT narrow; \
	VMOVUPS (SI), Y4; FMA (DI), Y4, Y0; \
	VMOVUPS 32(SI), Y5; FMA 32(DI), Y5, Y1; \
	VMOVUPS 64(SI), Y6; FMA 64(DI), Y6, Y2; \
	VMOVUPS 96(SI), Y7; FMA 96(DI), Y7, Y3; \
	ADDQ $128, SI; ADDQ $128, DI; SUBQ $128, CX; JMP wide; \
narrow: \
	CMPQ CX, $32; JLT single; \
	VMOVUPS (SI), Y4; FMA (DI), Y4, Y0; \
	ADDQ $32, SI; ADDQ $32, DI; SUBQ $32, CX; JMP narrow; \
single: \
	TESTQ CX, CX; JEQ done; \
	LOAD1 (SI), X4; LOAD1 (DI), X5; FMA Y5, Y4, Y1; \
	ADDQ $size, SI; ADDQ $size, DI; SUBQ $size, CX; JMP single; \
done: \
	ADD Y2, Y0, Y0; ADD Y3, Y1, Y1; ADD Y1, Y0, Y0; \
	VEXTRACTF128 $1, Y0, X1; ADD X1, X0, X0

#define AXPY_AT(FMA, offset, t) VMOVUPS offset(DI), t; FMA offset(SI), Y0, t; VMOVUPS t, offset(DI)

#define AXPY(FMA, FMA1, LOAD1, size) \
wide: \
	CMPQ CX, $128; JLT narrow; \
	AXPY_AT(FMA, 0, Y1); AXPY_AT(FMA, 32, Y2); AXPY_AT(FMA, 64, Y3); AXPY_AT(FMA, 96, Y4); \
	ADDQ $128, SI; ADDQ $128, DI; SUBQ $128, CX; JMP wide; \
narrow: \
	CMPQ CX, $32; JLT single; \
	AXPY_AT(FMA, 0, Y1); \
	ADDQ $32, SI; ADDQ $32, DI; SUBQ $32, CX; JMP narrow; \
single: \
	TESTQ CX, CX; JEQ done; \
	LOAD1 (DI), X1; FMA1 (SI), X0, X1; LOAD1 X1, (DI); \
	ADDQ $size, SI; ADDQ $size, DI; SUBQ $size, CX; JMP single; \
done: \
	VZEROUPPER

TEXT ·dot64(SB), NOSPLIT, $0-56
	MOVQ x_base+0(FP), SI
	MOVQ x_len+8(FP), CX
	MOVQ y_base+24(FP), DI
	SHLQ $3, CX
	DOT(VFMADD231PD, VADDPD, VMOVSD, 8)
	VHADDPD X0, X0, X0
	VZEROUPPER
	MOVSD X0, ret+48(FP)
	RET

TEXT ·dot32(SB), NOSPLIT, $0-52
	MOVQ x_base+0(FP), SI
	MOVQ x_len+8(FP), CX
	MOVQ y_base+24(FP), DI
	SHLQ $2, CX
	DOT(VFMADD231PS, VADDPS, VMOVSS, 4)
	VHADDPS X0, X0, X0
	VHADDPS X0, X0, X0
	VZEROUPPER
	MOVSS X0, ret+48(FP)
	RET

TEXT ·axpy64(SB), NOSPLIT, $0-56
	VBROADCASTSD alpha+0(FP), Y0
	MOVQ x_base+8(FP), SI
	MOVQ x_len+16(FP), CX
	MOVQ y_base+32(FP), DI
	SHLQ $3, CX
	AXPY(VFMADD231PD, VFMADD231SD, VMOVSD, 8)
	RET

TEXT ·axpy32(SB), NOSPLIT, $0-56
	VBROADCASTSS alpha+0(FP), Y0
	MOVQ x_base+8(FP), SI
	MOVQ x_len+16(FP), CX
	MOVQ y_base+32(FP), DI
	SHLQ $2, CX
	AXPY(VFMADD231PS, VFMADD231SS, VMOVSS, 4)
	RET

// R8 and R10 are 1 and 3 source strides; R9 and R11 the same for the destination.
#define STRIDES(shift) SHLQ $shift, R8; SHLQ $shift, R9; LEAQ (R8)(R8*2), R10; LEAQ (R9)(R9*2), R11

#define TWO_COLUMNS(offset, first, second) \
	VMOVUPD offset(SI), X0; VINSERTF128 $1, offset(SI)(R8*2), Y0, Y0; \
	VMOVUPD offset(SI)(R8*1), X1; VINSERTF128 $1, offset(SI)(R10*1), Y1, Y1; \
	VUNPCKLPD Y1, Y0, Y2; VMOVUPD Y2, first; \
	VUNPCKHPD Y1, Y0, Y3; VMOVUPD Y3, second

TEXT ·transpose64(SB), NOSPLIT, $0-40
	MOVQ n+0(FP), CX
	MOVQ src+8(FP), SI
	MOVQ srcStride+16(FP), R8
	MOVQ dst+24(FP), DI
	MOVQ dstStride+32(FP), R9
	STRIDES(3)

loop:
	TWO_COLUMNS(0, (DI), (DI)(R9*1))
	TWO_COLUMNS(16, (DI)(R9*2), (DI)(R11*1))
	ADDQ $32, SI
	LEAQ (DI)(R9*4), DI
	SUBQ $4, CX
	JGT  loop
	VZEROUPPER
	RET

TEXT ·transpose32(SB), NOSPLIT, $0-40
	MOVQ n+0(FP), CX
	MOVQ src+8(FP), SI
	MOVQ srcStride+16(FP), R8
	MOVQ dst+24(FP), DI
	MOVQ dstStride+32(FP), R9
	STRIDES(2)

loop:
	VMOVUPS   (SI), X0
	VMOVUPS   (SI)(R8*1), X1
	VMOVUPS   (SI)(R8*2), X2
	VMOVUPS   (SI)(R10*1), X3
	VUNPCKLPS X1, X0, X4
	VUNPCKHPS X1, X0, X5
	VUNPCKLPS X3, X2, X6
	VUNPCKHPS X3, X2, X7
	VUNPCKLPD X6, X4, X0
	VUNPCKHPD X6, X4, X1
	VUNPCKLPD X7, X5, X2
	VUNPCKHPD X7, X5, X3
	VMOVUPS   X0, (DI)
	VMOVUPS   X1, (DI)(R9*1)
	VMOVUPS   X2, (DI)(R9*2)
	VMOVUPS   X3, (DI)(R11*1)
	ADDQ      $16, SI
	LEAQ      (DI)(R9*4), DI
	SUBQ      $4, CX
	JGT       loop
	RET

// Y0 … Y3 carry the upper row of the pair from one rotation to the next.
// Y4 is c and Y5 is s.
#define ROTATE(offset, x) \
	VMOVUPD (128+offset)(DI), Y6; \
	VMULPD Y5, Y6, Y7; \
	VMULPD Y4, Y6, Y6; \
	VFMADD231PD Y4, x, Y7; \
	VFNMADD213PD Y6, Y5, x; \
	VMOVUPD Y7, offset(DI)

TEXT ·rotate64(SB), NOSPLIT, $0-24
	MOVQ    n+0(FP), CX
	MOVQ    cs+8(FP), SI
	MOVQ    strip+16(FP), DI
	VMOVUPD (DI), Y0
	VMOVUPD 32(DI), Y1
	VMOVUPD 64(DI), Y2
	VMOVUPD 96(DI), Y3

loop:
	VBROADCASTSD (SI), Y4
	VBROADCASTSD 8(SI), Y5
	ROTATE(0, Y0)
	ROTATE(32, Y1)
	ROTATE(64, Y2)
	ROTATE(96, Y3)
	ADDQ $16, SI
	ADDQ $128, DI
	DECQ CX
	JGT  loop

	VMOVUPD Y0, (DI)
	VMOVUPD Y1, 32(DI)
	VMOVUPD Y2, 64(DI)
	VMOVUPD Y3, 96(DI)
	VZEROUPPER
	RET
