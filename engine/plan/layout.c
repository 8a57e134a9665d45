/* engine/plan/layout.c - giving each leg of a plan its spans of positions. */
#include "engine/plan/cut_list.h"
#include "engine/plan/file_split.h"
#include "engine/plan/planner.h"

/* Even an empty partition gets a position, and so a task: it has hooks to run and a part to write.
 */
static int add_span(struct spw_planner *planner, struct spw_span span)
{
	struct spw_env *env = spw_planner_env(planner);
	struct spw_plan *plan = &planner->plan;

	span.start = plan->size;
	if (__builtin_add_overflow(span.start, spw_max(span.to - span.from, 1), &span.end))
		return spw_error_set(&env->error, SPW_EINVAL, "the ranges are too long");
	plan->size = span.end;
	return spw_buffer_append(env, &plan->spans, &span, sizeof(span));
}

static int lay_out_files(struct spw_planner *planner, uint32_t leg)
{
	const spw_dataset *split = spw_planner_origin(planner, leg)->split;
	const struct spw_input *input = &spw_plan_leg(&planner->plan, leg)->source->files;
	uint64_t size = spw_file_split_size(split);
	struct spw_span span = { .leg = leg };
	int rc = SPW_OK;

	for (size_t i = 0; i < spw_input_count(input) && rc == SPW_OK; i++) {
		const struct spw_input_file *file = spw_input_file(input, i);
		uint64_t count = spw_file_split_count(split, i, size);

		for (uint64_t slice = 1; slice <= count && rc == SPW_OK; slice++) {
			span.from = span.to;
			span.to = slice < count ? file->position +
							  spw_fraction(file->size + 1, slice, count)
						: spw_input_file_end(input, file);
			rc = add_span(planner, span);
			span.partition++;
		}
	}
	return rc;
}

static int lay_out_evenly(struct spw_planner *planner, uint32_t leg, uint64_t size, uint32_t count)
{
	struct spw_span span = { .leg = leg };
	int rc = SPW_OK;

	for (; span.partition < count && rc == SPW_OK; span.partition++) {
		span.from = span.to;
		span.to = spw_fraction(size, span.partition + 1, count);
		rc = add_span(planner, span);
	}
	return rc;
}

static int lay_out_by_weight(struct spw_planner *planner, uint32_t leg, uint64_t size,
			     const spw_dataset *split)
{
	uint64_t spans_each = size / split->partitions / split->split.span_weight + 1;
	uint64_t count = spans_each * split->partitions;
	struct spw_span span = { .leg = leg };
	int rc = SPW_OK;

	for (uint64_t i = 0; i < count && rc == SPW_OK; i++) {
		span.from = span.to;
		span.to = spw_fraction(size, i + 1, count);
		span.partition = (uint32_t)(i / spans_each);
		rc = add_span(planner, span);
	}
	return rc;
}

static uint32_t span_count(const struct spw_planner *planner, uint32_t leg)
{
	const struct spw_leg_origin *origin = spw_planner_origin(planner, leg);

	if (!spw_plan_leg(&planner->plan, leg)->by_partition)
		return 1;
	return origin->split != NULL ? origin->split->partitions : origin->inputs[0]->partitions;
}

static int lay_out_source(struct spw_planner *planner, uint32_t number)
{
	const struct spw_leg *leg = spw_plan_leg(&planner->plan, number);
	uint64_t size = leg->source->format->size(leg->source);

	if (leg->by_partition && leg->by_file && size > 0)
		return lay_out_files(planner, number);
	return lay_out_evenly(planner, number, size, span_count(planner, number));
}

static int lay_out_materialized(struct spw_planner *planner, uint32_t number)
{
	const struct spw_leg *leg = spw_plan_leg(&planner->plan, number);
	const struct spw_leg_origin *origin = spw_planner_origin(planner, number);
	const uint64_t *bounds = SPW_ITEMS(origin->inputs[0]->stage->bounds, uint64_t);
	struct spw_span span = { .leg = number };
	int rc = SPW_OK;

	if (leg->by_partition && origin->split != NULL && origin->split->split.span_weight > 0)
		return lay_out_by_weight(planner, number, bounds[leg->partitions], origin->split);
	if (!leg->by_partition || origin->split != NULL)
		return lay_out_evenly(planner, number, bounds[leg->partitions],
				      span_count(planner, number));
	for (; span.partition < leg->partitions && rc == SPW_OK; span.partition++) {
		span.from = bounds[span.partition];
		span.to = bounds[span.partition + 1];
		rc = add_span(planner, span);
	}
	return rc;
}

/* Takes the leg's cuts off the front of `list`. */
static int lay_out_ranges(struct spw_planner *planner, uint32_t number, struct spw_slice *list)
{
	struct spw_plan *plan = &planner->plan;
	struct spw_leg *leg = spw_plan_leg(plan, number);
	struct spw_span span = { .leg = number };
	struct spw_listed_cut listed;
	int rc = SPW_OK;

	leg->unit = spw_cut_list_take_unit(list);
	leg->first_cut = SPW_LENGTH(plan->cuts, struct spw_cut);
	span.to = leg->unit;
	for (; rc == SPW_OK && spw_cut_list_take(list, &listed); span.to += leg->unit) {
		if (listed.starts_partition) {
			rc = add_span(planner, span);
			span.from = span.to;
			span.partition++;
		}
		leg->cut_count++;
		if (rc == SPW_OK)
			rc = spw_buffer_append(spw_planner_env(planner), &plan->cuts, &listed.cut,
					       sizeof(listed.cut));
	}
	return rc < 0 ? rc : add_span(planner, span);
}

int spw_planner_lay_out(struct spw_planner *planner)
{
	struct spw_slice list = spw_cut_list_legs(&planner->cut_list);
	int rc = SPW_OK;

	for (uint32_t i = 0; i < spw_plan_leg_count(&planner->plan) && rc == SPW_OK; i++) {
		struct spw_leg *leg = spw_plan_leg(&planner->plan, i);

		leg->start = planner->plan.size;
		if (leg->kind == SPW_LEG_SOURCE)
			rc = lay_out_source(planner, i);
		else if (leg->kind == SPW_LEG_MATERIALIZED)
			rc = lay_out_materialized(planner, i);
		else
			rc = lay_out_ranges(planner, i, &list);
		leg->end = planner->plan.size;
	}
	return rc;
}
