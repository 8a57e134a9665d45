/*
 * engine/task/execute.h - running one attempt at an interval of a plan.
 *
 * A task opens a reader on its interval and builds a chain of sinks (chain.h): the leg's
 * operators, and then whatever makes the plan's product. It pumps records from the one into the
 * other (pump.h) until the interval ends, or until it is time to commit what it has.
 *
 * Invariants:
 *  - A task sees its plan, its assignment and its own env. It never sees the job or the graph.
 *  - It makes its segments durable before it answers, but only the coordinator's commit makes them
 *    count.
 *  - A task that succeeds has handled exactly the records from its start to `result.end`, and that
 *    is at least one position.
 */
#ifndef SPW_ENGINE_TASK_EXECUTE_H
#define SPW_ENGINE_TASK_EXECUTE_H

#include "engine/task/task.h"

/* `parent` is the env of the process that has the plan. Release the workplace's `env` later. */
void spw_workplace_init(struct spw_workplace *workplace, const struct spw_plan *plan,
			const struct spw_env *parent);

/* Whether the task succeeds or fails, its result and sections are valid until it is released. */
void spw_task_run(struct spw_task *task, struct spw_workplace *workplace,
		  const struct spw_assignment *assignment);
void spw_task_release(struct spw_task *task);

#endif
