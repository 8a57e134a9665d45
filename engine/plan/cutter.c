#include "engine/plan/cutter.h"

#include "engine/task/partitioner.h"
#include "spill/index.h"

#define RANGES_PER_WORKER 8
#define LEAST_RANGE SPW_MIB
#define USUAL_RANGE (32 * SPW_MIB)
/* Neighbours both read one block of each run, so a range takes this many at least. */
#define LEAST_BLOCKS_PER_RUN 8
/* The coordinator holds every cut, and its copy for the store: a kilobyte at worst. */
#define MEMORY_PER_RANGE (32 * SPW_KIB)

enum cut_kind { CUT_INSIDE, CUT_PARTITION, CUT_END_OF_LEG };

/* Followed by the key. */
struct __attribute__((packed)) stored_cut {
	uint64_t position;
	uint32_t run;
	uint16_t key_size;
	uint8_t kind;
};

struct sampler {
	struct spw_index_reader index;
	struct spw_index_entry entry;
	size_t run;
};

struct cutter {
	const spw_job *job;
	struct spw_env *env;
	const struct spw_leg *leg;
	struct spw_buffer *list;
	uint32_t partitions;
	uint32_t partition;
	uint64_t target;
	uint64_t pending; /* weight since the last cut */
	uint64_t count;
	size_t last_key_size; /* the last cut's key ends the list */
	bool divides_a_key;
	struct sampler **heap;
	size_t heap_size;
	struct spw_key_scale scale;
};

static int add_cut(struct cutter *cutter, struct spw_cut cut, enum cut_kind kind)
{
	struct stored_cut stored = { cut.position, cut.run, cut.key.size, kind };
	int rc = spw_buffer_append(cutter->env, cutter->list, &stored, sizeof(stored));

	cutter->pending = 0;
	cutter->count++;
	cutter->last_key_size = cut.key.size;
	return rc < 0 ? rc
		      : spw_buffer_append(cutter->env, cutter->list, cut.key.data, cut.key.size);
}

static int advance_to_partition(struct cutter *cutter, uint32_t partition)
{
	int rc = SPW_OK;

	while (cutter->leg->by_partition && cutter->partition < partition && rc == SPW_OK) {
		uint32_t prefix = __builtin_bswap32(++cutter->partition);

		rc = add_cut(cutter, (struct spw_cut){ .key = { &prefix, sizeof(prefix) } },
			     CUT_PARTITION);
	}
	return rc;
}

/* Any leading part of a group's key lies between groups. */
static struct spw_slice cut_key(const struct cutter *cutter, struct spw_slice key)
{
	const spw_dataset *source = cutter->leg->source;

	key.size = spw_min(key.size, SPW_CUT_KEY_LIMIT);
	if (source->kind == SPW_NODE_GROUP)
		(void)spw_group_key(&key, spw_prefix_size(cutter->partitions), source->numbers[0]);
	return key;
}

static int consider(struct cutter *cutter, const struct sampler *sampler)
{
	struct spw_slice whole = sampler->entry.key;
	struct spw_cut cut = { .key = cut_key(cutter, whole) };
	struct spw_slice last;
	int rc = SPW_OK;

	if (cutter->partitions > 1)
		rc = advance_to_partition(cutter, __builtin_bswap32(spw_load32(whole.data)));
	spw_key_scale_turn_to(&cutter->scale,
			      spw_skip(cut.key, spw_prefix_size(cutter->partitions)));
	if (rc < 0 || cutter->pending < cutter->target || cutter->leg->slicing == SPW_SLICE_NEVER)
		return rc;
	last = spw_bytes(cutter->list->data + cutter->list->size - cutter->last_key_size,
			 cutter->last_key_size);
	if (spw_compare(cut.key, last) > 0)
		return add_cut(cutter, cut, CUT_INSIDE);
	if (cutter->leg->slicing != SPW_SLICE_ANYWHERE || cut.key.size < whole.size)
		return SPW_OK;
	cut.run = sampler->run;
	cut.position = sampler->entry.place.position;
	cutter->divides_a_key = true;
	return add_cut(cutter, cut, CUT_INSIDE);
}

static bool precedes(const struct sampler *a, const struct sampler *b)
{
	int order = spw_compare(a->entry.key, b->entry.key);

	return order != 0 ? order < 0 : a->run < b->run;
}

static void sift_down(struct cutter *cutter, size_t at)
{
	struct sampler **heap = cutter->heap;

	for (size_t child; (child = 2 * at + 1) < cutter->heap_size; at = child) {
		struct sampler *sinking = heap[at];

		if (child + 1 < cutter->heap_size && precedes(heap[child + 1], heap[child]))
			child++;
		if (!precedes(heap[child], sinking))
			break;
		heap[at] = heap[child];
		heap[child] = sinking;
	}
}

static int open_samplers(struct cutter *cutter, struct sampler *samplers)
{
	for (size_t input = 0; input < cutter->leg->input_count; input++) {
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

static int merge_indexes(struct cutter *cutter, size_t runs)
{
	struct sampler *samplers = spw_new(cutter->env, runs * sizeof(*samplers));
	int rc = SPW_EMEMORY;

	cutter->heap = spw_new(cutter->env, runs * sizeof(struct sampler *));
	if (samplers != NULL && cutter->heap != NULL)
		rc = open_samplers(cutter, samplers);
	while (rc >= 0 && cutter->heap_size > 0) {
		struct sampler *first = cutter->heap[0];
		uint64_t position = first->entry.place.position;

		rc = spw_job_check_cancel(cutter->job, cutter->env);
		if (rc == SPW_OK)
			rc = consider(cutter, first);
		if (rc == SPW_OK)
			rc = spw_index_next(&first->index, &first->entry);
		if (rc == SPW_DONE) {
			cutter->heap[0] = cutter->heap[--cutter->heap_size];
		} else {
			cutter->pending += first->entry.place.position - position;
			spw_key_scale_add(&cutter->scale, first->entry.place.position - position);
		}
		sift_down(cutter, 0);
	}
	spw_delete(cutter->env, cutter->heap);
	spw_delete(cutter->env, samplers);
	return rc < 0 ? rc : SPW_OK;
}

static uint64_t range_size(const struct spw_plan *plan, uint64_t weight, size_t runs)
{
	uint64_t least = spw_max(LEAST_RANGE, runs * LEAST_BLOCKS_PER_RUN * SPW_BLOCK_SIZE);
	uint64_t most = USUAL_RANGE;
	uint64_t count;

	least = spw_max(least, weight / (plan->node->job->settings.memory / MEMORY_PER_RANGE));
	/* Each task of a shuffle leaves a run, which should be as long as memory allows. */
	if (plan->node->kind == SPW_NODE_SHUFFLE)
		most = spw_clamp(plan->shares.each / 2, USUAL_RANGE, 8 * USUAL_RANGE);
	count = weight / spw_clamp(weight / plan->shares.workers / RANGES_PER_WORKER, least, most);
	if (weight < 2 * LEAST_RANGE)
		return UINT64_MAX;
	return weight / spw_round_up(spw_max(count, 1), plan->shares.workers);
}

static int cut_leg(struct spw_plan *plan, const struct spw_leg *leg, bool *divides_a_key)
{
	struct cutter cutter = { .job = plan->node->job,
				 .env = &plan->node->job->env,
				 .leg = leg,
				 .list = &plan->cut_list,
				 .partitions = spw_leg_input(leg, 0)->partitions };
	size_t unit_offset = cutter.list->size;
	uint64_t weight = 0;
	uint64_t unit = 0;
	size_t runs = 0;
	int rc = spw_buffer_append(cutter.env, cutter.list, &unit, sizeof(unit));

	for (size_t i = 0; i < leg->input_count; i++) {
		weight += spw_run_totals(leg->runs[i]).weight;
		runs += spw_run_count(leg->runs[i]);
	}
	cutter.target = range_size(plan, weight, runs);
	if (rc == SPW_OK && cutter.target < weight)
		rc = merge_indexes(&cutter, runs);
	if (rc == SPW_OK && leg->slicing != SPW_SLICE_ANYWHERE)
		spw_advise_of_keys(&plan->node->job->monitor.advisor, plan->node->stage->serial,
				   &cutter.scale, weight, plan->shares.workers);
	if (rc == SPW_OK)
		rc = advance_to_partition(&cutter, cutter.partitions - 1);
	if (rc == SPW_OK)
		rc = add_cut(&cutter, (struct spw_cut){ .run = 0 }, CUT_END_OF_LEG);
	if (rc != SPW_OK)
		return rc;
	unit = weight / cutter.count + 1;
	memcpy(cutter.list->data + unit_offset, &unit, sizeof(unit));
	*divides_a_key |= cutter.divides_a_key;
	return SPW_OK;
}

/* Never 0, which a list starts with if it fits any arrangement of the runs. */
static uint64_t arrangement(const struct spw_plan *plan)
{
	struct spw_digest digest = { 0 };

	for (size_t i = 0; i < spw_plan_leg_count(plan); i++) {
		struct spw_run runs = spw_plan_leg(plan, i)->runs[0];

		for (size_t j = 0; j < runs.count; j++)
			spw_digest_add_number(&digest, runs.segments[j].id);
	}
	return digest.low | 1;
}

int spw_cut_plan(struct spw_plan *plan)
{
	bool divides_a_key = false;
	uint64_t needed = 0;
	int rc = spw_buffer_assign(&plan->node->job->env, &plan->cut_list,
				   spw_bytes(&needed, sizeof(needed)));

	for (size_t i = 0; i < spw_plan_leg_count(plan) && rc == SPW_OK; i++) {
		if (spw_plan_leg(plan, i)->input_count > 0)
			rc = cut_leg(plan, spw_plan_leg(plan, i), &divides_a_key);
	}
	if (rc == SPW_OK && divides_a_key) {
		needed = arrangement(plan);
		memcpy(plan->cut_list.data, &needed, sizeof(needed));
	}
	return rc;
}

bool spw_cut_list_fits(const struct spw_plan *plan)
{
	uint64_t needed;

	if (plan->cut_list.size < sizeof(needed))
		return false;
	needed = spw_load64(plan->cut_list.data);
	return needed == 0 || needed == arrangement(plan);
}

static const uint8_t *take_bytes(struct spw_slice *list, size_t size)
{
	const uint8_t *bytes = list->data;

	size = spw_min(size, list->size);
	*list = spw_bytes(bytes + size, list->size - size);
	return bytes;
}

struct spw_slice spw_cut_list_legs(const struct spw_buffer *list)
{
	struct spw_slice legs = spw_buffer_slice(list);

	take_bytes(&legs, sizeof(uint64_t));
	return legs;
}

uint64_t spw_cut_list_take_unit(struct spw_slice *list)
{
	return spw_max(spw_load64(take_bytes(list, sizeof(uint64_t))), 1);
}

bool spw_cut_list_take(struct spw_slice *list, struct spw_listed_cut *listed)
{
	struct stored_cut stored;

	if (list->size < sizeof(stored))
		return false;
	memcpy(&stored, take_bytes(list, sizeof(stored)), sizeof(stored));
	listed->cut.key.size = spw_min(stored.key_size, list->size);
	listed->cut.key.data = take_bytes(list, stored.key_size);
	listed->cut.run = stored.run;
	listed->cut.position = stored.position;
	listed->starts_partition = stored.kind == CUT_PARTITION;
	return stored.kind != CUT_END_OF_LEG;
}
