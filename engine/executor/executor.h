/*
 * engine/executor/executor.h - where the tasks of one phase run.
 *
 * There are plan->shares.workers workers, each with one task at a time: this host's
 * processes (pool.h), or those of a Slurm or Spark cluster (cluster/remote.h).
 */
#ifndef SPW_ENGINE_EXECUTOR_EXECUTOR_H
#define SPW_ENGINE_EXECUTOR_EXECUTOR_H

#include "engine/task/task.h"

/* Valid until the worker's next task. */
struct spw_outcome {
	unsigned worker;
	const char *loss; /* what became of the worker, if it gave no report */
	const struct spw_task_result *report;
	struct spw_slice segments, counters, notes;
};

struct spw_executor {
	const struct spw_executor_ops *ops;
};

struct spw_executor_ops {
	int (*submit)(struct spw_executor *executor, unsigned worker,
		      const struct spw_assignment *assignment);
	int (*next)(struct spw_executor *executor, bool wait, struct spw_outcome *outcome);
	void (*free)(struct spw_executor *executor);
};

/* The worker must be idle. */
static inline int spw_executor_submit(struct spw_executor *executor, unsigned worker,
				      const struct spw_assignment *assignment)
{
	return executor->ops->submit(executor, worker, assignment);
}

/* Returns SPW_DONE if no task has ended, after a tenth of a second at most if it may `wait`. */
static inline int spw_executor_next(struct spw_executor *executor, bool wait,
				    struct spw_outcome *outcome)
{
	return executor->ops->next(executor, wait, outcome);
}

/* Ends the tasks that still run. Accepts NULL. */
static inline void spw_executor_free(struct spw_executor *executor)
{
	if (executor != NULL)
		executor->ops->free(executor);
}

/* With what follows it. */
static inline size_t spw_task_result_size(const struct spw_task_result *report)
{
	return sizeof(*report) + report->segments_size + report->counters_size + report->notes_size;
}

static inline struct spw_outcome spw_outcome_of(unsigned worker, const struct spw_buffer *message)
{
	const struct spw_task_result *report = SPW_ITEMS(*message, struct spw_task_result);
	const uint8_t *counters = message->data + sizeof(*report) + report->segments_size;

	return (struct spw_outcome){
		.worker = worker,
		.report = report,
		.segments = { report + 1, report->segments_size },
		.counters = { counters, report->counters_size },
		.notes = { counters + report->counters_size, report->notes_size },
	};
}

#endif
