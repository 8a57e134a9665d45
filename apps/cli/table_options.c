/* apps/cli/table_options.c - the options of every command that reads tables. */
#include "apps/cli/tables.h"

#include <stdlib.h>

#define BLANKS " \t"

struct table_settings table_settings;

static const char *add_name(struct name_list *list, const char *name)
{
	if (!name)
		return "out of memory";
	if (list->count == MOST_NAMES)
		return "that is more than 1024 names";
	list->items[list->count++] = name;
	return NULL;
}

/* Copies a name up to a comma that is outside double quotes, and returns where it ended. */
static const char *take_name(const char *text, char *name)
{
	bool starts_quoted = *text == '"';
	bool inside = false;

	for (; *text && (inside || *text != ','); text++) {
		if (!starts_quoted || *text != '"')
			*name++ = *text;
		else if (inside && text[1] == '"')
			*name++ = *text++;
		else
			inside = !inside;
	}
	*name = '\0';
	return text;
}

const char *parse_names(spw_job *job, void *target, const char *value)
{
	for (;; value++) {
		char *name = malloc(strlen(value) + 1);
		const char *problem;

		if (name)
			value = take_name(value, name);
		problem = name && !*name ? "a name is empty" : add_name(target, name);
		if (problem)
			free(name);
		if (problem || !*value)
			return problem;
	}
}

const char *parse_name(spw_job *job, void *target, const char *value)
{
	return add_name(target, value);
}

static const char *parse_format(spw_job *job, void *target, const char *value)
{
	static const char *const names[] = { [SPW_CSV] = "csv",
					     [SPW_TSV] = "tsv",
					     [SPW_JSON_LINES] = "jsonl",
					     [SPW_PARQUET] = "parquet" };

	for (int format = SPW_CSV; format <= SPW_PARQUET; format++) {
		if (strcmp(value, names[format]) == 0) {
			*(uint8_t *)target = (uint8_t)format;
			return NULL;
		}
	}
	return "expected csv, tsv, jsonl or parquet";
}

static const char *parse_byte(spw_job *job, void *target, const char *value)
{
	if (strlen(value) != 1 || strchr("\r\n", *value))
		return "expected one byte, other than a line break";
	*(char *)target = *value;
	return NULL;
}

static const char *parse_comment(spw_job *job, void *target, const char *value)
{
	return *value == '"' ? "a quote cannot start a comment" : parse_byte(job, target, value);
}

static const char *parse_separator(spw_job *job, void *target, const char *value)
{
	if (strcmp(value, "tab") == 0 || strcmp(value, "\\t") == 0)
		value = "\t";
	if (*value == '"' || parse_byte(job, target, value))
		return "expected 'tab' or one byte, other than a quote or a line break";
	return NULL;
}

static const char *parse_skip_lines(spw_job *job, void *target, const char *value)
{
	int64_t lines;
	const char *problem = parse_count(job, &lines, value);

	*(uint16_t *)target = (uint16_t)lines;
	return !problem && lines > UINT16_MAX ? "that is more than 65535 lines" : problem;
}

/* A copy without outer blanks, and without the quotes that may be around the rest. */
static char *copy_operand(const char *text, size_t size, bool *quoted)
{
	size_t blanks = strspn(text, BLANKS);

	text += blanks;
	size -= blanks;
	while (size > 0 && strchr(BLANKS, text[size - 1]))
		size--;
	*quoted = size >= 2 && strchr("\"'", *text) && text[size - 1] == *text;
	return *quoted ? strndup(text + 1, size - 2) : strndup(text, size);
}

/* Whether one of two spellings of a conjunction occurs in the value, with a comparison after it. */
static bool joins_conditions(const char *value, const char *word, const char *sign)
{
	const char *found = strcasestr(value, word);

	if (found && strpbrk(found, "=<>"))
		return true;
	found = strstr(value, sign);
	return found && strpbrk(found, "=<>");
}

/* Refuses a value that goes on like another condition. Compared as text, it would mislead. */
static const char *check_value(const char *value, bool quoted)
{
	/* Quotes at both ends need not be a pair, as in a = 'x' or a = 'y'. */
	if (quoted && !strpbrk(value, "\"'"))
		return NULL;
	if (joins_conditions(value, " or ", "||"))
		return "there is no 'or'; to keep the rows with any of several values, list those "
		       "in a table and use join --how semi. If this is one value, put it in quotes";
	if (joins_conditions(value, " and ", "&&"))
		return "give each condition its own --where, or put the value in quotes";
	return NULL;
}

static const char *parse_condition(spw_job *job, void *target, const char *value)
{
	/* Longer ones first. */
	static const struct {
		const char *text;
		unsigned accepted;
	} operators[] = {
		{ "==", SPW_EQUAL },
		{ "!=", SPW_LESS | SPW_GREATER },
		{ "<>", SPW_LESS | SPW_GREATER },
		{ "<=", SPW_LESS | SPW_EQUAL },
		{ ">=", SPW_GREATER | SPW_EQUAL },
		{ "=", SPW_EQUAL },
		{ "<", SPW_LESS },
		{ ">", SPW_GREATER },
	};
	const char *closing_quote = *value == '"' ? strchr(value + 1, '"') : NULL;
	const char *sign = strpbrk(closing_quote ? closing_quote : value, "=!<>");
	struct spw_condition *condition;

	if (table_settings.condition_count == SPW_MOST_CELLS)
		return "that is more than 64 conditions";
	condition = &table_settings.conditions[table_settings.condition_count];
	for (size_t i = 0; sign && sign > value && i < sizeof(operators) / sizeof(*operators);
	     i++) {
		size_t size = strlen(operators[i].text);
		bool quoted;

		if (strncmp(sign, operators[i].text, size) != 0)
			continue;
		/* An unknown operator, such as "=>", is not read as "=" and a value. */
		if (strspn(sign, "=!<>") > size && strchr(BLANKS, sign[strspn(sign, "=!<>")]))
			break;
		condition->column = copy_operand(value, (size_t)(sign - value), &quoted);
		condition->accepted = operators[i].accepted;
		condition->value = copy_operand(sign + size, strlen(sign + size), &quoted);
		condition->as_text = quoted;
		table_settings.condition_count++;
		if (!condition->column || !condition->value)
			return "out of memory";
		return check_value(condition->value, quoted);
	}
	return "expected a column, one of = != < <= > >=, and a value";
}

/* The size of a type, up to a comma that lies in no brackets. */
static size_t type_size(const char *text)
{
	size_t size = 0;
	bool is_quoted = false;

	for (int depth = 0; text[size] && (text[size] != ',' || depth > 0 || is_quoted); size++) {
		is_quoted ^= text[size] == '`';
		if (!is_quoted)
			depth += (text[size] == '(' || text[size] == '<') -
				 (text[size] == ')' || text[size] == '>');
	}
	return size;
}

static const char *parse_types(spw_job *job, void *target, const char *value)
{
	for (;; value++) {
		const char *closing_quote = *value == '"' ? strchr(value + 1, '"') : NULL;
		const char *sign = strchr(closing_quote ? closing_quote : value, '=');
		size_t index = table_settings.typed.count;
		const char *problem;
		char *name;
		bool quoted;

		if (!sign || sign == value)
			return "expected COL=TYPE, as in zip=string,price=decimal(9,2)";
		name = copy_operand(value, (size_t)(sign - value), &quoted);
		problem = add_name(&table_settings.typed, name);
		if (problem) {
			free(name);
			return problem;
		}
		value = sign + 1 + type_size(sign + 1);
		table_settings.types[index] = strndup(sign + 1, (size_t)(value - sign) - 1);
		if (!table_settings.types[index] || !*value)
			return table_settings.types[index] ? NULL : "out of memory";
	}
}

static const char *parse_skip_bad(spw_job *job, void *setting, const char *value)
{
	table_settings.skips_bad = true;
	return parse_setting(job, setting, value);
}

const struct command_option table_options[] = {
	{ "format", 0, "NAME", "csv, tsv, jsonl or parquet (by the name)", parse_format,
	  &table_settings.options.dialect.format },
	{ "separator", 0, "CHAR", "between cells (found from the header)", parse_separator,
	  &table_settings.options.dialect.separator },
	{ "quote", 0, NULL, "cells of TSV may be quoted, as in CSV", parse_switch,
	  &table_settings.options.dialect.quoted },
	{ "no-header", 0, NULL, "the columns are named 1, 2...", parse_switch,
	  &table_settings.options.no_header },
	{ "skip-lines", 0, "N", "pass over the first N lines of each file", parse_skip_lines,
	  &table_settings.options.skip_lines },
	{ "comment", 0, "CHAR", "pass over lines that start with CHAR", parse_comment,
	  &table_settings.options.comment },
	{ "escape", 0, "CHAR", "inside quotes, CHAR makes a quote text", parse_byte,
	  &table_settings.options.escape },
	{ "pad-rows", 0, NULL, "fill short rows with empty cells", parse_switch,
	  &table_settings.options.pad_rows },
	{ "keep-empty-rows", 0, NULL, "rows of nothing but separators are rows", parse_switch,
	  &table_settings.options.keep_empty_rows },
	{ "union-by-name", 0, NULL, "a column that a file lacks is empty", parse_switch,
	  &table_settings.options.union_by_name },
	{ "null", 0, "TEXT", "such cells count as empty; may be repeated", parse_name,
	  &table_settings.nulls },
	{ "decimal-comma", 0, NULL, "numbers are written as 1,5", parse_switch,
	  &table_settings.options.decimal_comma },
	{ "skip-bad", 0, "N", "pass over N malformed records (0)", parse_skip_bad, "skip-bad" },
	{ 0 },
};

const struct command_option table_filter_options[] = {
	{ "where", 0, "'COL OP VALUE'", "read only such rows; may be repeated", parse_condition,
	  NULL },
	{ "select", 0, "COL,...", "keep only these columns", parse_names, &table_settings.select },
	{ 0 },
};

const struct command_option table_output_options[] = {
	{ "types", 0, "COL=TYPE,...", "of these columns in SQL or Parquet (inferred)", parse_types,
	  NULL },
	{ "partition-by", 0, "COL,...", "write a folder like COL=VALUE for each value", parse_names,
	  &table_settings.partition_by },
	{ 0 },
};

const char *check_table_output(const struct invocation *invocation)
{
	if (table_settings.partition_by.count == 0)
		return NULL;
	if (!invocation->output)
		return "--partition-by needs -o DIRECTORY";
	return invocation->parts > 0 ? "--partition-by and --parts exclude each other" : NULL;
}

bool table_layout_given(void)
{
	const struct spw_table_options *given = &table_settings.options;

	return given->dialect.format || given->dialect.separator || given->dialect.quoted ||
	       given->no_header || given->decimal_comma || given->skip_lines > 0 || given->escape ||
	       given->comment || given->pad_rows || given->keep_empty_rows ||
	       given->union_by_name || table_settings.nulls.count > 0 ||
	       table_settings.select.count > 0 || table_settings.condition_count > 0;
}

bool table_options_given(void)
{
	return table_layout_given() || table_settings.skips_bad || table_settings.typed.count > 0 ||
	       table_settings.partition_by.count > 0;
}
