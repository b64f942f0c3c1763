/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One block of SHA-256, or two at once, with the SHA extensions.
 * The kernel's own routine wants a state and a padded block in memory; here a
 * block is put together in registers, so no copy of the key is left to wipe.
 */
#include <linux/linkage.h>

#include "sha256_constants.h"

#define KEY		%rdi
#define TAIL0		%rsi
#define TAIL1		%rdx
#define TAIL2		%rcx
#define TAIL_SIZE	%r8
#define DIGEST		%r9
#define OTHER_TAIL0	%r8
#define OTHER_TAIL1	%r9

#define HEADER_BITS	(8 * (32 + 18))

#define WK		%xmm0	/* sha256rnds2 reads it implicitly */
#define ABEF		%xmm1
#define CDGH		%xmm2
#define W0		%xmm3
#define W1		%xmm4
#define W2		%xmm5
#define W3		%xmm6
#define TMP		%xmm7
#define SWAP		%xmm8
/* The same for the second block. */
#define ABEF2		%xmm9
#define CDGH2		%xmm10
#define V0		%xmm11
#define V1		%xmm12
#define V2		%xmm13
#define V3		%xmm14

/* Rounds \i to \i + 3, on the words in \w. */
.macro rounds i, w, abef, cdgh
.if use_avx
	vpaddd		.Lconstants + 4 * \i(%rip), \w, WK
.else
	movdqa		.Lconstants + 4 * \i(%rip), WK
	paddd		\w, WK
.endif
	sha256rnds2	\abef, \cdgh
	punpckhqdq	WK, WK
	sha256rnds2	\cdgh, \abef
.endm

/* \w0 becomes the words of round \i + 16. */
.macro schedule i, w0, w1, w2, w3
.if \i < 48
	sha256msg1	\w1, \w0
.if use_avx
	vpalignr	$4, \w2, \w3, TMP
.else
	movdqa		\w3, TMP
	palignr		$4, \w2, TMP
.endif
	paddd		TMP, \w0
	sha256msg2	\w3, \w0
.endif
.endm

.macro four_rounds i, w0, w1, w2, w3, abef=ABEF, cdgh=CDGH
	rounds		\i, \w0, \abef, \cdgh
	schedule	\i, \w0, \w1, \w2, \w3
.endm

/* Key and tail, but for the length in the last word; and the initial state. */
.macro begin_block
	movdqa		.Lswap_words(%rip), SWAP
	movdqu		(KEY), W0
	movdqu		16(KEY), W1
	movq		TAIL0, W2
	pinsrq		$1, TAIL1, W2
	movq		TAIL2, W3
	pshufb		SWAP, W0
	pshufb		SWAP, W1
	pshufb		SWAP, W2
	pshufb		SWAP, W3
	movdqa		.Labef(%rip), ABEF
	movdqa		.Lcdgh(%rip), CDGH
.endm

.text
/*
 * u64 xrelay_sha256_ni(const u8 *key, u64 first, u64 second, u64 third,
 *			u32 tail_size, struct keyed_digest *digest);
 *
 * Returns the first eight bytes of the hash. @digest, for all of it, may be NULL.
 */
.set use_avx, 0
SYM_FUNC_START(xrelay_sha256_ni)
	begin_block
	lea		256(, TAIL_SIZE, 8), %eax	/* bits, with the key's */
	pinsrd		$3, %eax, W3
.irp i, 0, 16, 32, 48
	four_rounds	(\i + 0), W0, W1, W2, W3
	four_rounds	(\i + 4), W1, W2, W3, W0
	four_rounds	(\i + 8), W2, W3, W0, W1
	four_rounds	(\i + 12), W3, W0, W1, W2
.endr
	paddd		.Labef(%rip), ABEF
	paddd		.Lcdgh(%rip), CDGH

	movdqa		CDGH, TMP
	punpckhqdq	ABEF, TMP
	pshufb		.Lreverse(%rip), TMP
	movq		TMP, %rax
	test		DIGEST, DIGEST
	jz		.Ldone
	punpcklqdq	ABEF, CDGH
	pshufb		.Lreverse(%rip), CDGH
	movdqu		TMP, (DIGEST)
	movdqu		CDGH, 16(DIGEST)
.Ldone:
	RET
SYM_FUNC_END(xrelay_sha256_ni)

/*
 * struct tag_pair xrelay_sha256_ni_pair(const u8 *key, u64 first, u64 second, u64 third,
 *					 u64 other_first, u64 other_second);
 *
 * The tags of two headers under one key. Each round waits for the one before it,
 * so a second block fits in the gaps, and the first eight rounds read only the key.
 * It needs AVX too, whose three operands save a sixth of the instructions.
 */
.set use_avx, 1
SYM_FUNC_START(xrelay_sha256_ni_pair)
	/* The SHA instructions have no VEX form, and mix freely with it only from this state. */
	vzeroupper
	begin_block
	mov		$HEADER_BITS, %eax
	pinsrd		$3, %eax, W3
	movdqa		W0, V0
	movdqa		W1, V1
	movq		OTHER_TAIL0, V2
	pinsrq		$1, OTHER_TAIL1, V2
	pshufb		SWAP, V2
	movdqa		W3, V3

	four_rounds	0, W0, W1, W2, W3
	schedule	0, V0, V1, V2, V3
	four_rounds	4, W1, W2, W3, W0
	schedule	4, V1, V2, V3, V0
	movdqa		ABEF, ABEF2
	movdqa		CDGH, CDGH2
.irp i, 8, 24, 40, 56
	four_rounds	(\i + 0), W2, W3, W0, W1
	four_rounds	(\i + 0), V2, V3, V0, V1, ABEF2, CDGH2
	four_rounds	(\i + 4), W3, W0, W1, W2
	four_rounds	(\i + 4), V3, V0, V1, V2, ABEF2, CDGH2
.if \i < 56
	four_rounds	(\i + 8), W0, W1, W2, W3
	four_rounds	(\i + 8), V0, V1, V2, V3, ABEF2, CDGH2
	four_rounds	(\i + 12), W1, W2, W3, W0
	four_rounds	(\i + 12), V1, V2, V3, V0, ABEF2, CDGH2
.endif
.endr
	paddd		.Labef(%rip), ABEF
	paddd		.Labef(%rip), ABEF2
	punpckhqdq	ABEF, ABEF2
	pshufb		.Lreverse(%rip), ABEF2
	movq		ABEF2, %rax
	pextrq		$1, ABEF2, %rdx
	RET
SYM_FUNC_END(xrelay_sha256_ni_pair)

.section .rodata
.balign 64
.Lconstants:
	.long	SHA256_ROUND_CONSTANTS
.Labef:
	.long	SHA256_INITIAL_F, SHA256_INITIAL_E, SHA256_INITIAL_B, SHA256_INITIAL_A
.Lcdgh:
	.long	SHA256_INITIAL_H, SHA256_INITIAL_G, SHA256_INITIAL_D, SHA256_INITIAL_C
.Lswap_words:
	.byte	3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12
.Lreverse:
	.byte	15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0
