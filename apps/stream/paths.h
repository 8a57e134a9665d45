/* apps/stream/paths.h - paths as Hadoop's flags spell them. */
#ifndef SPILLWAY_STREAM_PATHS_H
#define SPILLWAY_STREAM_PATHS_H

#include "apps/stream/list.h"

bool path_is_url(const char *path);
const char *path_without_file_scheme(const char *path);

/* Each of the rest returns what is wrong, or NULL. */

/* Drops a leading "file:", and refuses other file systems. */
const char *path_make_local(const char **path);

/* Adds the paths of a list with commas, whose globs may have {a,b}. */
const char *paths_add_inputs(struct list *inputs, const char *paths);

#endif
