/*
 * engine/reuse/finder.h - finding the names of an old list, in their order, in a new one.
 *
 * Nearly always the name is that of the next file. Otherwise it is sought by bisection, since a
 * list consists of a few sorted *sections*: at most one for each path that the user gave.
 */
#ifndef SPW_ENGINE_REUSE_FINDER_H
#define SPW_ENGINE_REUSE_FINDER_H

#include "formats/files/input.h"

struct spw_finder {
	const struct spw_input *input;
	struct spw_buffer ends; /* of the sections, as indexes */
	size_t section;
	size_t next; /* the index past the last file that was found */
};

/* Release the finder even after a failure. */
int spw_finder_init(struct spw_finder *finder, struct spw_env *env, const struct spw_input *input);

/* The next file, if it has this name, and otherwise NULL. */
struct spw_input_file *spw_finder_take_next(struct spw_finder *finder, const char *name);

/* The same for any later file. It may miss one that is very many sections ahead. */
struct spw_input_file *spw_finder_take_later(struct spw_finder *finder, const char *name);

void spw_finder_release(struct spw_finder *finder, struct spw_env *env);

#endif
