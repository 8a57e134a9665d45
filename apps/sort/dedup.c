/*
 * apps/sort/dedup.c - one record for each key, in input order.
 *
 * One sort brings equal keys together and keeps one record of each, with its place in the
 * input. A second sorts those by their places. Keys are compared whole, never by a hash.
 *
 * A key of --against enters the first sort as a record without a place: before the input if
 * the first record is kept, and after it if the last is. So it displaces the input's records
 * with that key, and is then dropped.
 */
#include "apps/cli/tables.h"

static struct {
	struct name_list by;
	bool keep_last;
	struct name_list against;
	bool nul_terminated;
} given;

static const char *parse_keep(spw_job *job, void *target, const char *value)
{
	given.keep_last = strcmp(value, "last") == 0;
	return given.keep_last || strcmp(value, "first") == 0 ? NULL : "expected first or last";
}

static const struct command_option options[] = {
	{ "by", 0, "COL,...", "compare a table's rows by these columns", parse_names, &given.by },
	{ "keep", 0, "first|last", "which record of a key stays (first)", parse_keep, NULL },
	{ "against", 0, "FILE", "drop the keys in FILE too; may be repeated", parse_name,
	  &given.against },
	{ "zero-terminated", 'z', NULL, "lines end with NUL", parse_switch, &given.nul_terminated },
	{ 0 },
};

static const char *check_usage(const struct invocation *invocation)
{
	if (given.by.count > SPW_MOST_CELLS)
		return "--by takes at most 64 columns";
	if (given.by.count > 0)
		return given.nul_terminated ? "-z is for lines, and not for --by" : NULL;
	return table_options_given() ? "the options for tables need --by" : NULL;
}

#define PLACE_BOUND (2 * SPW_KEY_NUMBER_BOUND)

/* Each record takes a byte at least, so counting on from a batch's first keeps their order. */
static size_t put_place(void *to, struct spw_rank first, size_t index)
{
	size_t size = spw_key_put_int(to, (int64_t)first.file, SPW_ASCENDING);

	return size +
	       spw_key_put_int((char *)to + size, (int64_t)(first.offset + index), SPW_ASCENDING);
}

static bool skip_place(struct spw_slice *value)
{
	bool has_place = spw_key_skip(value);

	return has_place && spw_key_skip(value);
}

/* Lines: the key is the line, and the value its place. */

static int place_lines(spw_call *call, const struct spw_record *records, size_t count)
{
	struct spw_rank first;
	int result = spw_rank(call, records->key.data, &first);

	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		struct spw_slice line = records[i].key;
		void *room;

		result = spw_emit_reserve(call, line.size + PLACE_BOUND, &room);
		if (result == SPW_OK)
			spw_emit_commit(call, line.size,
					put_place(mempcpy(room, line.data, line.size), first, i));
	}
	return result;
}

static int key_lines_by_place(spw_call *call, const struct spw_record *records, size_t count)
{
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		if (records[i].value.size > 0)
			result = spw_emit(call, records[i].value, records[i].key);
	}
	return result;
}

static spw_dataset *read_placed_lines(struct invocation *invocation)
{
	return spw_map_batches(read_exact_lines(invocation, given.nul_terminated), place_lines,
			       NULL);
}

static spw_dataset *read_unwanted_lines(struct invocation invocation)
{
	invocation.operands = given.against.items;
	invocation.operand_count = given.against.count;
	return read_exact_lines(&invocation, given.nul_terminated);
}

/* Rows: the key is a tuple of cells, and the value the row's place and then its text. */

struct row_shape {
	uint32_t cells;
	uint32_t placed;
};

static int key_rows(spw_call *call, const struct spw_row *rows, size_t count)
{
	const struct row_shape *shape = spw_config(call);
	struct spw_rank first = { 0 };
	int result = shape->placed ? spw_rank(call, rows->cells, &first) : SPW_OK;

	for (const struct spw_row *row = rows; row < rows + count && result == SPW_OK; row++) {
		size_t bound = PLACE_BOUND + row->text.size;
		char *value;
		char *end;
		void *room;

		for (size_t i = 0; i < shape->cells; i++)
			bound += SPW_KEY_STRING_BOUND(row->cells[i].size);
		result = spw_emit_reserve(call, bound, &room);
		if (result < 0)
			return result;
		value = room;
		for (size_t i = 0; i < shape->cells; i++)
			value += spw_key_put_string(value, row->cells[i], SPW_ASCENDING);
		end = value;
		if (shape->placed) {
			end += put_place(end, first, (size_t)(row - rows));
			end = mempcpy(end, row->text.data, row->text.size);
		}
		spw_emit_commit(call, (size_t)(value - (char *)room), (size_t)(end - value));
	}
	return result;
}

static int key_rows_by_place(spw_call *call, const struct spw_record *records, size_t count)
{
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		struct spw_slice value = records[i].value;
		struct spw_slice text = value;

		if (skip_place(&text))
			result =
				spw_emit(call, spw_bytes(value.data, value.size - text.size), text);
	}
	return result;
}

static spw_dataset *read_placed_rows(struct invocation *invocation)
{
	struct row_shape shape = { .cells = (uint32_t)given.by.count, .placed = true };
	struct spw_closure closure = { .config = &shape, .config_size = sizeof(shape) };

	return read_table(invocation, names_of(&given.by), true, key_rows, &closure);
}

/* Reads the table of --against, to which --where and --select do not apply. */
static spw_dataset *read_unwanted_rows(const struct invocation *invocation)
{
	struct row_shape shape = { .cells = (uint32_t)given.by.count };
	struct spw_closure closure = { .config = &shape,
				       .config_size = sizeof(shape),
				       .promises = SPW_IGNORES_ROW_POSITIONS };
	struct spw_query query = { .cells = names_of(&given.by) };
	spw_table *table = open_table(invocation, names_of(&given.against), query.cells);

	return spw_table_map(table, &query, key_rows, &closure);
}

/* Both */

static int keep_last(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
		     struct spw_slice value)
{
	return spw_accumulator_set(call, total, value);
}

static int plan_dedup(struct invocation *invocation)
{
	bool rows = given.by.count > 0;
	spw_dataset *records = rows ? read_placed_rows(invocation) : read_placed_lines(invocation);

	if (records && given.against.count > 0) {
		spw_dataset *unwanted =
			rows ? read_unwanted_rows(invocation) : read_unwanted_lines(*invocation);

		records = given.keep_last ? spw_union(records, unwanted)
					  : spw_union(unwanted, records);
	}
	records = spw_reduce_by_key(records, given.keep_last ? keep_last : spw_keep_first, NULL);
	records = spw_map_batches(records, rows ? key_rows_by_place : key_lines_by_place, NULL);
	return save_table(invocation, spw_sort_by_key(records, NULL), SPW_VALUE_ONLY, false);
}

const struct command dedup_command = {
	.name = "dedup",
	.operands = "[INPUT...]",
	.summary = "Drop repeated lines or rows, and keep the others in input order",
	.details = "Writes what awk '!seen[$0]++' writes, for input of any size. With --by the\n"
		   "input is a table, and so is the FILE of --against, which needs those columns.",
	.options = options,
	.reads_tables = true,
	.writes_tables = true,
	.check = check_usage,
	.plan = plan_dedup,
};
