/*
 * spill/splitters.h - dividing keys among ordered buckets, whose bounds come from a sample.
 *
 * A bound is one word: the eight bytes that follow the prefix which the sample's keys share. So a
 * key finds its bucket by a few comparisons of integers. Equal keys always share a bucket. A sample
 * that misleads makes the buckets uneven, and never their order wrong.
 */
#ifndef SPW_SPILL_SPLITTERS_H
#define SPW_SPILL_SPLITTERS_H

#include "spill/radix.h"
#include "spill/sink.h"

#define SPW_MOST_BUCKETS 512
#define SPW_LONGEST_SHARED_PREFIX 64

/* With `levels` at 0 there is one bucket. */
struct spw_splitters {
	unsigned levels;
	size_t prefix_size;
	uint8_t prefix[SPW_LONGEST_SHARED_PREFIX + SPW_PADDING];
	uint64_t bounds[SPW_MOST_BUCKETS]; /* the least word of each bucket */
	uint64_t tree[SPW_MOST_BUCKETS];   /* the same as a search tree: node n has 2n and 2n + 1 */
};

static inline size_t spw_bucket_count(const struct spw_splitters *splitters)
{
	return (size_t)1 << splitters->levels;
}

/* From sorted entries, which must be at least as many as the buckets. */
void spw_splitters_choose(struct spw_splitters *splitters, unsigned levels, const uint8_t *arena,
			  const struct spw_entry *sample, size_t count);

/* Finds each record's bucket. */
void spw_splitters_place(const struct spw_splitters *splitters, const struct spw_record *records,
			 size_t count, uint16_t buckets[SPW_BATCH]);

/* How many leading bytes all the keys of a bucket have, and have in common. */
size_t spw_splitters_depth(const struct spw_splitters *splitters, size_t bucket);

#endif
