#include "engine/plan/cutter.h"

#include "engine/plan/cut_list.h"
#include "engine/plan/keys.h"
#include "spill/heap.h"
#include "spill/index.h"

#define RANGES_PER_WORKER 8
#define LEAST_RANGE SPW_MIB
#define USUAL_RANGE (32 * SPW_MIB)
/* At a cut, the tasks on both sides read the same block of each run. Ranges must dwarf that. */
#define LEAST_BLOCKS_PER_RUN 8
/* The coordinator holds every cut twice, a kilobyte at worst. So there is at most one cut for this
 * much of --memory. */
#define MEMORY_PER_RANGE (32 * SPW_KIB)

/* A run's index, at its next block. */
struct sampler {
	struct spw_index_reader index;
	struct spw_index_entry entry;
	size_t run;
};

struct cutter {
	struct spw_planner *planner;
	struct spw_env *env;
	const struct spw_leg *leg;
	struct sampler **heap; /* the least key on top */
	size_t heap_size;

	uint64_t range_weight; /* that each range aims for */
	uint64_t weight;       /* since the last cut */
	uint64_t widest;       /* the most that `weight` has been */
	uint64_t cut_count;
	uint32_t partition;
	size_t last_key_size; /* of the last cut */

	/* Consecutive blocks that start with one key tell its weight. */
	uint64_t streak_hash;
	struct spw_heavy_key streak, heaviest;
};

static int add_cut(struct cutter *cutter, struct spw_cut cut, bool starts_partition)
{
	cutter->weight = 0;
	cutter->cut_count++;
	cutter->last_key_size = cut.key.size;
	return spw_cut_list_add(cutter->env, &cutter->planner->cut_list,
				(struct spw_listed_cut){ cut, starts_partition });
}

static struct spw_slice last_cut_key(const struct cutter *cutter)
{
	struct spw_slice list = spw_buffer_slice(&cutter->planner->cut_list);

	return spw_skip(list, list.size - cutter->last_key_size);
}

static int advance_to_partition(struct cutter *cutter, uint32_t partition)
{
	int rc = SPW_OK;

	while (cutter->leg->by_partition && cutter->partition < partition && rc == SPW_OK) {
		uint32_t prefix = __builtin_bswap32(++cutter->partition);

		rc = add_cut(cutter, (struct spw_cut){ .key = { &prefix, sizeof(prefix) } }, true);
	}
	return rc;
}

static bool may_cut_inside_keys(const struct spw_leg *leg)
{
	return leg->kind == SPW_LEG_SORTED && leg->slicing == SPW_SLICE_ANYWHERE;
}

/* A cut must not divide a group. Any leading part of a group's key sorts before the whole group. */
static struct spw_slice key_for_cut(const struct spw_leg *leg, struct spw_slice key)
{
	key.size = spw_min(key.size, SPW_CUT_KEY_LIMIT);
	(void)spw_group_key(&key, spw_prefix_size(leg->partitions), leg->group_fields);
	return key;
}

static void begin_streak_if_new(struct cutter *cutter, struct spw_slice key)
{
	uint64_t hash = spw_hash(key.data, key.size, 0);

	if (hash == cutter->streak_hash)
		return;
	cutter->streak_hash = hash;
	cutter->streak = (struct spw_heavy_key){ .size = key.size };
	memcpy(cutter->streak.bytes, key.data, spw_min(key.size, SPW_KEY_KEPT));
}

static void weigh_block(struct cutter *cutter, uint64_t weight)
{
	cutter->weight += weight;
	cutter->widest = spw_max(cutter->widest, cutter->weight);
	cutter->streak.weight += weight;
	if (cutter->streak.weight > cutter->heaviest.weight)
		cutter->heaviest = cutter->streak;
}

/* Cuts in front of the sampler's block, if the range is full and the leg allows a cut there. */
static int consider_cut(struct cutter *cutter, const struct sampler *sampler)
{
	const struct spw_leg *leg = cutter->leg;
	struct spw_slice whole = sampler->entry.key;
	struct spw_cut cut = { .key = key_for_cut(leg, whole) };
	int rc = SPW_OK;

	if (leg->partitions > 1)
		rc = advance_to_partition(cutter, __builtin_bswap32(spw_load32(whole.data)));
	begin_streak_if_new(cutter, spw_skip(cut.key, spw_prefix_size(leg->partitions)));
	if (rc < 0 || cutter->weight < cutter->range_weight || leg->in_turn)
		return rc;
	if (spw_compare(cut.key, last_cut_key(cutter)) > 0)
		return add_cut(cutter, cut, false);

	/* One key has filled the whole range. Only a cut inside it can help. */
	if (!may_cut_inside_keys(leg) || cut.key.size < whole.size)
		return SPW_OK;
	cut.run = sampler->run;
	cut.position = sampler->entry.place.position;
	(void)spw_cut_list_pin(&cutter->planner->cut_list, &cutter->planner->plan);
	return add_cut(cutter, cut, false);
}

static bool precedes(const void *first, const void *second)
{
	const struct sampler *a = *(const struct sampler *const *)first;
	const struct sampler *b = *(const struct sampler *const *)second;
	int order = spw_compare(a->entry.key, b->entry.key);

	return order != 0 ? order < 0 : a->run < b->run;
}

static void sift_down(struct cutter *cutter, size_t at)
{
	spw_heap_sift_down(cutter->heap, cutter->heap_size, sizeof(struct sampler *), at, precedes);
}

static int open_samplers(struct cutter *cutter, struct sampler *samplers)
{
	for (size_t input = 0; input < cutter->leg->sorted_inputs; input++) {
		struct spw_run list = cutter->leg->runs[input];
		struct spw_run run;

		while (spw_run_take(&list, &run)) {
			struct sampler *sampler = &samplers[cutter->heap_size];
			int rc;

			sampler->run = cutter->heap_size;
			spw_index_reader_init(&sampler->index, cutter->env, run);
			rc = spw_index_next(&sampler->index, &sampler->entry);
			if (rc < 0)
				return rc;
			cutter->heap[cutter->heap_size++] = sampler;
		}
	}
	for (size_t at = cutter->heap_size / 2; at-- > 0;)
		sift_down(cutter, at);
	return SPW_OK;
}

static int take_least_block(struct cutter *cutter)
{
	struct sampler *least = cutter->heap[0];
	uint64_t position = least->entry.place.position;
	int rc = consider_cut(cutter, least);

	if (rc == SPW_OK)
		rc = spw_index_next(&least->index, &least->entry);
	if (rc < 0)
		return rc;
	if (rc == SPW_DONE)
		cutter->heap[0] = cutter->heap[--cutter->heap_size];
	else
		weigh_block(cutter, least->entry.place.position - position);
	sift_down(cutter, 0);
	return SPW_OK;
}

static int merge_indexes(struct cutter *cutter, size_t runs)
{
	struct sampler *samplers = spw_new(cutter->env, runs * sizeof(*samplers));
	int rc = SPW_EMEMORY;

	cutter->heap = spw_new(cutter->env, runs * sizeof(struct sampler *));
	if (samplers != NULL && cutter->heap != NULL)
		rc = open_samplers(cutter, samplers);
	while (rc == SPW_OK && cutter->heap_size > 0) {
		rc = spw_job_check_cancel(cutter->planner->dataset->job);
		if (rc == SPW_OK)
			rc = take_least_block(cutter);
	}
	spw_delete(cutter->env, cutter->heap);
	spw_delete(cutter->env, samplers);
	return rc;
}

/* A run of the least blocks still costs its seek, so it counts as if they were twice the size. */
static uint64_t least_range(const struct spw_leg *leg)
{
	uint64_t blocks = 0;

	for (size_t i = 0; i < leg->sorted_inputs; i++) {
		struct spw_run run;

		for (struct spw_run list = leg->runs[i]; spw_run_take(&list, &run);)
			blocks += spw_clamp(spw_run_totals(run).largest_block,
					    2 * SPW_LEAST_BLOCK_SIZE, SPW_BLOCK_SIZE);
	}
	return spw_max(LEAST_RANGE, LEAST_BLOCKS_PER_RUN * blocks);
}

/* Aims for a number of ranges that the workers divide evenly. */
static uint64_t choose_range_weight(const struct spw_planner *planner, const struct spw_leg *leg,
				    uint64_t weight)
{
	const struct spw_shares *shares = &planner->plan.shares;
	uint64_t most_ranges = planner->dataset->job->settings.memory / MEMORY_PER_RANGE;
	uint64_t least = least_range(leg);
	uint64_t most = USUAL_RANGE;
	uint64_t count;

	if (weight < 2 * LEAST_RANGE)
		return UINT64_MAX;
	least = spw_max(least, weight / most_ranges);
	/* Each task of a shuffle leaves a run, which should be as long as memory allows. */
	if (planner->plan.product.kind == SPW_PRODUCT_SHUFFLED)
		most = spw_clamp(shares->each / 2, USUAL_RANGE, 8 * USUAL_RANGE);
	count = weight / spw_clamp(weight / shares->workers / RANGES_PER_WORKER, least, most);
	return weight / spw_round_up(spw_max(count, 1), shares->workers);
}

/*
 * A range takes as many positions as the average one weighs. But a join can divide a hot key only
 * as far as its left records have positions, so it gets twice what its widest range seems to need.
 */
static uint64_t choose_unit(const struct cutter *cutter, uint64_t weight)
{
	struct spw_segment left = spw_run_totals(cutter->leg->runs[0]);
	uint64_t unit = weight / (cutter->cut_count + 1) + 1;
	uint64_t widest = cutter->widest > 0 ? cutter->widest : weight;

	if (!spw_leg_divides_keys(cutter->leg) || left.weight == 0)
		return unit;
	return spw_max(unit,
		       2 * spw_fraction(left.records, spw_min(widest, left.weight), left.weight));
}

static int cut_leg(struct spw_planner *planner, const struct spw_leg *leg,
		   struct spw_heavy_key *heaviest)
{
	struct cutter cutter = { .planner = planner, .env = spw_planner_env(planner), .leg = leg };
	uint64_t weight = 0;
	size_t runs = 0;
	size_t listed_leg;
	int rc = spw_cut_list_begin_leg(cutter.env, &planner->cut_list, &listed_leg);

	for (size_t i = 0; i < leg->sorted_inputs; i++) {
		weight += spw_run_totals(leg->runs[i]).weight;
		runs += spw_run_count(leg->runs[i]);
	}
	cutter.range_weight = choose_range_weight(planner, leg, weight);
	if (rc == SPW_OK && cutter.range_weight < weight)
		rc = merge_indexes(&cutter, runs);
	if (rc == SPW_OK)
		rc = advance_to_partition(&cutter, leg->partitions - 1);
	if (rc < 0)
		return rc;
	if (!may_cut_inside_keys(leg) && cutter.heaviest.weight > heaviest->weight) {
		*heaviest = cutter.heaviest;
		heaviest->leg_weight = weight;
	}
	return spw_cut_list_end_leg(cutter.env, &planner->cut_list, listed_leg,
				    choose_unit(&cutter, weight));
}

int spw_cut_legs(struct spw_planner *planner, struct spw_heavy_key *heaviest)
{
	const struct spw_plan *plan = &planner->plan;
	int rc = spw_cut_list_begin(spw_planner_env(planner), &planner->cut_list);

	*heaviest = (struct spw_heavy_key){ 0 };
	for (size_t i = 0; i < spw_plan_leg_count(plan) && rc == SPW_OK; i++) {
		if (spw_plan_leg(plan, i)->sorted_inputs > 0)
			rc = cut_leg(planner, spw_plan_leg(plan, i), heaviest);
	}
	return rc;
}
