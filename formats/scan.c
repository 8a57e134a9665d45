/*
 * A block of text becomes a mask with a bit for each byte, the masks become a list of
 * offsets, and the list becomes records. No step branches on a single record.
 *
 * Only the masks differ between processors: the rest is written once, and inlined
 * into each version.
 */
#include "formats/scan.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define BLOCK ((size_t)64)
#define EVERY_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

_Static_assert(BLOCK <= SPW_PADDING, "the last block is loaded whole");

typedef uint64_t byte_mask_fn(const uint8_t *block, uint8_t byte);
typedef uint64_t space_mask_fn(const uint8_t *block);

/* Clears the bits of the bytes past the text, of which `left` remain. */
SPW_INLINE uint64_t clip(uint64_t mask, size_t left)
{
	return SPW_LIKELY(left >= BLOCK) ? mask : mask & ((UINT64_C(1) << left) - 1);
}

/* Compiles to one instruction where that is defined for zero. */
SPW_INLINE uint32_t lowest_bit(uint64_t mask)
{
	return mask != 0 ? (uint32_t)__builtin_ctzll(mask) : 64;
}

/*
 * Lists the set bits and returns their number. It writes `stride` entries at a time,
 * the last of them rubbish, so that the loop runs equally often for most blocks.
 */
SPW_INLINE size_t list_bits(uint32_t *list, size_t base, uint64_t mask, size_t stride)
{
	size_t count = (size_t)__builtin_popcountll(mask);
	const uint32_t *end = list + count;

	do {
#pragma GCC unroll 16
		for (size_t i = 0; i < stride; i++) {
			list[i] = (uint32_t)base + lowest_bit(mask);
			mask &= mask - 1;
		}
		list += stride;
	} while (list < end);
	return count;
}

SPW_INLINE struct spw_scan split_lines(byte_mask_fn *byte_mask, const uint8_t *text, size_t size,
				       uint8_t delimiter, bool drop_cr, struct spw_record *records)
{
	uint32_t ends[SPW_BATCH + BLOCK];
	size_t count = 0;
	size_t start = 0;

	for (size_t at = 0; at < size && count < SPW_BATCH; at += BLOCK) {
		uint64_t mask = clip(byte_mask(text + at, delimiter), size - at);

		count += list_bits(ends + count, at, mask, 4);
	}
	count = spw_min(count, SPW_BATCH);
	for (size_t i = 0; i < count; i++) {
		size_t end = ends[i];
		/* For an empty line this looks at a delimiter. */
		bool has_cr = drop_cr && text[end - (end > 0)] == '\r';

		records[i] = spw_key_record(text + start, end - start - has_cr);
		start = end + 1;
	}
	return (struct spw_scan){ count, start };
}

SPW_INLINE struct spw_scan split_words(space_mask_fn *space_mask, const uint8_t *text, size_t size,
				       struct spw_record *records)
{
	uint32_t edges[2 * (SPW_BATCH + BLOCK)]; /* a word's start, its end, the next start... */
	uint64_t after_space = 1;
	size_t found = 0;
	size_t at = 0;
	size_t count;

	for (; at < size && found < 2 * (size_t)SPW_BATCH; at += BLOCK) {
		uint64_t spaces = space_mask(text + at);
		uint64_t changes = spaces ^ (spaces << 1 | after_space);

		after_space = spaces >> 63;
		found += list_bits(edges + found, at, clip(changes, size - at), 14);
	}
	count = spw_min(found / 2, SPW_BATCH);
	for (size_t i = 0; i < count; i++)
		records[i] = spw_key_record(text + edges[2 * i], edges[2 * i + 1] - edges[2 * i]);
	return (struct spw_scan){ count, found > 2 * count ? edges[2 * count] : spw_min(at, size) };
}

SPW_INLINE size_t find_space(space_mask_fn *space_mask, const uint8_t *text, size_t size)
{
	for (size_t at = 0; at < size; at += BLOCK) {
		uint64_t spaces = space_mask(text + at);

		if (spaces != 0)
			return spw_min(at + lowest_bit(spaces), size);
	}
	return size;
}

SPW_INLINE size_t count_byte(byte_mask_fn *byte_mask, const uint8_t *text, size_t size,
			     uint8_t byte)
{
	size_t count = 0;

	for (size_t at = 0; at < size; at += BLOCK)
		count += (size_t)__builtin_popcountll(clip(byte_mask(text + at, byte), size - at));
	return count;
}

/* Portable: eight bytes in a word, with each answer in its byte's top bit */

SPW_INLINE uint64_t bytes_below(uint64_t word, uint8_t bound)
{
	return ~(((word & EVERY_BYTE(0x7f)) + EVERY_BYTE(0x80 - bound)) | word);
}

SPW_INLINE uint64_t bytes_equal(uint64_t word, uint8_t byte)
{
	return bytes_below(word ^ EVERY_BYTE(byte), 1);
}

SPW_INLINE uint64_t gather_top_bits(uint64_t word)
{
	return (word & EVERY_BYTE(0x80)) * UINT64_C(0x0002040810204081) >> 56;
}

SPW_INLINE uint64_t portable_byte_mask(const uint8_t *block, uint8_t byte)
{
	uint64_t mask = 0;

	for (size_t at = 0; at < BLOCK; at += 8)
		mask |= gather_top_bits(bytes_equal(spw_load64(block + at), byte)) << at;
	return mask;
}

SPW_INLINE uint64_t portable_space_mask(const uint8_t *block)
{
	uint64_t mask = 0;

	for (size_t at = 0; at < BLOCK; at += 8) {
		uint64_t word = spw_load64(block + at);
		uint64_t controls = bytes_below(word, '\r' + 1) & ~bytes_below(word, '\t');

		mask |= gather_top_bits(controls | bytes_equal(word, ' ')) << at;
	}
	return mask;
}

static struct spw_scan portable_split_lines(const uint8_t *text, size_t size, uint8_t delimiter,
					    bool drop_cr, struct spw_record *records)
{
	return split_lines(portable_byte_mask, text, size, delimiter, drop_cr, records);
}

static struct spw_scan portable_split_words(const uint8_t *text, size_t size,
					    struct spw_record *records)
{
	return split_words(portable_space_mask, text, size, records);
}

static size_t portable_find_space(const uint8_t *text, size_t size)
{
	return find_space(portable_space_mask, text, size);
}

static size_t portable_count_byte(const uint8_t *text, size_t size, uint8_t byte)
{
	return count_byte(portable_byte_mask, text, size, byte);
}

const struct spw_scanner *spw_scanner_portable(void)
{
	static const struct spw_scanner portable = { portable_split_lines, portable_split_words,
						     portable_find_space, portable_count_byte };

	return &portable;
}

#ifdef __x86_64__

#define AVX2 __attribute__((target("avx2,bmi,popcnt")))

AVX2 SPW_INLINE __m256i load_half(const uint8_t *block, size_t half)
{
	return _mm256_loadu_si256((const void *)(block + half * BLOCK / 2));
}

AVX2 SPW_INLINE uint64_t equal_mask(__m256i a, __m256i b)
{
	return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b));
}

AVX2 SPW_INLINE uint64_t avx2_byte_mask(const uint8_t *block, uint8_t byte)
{
	__m256i wanted = _mm256_set1_epi8((char)byte);

	return equal_mask(load_half(block, 0), wanted) | equal_mask(load_half(block, 1), wanted)
								 << 32;
}

/* The six white spaces differ in their low four bits, so each finds itself in a table. */
AVX2 SPW_INLINE uint64_t avx2_space_mask(const uint8_t *block)
{
	__m256i table = _mm256_broadcastsi128_si256(
		_mm_setr_epi8(' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', '\v', '\f', '\r', 0, 0));
	__m256i low = load_half(block, 0);
	__m256i high = load_half(block, 1);

	return equal_mask(low, _mm256_shuffle_epi8(table, low)) |
	       equal_mask(high, _mm256_shuffle_epi8(table, high)) << 32;
}

AVX2 static struct spw_scan avx2_split_lines(const uint8_t *text, size_t size, uint8_t delimiter,
					     bool drop_cr, struct spw_record *records)
{
	return split_lines(avx2_byte_mask, text, size, delimiter, drop_cr, records);
}

AVX2 static struct spw_scan avx2_split_words(const uint8_t *text, size_t size,
					     struct spw_record *records)
{
	return split_words(avx2_space_mask, text, size, records);
}

AVX2 static size_t avx2_find_space(const uint8_t *text, size_t size)
{
	return find_space(avx2_space_mask, text, size);
}

AVX2 static size_t avx2_count_byte(const uint8_t *text, size_t size, uint8_t byte)
{
	return count_byte(avx2_byte_mask, text, size, byte);
}

#endif

const struct spw_scanner *spw_scanner_best(void)
{
#ifdef __x86_64__
	static const struct spw_scanner avx2 = { avx2_split_lines, avx2_split_words,
						 avx2_find_space, avx2_count_byte };

	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
	    __builtin_cpu_supports("popcnt"))
		return &avx2;
#endif
	return spw_scanner_portable();
}
