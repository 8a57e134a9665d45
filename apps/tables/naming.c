#include "apps/tables/naming.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#define SUFFIX "_right"

static int out_of_memory(const struct naming *naming)
{
	return spw_job_fail(naming->job, SPW_EMEMORY, "out of memory");
}

/* Clashes of names */

/* For names, and for renames, whose first field is one. */
static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int sort_columns(struct naming *naming, enum side side)
{
	struct spw_names columns = spw_table_columns(naming->tables[side]);
	const char **sorted = calloc(columns.count + 1, sizeof(*sorted));

	if (!sorted)
		return out_of_memory(naming);
	for (size_t i = 0; i < columns.count; i++)
		sorted[i] = columns.items[i];
	qsort(sorted, columns.count, sizeof(*sorted), compare_names);
	naming->sorted_columns[side] = sorted;
	return SPW_OK;
}

static bool has_exactly(const struct naming *naming, enum side side, const char *name)
{
	return bsearch(&name, naming->sorted_columns[side],
		       spw_table_columns(naming->tables[side]).count, sizeof(name),
		       compare_names) != NULL;
}

/* Adds the suffix until the name differs from all columns. NULL if out of memory. */
static char *free_name(const struct naming *naming, const char *name)
{
	char *longer;
	char *longest;

	if (asprintf(&longer, "%s" SUFFIX, name) < 0)
		return NULL;
	if (!has_exactly(naming, LEFT, longer) && !has_exactly(naming, RIGHT, longer))
		return longer;
	longest = free_name(naming, longer);
	free(longer);
	return longest;
}

/* In JSON the left's columns "v" and "v" become "v" and "v_2", so such a name may be taken too. */
static bool may_name_a_repeat(const struct naming *naming, const char *name)
{
	const char *const *left = naming->sorted_columns[LEFT];
	const char *number = strrchr(name, '_');
	size_t count = spw_table_columns(naming->tables[LEFT]).count;
	size_t size = number ? (size_t)(number - name) : 0;

	if (is_json(spw_table_dialect(naming->tables[LEFT], NULL)) || !number || !number[1] ||
	    number[1 + strspn(number + 1, "0123456789")])
		return false;
	for (size_t i = 1; i < count; i++) {
		if (strncmp(left[i], name, size) == 0 && !left[i][size] &&
		    strcmp(left[i], left[i - 1]) == 0)
			return true;
	}
	return false;
}

/* The first renames are those of the key's columns. */
static bool is_right_key(const struct naming *naming, size_t key_count, const char *name)
{
	for (size_t i = 0; i < key_count; i++) {
		if (strcmp(naming->renames[i].from, name) == 0)
			return true;
	}
	return false;
}

/* Takes over `to`, which is NULL if it could not be allocated. */
static int add_rename(struct naming *naming, const char *from, char *to)
{
	naming->renames[naming->rename_count++] = (struct spw_rename){ from, to };
	return to ? SPW_OK : out_of_memory(naming);
}

static void sort_renames(struct naming *naming)
{
	qsort(naming->renames, naming->rename_count, sizeof(*naming->renames), compare_names);
}

int naming_rename_clashes(struct naming *naming, struct spw_names key, struct spw_dialect output)
{
	struct spw_names left = spw_table_columns(naming->tables[LEFT]);
	struct spw_names right = spw_table_columns(naming->tables[RIGHT]);
	int result = sort_columns(naming, LEFT);

	if (result == SPW_OK)
		result = sort_columns(naming, RIGHT);
	naming->renames = calloc(key.count + left.count + right.count, sizeof(*naming->renames));
	if (result < 0 || !naming->renames)
		return out_of_memory(naming);
	for (size_t i = 0; i < key.count; i++)
		naming->renames[naming->rename_count++].from =
			header_name(naming->tables[RIGHT], key.items[i]);
	for (size_t i = 0; i < left.count && result == SPW_OK; i++) {
		if (!is_right_key(naming, key.count, left.items[i]))
			result =
				add_rename(naming, left.items[i], free_name(naming, left.items[i]));
	}
	for (size_t i = 0; i < right.count && is_json(output) && result == SPW_OK; i++) {
		if (!is_right_key(naming, key.count, right.items[i]) &&
		    may_name_a_repeat(naming, right.items[i]))
			result = add_rename(naming, right.items[i],
					    free_name(naming, right.items[i]));
	}
	sort_renames(naming);
	return result;
}

const char *naming_right_label(const struct naming *naming, const char *column)
{
	const struct spw_rename *rename = bsearch(&column, naming->renames, naming->rename_count,
						  sizeof(*rename), compare_names);

	return rename ? rename->to : column;
}

/* The names in --where and --select */

/* Sets `*side` to the first that has the column, if either has. */
static int find_side(const struct naming *naming, const char *name, enum side *side, bool *found)
{
	int result = SPW_OK;

	for (*side = LEFT; result == SPW_OK; *side = RIGHT) {
		result = spw_table_has(naming->tables[*side], name, found);
		if (*found || *side == RIGHT)
			break;
	}
	return result;
}

/*
 * Undoes free_name() on the first `size` bytes of `name`, in place: "geo_right.cc" becomes
 * "geo.cc". False if those bytes are not what a clash would have made of a left column.
 */
static bool strip_suffixes(const struct naming *naming, char *name, size_t size)
{
	char *rest = name + size;
	char first_of_rest = *rest;

	while (size >= strlen(SUFFIX) &&
	       strncmp(name + size - strlen(SUFFIX), SUFFIX, strlen(SUFFIX)) == 0) {
		size -= strlen(SUFFIX);
		name[size] = '\0';
		if (spw_table_find(naming->tables[LEFT], name) >= 0) {
			*rest = first_of_rest;
			memmove(name + size, rest, strlen(rest) + 1);
			return true;
		}
	}
	return false;
}

/* Looks for a right column that is known as `*name` in the output, and gives its own name. */
static int find_renamed(struct naming *naming, const char **name, bool *found)
{
	size_t length = strlen(*name);
	char *own = malloc(length + 1);
	int result = SPW_OK;

	if (!own)
		return out_of_memory(naming);
	assert(naming->made_name_count < sizeof(naming->made_names) / sizeof(*naming->made_names));
	naming->made_names[naming->made_name_count++] = own;
	for (size_t size = 1; size <= length && result == SPW_OK && !*found; size++) {
		memcpy(own, *name, length + 1);
		if ((own[size] == '.' || own[size] == '\0') && strip_suffixes(naming, own, size))
			result = spw_table_has(naming->tables[RIGHT], own, found);
	}
	if (*found)
		*name = own;
	return result;
}

int naming_resolve(struct naming *naming, const char **name, enum side *side)
{
	bool found = false;
	int result = find_side(naming, *name, side, &found);

	if (result == SPW_OK && !found)
		result = find_renamed(naming, name, &found);
	if (result < 0 || found)
		return result;
	return spw_job_fail(naming->job, SPW_EINVAL, "neither table has a column '%s'", *name);
}

int naming_select(struct naming *naming, struct spw_names labels, struct name_list selections[2])
{
	int result = SPW_OK;

	assert(!naming->renames && labels.count <= MOST_NAMES);
	naming->renames = calloc(labels.count + 1, sizeof(*naming->renames));
	if (!naming->renames)
		return out_of_memory(naming);
	for (size_t i = 0; i < labels.count && result == SPW_OK; i++) {
		const char *name = labels.items[i];
		enum side side;

		result = naming_resolve(naming, &name, &side);
		if (result < 0)
			return result;
		selections[side].items[selections[side].count++] = name;
		if (name != labels.items[i])
			result = add_rename(naming, name, strdup(labels.items[i]));
	}
	/* A survey may move a table's names, so they are borrowed only after the last one. */
	for (int side = LEFT; side <= RIGHT; side++) {
		struct name_list *names = &selections[side];

		for (size_t i = 0; i < names->count; i++)
			names->items[i] = header_name(naming->tables[side], names->items[i]);
	}
	for (size_t i = 0; i < naming->rename_count; i++)
		naming->renames[i].from =
			header_name(naming->tables[RIGHT], naming->renames[i].from);
	sort_renames(naming);
	return result;
}

void naming_release(struct naming *naming)
{
	for (size_t i = 0; i < naming->rename_count; i++)
		free((char *)naming->renames[i].to);
	for (size_t i = 0; i < naming->made_name_count; i++)
		free(naming->made_names[i]);
	free(naming->sorted_columns[LEFT]);
	free(naming->sorted_columns[RIGHT]);
	free(naming->renames);
}
