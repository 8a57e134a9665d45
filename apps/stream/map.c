/* apps/stream/map.c - a split of a file through the mapper, and on to the shuffle or a part. */
#include "apps/stream/aggregate.h"
#include "apps/stream/combiner.h"
#include "apps/stream/mentions.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

struct map_state {
	struct task task;
	struct process mapper;
	struct combiner combiner;
};

static bool has_mapper(void)
{
	return streaming.mapper.arguments.count > 0;
}

static inline int emit_pair(spw_call *call, struct spw_record pair)
{
	if (streaming.reduction == NO_REDUCERS)
		return emit_joined(call, pair, streaming.map.saved_joiner);
	if (streaming.aggregates)
		return aggregate_emit(call, pair);
	if (streaming.combiner.arguments.count > 0)
		return combiner_add(call, &((struct map_state *)spw_state(call))->combiner, pair);
	return order_emit(call, &streaming.order, pair);
}

static int emit_mapped(spw_call *call, struct spw_slice text)
{
	struct lines lines = lines_of(text);
	struct spw_slice line;
	int result = SPW_OK;

	while (result == SPW_OK && lines_next(&lines, &line))
		result = emit_pair(call, line_divide(&streaming.map.printed, line));
	return result;
}

static int map_begin(spw_call *call)
{
	struct map_state *state = spw_state(call);
	int result = task_begin(call, true);

	if (result < 0 || !has_mapper())
		return result;
	return process_start(call, &state->mapper, &streaming.mapper, &streaming.map, emit_mapped);
}

static int map_each_line(spw_call *call, struct process *mapper, struct lines lines)
{
	bool keyed = streaming.input.key_fields > 0;
	bool needs_offsets = !keyed && (!has_mapper() || streaming.map.sends_keys);
	const char *first = lines.at;
	struct spw_origin origin = { 0 };
	int result = needs_offsets ? spw_origin(call, first, &origin) : SPW_OK;
	struct spw_slice line;

	while (result == SPW_OK && lines_next(&lines, &line)) {
		char digits[sizeof("18446744073709551615")] = "";
		uint64_t offset = origin.offset + (uint64_t)((const char *)line.data - first);
		struct spw_record pair;

		if (needs_offsets)
			snprintf(digits, sizeof(digits), "%" PRIu64, offset);
		pair = keyed ? line_divide(&streaming.input, line)
			     : (struct spw_record){ spw_string(digits), line };
		result = has_mapper() ? process_send(mapper, pair) : emit_pair(call, pair);
	}
	return result;
}

static int map_block(spw_call *call, struct spw_slice block, struct spw_slice none)
{
	struct process *mapper = &((struct map_state *)spw_state(call))->mapper;
	struct lines lines = lines_of(block);

	/* In the usual case the mapper reads the lines unchanged, so the block goes whole. */
	if (has_mapper() && !streaming.map.sends_keys && streaming.input.key_fields == 0 &&
	    !lines.has_returns && block.size > 0 && lines.end[-1] == '\n')
		return process_write(mapper, block);
	return map_each_line(call, mapper, lines);
}

static int map_end(spw_call *call)
{
	struct map_state *state = spw_state(call);
	int result = has_mapper() ? process_finish(&state->mapper) : SPW_OK;

	return result < 0 ? result : combiner_flush(call, &state->combiner);
}

static void map_release(spw_call *call)
{
	struct map_state *state = spw_state(call);

	process_release(&state->mapper);
	process_release(&state->combiner.process);
	task_release(call);
}

/* A mapper is told its file by an absolute path. */
static uint64_t hash_directory_if_seen(void)
{
	char directory[PATH_MAX];

	if (!(streaming.mentions & MENTIONS_FILE) || !getcwd(directory, sizeof(directory)))
		return 0;
	return spw_hash(directory, strlen(directory), 0);
}

static size_t promises(void)
{
	return (streaming.mentions & MENTIONS_FILE ? 0 : SPW_IGNORES_FILE_NAMES) |
	       (streaming.mentions & MENTIONS_RANGE ? 0 : SPW_IGNORES_EXTENT_SIZE) |
	       (streaming.numbers_maps ? 0 : SPW_IGNORES_PARTITION_NUMBER);
}

spw_dataset *streaming_map(spw_dataset *line_blocks)
{
	const uint64_t identity[] = { streaming.identity,          streaming.mapper.identity,
				      streaming.combiner.identity, streaming.aggregates,
				      streaming.reduction,         hash_directory_if_seen() };
	struct spw_closure closure = { .config = identity,
				       .config_size = sizeof(identity),
				       .state_size = sizeof(struct map_state),
				       .begin = map_begin,
				       .end = map_end,
				       .release = map_release,
				       .attempts = streaming.map.attempts,
				       .promises = promises() };

	return spw_map_partitions(spw_split_files(line_blocks, &streaming.split), map_block,
				  &closure);
}
