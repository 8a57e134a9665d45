/*
 * formats/parquet/packing.h - Parquet's two encodings of integers.
 *
 * The *hybrid* alternates runs of one value with groups of eight that are packed into a few bits
 * each. Levels and dictionary indexes use it. The *delta* encoding packs differences in that way.
 *
 * Decoders read padded bytes that are not trusted. They return false if those are malformed, or too
 * few.
 */
#ifndef SPW_FORMATS_PARQUET_PACKING_H
#define SPW_FORMATS_PARQUET_PACKING_H

#include "spill/bytes.h"

#define SPW_LONG_VARINT_BOUND ((size_t)10)

static inline uint64_t spw_zigzag(int64_t number)
{
	return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

static inline int64_t spw_unzigzag(uint64_t bits)
{
	return (int64_t)(bits >> 1 ^ -(bits & 1));
}

/* How many bits hold any number up to `greatest`. */
static inline unsigned spw_bit_width(uint64_t greatest)
{
	return greatest == 0 ? 0 : 64 - (unsigned)__builtin_clzll(greatest);
}

struct spw_hybrid {
	struct spw_slice rest; /* what follows the current run */
	const uint8_t *bits;   /* of that run, or NULL if it repeats `value` */
	uint64_t bit;          /* the offset of the next value in those */
	uint64_t left;         /* in that run */
	uint32_t value;
	uint8_t width;    /* at most 32 */
	bool is_reversed; /* the highest bit comes first, as in the first files' levels */
};

static inline struct spw_hybrid spw_hybrid_of(struct spw_slice bytes, unsigned width)
{
	return (struct spw_hybrid){ .rest = bytes, .width = (uint8_t)width };
}

/* For packed values without any header. */
static inline struct spw_hybrid spw_hybrid_of_bits(const void *bits, uint64_t count, unsigned width)
{
	return (struct spw_hybrid){ .bits = bits, .left = count, .width = (uint8_t)width };
}

bool spw_hybrid_read(struct spw_hybrid *hybrid, uint32_t *values, size_t count);
/* For a width of at most 8. */
bool spw_hybrid_read_bytes(struct spw_hybrid *hybrid, uint8_t *values, size_t count);

/* The most that either encoder writes, with the slack that it may write past its end. */
static inline size_t spw_packing_bound(size_t count)
{
	return 6 * count + 512;
}

/* `values` must be followed by eight zeros. Returns the end of what it wrote. */
uint8_t *spw_hybrid_put(uint8_t *out, const uint32_t *values, size_t count, unsigned width);

struct spw_delta {
	struct spw_slice rest; /* what follows the current miniblock */
	uint64_t left;         /* of all values */
	uint64_t last;         /* the latest value, or at first the first */
	bool has_begun;

	uint32_t miniblocks, miniblock_size;
	uint32_t miniblocks_left; /* of the block, after the current one */
	const uint8_t *widths;    /* of those */
	uint64_t least;           /* of the block's differences */

	const uint8_t *bits; /* of the current miniblock */
	uint32_t taken;
	uint8_t width;
};

bool spw_delta_open(struct spw_delta *delta, struct spw_slice bytes);
bool spw_delta_read(struct spw_delta *delta, uint64_t *values, size_t count);

/* Gives the bytes that follow all the values of a decoder that was just opened. */
bool spw_delta_end(struct spw_delta delta, struct spw_slice *rest);

/* For a `width` of 4 or 8, and neighbours less than 2^30 apart. Returns the end of what it wrote.
 */
uint8_t *spw_delta_put(uint8_t *out, const uint8_t *values, size_t count, size_t width);

#endif
