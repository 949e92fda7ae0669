#include "textflag.h"

// The GEMM micro-kernel for NEON. A tile lives in V8 … V31, four registers a row;
// a line of B is V0 … V3, and entries of A pass through V4 … V7.

// Go's assembler has no by-element forms, so these two are encoded by hand:
// FMLA Vd, Vn, Vm[0] and FMUL Vd, Vn, Vm[0]. DOUBLE is the instruction's size bit.
#define FMLA(d, n, m) WORD $(0x4F801000 | DOUBLE<<22 | (m)<<16 | (n)<<5 | (d))
#define FMUL(d, n, m) WORD $(0x4F809000 | DOUBLE<<22 | (m)<<16 | (n)<<5 | (d))

// Adds V0 … V3 times lane 0 of Vm to the row that starts at Vd.
#define ROW_FMA(d, m) FMLA(d, 0, m); FMLA(d+1, 1, m); FMLA(d+2, 2, m); FMLA(d+3, 3, m)
#define ROW_MUL(d, m) FMUL(d, d, m); FMUL(d+1, d+1, m); FMUL(d+2, d+2, m); FMUL(d+3, d+3, m)

#define EACH_ROW(DO) \
	DO(8, V8, V9, V10, V11); DO(12, V12, V13, V14, V15); DO(16, V16, V17, V18, V19); \
	DO(20, V20, V21, V22, V23); DO(24, V24, V25, V26, V27); DO(28, V28, V29, V30, V31)

#define START_ROW(d, w, x, y, z) \
	VMOVI $0, w.B16; VMOVI $0, x.B16; VMOVI $0, y.B16; VMOVI $0, z.B16; \
	PRFM (R7), PLDL1KEEP; ADD R6, R7
#define SCALE_ROW(d, w, x, y, z) ROW_MUL(d, 4)
#define STORE_ROW(d, w, x, y, z) VST1 [w.B16, x.B16, y.B16, z.B16], (R5); ADD R6, R5
#define UPDATE_ROW(d, w, x, y, z) VLD1 (R5), [V0.B16, V1.B16, V2.B16, V3.B16]; ROW_FMA(d, 5); STORE_ROW(d, w, x, y, z)

// R2 and R8 … R11 are 1 … 5 row strides of A.
#define ACCUMULATE(LOAD, shift) \
	LSL $shift, R2; LSL $shift, R3; LSL $shift, R6; \
	ADD R2, R2, R8; ADD R2, R8, R9; ADD R2, R9, R10; ADD R2, R10, R11; \
	MOVD R5, R7; \
	EACH_ROW(START_ROW); \
step: \
	VLD1.P 64(R4), [V0.B16, V1.B16, V2.B16, V3.B16]; \
	LOAD (R1), F4; LOAD (R1)(R2), F5; LOAD (R1)(R8), F6; LOAD (R1)(R9), F7; \
	ROW_FMA(8, 4); ROW_FMA(12, 5); \
	LOAD (R1)(R10), F4; LOAD (R1)(R11), F5; \
	ROW_FMA(16, 6); ROW_FMA(20, 7); ROW_FMA(24, 4); ROW_FMA(28, 5); \
	ADD R3, R1; \
	SUBS $1, R0; \
	BNE step

// F4 is alpha and F5 is beta; the flags hold beta compared with zero.
#define WRITE_BACK \
	EACH_ROW(SCALE_ROW); \
	BEQ overwrite; \
	EACH_ROW(UPDATE_ROW); \
	RET; \
overwrite: \
	EACH_ROW(STORE_ROW); \
	RET

#define DOUBLE 1

TEXT ·tile64(SB), NOSPLIT, $0-80
	MOVD  k+0(FP), R0
	MOVD  a+8(FP), R1
	MOVD  aRowStride+16(FP), R2
	MOVD  aColStride+24(FP), R3
	MOVD  b+32(FP), R4
	MOVD  c+40(FP), R5
	MOVD  cStride+48(FP), R6
	ACCUMULATE(FMOVD, 3)
	FMOVD alpha+56(FP), F4
	FMOVD beta+64(FP), F5
	FCMPD $(0.0), F5
	WRITE_BACK

#undef DOUBLE
#define DOUBLE 0

TEXT ·tile32(SB), NOSPLIT, $0-72
	MOVD  k+0(FP), R0
	MOVD  a+8(FP), R1
	MOVD  aRowStride+16(FP), R2
	MOVD  aColStride+24(FP), R3
	MOVD  b+32(FP), R4
	MOVD  c+40(FP), R5
	MOVD  cStride+48(FP), R6
	ACCUMULATE(FMOVS, 2)
	FMOVS alpha+56(FP), F4
	FMOVS beta+60(FP), F5
	FCMPS $(0.0), F5
	WRITE_BACK
