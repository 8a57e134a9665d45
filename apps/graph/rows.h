/*
 * apps/graph/rows.h - numbered edges, packed by the block of their source.
 *
 * A row is a record whose key ends in that block, and whose value is its edges: the
 * target's number and the source's place in the block, in six bytes.
 */
#ifndef SPILLWAY_GRAPH_ROWS_H
#define SPILLWAY_GRAPH_ROWS_H

#include "apps/graph/buckets.h"
#include "apps/graph/edges.h"

enum { ROW_KEY_SIZE = 1 + BLOCK_KEY_SIZE, ROW_EDGE_SIZE = 6 };

/* Starts as zeroes. */
struct row_packer {
	struct buckets buckets;
	uint64_t span; /* above every number so far */
};

/* Takes up to BUCKETS_BATCH edges. */
int row_packer_add(spw_call *call, struct row_packer *packer, const struct numbered_edge *edges,
		   size_t count);

/*
 * Emits the remaining rows, and one record with the span. Such records have longer keys than rows
 * and sort before them, the greatest span first.
 */
int row_packer_finish(spw_call *call, struct row_packer *packer);

/* Sorts what the packers have emitted, and finds the graph's span, which is 0 without edges. */
int rows_gather(spw_dataset *packed, spw_dataset **rows, uint64_t *span);

#endif
