/*
 * formats/files/pattern.h - the paths that match a pattern with *, ?, [...] and {a,b}.
 *
 * glob(3) sees only local files, and collects all its matches outside the budget. This works on
 * any file system, and holds one path at a time.
 */
#ifndef SPW_FORMATS_FILES_PATTERN_H
#define SPW_FORMATS_FILES_PATTERN_H

#include "spill/env.h"

bool spw_looks_like_pattern(const char *path);

typedef int spw_match_fn(void *argument, const char *path);

/*
 * Visits the matches in any order, and fails if there are none. A wildcard matches only what
 * formats/files/folder.h shows, but a hidden name that is spelled out is found.
 */
int spw_pattern_visit(struct spw_env *env, const char *pattern, spw_match_fn *visit,
		      void *argument);

#endif
