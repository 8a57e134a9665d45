#include "engine/plan/plan.h"

#include "engine/plan/cutter.h"
#include "engine/plan/file_split.h"

#include <inttypes.h>
#include <stdio.h>

/* The operators between a node and the stage, as a list that lives on the stack. */
struct trail {
	const spw_dataset *node;
	uint32_t offset; /* of the stage's partitions from this operator's */
	const struct trail *later;
};

static struct spw_env *env_of(const struct spw_plan *plan)
{
	return &plan->node->job->env;
}

static void depend_on(struct spw_plan *plan, const spw_dataset *node)
{
	if (node->stage != NULL)
		spw_digest_add_number(&plan->basis, node->stage->header.epoch);
}

static bool keeps_partitions(const spw_dataset *node)
{
	if (node->kind == SPW_NODE_STORE)
		return node->partitions > 1;
	return node->kind == SPW_NODE_SAVE && node->destination.parts;
}

static int add_steps(struct spw_plan *plan, struct spw_leg *leg, const struct trail *trail)
{
	struct spw_step step;
	int rc;

	if (trail == NULL)
		return SPW_OK;
	rc = add_steps(plan, leg, trail->later);
	step = (struct spw_step){ trail->node, leg->first_partition - trail->offset };
	leg->step_count++;
	leg->slicing = spw_max(leg->slicing, step.node->slicing);
	for (size_t i = 0; i < step.node->closure.side_count; i++)
		depend_on(plan, step.node->closure.sides[i]);
	return rc < 0 ? rc : spw_buffer_append(env_of(plan), &plan->steps, &step, sizeof(step));
}

static int add_leg(struct spw_plan *plan, spw_dataset *source, uint32_t first_partition,
		   const struct trail *trail)
{
	struct spw_leg leg = { .source = source,
			       .first_step = SPW_LENGTH(plan->steps, struct spw_step),
			       .first_partition = first_partition };
	int rc = add_steps(plan, &leg, trail);

	if (source->kind == SPW_NODE_SPLIT) {
		leg.split = source->partitions;
		leg.file_split = spw_node_splits_files(source) ? source : NULL;
		leg.source = source->inputs[0];
	}
	if (source->kind == SPW_NODE_GROUP)
		leg.input_count = source->inputs[1] != NULL ? 2 : 1;
	else if (spw_node_is_sorted_stage(source))
		leg.input_count = 1;
	depend_on(plan, leg.source);
	for (size_t i = 0; i < leg.input_count; i++) {
		depend_on(plan, spw_leg_input(&leg, i));
		leg.runs[i] = spw_stage_runs(spw_leg_input(&leg, i));
	}
	leg.by_partition = leg.slicing == SPW_SLICE_NEVER || keeps_partitions(plan->node);
	return rc < 0 ? rc : spw_buffer_append(env_of(plan), &plan->legs, &leg, sizeof(leg));
}

/* `offset` is the stage's number for the node's first partition. */
static int trace(struct spw_plan *plan, spw_dataset *node, uint32_t offset,
		 const struct trail *later)
{
	struct trail trail = { node, offset, later };
	int rc;

	switch (node->kind) {
	case SPW_NODE_APPLY:
	case SPW_NODE_FOLD:
		return trace(plan, node->inputs[0], offset, &trail);
	case SPW_NODE_GROUP:
		return add_leg(plan, node, offset, &trail);
	case SPW_NODE_UNION:
		rc = trace(plan, node->inputs[0], offset, later);
		offset += node->inputs[0]->partitions;
		return rc < 0 ? rc : trace(plan, node->inputs[1], offset, later);
	default:
		return add_leg(plan, node, offset, later);
	}
}

int spw_plan_trace(struct spw_plan *plan, spw_dataset *node)
{
	*plan = (struct spw_plan){ .node = node };
	return trace(plan, node->inputs[0], 0, NULL);
}

int spw_plan_merge(struct spw_plan *plan, spw_dataset *node, struct spw_run runs)
{
	struct spw_leg leg = { .source = node->inputs[0], .runs = { runs }, .input_count = 1 };

	*plan = (struct spw_plan){ .node = node, .merges = true };
	for (size_t i = 0; i < runs.count; i++)
		spw_digest_add_number(&plan->basis, runs.segments[i].id);
	return spw_buffer_append(env_of(plan), &plan->legs, &leg, sizeof(leg));
}

/* Even an empty partition gets a position, and so a task: it has hooks and a part file. */
static int add_span(struct spw_plan *plan, struct spw_span span)
{
	span.start = plan->size;
	if (__builtin_add_overflow(span.start, spw_max(span.to - span.from, 1), &span.end))
		return spw_error_set(&env_of(plan)->error, SPW_EINVAL, "the ranges are too long");
	plan->size = span.end;
	return spw_buffer_append(env_of(plan), &plan->spans, &span, sizeof(span));
}

static uint64_t source_size(const spw_dataset *source)
{
	switch (source->kind) {
	case SPW_NODE_TEXT:
	case SPW_NODE_BINARY:
		return source->files.size;
	case SPW_NODE_STORE:
		return SPW_ITEMS(source->stage->bounds, uint64_t)[source->partitions];
	default:
		return source->numbers[0];
	}
}

static int lay_out_files(struct spw_plan *plan, uint32_t number)
{
	const struct spw_leg *leg = spw_plan_leg(plan, number);
	const struct spw_input *input = &leg->source->files;
	uint64_t size = spw_file_split_size(leg->file_split);
	struct spw_span span = { .leg = number };
	int rc = SPW_OK;

	for (size_t i = 0; i < spw_input_count(input) && rc == SPW_OK; i++) {
		const struct spw_input_file *file = &spw_input_files(input)[i];
		uint64_t count = spw_file_split_count(leg->file_split, i, size);

		for (uint64_t slice = 1; slice <= count && rc == SPW_OK; slice++) {
			span.from = span.to;
			span.to = file->position + spw_fraction(file->size + 1, slice, count);
			rc = add_span(plan, span);
			span.partition++;
		}
	}
	return rc;
}

static int lay_out_positions(struct spw_plan *plan, uint32_t number)
{
	const struct spw_leg *leg = spw_plan_leg(plan, number);
	const spw_dataset *source = leg->source;
	uint32_t count = leg->split > 0 ? leg->split : source->partitions;
	bool as_stored = source->kind == SPW_NODE_STORE && leg->split == 0 && leg->by_partition;
	struct spw_span span = { .leg = number };
	int rc = SPW_OK;

	if (!leg->by_partition)
		count = 1;
	else if (leg->file_split != NULL && source->files.size > 0)
		return lay_out_files(plan, number);
	for (; span.partition < count && rc == SPW_OK; span.partition++) {
		span.from = span.to;
		span.to = as_stored ? SPW_ITEMS(source->stage->bounds, uint64_t)[span.partition + 1]
				    : spw_fraction(source_size(source), span.partition + 1, count);
		rc = add_span(plan, span);
	}
	return rc;
}

static int lay_out_ranges(struct spw_plan *plan, uint32_t number, struct spw_slice *list)
{
	struct spw_leg *leg = spw_plan_leg(plan, number);
	struct spw_span span = { .leg = number };
	struct spw_listed_cut listed;
	int rc = SPW_OK;

	leg->unit = spw_cut_list_take_unit(list);
	leg->first_cut = SPW_LENGTH(plan->cuts, struct spw_cut);
	span.to = leg->unit;
	for (; rc == SPW_OK && spw_cut_list_take(list, &listed); span.to += leg->unit) {
		if (listed.starts_partition) {
			rc = add_span(plan, span);
			span.from = span.to;
			span.partition++;
		}
		leg->cut_count++;
		if (rc == SPW_OK)
			rc = spw_buffer_append(env_of(plan), &plan->cuts, &listed.cut,
					       sizeof(listed.cut));
	}
	return rc < 0 ? rc : add_span(plan, span);
}

int spw_plan_lay_out(struct spw_plan *plan)
{
	struct spw_slice list = spw_cut_list_legs(&plan->cut_list);
	int rc = SPW_OK;

	for (uint32_t i = 0; i < spw_plan_leg_count(plan) && rc == SPW_OK; i++)
		rc = spw_plan_leg(plan, i)->input_count > 0 ? lay_out_ranges(plan, i, &list)
							    : lay_out_positions(plan, i);
	return rc;
}

void spw_plan_release(struct spw_plan *plan)
{
	spw_buffer_release(env_of(plan), &plan->legs);
	spw_buffer_release(env_of(plan), &plan->steps);
	spw_buffer_release(env_of(plan), &plan->spans);
	spw_buffer_release(env_of(plan), &plan->cut_list);
	spw_buffer_release(env_of(plan), &plan->cuts);
}

const struct spw_span *spw_plan_span(const struct spw_plan *plan, uint64_t position)
{
	const struct spw_span *spans = SPW_ITEMS(plan->spans, struct spw_span);
	size_t low = 0;
	size_t high = SPW_LENGTH(plan->spans, struct spw_span);

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (spans[middle].start <= position)
			low = middle;
		else
			high = middle;
	}
	return &spans[low];
}

uint32_t spw_plan_partition(const struct spw_plan *plan, const struct spw_span *span)
{
	if (!keeps_partitions(plan->node))
		return 0;
	return spw_plan_leg(plan, span->leg)->first_partition + span->partition;
}

void spw_plan_describe(const struct spw_plan *plan, uint64_t start, uint64_t end, char *text,
		       size_t size)
{
	const struct spw_span *span = spw_plan_span(plan, start);
	const struct spw_leg *leg = spw_plan_leg(plan, span->leg);
	uint64_t from = spw_span_offset(span, start);
	uint64_t to = spw_span_offset(span, end);

	if (leg->source->kind == SPW_NODE_TEXT || leg->source->kind == SPW_NODE_BINARY)
		spw_input_describe(&leg->source->files, from, to, text, size);
	else if (leg->by_partition)
		(void)snprintf(text, size, "partition %" PRIu32, span->partition);
	else if (leg->input_count > 0)
		(void)snprintf(text, size, "key range %" PRIu64 " of %zu", from / leg->unit + 1,
			       leg->cut_count + 1);
	else
		(void)snprintf(text, size, "%s %" PRIu64 " to %" PRIu64,
			       leg->source->kind == SPW_NODE_STORE ? "stored bytes" : "records",
			       from, to);
}
