/*
 * apps/tables/join.c - join's options, and the choice of its output's columns.
 *
 * The output has the left table's columns and then the right's. A right column whose name the
 * left has too gains a suffix. --where and --select use the output's names, which this file
 * resolves to a side and that side's name. pairing.c then pairs the rows.
 */
#include "apps/cli/tables.h"
#include "apps/tables/pairing.h"

#include <assert.h>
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
	const char **sorted_columns[2];
	/* For the right table. Every `to` is allocated, and the list ends up sorted by `from`. */
	struct spw_rename *renames;
	size_t rename_count;
	/* The names that resolve() has made. */
	char *made_names[MOST_NAMES + SPW_MOST_CELLS];
	size_t made_name_count;
	const char **header;
	struct pairing pairing;
};

static int out_of_memory(const struct join *join)
{
	return spw_job_fail(join->job, SPW_EMEMORY, "out of memory");
}

static bool writes_pairs(void)
{
	return given.keeps & KEEPS_PAIRS;
}

/* Clashes of names */

/* For names, and for renames, whose first field is one. */
static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int sort_columns(struct join *join, enum side side)
{
	struct spw_names columns = spw_table_columns(join->tables[side]);
	const char **sorted = calloc(columns.count + 1, sizeof(*sorted));

	if (!sorted)
		return out_of_memory(join);
	for (size_t i = 0; i < columns.count; i++)
		sorted[i] = columns.items[i];
	qsort(sorted, columns.count, sizeof(*sorted), compare_names);
	join->sorted_columns[side] = sorted;
	return SPW_OK;
}

static bool has_exactly(const struct join *join, enum side side, const char *name)
{
	return bsearch(&name, join->sorted_columns[side],
		       spw_table_columns(join->tables[side]).count, sizeof(name),
		       compare_names) != NULL;
}

/* Adds the suffix until the name differs from all columns. NULL if out of memory. */
static char *free_name(const struct join *join, const char *name)
{
	char *longer;
	char *longest;

	if (asprintf(&longer, "%s" SUFFIX, name) < 0)
		return NULL;
	if (!has_exactly(join, LEFT, longer) && !has_exactly(join, RIGHT, longer))
		return longer;
	longest = free_name(join, longer);
	free(longer);
	return longest;
}

/* In JSON the left's columns "v" and "v" become "v" and "v_2", so such a name may be taken too. */
static bool may_name_a_repeat(const struct join *join, const char *name)
{
	const char *const *left = join->sorted_columns[LEFT];
	const char *number = strrchr(name, '_');
	size_t count = spw_table_columns(join->tables[LEFT]).count;
	size_t size = number ? (size_t)(number - name) : 0;

	if (!is_json(join->pairing.dialect) ||
	    is_json(spw_table_dialect(join->tables[LEFT], NULL)) || !number || !number[1] ||
	    number[1 + strspn(number + 1, "0123456789")])
		return false;
	for (size_t i = 1; i < count; i++) {
		if (strncmp(left[i], name, size) == 0 && !left[i][size] &&
		    strcmp(left[i], left[i - 1]) == 0)
			return true;
	}
	return false;
}

static bool is_right_key(const struct join *join, const char *name)
{
	for (size_t i = 0; i < given.on[RIGHT].count; i++) {
		if (strcmp(join->renames[i].from, name) == 0)
			return true;
	}
	return false;
}

/* Takes over `to`, which is NULL if it could not be allocated. */
static int add_rename(struct join *join, const char *from, char *to)
{
	join->renames[join->rename_count++] = (struct spw_rename){ from, to };
	return to ? SPW_OK : out_of_memory(join);
}

/* For a join of all columns: leaves out the right's key, and renames what the left has too. */
static int rename_clashes(struct join *join)
{
	struct spw_names left = spw_table_columns(join->tables[LEFT]);
	struct spw_names right = spw_table_columns(join->tables[RIGHT]);
	const struct name_list *key = &given.on[RIGHT];
	int result = sort_columns(join, LEFT);

	if (result == SPW_OK)
		result = sort_columns(join, RIGHT);
	join->renames = calloc(key->count + left.count + right.count, sizeof(*join->renames));
	if (result < 0 || !join->renames)
		return out_of_memory(join);
	for (size_t i = 0; i < key->count; i++)
		join->renames[join->rename_count++].from =
			header_name(join->tables[RIGHT], key->items[i]);
	for (size_t i = 0; i < left.count && result == SPW_OK; i++) {
		if (!is_right_key(join, left.items[i]))
			result = add_rename(join, left.items[i], free_name(join, left.items[i]));
	}
	for (size_t i = 0; i < right.count && result == SPW_OK; i++) {
		if (!is_right_key(join, right.items[i]) && may_name_a_repeat(join, right.items[i]))
			result = add_rename(join, right.items[i], free_name(join, right.items[i]));
	}
	return result;
}

/* The output's name for a right column, or NULL if it is left out. */
static const char *right_label(const struct join *join, const char *column)
{
	const struct spw_rename *rename =
		bsearch(&column, join->renames, join->rename_count, sizeof(*rename), compare_names);

	return rename ? rename->to : column;
}

/* The names in --where and --select */

/* Sets `*side` to the first that has the column, if either has. */
static int find_side(const struct join *join, const char *name, enum side *side, bool *found)
{
	int result = SPW_OK;

	for (*side = LEFT; result == SPW_OK; *side = RIGHT) {
		result = spw_table_has(join->tables[*side], name, found);
		if (*found || *side == RIGHT)
			break;
	}
	return result;
}

/*
 * Undoes free_name() on the first `size` bytes of `name`, in place: "geo_right.cc" becomes
 * "geo.cc". False if those bytes are not what a clash would have made of a left column.
 */
static bool strip_suffixes(const struct join *join, char *name, size_t size)
{
	char *rest = name + size;
	char first_of_rest = *rest;

	while (size >= strlen(SUFFIX) &&
	       strncmp(name + size - strlen(SUFFIX), SUFFIX, strlen(SUFFIX)) == 0) {
		size -= strlen(SUFFIX);
		name[size] = '\0';
		if (spw_table_find(join->tables[LEFT], name) >= 0) {
			*rest = first_of_rest;
			memmove(name + size, rest, strlen(rest) + 1);
			return true;
		}
	}
	return false;
}

/* Looks for a right column that is known as `*name` in the output, and gives its own name. */
static int find_renamed(struct join *join, const char **name, bool *found)
{
	size_t length = strlen(*name);
	char *own = malloc(length + 1);
	int result = SPW_OK;

	if (!own)
		return out_of_memory(join);
	assert(join->made_name_count < sizeof(join->made_names) / sizeof(*join->made_names));
	join->made_names[join->made_name_count++] = own;
	for (size_t size = 1; size <= length && result == SPW_OK && !*found; size++) {
		memcpy(own, *name, length + 1);
		if ((own[size] == '.' || own[size] == '\0') && strip_suffixes(join, own, size))
			result = spw_table_has(join->tables[RIGHT], own, found);
	}
	if (*found)
		*name = own;
	return result;
}

/* Finds the side of one of the output's columns, and gives `*name` that side's name for it. */
static int resolve(struct join *join, const char **name, enum side *side)
{
	bool found = false;
	int result = find_side(join, *name, side, &found);

	if (result == SPW_OK && !found)
		result = find_renamed(join, name, &found);
	if (result < 0 || found)
		return result;
	return spw_job_fail(join->job, SPW_EINVAL, "neither table has a column '%s'", *name);
}

static void add_condition(struct join *join, enum side side, struct spw_condition condition)
{
	join->conditions[side][join->queries[side].condition_count++] = condition;
}

/* A condition on the key filters both sides. Else an outer join would bring back what it drops. */
static int assign_condition(const struct invocation *invocation, struct join *join,
			    struct spw_condition condition)
{
	const spw_table *table;
	enum side side;
	int result = resolve(join, &condition.column, &side);

	if (result < 0)
		return result;
	/* One warning is enough, even if both tables have the column. */
	warn_of_column_as_value(
		invocation, join->tables[spw_table_find(join->tables[LEFT], condition.value) < 0],
		&condition);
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

static int assign_selection(struct join *join, const char *label)
{
	const char *name = label;
	enum side side;
	int result = resolve(join, &name, &side);

	if (result < 0)
		return result;
	if (side == RIGHT && !writes_pairs())
		return spw_job_fail(
			join->job, SPW_EINVAL,
			"--select '%s': a semi or anti join has only the left's columns", name);
	join->selections[side].items[join->selections[side].count++] = name;
	return name != label ? add_rename(join, name, strdup(label)) : SPW_OK;
}

static int select_columns(struct join *join)
{
	int result = SPW_OK;

	join->renames = calloc(table_settings.select.count + 1, sizeof(*join->renames));
	if (!join->renames)
		return out_of_memory(join);
	for (size_t i = 0; i < table_settings.select.count && result == SPW_OK; i++)
		result = assign_selection(join, table_settings.select.items[i]);
	/* A survey may move a table's names, so they are borrowed only now that all are resolved.
	 */
	for (int side = LEFT; side <= RIGHT; side++) {
		struct name_list *names = &join->selections[side];

		for (size_t i = 0; i < names->count; i++)
			names->items[i] = header_name(join->tables[side], names->items[i]);
	}
	for (size_t i = 0; i < join->rename_count; i++)
		join->renames[i].from = header_name(join->tables[RIGHT], join->renames[i].from);
	return result;
}

/* The output's columns */

/* Only a semi or anti join from JSON to JSON can do without a list of all the columns. */
static int take_all_columns(struct join *join)
{
	int result = SPW_OK;

	if (writes_pairs() || !is_json(join->pairing.dialect) ||
	    table_settings.options.union_by_name)
		result = spw_table_survey(join->tables[LEFT]);
	if (result == SPW_OK && writes_pairs())
		result = spw_table_survey(join->tables[RIGHT]);
	return result < 0 ? result : rename_clashes(join);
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
			is_json(spw_table_dialect(join->tables[LEFT], NULL));
	struct spw_names columns = offered(join, LEFT);
	struct pairing *pairing = &join->pairing;
	int result = SPW_OK;

	for (size_t i = 0; i < given.on[LEFT].count && result == SPW_OK; i++) {
		const char *name = header_name(join->tables[LEFT], given.on[LEFT].items[i]);
		int32_t place = place_of(columns, name, may_nest);
		size_t size = strlen(place != NOT_WRITTEN ? columns.items[place] : name);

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
	int result = SPW_OK;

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
	for (size_t i = 0; i < table_settings.condition_count && result == SPW_OK; i++)
		result = assign_condition(invocation, join, table_settings.conditions[i]);
	if (result == SPW_OK)
		result = table_settings.select.count > 0 ? select_columns(join)
							 : take_all_columns(join);
	if (result < 0)
		return result;
	qsort(join->renames, join->rename_count, sizeof(*join->renames), compare_names);
	result = place_keys(join);
	return result < 0 ? result : lay_out(invocation, join);
}

static spw_dataset *join_rows(struct join *join)
{
	for (int side = LEFT; side <= RIGHT; side++) {
		struct spw_query *query = &join->queries[side];

		query->cells = names_of(&given.on[side]);
		query->partial = true;
		query->conditions = join->conditions[side];
		query->select = names_of(&join->selections[side]);
		if (offered(join, side).count > 0)
			query->dialect = join->pairing.dialect;
	}
	join->queries[RIGHT].renames = join->renames;
	join->queries[RIGHT].rename_count = join->rename_count;
	return pair_rows(join->tables, join->queries, &join->pairing);
}

static void release(struct join *join)
{
	for (size_t i = 0; i < join->rename_count; i++)
		free((char *)join->renames[i].to);
	for (size_t i = 0; i < join->made_name_count; i++)
		free(join->made_names[i]);
	free(join->sorted_columns[LEFT]);
	free(join->sorted_columns[RIGHT]);
	free(join->renames);
	free(join->header);
}

static int plan_join(struct invocation *invocation)
{
	static struct join join;
	spw_dataset *rows;
	int result;

	join.job = invocation->job;
	result = prepare(invocation, &join);
	rows = result == SPW_OK ? join_rows(&join) : NULL;
	release(&join);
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
