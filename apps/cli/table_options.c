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
	static const char *const names[] = {
		[SPW_CSV] = "csv", [SPW_TSV] = "tsv", [SPW_JSON_LINES] = "jsonl"
	};

	for (int format = SPW_CSV; format <= SPW_JSON_LINES; format++) {
		if (strcmp(value, names[format]) == 0) {
			*(uint8_t *)target = (uint8_t)format;
			return NULL;
		}
	}
	return "expected csv, tsv or jsonl";
}

static const char *parse_separator(spw_job *job, void *target, const char *value)
{
	if (strcmp(value, "tab") == 0 || strcmp(value, "\\t") == 0)
		value = "\t";
	if (strlen(value) != 1 || strchr("\"\r\n", *value))
		return "expected 'tab' or one byte, other than a quote or a line break";
	*(char *)target = *value;
	return NULL;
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

/* Whether a value goes on like another condition. Compared as text, it would mislead. */
static bool is_compound(const char *value, bool quoted)
{
	static const char *const conjunctions[] = { " and ", " or ", "&&", "||" };

	/* Quotes at both ends need not be a pair, as in a = 'x' or a = 'y'. */
	if (quoted && !strpbrk(value, "\"'"))
		return false;
	for (size_t i = 0; i < sizeof(conjunctions) / sizeof(*conjunctions); i++) {
		const char *found = strcasestr(value, conjunctions[i]);

		if (found && strpbrk(found, "=<>"))
			return true;
	}
	return false;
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
		/* As in =>. */
		if (strspn(sign, "=!<>") > size && strchr(BLANKS, sign[strspn(sign, "=!<>")]))
			break;
		condition->column = copy_operand(value, (size_t)(sign - value), &quoted);
		condition->accepted = operators[i].accepted;
		condition->value = copy_operand(sign + size, strlen(sign + size), &quoted);
		condition->as_text = quoted;
		table_settings.condition_count++;
		if (!condition->column || !condition->value)
			return "out of memory";
		if (is_compound(condition->value, quoted))
			return "give each condition its own --where, or put the value in quotes";
		return NULL;
	}
	return "expected a column, one of = != < <= > >=, and a value";
}

static const char *parse_skip_bad(spw_job *job, void *setting, const char *value)
{
	table_settings.skips_bad = true;
	return parse_setting(job, setting, value);
}

const struct command_option table_options[] = {
	{ "format", 0, "NAME", "csv, tsv or jsonl (by the extension)", parse_format,
	  &table_settings.dialect.format },
	{ "separator", 0, "CHAR", "between cells (found from the header)", parse_separator,
	  &table_settings.dialect.separator },
	{ "quote", 0, NULL, "cells of TSV may be quoted, as in CSV", parse_switch,
	  &table_settings.dialect.quoted },
	{ "no-header", 0, NULL, "the columns are named 1, 2...", parse_switch,
	  &table_settings.no_header },
	{ "null", 0, "TEXT", "such cells count as empty; may be repeated", parse_name,
	  &table_settings.nulls },
	{ "decimal-comma", 0, NULL, "numbers are written as 1,5", parse_switch,
	  &table_settings.decimal_comma },
	{ "where", 0, "'COL OP VALUE'", "read only such rows; may be repeated", parse_condition,
	  NULL },
	{ "select", 0, "COL,...", "keep only these columns", parse_names, &table_settings.select },
	{ "skip-bad", 0, "N", "pass over N malformed records (0)", parse_skip_bad, "skip-bad" },
	{ 0 },
};

bool table_layout_given(void)
{
	const struct table_settings *given = &table_settings;

	return given->dialect.format || given->dialect.separator || given->dialect.quoted ||
	       given->no_header || given->decimal_comma || given->nulls.count > 0 ||
	       given->select.count > 0 || given->condition_count > 0;
}

bool table_options_given(void)
{
	return table_layout_given() || table_settings.skips_bad;
}
