/* apps/cli/tables.c - from the table options to a table, and to the header of an output. */
#include "apps/cli/tables.h"

#include "apps/cli/console.h"

#include <inttypes.h>
#include <stdlib.h>

#define BOM "\xef\xbb\xbf"
#define LONGEST_SUSPECT 255 /* of the names that are looked for inside a condition's value */
#define FILLER " ,;|\t"     /* readers pass over a line of nothing else */

/* The output's header. It lasts as long as the process. */
static char *header;

spw_table *open_table(const struct invocation *invocation, struct spw_names paths,
		      struct spw_names required)
{
	struct spw_table_options options = table_settings.options;

	options.nulls = names_of(&table_settings.nulls);
	options.required = required;
	if (expect_output(invocation) < 0)
		return NULL;
	return spw_table_open(invocation->job, paths.items, paths.count, &options);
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
	const char *required[2 * MOST_NAMES + SPW_MOST_CELLS];
	size_t count = 0;
	spw_table *table;

	for (size_t i = 0; i < columns.count && i < MOST_NAMES; i++)
		required[count++] = columns.items[i];
	for (size_t i = 0; i < table_settings.select.count; i++)
		required[count++] = table_settings.select.items[i];
	for (size_t i = 0; i < table_settings.condition_count; i++)
		required[count++] = table_settings.conditions[i].column;
	table = open_table(invocation,
			   (struct spw_names){ invocation->operands, invocation->operand_count },
			   (struct spw_names){ required, count });
	for (size_t i = 0; table && i < table_settings.condition_count; i++) {
		if (warn_of_odd_value(invocation, table, &table_settings.conditions[i]) < 0)
			return NULL;
	}
	return table;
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

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Whether a reader would pass over these names, written bare, or over the first bytes of them. */
static bool looks_like_no_header(struct spw_names names)
{
	const char *first = names.count > 0 ? names.items[0] : "";
	bool has_filler = false;

	if (starts_with(first, BOM) ||
	    (names.count == 1 && starts_with(first, "sep=") && strlen(first) == strlen("sep=;")))
		return true;
	for (size_t i = 0; i < names.count; i++) {
		if (names.items[i][strspn(names.items[i], FILLER)] != '\0')
			return false;
		has_filler |= names.items[i][0] != '\0';
	}
	return has_filler;
}

/* Readers learn the format and the separator from the header. A bare name could mislead them. */
static bool would_mislead(struct spw_dialect dialect, struct spw_names names, size_t index)
{
	const char *name = names.items[index];

	if (strpbrk(name, ",;|\t") && (names.count == 1 || dialect.separator != ','))
		return true;
	return index == 0 && (name[strspn(name, FILLER)] == '{' || starts_with(name, "sep=") ||
			      looks_like_no_header(names));
}

static char *put_name(char *out, struct spw_dialect dialect, const char *name, bool needs_quotes)
{
	char *end = out;

	spw_cell_put(&end, dialect, spw_string(name));
	if (!needs_quotes || !dialect.quoted || (end > out && *out == '"'))
		return end;
	*out++ = '"';
	out = stpcpy(out, name);
	*out++ = '"';
	return out;
}

int set_header(struct invocation *invocation, struct spw_dialect dialect, struct spw_names names)
{
	size_t size = SPW_EMPTY_ROW_MARK_SIZE;
	char *end;

	if (dialect.format == SPW_JSON_LINES)
		return SPW_OK;
	if (!dialect.quoted && looks_like_no_header(names))
		return spw_job_fail(invocation->job, SPW_EDATA,
				    "without quotes, the names of the output's columns would not "
				    "be read as a header; give --quote");
	for (size_t i = 0; i < names.count; i++)
		size += spw_cell_bound(dialect, strlen(names.items[i])) + 1;
	if (!reserve_header(size))
		return spw_job_fail(invocation->job, SPW_EMEMORY, "out of memory");
	end = header;
	for (size_t i = 0; i < names.count; i++) {
		if (i > 0)
			*end++ = dialect.separator;
		end = put_name(end, dialect, names.items[i], would_mislead(dialect, names, i));
	}
	end_header(invocation, mark_if_empty(dialect, header, end));
	return SPW_OK;
}

/* Rows that keep their columns and dialect keep their header too, byte for byte. */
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

/* Only JSON that stays JSON is written without a list of all the columns. */
static bool needs_all_columns(const struct spw_query *query)
{
	return query->select.count == 0 &&
	       (query->dialect.format != SPW_JSON_LINES || table_settings.options.union_by_name);
}

spw_dataset *read_table(struct invocation *invocation, struct spw_names columns, bool whole_rows,
			spw_rows_fn *map, const struct spw_closure *closure)
{
	spw_table *table = open_operands(invocation, columns);
	struct spw_query query = { .cells = columns,
				   .conditions = table_settings.conditions,
				   .condition_count = table_settings.condition_count,
				   .select = names_of(&table_settings.select),
				   .whole_characters = !whole_rows };
	struct spw_closure promising = closure ? *closure : (struct spw_closure){ 0 };

	promising.promises |= SPW_IGNORES_ROW_POSITIONS;
	if (table && whole_rows) {
		query.dialect = output_dialect(invocation, table);
		if (needs_all_columns(&query) && spw_table_survey(table) < 0)
			return NULL;
		if (keep_header(invocation, table, query.dialect) < 0)
			return NULL;
	}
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
