/*
 * apps/sort/merge.c - `sort -m` as a sort, with the same result even for unsorted files.
 *
 * A merge of sorted files is their stable sort. Where a file is not sorted, a merge takes the
 * misplaced line straight after the greater line before it. So any merge is a stable sort by each
 * line's *peak*: the greatest key so far in its file.
 *
 * A first pass finds the peak that each partition inherits. In the second, a line's key
 * becomes its peak, and its value is:
 *
 *   an integer field   the size of its own key, or AT_PEAK if that is the peak
 *   its own key        unless it is the peak
 *   its own value
 */
#include "apps/sort/merge.h"

enum { AT_PEAK = -1 };

struct climb {
	struct scratch peak;
	struct scratch encoded;
	bool entered_file; /* a file starts in this partition */
};

/* Gives each file's first line a value. A batch never spans two files. */
static int mark_starts(spw_call *call, const struct spw_record *lines, size_t count)
{
	struct spw_origin origin;
	int result = spw_origin(call, lines->key.data, &origin);

	for (size_t i = 0; i < count && result == SPW_OK; i++)
		result = spw_emit(call, lines[i].key, spw_bytes("*", i == 0 && origin.offset == 0));
	return result;
}

/* Encodes a line, and raises the peak to its key. Returns 1 if the key is below the peak. */
static int climb_line(spw_call *call, struct climb *climb, struct spw_record line,
		      struct spw_record *record)
{
	int result = line_order_record(call, spw_config(call), line.key, &climb->encoded, record);

	if (result < 0)
		return result;
	if (line.value.size > 0) {
		climb->peak.size = 0;
		climb->entered_file = true;
	}
	if (compare_bytes(record->key, scratch_bytes(&climb->peak)) < 0)
		return 1;
	return scratch_assign(call, &climb->peak, record->key);
}

static int start_low(spw_call *call)
{
	struct climb *climb = spw_state(call);

	return scratch_assign(call, &climb->peak, spw_string(""));
}

/* The first pass */

static int survey_lines(spw_call *call, const struct spw_record *lines, size_t count)
{
	struct climb *climb = spw_state(call);
	int result = SPW_OK;
	struct spw_record record;

	for (size_t i = 0; i < count && result >= 0; i++)
		result = climb_line(call, climb, lines[i], &record);
	return result < 0 ? result : SPW_OK;
}

static int emit_peak(spw_call *call)
{
	const struct climb *climb = spw_state(call);

	return spw_emit_int(call, scratch_bytes(&climb->peak), climb->entered_file);
}

/* Takes each partition's own peak in turn, and emits the peak that it inherits. */
static int hand_peak_down(spw_call *call, struct spw_slice own, struct spw_slice entered_file)
{
	struct climb *climb = spw_state(call);
	struct spw_slice inherited = scratch_bytes(&climb->peak);
	int result = spw_emit(call, inherited, spw_string(""));

	if (result == SPW_OK && (spw_value_int(entered_file) || compare_bytes(own, inherited) > 0))
		return scratch_assign(call, &climb->peak, own);
	return result;
}

/* The second pass */

static int inherit_peak(spw_call *call)
{
	struct climb *climb = spw_state(call);
	struct spw_record peak = { spw_string(""), spw_string("") };
	spw_iterator *peaks;
	int result = spw_side_open(call, 0, SPW_ALL_PARTITIONS, &peaks);

	for (uint32_t i = 0; i <= spw_partition(call) && result == SPW_OK; i++)
		result = spw_iterator_next(peaks, &peak);
	if (result == SPW_OK)
		result = scratch_assign(call, &climb->peak, peak.key);
	spw_iterator_free(peaks);
	return result == SPW_DONE ? spw_fail(call, "a partition has lost its peak") : result;
}

static int emit_by_peak(spw_call *call, struct spw_slice peak, struct spw_record own, bool below)
{
	size_t key_size = below ? own.key.size : 0;
	char *value;
	char *end;
	void *room;
	int result = spw_emit_reserve(
		call, peak.size + SPW_KEY_NUMBER_BOUND + key_size + own.value.size, &room);

	if (result < 0)
		return result;
	value = mempcpy(room, peak.data, peak.size);
	end = value + spw_key_put_int(value, below ? (int64_t)key_size : AT_PEAK, SPW_ASCENDING);
	end = mempcpy(end, own.key.data, key_size);
	end = mempcpy(end, own.value.data, own.value.size);
	spw_emit_commit(call, peak.size, (size_t)(end - value));
	return SPW_OK;
}

static int key_by_peak(spw_call *call, const struct spw_record *lines, size_t count)
{
	struct climb *climb = spw_state(call);
	int result = SPW_OK;
	struct spw_record record;

	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		result = climb_line(call, climb, lines[i], &record);
		if (result >= 0)
			result = emit_by_peak(call, scratch_bytes(&climb->peak), record, result);
	}
	return result;
}

static void restore_key(struct spw_record *record)
{
	struct spw_slice *value = &record->value;
	int64_t size;

	if (!spw_key_get_int(value, &size) || size == AT_PEAK)
		return;
	record->key = spw_bytes(value->data, (size_t)size);
	*value = spw_bytes((const char *)value->data + size, value->size - (size_t)size);
}

/* A group's first line is a new peak, so -u never has to look back into the previous group. */
static int write_group(spw_call *call, struct spw_slice peak, spw_values *values)
{
	return line_order_write_group(call, peak, values, restore_key);
}

spw_dataset *merge_files(spw_dataset *lines, const struct line_order *order)
{
	struct spw_closure writing = line_order_closure(order);
	struct spw_closure climbing = line_order_closure(order);
	struct spw_closure marking = { .promises = SPW_IGNORES_FILE_NAMES };
	spw_dataset *peaks;

	lines = spw_divide(spw_map_batches(lines, mark_starts, &marking));
	climbing.state_size = sizeof(struct climb);
	climbing.whole_partitions = true;
	climbing.begin = start_low;
	climbing.end = emit_peak;
	peaks = spw_map_batches(spw_retain(lines), survey_lines, &climbing);
	climbing.end = NULL;
	peaks = spw_flat_map(spw_split(peaks, 1), hand_peak_down, &climbing);

	climbing.begin = inherit_peak;
	climbing.sides = &peaks;
	climbing.side_count = 1;
	writing.state_size = sizeof(struct scratch);
	return spw_group_by_key(spw_map_batches(lines, key_by_peak, &climbing), write_group,
				&writing, NULL);
}
