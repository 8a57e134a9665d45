/*
 * formats/scan/masks.h - a block of padded text as a mask, with a bit for each byte.
 *
 * Only the making of masks differs between processors. A loop around it is written once,
 * takes that step as an argument, and is inlined into each version.
 */
#ifndef SPW_FORMATS_SCAN_MASKS_H
#define SPW_FORMATS_SCAN_MASKS_H

#include "spill/bytes.h"

#define SPW_MASK_BLOCK ((size_t)64)
#define SPW_EVERY_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

_Static_assert(SPW_MASK_BLOCK <= SPW_PADDING, "the last block is loaded whole");

typedef uint64_t spw_byte_mask_fn(const uint8_t *block, uint8_t byte);

/* Clears the bits of the bytes past the text, of which `left` remain. */
SPW_INLINE uint64_t spw_mask_clip(uint64_t mask, size_t left)
{
	return SPW_LIKELY(left >= SPW_MASK_BLOCK) ? mask : mask & ((UINT64_C(1) << left) - 1);
}

/*
 * Lists `base` plus the index of each set bit, and returns their number. It writes four at
 * a time, the last of them rubbish, so that most blocks of lines take one round.
 */
SPW_INLINE size_t spw_mask_list(uint16_t *list, size_t base, uint64_t mask)
{
	size_t count = (size_t)__builtin_popcountll(mask);

	do {
#pragma GCC unroll 4
		for (size_t i = 0; i < 4; i++) {
			*list++ = (uint16_t)(base +
					     (size_t)__builtin_ctzll(mask | UINT64_C(1) << 63));
			mask &= mask - 1;
		}
	} while (mask != 0);
	return count;
}

/* Portable: eight bytes in a word, with each answer in its byte's top bit */

SPW_INLINE uint64_t spw_bytes_below(uint64_t word, uint8_t bound)
{
	return ~(((word & SPW_EVERY_BYTE(0x7f)) + SPW_EVERY_BYTE(0x80 - bound)) | word);
}

SPW_INLINE uint64_t spw_bytes_equal(uint64_t word, uint8_t byte)
{
	return spw_bytes_below(word ^ SPW_EVERY_BYTE(byte), 1);
}

SPW_INLINE uint64_t spw_gather_top_bits(uint64_t word)
{
	return (word & SPW_EVERY_BYTE(0x80)) * UINT64_C(0x0002040810204081) >> 56;
}

SPW_INLINE uint64_t spw_portable_byte_mask(const uint8_t *block, uint8_t byte)
{
	uint64_t mask = 0;

	for (size_t at = 0; at < SPW_MASK_BLOCK; at += 8)
		mask |= spw_gather_top_bits(spw_bytes_equal(spw_load64(block + at), byte)) << at;
	return mask;
}

#ifdef __x86_64__

#include <immintrin.h>

#define SPW_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

static inline bool spw_has_avx2(void)
{
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
	       __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
}

SPW_AVX2 SPW_INLINE __m256i spw_load_half(const uint8_t *block, size_t half)
{
	return _mm256_loadu_si256((const void *)(block + half * SPW_MASK_BLOCK / 2));
}

SPW_AVX2 SPW_INLINE uint64_t spw_equal_mask(__m256i a, __m256i b)
{
	return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b));
}

SPW_AVX2 SPW_INLINE uint64_t spw_avx2_byte_mask(const uint8_t *block, uint8_t byte)
{
	__m256i wanted = _mm256_set1_epi8((char)byte);
	uint64_t low = spw_equal_mask(spw_load_half(block, 0), wanted);

	return low | spw_equal_mask(spw_load_half(block, 1), wanted) << 32;
}

#endif

#endif
