/*
 * apps/graph/buckets.h - gathering edges by block, so that a shuffle moves thousands
 * of them as one record.
 */
#ifndef SPILLWAY_GRAPH_BUCKETS_H
#define SPILLWAY_GRAPH_BUCKETS_H

#include "apps/graph/blocks.h"

/* Receives some of a bucket's items, end to end. */
typedef int bucket_fn(spw_call *call, uint32_t bucket, struct spw_slice items);

/* Uses up to half of the call's allowance. The caller sets the first two fields. */
struct buckets {
	bucket_fn *deliver;
	size_t item_size; /* 4 or 6 */

	uint64_t *entries; /* from bucket_entry(); the caller appends them */
	size_t count, capacity;
	uint8_t *sorted; /* the entries' items, in the order of their buckets */
	uint32_t *ends;  /* where each bucket ends in `sorted`; all zero between flushes */
};

static inline uint64_t bucket_entry(uint32_t bucket, uint64_t item)
{
	return (uint64_t)bucket << 48 | item;
}

enum { BUCKETS_BATCH = 1024 };

/* Makes room for the caller to append BUCKETS_BATCH entries, by growing or by delivering. */
int buckets_make_room(spw_call *call, struct buckets *buckets);

/* Delivers all the items, by ascending bucket. */
int buckets_flush(spw_call *call, struct buckets *buckets);

#endif
