/* apps/tables/join.c - the rows of two tables, paired by key. Here its columns are chosen. */
#include "apps/cli/tables.h"
#include "apps/tables/pairing.h"

#include <stdio.h>
#include <stdlib.h>

#define SUFFIX "_right"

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
	/* The right's key unless columns are selected, and then each of the left's names. */
	struct spw_rename *renames;
	size_t rename_count;
	const char **header;
	struct pairing pairing;
};

static int out_of_memory(const struct join *join)
{
	return spw_job_fail(join->job, SPW_EMEMORY, "out of memory");
}

static bool has_name(struct spw_names names, const char *name)
{
	for (size_t i = 0; i < names.count; i++) {
		if (strcmp(names.items[i], name) == 0)
			return true;
	}
	return false;
}

/* With the suffix as often as it takes to differ from all columns. NULL if out of memory. */
static char *free_name(const struct join *join, const char *name)
{
	char *longer;
	char *longest;

	if (asprintf(&longer, "%s" SUFFIX, name) < 0)
		return NULL;
	if (!has_name(spw_table_columns(join->tables[LEFT]), longer) &&
	    !has_name(spw_table_columns(join->tables[RIGHT]), longer))
		return longer;
	longest = free_name(join, longer);
	free(longer);
	return longest;
}

static int list_renames(struct join *join)
{
	struct spw_names taken = spw_table_columns(join->tables[LEFT]);
	const struct name_list *key = &given.on[RIGHT];

	join->renames = calloc(key->count + taken.count, sizeof(*join->renames));
	if (!join->renames)
		return out_of_memory(join);
	for (size_t i = 0; i < key->count && table_settings.select.count == 0; i++)
		join->renames[join->rename_count++].from =
			header_name(join->tables[RIGHT], key->items[i]);
	for (size_t i = 0; i < taken.count; i++) {
		struct spw_rename *rename = &join->renames[join->rename_count++];

		*rename = (struct spw_rename){ taken.items[i], free_name(join, taken.items[i]) };
		if (!rename->to)
			return out_of_memory(join);
	}
	return SPW_OK;
}

/* NULL for a column that is left out. */
static const char *right_label(const struct join *join, const char *column)
{
	for (size_t i = 0; i < join->rename_count; i++) {
		if (strcmp(join->renames[i].from, column) == 0)
			return join->renames[i].to;
	}
	return column;
}

/* A nested field of JSON counts as there if the field that holds it is. */
static bool has_column(const spw_table *table, const char *name)
{
	struct spw_names columns = spw_table_columns(table);

	for (size_t i = 0; i < columns.count && is_json(spw_table_dialect(table, NULL)); i++) {
		size_t size = strlen(columns.items[i]);

		if (strncmp(name, columns.items[i], size) == 0 && name[size] == '.')
			return true;
	}
	return spw_table_find(table, name) >= 0;
}

/* Returns the side of a column, and gives it that side's name. Or fails. */
static int resolve(const struct join *join, const char **name)
{
	for (int side = LEFT; side <= RIGHT; side++) {
		if (has_column(join->tables[side], *name))
			return side;
	}
	for (size_t i = 0; i < join->rename_count; i++) {
		const struct spw_rename *rename = &join->renames[i];

		if (rename->to && strcmp(rename->to, *name) == 0 &&
		    has_column(join->tables[RIGHT], rename->from)) {
			*name = rename->from;
			return RIGHT;
		}
	}
	return spw_job_fail(join->job, SPW_EINVAL, "neither table has exactly one column '%s'",
			    *name);
}

static void add_condition(struct join *join, enum side side, struct spw_condition condition)
{
	join->conditions[side][join->queries[side].condition_count++] = condition;
}

/* One on the key holds for both sides, or an outer join would bring back what it drops. */
static int assign_condition(struct join *join, struct spw_condition condition)
{
	int side = resolve(join, &condition.column);
	const spw_table *table;

	if (side < 0)
		return side;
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

static int assign_selection(struct join *join, const char *name)
{
	int side = resolve(join, &name);

	if (side < 0)
		return side;
	if (side == RIGHT && !(given.keeps & KEEPS_PAIRS))
		return spw_job_fail(
			join->job, SPW_EINVAL,
			"--select '%s': a semi or anti join has only the left's columns", name);
	join->selections[side].items[join->selections[side].count++] =
		header_name(join->tables[side], name);
	return SPW_OK;
}

/* The columns that a side may give the output. */
static struct spw_names offered(const struct join *join, enum side side)
{
	if (table_settings.select.count > 0 || (side == RIGHT && !(given.keeps & KEEPS_PAIRS)))
		return names_of(&join->selections[side]);
	return spw_table_columns(join->tables[side]);
}

static int place_keys(struct join *join)
{
	struct spw_names columns = offered(join, LEFT);
	struct pairing *pairing = &join->pairing;
	int result = SPW_OK;

	for (size_t i = 0; i < given.on[LEFT].count && result == SPW_OK; i++) {
		const char *name = header_name(join->tables[LEFT], given.on[LEFT].items[i]);
		size_t place = 0;

		while (place < columns.count && strcmp(columns.items[place], name) != 0)
			place++;
		pairing->key_places[i] = place < columns.count ? (int32_t)place : NOT_WRITTEN;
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
		return out_of_memory(join);
	for (size_t i = 0; i < left.count; i++)
		join->header[width++] = left.items[i];
	for (size_t i = 0; i < right.count; i++) {
		join->header[width] = right_label(join, right.items[i]);
		width += join->header[width] != NULL;
	}
	join->pairing.widths[LEFT] = (uint32_t)left.count;
	join->pairing.widths[RIGHT] = (uint32_t)(width - left.count);
	return set_header(invocation, join->pairing.dialect,
			  (struct spw_names){ join->header, width });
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
	pairing->key =
		(struct key_shape){ (uint8_t)given.on[LEFT].count, given.on[LEFT].count > 1 };
	pairing->keeps = given.keeps;
	pairing->dialect = output_dialect(invocation, join->tables[LEFT]);
	result = list_renames(join);
	for (size_t i = 0; i < table_settings.condition_count && result == SPW_OK; i++)
		result = assign_condition(join, table_settings.conditions[i]);
	for (size_t i = 0; i < table_settings.select.count && result == SPW_OK; i++)
		result = assign_selection(join, table_settings.select.items[i]);
	if (result == SPW_OK)
		result = place_keys(join);
	return result < 0 ? result : lay_out(invocation, join);
}

static spw_dataset *join_rows(struct join *join)
{
	for (int side = LEFT; side <= RIGHT; side++) {
		struct spw_query *query = &join->queries[side];

		query->cells = names_of(&given.on[side]);
		query->conditions = join->conditions[side];
		query->select = names_of(&join->selections[side]);
		if (offered(join, side).count > 0)
			query->dialect = join->pairing.dialect;
	}
	join->queries[RIGHT].renames = join->renames;
	join->queries[RIGHT].rename_count = join->rename_count;
	return pair_rows(join->tables, join->queries, &join->pairing);
}

static int plan_join(struct invocation *invocation)
{
	static struct join join;
	spw_dataset *rows;
	int result;

	join.job = invocation->job;
	result = prepare(invocation, &join);
	rows = result == SPW_OK ? join_rows(&join) : NULL;
	for (size_t i = 0; i < join.rename_count; i++)
		free((char *)join.renames[i].to);
	free(join.renames);
	free(join.header);
	return result < 0 ? result : save_output(invocation, rows, SPW_VALUE_OMITTED);
}

const struct command join_command = {
	.name = "join",
	.operands = "LEFT RIGHT",
	.summary = "Pair the rows of two tables that have the same key",
	.details =
		"Reads CSV, TSV or JSON Lines, and writes the left columns and then the right ones\n"
		"less the key, in key order. A right column whose name is taken gains _right.\n"
		"Keys compare as text, and an empty one matches nothing.",
	.options = options,
	.reads_tables = true,
	.check = check_join,
	.plan = plan_join,
};
