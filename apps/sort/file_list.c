#include "apps/sort/file_list.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 64 };

static const char *add_name(struct file_list *list, const char *name)
{
	if (*name == '\0')
		return "the list holds an empty name";
	if (strcmp(name, "-") == 0)
		return "the list may not name standard input";
	if (list->count == list->capacity) {
		size_t capacity = list->capacity > 0 ? 2 * list->capacity : FIRST_CAPACITY;
		char **names = reallocarray(list->names, capacity, sizeof(*names));

		if (!names)
			return strerror(errno);
		list->names = names;
		list->capacity = capacity;
	}
	list->names[list->count] = strdup(name);
	return list->names[list->count++] ? NULL : strerror(errno);
}

const char *file_list_read(struct file_list *list, const char *path)
{
	bool standard = strcmp(path, "-") == 0;
	FILE *stream = standard ? stdin : fopen(path, "re");
	const char *problem = NULL;
	size_t capacity = 0;
	char *name = NULL;

	if (!stream)
		return strerror(errno);
	while (!problem && getdelim(&name, &capacity, '\0', stream) >= 0)
		problem = add_name(list, name);
	if (!problem && !feof(stream))
		problem = strerror(errno);
	if (!problem && list->count == 0)
		problem = "the list names no files";
	free(name);
	if (!standard)
		fclose(stream);
	return problem;
}
