/* apps/tables/groupby.c - a row of aggregates for each key of a table. */
#include "apps/cli/tables.h"
#include "apps/tables/extremes.h"
#include "apps/tables/grouping.h"

#include <stdio.h>

enum { TYPE_NAME_ROOM = sizeof("decimal(38,255)") };

/* The start of each aggregate's column name. Less the underscore, it is the aggregate's name. */
static const char *const kind_names[] = {
	[SPW_SUM] = "sum_",           [SPW_MEAN] = "mean_",    [SPW_STDEV] = "stdev_",
	[SPW_MIN] = "min_",           [SPW_MAX] = "max_",      [SPW_MEDIAN] = "median_",
	[SPW_DISTINCT] = "distinct_", [SPW_COUNT] = "count_",  [SPW_FIRST] = "first_",
	[SPW_LAST] = "last_",         [SPW_MIN_TEXT] = "min_", [SPW_MAX_TEXT] = "max_",
	[SPW_ROWS] = "count",
};

static struct {
	struct name_list by;
	struct name_list aggregates;
	struct name_list as_text;
} given;

/* Finds the kind and the column, which is empty for a count of rows. False if there are none. */
static bool split_aggregate(const char *text, enum spw_aggregate_kind *kind, const char **column)
{
	size_t size = strcspn(text, ":");

	*kind = SPW_ROWS;
	*column = text + size + (text[size] == ':');
	for (int i = 0; i <= SPW_LAST && **column; i++) {
		if (strlen(kind_names[i]) == size + 1 && strncmp(text, kind_names[i], size) == 0)
			*kind = i;
	}
	return *kind != SPW_ROWS || strcmp(text, kind_names[SPW_ROWS]) == 0;
}

static const char *parse_aggregates(spw_job *job, void *target, const char *value)
{
	const char *problem = parse_names(job, target, value);

	for (size_t i = 0; i < given.aggregates.count && !problem; i++) {
		enum spw_aggregate_kind kind;
		const char *column;

		if (!split_aggregate(given.aggregates.items[i], &kind, &column))
			problem =
				"expected count, or one of sum min max mean stdev median distinct "
				"first last count followed by :COL";
	}
	return problem;
}

static const struct command_option options[] = {
	{ "by", 0, "COL,...", "the key (none: the whole table is one group)", parse_names,
	  &given.by },
	{ "agg", 0, "AGG,...", "count, or sum:COL and the like (count)", parse_aggregates,
	  &given.aggregates },
	{ "as-text", 0, "COL,...", "min and max compare these as text", parse_names,
	  &given.as_text },
	{ 0 },
};

static bool is_extreme(enum spw_aggregate_kind kind)
{
	return kind == SPW_MIN || kind == SPW_MAX;
}

static bool is_compared(const char *name)
{
	for (size_t i = 0; i < given.aggregates.count; i++) {
		enum spw_aggregate_kind kind;
		const char *column;

		split_aggregate(given.aggregates.items[i], &kind, &column);
		if (is_extreme(kind) && strcmp(column, name) == 0)
			return true;
	}
	return false;
}

static const char *check_groupby(const struct invocation *invocation)
{
	if (given.aggregates.count == 0 && given.by.count == 0)
		return "groupby needs --by or --agg";
	if (given.aggregates.count == 0)
		given.aggregates.items[given.aggregates.count++] = kind_names[SPW_ROWS];
	if (given.by.count + given.aggregates.count > SPW_MOST_CELLS)
		return "--by and --agg may have at most 64 items together";
	if (given.as_text.count > SPW_MOST_CELLS)
		return "--as-text takes at most 64 columns";
	for (size_t i = 0; i < given.as_text.count; i++) {
		if (!is_compared(given.as_text.items[i]))
			return "--as-text takes columns that --agg names after min: or max:";
	}
	return NULL;
}

static bool is_listed(const struct name_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++) {
		if (strcmp(list->items[i], name) == 0)
			return true;
	}
	return false;
}

/* Fills in the kinds, and lists the columns to read. */
static void list_columns(struct grouping *grouping, struct name_list *columns)
{
	*columns = given.by;
	grouping->key_count = (uint8_t)given.by.count;
	grouping->aggregate_count = (uint8_t)given.aggregates.count;
	for (size_t i = 0; i < given.aggregates.count; i++) {
		enum spw_aggregate_kind kind;

		split_aggregate(given.aggregates.items[i], &kind, &columns->items[columns->count]);
		columns->count += kind != SPW_ROWS;
		grouping->kinds[i] = (uint8_t)kind;
	}
}

/* Turns each min and max over a column of text into its kind for text. */
static int choose_comparisons(const struct invocation *invocation, spw_table *table,
			      const struct name_list *columns, struct grouping *grouping)
{
	const char *const *next = columns->items + grouping->key_count;
	struct name_list texts = given.as_text;
	struct name_list numbers = { .count = 0 };

	for (size_t i = 0; i < grouping->aggregate_count; i++) {
		enum spw_aggregate_kind kind = grouping->kinds[i];
		const char *column = kind != SPW_ROWS ? *next++ : "";

		if (!is_extreme(kind))
			continue;
		if (!is_listed(&texts, column) && !is_listed(&numbers, column)) {
			const struct spw_type *type = spw_table_type(table, column);
			bool holds_text = type && !spw_kind_is_number(type->kind);
			int result =
				type ? SPW_OK
				     : column_holds_text(invocation, table, column, &holds_text);
			struct name_list *list;

			if (result < 0)
				return result;
			list = holds_text ? &texts : &numbers;
			list->items[list->count++] = column;
		}
		if (is_listed(&texts, column))
			grouping->kinds[i] = kind == SPW_MIN ? SPW_MIN_TEXT : SPW_MAX_TEXT;
	}
	return SPW_OK;
}

static bool pool_has(const struct name_pool *pool, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (strcmp(name_pool_get(pool, i), name) == 0)
			return true;
	}
	return false;
}

/* Readers of JSON keep only one of the members that share a name, so repeats become v_2, v_3. */
static int number_repeats(spw_job *job, struct name_pool *labels)
{
	static struct name_pool plain;
	int result = SPW_OK;

	plain = *labels;
	memset(labels, 0, sizeof(*labels));
	for (size_t i = 0; i < plain.count && result == SPW_OK; i++) {
		const char *name = name_pool_get(&plain, i);
		char numbered[sizeof(plain.text) + sizeof("_4294967295")];
		bool in_use = pool_has(&plain, i, name);

		for (unsigned number = 2; in_use; number++) {
			snprintf(numbered, sizeof(numbered), "%s_%u", name_pool_get(&plain, i),
				 number);
			name = numbered;
			in_use = pool_has(&plain, plain.count, name) || pool_has(labels, i, name);
		}
		result = name_pool_add(job, labels, "", name);
	}
	return result;
}

static int name_output(struct invocation *invocation, const struct name_list *columns,
		       struct grouping *grouping)
{
	const char *const *next = columns->items;
	const char *labels[SPW_MOST_CELLS];
	spw_job *job = invocation->job;
	int result = SPW_OK;

	for (size_t i = 0; i < grouping->key_count && result == SPW_OK; i++)
		result = name_pool_add(job, &grouping->labels, "", *next++);
	for (size_t i = 0; i < grouping->aggregate_count && result == SPW_OK; i++) {
		enum spw_aggregate_kind kind = grouping->kinds[i];
		const char *column = kind != SPW_ROWS ? *next++ : "";

		result = name_pool_add(job, &grouping->labels, kind_names[kind], column);
	}
	if (result == SPW_OK && is_json(grouping->dialect))
		result = number_repeats(job, &grouping->labels);
	for (size_t i = 0; i < grouping->labels.count; i++)
		labels[i] = name_pool_get(&grouping->labels, i);
	return result < 0 ? result
			  : set_header(invocation, grouping->dialect,
				       (struct spw_names){ labels, grouping->labels.count });
}

/* NULL leaves it to be inferred from the results, which for a sum tells whether a word holds them.
 */
static const char *type_name_of(enum spw_aggregate_kind kind, const struct spw_type *column,
				char room[TYPE_NAME_ROOM])
{
	if (kind == SPW_ROWS || kind == SPW_COUNT || kind == SPW_DISTINCT)
		return "bigint";
	if (kind == SPW_MEAN || kind == SPW_STDEV || (column && spw_kind_is_floating(column->kind)))
		return "double";
	if (kind != SPW_SUM || !column || column->kind != SPW_KIND_DECIMAL)
		return NULL;
	snprintf(room, TYPE_NAME_ROOM, "decimal(%d,%u)", SPW_DECIMAL_DIGITS, column->scale);
	return room;
}

/* Keys, and the aggregates that pick one cell, keep the types of their columns. */
static void type_output(const spw_table *table, const struct name_list *columns,
			const struct grouping *grouping)
{
	static char rooms[SPW_MOST_CELLS][TYPE_NAME_ROOM];
	const char *const *next = columns->items;

	for (size_t i = 0; i < grouping->key_count; i++)
		set_column_type(i, spw_table_type(table, *next++), NULL);
	for (size_t i = 0; i < grouping->aggregate_count; i++) {
		enum spw_aggregate_kind kind = grouping->kinds[i];
		const struct spw_type *type =
			kind != SPW_ROWS ? spw_table_type(table, *next++) : NULL;

		if (is_extreme(kind) || keeps_text(kind))
			set_column_type(grouping->key_count + i, type, NULL);
		else
			set_column_type(grouping->key_count + i, NULL,
					type_name_of(kind, type, rooms[i]));
	}
}

static int plan_groupby(struct invocation *invocation)
{
	static struct grouping grouping;
	struct spw_query query = { .conditions = table_settings.conditions,
				   .condition_count = table_settings.condition_count };
	struct name_list columns;
	spw_table *table;
	int result;

	list_columns(&grouping, &columns);
	for (size_t i = 0; i < columns.count; i++) {
		if (table_settings.select.count > 0 &&
		    !is_listed(&table_settings.select, columns.items[i]))
			return spw_job_fail(invocation->job, SPW_EINVAL,
					    "--select leaves out '%s', which --by or --agg needs",
					    columns.items[i]);
	}
	query.cells = names_of(&columns);
	table = open_operands(invocation, query.cells);
	if (!table)
		return SPW_EINVAL;
	grouping.dialect = output_dialect(invocation, table);
	grouping.reads_json = is_json(spw_table_dialect(table, NULL));
	grouping.text_form = text_form_of(table);
	grouping.quotes_commas = hides_separator(
		grouping.dialect, (size_t)grouping.key_count + grouping.aggregate_count);
	grouping.writes_decimal_comma = table_settings.options.decimal_comma &&
					!has_literals(stored_dialect(invocation, table));
	result = choose_comparisons(invocation, table, &columns, &grouping);
	if (result == SPW_OK)
		result = name_output(invocation, &columns, &grouping);
	if (result < 0)
		return result;
	type_output(table, &columns, &grouping);
	return save_table(invocation, group_rows(table, query, &grouping), SPW_VALUE_OMITTED, true);
}

const struct command groupby_command = {
	.name = "groupby",
	.operands = "[INPUT...]",
	.summary = "Aggregate a table's rows by key",
	.details =
		"Reads CSV, TSV, JSON or Parquet, and writes a row for each key, in key\n"
		"order. AGG is count, or one of sum, min, max, mean, stdev, median, distinct,\n"
		"first, last and count followed by :COL. Sums are exact. Empty cells are skipped.",
	.options = options,
	.reads_tables = true,
	.writes_tables = true,
	.check = check_groupby,
	.plan = plan_groupby,
};
