/*
 * apps/graph/ranks.c - PageRank's iterations.
 *
 * Between iterations each block is one record: a summary, and each node's share, which
 * is its rank divided by its links. An iteration is one stage with a task for each
 * stripe, and once it is stored the one before is deleted.
 *
 * Invariants:
 *  - In every model ranks start at 1 and their sum never exceeds the number of nodes.
 *  - What a node receives is summed in fixed point, and summaries in the order of the
 *    blocks. So neither the order of edges nor the width of stripes changes a bit.
 */
#include "apps/graph/ranks.h"

#include "apps/graph/labels.h"

#include <assert.h>
#include <math.h>

#define NODES "nodes"
#define ITERATIONS "iterations"

enum { DEGREES_SIDE, SHARES_SIDE };
enum { PREFETCH_DISTANCE = 512 };

struct summary {
	double rank;
	double rank_without_links;
	uint64_t unsettled; /* ranks that the last iteration moved by the tolerance or more */
};

struct rules {
	struct layout layout;
	uint64_t model;
	double nodes;
	double damping;
	double tolerance; /* 0: none */
	double unit;      /* a rank of 1, in fixed point */
};

struct sweep {
	uint64_t *sums; /* for each number in the stripe */
	spw_iterator *shares;
	uint32_t blocks_read;
	struct summary total; /* of the blocks that have been read */
	uint64_t *sent;       /* the shares of the last block read, in fixed point */
};

static const void *shares_of(struct spw_slice value)
{
	return (const char *)value.data + sizeof(struct summary);
}

static double divisor(uint32_t degree)
{
	return degree + (degree == 0);
}

/* Reads a record that must be there: every block has one. */
static int next_block(spw_call *call, spw_iterator *blocks, struct spw_slice *value)
{
	struct spw_record record = { 0 };
	int result = spw_iterator_next(blocks, &record);

	*value = record.value;
	return result == SPW_DONE ? spw_fail(call, "a block of nodes is missing") : result;
}

static int begin_stripe(spw_call *call)
{
	const struct rules *rules = spw_config(call);
	struct sweep *sweep = spw_state(call);
	uint64_t size =
		least((uint64_t)rules->layout.stripe_blocks * BLOCK_NODES, rules->layout.span);

	return spw_allocate(call, (size + PREFETCH_DISTANCE) * sizeof(*sweep->sums),
			    (void **)&sweep->sums);
}

static uint64_t *sums_of(spw_call *call, uint32_t block)
{
	const struct rules *rules = spw_config(call);
	const struct sweep *sweep = spw_state(call);

	assert(block >= stripe_start(call, &rules->layout));
	assert(block < stripe_end(call, &rules->layout));
	return sweep->sums + (size_t)(block - stripe_start(call, &rules->layout)) * BLOCK_NODES;
}

/* Writes the new shares of a block's `size` numbers, and their summary. */
typedef int block_fn(spw_call *call, const uint64_t *sums, const void *degrees, size_t size,
		     void *shares, struct summary *summary);

static int emit_stripe(spw_call *call, block_fn *fill)
{
	const struct layout *layout = &((const struct rules *)spw_config(call))->layout;
	spw_iterator *all_degrees;
	int result = spw_side_open(call, DEGREES_SIDE, spw_partition(call), &all_degrees);

	for (uint32_t block = stripe_start(call, layout);
	     block < stripe_end(call, layout) && result == SPW_OK; block++) {
		size_t size = block_size(layout->span, block);
		size_t value_size = sizeof(struct summary) + size * sizeof(double);
		struct summary summary = { 0 };
		struct spw_slice degrees;
		void *room;

		result = next_block(call, all_degrees, &degrees);
		if (result == SPW_OK)
			result = spw_emit_reserve(call, BLOCK_KEY_SIZE + value_size, &room);
		if (result == SPW_OK)
			result = fill(call, sums_of(call, block), degrees.data, size,
				      (char *)room + BLOCK_KEY_SIZE + sizeof(summary), &summary);
		if (result != SPW_OK)
			break;
		block_key_put(room, block);
		memcpy((char *)room + BLOCK_KEY_SIZE, &summary, sizeof(summary));
		spw_emit_commit(call, BLOCK_KEY_SIZE, value_size);
	}
	return result;
}

/* The start: which numbers are nodes */

static int mark_targets(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	struct tile tile;

	if (tile_of(key, value, &tile)) {
		uint64_t *sums = sums_of(call, tile.target_block);

		for (size_t i = 0; i < tile.count; i++)
			sums[u32_at(tile.edges, i) >> BLOCK_BITS] = 1;
	}
	return SPW_OK;
}

static int start_block(spw_call *call, const uint64_t *sums, const void *degrees, size_t size,
		       void *shares, struct summary *summary)
{
	for (size_t i = 0; i < size; i++) {
		uint32_t degree = u32_at(degrees, i);
		bool is_node = degree > 0 || sums[i] > 0;

		set_double_at(shares, i, is_node ? 1 / divisor(degree) : NO_NODE);
		summary->rank += is_node;
		summary->rank_without_links += is_node && degree == 0;
	}
	return spw_counter_add(call, NODES, (int64_t)summary->rank);
}

static int end_start(spw_call *call)
{
	return emit_stripe(call, start_block);
}

/* An iteration */

static int begin_iteration(spw_call *call)
{
	const struct rules *rules = spw_config(call);
	struct sweep *sweep = spw_state(call);
	int result = begin_stripe(call);

	if (result == SPW_OK)
		result =
			spw_allocate(call, block_size(rules->layout.span, 0) * sizeof(*sweep->sent),
				     (void **)&sweep->sent);
	return result < 0 ? result
			  : spw_side_open(call, SHARES_SIDE, SPW_ALL_PARTITIONS, &sweep->shares);
}

/* Reads on until `count` blocks have been read, and lends the last. */
static int read_shares(spw_call *call, uint32_t count, struct spw_slice *last)
{
	struct sweep *sweep = spw_state(call);

	for (; sweep->blocks_read < count; sweep->blocks_read++) {
		struct summary summary;
		int result = next_block(call, sweep->shares, last);

		if (result < 0)
			return result;
		memcpy(&summary, last->data, sizeof(summary));
		sweep->total.rank += summary.rank;
		sweep->total.rank_without_links += summary.rank_without_links;
	}
	return SPW_OK;
}

static int load_source(spw_call *call, uint32_t block)
{
	const struct rules *rules = spw_config(call);
	uint64_t *sent = ((struct sweep *)spw_state(call))->sent;
	size_t size = block_size(rules->layout.span, block);
	double unit = rules->unit;
	struct spw_slice value = { 0 };
	int result = read_shares(call, block + 1, &value);

	if (result < 0)
		return result;
	for (size_t i = 0; i < size; i++)
		sent[i] = (uint64_t)(int64_t)(double_at(shares_of(value), i) * unit + 0.5);
	return SPW_OK;
}

static void send_shares(uint64_t *restrict sums, const uint64_t *restrict sent, struct tile tile)
{
	for (size_t i = 0; i < tile.count; i++) {
		uint32_t edge = u32_at(tile.edges, i);

		/* Targets ascend, but too unevenly for the hardware's prefetcher. */
		__builtin_prefetch(sums + (edge >> BLOCK_BITS) + PREFETCH_DISTANCE, 1);
		sums[edge >> BLOCK_BITS] += sent[edge % BLOCK_NODES];
	}
}

static int sweep_tile(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	struct sweep *sweep = spw_state(call);
	struct tile tile;
	int result = SPW_OK;

	if (!tile_of(key, value, &tile))
		return SPW_OK;
	/* Tiles come in the order of their sources, so no earlier block is needed again. */
	assert(tile.source_block + 1 >= sweep->blocks_read);
	if (tile.source_block >= sweep->blocks_read)
		result = load_source(call, tile.source_block);
	if (result == SPW_OK)
		send_shares(sums_of(call, tile.target_block), sweep->sent, tile);
	return result;
}

/* A new rank is `base`, plus the old one times `kept`, plus the damped sum. */
struct formula {
	double base;
	double kept[2]; /* for a node with links, and for one without */
};

static struct formula formula_of(const struct rules *rules, double rank_without_links)
{
	struct formula formula = { .base = 1 - rules->damping };

	if (rules->model == MODEL_NORMALIZED)
		formula.base += rules->damping * rank_without_links / rules->nodes;
	if (rules->model == MODEL_SURFER) {
		/* A lone node links to itself, so it has nothing to spread. */
		double spread = rules->damping / fmax(rules->nodes - 1, 1);

		formula.base = fmax(formula.base - SURFER_KEEPS, 0) + spread * rank_without_links;
		formula.kept[0] = SURFER_KEEPS;
		formula.kept[1] = SURFER_KEEPS - spread;
	}
	return formula;
}

static int update_block(spw_call *call, const uint64_t *sums, const void *degrees, size_t size,
			void *shares, struct summary *summary)
{
	const struct rules *rules = spw_config(call);
	const struct sweep *sweep = spw_state(call);
	struct formula formula = formula_of(rules, sweep->total.rank_without_links);
	double allowed = rules->tolerance * sweep->total.rank / rules->nodes;
	double damped_unit = rules->damping / rules->unit;
	double totals[2] = { 0 };
	uint64_t unsettled = 0;
	struct spw_slice old;
	int result = next_block(call, sweep->shares, &old);

	if (result < 0)
		return result;
	for (size_t i = 0; i < size; i++) {
		uint32_t degree = u32_at(degrees, i);
		double share = double_at(shares_of(old), i);

		if (share != NO_NODE) {
			double before = share * divisor(degree);
			double rank = formula.base + formula.kept[degree == 0] * before +
				      damped_unit * (double)(int64_t)sums[i];

			unsettled += fabs(rank - before) >= allowed;
			totals[degree == 0] += rank;
			share = rank / divisor(degree);
		}
		set_double_at(shares, i, share);
	}
	*summary = (struct summary){ totals[0] + totals[1], totals[1], unsettled };
	return SPW_OK;
}

static int end_iteration(spw_call *call)
{
	const struct rules *rules = spw_config(call);
	struct sweep *sweep = spw_state(call);
	struct spw_slice last;
	int result = read_shares(call, rules->layout.blocks, &last);

	spw_iterator_free(sweep->shares);
	if (result == SPW_OK && spw_partition(call) == 0)
		result = spw_counter_add(call, ITERATIONS, 1);
	if (result == SPW_OK)
		result = spw_side_open(call, SHARES_SIDE, spw_partition(call), &sweep->shares);
	return result < 0 ? result : emit_stripe(call, update_block);
}

/* The end */

static int emit_ranks(spw_call *call, const struct spw_record *shares,
		      const struct spw_record *degrees)
{
	const struct rules *rules = spw_config(call);
	double scale = rules->model == MODEL_NORMALIZED ? 1 / rules->nodes : 1;
	size_t size = degrees->value.size / sizeof(uint32_t);
	void *room;
	int result = spw_emit_reserve(call, BLOCK_KEY_SIZE + size * sizeof(double), &room);

	if (result < 0)
		return result;
	memcpy(room, shares->key.data, BLOCK_KEY_SIZE);
	for (size_t i = 0; i < size; i++) {
		double share = double_at(shares_of(shares->value), i);
		double rank = fmax(share, 0) * divisor(u32_at(degrees->value.data, i)) * scale;

		set_double_at((char *)room + BLOCK_KEY_SIZE, i, share == NO_NODE ? NO_NODE : rank);
	}
	spw_emit_commit(call, BLOCK_KEY_SIZE, size * sizeof(double));
	return SPW_OK;
}

/* The plan */

/* Takes over `shares`, which is NULL for the sweep that starts. */
static spw_dataset *plan_sweep(const struct tiling *tiling, const struct rules *rules,
			       spw_dataset *shares, bool starts)
{
	spw_dataset *sides[] = { spw_retain(tiling->degrees), spw_retain(shares) };
	struct spw_closure sweeping = {
		.config = rules,
		.config_size = sizeof(*rules),
		.state_size = sizeof(struct sweep),
		.begin = starts ? begin_stripe : begin_iteration,
		.end = starts ? end_start : end_iteration,
		.sides = sides,
		.side_count = starts ? 1 : 2,
	};
	spw_dataset *next = spw_map_partitions(spw_retain(tiling->tiles),
					       starts ? mark_targets : sweep_tile, &sweeping);

	spw_release(shares);
	return spw_cache(next);
}

static int stop_at_once(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	return SPW_DONE;
}

/* Computes a dataset for the sake of its counters. Unlike a count, this leaves no file. */
static int compute(spw_dataset *dataset)
{
	struct spw_closure whole = { .whole_partitions = true };

	return spw_foreach(spw_retain(dataset), stop_at_once, &whole);
}

static int flag_unsettled(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	struct summary summary;

	memcpy(&summary, value.data, sizeof(summary));
	return summary.unsettled > 0 ? spw_emit(call, key, spw_bytes(NULL, 0)) : SPW_OK;
}

/* A resumed job replays this action's recorded result, so it needs no deleted shares for it. */
static int count_unsettled_blocks(spw_dataset *shares, uint64_t *count)
{
	return spw_count(spw_flat_map(spw_retain(shares), flag_unsettled, NULL), count);
}

/*
 * A bound on the iterations that the tolerance needs. The ranks first move by at most twice the
 * number of nodes in all, and each iteration shrinks that by the damping. Any movement after the
 * bound is rounding error, which might never stop.
 */
static int64_t iterations_to_settle(const struct rules *rules)
{
	double shrinking = rules->damping + (rules->model == MODEL_SURFER ? SURFER_KEEPS : 0);
	double least_mean = 1 - shrinking;
	double needed = log(rules->tolerance) + log(least_mean / (2 * rules->nodes));

	return shrinking > 0 ? (int64_t)fmin(fmax(needed / log(shrinking), 0), 1e15) + 2 : 1;
}

int compute_ranks(spw_job *job, const struct tiling *tiling, const struct rank_options *options,
		  spw_dataset **ranks)
{
	bool settles = options->iterations == UNTIL_SETTLED;
	struct rules rules = { .layout = tiling->layout };
	struct spw_closure finishing = { .config = &rules, .config_size = sizeof(rules) };
	spw_dataset *shares = plan_sweep(tiling, &rules, NULL, true);
	int result = compute(shares);
	uint64_t unsettled = rules.layout.blocks;
	int64_t iterations;

	if (result < 0)
		return result;
	rules.model = options->model;
	rules.nodes = (double)spw_job_counter(job, NODES);
	rules.damping = options->damping;
	rules.tolerance = settles ? options->tolerance : 0;
	/* The sum of all ranks stays below 2^62. */
	rules.unit = ldexp(1, 61 - ilogb(rules.nodes));
	iterations = settles ? iterations_to_settle(&rules) : options->iterations;

	for (int64_t done = 0; done < iterations && unsettled > 0 && result == SPW_OK; done++) {
		shares = plan_sweep(tiling, &rules, shares, false);
		if (settles)
			result = count_unsettled_blocks(shares, &unsettled);
	}
	spw_release(tiling->tiles);
	*ranks = spw_zip(shares, tiling->degrees, emit_ranks, &finishing);
	return result;
}
