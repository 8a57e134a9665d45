/*
 * engine/task/call.h - one function at work in one task.
 *
 * A call is two things at once: a sink in the task's chain, and the handle that the user's code
 * gets. Records that the code emits are copied into an arena, and passed on a batch at a time.
 * A *helper* is the call of a combiner or a partition function. It is in no chain and cannot emit.
 *
 * Invariant: the first failure sticks to the call, so a function that ignores one still fails its
 * task.
 */
#ifndef SPW_ENGINE_TASK_CALL_H
#define SPW_ENGINE_TASK_CALL_H

#include "engine/task/task.h"

#define SPW_CALL_ARENA_SIZE (64 * SPW_KIB)

struct spw_call {
	struct spw_sink sink;
	struct spw_task *task;
	struct spw_function function;
	const struct spw_step *step; /* NULL for a helper */
	void *state;                 /* the user's: see spw_state() */
	void *operator_state;
	uint32_t partition;
	const void *where; /* in the record that the function was last given */

	/* In spw_join(), among the pairs of one left record. */
	struct {
		bool is_first;
		bool is_last; /* the function may set it, to have no more of them */
	} pair;

	int failure;
	bool begun;
	bool satisfied; /* the sinks after it want no more */
	bool stopped;   /* it wants no more itself */

	struct spw_buffer allocations; /* of struct spw_buffer */
	size_t reserved;               /* by spw_reserve() */
	spw_iterator *iterators;
	char *scratch; /* its directory, if it has asked for one */

	/* For a helper. */
	spw_call *older; /* in task->helpers */
	size_t prefix;   /* bytes in front of each key, which the user's code must not see */
	struct spw_buffer total; /* for spw_accumulator_set() */

	struct spw_buffer arena;
	size_t count;
	struct spw_record batch[];
};

/* Runs the `begin` hooks, so the sinks after it must be ready. */
struct spw_sink *spw_call_new(struct spw_sink *next, struct spw_task *task,
			      const struct spw_step *step);

/* The task frees it. NULL means that the task's error is set. */
spw_call *spw_helper_new(struct spw_task *task, const struct spw_function *function, size_t prefix);

/* One of the function's sides, or NULL if it has none with that number. */
const struct spw_side *spw_call_side(const spw_call *call, size_t number);

/* Calls the combiner of a helper. */
spw_combine_fn spw_call_combine;

/* Passes on the records that it was given, or some of them, without a copy. */
int spw_call_forward(spw_call *call, struct spw_record *records, size_t count);

/* Makes what a function returned into a failure with a message, SPW_DONE or SPW_OK. */
int spw_call_judge(spw_call *call, int rc);

/* Returns `rc`, and keeps it if it is a failure. */
static inline int spw_call_note(spw_call *call, int rc)
{
	if (SPW_UNLIKELY(rc < 0) && call->failure == SPW_OK)
		call->failure = rc;
	return rc;
}

/* The quick path of emitting. A record that fits an arena of the usual size is within every limit.
 */
SPW_INLINE bool spw_call_has_room(const spw_call *call, size_t size)
{
	return call->count < SPW_BATCH && size < SPW_CALL_ARENA_SIZE &&
	       call->arena.size + size < call->arena.capacity;
}

/* For a record that has been written at the end of the arena. */
SPW_INLINE void spw_call_commit(spw_call *call, size_t key_size, size_t value_size)
{
	const uint8_t *key = call->arena.data + call->arena.size;

	call->batch[call->count++] =
		(struct spw_record){ { key, key_size }, { key + key_size, value_size } };
	call->arena.size += key_size + value_size;
}

#endif
