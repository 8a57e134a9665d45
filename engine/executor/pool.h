/*
 * engine/executor/pool.h - the executor whose workers are this host's processes.
 *
 * A worker is forked when it gets its first task, so it has the plan and the
 * broadcasts without being sent them. With the workers setting at 0, the one
 * worker is the caller itself, and a task runs as it is submitted.
 */
#ifndef SPW_ENGINE_EXECUTOR_POOL_H
#define SPW_ENGINE_EXECUTOR_POOL_H

#include "engine/executor/executor.h"

/* It has plan->shares.local workers. Its waits end early once `wake` is readable, unless -1. */
int spw_pool_new(struct spw_executor **result, const struct spw_plan *plan, int wake);

/* Waits for the workers of freed pools to be gone. No action ends without this. */
void spw_pool_bury(spw_job *job);

/* Kills a busy worker. Its task has no outcome. */
void spw_pool_cancel(struct spw_executor *executor, unsigned number);

#endif
