/*
 * engine/plan/backlog.h - the positions of a plan that no task has taken, and who gets which.
 *
 * A shuffle over input that can stop anywhere gives each worker one long stretch. The
 * task ends when its sort buffer is full, and hands back the rest: so runs are as long
 * as memory allows, with no guess at how the input will expand. Other stages take
 * slices in order, since their results are wanted in order.
 */
#ifndef SPW_ENGINE_PLAN_BACKLOG_H
#define SPW_ENGINE_PLAN_BACKLOG_H

#include "engine/task/task.h"

struct spw_backlog {
	const struct spw_plan *plan;
	struct spw_buffer gaps; /* intervals, in order, none touching the next */
	uint64_t done;          /* positions that finished tasks cover */
	uint64_t pace;          /* the most that a task has lately got through in its time */
	uint64_t horizon;       /* the input from here on is still being decoded */
};

void spw_backlog_init(struct spw_backlog *backlog, const struct spw_plan *plan);
void spw_backlog_release(struct spw_backlog *backlog);

int spw_backlog_add(struct spw_backlog *backlog, uint64_t start, uint64_t end);

/* Forgets all from `position` on. */
void spw_backlog_truncate(struct spw_backlog *backlog, uint64_t position);

static inline bool spw_backlog_empty(const struct spw_backlog *backlog)
{
	return backlog->gaps.size == 0;
}

/* True if there is enough for a task below the horizon. */
bool spw_backlog_ready(const struct spw_backlog *backlog);

/* Sets the interval and the quota for one of `idle` workers. The backlog must be ready. */
void spw_backlog_take(struct spw_backlog *backlog, unsigned idle,
		      struct spw_assignment *assignment);

/* Takes back what a task that got as far as `end` has left. */
int spw_backlog_settle(struct spw_backlog *backlog, const struct spw_assignment *assignment,
		       uint64_t end);

#endif
