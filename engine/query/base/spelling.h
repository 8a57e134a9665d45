/* engine/query/base/spelling.h - the name that someone probably meant. */
#ifndef SPW_ENGINE_QUERY_BASE_SPELLING_H
#define SPW_ENGINE_QUERY_BASE_SPELLING_H

#include "engine/query/base/context.h"

/* All zero but for `wanted` has considered nothing. */
struct sql_guess {
	const char *wanted;
	struct spw_slice best;
	size_t edits;
};

void sql_guess_consider(struct sql_guess *guess, struct spw_slice name);

/* The end of a message, which is empty if no name came near. */
const char *sql_guess_advice(struct sql_context *context, const struct sql_guess *guess);

#endif
