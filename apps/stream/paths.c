#include "apps/stream/paths.h"

#include "apps/stream/problem.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#define SCHEME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789"

bool path_is_url(const char *path)
{
	size_t scheme_size = strspn(path, SCHEME_LETTERS);

	return scheme_size > 0 && strncmp(path + scheme_size, "://", strlen("://")) == 0;
}

const char *path_without_file_scheme(const char *path)
{
	if (strncmp(path, "file:///", strlen("file:///")) == 0)
		return path + strlen("file://");
	return strncmp(path, "file:/", strlen("file:/")) == 0 ? path + strlen("file:") : path;
}

const char *path_make_local(const char **path)
{
	*path = path_without_file_scheme(*path);
	return path_is_url(*path) ? "a file for the tasks' directories must be local; copy it here"
				  : NULL;
}

/* The library expands every other kind of glob itself. */
static const char *add_alternatives(struct list *inputs, const char *pattern)
{
	size_t before = inputs->count;
	bool added = true;
	glob_t found;

	if (glob(pattern, GLOB_BRACE, NULL, &found) == GLOB_NOSPACE)
		added = false;
	for (size_t i = 0; added && i < found.gl_pathc; i++) {
		if (basename(found.gl_pathv[i])[0] != '_')
			added = list_add(inputs, "%s", found.gl_pathv[i]);
	}
	globfree(&found);
	if (!added)
		return OUT_OF_MEMORY;
	return inputs->count > before ? NULL : problem("no file matches %s", pattern);
}

static const char *add_input(struct list *inputs, const char *path)
{
	path = path_without_file_scheme(path);
	if (!path_is_url(path) && strchr(path, '{') && access(path, F_OK) != 0)
		return add_alternatives(inputs, path);
	return list_add(inputs, "%s", path) ? NULL : OUT_OF_MEMORY;
}

/* Up to the first comma outside braces. */
static size_t first_path_size(const char *paths)
{
	size_t size = 0;

	for (int depth = 0; paths[size] && (paths[size] != ',' || depth > 0); size++)
		depth += (paths[size] == '{') - (paths[size] == '}');
	return size;
}

const char *paths_add_inputs(struct list *inputs, const char *paths)
{
	const char *wrong = *paths ? NULL : "the value is empty";

	if (access(paths, F_OK) == 0)
		return add_input(inputs, paths);
	while (*paths && !wrong) {
		size_t size = first_path_size(paths);
		char *path = strndup(paths, size);

		wrong = path ? add_input(inputs, path) : OUT_OF_MEMORY;
		free(path);
		paths += size + (paths[size] == ',');
	}
	return wrong;
}
