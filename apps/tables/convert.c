/* apps/tables/convert.c - a table's rows as they are, in another format. */
#include "apps/cli/tables.h"

static int plan_convert(struct invocation *invocation)
{
	static const struct spw_names no_cells;
	struct spw_query query = { .conditions = table_settings.conditions,
				   .condition_count = table_settings.condition_count,
				   .select = names_of(&table_settings.select) };
	struct spw_query text = query;
	struct spw_table_output output;
	spw_table *table;
	int result;

	table_settings.options.flags |= SPW_FOLDER_COLUMNS;
	table = open_operands(invocation, no_cells);
	if (!table)
		return SPW_EINVAL;
	if (!is_packed(output_dialect(invocation, table)))
		return save_output(
			invocation,
			map_table(invocation, table, no_cells, true, emit_whole_rows, NULL),
			SPW_VALUE_OMITTED);
	result = prepare_whole_rows(invocation, table, &text);
	output = table_output(invocation);
	return result < 0 ? result : spw_table_save(table, &query, invocation->output, &output);
}

const struct command convert_command = {
	.name = "convert",
	.operands = "[INPUT...]",
	.summary = "Write a table in another format",
	.details =
		"Reads CSV, TSV, JSON or Parquet, and writes the rows in their order, in the format\n"
		"that the output's name says. Parquet gets types that are inferred from the cells.\n"
		"A folder like dt=2024-03-01 becomes a column.",
	.reads_tables = true,
	.writes_tables = true,
	.plan = plan_convert,
};
