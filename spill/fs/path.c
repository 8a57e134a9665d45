#include "spill/fs/path.h"

#include "spill/env.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool spw_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool spw_ends_with(const char *text, const char *suffix)
{
	size_t size = strlen(text);

	return size >= strlen(suffix) && strcmp(text + size - strlen(suffix), suffix) == 0;
}

size_t spw_scheme_length(const char *path)
{
	size_t length = strspn(path, LETTERS) > 0 ? strspn(path, LETTERS "0123456789+-.") : 0;

	return spw_starts_with(path + length, "://") ? length : 0;
}

bool spw_has_scheme(const char *path, const char *scheme)
{
	size_t length = spw_scheme_length(path);

	return strlen(scheme) == length && strncasecmp(scheme, path, length) == 0;
}

bool spw_path_is_web(const char *path)
{
	return spw_has_scheme(path, "http") || spw_has_scheme(path, "https");
}

const char *spw_temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder != NULL && *folder != '\0' ? folder : "/var/tmp";
}

int spw_path_format(struct spw_env *env, char path[PATH_MAX], const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, PATH_MAX, format, arguments);
	va_end(arguments);
	if (length < 0 || length >= PATH_MAX)
		return spw_error_system(&env->error, ENAMETOOLONG, "naming %.200s...", path);
	return SPW_OK;
}

int spw_path_join(char path[PATH_MAX], const char *directory, const char *name)
{
	size_t length = strlen(directory);
	bool needs_slash = length > 0 && directory[length - 1] != '/';

	if (length + needs_slash + strlen(name) >= PATH_MAX)
		return ENAMETOOLONG;
	memmove(path, directory, length);
	if (needs_slash)
		path[length++] = '/';
	memcpy(path + length, name, strlen(name) + 1);
	return 0;
}

/* The length of "/", "s3://" or "hdfs:///", with which a path starts, or else 0. */
static size_t root_length(const char *path)
{
	size_t length = spw_path_is_local(path) ? 0 : spw_scheme_length(path) + strlen("://");

	return length + (path[length] == '/');
}

int spw_path_split(const char *path, struct spw_path_parts *parts)
{
	size_t root = root_length(path);
	size_t end = strlen(path);
	size_t start;

	if (end >= PATH_MAX)
		return ENAMETOOLONG;
	while (end > root && path[end - 1] == '/')
		end--;
	start = end;
	while (start > root && path[start - 1] != '/')
		start--;
	(void)snprintf(parts->name, PATH_MAX, "%.*s", (int)(end - start), path + start);
	if (start == 0)
		(void)snprintf(parts->directory, PATH_MAX, ".");
	else
		(void)snprintf(parts->directory, PATH_MAX, "%.*s", (int)spw_max(start - 1, root),
			       path);
	return 0;
}

bool spw_is_proper_name(const char *name)
{
	return *name != '\0' && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}
