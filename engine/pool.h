/*
 * engine/pool.h - the workers of one phase.
 *
 * A worker is forked when it gets its first task, so it has the plan and the
 * broadcasts without being sent them. With the workers setting at 0, the one
 * worker is the caller itself, and a task runs as it is submitted.
 */
#ifndef SPW_ENGINE_POOL_H
#define SPW_ENGINE_POOL_H

#include "engine/task.h"

struct spw_pool;

/* Valid until the worker's next task. */
struct spw_outcome {
	unsigned worker;
	const char *loss; /* what became of the worker, if it gave no report */
	const struct spw_report *report;
	struct spw_slice segments, counters, notes;
};

int spw_pool_new(struct spw_pool **pool, const struct spw_plan *plan);

/* The worker, a number below plan->shares.workers, must be idle. */
int spw_pool_submit(struct spw_pool *pool, unsigned worker,
		    const struct spw_assignment *assignment);

/* Returns SPW_DONE if no task has ended, after a tenth of a second at most if it may `wait`. */
int spw_pool_next(struct spw_pool *pool, bool wait, struct spw_outcome *outcome);

/* Kills the workers and waits for them. Accepts NULL. */
void spw_pool_free(struct spw_pool *pool);

#endif
