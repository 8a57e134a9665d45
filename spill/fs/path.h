/* spill/fs/path.h - paths as text. Nothing here looks at a file system. */
#ifndef SPW_SPILL_FS_PATH_H
#define SPW_SPILL_FS_PATH_H

#include "spill/bytes.h"

#include <limits.h>

struct spw_env;

bool spw_starts_with(const char *text, const char *prefix);
bool spw_ends_with(const char *text, const char *suffix);

/* The length of "s3" in "s3://bucket/key". It is 0 for a local path. */
size_t spw_scheme_length(const char *path);

static inline bool spw_path_is_local(const char *path)
{
	return spw_scheme_length(path) == 0;
}

bool spw_has_scheme(const char *path, const char *scheme);

/* For http and https, where a path is a URL already: it is escaped, and may have a query. */
bool spw_path_is_web(const char *path);

/* $TMPDIR, or /var/tmp. */
const char *spw_temporary_folder(void);

/* Formats a path, or fails because it is too long. */
int spw_path_format(struct spw_env *env, char path[PATH_MAX], const char *format, ...)
	SPW_PRINTF(3, 4);

/*
 * Puts one slash between the two, or none after an empty `directory`. Returns 0 or
 * ENAMETOOLONG. `path` may be `directory` itself.
 */
int spw_path_join(char path[PATH_MAX], const char *directory, const char *name);

/* "a/b/" is "b" in "a", and "b" is "b" in ".". The name of "/" is empty. */
struct spw_path_parts {
	char directory[PATH_MAX];
	char name[PATH_MAX];
};

/* Returns 0 or ENAMETOOLONG. */
int spw_path_split(const char *path, struct spw_path_parts *parts);

/* False for "", "." and "..", which cannot be given to a new file. */
bool spw_is_proper_name(const char *name);

#endif
