/*
 * engine/task/call.h - an operator as a sink, and as the handle that its function gets.
 *
 * Emitted records are copied into an arena and passed on a batch at a time. A failure
 * sticks to the call, so a function that ignores one still fails its task.
 */
#ifndef SPW_ENGINE_TASK_CALL_H
#define SPW_ENGINE_TASK_CALL_H

#include "engine/task/task.h"

struct spw_call {
	struct spw_sink sink;
	struct spw_task *task;
	const spw_dataset *node;
	const void *config;
	void *state;
	void *own; /* the operator's, as `state` is the function's */
	uint32_t partition;
	const void *where; /* in the record that the function was last given */

	int failure;
	bool begun;
	bool satisfied; /* the sinks after it want no more */
	bool stopped;   /* it wants no more itself */

	struct spw_buffer allocations; /* of struct spw_buffer */
	size_t reserved;               /* by spw_reserve() */
	spw_iterator *iterators;
	char *scratch; /* its directory, if it has asked for one */

	/* A helper's. */
	spw_call *older;
	size_t prefix;
	struct spw_buffer total;

	struct spw_buffer arena;
	size_t count;
	struct spw_record batch[];
};

/* Runs the `begin` hooks, so the sinks after it must be ready. */
struct spw_sink *spw_call_new(struct spw_sink *next, struct spw_task *task, const spw_dataset *node,
			      uint32_t partition);

/* For a combiner or a partition function, which cannot emit. Freed as a sink. */
spw_call *spw_helper_call_new(struct spw_task *task, const spw_dataset *node, const void *config);

/* Calls the combiner of a helper's node. */
spw_combine_fn spw_call_combine;

/* Passes on what has been emitted. */
int spw_call_drain(spw_call *call);

/* Passes on the records that it was given, or some of them, without a copy. */
int spw_call_forward(spw_call *call, struct spw_record *records, size_t count);

/* Makes what a function returned into a failure with a message, SPW_DONE or SPW_OK. */
int spw_call_settle(spw_call *call, int rc);

/* Returns `rc`, and keeps it if it is a failure. */
static inline int spw_call_note(spw_call *call, int rc)
{
	if (SPW_UNLIKELY(rc < 0) && call->failure == SPW_OK)
		call->failure = rc;
	return rc;
}

#endif
