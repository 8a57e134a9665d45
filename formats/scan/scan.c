/*
 * A block of text becomes a mask with a bit for each byte, the masks become a list of
 * offsets, and the list becomes records. No step branches on a single record.
 *
 * Only these steps differ between processors: the loops around them are written once,
 * and inlined into each version.
 */
#include "formats/scan/scan.h"

#include "formats/scan/masks.h"

#define REACH ((size_t)INT16_MAX) /* of one split, so that offsets suit 16-bit arithmetic */

typedef uint64_t space_mask_fn(const uint8_t *block);
/* Lists `base` plus the index of each set bit. May write a whole block's worth. */
typedef void list_fn(uint16_t *list, size_t base, uint64_t mask);
/* Makes the record between two offsets. */
typedef void word_fn(struct spw_record *record, const uint8_t *text, const uint16_t *edges);

SPW_INLINE struct spw_scan split_lines(spw_byte_mask_fn *byte_mask, const uint8_t *text,
				       size_t size, uint8_t delimiter, bool drop_cr,
				       struct spw_record *records)
{
	uint16_t ends[SPW_BATCH + SPW_MASK_BLOCK];
	size_t count = 0;
	size_t start = 0;

	size = spw_min(size, REACH);
	for (size_t at = 0; at < size && count < SPW_BATCH; at += SPW_MASK_BLOCK) {
		uint64_t mask = spw_mask_clip(byte_mask(text + at, delimiter), size - at);

		count += spw_mask_list(ends + count, at, mask);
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

SPW_INLINE struct spw_scan split_words(space_mask_fn *space_mask, list_fn *list_bits,
				       word_fn *make_word, const uint8_t *text, size_t size,
				       struct spw_record *records)
{
	uint16_t edges[2 * (size_t)SPW_BATCH +
		       SPW_MASK_BLOCK]; /* a word's start, its end, the next start... */
	uint64_t after_space = 1;
	size_t found = 0;
	size_t at = 0;
	size_t count;

	size = spw_min(size, REACH);
	for (; at < size && found < 2 * (size_t)SPW_BATCH; at += SPW_MASK_BLOCK) {
		uint64_t spaces = space_mask(text + at);
		uint64_t changes = spw_mask_clip(spaces ^ (spaces << 1 | after_space), size - at);

		after_space = spaces >> 63;
		list_bits(edges + found, at, changes);
		found += (size_t)__builtin_popcountll(changes);
	}
	count = spw_min(found / 2, SPW_BATCH);
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		make_word(&records[i], text, &edges[2 * i]);
	return (struct spw_scan){ count, found > 2 * count ? edges[2 * count] : spw_min(at, size) };
}

SPW_INLINE size_t find_space(space_mask_fn *space_mask, const uint8_t *text, size_t size)
{
	for (size_t at = 0; at < size; at += SPW_MASK_BLOCK) {
		uint64_t spaces = space_mask(text + at);

		if (spaces != 0)
			return spw_min(at + (size_t)__builtin_ctzll(spaces), size);
	}
	return size;
}

SPW_INLINE size_t count_byte(spw_byte_mask_fn *byte_mask, const uint8_t *text, size_t size,
			     uint8_t byte)
{
	size_t count = 0;

	for (size_t at = 0; at < size; at += SPW_MASK_BLOCK)
		count += (size_t)__builtin_popcountll(
			spw_mask_clip(byte_mask(text + at, byte), size - at));
	return count;
}

/* Portable */

SPW_INLINE void portable_list_bits(uint16_t *list, size_t base, uint64_t mask)
{
	spw_mask_list(list, base, mask);
}

SPW_INLINE uint64_t portable_space_mask(const uint8_t *block)
{
	uint64_t mask = 0;

	for (size_t at = 0; at < SPW_MASK_BLOCK; at += 8) {
		uint64_t word = spw_load64(block + at);
		uint64_t controls = spw_bytes_below(word, '\r' + 1) & ~spw_bytes_below(word, '\t');

		mask |= spw_gather_top_bits(controls | spw_bytes_equal(word, ' ')) << at;
	}
	return mask;
}

SPW_INLINE void portable_word(struct spw_record *record, const uint8_t *text, const uint16_t *edges)
{
	*record = spw_key_record(text + edges[0], (size_t)edges[1] - edges[0]);
}

static struct spw_scan portable_split_lines(const uint8_t *text, size_t size, uint8_t delimiter,
					    bool drop_cr, struct spw_record *records)
{
	return split_lines(spw_portable_byte_mask, text, size, delimiter, drop_cr, records);
}

static struct spw_scan portable_split_words(const uint8_t *text, size_t size,
					    struct spw_record *records)
{
	return split_words(portable_space_mask, portable_list_bits, portable_word, text, size,
			   records);
}

static size_t portable_find_space(const uint8_t *text, size_t size)
{
	return find_space(portable_space_mask, text, size);
}

static size_t portable_count_byte(const uint8_t *text, size_t size, uint8_t byte)
{
	return count_byte(spw_portable_byte_mask, text, size, byte);
}

const struct spw_scanner *spw_scanner_portable(void)
{
	static const struct spw_scanner portable = { portable_split_lines, portable_split_words,
						     portable_find_space, portable_count_byte };

	return &portable;
}

#ifdef __x86_64__

/* The six white spaces differ in their low four bits, so each finds itself in a table. */
SPW_AVX2 SPW_INLINE uint64_t avx2_space_mask(const uint8_t *block)
{
	__m256i table = _mm256_broadcastsi128_si256(
		_mm_setr_epi8(' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', '\v', '\f', '\r', 0, 0));
	__m256i low = spw_load_half(block, 0);
	__m256i high = spw_load_half(block, 1);

	return spw_equal_mask(low, _mm256_shuffle_epi8(table, low)) |
	       spw_equal_mask(high, _mm256_shuffle_epi8(table, high)) << 32;
}

/* Each level doubles the table: the bytes without its bit, and then those with it. */
#define BITS_0(higher) (higher), (higher) << 8
#define BITS_1(higher) BITS_0(higher), BITS_0((higher) << 8 | 1)
#define BITS_2(higher) BITS_1(higher), BITS_1((higher) << 8 | 2)
#define BITS_3(higher) BITS_2(higher), BITS_2((higher) << 8 | 3)
#define BITS_4(higher) BITS_3(higher), BITS_3((higher) << 8 | 4)
#define BITS_5(higher) BITS_4(higher), BITS_4((higher) << 8 | 5)
#define BITS_6(higher) BITS_5(higher), BITS_5((higher) << 8 | 6)
#define BITS_7(higher) BITS_6(higher), BITS_6((higher) << 8 | 7)

/* For each byte, the indexes of its set bits: one in each byte, the lowest first. */
static const uint64_t set_bits[256] = { BITS_7(UINT64_C(0)) };

/* A third of the bits are set in prose, so eight look-ups beat a step for each bit. */
SPW_AVX2 SPW_INLINE void avx2_list_bits(uint16_t *list, size_t base, uint64_t mask)
{
	__m128i bases = _mm_set1_epi16((short)base);

#pragma GCC unroll 8
	for (size_t at = 0; at < SPW_MASK_BLOCK; at += 8) {
		unsigned byte = (uint8_t)(mask >> at);
		__m128i indexes = _mm_cvtepu8_epi16(_mm_loadl_epi64((const void *)&set_bits[byte]));

		_mm_storeu_si128((void *)list, _mm_add_epi16(bases, indexes));
		list += __builtin_popcount(byte);
		bases = _mm_add_epi16(bases, _mm_set1_epi16(8));
	}
}

/* A record is four words: one multiplication makes (start, end - start, 0, 0) of its edges. */
SPW_AVX2 SPW_INLINE void avx2_word(struct spw_record *record, const uint8_t *text,
				   const uint16_t *edges)
{
	__m256i weights = _mm256_setr_epi16(1, 0, 0, 0, -1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
	__m256i offsets = _mm256_madd_epi16(_mm256_set1_epi32((int)spw_load32(edges)), weights);
	const void *nothing = spw_key_record(text, 0).value.data;
	__m256i pointers = _mm256_setr_epi64x((intptr_t)text, 0, (intptr_t)nothing, 0);

	_Static_assert(sizeof(*record) == sizeof(offsets), "a record fills one vector");
	_mm256_storeu_si256((void *)record, _mm256_add_epi64(pointers, offsets));
}

SPW_AVX2 static struct spw_scan avx2_split_lines(const uint8_t *text, size_t size,
						 uint8_t delimiter, bool drop_cr,
						 struct spw_record *records)
{
	return split_lines(spw_avx2_byte_mask, text, size, delimiter, drop_cr, records);
}

SPW_AVX2 static struct spw_scan avx2_split_words(const uint8_t *text, size_t size,
						 struct spw_record *records)
{
	return split_words(avx2_space_mask, avx2_list_bits, avx2_word, text, size, records);
}

SPW_AVX2 static size_t avx2_find_space(const uint8_t *text, size_t size)
{
	return find_space(avx2_space_mask, text, size);
}

SPW_AVX2 static size_t avx2_count_byte(const uint8_t *text, size_t size, uint8_t byte)
{
	return count_byte(spw_avx2_byte_mask, text, size, byte);
}

#endif

const struct spw_scanner *spw_scanner_best(void)
{
#ifdef __x86_64__
	static const struct spw_scanner avx2 = { avx2_split_lines, avx2_split_words,
						 avx2_find_space, avx2_count_byte };

	if (spw_has_avx2())
		return &avx2;
#endif
	return spw_scanner_portable();
}
