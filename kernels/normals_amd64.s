#include "go_asm.h"
#include "textflag.h"

// The normals micro-kernel for AVX2+FMA. It passes over out three times, in units
// of four Philox blocks: as four vectors of words, then with radii in place of the
// first and third, then as sixteen normals. A word is the low half of a 64-bit
// lane, whose high half is arbitrary. AX points to the constants.

// One round on (a, b, c, d) leaves the new words in (b, c, d, a). Y8 and Y9 are the key.
#define HALF_ROUND(product, word, key) VPSHUFD $0xF5, product, Y10; VPXOR key, word, word; VPXOR Y10, word, word
#define ROUND(a, b, c, d) VPMULUDQ Y11, a, a; VPMULUDQ Y12, c, c; HALF_ROUND(c, b, Y8); HALF_ROUND(a, d, Y9)
#define ROUNDS(a, b, c, d, e, f, g, h) \
	ROUND(a, b, c, d); ROUND(e, f, g, h); \
	VPADDD normalTable_keySteps(AX), Y8, Y8; VPADDD (normalTable_keySteps+32)(AX), Y9, Y9
#define TWO_ROUNDS ROUNDS(Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7); ROUNDS(Y1, Y2, Y3, Y0, Y5, Y6, Y7, Y4)
#define FOUR_ROUNDS TWO_ROUNDS; ROUNDS(Y2, Y3, Y0, Y1, Y6, Y7, Y4, Y5); ROUNDS(Y3, Y0, Y1, Y2, Y7, Y4, Y5, Y6)
#define STORE_WORDS(at, a, b, c, d) VMOVDQU a, at(DI); VMOVDQU b, (at+32)(DI); VMOVDQU c, (at+64)(DI); VMOVDQU d, (at+96)(DI)

// x ← (x + ½)/2³², exactly.
#define UNIFORM(x) VPBLENDD $0xAA, normalTable_wordBase(AX), x, x; VSUBPD normalTable_wordOrigin(AX), x, x

// p ← the series at square, by Horner's rule.
#define TERM(series, i, square, p) VFMADD213PD (series+32*i)(AX), square, p
#define LAST_TERMS(series, square, p) \
	TERM(series, 7, square, p); TERM(series, 6, square, p); TERM(series, 5, square, p); TERM(series, 4, square, p); \
	TERM(series, 3, square, p); TERM(series, 2, square, p); TERM(series, 1, square, p); TERM(series, 0, square, p)

// Stores the normals of one pair of words. The angle is Y1 quarter turns plus Y0,
// |Y0| ≤ π/4; the low bits of Y1 exchange the sine and cosine and give their signs.
#define PAIRS(at, radius, word) \
	UNIFORM(word); \
	VMULPD normalTable_quarterTurns(AX), word, Y0; \
	VADDPD normalTable_rounder(AX), Y0, Y1; \
	VSUBPD normalTable_rounder(AX), Y1, Y2; \
	VSUBPD Y2, Y0, Y0; \
	VMULPD normalTable_quarterTurn(AX), Y0, Y0; \
	VMULPD Y0, Y0, Y2; \
	VMOVUPD (normalTable_sin+32*8)(AX), Y3; LAST_TERMS(normalTable_sin, Y2, Y3); VMULPD Y0, Y3, Y3; \
	VMOVUPD (normalTable_cos+32*8)(AX), Y4; LAST_TERMS(normalTable_cos, Y2, Y4); \
	VPSLLQ $63, Y1, Y5; \
	VPSLLQ $62, Y1, Y6; VANDPD normalTable_sign(AX), Y6, Y6; VXORPD radius, Y6, Y6; \
	VBLENDVPD Y5, Y3, Y4, Y0; VXORPD Y5, Y6, Y7; VMULPD Y7, Y0, Y0; \
	VBLENDVPD Y5, Y4, Y3, Y1; VMULPD Y6, Y1, Y1; \
	VUNPCKLPD Y1, Y0, Y2; VMOVUPD X2, at(DI); VEXTRACTF128 $1, Y2, (at+64)(DI); \
	VUNPCKHPD Y1, Y0, Y3; VMOVUPD X3, (at+32)(DI); VEXTRACTF128 $1, Y3, (at+96)(DI)

TEXT ·normalsFromTable(SB), NOSPLIT, $0-64
	MOVQ         table+56(FP), AX
	MOVQ         out_base+0(FP), SI
	MOVQ         out_len+8(FP), CX
	LEAQ         (SI)(CX*8), CX
	VMOVDQU      normalTable_multipliers(AX), Y11
	VMOVDQU      (normalTable_multipliers+32)(AX), Y12
	VBROADCASTSS firstBlock+44(FP), Y13
	VPADDD       normalTable_blockOffsets(AX), Y13, Y13
	VBROADCASTSD s_Seed+24(FP), Y14
	MOVQ         SI, DI

words:
	VMOVDQA      Y13, Y0
	VPADDD       normalTable_four(AX), Y0, Y4
	VPADDD       normalTable_four(AX), Y4, Y13
	VBROADCASTSS row+40(FP), Y1
	VBROADCASTSS s_Trial+32(FP), Y2
	VBROADCASTSS s_Role+36(FP), Y3
	VMOVDQA      Y1, Y5
	VMOVDQA      Y2, Y6
	VMOVDQA      Y3, Y7
	VMOVDQA      Y14, Y8
	VPSRLQ       $32, Y14, Y9
	FOUR_ROUNDS
	FOUR_ROUNDS
	TWO_ROUNDS
	STORE_WORDS(0, Y2, Y3, Y0, Y1)
	STORE_WORDS(128, Y6, Y7, Y4, Y5)
	ADDQ         $256, DI
	CMPQ         DI, CX
	JNE          words

	VBROADCASTSD scale+48(FP), Y8
	VMOVUPD      normalTable_one(AX), Y9
	MOVQ         SI, DI

	// With u = 2ᵏ·m and m within √2 of 1, ln u = k·ln 2 + ln((1+x)/(1−x)) at x = (m−1)/(m+1).
radii:
	VMOVDQU     (DI), Y0
	UNIFORM(Y0)
	VPSUBQ      normalTable_rootHalf(AX), Y0, Y1
	VPAND       normalTable_exponentField(AX), Y1, Y1
	VPSUBQ      Y1, Y0, Y0                          // m
	VPADDQ      Y9, Y1, Y1
	VPSRLQ      $52, Y1, Y1
	VPOR        normalTable_rounder(AX), Y1, Y1
	VSUBPD      normalTable_exponentSum(AX), Y1, Y1 // k
	VADDPD      Y9, Y0, Y2
	VSUBPD      Y9, Y0, Y0
	VDIVPD      Y2, Y0, Y0                          // x
	VMULPD      Y0, Y0, Y2
	VMOVUPD     (normalTable_log+32*10)(AX), Y3
	TERM(normalTable_log, 9, Y2, Y3)
	TERM(normalTable_log, 8, Y2, Y3)
	LAST_TERMS(normalTable_log, Y2, Y3)
	VMULPD      normalTable_minusTwoLn2(AX), Y1, Y1
	VFMADD231PD Y3, Y0, Y1
	VSQRTPD     Y1, Y1
	VMULPD      Y8, Y1, Y1
	VMOVUPD     Y1, (DI)
	ADDQ        $64, DI
	CMPQ        DI, CX
	JNE         radii

	MOVQ SI, DI

angles:
	VMOVUPD (DI), Y8
	VMOVUPD 32(DI), Y9
	VMOVUPD 64(DI), Y10
	VMOVUPD 96(DI), Y11
	PAIRS(0, Y8, Y9)
	PAIRS(16, Y10, Y11)
	ADDQ    $128, DI
	CMPQ    DI, CX
	JNE     angles
	VZEROUPPER
	RET
