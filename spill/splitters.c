#include "spill/splitters.h"

/* Searches that run side by side, so that none waits for its own last comparison. */
#define LANES 8

_Static_assert(SPW_BATCH % LANES == 0, "the last lanes would leave the batch");

/* Words are in the order of their keys. A key without the prefix gets the least or the greatest. */
SPW_INLINE uint64_t word_of(const struct spw_splitters *splitters, struct spw_slice key)
{
	const uint8_t *bytes = key.data;
	size_t size = splitters->prefix_size;
	size_t same = spw_common_prefix(bytes, splitters->prefix, spw_min(size, key.size));
	unsigned bits;

	if (SPW_UNLIKELY(same < size))
		return same == key.size || bytes[same] < splitters->prefix[same] ? 0 : UINT64_MAX;
	/* Two shifts, because one by 64 bits is undefined. */
	bits = 4 * (unsigned)spw_min(key.size - size, sizeof(uint64_t));
	return __builtin_bswap64(spw_load64(bytes + size)) & ~(UINT64_MAX >> bits >> bits);
}

void spw_splitters_choose(struct spw_splitters *splitters, unsigned levels, const uint8_t *arena,
			  const struct spw_entry *sample, size_t count)
{
	size_t buckets = (size_t)1 << levels;
	/* The extremes are left out, so that a header line does not spoil the prefix. */
	struct spw_slice low = spw_entry_record(arena, sample[count / buckets]).key;
	struct spw_slice high = spw_entry_record(arena, sample[count - count / buckets]).key;
	size_t longest = spw_min(spw_min(low.size, high.size), SPW_LONGEST_SHARED_PREFIX);

	assert(levels > 0 && buckets <= SPW_MOST_BUCKETS && buckets <= count);
	splitters->levels = levels;
	splitters->prefix_size = spw_common_prefix(low.data, high.data, longest);
	memcpy(splitters->prefix, low.data, splitters->prefix_size);
	splitters->bounds[0] = 0;
	for (size_t bucket = 1; bucket < buckets; bucket++) {
		struct spw_record first = spw_entry_record(arena, sample[bucket * count / buckets]);
		size_t node = (buckets + bucket) >> (__builtin_ctzll(bucket) + 1);

		splitters->bounds[bucket] = word_of(splitters, first.key);
		splitters->tree[node] = splitters->bounds[bucket];
	}
}

SPW_HOT static void search(const struct spw_splitters *splitters, const struct spw_record *records,
			   size_t count, uint16_t *buckets)
{
	size_t leaves = spw_bucket_count(splitters);
	uint64_t words[SPW_BATCH + LANES];

	for (size_t i = 0; i < count; i++)
		words[i] = word_of(splitters, records[i].key);
	memset(words + count, 0, LANES * sizeof(*words));
	for (size_t first = 0; first < count; first += LANES) {
		size_t nodes[LANES] = { 1, 1, 1, 1, 1, 1, 1, 1 };

		for (unsigned level = 0; level < splitters->levels; level++) {
#pragma GCC unroll 8
			for (size_t lane = 0; lane < LANES; lane++)
				nodes[lane] = 2 * nodes[lane] +
					      (words[first + lane] >= splitters->tree[nodes[lane]]);
		}
#pragma GCC unroll 8
		for (size_t lane = 0; lane < LANES; lane++)
			buckets[first + lane] = (uint16_t)(nodes[lane] - leaves);
	}
}

void spw_splitters_place(const struct spw_splitters *splitters, const struct spw_record *records,
			 size_t count, uint16_t buckets[SPW_BATCH])
{
	if (splitters->levels == 0)
		memset(buckets, 0, count * sizeof(*buckets));
	else
		search(splitters, records, count, buckets);
}

size_t spw_splitters_depth(const struct spw_splitters *splitters, size_t bucket)
{
	size_t depth = splitters->prefix_size;
	uint64_t least, greatest;

	/* The buckets at either end also take the keys that lack the prefix. */
	if (bucket + 1 == spw_bucket_count(splitters) || splitters->bounds[bucket] == 0)
		return 0;
	least = splitters->bounds[bucket];
	greatest = splitters->bounds[bucket + 1] - 1;
	/* A zero byte may stand for the end of a key. */
	for (; least >> 56 != 0 && least >> 56 == greatest >> 56; depth++) {
		least <<= 8;
		greatest <<= 8;
	}
	return depth;
}
