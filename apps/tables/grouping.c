/*
 * apps/tables/grouping.c - the functions of groupby's one shuffle.
 *
 * Each row becomes a summary: its number of rows, which is 1, and a state for each aggregate.
 * The combiner merges the summaries of a key.
 *
 * For a median or a distinct count, each cell also becomes a tally. Its key is the group's,
 * the aggregate's index and the cell; its value is a number of rows and no more. So tallies
 * combine too, and reach the reducer in order, behind the summary that tells how many there
 * are. One pass over them is enough, and nothing holds a group.
 */
#include "apps/tables/grouping.h"

#include "apps/common/scratch.h"
#include "apps/tables/aggregates.h"

/* For JSON and packed rows a summary also holds its row's `literals`, behind the number of rows. */
static bool keeps_literals(const struct grouping *grouping)
{
	return has_literals(grouping->dialect);
}

static size_t summary_bound(const struct grouping *grouping)
{
	size_t size = 2 * (size_t)VARINT_BOUND;

	for (size_t i = 0; i < grouping->aggregate_count; i++)
		size += state_bound(grouping->kinds[i]);
	return size;
}

/* What each of the three functions keeps during a task. */
struct workspace {
	size_t summary_bound;
	struct scratch summaries[2];
	struct scratch key; /* the cells of the group's key, or the key of the last tally */
	struct answer *answers;
};

static struct workspace *workspace_of(spw_call *call)
{
	struct workspace *workspace = spw_state(call);

	if (workspace->summary_bound == 0)
		workspace->summary_bound = summary_bound(spw_config(call));
	return workspace;
}

/* Mapping */

static bool is_blank(struct spw_slice cell)
{
	const char *text = cell.data;

	while (cell.size > 0 && text[cell.size - 1] == ' ')
		cell.size--;
	return cell.size == 0;
}

static int reject_cell(spw_call *call, const struct spw_row *row, size_t aggregate,
		       struct spw_slice cell)
{
	enum { CELL_SHOWN = 40 };
	const struct grouping *grouping = spw_config(call);
	const char *column = name_pool_get(&grouping->columns, aggregate);
	enum aggregate kind = grouping->kinds[aggregate];
	struct spw_decimal number;

	if ((kind != AGGREGATE_MIN && kind != AGGREGATE_MAX) ||
	    spw_decimal_parse(cell, !grouping->reads_decimal_comma, &number))
		return spw_reject_number(call, row->cells, column, cell);
	return spw_reject(
		call, row->cells,
		"'%.*s' in column '%s' is no number; --null names cells that count as empty, "
		"and --as-text compares a column as text",
		(int)(cell.size < CELL_SHOWN ? cell.size : CELL_SHOWN), (const char *)cell.data,
		column);
}

enum { ROW_READ = SPW_OK, ROW_SKIPPED };

/* Adds the size of the kept text to `*size`. Returns ROW_READ, ROW_SKIPPED or a failure. */
static int read_cells(spw_call *call, const struct grouping *grouping, const struct spw_row *row,
		      struct cell_value *values, size_t *size)
{
	size_t place = grouping->key.count;

	for (size_t i = 0; i < grouping->aggregate_count; i++) {
		enum aggregate kind = grouping->kinds[i];
		struct cell_value *value = &values[i];

		if (kind == AGGREGATE_ROWS)
			continue;
		value->literal = row->literals >> place & 1;
		value->text = row->cells[place++];
		*size += keeps_text(kind) ? value->text.size : 0;
		if (takes_numbers(kind) && value->text.size > 0 &&
		    !spw_decimal_parse(value->text,
				       grouping->reads_decimal_comma && !value->literal,
				       &value->number)) {
			int result;

			if (is_blank(value->text)) {
				value->text.size = 0;
				continue;
			}
			result = reject_cell(call, row, i, value->text);
			return result < 0 ? result : ROW_SKIPPED;
		}
	}
	return ROW_READ;
}

/* A median's tally has the number twice: as a key that sorts but cannot be decoded, and packed. */
static int emit_tally(spw_call *call, const struct grouping *grouping, const struct spw_row *row,
		      size_t index, const struct cell_value *value)
{
	size_t bound = key_bound(grouping->key, row->cells) + value->text.size +
		       SPW_DECIMAL_KEY_SIZE + PACKED_DECIMAL_BOUND + 2;
	void *room;
	char *end;
	int result = spw_emit_reserve(call, bound, &room);

	if (result < 0)
		return result;
	end = put_key(room, grouping->key, row->cells);
	*end++ = (char)index;
	if (grouping->kinds[index] == AGGREGATE_DISTINCT) {
		end = copy_cell(end, value->text);
	} else {
		spw_decimal_key(end, &value->number);
		end = (char *)pack_decimal((unsigned char *)end + SPW_DECIMAL_KEY_SIZE,
					   value->number);
	}
	*end = 1;
	spw_emit_commit(call, (size_t)(end - (char *)room), 1);
	return SPW_OK;
}

static inline int summarize_row(spw_call *call, const struct grouping *grouping, size_t bound,
				const struct spw_row *row)
{
	struct cell_value values[SPW_MOST_CELLS];
	bool has_tallies = false;
	unsigned char *summary;
	unsigned char *end;
	void *room;
	int result = read_cells(call, grouping, row, values, &bound);

	if (result != ROW_READ)
		return result < 0 ? result : SPW_OK;
	result = spw_emit_reserve(call, bound + key_bound(grouping->key, row->cells), &room);
	if (result != SPW_OK)
		return result;
	summary = (unsigned char *)put_key(room, grouping->key, row->cells);
	end = put_varint(summary, 1);
	if (keeps_literals(grouping))
		end = put_varint(end, row->literals);
	for (size_t i = 0; i < grouping->aggregate_count; i++) {
		if (grouping->kinds[i] != AGGREGATE_ROWS)
			end = state_of_cell(end, grouping->kinds[i], &values[i]);
		has_tallies |= needs_cells(grouping->kinds[i]);
	}
	spw_emit_commit(call, (size_t)(summary - (unsigned char *)room), (size_t)(end - summary));
	for (size_t i = 0; has_tallies && i < grouping->aggregate_count && result == SPW_OK; i++) {
		if (needs_cells(grouping->kinds[i]) && values[i].text.size > 0)
			result = emit_tally(call, grouping, row, i, &values[i]);
	}
	return result;
}

static int summarize(spw_call *call, const struct spw_row *rows, size_t count)
{
	const struct grouping *grouping = spw_config(call);
	size_t bound = workspace_of(call)->summary_bound;
	int result = SPW_OK;

	for (size_t i = 0; i < count && result >= 0; i++)
		result = summarize_row(call, grouping, bound, &rows[i]);
	return result < 0 ? result : SPW_OK;
}

/* Combining */

/* For two summaries or two tallies. */
static inline int merge(spw_call *call, const struct grouping *grouping, size_t bound,
			struct spw_slice earlier, struct spw_slice later, struct scratch *merged)
{
	int result = scratch_reset(call, merged, bound + earlier.size + later.size);
	unsigned char *end = merged->data;
	uint64_t rows = take_varint(&earlier);

	if (result < 0)
		return result;
	end = put_varint(end, rows + take_varint(&later));
	if (earlier.size > 0 && keeps_literals(grouping)) {
		end = put_varint(end, take_varint(&earlier));
		take_varint(&later);
	}
	for (size_t i = 0; earlier.size > 0; i++) {
		if (grouping->kinds[i] != AGGREGATE_ROWS)
			end = state_merge(end, grouping->kinds[i], &earlier, &later);
	}
	scratch_end_at(merged, end);
	return SPW_OK;
}

static int combine(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
		   struct spw_slice value)
{
	struct workspace *workspace = workspace_of(call);
	struct scratch *merged = &workspace->summaries[0];
	int result = merge(call, spw_config(call), workspace->summary_bound,
			   spw_bytes(total->data, total->size), value, merged);

	if (result < 0)
		return result;
	if (merged->size != total->size)
		return spw_accumulator_set(call, total, scratch_bytes(merged));
	copy_cell(total->data, scratch_bytes(merged));
	return SPW_OK;
}

/* Reducing */

/* A group's values, with a look at the next. */
struct group {
	spw_values *values;
	size_t key_size;
	bool has_value;
	struct spw_slice value;
	struct spw_slice tally; /* what its key has beyond the group's; empty for a summary */
};

static inline void advance(const struct grouping *grouping, struct group *group)
{
	group->has_value = spw_values_next(group->values, &group->value);
	group->tally.size = 0;
	if (group->has_value && grouping->key.is_tuple) {
		group->tally = spw_values_key(group->values);
		take_bytes(&group->tally, group->key_size);
	}
}

static int merge_summaries(spw_call *call, struct workspace *workspace, struct group *group,
			   struct spw_slice *summary)
{
	const struct grouping *grouping = spw_config(call);
	struct scratch *merged = &workspace->summaries[0];
	int result = scratch_reset(call, merged, group->value.size);

	if (result < 0)
		return result;
	scratch_end_at(merged, (unsigned char *)copy_cell(merged->data, group->value));
	for (advance(grouping, group);
	     group->has_value && group->tally.size == 0 && result == SPW_OK;
	     advance(grouping, group)) {
		struct spw_slice earlier = scratch_bytes(merged);

		merged = &workspace->summaries[merged == workspace->summaries];
		result = merge(call, grouping, workspace->summary_bound, earlier, group->value,
			       merged);
	}
	*summary = scratch_bytes(merged);
	return result;
}

static bool is_tally_of(const struct group *group, size_t index)
{
	return group->tally.size > 0 && *(const unsigned char *)group->tally.data == index;
}

/* Equal tallies from different runs may not have been combined. */
static int count_distinct(spw_call *call, struct group *group, size_t index, struct answer *answer)
{
	struct scratch *last = &workspace_of(call)->key;
	uint64_t count = 0;
	int result = SPW_OK;

	last->size = 0;
	for (; is_tally_of(group, index) && result == SPW_OK; advance(spw_config(call), group)) {
		if (last->size == group->tally.size &&
		    memcmp(last->data, group->tally.data, last->size) == 0)
			continue;
		count++;
		last->size = 0;
		result = scratch_append(call, last, group->tally);
	}
	answer_count(answer, count);
	return result;
}

static void find_median(const struct grouping *grouping, struct group *group, size_t index,
			struct answer *answer)
{
	uint64_t ranks[2] = { (answer->cells - 1) / 2, answer->cells / 2 };
	struct spw_decimal middle[2] = { { 0, 0 }, { 0, 0 } };
	uint64_t passed = 0;

	for (; is_tally_of(group, index); advance(grouping, group)) {
		uint64_t copies = take_varint(&group->value);

		for (size_t i = 0; i < 2; i++) {
			struct spw_slice number = group->tally;

			if (ranks[i] < passed || ranks[i] >= passed + copies)
				continue;
			take_bytes(&number, 1 + SPW_DECIMAL_KEY_SIZE);
			middle[i] = take_decimal(&number);
		}
		passed += copies;
	}
	if (answer->cells > 0)
		answer_midpoint(answer, middle[0], middle[1]);
}

/* Fills the workspace's answers, and adds their sizes to `*size`. */
static int answer_all(spw_call *call, struct group *group, uint64_t rows, struct spw_slice states,
		      size_t *size)
{
	const struct grouping *grouping = spw_config(call);
	struct answer *answer = workspace_of(call)->answers;
	int result = SPW_OK;

	for (size_t i = 0; i < grouping->aggregate_count && result == SPW_OK; i++, answer++) {
		enum aggregate kind = grouping->kinds[i];
		char *point;

		if (kind == AGGREGATE_ROWS)
			answer_count(answer, rows);
		else
			state_finish(answer, kind, &states);
		if (kind == AGGREGATE_DISTINCT)
			result = count_distinct(call, group, i, answer);
		else if (kind == AGGREGATE_MEDIAN)
			find_median(grouping, group, i, answer);
		if (grouping->writes_decimal_comma && answer->is_number &&
		    (point = memchr(answer->room, '.', answer->text.size)))
			*point = ',';
		*size += answer->text.size;
	}
	return result;
}

static int write_group(spw_call *call, struct spw_slice key, uint64_t literals, size_t size)
{
	const struct grouping *grouping = spw_config(call);
	const struct name_pool *labels = &grouping->labels;
	struct workspace *workspace = workspace_of(call);
	struct row_writer row = { .dialect = grouping->dialect,
				  .from_json = grouping->reads_json,
				  .text_form = grouping->text_form,
				  .quotes_commas = grouping->quotes_commas };
	struct spw_slice cells[SPW_MOST_CELLS];
	size_t bound = cell_bound(row.dialect, labels->used, key.size + size) +
		       labels->count * cell_bound(row.dialect, 0, 0);
	size_t column = 0;
	void *room;
	int result = scratch_reset(call, &workspace->key, key.size);

	if (result == SPW_OK)
		result = spw_emit_reserve(call, bound, &room);
	if (result != SPW_OK)
		return result;
	get_key(key, grouping->key, workspace->key.data, cells);
	row.end = room;
	if (is_json(row.dialect))
		*row.end++ = '{';
	for (; column < grouping->key.count; column++)
		write_cell(&row, name_pool_slice(labels, column), cells[column],
			   literals >> column & 1);
	for (const struct answer *answer = workspace->answers; column < labels->count;
	     answer++, column++) {
		if (answer->is_number && grouping->numbers_are_plain)
			write_plain_cell(&row, answer->text);
		else if (answer->is_number && is_packed(row.dialect))
			spw_cell_pack(&row.end, SPW_CELL_COMMA_TEXT, answer->text);
		else
			write_cell(&row, name_pool_slice(labels, column), answer->text,
				   answer->literal);
	}
	if (is_json(row.dialect))
		*row.end++ = '}';
	else if (!is_packed(row.dialect))
		row.end = mark_if_empty(row.dialect, room, row.end);
	spw_emit_commit(call, (size_t)(row.end - (char *)room), 0);
	return check_row(call, &row);
}

static int reduce(spw_call *call, struct spw_slice key, spw_values *values)
{
	const struct grouping *grouping = spw_config(call);
	struct group group = { .values = values, .key_size = key.size };
	struct spw_slice summary;
	uint64_t literals = 0;
	uint64_t rows;
	size_t size = 0;
	int result;

	advance(grouping, &group);
	result = merge_summaries(call, workspace_of(call), &group, &summary);
	if (result < 0)
		return result;
	rows = take_varint(&summary);
	if (keeps_literals(grouping))
		literals = take_varint(&summary);
	result = answer_all(call, &group, rows, summary, &size);
	return result < 0 ? result : write_group(call, key, literals, size);
}

static int begin_reducing(spw_call *call)
{
	const struct grouping *grouping = spw_config(call);
	void *answers;
	int result =
		spw_allocate(call, grouping->aggregate_count * sizeof(struct answer), &answers);

	workspace_of(call)->answers = answers;
	return result;
}

spw_dataset *group_rows(spw_table *table, const struct spw_query *query, struct grouping *grouping)
{
	struct spw_closure closure = { .config = grouping,
				       .config_size = sizeof(*grouping),
				       .state_size = sizeof(struct workspace),
				       .promises = SPW_IGNORES_ROW_POSITIONS };
	struct spw_shuffle_options shuffle = { .combine = combine, .closure = &closure };
	struct spw_closure reducing = closure;
	bool has_tallies = false;

	for (size_t i = 0; i < grouping->aggregate_count; i++)
		has_tallies |= needs_cells(grouping->kinds[i]);
	grouping->key.is_tuple = has_tallies || grouping->key.count != 1;
	if (has_tallies)
		shuffle.group_fields = grouping->key.count > 0 ? grouping->key.count : 1;
	grouping->numbers_are_plain =
		!is_json(grouping->dialect) &&
		!strchr(grouping->writes_decimal_comma ? "0123456789+-e," : "0123456789+-e.",
			grouping->dialect.separator);
	if (is_packed(grouping->dialect))
		grouping->numbers_are_plain = !grouping->writes_decimal_comma;
	reducing.begin = begin_reducing;
	return spw_group_by_key(spw_table_map(table, query, summarize, &closure), reduce, &reducing,
				&shuffle);
}
