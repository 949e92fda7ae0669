#include "textflag.h"

// Vector micro-kernels for NEON. R0 counts the entries left. The last few go one
// at a time through scalar loads, which clear the other lanes.

// Encoded by hand, as Go's assembler lacks them: Vd = Vn op Vm on whole registers.
// DOUBLE is the instruction's size bit.
#define VECTOR(opcode, d, n, m) WORD $(opcode | DOUBLE<<22 | (m)<<16 | (n)<<5 | (d))
#define FADD(d, n, m) VECTOR(0x4E20D400, d, n, m)
#define FADDP(d, n, m) VECTOR(0x6E20D400, d, n, m)
#define FMUL(d, n, m) VECTOR(0x6E20DC00, d, n, m)
#define FMLA(d, n, m) VECTOR(0x4E20CC00, d, n, m)
#define FMLS(d, n, m) VECTOR(0x4EA0CC00, d, n, m)

#define CLEAR_SUMS VMOVI $0, V0.B16; VMOVI $0, V1.B16; VMOVI $0, V2.B16; VMOVI $0, V3.B16

#define LOOP(width, WIDE, SINGLE) \
	SUBS $width, R0; BLT rest; \
wide: \
	WIDE; SUBS $width, R0; BGE wide; \
rest: \
	ADDS $width, R0; BEQ done; \
single: \
	SINGLE; SUBS $1, R0; BNE single; \
done:

// R1 walks x and R2 walks y.
#define LOAD_X VLD1.P 64(R1), [V16.B16, V17.B16, V18.B16, V19.B16]
#define DOT_LINE \
	LOAD_X; VLD1.P 64(R2), [V20.B16, V21.B16, V22.B16, V23.B16]; \
	FMLA(0, 16, 20); FMLA(1, 17, 21); FMLA(2, 18, 22); FMLA(3, 19, 23)
#define DOT_ONE(MOVE, size) MOVE size(R1), F16; MOVE size(R2), F20; FMLA(0, 16, 20)
#define ADD_SUMS FADD(0, 0, 1); FADD(2, 2, 3); FADD(0, 0, 2); FADDP(0, 0, 0)
#define AXPY_LINE \
	LOAD_X; VLD1 (R2), [V20.B16, V21.B16, V22.B16, V23.B16]; \
	FMLA(20, 16, 4); FMLA(21, 17, 4); FMLA(22, 18, 4); FMLA(23, 19, 4); \
	VST1.P [V20.B16, V21.B16, V22.B16, V23.B16], 64(R2)
#define AXPY_ONE(LOAD, MOVE, size) MOVE size(R1), F16; LOAD (R2), F20; FMLA(20, 16, 4); MOVE F20, size(R2)

#define DOUBLE 0

TEXT ·dot32(SB), NOSPLIT, $0-52
	MOVD  x_base+0(FP), R1
	MOVD  x_len+8(FP), R0
	MOVD  y_base+24(FP), R2
	CLEAR_SUMS
	LOOP(16, DOT_LINE, DOT_ONE(FMOVS.P, 4))
	ADD_SUMS
	FADDP(0, 0, 0)
	FMOVS F0, ret+48(FP)
	RET

TEXT ·axpy32(SB), NOSPLIT, $0-56
	FMOVS alpha+0(FP), F4
	VDUP  V4.S[0], V4.S4
	MOVD  x_base+8(FP), R1
	MOVD  x_len+16(FP), R0
	MOVD  y_base+32(FP), R2
	LOOP(16, AXPY_LINE, AXPY_ONE(FMOVS, FMOVS.P, 4))
	RET

#undef DOUBLE
#define DOUBLE 1

TEXT ·dot64(SB), NOSPLIT, $0-56
	MOVD  x_base+0(FP), R1
	MOVD  x_len+8(FP), R0
	MOVD  y_base+24(FP), R2
	CLEAR_SUMS
	LOOP(8, DOT_LINE, DOT_ONE(FMOVD.P, 8))
	ADD_SUMS
	FMOVD F0, ret+48(FP)
	RET

TEXT ·axpy64(SB), NOSPLIT, $0-56
	FMOVD alpha+0(FP), F4
	VDUP  V4.D[0], V4.D2
	MOVD  x_base+8(FP), R1
	MOVD  x_len+16(FP), R0
	MOVD  y_base+32(FP), R2
	LOOP(8, AXPY_LINE, AXPY_ONE(FMOVD, FMOVD.P, 8))
	RET

// On four rows: R3 … R6 walk them, V0 … V3 are the sums and V4 … V7 the coefficients.
#define FIND_ROWS ADD R7<<3, R3, R4; ADD R7<<3, R4, R5; ADD R7<<3, R5, R6; CLEAR_SUMS
#define SPREAD_COEFFICIENTS VDUP V4.D[0], V4.D2; VDUP V5.D[0], V5.D2; VDUP V6.D[0], V6.D2; VDUP V7.D[0], V7.D2
#define ROWS(MOVE, size) MOVE size(R3), F16; MOVE size(R4), F17; MOVE size(R5), F18; MOVE size(R6), F19
#define DOTS(MOVE, size) MOVE size(R1), F20; FMLA(0, 16, 20); FMLA(1, 17, 20); FMLA(2, 18, 20); FMLA(3, 19, 20)
#define AXPYS(LOAD, MOVE, size) \
	LOAD (R2), F21; FMLA(21, 16, 4); FMLA(21, 17, 5); FMLA(21, 18, 6); FMLA(21, 19, 7); MOVE F21, size(R2)
#define ADD_LANES FADDP(0, 0, 0); FADDP(1, 1, 1); FADDP(2, 2, 2); FADDP(3, 3, 3)

TEXT ·dot4(SB), NOSPLIT, $0-64
	MOVD  n+0(FP), R0
	MOVD  a+8(FP), R3
	MOVD  stride+16(FP), R7
	MOVD  x+24(FP), R1
	FIND_ROWS
	LOOP(2, ROWS(FMOVQ.P, 16); DOTS(FMOVQ.P, 16), ROWS(FMOVD.P, 8); DOTS(FMOVD.P, 8))
	ADD_LANES
	FMOVD F0, s0+32(FP)
	FMOVD F1, s1+40(FP)
	FMOVD F2, s2+48(FP)
	FMOVD F3, s3+56(FP)
	RET

TEXT ·axpy4(SB), NOSPLIT, $0-64
	MOVD  n+0(FP), R0
	MOVD  a+8(FP), R3
	MOVD  stride+16(FP), R7
	MOVD  y+24(FP), R2
	FMOVD c0+32(FP), F4
	FMOVD c1+40(FP), F5
	FMOVD c2+48(FP), F6
	FMOVD c3+56(FP), F7
	FIND_ROWS
	SPREAD_COEFFICIENTS
	LOOP(2, ROWS(FMOVQ.P, 16); AXPYS(FMOVQ, FMOVQ.P, 16), ROWS(FMOVD.P, 8); AXPYS(FMOVD, FMOVD.P, 8))
	RET

TEXT ·dotAxpy4(SB), NOSPLIT, $0-104
	MOVD  n+0(FP), R0
	MOVD  a+8(FP), R3
	MOVD  stride+16(FP), R7
	MOVD  x+24(FP), R1
	MOVD  y+32(FP), R2
	FMOVD c0+40(FP), F4
	FMOVD c1+48(FP), F5
	FMOVD c2+56(FP), F6
	FMOVD c3+64(FP), F7
	FIND_ROWS
	SPREAD_COEFFICIENTS
	LOOP(2, ROWS(FMOVQ.P, 16); DOTS(FMOVQ.P, 16); AXPYS(FMOVQ, FMOVQ.P, 16), ROWS(FMOVD.P, 8); DOTS(FMOVD.P, 8); AXPYS(FMOVD, FMOVD.P, 8))
	ADD_LANES
	FMOVD F0, s0+72(FP)
	FMOVD F1, s1+80(FP)
	FMOVD F2, s2+88(FP)
	FMOVD F3, s3+96(FP)
	RET

// V0 … V7 carry the upper row of the pair from one rotation to the next. V30 is c
// and V31 is s. R2 walks the upper row and R3 the lower.
#define ROTATE(x, y, out) FMUL(out, y, 31); FMLA(out, x, 30); FMUL(y, y, 30); FMLS(y, x, 31)
#define ROTATE_LINE(x, a, b, c, d) \
	VLD1.P 64(R3), [V16.B16, V17.B16, V18.B16, V19.B16]; \
	ROTATE(x, 16, 20); ROTATE(x+1, 17, 21); ROTATE(x+2, 18, 22); ROTATE(x+3, 19, 23); \
	VMOV V16.B16, a.B16; VMOV V17.B16, b.B16; VMOV V18.B16, c.B16; VMOV V19.B16, d.B16; \
	VST1.P [V20.B16, V21.B16, V22.B16, V23.B16], 64(R2)

TEXT ·rotate64(SB), NOSPLIT, $0-24
	MOVD   n+0(FP), R0
	MOVD   cs+8(FP), R1
	MOVD   strip+16(FP), R2
	MOVD   R2, R3
	VLD1.P 64(R3), [V0.B16, V1.B16, V2.B16, V3.B16]
	VLD1.P 64(R3), [V4.B16, V5.B16, V6.B16, V7.B16]

loop:
	VLD2R.P 16(R1), [V30.D2, V31.D2]
	ROTATE_LINE(0, V0, V1, V2, V3)
	ROTATE_LINE(4, V4, V5, V6, V7)
	SUBS    $1, R0
	BGT     loop

	VST1.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(R2)
	VST1   [V4.B16, V5.B16, V6.B16, V7.B16], (R2)
	RET
