/*
 * apps/graph/tiles.h - a graph laid out for sweeps over all its edges.
 *
 * A tile holds edges from one block to another, in four bytes each. A stripe is as many
 * consecutive blocks as one task can keep a sum for. It is a partition, with all tiles
 * that lead into those blocks in the order of their sources. So a sweep reads the edges
 * once, reads the sources' values once for each stripe, and never seeks.
 */
#ifndef SPILLWAY_GRAPH_TILES_H
#define SPILLWAY_GRAPH_TILES_H

#include "apps/graph/blocks.h"
#include "apps/graph/graph.h"

struct layout {
	uint64_t span;
	uint32_t blocks;
	uint32_t stripe_blocks;
};

struct tiling {
	struct layout layout;
	spw_dataset *tiles;
	/* A record for each block, partitioned like the tiles: its 32-bit out-degrees. */
	spw_dataset *degrees;
};

struct tile {
	uint32_t source_block, target_block;
	const void *edges; /* 32 bits each: the target's place above the source's */
	size_t count;
};

/* For a graph with edges. Takes over its rows; both datasets are cached. */
int tile_graph(spw_job *job, const struct graph *graph, struct tiling *tiling);

/* Returns false for the records of degrees that lie among the tiles. */
bool tile_of(struct spw_slice key, struct spw_slice value, struct tile *tile);

/* The first block of the call's stripe, and the block after its last. */

static inline uint32_t stripe_start(const spw_call *call, const struct layout *layout)
{
	return spw_partition(call) * layout->stripe_blocks;
}

static inline uint32_t stripe_end(const spw_call *call, const struct layout *layout)
{
	return (uint32_t)least(stripe_start(call, layout) + layout->stripe_blocks, layout->blocks);
}

#endif
