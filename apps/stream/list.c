#include "apps/stream/list.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

SPW_PRINTF(2, 0) static bool append(struct list *list, const char *format, va_list arguments)
{
	char **items = (char **)realloc((void *)list->items, (list->count + 2) * sizeof(*items));
	bool added;

	if (!items)
		return false;
	list->items = items;
	added = vasprintf(&items[list->count], format, arguments) >= 0;
	list->count += added;
	items[list->count] = NULL;
	return added;
}

bool list_add(struct list *list, const char *format, ...)
{
	va_list arguments;
	bool added;

	va_start(arguments, format);
	added = append(list, format, arguments);
	va_end(arguments);
	return added;
}

/* The index of the first item with this name, or the count. */
static size_t find(const struct list *list, const char *name, size_t size)
{
	size_t i = 0;

	while (i < list->count &&
	       (strncmp(list->items[i], name, size) != 0 || list->items[i][size] != '='))
		i++;
	return i;
}

bool list_assign(struct list *list, const char *format, ...)
{
	va_list arguments;
	bool added;
	char *item;
	size_t first;

	va_start(arguments, format);
	added = append(list, format, arguments);
	va_end(arguments);
	if (!added)
		return false;
	item = list->items[list->count - 1];
	first = find(list, item, strcspn(item, "="));
	if (first < list->count - 1) {
		free(list->items[first]);
		list->items[first] = item;
		list->items[--list->count] = NULL;
	}
	return true;
}

const char *list_lookup(const struct list *list, const char *name)
{
	size_t i = find(list, name, strlen(name));

	return i < list->count ? list->items[i] + strlen(name) + 1 : NULL;
}

uint64_t list_hash(const struct list *list, uint64_t seed)
{
	for (size_t i = 0; i < list->count; i++)
		seed = spw_hash(list->items[i], strlen(list->items[i]), seed);
	return spw_hash(&list->count, sizeof(list->count), seed);
}

void list_release(struct list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free((void *)list->items);
	*list = (struct list){ 0 };
}
