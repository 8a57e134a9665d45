#include "apps/graph/tiles.h"

#include "apps/graph/rows.h"

#include <assert.h>

/*
 * A key is a tag, the source's block and the target's block. A block's degrees go through the same
 * shuffle, with that block in both positions, and their tag sorts them before the stripe's tiles.
 */
enum { DEGREES_TAG, TILE_TAG, TILE_KEY_SIZE = 1 + 2 * BLOCK_KEY_SIZE };

/*
 * More stripes give more tasks, but each stripe reads every node's value. So unless memory demands
 * more, there is one stripe for every four edges that a number has on average.
 */
enum { EDGES_PER_NUMBER_AND_STRIPE = 4, LEAST_STRIPES = 2 };

/* A tile's edges are ordered by this many leading bits of their target's place. */
enum { ORDER_BITS = 10 };

struct cutter {
	struct buckets buckets;
	uint32_t source_block;
	uint32_t *degrees;
};

static void put_key(uint8_t *key, uint8_t tag, uint32_t source_block, uint32_t target_block)
{
	key[0] = tag;
	block_key_put(key + 1, source_block);
	block_key_put(key + 1 + BLOCK_KEY_SIZE, target_block);
}

/*
 * In a sweep, a source block's values stay in the cache, but each tile's sums are fetched from
 * memory. With the edges roughly in the order of their targets, those fetches are sequential.
 */
static void order_by_target(uint8_t *ordered, const void *edges, size_t count)
{
	uint32_t starts[(1 << ORDER_BITS) + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		starts[(u32_at(edges, i) >> (32 - ORDER_BITS)) + 1]++;
	for (size_t bin = 1; bin < 1 << ORDER_BITS; bin++)
		starts[bin] += starts[bin - 1];
	for (size_t i = 0; i < count; i++) {
		uint32_t edge = u32_at(edges, i);

		memcpy(ordered + starts[edge >> (32 - ORDER_BITS)]++ * sizeof(edge), &edge,
		       sizeof(edge));
	}
}

static int emit_tile(spw_call *call, uint32_t target_block, struct spw_slice edges)
{
	const struct cutter *cutter = spw_state(call);
	void *room;
	int result = spw_emit_reserve(call, TILE_KEY_SIZE + edges.size, &room);

	if (result < 0)
		return result;
	put_key(room, TILE_TAG, cutter->source_block, target_block);
	order_by_target((uint8_t *)room + TILE_KEY_SIZE, edges.data, edges.size / sizeof(uint32_t));
	spw_emit_commit(call, TILE_KEY_SIZE, edges.size);
	return SPW_OK;
}

static int begin_cutting(spw_call *call)
{
	struct cutter *cutter = spw_state(call);

	cutter->buckets = (struct buckets){ .deliver = emit_tile, .item_size = sizeof(uint32_t) };
	return spw_allocate(call, BLOCK_NODES * sizeof(uint32_t), (void **)&cutter->degrees);
}

static int cut_edges(spw_call *call, struct cutter *cutter, const uint8_t *edge, size_t count)
{
	int result = buckets_make_room(call, &cutter->buckets);
	uint32_t *degrees = cutter->degrees;
	uint64_t *entries;

	if (result != SPW_OK)
		return result;
	entries = cutter->buckets.entries + cutter->buckets.count;
	for (size_t i = 0; i < count; i++, edge += ROW_EDGE_SIZE) {
		uint32_t target = u32_at(edge, 0);
		uint16_t place;

		memcpy(&place, edge + sizeof(target), sizeof(place));
		if (++degrees[place] == 0)
			return spw_fail(call,
					"a node has over four billion links, which is the limit");
		entries[i] = bucket_entry(target >> BLOCK_BITS, target << BLOCK_BITS | place);
	}
	cutter->buckets.count += count;
	return SPW_OK;
}

static int cut_rows(spw_call *call, struct spw_slice key, spw_values *rows)
{
	const struct layout *layout = spw_config(call);
	struct cutter *cutter = spw_state(call);
	struct spw_slice row;
	uint8_t degrees_key[TILE_KEY_SIZE];
	size_t degrees_size;
	int result = SPW_OK;

	if (key.size != ROW_KEY_SIZE)
		return SPW_OK;
	cutter->source_block = block_key_get(key);
	degrees_size = block_size(layout->span, cutter->source_block) * sizeof(uint32_t);
	memset(cutter->degrees, 0, degrees_size);
	while (result == SPW_OK && spw_values_next(rows, &row)) {
		const uint8_t *edges = row.data;
		size_t count = row.size / ROW_EDGE_SIZE;

		for (size_t first = 0; first < count && result == SPW_OK; first += BUCKETS_BATCH)
			result = cut_edges(call, cutter, edges + first * ROW_EDGE_SIZE,
					   least(count - first, BUCKETS_BATCH));
	}
	if (result == SPW_OK)
		result = buckets_flush(call, &cutter->buckets);
	if (result != SPW_OK)
		return result;
	put_key(degrees_key, DEGREES_TAG, cutter->source_block, cutter->source_block);
	return spw_emit(call, spw_bytes(degrees_key, sizeof(degrees_key)),
			spw_bytes(cutter->degrees, degrees_size));
}

static uint32_t stripe_of(spw_call *call, struct spw_slice key, uint32_t stripes)
{
	const struct layout *layout = spw_config(call);

	return block_key_get(key) / layout->stripe_blocks;
}

bool tile_of(struct spw_slice key, struct spw_slice value, struct tile *tile)
{
	*tile = (struct tile){
		.source_block = block_key_get(spw_bytes(key.data, key.size - BLOCK_KEY_SIZE)),
		.target_block = block_key_get(key),
		.edges = value.data,
		.count = value.size / sizeof(uint32_t),
	};
	return *(const uint8_t *)key.data == TILE_TAG;
}

/* Emits the stripe's next block of degrees. NULL stands for a block that no edge leaves. */
static int emit_degrees(spw_call *call, const void *degrees)
{
	const struct layout *layout = spw_config(call);
	uint32_t *next_block = spw_state(call);
	size_t size = block_size(layout->span, *next_block) * sizeof(uint32_t);
	void *room;
	int result = spw_emit_reserve(call, BLOCK_KEY_SIZE + size, &room);

	if (result < 0)
		return result;
	block_key_put(room, (*next_block)++);
	if (degrees)
		memcpy((char *)room + BLOCK_KEY_SIZE, degrees, size);
	else
		memset((char *)room + BLOCK_KEY_SIZE, 0, size);
	spw_emit_commit(call, BLOCK_KEY_SIZE, size);
	return SPW_OK;
}

static int fill_degrees_to(spw_call *call, uint32_t block)
{
	const uint32_t *next_block = spw_state(call);
	int result = SPW_OK;

	while (*next_block < block && result == SPW_OK)
		result = emit_degrees(call, NULL);
	return result;
}

static int begin_degrees(spw_call *call)
{
	*(uint32_t *)spw_state(call) = stripe_start(call, spw_config(call));
	return SPW_OK;
}

static int take_degrees(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	int result;

	if (*(const uint8_t *)key.data == TILE_TAG)
		return SPW_DONE;
	result = fill_degrees_to(call, block_key_get(key));
	return result < 0 ? result : emit_degrees(call, value.data);
}

static int end_degrees(spw_call *call)
{
	return fill_degrees_to(call, stripe_end(call, spw_config(call)));
}

static int emit_allowance(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	return spw_emit_int(call, key, (int64_t)spw_allowance(call));
}

static struct layout choose_layout(const struct graph *graph, uint64_t allowance)
{
	uint64_t blocks = divide_up(graph->span, BLOCK_NODES);
	/* The other half is for the blocks that a sweep reads and writes. */
	uint64_t fitting = greatest(allowance / 2 / (BLOCK_NODES * sizeof(uint64_t)), 1);
	uint64_t stripes = divide_up(graph->edges, graph->span * EDGES_PER_NUMBER_AND_STRIPE);

	assert(blocks <= MOST_BLOCKS);
	stripes = greatest(greatest(stripes, LEAST_STRIPES), divide_up(blocks, fitting));
	return (struct layout){ graph->span, (uint32_t)blocks,
				(uint32_t)divide_up(blocks, stripes) };
}

static struct tiling plan_tiles(const struct graph *graph, struct layout layout)
{
	struct tiling tiling = { .layout = layout };
	struct spw_closure plain = { .config = &tiling.layout,
				     .config_size = sizeof(struct layout) };
	struct spw_closure cutting = plain;
	struct spw_closure taking = plain;
	struct spw_shuffle_options by_stripe = {
		.partitions =
			(uint32_t)divide_up(tiling.layout.blocks, tiling.layout.stripe_blocks),
		.partition = stripe_of,
		.closure = &plain,
	};
	spw_dataset *cut;

	cutting.state_size = sizeof(struct cutter);
	cutting.begin = begin_cutting;
	cut = spw_group_by_key(graph->rows, cut_rows, &cutting, NULL);
	tiling.tiles = spw_cache(spw_sort_by_key(cut, &by_stripe));

	taking.state_size = sizeof(uint32_t);
	taking.begin = begin_degrees;
	taking.end = end_degrees;
	tiling.degrees =
		spw_cache(spw_map_partitions(spw_retain(tiling.tiles), take_degrees, &taking));
	return tiling;
}

/*
 * The layout depends on the memory, and a different layout would discard finished iterations. So an
 * action measures the allowance: a resumed job gets that action's recorded result, and keeps its
 * layout unless it now has less memory.
 */
int tile_graph(spw_job *job, const struct graph *graph, struct tiling *tiling)
{
	spw_dataset *probe = spw_flat_map(spw_range(job, 0, 1), emit_allowance, NULL);
	struct spw_record first;
	uint64_t allowance;
	int result = spw_first(probe, &first);

	if (result != SPW_OK)
		return result;
	assert(graph->edges > 0 && graph->span > 0);
	allowance = least((uint64_t)spw_value_int(first.value), spw_job_allowance(job));
	*tiling = plan_tiles(graph, choose_layout(graph, allowance));
	return SPW_OK;
}
