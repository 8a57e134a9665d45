/*
 * apps/stream/combiner.h - a map task's pairs through the combining program.
 *
 * Pairs gather in the function's allowance. Whenever that is full, and at the end, they
 * are sorted and fed to a new process, and what it prints goes on to the shuffle.
 */
#ifndef SPILLWAY_STREAM_COMBINER_H
#define SPILLWAY_STREAM_COMBINER_H

#include "apps/common/scratch.h"
#include "apps/stream/process.h"

/* A combiner that is all zero is empty. Only its process needs to be released. */
struct combiner {
	struct process process;
	struct scratch bytes;   /* for each pair: its sort key, key and value */
	struct scratch entries; /* where each pair lies in `bytes` */
	struct scratch spare;   /* room for sorting the entries */
};

int combiner_add(spw_call *call, struct combiner *combiner, struct spw_record pair);
int combiner_flush(spw_call *call, struct combiner *combiner);

#endif
