/* apps/stream/program.h - from the text of -mapper, -combiner or -reducer to what is run. */
#ifndef SPILLWAY_STREAM_PROGRAM_H
#define SPILLWAY_STREAM_PROGRAM_H

#include "apps/stream/list.h"

struct program {
	struct list arguments; /* none if pairs pass as they are */
	uint64_t identity;     /* of those, and of its script even if that is not shipped */
};

/* May ship a script that the command line did not. Returns what is wrong, or NULL. */
const char *program_prepare(struct program *program, const char *text, struct list *shipped);

#endif
