/*
 * apps/tables/join.c - join's options, and the query that each table gets.
 *
 * The output has the left table's columns and then the right's, under the names that naming.c
 * gives them. Each reader writes its rows as its part of the output, and pairing.c pairs those.
 */
#include "apps/cli/tables.h"
#include "apps/tables/naming.h"
#include "apps/tables/pairing.h"

#include <stdlib.h>

static struct {
	struct name_list on[2];
	uint8_t keeps;
} given = { .keeps = KEEPS_PAIRS };

static const char *parse_keys(spw_job *job, void *target, const char *value)
{
	struct name_list *left = &given.on[LEFT];
	struct name_list *right = &given.on[RIGHT];
	const char *problem = parse_names(job, left, value);

	for (; right->count < left->count && !problem; right->count++) {
		const char *name = left->items[right->count];
		char *sign = strchr(name, '=');

		right->items[right->count] = sign ? sign + 1 : name;
		if (sign)
			*sign = '\0';
		if (!*name || !*right->items[right->count])
			problem = "a name is empty";
	}
	return problem;
}

static const char *parse_kind(spw_job *job, void *target, const char *value)
{
	static const struct {
		const char *name;
		uint8_t keeps;
	} kinds[] = {
		{ "inner", KEEPS_PAIRS },
		{ "left", KEEPS_PAIRS | KEEPS_LONE_LEFT },
		{ "right", KEEPS_PAIRS | KEEPS_LONE_RIGHT },
		{ "full", KEEPS_PAIRS | KEEPS_LONE_LEFT | KEEPS_LONE_RIGHT },
		{ "semi", KEEPS_MATCHED_LEFT },
		{ "anti", KEEPS_LONE_LEFT },
	};

	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(value, kinds[i].name) == 0) {
			given.keeps = kinds[i].keeps;
			return NULL;
		}
	}
	return "expected inner, left, right, full, semi or anti";
}

static const struct command_option options[] = {
	{ "on", 0, "COL[=COL],...", "the key, with the right's name if it differs", parse_keys,
	  NULL },
	{ "how", 0, "KIND", "inner, left, right, full, semi or anti (inner)", parse_kind, NULL },
	{ 0 },
};

static const char *check_join(const struct invocation *invocation)
{
	if (invocation->operand_count != 2)
		return "join needs two inputs; either may be a directory or a quoted glob";
	if (given.on[LEFT].count == 0)
		return "join needs --on";
	return given.on[LEFT].count > SPW_MOST_CELLS ? "--on takes at most 64 columns" : NULL;
}

struct join {
	spw_job *job;
	spw_table *tables[2];
	struct spw_query queries[2];
	struct spw_condition conditions[2][SPW_MOST_CELLS];
	struct name_list selections[2];
	struct naming naming;
	const char **header;
	struct pairing pairing;
};

static bool writes_pairs(void)
{
	return given.keeps & KEEPS_PAIRS;
}

static bool keeps_lone_rows(void)
{
	return writes_pairs() && given.keeps != KEEPS_PAIRS;
}

/* --where and --select */

static void add_condition(struct join *join, enum side side, struct spw_condition condition)
{
	join->conditions[side][join->queries[side].condition_count++] = condition;
}

/* A condition on the key filters both sides. Else an outer join would bring back what it drops. */
static int assign_condition(const struct invocation *invocation, struct join *join,
			    struct spw_condition condition)
{
	const spw_table *table;
	enum side suspect;
	enum side side;
	int result = naming_resolve(&join->naming, &condition.column, &side);

	if (result < 0)
		return result;
	/* One warning is enough, even if both tables have the column. */
	suspect = spw_table_find(join->tables[!side], condition.value) >= 0 ? !side : side;
	result = warn_of_odd_value(invocation, join->tables[suspect], &condition);
	if (result < 0)
		return result;
	table = join->tables[side];
	add_condition(join, side, condition);
	for (size_t i = 0; i < given.on[side].count; i++) {
		if (strcmp(header_name(table, given.on[side].items[i]),
			   header_name(table, condition.column)) == 0) {
			condition.column = given.on[!side].items[i];
			add_condition(join, !side, condition);
			break;
		}
	}
	return SPW_OK;
}

static int select_columns(struct join *join)
{
	const struct name_list *right = &join->selections[RIGHT];
	int result =
		naming_select(&join->naming, names_of(&table_settings.select), join->selections);

	if (result < 0 || right->count == 0 || writes_pairs())
		return result;
	return spw_job_fail(join->job, SPW_EINVAL,
			    "--select '%s': a semi or anti join has only the left's columns",
			    right->items[0]);
}

/* The output's columns */

/* Only a semi or anti join from JSON to JSON can do without a list of all the columns. */
static int take_all_columns(struct join *join)
{
	int result = SPW_OK;

	if (writes_pairs())
		return naming_rename_clashes(&join->naming, join->pairing.dialect);
	if (!is_json(join->pairing.dialect) || table_settings.options.union_by_name)
		result = spw_table_survey(join->tables[LEFT]);
	return result < 0 ? result : SPW_OK;
}

/* The columns that a side may give the output. */
static struct spw_names offered(const struct join *join, enum side side)
{
	if (table_settings.select.count > 0 || (side == RIGHT && !writes_pairs()))
		return names_of(&join->selections[side]);
	return spw_table_columns(join->tables[side]);
}

/* The column of this very name, or else the first that holds it as a nested field. */
static int32_t place_of(struct spw_names columns, const char *name, bool may_nest)
{
	int32_t place = NOT_WRITTEN;

	for (size_t i = 0; i < columns.count; i++) {
		size_t size = strlen(columns.items[i]);

		if (strncmp(name, columns.items[i], size) != 0)
			continue;
		if (name[size] == '\0')
			return (int32_t)i;
		if (may_nest && name[size] == '.' && place == NOT_WRITTEN)
			place = (int32_t)i;
	}
	return place;
}

/* Tells the pairing where a row that has only a right side shows its key. */
static int place_keys(struct join *join)
{
	bool may_nest = (given.keeps & KEEPS_LONE_RIGHT) &&
			has_literals(spw_table_dialect(join->tables[LEFT], NULL));
	struct spw_names columns = offered(join, LEFT);
	struct pairing *pairing = &join->pairing;
	int result = SPW_OK;

	for (size_t i = 0; i < given.on[LEFT].count && result == SPW_OK; i++) {
		const char *name = header_name(join->tables[LEFT], given.on[LEFT].items[i]);
		int32_t place = place_of(columns, name, may_nest);
		size_t size = strlen(place != NOT_WRITTEN ? columns.items[place] : name);

		/* A whole row has its key, even if the survey stopped before it came to that. */
		if (place == NOT_WRITTEN && table_settings.select.count == 0 &&
		    is_json(pairing->dialect))
			place = (int32_t)(columns.count + i);
		pairing->key_places[i] = place;
		pairing->column_name_sizes[i] = (uint16_t)size;
		pairing->has_nested_key |= name[size] != '\0';
		result = name_pool_add(join->job, &pairing->key_labels, "", name);
	}
	return result;
}

static int lay_out(struct invocation *invocation, struct join *join)
{
	struct spw_names left = offered(join, LEFT);
	struct spw_names right = offered(join, RIGHT);
	size_t width = 0;

	join->header = calloc(left.count + right.count + 1, sizeof(*join->header));
	if (!join->header)
		return spw_job_fail(join->job, SPW_EMEMORY, "out of memory");
	for (size_t i = 0; i < left.count; i++)
		join->header[width++] = left.items[i];
	for (size_t i = 0; i < right.count; i++) {
		join->header[width] = naming_right_label(&join->naming, right.items[i]);
		width += join->header[width] != NULL;
	}
	join->pairing.widths[LEFT] = (uint32_t)left.count;
	join->pairing.widths[RIGHT] = (uint32_t)(width - left.count);
	join->pairing.quotes_commas = hides_separator(join->pairing.dialect, width);
	return set_header(invocation, join->pairing.dialect,
			  (struct spw_names){ join->header, width });
}

static void type_output(const struct join *join)
{
	size_t column = 0;

	for (int side = LEFT; side <= RIGHT; side++) {
		struct spw_names names = offered(join, side);

		for (size_t i = 0; i < names.count; i++) {
			if (side == LEFT || naming_right_label(&join->naming, names.items[i]))
				set_column_type(column++,
						spw_table_type(join->tables[side], names.items[i]),
						NULL);
		}
	}
}

/* --types and --partition-by take the output's names. One that only paths give thus becomes a
 * column. */
static int resolve_output_options(const struct invocation *invocation, struct join *join)
{
	const struct name_list *typed = &table_settings.typed;
	int result = SPW_OK;

	for (size_t i = 0; i < typed->count + table_settings.partition_by.count && result == SPW_OK;
	     i++) {
		const char *name = i < typed->count
					   ? typed->items[i]
					   : table_settings.partition_by.items[i - typed->count];
		enum side side;

		result = naming_resolve(&join->naming, &name, &side);
		if (result == SPW_OK && i < typed->count)
			result = declare_type(invocation, join->tables[LEFT], join->tables[side],
					      name, table_settings.types[i]);
	}
	return result;
}

static int prepare(struct invocation *invocation, struct join *join)
{
	struct pairing *pairing = &join->pairing;
	int result;

	for (int side = LEFT; side <= RIGHT; side++) {
		join->tables[side] =
			open_table(invocation, (struct spw_names){ &invocation->operands[side], 1 },
				   names_of(&given.on[side]));
		if (!join->tables[side])
			return SPW_EINVAL;
	}
	naming_init(&join->naming, join->job, join->tables, names_of(&given.on[RIGHT]));
	pairing->key =
		(struct key_shape){ (uint8_t)given.on[LEFT].count, given.on[LEFT].count > 1 };
	pairing->keeps = given.keeps;
	pairing->right_is_json = is_json(spw_table_dialect(join->tables[RIGHT], NULL));
	pairing->right_text_form = text_form_of(join->tables[RIGHT]);
	pairing->dialect = output_dialect(invocation, join->tables[LEFT]);
	result = resolve_output_options(invocation, join);
	for (size_t i = 0; i < table_settings.condition_count && result == SPW_OK; i++)
		result = assign_condition(invocation, join, table_settings.conditions[i]);
	if (result == SPW_OK)
		result = table_settings.select.count > 0 ? select_columns(join)
							 : take_all_columns(join);
	if (result == SPW_OK)
		result = place_keys(join);
	return result < 0 ? result : lay_out(invocation, join);
}

static spw_dataset *join_rows(struct join *join)
{
	for (int side = LEFT; side <= RIGHT; side++) {
		struct spw_query *query = &join->queries[side];

		query->cells = names_of(&given.on[side]);
		/* Only a reader that writes whole rows knows to quote those commas. */
		query->partial = !join->pairing.quotes_commas;
		query->conditions = join->conditions[side];
		query->select = names_of(&join->selections[side]);
		if (offered(join, side).count > 0)
			query->dialect = join->pairing.dialect;
	}
	join->queries[RIGHT].renames = join->naming.renames;
	join->queries[RIGHT].rename_count = join->naming.rename_count;
	return pair_rows(join->tables, join->queries, &join->pairing);
}

static int plan_join(struct invocation *invocation)
{
	static struct join join;
	spw_dataset *rows;
	int result;

	join.job = invocation->job;
	result = prepare(invocation, &join);
	if (result == SPW_OK)
		type_output(&join);
	rows = result == SPW_OK ? join_rows(&join) : NULL;
	naming_release(&join.naming);
	free(join.header);
	return result < 0 ? result
			  : save_table(invocation, rows, SPW_VALUE_OMITTED, keeps_lone_rows());
}

const struct command join_command = {
	.name = "join",
	.operands = "LEFT RIGHT",
	.summary = "Pair the rows of two tables that have the same key",
	.details =
		"Reads CSV, TSV, JSON or Parquet, and writes the left columns, then the right ones\n"
		"less the key, in key order. A right column whose name is taken gains _right.\n"
		"Keys compare as text, and an empty one matches nothing.",
	.options = options,
	.reads_tables = true,
	.writes_tables = true,
	.check = check_join,
	.plan = plan_join,
};
