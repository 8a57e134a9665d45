/* apps/sort/file_list.h - the names that `find -print0` writes. */
#ifndef SPILLWAY_SORT_FILE_LIST_H
#define SPILLWAY_SORT_FILE_LIST_H

#include <stddef.h>

/* All zero is empty. It lasts as long as the process, as the command line does. */
struct file_list {
	char **names;
	size_t count;
	size_t capacity;
};

/* Adds the names in `path`, where "-" is standard input. Returns what is wrong, or NULL. */
const char *file_list_read(struct file_list *list, const char *path);

#endif
