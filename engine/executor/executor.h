/*
 * engine/executor/executor.h - where tasks run.
 *
 * A job has one *backend*: this machine (pool.h), or nodes that it starts (cluster/remote.h). For
 * each phase the backend opens an *executor*, which has plan->shares.workers workers. The
 * scheduler knows only the two interfaces below, so a test can put a fake behind them.
 *
 * Invariants:
 *  - A worker has one task at a time.
 *  - Each task that is submitted gets exactly one outcome, unless the executor is freed first.
 *  - An executor commits nothing. A result counts only once the scheduler commits it.
 */
#ifndef SPW_ENGINE_EXECUTOR_EXECUTOR_H
#define SPW_ENGINE_EXECUTOR_EXECUTOR_H

#include "engine/task/attempt.h"

enum spw_outcome_kind {
	SPW_OUTCOME_NONE,   /* no task has ended */
	SPW_OUTCOME_RESULT, /* the worker answered, with a success or a failure */
	SPW_OUTCOME_LOSS,   /* the worker died or fell silent */
};

/* What it points to is valid until the worker's next task. */
struct spw_outcome {
	enum spw_outcome_kind kind;
	unsigned worker;
	const struct spw_task_result *result; /* with its sections behind it */
	const char *loss;                     /* a phrase, such as "died of signal 9 (Killed)" */
};

/* The first member of each implementation. */
struct spw_executor {
	const struct spw_executor_ops *ops;
};

struct spw_executor_ops {
	/* The worker must be idle. */
	int (*submit)(struct spw_executor *executor, unsigned worker,
		      const struct spw_assignment *assignment);
	/* Fills `outcome` if a task has ended. It may `wait` a tenth of a second for one. */
	int (*next)(struct spw_executor *executor, bool wait, struct spw_outcome *outcome);
	/* Ends the tasks that still run. */
	void (*free)(struct spw_executor *executor);
};

/* The first member of each implementation. */
struct spw_backend {
	const struct spw_backend_ops *ops;
	spw_job *job;
	/* Workers are not forked from the coordinator, and so lack its memory and open files. */
	bool ships_plans;
	bool is_remote;     /* and they are on other machines */
	bool forks_writers; /* its executors have plan->writers too, numbered after the workers */
};

struct spw_backend_ops {
	/* How many workers a phase gets in all, with so many on each node. May start the nodes.
	 * NULL if there is only this machine. */
	int (*count_workers)(struct spw_backend *backend, unsigned per_node, unsigned *workers);
	/* The plan must outlive the executor. After a failure `*executor`, if set, is still to be
	 * freed. */
	int (*open)(struct spw_backend *backend, const struct spw_plan *plan,
		    struct spw_executor **executor);
	/* At the end of an action: waits for the workers of freed executors to be gone. May be
	 * NULL. */
	void (*await_workers)(struct spw_backend *backend);
	void (*free)(struct spw_backend *backend);
};

static inline int spw_executor_submit(struct spw_executor *executor, unsigned worker,
				      const struct spw_assignment *assignment)
{
	return executor->ops->submit(executor, worker, assignment);
}

static inline int spw_executor_next(struct spw_executor *executor, bool wait,
				    struct spw_outcome *outcome)
{
	*outcome = (struct spw_outcome){ .kind = SPW_OUTCOME_NONE };
	return executor->ops->next(executor, wait, outcome);
}

/* Both accept NULL. */
static inline void spw_executor_free(struct spw_executor *executor)
{
	if (executor != NULL)
		executor->ops->free(executor);
}

static inline void spw_backend_free(struct spw_backend *backend)
{
	if (backend != NULL)
		backend->ops->free(backend);
}

#endif
