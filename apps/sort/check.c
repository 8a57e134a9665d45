/*
 * apps/sort/check.c - checks the order in two stages.
 *
 * The first checks all partitions in parallel. It reduces each to a summary of two records: its
 * first line, and either its first misplaced line or its last line. The second is one task, which
 * checks the summaries in order. Each record says how many lines it stands for, which gives the
 * number of a misplaced line.
 */
#include "apps/sort/check.h"

struct progress {
	struct scratch last; /* the key of the latest line */
	uint64_t lines;
	uint64_t reported; /* how many of the lines the emitted records stand for */
};

/* Starts the value of a summary's record. The line's own value follows. */
struct summary {
	uint64_t lines;
	uint64_t misplaced;
};

static bool may_follow(const struct line_order *order, struct spw_slice last, struct spw_slice key)
{
	return compare_bytes(last, key) < (order->unique ? 0 : 1);
}

static int summarize(spw_call *call, struct spw_record record, bool misplaced)
{
	struct progress *progress = spw_state(call);
	struct summary summary = { progress->lines - progress->reported, misplaced };
	size_t value_size = sizeof(summary) + record.value.size;
	void *room;
	int result = spw_emit_reserve(call, record.key.size + value_size, &room);

	if (result < 0)
		return result;
	room = mempcpy(room, record.key.data, record.key.size);
	room = mempcpy(room, &summary, sizeof(summary));
	memcpy(room, record.value.data, record.value.size);
	spw_emit_commit(call, record.key.size, value_size);
	progress->reported = progress->lines;
	return SPW_OK;
}

static int check_partition(spw_call *call, const struct spw_record *records, size_t count)
{
	const struct line_order *order = spw_config(call);
	struct progress *progress = spw_state(call);
	struct spw_slice last = scratch_bytes(&progress->last);

	for (size_t i = 0; i < count; last = records[i++].key) {
		bool first = progress->lines++ == 0;
		int result;

		if (!first && may_follow(order, last, records[i].key))
			continue;
		result = summarize(call, records[i], !first);
		if (result < 0 || !first)
			return result < 0 ? result : SPW_DONE;
	}
	return scratch_assign(call, &progress->last, last);
}

/* The last line is not misplaced, so it is never printed, and its key is enough. */
static int end_partition(spw_call *call)
{
	const struct progress *progress = spw_state(call);
	struct spw_record last = { scratch_bytes(&progress->last), spw_string("") };

	return progress->lines > progress->reported ? summarize(call, last, false) : SPW_OK;
}

/* For the first misplaced line, emits a key that holds its number and then the line. */
static int check_summary(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	const struct line_order *order = spw_config(call);
	struct progress *progress = spw_state(call);
	bool first = progress->lines == 0;
	struct summary summary;
	struct spw_record record = {
		key,
		spw_bytes((const char *)value.data + sizeof(summary), value.size - sizeof(summary)),
	};
	int result;

	memcpy(&summary, value.data, sizeof(summary));
	progress->lines += summary.lines;
	if (!summary.misplaced && (first || may_follow(order, scratch_bytes(&progress->last), key)))
		return scratch_assign(call, &progress->last, key);
	result = line_order_emit(call, order, spw_bytes(&progress->lines, sizeof(progress->lines)),
				 record);
	return result < 0 ? result : SPW_DONE;
}

int find_disorder(spw_dataset *lines, const struct line_order *order, struct disorder *disorder)
{
	struct spw_closure closure = line_order_closure(order);
	size_t number_size = sizeof(disorder->number);
	struct spw_record found;
	spw_dataset *summaries;
	int result;

	closure.state_size = sizeof(struct progress);
	closure.whole_partitions = true;
	closure.end = end_partition;
	summaries = spw_map_batches(line_order_encode(spw_divide(lines), order), check_partition,
				    &closure);
	closure.end = NULL;
	result = spw_first(spw_flat_map(spw_split(summaries, 1), check_summary, &closure), &found);
	if (result != SPW_OK)
		return result;
	memcpy(&disorder->number, found.key.data, number_size);
	disorder->line =
		spw_bytes((const char *)found.key.data + number_size, found.key.size - number_size);
	return SPW_OK;
}
