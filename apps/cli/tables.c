/* apps/cli/tables.c - from the table options to a table, and to the header of an output. */
#include "apps/cli/tables.h"

#include <stdlib.h>

/* The output's, which lasts as long as the process. */
static char *header;

spw_table *open_table(const struct invocation *invocation, struct spw_names paths,
		      struct spw_names required)
{
	struct spw_table_options options = {
		.dialect = table_settings.dialect,
		.no_header = table_settings.no_header,
		.decimal_comma = table_settings.decimal_comma,
		.nulls = names_of(&table_settings.nulls),
		.required = required,
	};

	if (expect_output(invocation) < 0)
		return NULL;
	return spw_table_open(invocation->job, paths.items, paths.count, &options);
}

spw_table *open_operands(const struct invocation *invocation, struct spw_names columns)
{
	const char *required[2 * MOST_NAMES + SPW_MOST_CELLS];
	size_t count = 0;

	for (size_t i = 0; i < columns.count && i < MOST_NAMES; i++)
		required[count++] = columns.items[i];
	for (size_t i = 0; i < table_settings.select.count; i++)
		required[count++] = table_settings.select.items[i];
	for (size_t i = 0; i < table_settings.condition_count; i++)
		required[count++] = table_settings.conditions[i].column;
	return open_table(invocation,
			  (struct spw_names){ invocation->operands, invocation->operand_count },
			  (struct spw_names){ required, count });
}

struct spw_dialect output_dialect(const struct invocation *invocation, const spw_table *table)
{
	return spw_table_dialect(table, invocation->save.suffix ? invocation->save.suffix
								: invocation->output);
}

const char *header_name(const spw_table *table, const char *name)
{
	int column = spw_table_find(table, name);

	return column >= 0 ? spw_table_columns(table).items[column] : name;
}

static bool reserve_header(size_t size)
{
	free(header);
	header = malloc(size + 1);
	return header != NULL;
}

static void end_header(struct invocation *invocation, char *end)
{
	*end++ = '\n';
	invocation->save.header = spw_bytes(header, (size_t)(end - header));
}

int set_header(struct invocation *invocation, struct spw_dialect dialect, struct spw_names names)
{
	size_t size = 0;
	char *end;

	if (dialect.format == SPW_JSON_LINES)
		return SPW_OK;
	for (size_t i = 0; i < names.count; i++)
		size += spw_cell_bound(dialect, strlen(names.items[i])) + 1;
	if (!reserve_header(size))
		return spw_job_fail(invocation->job, SPW_EMEMORY, "out of memory");
	end = header;
	for (size_t i = 0; i < names.count; i++) {
		if (i > 0)
			*end++ = dialect.separator;
		spw_cell_put(&end, dialect, spw_string(names.items[i]));
	}
	end_header(invocation, end);
	return SPW_OK;
}

/* As it stands in the input, if the rows do. */
static int keep_header(struct invocation *invocation, const spw_table *table,
		       struct spw_dialect dialect)
{
	struct spw_dialect input = spw_table_dialect(table, NULL);
	struct spw_slice written = spw_table_header(table);
	struct name_list names = table_settings.select;

	if (written.size == 0 && input.format != SPW_JSON_LINES)
		return SPW_OK;
	for (size_t i = 0; i < names.count; i++)
		names.items[i] = header_name(table, names.items[i]);
	if (names.count > 0)
		return set_header(invocation, dialect, names_of(&names));
	if (written.size == 0 || memcmp(&input, &dialect, sizeof(input)) != 0)
		return set_header(invocation, dialect, spw_table_columns(table));
	if (!reserve_header(written.size))
		return spw_job_fail(invocation->job, SPW_EMEMORY, "out of memory");
	end_header(invocation, mempcpy(header, written.data, written.size));
	return SPW_OK;
}

spw_dataset *read_table(struct invocation *invocation, struct spw_names columns, bool whole_rows,
			spw_rows_fn *map, const struct spw_closure *closure)
{
	spw_table *table = open_operands(invocation, columns);
	struct spw_query query = { .cells = columns,
				   .conditions = table_settings.conditions,
				   .condition_count = table_settings.condition_count,
				   .select = names_of(&table_settings.select) };

	if (table && whole_rows) {
		query.dialect = output_dialect(invocation, table);
		if (keep_header(invocation, table, query.dialect) < 0)
			return NULL;
	}
	return spw_table_map(table, &query, map, closure);
}
