#include "engine/plan/planner.h"

#include "formats/files/copies.h"

#include <assert.h>

/* The operators between a dataset and the stage, as a list that lives on the call stack. */
struct trail {
	const spw_dataset *dataset;
	uint32_t offset; /* the stage's number for this operator's first partition */
	const struct trail *later;
};

struct spw_side spw_side_of(const spw_dataset *materialized)
{
	struct spw_run run = spw_stage_runs(materialized);

	assert(materialized->kind == SPW_DATASET_MATERIALIZED && materialized->stage->open);
	/* Every task may read all of it. */
	run.is_reread = true;
	return (struct spw_side){ .run = run,
				  .bounds = spw_buffer_slice(&materialized->stage->bounds),
				  .is_broadcast = materialized->materialized.is_broadcast };
}

static void depend_on(struct spw_planner *planner, const spw_dataset *stage)
{
	assert(stage->stage->open);
	spw_digest_add_number(&planner->basis, stage->stage->header.epoch);
}

static int add_side(struct spw_planner *planner, spw_dataset *dataset)
{
	struct spw_env *env = spw_planner_env(planner);
	struct spw_side side = spw_side_of(dataset);
	int rc = spw_buffer_append(env, &planner->sides, &dataset, sizeof(spw_dataset *));

	depend_on(planner, dataset);
	return rc < 0 ? rc : spw_buffer_append(env, &planner->plan.sides, &side, sizeof(side));
}

static int add_step(struct spw_planner *planner, struct spw_leg *leg, const struct trail *trail)
{
	struct spw_plan *plan = &planner->plan;
	const spw_dataset *dataset = trail->dataset;
	struct spw_step step = { .function = &dataset->function,
				 .partitions = dataset->partitions,
				 .first_partition = leg->first_partition - trail->offset,
				 .first_side = SPW_LENGTH(plan->sides, struct spw_side),
				 .side_count = dataset->side_count };
	int rc = spw_buffer_append(spw_planner_env(planner), &plan->steps, &step, sizeof(step));

	leg->step_count++;
	leg->slicing = spw_max(leg->slicing, step.function->slicing);
	leg->in_turn |= step.function->in_turn || leg->slicing == SPW_SLICE_NEVER;
	for (size_t i = 0; i < dataset->side_count && rc == SPW_OK; i++)
		rc = add_side(planner, dataset->sides[i]);
	return rc;
}

/* Counting by key is "make every value 1" and then a sum. The hash combiner can do both at once. */
static bool combiner_can_count(const struct spw_product *product, const struct spw_function *last)
{
	return product->kind == SPW_PRODUCT_SHUFFLED && product->combiner != NULL &&
	       product->combiner->combiner == SPW_COMBINE_SUM && last->operation != NULL &&
	       last->operation->sets_ones;
}

/* Adds the last operator first, which is the order in which a task builds its sinks. */
static int add_steps(struct spw_planner *planner, struct spw_leg *leg, const struct trail *trail)
{
	int rc;

	if (trail == NULL)
		return SPW_OK;
	if (trail->later == NULL &&
	    combiner_can_count(&planner->plan.product, &trail->dataset->function)) {
		leg->counts_keys = true;
		return SPW_OK;
	}
	rc = add_steps(planner, leg, trail->later);
	return rc < 0 ? rc : add_step(planner, leg, trail);
}

static struct spw_leg_origin origin_of(spw_dataset *start)
{
	if (start->kind == SPW_DATASET_SPLIT)
		return (struct spw_leg_origin){ .inputs = { start->inputs[0] }, .split = start };
	if (start->kind == SPW_DATASET_GROUP)
		return (struct spw_leg_origin){ .inputs = { start->inputs[0], start->inputs[1] } };
	return (struct spw_leg_origin){ .inputs = { start } };
}

/* A leg with its input, but without steps or positions. */
static struct spw_leg leg_of(const spw_dataset *start, const struct spw_leg_origin *origin)
{
	spw_dataset *first = origin->inputs[0];
	struct spw_leg leg = { .kind = SPW_LEG_SOURCE, .source = spw_source_of(first) };

	leg.by_file = origin->split != NULL && origin->split->split.by_file;
	if (leg.source != NULL)
		return leg;
	leg.kind = spw_is_sorted_stage(first) ? SPW_LEG_SORTED : SPW_LEG_MATERIALIZED;
	leg.partitions = first->partitions;
	for (size_t i = 0; i < SPW_COUNT(origin->inputs) && origin->inputs[i] != NULL; i++) {
		leg.runs[i] = spw_stage_runs(origin->inputs[i]);
		leg.sorted_inputs += spw_is_sorted_stage(origin->inputs[i]);
	}
	if (start->kind == SPW_DATASET_GROUP) {
		const struct spw_grouping *grouping = start->function.parameters.data;

		assert(leg.kind == SPW_LEG_SORTED);
		leg.kind = SPW_LEG_GROUPS;
		leg.group_fields = grouping->fields;
	}
	return leg;
}

static int append_leg(struct spw_planner *planner, const struct spw_leg *leg,
		      const struct spw_leg_origin *origin)
{
	struct spw_env *env = spw_planner_env(planner);
	int rc = spw_buffer_append(env, &planner->origins, origin, sizeof(*origin));

	return rc < 0 ? rc : spw_buffer_append(env, &planner->plan.legs, leg, sizeof(*leg));
}

static int add_leg(struct spw_planner *planner, spw_dataset *start, uint32_t first_partition,
		   const struct trail *trail)
{
	struct spw_leg_origin origin = origin_of(start);
	struct spw_leg leg = leg_of(start, &origin);
	int rc;

	leg.first_step = SPW_LENGTH(planner->plan.steps, struct spw_step);
	leg.first_partition = first_partition;
	rc = add_steps(planner, &leg, trail);
	if (origin.split != NULL && leg.by_file && leg.slicing == SPW_SLICE_NEVER)
		leg.archive_slice = origin.split->split.sizes.archive_slice;
	leg.by_partition = leg.in_turn || planner->plan.product.keeps_partitions;
	for (size_t i = 0; i < SPW_COUNT(origin.inputs) && origin.inputs[i] != NULL; i++) {
		if (origin.inputs[i]->stage != NULL)
			depend_on(planner, origin.inputs[i]);
	}
	return rc < 0 ? rc : append_leg(planner, &leg, &origin);
}

/* `offset` is the stage's number for the dataset's first partition. */
static int trace(struct spw_planner *planner, spw_dataset *dataset, uint32_t offset,
		 const struct trail *later)
{
	struct trail trail = { dataset, offset, later };
	int rc;

	switch (dataset->kind) {
	case SPW_DATASET_APPLY:
	case SPW_DATASET_FOLD:
		return trace(planner, dataset->inputs[0], offset, &trail);
	case SPW_DATASET_GROUP:
		return add_leg(planner, dataset, offset, &trail);
	case SPW_DATASET_UNION:
		rc = trace(planner, dataset->inputs[0], offset, later);
		offset += dataset->inputs[0]->partitions;
		return rc < 0 ? rc : trace(planner, dataset->inputs[1], offset, later);
	default:
		return add_leg(planner, dataset, offset, later);
	}
}

static struct spw_product product_of(const spw_dataset *stage)
{
	struct spw_product product = { .order = stage->order };

	switch (stage->kind) {
	case SPW_DATASET_SHUFFLE:
		product.kind = SPW_PRODUCT_SHUFFLED;
		product.combiner = stage->function.code != NULL ? &stage->function : NULL;
		break;
	case SPW_DATASET_SORTED:
		product.kind = SPW_PRODUCT_SORTED;
		break;
	case SPW_DATASET_MATERIALIZED:
		product.kind = SPW_PRODUCT_RECORDS;
		product.keeps_partitions = stage->partitions > 1;
		break;
	default:
		assert(stage->kind == SPW_DATASET_SAVE);
		product.kind = SPW_PRODUCT_BODIES;
		product.keeps_partitions = stage->save.destination.parts;
		product.style = stage->save.style;
	}
	return product;
}

static void begin(struct spw_planner *planner, spw_dataset *dataset, struct spw_product product)
{
	const struct spw_settings *settings = &dataset->job->settings;

	*planner = (struct spw_planner){ .dataset = dataset };
	planner->plan.product = product;
	planner->plan.rules = (struct spw_rules){ .compress = settings->compress,
						  .memory = settings->memory,
						  .skip_bad = settings->skip_bad,
						  .is_incremental = settings->incremental,
						  .heartbeat = settings->heartbeat };
}

static uint64_t input_size(const struct spw_leg *leg)
{
	if (leg->source == NULL)
		return spw_run_totals(leg->runs[0]).weight + spw_run_totals(leg->runs[1]).weight;
	return leg->source->format->reads_files ? spw_copies_guess_size(&leg->source->files)
						: leg->source->format->size(leg->source);
}

uint64_t spw_planner_input_size(const struct spw_planner *planner)
{
	uint64_t size = 0;

	for (size_t i = 0; i < spw_plan_leg_count(&planner->plan); i++)
		size += spw_min(input_size(spw_plan_leg(&planner->plan, i)), UINT64_MAX - size);
	return size;
}

static bool is_small(const struct spw_planner *planner)
{
	const spw_job *job = planner->dataset->job;

	return planner->dataset->kind != SPW_DATASET_SAVE && spw_db_has_journal(job->db) &&
	       spw_planner_input_size(planner) < job->settings.small_stage;
}

int spw_planner_trace(struct spw_planner *planner, spw_dataset *dataset)
{
	int rc;

	begin(planner, dataset, product_of(dataset));
	rc = trace(planner, dataset->inputs[0], 0, NULL);
	planner->plan.rules.is_small = is_small(planner);
	return rc;
}

int spw_planner_trace_merge(struct spw_planner *planner, spw_dataset *merge, struct spw_run runs)
{
	struct spw_leg_origin origin = origin_of(merge->inputs[0]);
	struct spw_leg leg = leg_of(merge->inputs[0], &origin);

	begin(planner, merge, product_of(merge->inputs[0]));
	planner->plan.product.kind = SPW_PRODUCT_MERGED;
	leg.runs[0] = runs;
	for (size_t i = 0; i < runs.count; i++)
		spw_digest_add_number(&planner->basis, runs.segments[i].id);
	return append_leg(planner, &leg, &origin);
}

void spw_planner_release(struct spw_planner *planner)
{
	struct spw_env *env = spw_planner_env(planner);

	spw_plan_release(env, &planner->plan);
	spw_buffer_release(env, &planner->origins);
	spw_buffer_release(env, &planner->sides);
	spw_buffer_release(env, &planner->cut_list);
}
