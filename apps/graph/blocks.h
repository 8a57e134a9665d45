/*
 * apps/graph/blocks.h - nodes as 32-bit numbers, in blocks.
 *
 * A number's high 16 bits are its *block*, and its low 16 bits are its *place* in that block. The
 * values of two blocks, at eight bytes for each node, fit a processor's second-level cache. The
 * *span* of a graph is its greatest number plus one.
 */
#ifndef SPILLWAY_GRAPH_BLOCKS_H
#define SPILLWAY_GRAPH_BLOCKS_H

#include <assert.h>
#include <spillway.h>

enum {
	BLOCK_BITS = 16,
	BLOCK_NODES = 1 << BLOCK_BITS,
	MOST_BLOCKS = 1 << (32 - BLOCK_BITS),
	BLOCK_KEY_SIZE = 2,
};

static inline uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t greatest(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t total, uint64_t each)
{
	return (total + each - 1) / each;
}

/* How many of the numbers below `span` lie in this block. */
static inline size_t block_size(uint64_t span, uint32_t block)
{
	assert((uint64_t)block * BLOCK_NODES < span);
	return least(span - (uint64_t)block * BLOCK_NODES, BLOCK_NODES);
}

/* Big-endian, so that blocks sort in their order. */
static inline void block_key_put(uint8_t *key, uint32_t block)
{
	key[0] = (uint8_t)(block >> 8);
	key[1] = (uint8_t)block;
}

/* Reads the block from the last two bytes of a key. */
static inline uint32_t block_key_get(struct spw_slice key)
{
	const uint8_t *end = (const uint8_t *)key.data + key.size;

	return (uint32_t)end[-2] << 8 | end[-1];
}

/* An array inside a record may be unaligned, so these copy its items. */

static inline uint32_t u32_at(const void *array, size_t index)
{
	uint32_t item;

	memcpy(&item, (const char *)array + index * sizeof(item), sizeof(item));
	return item;
}

static inline double double_at(const void *array, size_t index)
{
	double item;

	memcpy(&item, (const char *)array + index * sizeof(item), sizeof(item));
	return item;
}

static inline void set_double_at(void *array, size_t index, double item)
{
	memcpy((char *)array + index * sizeof(item), &item, sizeof(item));
}

#endif
