/*
 * formats/json/paths.h - the values of named fields in a line of JSON.
 *
 * A path like "a.b" means a member of that very name, or else b inside a. One scan of a line
 * finds all the paths of a query, so the cost is linear in the line and in the paths.
 * Where a name occurs twice in an object, the last member counts.
 */
#ifndef SPW_FORMATS_JSON_PATHS_H
#define SPW_FORMATS_JSON_PATHS_H

#include "formats/json/json.h"
#include "formats/keys/names.h"

/* All zero has no paths. */
struct spw_json_paths {
	size_t count;
	struct spw_name_list heads; /* the names of the members in which some path may start */
	struct spw_buffer values;   /* the slice of each head in the current line */
	struct spw_buffer routes; /* for each path, the ways to divide it into a head and a rest */
	struct spw_buffer scratch;
};

/* The names must outlive `paths`. Unless they `may_nest`, a dot is a letter like any other. */
int spw_json_paths_add(struct spw_env *env, struct spw_json_paths *paths, struct spw_names names,
		       bool may_nest);

/* Runs the scanner to its end or its fault. Each path gets a value, empty if it is absent. */
int spw_json_paths_find(struct spw_env *env, struct spw_json_paths *paths,
			struct spw_json_scanner *scanner, struct spw_slice *values);

void spw_json_paths_release(struct spw_env *env, struct spw_json_paths *paths);

/* The same for one path in a valid object. */
int spw_json_find(struct spw_env *env, struct spw_slice object, const char *path,
		  struct spw_buffer *scratch, struct spw_slice *value);

#endif
