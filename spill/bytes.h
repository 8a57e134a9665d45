/*
 * spill/bytes.h - the byte-level moves that every inner loop is made of.
 *
 * Invariant: at least SPW_PADDING readable bytes follow every key and value inside
 * the engine, and as many writable ones follow every buffer. So short strings are
 * loaded, compared and copied a word at a time, with no loop over their tails.
 */
#ifndef SPW_SPILL_BYTES_H
#define SPW_SPILL_BYTES_H

#include <spillway/record.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == 8,
	       "stored formats and word tricks assume a 64-bit little-endian machine");

#define SPW_PADDING 64
_Static_assert(SPW_PADDING >= SPW_LENT_PADDING, "functions are lent the engine's own bytes");

#define SPW_KIB ((size_t)1 << 10)
#define SPW_MIB ((size_t)1 << 20)
#define SPW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SPW_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SPW_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define SPW_INLINE static inline __attribute__((always_inline))

/*
 * Compiles a static function a second time, for AVX2 and BMI2; the loader picks one.
 * Sanitizer builds keep only the portable one, so the tests reach both.
 */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 &&                                 \
	!defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define SPW_HOT __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define SPW_HOT
#endif

static inline uint64_t spw_min(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t spw_max(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline uint64_t spw_clamp(uint64_t value, uint64_t least, uint64_t most)
{
	return spw_max(least, spw_min(value, most));
}

static inline uint64_t spw_round_down(uint64_t value, uint64_t unit)
{
	return value - value % unit;
}

static inline uint64_t spw_round_up(uint64_t value, uint64_t unit)
{
	return spw_round_down(value + unit - 1, unit);
}

/* total * part / parts, without overflow. */
static inline uint64_t spw_fraction(uint64_t total, uint64_t part, uint64_t parts)
{
	return (uint64_t)((__uint128_t)total * part / parts);
}

/* Takes the front off a slice that has at least `size` bytes. */
static inline struct spw_slice spw_take_bytes(struct spw_slice *rest, size_t size)
{
	struct spw_slice front = spw_bytes(rest->data, size);

	*rest = spw_bytes((const uint8_t *)rest->data + size, rest->size - size);
	return front;
}

/* Takes the first of some strings that each end in a NUL. NULL if there is none. */
static inline const char *spw_take_string(struct spw_slice *strings)
{
	return strings->size > 0 ? spw_take_bytes(strings, strlen(strings->data) + 1).data : NULL;
}

static inline uint32_t spw_load32(const void *from)
{
	uint32_t word;

	memcpy(&word, from, sizeof(word));
	return word;
}

static inline uint64_t spw_load64(const void *from)
{
	uint64_t word;

	memcpy(&word, from, sizeof(word));
	return word;
}

static inline void spw_store32(void *to, uint32_t word)
{
	memcpy(to, &word, sizeof(word));
}

/* Copies between padded buffers that do not overlap. May write past `size`. */
SPW_INLINE void spw_copy(uint8_t *to, const void *source, size_t size)
{
	const uint8_t *from = source;

	memcpy(to, from, 32);
	if (SPW_LIKELY(size <= 32))
		return;
	if (size > 256) {
		memcpy(to, from, size);
		return;
	}
	for (size_t at = 32; at + 32 < size; at += 32)
		memcpy(to + at, from + at, 32);
	/* The last copy ends at `size`: reading past it could touch one more cache line. */
	memcpy(to + size - 32, from + size - 32, 32);
}

/* The same, for what is most often an integer or empty. */
SPW_INLINE void spw_copy_value(uint8_t *to, const void *source, size_t size)
{
	if (SPW_LIKELY(size <= 8))
		memcpy(to, source, 8);
	else
		spw_copy(to, source, size);
}

#ifdef __SSE2__
#define SPW_PREFIX_STEP 16

/* How many of their first SPW_PREFIX_STEP bytes two strings share. */
SPW_INLINE size_t spw_common_in_step(const uint8_t *a, const uint8_t *b)
{
	__m128i same =
		_mm_cmpeq_epi8(_mm_loadu_si128((const void *)a), _mm_loadu_si128((const void *)b));

	return (unsigned)__builtin_ctz(~(unsigned)_mm_movemask_epi8(same));
}
#else
#define SPW_PREFIX_STEP 8

SPW_INLINE size_t spw_common_in_step(const uint8_t *a, const uint8_t *b)
{
	uint64_t difference = spw_load64(a) ^ spw_load64(b);

	return difference != 0 ? (size_t)__builtin_ctzll(difference) / 8 : SPW_PREFIX_STEP;
}
#endif

/* How many leading bytes two padded strings share, up to `limit`. */
SPW_INLINE size_t spw_common_prefix(const void *left, const void *right, size_t limit)
{
	const uint8_t *a = left;
	const uint8_t *b = right;

	for (size_t at = 0;; at += SPW_PREFIX_STEP) {
		size_t same = spw_min(at + spw_common_in_step(a + at, b + at), limit);

		/* This is the only branch, and short keys always take it. */
		if (SPW_LIKELY(same < at + SPW_PREFIX_STEP))
			return same;
	}
}

/* For padded slices. */
SPW_INLINE bool spw_equal(struct spw_slice a, struct spw_slice b)
{
	return a.size == b.size && spw_common_prefix(a.data, b.data, a.size) == a.size;
}

/* The same without a branch on the sizes, for where nothing predicts the answer. */
SPW_INLINE bool spw_equal_unpredictably(struct spw_slice a, struct spw_slice b)
{
	return spw_common_prefix(a.data, b.data, spw_min(a.size, b.size)) ==
	       spw_max(a.size, b.size);
}

/* For any slices. */
static inline int spw_compare(struct spw_slice a, struct spw_slice b)
{
	int order = a.size > 0 && b.size > 0 ? memcmp(a.data, b.data, spw_min(a.size, b.size)) : 0;

	return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

/* spw_value_int() for a padded slice, in one load. */
SPW_INLINE int64_t spw_load_int(struct spw_slice value)
{
	unsigned unused_bits = 64 - 8 * (unsigned)spw_min(value.size, 8);

	if (SPW_UNLIKELY(value.size == 0))
		return 0;
	return (int64_t)(spw_load64(value.data) << unused_bits) >> unused_bits;
}

#define SPW_VARINT_BOUND ((size_t)5) /* sizes stay below 2^32 */

SPW_INLINE uint8_t *spw_varint_put(uint8_t *to, size_t value)
{
	for (; SPW_UNLIKELY(value >= 0x80); value >>= 7)
		*to++ = (uint8_t)(value | 0x80);
	*to++ = (uint8_t)value;
	return to;
}

SPW_INLINE const uint8_t *spw_varint_get(const uint8_t *from, size_t *value)
{
	size_t result = *from++;

	if (SPW_UNLIKELY(result >= 0x80)) {
		unsigned shift = 7;
		size_t byte;

		result &= 0x7f;
		do {
			byte = *from++;
			result |= (byte & 0x7f) << shift;
			shift += 7;
		} while (byte >= 0x80 && shift < 7 * SPW_VARINT_BOUND);
	}
	*value = result;
	return from;
}

#endif
