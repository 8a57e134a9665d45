/* engine/api/materialize.c - the transformations that store their result. */
#include "engine/graph/liveness.h"
#include "engine/task/call.h"

#include <inttypes.h>

static spw_dataset *new_store(spw_dataset *input, spw_dataset model)
{
	model.kind = SPW_NODE_STORE;
	model.inputs[0] = input;
	return spw_node_new(spw_job_of(input), &model, NULL);
}

spw_dataset *spw_as_store(spw_dataset *input)
{
	if (input != NULL && input->kind == SPW_NODE_STORE)
		return input;
	return new_store(input, (spw_dataset){ .partitions = 0 });
}

spw_dataset *spw_flat_store(spw_dataset *input)
{
	return new_store(input, (spw_dataset){ .partitions = 1 });
}

spw_dataset *spw_as_sorted_stage(spw_dataset *input)
{
	spw_dataset model = { .kind = SPW_NODE_SORTED, .inputs = { input } };

	if (input == NULL || spw_node_is_sorted_stage(input))
		return input;
	model.order = input->order;
	return spw_node_new(input->job, &model, NULL);
}

spw_dataset *spw_as_stage(spw_dataset *input)
{
	if (input != NULL && input->order.count > 0)
		return spw_as_sorted_stage(input);
	return spw_as_store(input);
}

spw_dataset *spw_split(spw_dataset *input, uint32_t partitions)
{
	spw_dataset model = { .kind = SPW_NODE_SPLIT, .partitions = partitions };

	if (input == NULL)
		return NULL;
	if (partitions == 0 || partitions > SPW_PARTITION_LIMIT)
		return spw_refuse(input->job, "a split takes 1 to %" PRIu32 " partitions",
				  SPW_PARTITION_LIMIT);
	/* These have positions already. */
	if (!spw_node_is_source(input) && input->kind != SPW_NODE_STORE)
		input = spw_flat_store(input);
	model.inputs[0] = input;
	return spw_node_new(spw_job_of(input), &model, NULL);
}

spw_dataset *spw_cache(spw_dataset *input)
{
	spw_dataset *stage = spw_as_stage(input);

	if (stage == NULL)
		return NULL;
	stage->stage->cached = true;
	spw_node_review(stage);
	return stage;
}

spw_dataset *spw_broadcast(spw_dataset *input)
{
	return new_store(input, (spw_dataset){ .partitions = 1, .broadcast = true });
}

static int limit_push(spw_call *call, struct spw_record *records, size_t count)
{
	uint64_t limit = call->node->numbers[0];
	uint64_t *passed = call->own;
	int rc;

	count = spw_min(count, limit - *passed);
	*passed += count;
	rc = spw_call_forward(call, records, count);
	return rc == SPW_OK && *passed == limit ? SPW_DONE : rc;
}

static spw_dataset *limit(spw_dataset *input, uint64_t count, enum spw_slicing slicing)
{
	static const struct spw_operator operation = {
		.name = "limit", .push = limit_push, .own_size = sizeof(uint64_t), .may_stop = true
	};
	spw_dataset model = { .kind = SPW_NODE_APPLY,
			      .inputs = { input },
			      .operation = &operation,
			      .numbers = { count },
			      .slicing = slicing };

	return spw_node_new(spw_job_of(input), &model, NULL);
}

/* Each task stops at `count`, and no more tasks start once the leading ones have that many. */
spw_dataset *spw_take(spw_dataset *input, uint64_t count)
{
	spw_dataset enough = { .partitions = 1, .limited = true, .numbers = { count } };

	return limit(new_store(limit(input, count, SPW_SLICE_ANYWHERE), enough), count,
		     SPW_SLICE_NEVER);
}
