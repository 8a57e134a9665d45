#include "formats/keys/names.h"

#include <spillway/key.h>
#include <stdio.h>
#include <utf8proc.h>

#define LONGEST_UNINDEXED 8
#define FREE_SLOT (-1)

static struct spw_slice name_at(const struct spw_name_list *list, size_t index)
{
	struct spw_names names = spw_name_list_view(list);
	const char *next = index + 1 < names.count
				   ? names.items[index + 1]
				   : (const char *)list->text.data + list->text.size;

	return spw_bytes(names.items[index], (size_t)(next - names.items[index]) - 1);
}

static inline bool has_at(const struct spw_name_list *list, size_t index, struct spw_slice name)
{
	struct spw_slice own = name_at(list, index);

	return own.size == name.size &&
	       (own.size == 0 || memcmp(own.data, name.data, own.size) == 0);
}

/* The slot that holds the name's index, or else the free slot where it belongs. */
static int *find_slot(const struct spw_name_list *list, struct spw_slice name)
{
	int *slots = SPW_ITEMS(list->slots, int);
	size_t mask = SPW_LENGTH(list->slots, int) - 1;
	size_t at = spw_hash(name.data, name.size, 0) & mask;

	while (slots[at] != FREE_SLOT && !has_at(list, (size_t)slots[at], name))
		at = (at + 1) & mask;
	return &slots[at];
}

static void index_name(struct spw_name_list *list, size_t index)
{
	int *slot = find_slot(list, name_at(list, index));

	if (*slot == FREE_SLOT)
		*slot = (int)index;
}

/* Makes room for one more name. The slots are a power of two, and at most half are in use. */
static int grow_index(struct spw_env *env, struct spw_name_list *list)
{
	size_t count = spw_name_list_count(list);
	size_t size = 4 * count * sizeof(int);
	int rc;

	if (count < LONGEST_UNINDEXED || 2 * count < SPW_LENGTH(list->slots, int))
		return SPW_OK;
	rc = spw_buffer_reserve(env, &list->slots, size);
	if (rc < 0)
		return rc;
	list->slots.size = size;
	memset(list->slots.data, FREE_SLOT, size);
	for (size_t i = 0; i < count; i++)
		index_name(list, i);
	return SPW_OK;
}

int spw_name_list_index(const struct spw_name_list *list, struct spw_slice name)
{
	if (list->slots.size > 0) {
		int index = *find_slot(list, name);

		return index != FREE_SLOT ? index : SPW_NO_COLUMN;
	}
	for (size_t i = 0; i < spw_name_list_count(list); i++) {
		if (has_at(list, i, name))
			return (int)i;
	}
	return SPW_NO_COLUMN;
}

int spw_name_list_add(struct spw_env *env, struct spw_name_list *list, struct spw_slice name)
{
	size_t size = strnlen(name.data, name.size);
	size_t capacity = list->text.capacity;
	const char **items;
	size_t count;
	char *copy;
	int rc = grow_index(env, list);

	if (rc == SPW_OK)
		rc = spw_buffer_grow(env, &list->items, sizeof(*items));
	if (rc == SPW_OK)
		rc = spw_buffer_grow(env, &list->text, size + 1);
	if (rc < 0)
		return rc;
	items = SPW_ITEMS(list->items, const char *);
	count = SPW_LENGTH(list->items, const char *);
	/* If the text has moved, the pointers follow it. */
	for (size_t i = 0; i < count && list->text.capacity != capacity; i++)
		items[i] = i > 0 ? strchr(items[i - 1], '\0') + 1 : (const char *)list->text.data;
	copy = memcpy(list->text.data + list->text.size, name.data, size);
	copy[size] = '\0';
	items[count] = copy;
	list->text.size += size + 1;
	list->items.size += sizeof(*items);
	if (list->slots.size > 0)
		index_name(list, count);
	return SPW_OK;
}

int spw_name_list_include(struct spw_env *env, struct spw_name_list *list, struct spw_slice name)
{
	return spw_name_list_index(list, name) >= 0 ? SPW_OK : spw_name_list_add(env, list, name);
}

int spw_name_list_add_all(struct spw_env *env, struct spw_name_list *list, struct spw_names names)
{
	int rc = SPW_OK;

	for (size_t i = 0; i < names.count && rc == SPW_OK; i++)
		rc = names.items[i] != NULL
			     ? spw_name_list_add(env, list, spw_string(names.items[i]))
			     : spw_error_set(&env->error, SPW_EINVAL, "a name is NULL");
	return rc;
}

void spw_name_list_clear(struct spw_name_list *list)
{
	list->text.size = 0;
	list->items.size = 0;
	list->slots.size = 0;
}

void spw_name_list_release(struct spw_env *env, struct spw_name_list *list)
{
	spw_buffer_release(env, &list->text);
	spw_buffer_release(env, &list->items);
	spw_buffer_release(env, &list->slots);
}

int spw_name_list_number_repeats(struct spw_env *env, struct spw_name_list *list,
				 const struct spw_name_list *also_in_use)
{
	size_t count = spw_name_list_count(list);
	size_t *repeats = spw_new(env, (count + 1) * sizeof(*repeats)); /* by first occurrence */
	struct spw_name_list numbered = { 0 };
	int rc = repeats != NULL ? SPW_OK : SPW_EMEMORY;

	for (size_t i = 0; i < count && rc == SPW_OK; i++) {
		struct spw_slice name = name_at(list, i);
		size_t first = (size_t)spw_name_list_index(list, name);
		bool in_use = first < i;
		char *text = NULL;

		while (in_use && rc == SPW_OK) {
			spw_delete(env, text);
			text = spw_format(env, "%s_%zu", spw_name_list_view(list).items[i],
					  ++repeats[first] + 1);
			rc = text != NULL ? SPW_OK : SPW_EMEMORY;
			name = spw_string(text != NULL ? text : "");
			in_use = spw_name_list_index(list, name) >= 0 ||
				 spw_name_list_index(also_in_use, name) >= 0;
		}
		if (rc == SPW_OK)
			rc = spw_name_list_add(env, &numbered, name);
		spw_delete(env, text);
	}
	spw_delete(env, repeats);
	spw_name_list_release(env, list);
	*list = numbered;
	return rc;
}

static struct spw_slice trimmed(const char *name)
{
	const char *start = name + strspn(name, " \t");
	size_t size = strlen(start);

	while (size > 0 && (start[size - 1] == ' ' || start[size - 1] == '\t'))
		size--;
	return spw_bytes(start, size);
}

/* In lower case. A byte that is no UTF-8 stands for itself, below all characters. */
static int32_t take_character(struct spw_slice *text)
{
	const uint8_t *bytes = text->data;
	int32_t character;
	utf8proc_ssize_t size = utf8proc_iterate(bytes, (utf8proc_ssize_t)text->size, &character);
	size_t taken = size > 0 ? (size_t)size : 1;

	*text = spw_bytes(bytes + taken, text->size - taken);
	return size > 0 ? utf8proc_tolower(character) : -bytes[0];
}

static bool resemble(const char *first, const char *second)
{
	struct spw_slice a = trimmed(first);
	struct spw_slice b = trimmed(second);

	while (a.size > 0 && b.size > 0) {
		if (take_character(&a) != take_character(&b))
			return false;
	}
	return a.size == b.size;
}

static int find_only(struct spw_names names, const char *name, bool exactly)
{
	int found = SPW_NO_COLUMN;

	for (size_t i = 0; i < names.count; i++) {
		if (exactly ? strcmp(names.items[i], name) == 0 : resemble(names.items[i], name))
			found = found == SPW_NO_COLUMN ? (int)i : SPW_SEVERAL_COLUMNS;
	}
	return found;
}

int spw_names_find(struct spw_names names, const char *name)
{
	int found = find_only(names, name, true);

	return found != SPW_NO_COLUMN ? found : find_only(names, name, false);
}

int spw_names_refuse(struct spw_env *env, const char *file, struct spw_names names,
		     const char *name)
{
	enum { LISTED = 240, NAME_SHOWN = 40 };
	char list[LISTED + 2 * NAME_SHOWN] = "";
	int size = 0;
	size_t shown = 0;

	if (names.count == 0)
		return spw_error_set(&env->error, SPW_EDATA, "%s has no column '%s'", file, name);
	if (spw_names_find(names, name) == SPW_SEVERAL_COLUMNS)
		return spw_error_set(&env->error, SPW_EDATA,
				     "%s has several columns named '%s'; rename all but one", file,
				     name);
	for (; shown < names.count && size < LISTED; shown++)
		size += snprintf(list + size, sizeof(list) - (size_t)size, "%s'%.*s'",
				 shown > 0 ? ", " : "", NAME_SHOWN, names.items[shown]);
	return spw_error_set(&env->error, SPW_EDATA, "%s has no column '%s', only %s%s", file, name,
			     list, shown < names.count ? " and more" : "");
}
