#include "engine/plan/plan.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#define USUAL_ATTEMPTS 4

void spw_plan_release(struct spw_env *env, struct spw_plan *plan)
{
	spw_buffer_release(env, &plan->legs);
	spw_buffer_release(env, &plan->steps);
	spw_buffer_release(env, &plan->sides);
	spw_buffer_release(env, &plan->spans);
	spw_buffer_release(env, &plan->cuts);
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
	assert(high > 0 && position < spans[low].end);
	return &spans[low];
}

const struct spw_input *spw_plan_sparse_input(const struct spw_plan *plan,
					      const struct spw_span *span)
{
	const struct spw_source *source = spw_plan_leg(plan, span->leg)->source;

	return source != NULL && source->files.is_sparse ? &source->files : NULL;
}

uint64_t spw_leg_slice_end(const struct spw_leg *leg, uint64_t offset)
{
	const struct spw_input_file *file;

	if (leg->archive_slice == 0 || offset >= leg->source->files.size)
		return 0;
	file = spw_input_file_at(&leg->source->files, offset);
	if (file->decoding == SPW_AS_STORED)
		return 0;
	return file->position +
	       ((offset - file->position) / leg->archive_slice + 1) * leg->archive_slice;
}

static bool has_sparse_input(const struct spw_plan *plan)
{
	for (size_t i = 0; i < spw_plan_leg_count(plan); i++) {
		const struct spw_source *source = spw_plan_leg(plan, i)->source;

		if (source != NULL && source->files.is_sparse)
			return true;
	}
	return false;
}

uint64_t spw_plan_weigh(const struct spw_plan *plan, uint64_t start, uint64_t end)
{
	uint64_t weight = 0;

	if (!has_sparse_input(plan))
		return end - start;
	while (start < end) {
		const struct spw_span *span = spw_plan_span(plan, start);
		const struct spw_input *input = spw_plan_sparse_input(plan, span);
		uint64_t stop = spw_min(end, spw_plan_leg(plan, span->leg)->end);

		if (input != NULL)
			weight += spw_input_weigh(
					  input,
					  spw_span_offset(spw_plan_span(plan, stop - 1), stop)) -
				  spw_input_weigh(input, spw_span_offset(span, start));
		else
			weight += stop - start;
		start = stop;
	}
	return weight;
}

uint32_t spw_plan_partition(const struct spw_plan *plan, const struct spw_span *span)
{
	if (!plan->product.keeps_partitions)
		return 0;
	return spw_plan_leg(plan, span->leg)->first_partition + span->partition;
}

static bool is_built_in_combiner(const struct spw_function *function)
{
	return function->operation == NULL && function->combiner != SPW_COMBINE_CALL;
}

bool spw_leg_calls_functions(const struct spw_plan *plan, const struct spw_leg *leg)
{
	const struct spw_product *product = &plan->product;

	for (size_t i = 0; i < leg->step_count; i++) {
		if (!is_built_in_combiner(spw_plan_step(plan, leg->first_step + i)->function))
			return true;
	}
	return product->order.function != NULL ||
	       (product->combiner != NULL && !is_built_in_combiner(product->combiner));
}

size_t spw_plan_attempts(const struct spw_plan *plan)
{
	size_t most = 0;

	for (size_t i = 0; i < SPW_LENGTH(plan->steps, struct spw_step); i++)
		most = spw_max(most, spw_plan_step(plan, i)->function->attempts);
	return most > 0 ? most : USUAL_ATTEMPTS;
}

void spw_plan_describe(const struct spw_plan *plan, uint64_t start, uint64_t end, char *text,
		       size_t size)
{
	const struct spw_span *span = spw_plan_span(plan, start);
	const struct spw_leg *leg = spw_plan_leg(plan, span->leg);
	const struct spw_source *source = leg->source;
	uint64_t from = spw_span_offset(span, start);
	uint64_t to = spw_span_offset(span, end);

	/* A place in a file tells a user more than the number of a partition. */
	if (source != NULL && (source->format->reads_files || !leg->by_partition))
		source->format->describe(source, from, to, text, size);
	else if (leg->by_partition)
		(void)snprintf(text, size, "partition %" PRIu32, span->partition);
	else if (leg->sorted_inputs > 0)
		(void)snprintf(text, size, "key range %" PRIu64 " of %zu", from / leg->unit + 1,
			       leg->cut_count + 1);
	else
		(void)snprintf(text, size, "stored bytes %" PRIu64 " to %" PRIu64, from, to);
}
