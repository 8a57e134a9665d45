/* engine/executor/worker.h - the life of a worker process, and the pipe to it. */
#ifndef SPW_ENGINE_EXECUTOR_WORKER_H
#define SPW_ENGINE_EXECUTOR_WORKER_H

#include "engine/plan/plan.h"
#include "spill/merge.h"

#include <sys/types.h>

#define SPW_BEAT_MILLISECONDS 100

/* A worker raises its limit on open files this far, if it may. */
#define SPW_WORKER_FILES SPW_MERGE_MOST_RUNS

/*
 * The whole life of a child that `parent` has just forked, with all signals blocked. It runs the
 * assignments that arrive on the socket until that is shut, and meanwhile keeps raising `beats`,
 * which is shared memory. Then it returns its memory to the system, and hangs up.
 */
_Noreturn void spw_worker_main(const struct spw_plan *plan, const struct spw_env *parent_env,
			       pid_t parent, int socket, atomic_uint *beats);

/* False if the other side is gone. */
bool spw_send_all(int socket, const void *data, size_t size);

#endif
