/*
 * apps/python/native/task.h - the engine's functions, which feed a Task of the package.
 *
 * Each decodes its records as its reading says and gathers the objects in a list. The
 * Task takes one list at a time, runs the user's functions, and writes to an Output.
 */
#ifndef SPILLWAY_PYTHON_TASK_H
#define SPILLWAY_PYTHON_TASK_H

#include "apps/python/native/output.h"

/* As `Reading` in the package. */
enum reading {
	/* For read_records() */
	READ_VALUES,
	READ_PAIRS,
	READ_NUMBERS,
	READ_LINES,
	READ_FILES,
	READ_KEYS,
	/* For read_paired() */
	READ_ZIPPED,
	READ_CROSSED,
	/* For read_group() */
	READ_COMBINED,
	READ_GROUPS,
	/* For read_groups() */
	READ_COGROUPS,
	READ_INNER_JOIN,
	READ_LEFT_JOIN,
	READ_RIGHT_JOIN,
	READ_FULL_JOIN,
	READ_UNMATCHED,
};

struct task_config {
	uint32_t reading;
	uint32_t whole_partitions;
	uint64_t size;
	char program[]; /* for the Task */
};

/* Small enough that a batch stays in the processor's cache. */
#define BATCH_OBJECTS 512
#define BATCH_BYTES ((size_t)64 << 10)

/* The state of each function. */
struct task {
	spw_call *call;
	const struct task_config *config;
	PyObject *runner;     /* the Task */
	struct merger merger; /* its own, for READ_COMBINED */
	struct output *output;
	PyObject *batch;
	size_t batch_bytes; /* as they were stored */
	size_t batch_limit; /* in objects; it is lower while the user's functions are slow */
	bool done;          /* the Task wants no more */
	bool paused;        /* the engine has given the rest of the input to a later task */

	/* For READ_LINES: where each line of the batch starts, and the one at which the Task
	 * failed. */
	const char *line_starts[BATCH_OBJECTS];
	const char *culprit;
};

/* Has the hooks and the size of the state. */
extern const struct spw_closure task_closure;

spw_batch_fn read_records;
spw_pair_fn read_paired;
spw_reduce_fn read_group;
spw_cogroup_fn read_groups;

/* Adds an object that was made from `size` bytes, and takes over the reference, or NULL. */
int task_add(struct task *task, PyObject *object, size_t size);

/* Makes the engine's result from 0 or -1, and lets go of the interpreter. */
int task_leave(struct task *task, int rc, PyGILState_STATE lock);

#endif
