#include "apps/tables/grouping.h"

#include "apps/common/scratch.h"

/* It uses the call's state for a copy with a decimal comma. */
static int write_number(spw_call *call, struct row_writer *row, size_t column,
			struct spw_slice number)
{
	const struct grouping *grouping = spw_config(call);
	struct scratch *copy = spw_state(call);

	if (grouping->writes_decimal_comma && memchr(number.data, '.', number.size)) {
		int result;

		copy->size = 0;
		result = scratch_append(call, copy, number);
		if (result < 0)
			return result;
		*(char *)memchr(copy->data, '.', number.size) = ',';
		number = scratch_bytes(copy);
	}
	if (grouping->numbers_are_plain)
		write_plain_cell(row, number);
	else if (is_packed(row->dialect))
		spw_cell_pack(&row->end, SPW_CELL_COMMA_TEXT, number);
	else
		write_cell(row, name_pool_slice(&grouping->labels, column), number, true);
	return SPW_OK;
}

static int write_group(spw_call *call, const struct spw_row *group)
{
	const struct grouping *grouping = spw_config(call);
	const struct name_pool *labels = &grouping->labels;
	struct row_writer row = { .dialect = grouping->dialect,
				  .from_json = grouping->reads_json,
				  .text_form = grouping->text_form,
				  .quotes_commas = grouping->quotes_commas };
	size_t bound = cell_bound(row.dialect, labels->used, 0);
	void *room;
	int result;

	for (size_t column = 0; column < labels->count; column++)
		bound += cell_bound(row.dialect, 0, group->cells[column].size);
	result = spw_emit_reserve(call, bound, &room);
	if (result != SPW_OK)
		return result;
	row.end = room;
	if (is_json(row.dialect))
		*row.end++ = '{';
	for (size_t column = 0; column < labels->count && result == SPW_OK; column++) {
		struct spw_slice cell = group->cells[column];

		if (column >= grouping->key_count &&
		    (cell.size == 0 || !keeps_text(grouping->kinds[column - grouping->key_count])))
			result = write_number(call, &row, column, cell);
		else
			write_cell(&row, name_pool_slice(labels, column), cell,
				   group->literals >> column & 1);
	}
	if (is_json(row.dialect))
		*row.end++ = '}';
	else if (!is_packed(row.dialect))
		row.end = mark_if_empty(row.dialect, room, row.end);
	spw_emit_commit(call, (size_t)(row.end - (char *)room), 0);
	return result < 0 ? result : check_row(call, &row);
}

static int write_groups(spw_call *call, const struct spw_row *groups, size_t count)
{
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++)
		result = write_group(call, &groups[i]);
	return result;
}

spw_dataset *group_rows(spw_table *table, struct spw_query query, struct grouping *grouping)
{
	struct spw_closure closure = { .config = grouping,
				       .config_size = sizeof(*grouping),
				       .state_size = sizeof(struct scratch) };
	const char *const *next = query.cells.items + grouping->key_count;
	struct spw_aggregate aggregates[SPW_MOST_CELLS];

	for (size_t i = 0; i < grouping->aggregate_count; i++)
		aggregates[i] =
			(struct spw_aggregate){ grouping->kinds[i],
						grouping->kinds[i] != SPW_ROWS ? *next++ : NULL };
	query.cells.count = grouping->key_count;
	grouping->numbers_are_plain =
		!is_json(grouping->dialect) &&
		!strchr(grouping->writes_decimal_comma ? "0123456789+-e," : "0123456789+-e.",
			grouping->dialect.separator);
	if (is_packed(grouping->dialect))
		grouping->numbers_are_plain = !grouping->writes_decimal_comma;
	return spw_table_group(table, &query, aggregates, grouping->aggregate_count, write_groups,
			       &closure);
}
