/*
 * engine/task/key_range.h - what an interval of positions means over sorted input.
 *
 * Nearly always it is the keys between two cuts. But a slow task may stop inside its range, after
 * some number of groups or records (see engine/plan/plan.h). The task that goes on from there reads
 * the range from its start again, and passes over that many. That is also how the tasks of a join
 * share one key: they count its left records.
 */
#ifndef SPW_ENGINE_TASK_KEY_RANGE_H
#define SPW_ENGINE_TASK_KEY_RANGE_H

#include "engine/task/task.h"
#include "spill/merge.h"

struct spw_key_range {
	const struct spw_cut *lower, *upper; /* NULL is no bound */
	/* The groups or records, counted from `lower`, that are the task's: [first, end). */
	uint64_t first;
	uint64_t end; /* UINT64_MAX is all the rest */
};

struct spw_key_range spw_task_key_range(const struct spw_task *task);

/* Ends the task after `count` groups or records of its range. False if it may not end there. */
bool spw_task_end_in_range(struct spw_task *task, uint64_t count);

#endif
