#include "textflag.h"

// The GEMM and substitution micro-kernels for AVX2+FMA. A tile lives in Y4 … Y15,
// two registers a row. The macros take their instructions from SPLAT, FMA, FNMA
// and MUL, and the element size from SHIFT, which are defined for each precision.

#define EACH_ROW(DO) DO(Y4, Y5); DO(Y6, Y7); DO(Y8, Y9); DO(Y10, Y11); DO(Y12, Y13); DO(Y14, Y15)

#define ROW_FMA(address, t, lo, hi) SPLAT address, t; FMA Y0, t, lo; FMA Y1, t, hi

// One column of A times one line of B. R8, R10 and R11 are 1, 3 and 5 row strides.
#define STEP(offset) \
	VMOVUPS offset(BX), Y0; \
	VMOVUPS (offset+32)(BX), Y1; \
	ROW_FMA((AX), Y2, Y4, Y5); \
	ROW_FMA((AX)(R8*1), Y3, Y6, Y7); \
	ROW_FMA((AX)(R8*2), Y2, Y8, Y9); \
	ROW_FMA((AX)(R10*1), Y3, Y10, Y11); \
	ROW_FMA((AX)(R8*4), Y2, Y12, Y13); \
	ROW_FMA((AX)(R11*1), Y3, Y14, Y15); \
	ADDQ R9, AX

#define START_ROW(lo, hi) VXORPS lo, lo, lo; VXORPS hi, hi, hi; PREFETCHT0 (SI); PREFETCHT0 63(SI); ADDQ DX, SI
#define SCALE_ROW(lo, hi) MUL Y0, lo, lo; MUL Y0, hi, hi
#define STORE_ROW(lo, hi) VMOVUPS lo, (DI); VMOVUPS hi, 32(DI); ADDQ DX, DI
#define UPDATE_ROW(lo, hi) FMA (DI), Y1, lo; FMA 32(DI), Y1, hi; STORE_ROW(lo, hi)

#define ACCUMULATE \
	SHLQ $SHIFT, R8; \
	SHLQ $SHIFT, R9; \
	SHLQ $SHIFT, DX; \
	LEAQ (R8)(R8*2), R10; \
	LEAQ (R8)(R8*4), R11; \
	MOVQ DI, SI; \
	EACH_ROW(START_ROW); \
	SUBQ $4, CX; \
	JLT  rest; \
	PCALIGN $32; \
four: \
	STEP(0); \
	PREFETCHT1 (R12); \
	STEP(64); \
	ADDQ $64, R12; \
	STEP(128); \
	STEP(192); \
	ADDQ $256, BX; \
	SUBQ $4, CX; \
	JGE  four; \
rest: \
	ADDQ $4, CX; \
	JEQ  summed; \
one: \
	STEP(0); \
	ADDQ $64, BX; \
	DECQ CX; \
	JNE  one; \
summed:

// Y0 is alpha and Y1 is beta; AX is zero when beta is.
#define WRITE_BACK \
	EACH_ROW(SCALE_ROW); \
	TESTQ AX, AX; \
	JEQ  overwrite; \
	EACH_ROW(UPDATE_ROW); \
	VZEROUPPER; \
	RET; \
overwrite: \
	EACH_ROW(STORE_ROW); \
	VZEROUPPER; \
	RET

#define LOAD_ROW(lo, hi) VMOVUPS (SI), lo; VMOVUPS 32(SI), hi; ADDQ DX, SI
#define PIVOT(p, lo, hi) SPLAT ((7*p)<<SHIFT)(AX), Y0; SCALE_ROW(lo, hi)
#define ELIMINATE(p, i, xlo, xhi, lo, hi) SPLAT ((6*p+i)<<SHIFT)(AX), Y0; FNMA xlo, Y0, lo; FNMA xhi, Y0, hi

#define SUBSTITUTE \
	MOVQ DI, SI; \
	MOVQ $64, DX; \
	EACH_ROW(LOAD_ROW); \
	PIVOT(0, Y4, Y5); \
	ELIMINATE(0, 1, Y4, Y5, Y6, Y7); \
	ELIMINATE(0, 2, Y4, Y5, Y8, Y9); \
	ELIMINATE(0, 3, Y4, Y5, Y10, Y11); \
	ELIMINATE(0, 4, Y4, Y5, Y12, Y13); \
	ELIMINATE(0, 5, Y4, Y5, Y14, Y15); \
	PIVOT(1, Y6, Y7); \
	ELIMINATE(1, 2, Y6, Y7, Y8, Y9); \
	ELIMINATE(1, 3, Y6, Y7, Y10, Y11); \
	ELIMINATE(1, 4, Y6, Y7, Y12, Y13); \
	ELIMINATE(1, 5, Y6, Y7, Y14, Y15); \
	PIVOT(2, Y8, Y9); \
	ELIMINATE(2, 3, Y8, Y9, Y10, Y11); \
	ELIMINATE(2, 4, Y8, Y9, Y12, Y13); \
	ELIMINATE(2, 5, Y8, Y9, Y14, Y15); \
	PIVOT(3, Y10, Y11); \
	ELIMINATE(3, 4, Y10, Y11, Y12, Y13); \
	ELIMINATE(3, 5, Y10, Y11, Y14, Y15); \
	PIVOT(4, Y12, Y13); \
	ELIMINATE(4, 5, Y12, Y13, Y14, Y15); \
	PIVOT(5, Y14, Y15); \
	EACH_ROW(STORE_ROW); \
	VZEROUPPER; \
	RET

#define SPLAT VBROADCASTSD
#define FMA VFMADD231PD
#define FNMA VFNMADD231PD
#define MUL VMULPD
#define SHIFT 3

TEXT ·tile64(SB), NOSPLIT, $0-80
	MOVQ k+0(FP), CX
	MOVQ a+8(FP), AX
	MOVQ aRowStride+16(FP), R8
	MOVQ aColStride+24(FP), R9
	MOVQ b+32(FP), BX
	MOVQ c+40(FP), DI
	MOVQ cStride+48(FP), DX
	MOVQ next+72(FP), R12
	ACCUMULATE
	VBROADCASTSD alpha+56(FP), Y0
	VBROADCASTSD beta+64(FP), Y1
	MOVQ beta+64(FP), AX
	SHLQ $1, AX // drop the sign
	WRITE_BACK

TEXT ·substitute64(SB), NOSPLIT, $0-16
	MOVQ l+0(FP), AX
	MOVQ b+8(FP), DI
	SUBSTITUTE

#undef SPLAT
#undef FMA
#undef FNMA
#undef MUL
#undef SHIFT
#define SPLAT VBROADCASTSS
#define FMA VFMADD231PS
#define FNMA VFNMADD231PS
#define MUL VMULPS
#define SHIFT 2

TEXT ·tile32(SB), NOSPLIT, $0-72
	MOVQ k+0(FP), CX
	MOVQ a+8(FP), AX
	MOVQ aRowStride+16(FP), R8
	MOVQ aColStride+24(FP), R9
	MOVQ b+32(FP), BX
	MOVQ c+40(FP), DI
	MOVQ cStride+48(FP), DX
	MOVQ next+64(FP), R12
	ACCUMULATE
	VBROADCASTSS alpha+56(FP), Y0
	VBROADCASTSS beta+60(FP), Y1
	MOVL beta+60(FP), AX
	SHLL $1, AX // drop the sign
	WRITE_BACK

TEXT ·substitute32(SB), NOSPLIT, $0-16
	MOVQ l+0(FP), AX
	MOVQ b+8(FP), DI
	SUBSTITUTE
