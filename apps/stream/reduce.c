/* apps/stream/reduce.c - sorted pairs through the reducer, and on to the part files. */
#include "apps/cli/console.h"
#include "apps/stream/aggregate.h"
#include "apps/stream/process.h"

#include <inttypes.h>

/* A reducer that reads more is slow to redo, and leaves other workers idle. */
#define LONG_REDUCTION UINT64_C(1000000000)

struct reduce_state {
	struct task task;
	struct process reducer;
	bool fed;
	uint64_t bytes_fed;
};

static int emit_reduced(spw_call *call, struct spw_slice text)
{
	const struct reduce_state *state = spw_state(call);
	const struct protocol *protocol = &streaming.reduce;
	struct lines lines = lines_of(text);
	struct spw_slice line;
	int result = SPW_OK;

	while (state->fed && result == SPW_OK && lines_next(&lines, &line))
		result = emit_joined(call, line_divide(&protocol->printed, line),
				     protocol->saved_joiner);
	return result;
}

static int reduce_begin(spw_call *call)
{
	struct reduce_state *state = spw_state(call);
	int result = task_begin(call, false);

	return result < 0 ? result
			  : process_start(call, &state->reducer, &streaming.reducer,
					  &streaming.reduce, emit_reduced);
}

static int reduce_batch(spw_call *call, const struct spw_record *records, size_t count)
{
	struct reduce_state *state = spw_state(call);
	uint64_t before = state->bytes_fed;
	int result = SPW_OK;

	state->fed = true;
	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		struct spw_record pair = order_restore(&streaming.order, records[i]);

		state->bytes_fed += pair.key.size + pair.value.size + strlen("\t\n");
		result = process_send(&state->reducer, pair);
	}
	if (before <= LONG_REDUCTION && state->bytes_fed > LONG_REDUCTION && !streaming.flags.quiet)
		console_say("reducer %" PRIu32 " gets more than 1 GB; if it treats each key on its "
			    "own, -numReduceTasks auto shares the work and resumes sooner",
			    spw_partition(call));
	return result;
}

static int reduce_group(spw_call *call, struct spw_slice key, spw_values *values)
{
	struct reduce_state *state = spw_state(call);
	struct spw_record record = { .key = key };
	int result = SPW_OK;

	state->fed = true;
	while (result == SPW_OK && spw_values_next(values, &record.value))
		result = process_send(&state->reducer, order_restore(&streaming.order, record));
	return result;
}

/* As in Hadoop, if a reducer got no pairs, its output and counters are dropped. */
static int reduce_end(spw_call *call)
{
	struct reduce_state *state = spw_state(call);

	state->task.muted = !state->fed;
	return process_finish(&state->reducer);
}

static void reduce_release(spw_call *call)
{
	process_release(&((struct reduce_state *)spw_state(call))->reducer);
	task_release(call);
}

static int copy_batch(spw_call *call, const struct spw_record *records, size_t count)
{
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++)
		result = emit_joined(call, order_restore(&streaming.order, records[i]),
				     streaming.map.saved_joiner);
	return result;
}

static uint32_t partition_of(spw_call *call, struct spw_slice key, uint32_t partitions)
{
	return order_partition(&streaming.order, key);
}

spw_dataset *streaming_reduce(spw_dataset *pairs)
{
	struct spw_shuffle_options shuffle = {
		.partitions = streaming.order.partitions,
		.partition = streaming.order.sort_by.count > 0 ? leading_partition : partition_of,
	};
	struct spw_closure closure = { .config = &streaming.reducer.identity,
				       .config_size = sizeof(streaming.reducer.identity),
				       .state_size = sizeof(struct reduce_state),
				       .begin = reduce_begin,
				       .end = reduce_end,
				       .release = reduce_release,
				       .attempts = streaming.reduce.attempts };

	if (streaming.reduction == NO_REDUCERS)
		return pairs;
	if (streaming.aggregates)
		return aggregate_reduce(pairs);
	if (streaming.reducer.arguments.count == 0)
		return spw_map_batches(spw_sort_by_key(pairs, &shuffle), copy_batch, NULL);
	if (streaming.reduction == REDUCE_KEY_RANGES)
		return spw_group_by_key(pairs, reduce_group, &closure, &shuffle);
	closure.whole_partitions = true;
	return spw_map_batches(spw_sort_by_key(pairs, &shuffle), reduce_batch, &closure);
}
