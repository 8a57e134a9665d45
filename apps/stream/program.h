/* apps/stream/program.h - from the text of -mapper, -combiner or -reducer to what is run. */
#ifndef SPILLWAY_STREAM_PROGRAM_H
#define SPILLWAY_STREAM_PROGRAM_H

#include "apps/stream/list.h"

struct program {
	struct list arguments; /* empty if there is no program, and pairs pass unchanged */
	uint64_t identity;     /* a hash of its words, and of its script unless that is shipped */
	unsigned mentions;     /* in those: see mentions.h */
};

/* Finds the program, and may add its script to `shipped`. Returns what is wrong, or NULL. */
const char *program_prepare(struct program *program, const char *text, struct list *shipped);

#endif
