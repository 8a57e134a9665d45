#include "apps/tables/naming.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

static int out_of_memory(const struct naming *naming)
{
	return spw_job_fail(naming->job, SPW_EMEMORY, "out of memory");
}

void naming_init(struct naming *naming, spw_job *job, spw_table *const tables[2],
		 struct spw_names right_key)
{
	assert(right_key.count <= SPW_MOST_CELLS);
	*naming = (struct naming){ .job = job,
				   .tables = { tables[LEFT], tables[RIGHT] },
				   .right_key = right_key };
	for (size_t i = 0; i < right_key.count; i++)
		naming->right_key_places[i] = spw_table_find(tables[RIGHT], right_key.items[i]);
}

/* Clashes of names */

/* For names, and for renames, whose first field is one. */
static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int sort_names(struct naming *naming, enum side side, struct spw_names names)
{
	const char **sorted = calloc(names.count + 1, sizeof(*sorted));

	if (!sorted)
		return out_of_memory(naming);
	for (size_t i = 0; i < names.count; i++)
		sorted[i] = names.items[i];
	qsort(sorted, names.count, sizeof(*sorted), compare_names);
	naming->sorted[side] = (struct spw_names){ sorted, names.count };
	return SPW_OK;
}

/* Fills `sorted`. */
static int list_columns(struct naming *naming, struct spw_dialect output)
{
	bool is_countless[2];
	int result = SPW_OK;

	for (int side = LEFT; side <= RIGHT; side++) {
		int surveyed = spw_table_survey(naming->tables[side]);

		if (surveyed < 0)
			return surveyed;
		/* In any other format, reading such a table is refused. */
		is_countless[side] = surveyed == SPW_DONE && is_json(output);
	}
	if (is_countless[LEFT] || is_countless[RIGHT])
		result = rivals_find(naming->job, naming->tables, naming->rivals);
	for (int side = LEFT; side <= RIGHT && result == SPW_OK; side++) {
		const struct rivals *rivals = &naming->rivals[side];
		struct spw_names names = { (const char *const *)rivals->names, rivals->count };

		result = sort_names(naming, side,
				    is_countless[side] ? names
						       : spw_table_columns(naming->tables[side]));
	}
	return result;
}

static bool has_exactly(const struct naming *naming, enum side side, const char *name)
{
	struct spw_names sorted = naming->sorted[side];

	/* The few names of --where and --select are not worth a sorted list. */
	if (!sorted.items) {
		int column = spw_table_find(naming->tables[side], name);

		return column >= 0 &&
		       strcmp(spw_table_columns(naming->tables[side]).items[column], name) == 0;
	}
	return bsearch(&name, sorted.items, sorted.count, sizeof(name), compare_names) != NULL;
}

static bool is_right_key(const struct naming *naming, const char *name)
{
	const struct spw_names columns = spw_table_columns(naming->tables[RIGHT]);

	for (size_t i = 0; i < naming->right_key.count; i++) {
		int place = naming->right_key_places[i];

		if (strcmp(place >= 0 ? columns.items[place] : naming->right_key.items[i], name) ==
		    0)
			return true;
	}
	return false;
}

/*
 * The output's name for a right column that must be renamed. NULL if out of memory.
 *
 * It is the first longer name that neither table has and that no other column gets. Where both
 * tables have "b" and "b_right", the shorter name chooses first: "b" gets "b_right_right".
 */
static char *free_name(const struct naming *naming, const char *name)
{
	size_t own_size = strlen(name);
	size_t size = stem_size(spw_string(name));
	size_t waiting = 0; /* columns, up to this one, that have yet to get a name */
	char *tried = strndup(name, size);

	for (; tried; size += RIGHT_SUFFIX_SIZE) {
		bool in_left = has_exactly(naming, LEFT, tried);
		bool in_right = has_exactly(naming, RIGHT, tried);
		bool clashes = in_left && in_right && !is_right_key(naming, tried);
		char *longer;

		if (size == own_size || (size < own_size && clashes))
			waiting++;
		else if (!in_left && !in_right && waiting > 0)
			waiting--;
		if (waiting == 0 && size > own_size)
			return tried;
		if (asprintf(&longer, "%s" RIGHT_SUFFIX, tried) < 0)
			longer = NULL;
		free(tried);
		tried = longer;
	}
	return NULL;
}

/* In JSON the left's columns "v" and "v" become "v" and "v_2", so such a name may be taken too. */
static bool may_name_a_repeat(const struct naming *naming, const char *name)
{
	const char *const *left = naming->sorted[LEFT].items;
	const char *number = strrchr(name, '_');
	size_t count = naming->sorted[LEFT].count;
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

int naming_rename_clashes(struct naming *naming, struct spw_dialect output)
{
	struct spw_names key = naming->right_key;
	int result = list_columns(naming, output);
	struct spw_names left = naming->sorted[LEFT];
	struct spw_names right = naming->sorted[RIGHT];

	if (result < 0)
		return result;
	naming->renames = calloc(key.count + left.count + right.count, sizeof(*naming->renames));
	if (!naming->renames)
		return out_of_memory(naming);
	for (size_t i = 0; i < key.count; i++)
		naming->renames[naming->rename_count++].from =
			header_name(naming->tables[RIGHT], key.items[i]);
	for (size_t i = 0; i < left.count && result == SPW_OK; i++) {
		if (!is_right_key(naming, left.items[i]))
			result =
				add_rename(naming, left.items[i], free_name(naming, left.items[i]));
	}
	for (size_t i = 0; i < right.count && has_literals(output) && result == SPW_OK; i++) {
		if (!is_right_key(naming, right.items[i]) &&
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
 * Finds the size of the left column that the first `size` bytes of `label` were made from, or
 * leaves `*own_size` alone. That is the column to which free_name() gives those bytes, or else the
 * longest that they start with.
 */
static int find_origin(const struct naming *naming, const char *label, size_t size,
		       size_t *own_size)
{
	size_t stem = stem_size(spw_bytes(label, size));
	char *name = strndup(label, size);
	bool is_first = true;

	for (size_t shorter = size; name && shorter > stem;) {
		char *given;

		shorter -= RIGHT_SUFFIX_SIZE;
		name[shorter] = '\0';
		if (spw_table_find(naming->tables[LEFT], name) < 0)
			continue;
		given = free_name(naming, name);
		if (!given) {
			free(name);
			return out_of_memory(naming);
		}
		if (is_first || (strlen(given) == size && has_exactly(naming, RIGHT, name) &&
				 !is_right_key(naming, name)))
			*own_size = shorter;
		is_first = false;
		free(given);
	}
	if (!name)
		return out_of_memory(naming);
	free(name);
	return SPW_OK;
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
		const char *rest = *name + size;
		size_t own_size = size;

		if (*rest == '.' || *rest == '\0')
			result = find_origin(naming, *name, size, &own_size);
		if (result < 0 || own_size == size)
			continue;
		/* "geo_right.cc" becomes "geo.cc". */
		memcpy(mempcpy(own, *name, own_size), rest, length - size + 1);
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
	for (int side = LEFT; side <= RIGHT; side++) {
		free((void *)naming->sorted[side].items);
		rivals_release(&naming->rivals[side]);
	}
	free(naming->renames);
}
