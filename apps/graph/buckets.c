#include "apps/graph/buckets.h"

#include <assert.h>

enum {
	MOST_ENTRIES = 3 << 19,
	/* A merge holds one record of every run, and must fit even in the smallest budget. */
	LARGEST_DELIVERY = 192 * 1024,
};

static int grow(spw_call *call, struct buckets *buckets, size_t capacity)
{
	int result = SPW_OK;

	if (!buckets->ends)
		result = spw_allocate(call, MOST_BLOCKS * sizeof(*buckets->ends),
				      (void **)&buckets->ends);
	if (result == SPW_OK)
		result = spw_reallocate(call, capacity * sizeof(*buckets->entries),
					(void **)&buckets->entries);
	if (result == SPW_OK)
		result = spw_reallocate(call, capacity * buckets->item_size,
					(void **)&buckets->sorted);
	if (result == SPW_OK)
		buckets->capacity = capacity;
	return result;
}

int buckets_make_room(spw_call *call, struct buckets *buckets)
{
	size_t entry_size = sizeof(*buckets->entries) + buckets->item_size;
	size_t most;

	assert(buckets->item_size == 4 || buckets->item_size == 6);
	assert(buckets->count <= buckets->capacity);
	if (buckets->count + BUCKETS_BATCH <= buckets->capacity)
		return SPW_OK;
	most = least(spw_allowance(call) / 2 / entry_size, MOST_ENTRIES);
	if (buckets->capacity >= most)
		return buckets_flush(call, buckets);
	return grow(call, buckets, least(greatest(32 * buckets->capacity, BUCKETS_BATCH), most));
}

/* With `item_size` a constant, the compiler turns the copy into one or two moves. */
static inline void scatter(const struct buckets *buckets, size_t item_size)
{
	const uint64_t *entries = buckets->entries;
	uint8_t *sorted = buckets->sorted;
	uint32_t *ends = buckets->ends;

	for (size_t i = 0, count = buckets->count; i < count; i++) {
		uint64_t entry = entries[i];

		memcpy(sorted + ends[entry >> 48]++ * item_size, &entry, item_size);
	}
}

/* A counting sort. Returns a number that is above every bucket in use. */
static uint32_t sort_entries(const struct buckets *buckets)
{
	uint32_t *ends = buckets->ends;
	uint64_t all_bits = 0;
	uint32_t start = 0;
	uint32_t used;

	for (size_t i = 0; i < buckets->count; i++) {
		ends[buckets->entries[i] >> 48]++;
		all_bits |= buckets->entries[i];
	}
	used = (uint32_t)(all_bits >> 48) + 1;
	for (uint32_t bucket = 0; bucket < used; bucket++) {
		uint32_t size = ends[bucket];

		ends[bucket] = start;
		start += size;
	}
	if (buckets->item_size == 4)
		scatter(buckets, 4);
	else
		scatter(buckets, 6);
	return used;
}

int buckets_flush(spw_call *call, struct buckets *buckets)
{
	uint32_t used = buckets->count > 0 ? sort_entries(buckets) : 0;
	size_t start = 0;
	int result = SPW_OK;

	for (uint32_t bucket = 0; bucket < used; bucket++) {
		size_t end = buckets->ends[bucket] * buckets->item_size;

		while (start < end && result == SPW_OK) {
			size_t size = least(end - start, LARGEST_DELIVERY);

			result = buckets->deliver(call, bucket,
						  spw_bytes(buckets->sorted + start, size));
			start += size;
		}
		buckets->ends[bucket] = 0;
	}
	buckets->count = 0;
	return result;
}
