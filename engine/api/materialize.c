/* engine/api/materialize.c - the transformations that may put their records on disk. */
#include "engine/api/build.h"
#include "engine/graph/liveness.h"
#include "engine/graph/stage.h"
#include "engine/task/call.h"
#include "formats/files/witness.h"

#include <inttypes.h>

static spw_dataset *materialize_as(spw_dataset *input, struct spw_materialized materialized)
{
	spw_dataset model = { .kind = SPW_DATASET_MATERIALIZED,
			      .inputs = { input },
			      .partitions = 1,
			      .materialized = materialized };

	return spw_dataset_new(spw_job_of(input), &model, NULL);
}

spw_dataset *spw_split(spw_dataset *input, uint32_t partitions)
{
	spw_dataset model = { .kind = SPW_DATASET_SPLIT, .partitions = partitions };

	if (input == NULL)
		return NULL;
	if (partitions == 0 || partitions > SPW_PARTITION_LIMIT)
		return spw_refuse(input->job, "a split takes 1 to %" PRIu32 " partitions",
				  SPW_PARTITION_LIMIT);
	/* Only those two kinds have positions to divide. */
	if (input->kind != SPW_DATASET_SOURCE && input->kind != SPW_DATASET_MATERIALIZED)
		input = spw_materialize_flat(input);
	model.inputs[0] = input;
	return spw_dataset_new(spw_job_of(input), &model, NULL);
}

spw_dataset *spw_split_in_spans(spw_dataset *materialized, uint32_t partitions, uint64_t weight)
{
	spw_dataset model = { .kind = SPW_DATASET_SPLIT,
			      .inputs = { materialized },
			      .partitions = partitions,
			      .split.span_weight = weight };

	return spw_dataset_new(spw_job_of(materialized), &model, NULL);
}

static bool is_costly_to_divide(spw_dataset *dataset)
{
	const struct spw_source *source;

	if (dataset == NULL || !spw_reads_files(dataset))
		return false;
	source = spw_source_of(dataset);
	if (source != NULL)
		return spw_input_is_decoded(&source->files) ||
		       spw_input_count(&source->files) > SPW_MOST_PARTS;
	return is_costly_to_divide(dataset->inputs[0]) || is_costly_to_divide(dataset->inputs[1]);
}

spw_dataset *spw_divide(spw_dataset *input)
{
	uint32_t partitions;

	if (spw_partition_count(input, &partitions) < 0)
		return NULL;
	if (!is_costly_to_divide(input) &&
	    !(input->job->settings.incremental && spw_reads_files(input)))
		return input;
	return spw_split(spw_materialize_flat(input), partitions);
}

spw_dataset *spw_split_files(spw_dataset *text, const struct spw_file_split *split)
{
	spw_dataset model = { .kind = SPW_DATASET_SPLIT,
			      .inputs = { text },
			      .split.by_file = true };
	const struct spw_source *source = text != NULL ? spw_source_of(text) : NULL;

	if (source == NULL || split == NULL || !source->format->reads_files)
		return spw_refuse(spw_job_of(text),
				  "splitting files needs sizes, and a dataset of spw_read_text()");
	model.split.sizes = *split;
	return SPW_REFUSE_RESERVED(text->job, split) ? NULL
						     : spw_dataset_new(text->job, &model, NULL);
}

spw_dataset *spw_cache(spw_dataset *input)
{
	spw_dataset *stage = spw_as_stage(input);

	if (stage == NULL)
		return NULL;
	stage->stage->cached = true;
	stage->stage->was_cached = true;
	spw_liveness_update(stage);
	return stage;
}

spw_dataset *spw_broadcast(spw_dataset *input)
{
	return materialize_as(input, (struct spw_materialized){ .is_broadcast = true });
}

spw_dataset *spw_broadcast_hashed(spw_dataset *input)
{
	struct spw_materialized hashed = { .is_broadcast = true, .is_hashed = true };

	return materialize_as(input, hashed);
}

spw_dataset *spw_broadcast_built(spw_dataset *input, spw_build_fn *build, const void *argument)
{
	struct spw_materialized built = { .is_broadcast = true,
					  .build = build,
					  .build_argument = argument };

	return materialize_as(input, built);
}

static int limit_push(spw_call *call, struct spw_record *records, size_t count)
{
	uint64_t limit = *(const uint64_t *)call->function.parameters.data;
	uint64_t *passed = call->operator_state;
	int rc;

	count = spw_min(count, limit - *passed);
	*passed += count;
	rc = spw_call_forward(call, records, count);
	return rc == SPW_OK && *passed == limit ? SPW_DONE : rc;
}

static spw_dataset *limit(spw_dataset *input, uint64_t count, enum spw_slicing slicing)
{
	static const struct spw_operator operation = { .name = "limit",
						       .push = limit_push,
						       .state_size = sizeof(uint64_t),
						       .may_stop = true };
	struct spw_function function = { .operation = &operation,
					 .parameters = { &count, sizeof(count) },
					 .slicing = slicing };

	return spw_apply(input, function, NULL, SPW_CHANGES_KEYS);
}

/* Each task stops at `count`, and no more tasks start once the leading ones have that many. */
spw_dataset *spw_take(spw_dataset *input, uint64_t count)
{
	struct spw_materialized limited = { .is_limited = true, .limit = count };
	spw_dataset *enough = materialize_as(limit(input, count, SPW_SLICE_ANYWHERE), limited);

	return limit(enough, count, SPW_SLICE_NEVER);
}
