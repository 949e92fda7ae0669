#include "textflag.h"

// Matrix-vector micro-kernels on four rows, for AVX2+FMA. AX walks the first row,
// SI walks x and DI walks y. Y0 … Y3 are the sums and Y4 … Y7 the coefficients.
// A step takes four entries through Y registers, or one through X registers,
// whose loads clear the other lanes.

#define ROWS(MOVE, r0, r1, r2, r3) MOVE (AX), r0; MOVE (AX)(R8*1), r1; MOVE (AX)(R8*2), r2; MOVE (AX)(R9*1), r3

#define DOTS(MOVE, x, size) \
	MOVE (SI), x; \
	VFMADD231PD Y8, Y12, Y0; VFMADD231PD Y9, Y12, Y1; VFMADD231PD Y10, Y12, Y2; VFMADD231PD Y11, Y12, Y3; \
	ADDQ $size, SI

#define AXPYS(MOVE, y, size) \
	MOVE (DI), y; \
	VFMADD231PD Y8, Y4, Y13; VFMADD231PD Y9, Y5, Y13; VFMADD231PD Y10, Y6, Y13; VFMADD231PD Y11, Y7, Y13; \
	MOVE y, (DI); \
	ADDQ $size, DI

#define NOTHING(MOVE, register, size)

#define LOOP(WITH_X, WITH_Y) \
	SHLQ $3, R8; LEAQ (R8)(R8*2), R9; \
	VXORPD Y0, Y0, Y0; VXORPD Y1, Y1, Y1; VXORPD Y2, Y2, Y2; VXORPD Y3, Y3, Y3; \
	SUBQ $4, CX; JLT rest; \
	PCALIGN $32; \
four: \
	ROWS(VMOVUPD, Y8, Y9, Y10, Y11); WITH_X(VMOVUPD, Y12, 32); WITH_Y(VMOVUPD, Y13, 32); \
	ADDQ $32, AX; SUBQ $4, CX; JGE four; \
rest: \
	ADDQ $4, CX; JEQ done; \
one: \
	ROWS(VMOVSD, X8, X9, X10, X11); WITH_X(VMOVSD, X12, 8); WITH_Y(VMOVSD, X13, 8); \
	ADDQ $8, AX; DECQ CX; JNE one; \
done:

// Leaves the first two sums in X0 and the others in X2.
#define ADD_LANES \
	VHADDPD Y1, Y0, Y0; VEXTRACTF128 $1, Y0, X1; VADDPD X1, X0, X0; \
	VHADDPD Y3, Y2, Y2; VEXTRACTF128 $1, Y2, X3; VADDPD X3, X2, X2; \
	VZEROUPPER

TEXT ·dot4(SB), NOSPLIT, $0-64
	MOVQ   n+0(FP), CX
	MOVQ   a+8(FP), AX
	MOVQ   stride+16(FP), R8
	MOVQ   x+24(FP), SI
	LOOP(DOTS, NOTHING)
	ADD_LANES
	MOVSD  X0, s0+32(FP)
	MOVHPD X0, s1+40(FP)
	MOVSD  X2, s2+48(FP)
	MOVHPD X2, s3+56(FP)
	RET

TEXT ·axpy4(SB), NOSPLIT, $0-64
	MOVQ         n+0(FP), CX
	MOVQ         a+8(FP), AX
	MOVQ         stride+16(FP), R8
	MOVQ         y+24(FP), DI
	VBROADCASTSD c0+32(FP), Y4
	VBROADCASTSD c1+40(FP), Y5
	VBROADCASTSD c2+48(FP), Y6
	VBROADCASTSD c3+56(FP), Y7
	LOOP(NOTHING, AXPYS)
	VZEROUPPER
	RET

TEXT ·dotAxpy4(SB), NOSPLIT, $0-104
	MOVQ         n+0(FP), CX
	MOVQ         a+8(FP), AX
	MOVQ         stride+16(FP), R8
	MOVQ         x+24(FP), SI
	MOVQ         y+32(FP), DI
	VBROADCASTSD c0+40(FP), Y4
	VBROADCASTSD c1+48(FP), Y5
	VBROADCASTSD c2+56(FP), Y6
	VBROADCASTSD c3+64(FP), Y7
	LOOP(DOTS, AXPYS)
	ADD_LANES
	MOVSD        X0, s0+72(FP)
	MOVHPD       X0, s1+80(FP)
	MOVSD        X2, s2+88(FP)
	MOVHPD       X2, s3+96(FP)
	RET
