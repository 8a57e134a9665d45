#include "formats/json/marks.h"

#include "formats/scan/masks.h"

#include <assert.h>

/* The steps that differ between processors. */
struct masks {
	uint64_t (*special)(const uint8_t *block);
	spw_byte_mask_fn *equal;
	spw_byte_mask_fn *at_least; /* for a bound outside ASCII */
	uint64_t (*high)(const uint8_t *block);
	size_t (*first)(uint64_t mask); /* its lowest bit's index, or anything if it has none */
};

/* What the last bytes of one block demand of the first bytes of the next. */
struct demands {
	uint64_t continuations;
	uint8_t last_byte;
};

SPW_INLINE uint64_t bytes_after(struct masks masks, const uint8_t *block, uint8_t previous,
				uint8_t byte)
{
	return masks.equal(block, byte) << 1 | (previous == byte);
}

/*
 * Marks the bytes that break UTF-8. A lead byte must be followed by the right number of
 * continuation bytes. Four lead bytes also restrict the first of those, which rules out overlong
 * forms, surrogates and what lies past Unicode.
 */
SPW_INLINE uint64_t find_faults(struct masks masks, const uint8_t *block, struct demands *demands)
{
	uint64_t of_two = masks.at_least(block, 0xc0);
	uint64_t of_three = masks.at_least(block, 0xe0);
	uint64_t of_four = masks.at_least(block, 0xf0);
	uint64_t from_a0 = masks.at_least(block, 0xa0);
	uint64_t from_90 = masks.at_least(block, 0x90);
	uint64_t expected = of_two << 1 | of_three << 2 | of_four << 3 | demands->continuations;
	uint64_t faults = expected ^ (masks.high(block) & ~of_two);
	uint8_t previous = demands->continuations != 0 ? demands->last_byte : 0;

	faults |= (of_two & ~masks.at_least(block, 0xc2)) | masks.at_least(block, 0xf5);
	faults |= bytes_after(masks, block, previous, 0xe0) & ~from_a0;
	faults |= bytes_after(masks, block, previous, 0xed) & from_a0;
	faults |= bytes_after(masks, block, previous, 0xf0) & ~from_90;
	faults |= bytes_after(masks, block, previous, 0xf4) & from_90;
	demands->continuations = of_two >> 63 | of_three >> 62 | of_four >> 61;
	demands->last_byte = block[SPW_MASK_BLOCK - 1];
	return faults;
}

/* As spw_mask_list(). A block of JSON has a dozen marks or so, and one round mostly takes all. */
SPW_INLINE uint16_t *list_marks(struct masks masks, uint16_t *list, size_t base, uint64_t mask)
{
	enum { ROUND = 16 };
	uint16_t *end = list + __builtin_popcountll(mask);

	while (list < end) {
#pragma GCC unroll 16
		for (size_t i = 0; i < ROUND; i++) {
			list[i] = (uint16_t)(base + masks.first(mask));
			mask &= mask - 1;
			/* The compiler would gather these stores into a vector, which is slower. */
			__asm__("" ::: "memory");
		}
		list += ROUND;
	}
	return end;
}

SPW_INLINE bool mark(struct masks masks, const uint8_t *text, size_t size, uint16_t *marks)
{
	struct demands demands = { 0 };

	assert(size <= SPW_JSON_MARKED_TEXT);
	for (size_t at = 0; at < size; at += SPW_MASK_BLOCK) {
		const uint8_t *block = text + at;

		marks = list_marks(masks, marks, at,
				   spw_mask_clip(masks.special(block), size - at));
		if (SPW_UNLIKELY((masks.high(block) | demands.continuations) != 0) &&
		    spw_mask_clip(find_faults(masks, block, &demands), size - at) != 0)
			return false;
	}
	return true;
}

SPW_INLINE uint64_t portable_special(const uint8_t *block)
{
	uint64_t mask = 0;

	for (size_t at = 0; at < SPW_MASK_BLOCK; at += 8) {
		uint64_t word = spw_load64(block + at);
		uint64_t special = spw_bytes_below(word, ' ') | spw_bytes_equal(word, '"') |
				   spw_bytes_equal(word, '\\');

		mask |= spw_gather_top_bits(special) << at;
	}
	return mask;
}

SPW_INLINE uint64_t portable_at_least(const uint8_t *block, uint8_t bound)
{
	uint64_t mask = 0;

	for (size_t at = 0; at < SPW_MASK_BLOCK; at += 8) {
		uint64_t word = spw_load64(block + at);
		uint64_t lesser = spw_bytes_below(word & SPW_EVERY_BYTE(0x7f), bound & 0x7f);

		mask |= spw_gather_top_bits(word & ~lesser) << at;
	}
	return mask;
}

SPW_INLINE uint64_t portable_high(const uint8_t *block)
{
	return portable_at_least(block, 0x80);
}

SPW_INLINE size_t portable_first(uint64_t mask)
{
	return (size_t)__builtin_ctzll(mask | UINT64_C(1) << 63);
}

bool spw_json_mark_portable(const uint8_t *text, size_t size, uint16_t *marks)
{
	struct masks masks = { portable_special, spw_portable_byte_mask, portable_at_least,
			       portable_high, portable_first };

	return mark(masks, text, size, marks);
}

#ifdef __x86_64__

SPW_AVX2 SPW_INLINE uint64_t top_bits(__m256i bytes)
{
	return (uint32_t)_mm256_movemask_epi8(bytes);
}

SPW_AVX2 SPW_INLINE uint64_t special_half(__m256i bytes)
{
	__m256i quotes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"'));
	__m256i backslashes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'));
	__m256i controls =
		_mm256_cmpeq_epi8(_mm256_min_epu8(bytes, _mm256_set1_epi8(' ' - 1)), bytes);

	return top_bits(_mm256_or_si256(_mm256_or_si256(quotes, backslashes), controls));
}

SPW_AVX2 SPW_INLINE uint64_t avx2_special(const uint8_t *block)
{
	return special_half(spw_load_half(block, 0)) | special_half(spw_load_half(block, 1)) << 32;
}

SPW_AVX2 SPW_INLINE uint64_t avx2_at_least(const uint8_t *block, uint8_t bound)
{
	__m256i least = _mm256_set1_epi8((char)bound);
	__m256i low = spw_load_half(block, 0);
	__m256i high = spw_load_half(block, 1);

	return spw_equal_mask(_mm256_max_epu8(low, least), low) |
	       spw_equal_mask(_mm256_max_epu8(high, least), high) << 32;
}

SPW_AVX2 SPW_INLINE uint64_t avx2_high(const uint8_t *block)
{
	return top_bits(spw_load_half(block, 0)) | top_bits(spw_load_half(block, 1)) << 32;
}

SPW_AVX2 SPW_INLINE size_t avx2_first(uint64_t mask)
{
	return _tzcnt_u64(mask);
}

SPW_AVX2 static bool mark_avx2(const uint8_t *text, size_t size, uint16_t *marks)
{
	struct masks masks = { avx2_special, spw_avx2_byte_mask, avx2_at_least, avx2_high,
			       avx2_first };

	return mark(masks, text, size, marks);
}

#endif

spw_json_mark_fn *spw_json_marker(void)
{
#ifdef __x86_64__
	if (spw_has_avx2())
		return mark_avx2;
#endif
	return spw_json_mark_portable;
}
