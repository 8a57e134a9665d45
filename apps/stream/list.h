/* apps/stream/list.h - lists of strings, for arguments, variables and paths. */
#ifndef SPILLWAY_STREAM_LIST_H
#define SPILLWAY_STREAM_LIST_H

#include <spillway.h>

/* A list that is all zero is empty. In any other, a NULL follows the items, as in argv. */
struct list {
	char **items;
	size_t count;
};

/* These return false when out of memory. */
bool list_add(struct list *list, const char *format, ...) SPW_PRINTF(2, 3);
/* Adds NAME=VALUE, and drops any other item of that name. */
bool list_assign(struct list *list, const char *format, ...) SPW_PRINTF(2, 3);

/* The VALUE of the item NAME=VALUE, or NULL. */
const char *list_lookup(const struct list *list, const char *name);

uint64_t list_hash(const struct list *list, uint64_t seed);

void list_release(struct list *list);

#endif
