/*
 * apps/cli/table_output.c - the format, the header and the columns of an output that is a table.
 *
 * For one file of text, or for parts, a command writes each row as it is to stand there. For
 * Parquet, and for --partition-by, it packs its rows, and the library writes them.
 */
#include "apps/cli/tables.h"

#include <stdlib.h>

#define BOM "\xef\xbb\xbf"
#define FILLER " ,;|\t" /* readers pass over a line of nothing else */

/* These last as long as the process. */
static char *header;
static struct spw_dialect file_dialect;
static struct spw_output_column *columns; /* NULL unless the rows are packed */
static size_t column_count;
static const spw_table *origin;

static const char *name_with_format(const struct invocation *invocation)
{
	if (invocation->save.suffix)
		return invocation->save.suffix;
	return invocation->output ? invocation->output : "";
}

static bool has_folders(void)
{
	return table_settings.partition_by.count > 0;
}

struct spw_table_output table_output(const struct invocation *invocation)
{
	return (struct spw_table_output){ .dialect = file_dialect,
					  .header = invocation->save.header,
					  .partition_by = names_of(&table_settings.partition_by),
					  .parts = invocation->parts,
					  .suffix = invocation->save.suffix,
					  .columns = columns,
					  .column_count = column_count,
					  .origin = origin };
}

int expect_table(const struct invocation *invocation)
{
	struct spw_table_output output = table_output(invocation);

	output.dialect = spw_table_dialect(NULL, name_with_format(invocation));
	if (invocation->command->writes_tables && (has_folders() || is_packed(output.dialect)))
		return spw_expect_table(invocation->job, invocation->output, &output);
	return expect_output(invocation);
}

struct spw_dialect stored_dialect(const struct invocation *invocation, const spw_table *table)
{
	const char *name = name_with_format(invocation);

	/* Folders without a word on their files' format keep that of the input, even if it is
	 * Parquet. */
	if (has_folders() && !invocation->save.suffix &&
	    spw_table_dialect(NULL, name).format == SPW_ANY_FORMAT)
		name = NULL;
	return spw_table_dialect(table, name);
}

struct spw_dialect output_dialect(const struct invocation *invocation, const spw_table *table)
{
	file_dialect = stored_dialect(invocation, table);
	return has_folders() ? (struct spw_dialect){ .format = SPW_PARQUET } : file_dialect;
}

int save_table(const struct invocation *invocation, spw_dataset *rows, enum spw_value_format format,
	       bool adds_nulls)
{
	struct spw_table_output output = table_output(invocation);

	if (!columns)
		return save_output(invocation, rows, format);
	output.rows_are_keys = format == SPW_VALUE_OMITTED;
	output.adds_nulls = adds_nulls;
	return spw_save_table(rows, invocation->output, &output);
}

/* The header */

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

static int set_text_header(struct invocation *invocation, struct spw_dialect dialect,
			   struct spw_names names)
{
	size_t size = SPW_EMPTY_ROW_MARK_SIZE;
	char *end;

	if (dialect.format >= SPW_JSON_LINES)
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

static bool names_folders(const char *name)
{
	for (size_t i = 0; i < table_settings.partition_by.count; i++) {
		if (strcmp(name, table_settings.partition_by.items[i]) == 0)
			return true;
	}
	return false;
}

/* The files in folders lack the columns that name those. */
static int set_packed_header(struct invocation *invocation, struct spw_names names)
{
	const char **kept = calloc(names.count + 1, sizeof(*kept));
	struct spw_names own = { kept, 0 };
	int result = kept ? SPW_OK : SPW_EMEMORY;

	columns = calloc(names.count + 1, sizeof(*columns));
	for (size_t i = 0; i < names.count && columns && result == SPW_OK; i++) {
		columns[i].name = strdup(names.items[i]);
		result = columns[i].name ? SPW_OK : SPW_EMEMORY;
		if (!names_folders(names.items[i]))
			kept[own.count++] = names.items[i];
	}
	column_count = names.count;
	if (!columns || result < 0)
		result = spw_job_fail(invocation->job, SPW_EMEMORY, "out of memory");
	else if (own.count + table_settings.partition_by.count > names.count)
		result = spw_job_fail(
			invocation->job, SPW_EINVAL,
			"--partition-by takes columns of the output, spelled as it has them");
	else if (!table_settings.options.no_header)
		result = set_text_header(invocation, file_dialect, own);
	free((void *)kept);
	return result;
}

int set_header(struct invocation *invocation, struct spw_dialect dialect, struct spw_names names)
{
	return is_packed(dialect) ? set_packed_header(invocation, names)
				  : set_text_header(invocation, dialect, names);
}

void set_column_type(size_t column, const struct spw_type *type, const char *type_name)
{
	if (column >= column_count)
		return;
	columns[column].type = type;
	columns[column].type_name = type_name;
}

static int keep_types(struct invocation *invocation, const spw_table *table,
		      struct spw_dialect dialect, struct spw_names names)
{
	int result = set_header(invocation, dialect, names);

	origin = table;
	for (size_t i = 0; i < names.count && result == SPW_OK; i++)
		set_column_type(i, spw_table_type(table, names.items[i]), NULL);
	return result;
}

/* Rows that keep their columns and dialect keep their header too, byte for byte. */
int keep_header(struct invocation *invocation, const spw_table *table, struct spw_dialect dialect)
{
	struct spw_dialect input = spw_table_dialect(table, NULL);
	struct spw_slice written = spw_table_header(table);
	struct name_list names = table_settings.select;

	if (written.size == 0 && !has_literals(input) && !is_packed(dialect))
		return SPW_OK;
	for (size_t i = 0; i < names.count; i++)
		names.items[i] = header_name(table, names.items[i]);
	if (names.count > 0)
		return keep_types(invocation, table, dialect, names_of(&names));
	if (written.size == 0 || memcmp(&input, &dialect, sizeof(input)) != 0)
		return keep_types(invocation, table, dialect, spw_table_columns(table));
	if (!reserve_header(written.size))
		return spw_job_fail(invocation->job, SPW_EMEMORY, "out of memory");
	end_header(invocation, mempcpy(header, written.data, written.size));
	return SPW_OK;
}
