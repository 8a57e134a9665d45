/*
 * engine/executor/pool.h - the backend whose workers are forked from this process.
 *
 * A worker is forked when it gets its first task, so it has the plan and the broadcasts without
 * being sent them. It shows that it is alive by raising a counter in shared memory.
 */
#ifndef SPW_ENGINE_EXECUTOR_POOL_H
#define SPW_ENGINE_EXECUTOR_POOL_H

#include "engine/executor/executor.h"

/*
 * Its executors have plan->shares.local workers. Their waits end early once the descriptor `wake`
 * is readable, unless that is -1. NULL means that the job's error is set.
 */
struct spw_backend *spw_pool_backend_new(spw_job *job, int wake);

/* Kills a busy worker of such an executor. Its task gets no outcome. */
void spw_pool_cancel(struct spw_executor *executor, unsigned number);

#endif
