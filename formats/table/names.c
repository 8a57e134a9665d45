#include "formats/table/names.h"

#include <stdio.h>
#include <utf8proc.h>

int spw_name_list_add(struct spw_env *env, struct spw_name_list *list, struct spw_slice name)
{
	size_t size = strnlen(name.data, name.size);
	size_t capacity = list->text.capacity;
	const char **items;
	size_t count;
	char *copy;
	int rc = spw_buffer_grow(env, &list->items, sizeof(*items));

	if (rc == SPW_OK)
		rc = spw_buffer_grow(env, &list->text, size + 1);
	if (rc < 0)
		return rc;
	items = SPW_ITEMS(list->items, const char *);
	count = SPW_LENGTH(list->items, const char *);
	for (size_t i = 0; i < count && list->text.capacity != capacity; i++)
		items[i] = i > 0 ? strchr(items[i - 1], '\0') + 1 : (const char *)list->text.data;
	copy = memcpy(list->text.data + list->text.size, name.data, size);
	copy[size] = '\0';
	items[count] = copy;
	list->text.size += size + 1;
	list->items.size += sizeof(*items);
	return SPW_OK;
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
}

void spw_name_list_release(struct spw_env *env, struct spw_name_list *list)
{
	spw_buffer_release(env, &list->text);
	spw_buffer_release(env, &list->items);
}

int spw_names_index(struct spw_names names, struct spw_slice name)
{
	for (size_t i = 0; i < names.count; i++) {
		if (spw_compare(spw_string(names.items[i]), name) == 0)
			return (int)i;
	}
	return SPW_NO_COLUMN;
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
