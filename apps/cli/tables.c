/* apps/cli/tables.c - from the table options to a table. */
#include "apps/cli/tables.h"

#include "apps/cli/console.h"

#include <inttypes.h>

#define LONGEST_SUSPECT 255 /* of the names that are looked for inside a condition's value */

static spw_table *open_with(const struct invocation *invocation, struct spw_names paths,
			    struct spw_names required, struct spw_table_options options)
{
	options.nulls = names_of(&table_settings.nulls);
	options.required = required;
	if (expect_table(invocation) < 0)
		return NULL;
	return spw_table_open(invocation->job, paths.items, paths.count, &options);
}

spw_table *open_table(const struct invocation *invocation, struct spw_names paths,
		      struct spw_names required)
{
	return open_with(invocation, paths, required, table_settings.options);
}

int declare_type(const struct invocation *invocation, const spw_table *first, spw_table *table,
		 const char *column, const char *type)
{
	if (!is_packed(stored_dialect(invocation, first)))
		return spw_job_fail(invocation->job, SPW_EINVAL,
				    "--types is for an output in Parquet; text has no types");
	return spw_table_declare(table, column, type);
}

/* Whether the text up to the first of `ends` is a column, less the blanks around it. */
static bool starts_with_column(const spw_table *table, const char *text, const char *ends)
{
	char name[LONGEST_SUSPECT + 1];
	size_t size = strcspn(text, ends);

	if (size > LONGEST_SUSPECT || text[size] == '\0')
		return false;
	memcpy(name, text, size);
	name[size] = '\0';
	return spw_table_find(table, name) >= 0;
}

/* As in 'x = a | x = b'. A value like "a&b=1" may be meant, so this is no error. */
static bool holds_a_condition(const spw_table *table, const char *value)
{
	while ((value = strpbrk(value, "|&,;")) != NULL) {
		if (starts_with_column(table, ++value, "=!<>"))
			return true;
	}
	return false;
}

int warn_of_odd_value(const struct invocation *invocation, spw_table *table,
		      const struct spw_condition *condition)
{
	const char *value = condition->value;
	struct spw_decimal number;
	bool is_column = spw_table_find(table, value) >= 0;
	int result = SPW_OK;

	if (invocation->quiet || condition->as_text || *value == '\0' ||
	    spw_decimal_parse(spw_string(value), false, &number))
		return SPW_OK;
	/* This may read the table, so it is asked only of what looks like a nested field. */
	if (!is_column && starts_with_column(table, value, "."))
		result = spw_table_has(table, value, &is_column);
	if (is_column)
		console_say(
			"warning: --where compares '%s' with the text '%s', not with the column of "
			"that name; put the text in quotes if that is meant",
			condition->column, value);
	else if (holds_a_condition(table, value))
		console_say(
			"warning: --where takes one condition, so it compares '%s' with the text '%s'; put the text in quotes if that is meant",
			condition->column, value);
	return result;
}

spw_table *open_operands(const struct invocation *invocation, struct spw_names columns)
{
	const char *required[3 * MOST_NAMES + SPW_MOST_CELLS];
	struct spw_table_options options = table_settings.options;
	size_t count = 0;
	spw_table *table;

	for (size_t i = 0; i < columns.count && i < MOST_NAMES; i++)
		required[count++] = columns.items[i];
	for (size_t i = 0; i < table_settings.select.count; i++)
		required[count++] = table_settings.select.items[i];
	for (size_t i = 0; i < table_settings.condition_count; i++)
		required[count++] = table_settings.conditions[i].column;
	for (size_t i = 0; i < table_settings.typed.count; i++)
		required[count++] = table_settings.typed.items[i];
	options.conditions = table_settings.conditions;
	options.condition_count = table_settings.condition_count;
	table = open_with(invocation,
			  (struct spw_names){ invocation->operands, invocation->operand_count },
			  (struct spw_names){ required, count }, options);
	for (size_t i = 0; table && i < table_settings.typed.count; i++) {
		if (declare_type(invocation, table, table, table_settings.typed.items[i],
				 table_settings.types[i]) < 0)
			return NULL;
	}
	for (size_t i = 0; table && i < table_settings.condition_count; i++) {
		if (warn_of_odd_value(invocation, table, &table_settings.conditions[i]) < 0)
			return NULL;
	}
	return table;
}

const char *header_name(const spw_table *table, const char *name)
{
	int column = spw_table_find(table, name);

	return column >= 0 ? spw_table_columns(table).items[column] : name;
}

/* Only JSON that stays JSON is written without a list of all the columns. */
static bool needs_all_columns(const struct spw_query *query)
{
	return query->select.count == 0 &&
	       (query->dialect.format != SPW_JSON_LINES || table_settings.options.union_by_name);
}

int prepare_whole_rows(struct invocation *invocation, spw_table *table, struct spw_query *query)
{
	struct spw_names folders = names_of(&table_settings.partition_by);
	int result = SPW_OK;

	query->dialect = output_dialect(invocation, table);
	/* Asking for a column that only the paths give makes it one of the table's. */
	for (size_t i = 0; i < folders.count && result == SPW_OK; i++)
		result = spw_table_has(table, folders.items[i], &(bool){ false });
	if (result == SPW_OK && needs_all_columns(query))
		result = spw_table_survey(table);
	return result < 0 ? result : keep_header(invocation, table, query->dialect);
}

int emit_whole_rows(spw_call *call, const struct spw_row *rows, size_t count)
{
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++)
		result = spw_emit(call, rows[i].text, spw_string(""));
	return result;
}

spw_dataset *read_table(struct invocation *invocation, struct spw_names columns, bool whole_rows,
			spw_rows_fn *map, const struct spw_closure *closure)
{
	return map_table(invocation, open_operands(invocation, columns), columns, whole_rows, map,
			 closure);
}

spw_dataset *map_table(struct invocation *invocation, spw_table *table, struct spw_names columns,
		       bool whole_rows, spw_rows_fn *map, const struct spw_closure *closure)
{
	struct spw_query query = { .cells = columns,
				   .conditions = table_settings.conditions,
				   .condition_count = table_settings.condition_count,
				   .select = names_of(&table_settings.select),
				   .whole_characters = !whole_rows };
	struct spw_closure promising = closure ? *closure : (struct spw_closure){ 0 };

	promising.promises |= SPW_IGNORES_ROW_POSITIONS;
	if (table && whole_rows && prepare_whole_rows(invocation, table, &query) < 0)
		return NULL;
	return spw_table_map(table, &query, map, &promising);
}

void report_table_counters(const spw_job *job)
{
	static const struct {
		const char *counter, *subject, *advice;
	} notices[] = {
		{ SPW_EMPTY_ROWS, "empty rows skipped", "; --keep-empty-rows keeps them" },
		{ SPW_TITLE_LINES, "lines passed over above the headers of later files", "" },
		{ SPW_QUOTED_FILES, "later files with cells in quotes, which TSV takes for text",
		  "; --quote reads quoted cells" },
		{ SPW_LATE_QUOTES, "cells in quotes, which TSV takes for text",
		  "; --quote reads quoted cells" },
		{ QUOTED_IDS, "IDs in quotes, which --lines takes for text",
		  "; --no-header --quote --id 1 --text 2 reads quoted cells" },
		{ SPW_ESCAPED_CELLS, "cells whose tabs or line breaks became \\t, \\n or \\r",
		  "; --quote keeps them as they are" },
	};

	for (size_t i = 0; i < sizeof(notices) / sizeof(*notices); i++) {
		int64_t count = spw_job_counter(job, notices[i].counter);

		if (count > 0)
			console_say("%s: %" PRId64 "%s", notices[i].subject, count,
				    notices[i].advice);
	}
}
