/*
 * engine/plan/backlog.h - the positions of a plan that no task has taken, and who gets which.
 *
 * Nobody knows beforehand how far a task will get. So a task may stop early, because its sort
 * buffer is full or its time is up, and the rest of its interval returns to the backlog.
 *
 * A shuffle gives each worker one long stretch, which makes its runs as long as memory allows.
 * Other stages hand out short intervals in order, since their results are wanted in order. Over
 * sorted input a task gets one key range. If it stops inside a hot key of a join, the rest of that
 * key is handed out in slices, which run side by side.
 *
 * Sizes are weights (spw_plan_weigh()). A streamed file is never divided between workers: the
 * worker whose task stopped inside one has its decoder there, and gets the rest.
 *
 * Invariant: every position is in exactly one of the backlog, a running task or a finished task.
 */
#ifndef SPW_ENGINE_PLAN_BACKLOG_H
#define SPW_ENGINE_PLAN_BACKLOG_H

#include "engine/plan/plan.h"

/* The positions for one task. */
struct spw_allotment {
	uint64_t start, end;
	uint64_t quota; /* if it can, the task stops after this many */
};

/* What a task tells of the hot key in which it has ended. Usually all zero. */
struct spw_hot_key {
	uint64_t positions; /* of the key, in the rest of its allotment */
	uint64_t slice;     /* how many of the key's positions are worth a task */
};

struct spw_backlog {
	struct spw_env *env;
	const struct spw_plan *plan;
	struct spw_buffer gaps; /* intervals, in order; only a hot key's touches another */
	uint64_t done;          /* how many positions the finished tasks cover */
	uint64_t weight_done;   /* and what they weigh */
	uint64_t pace;          /* how much a task has lately got through before it had to stop */
	uint64_t horizon;       /* the input from here on is still being decoded */
	uint64_t least_fed, most_fed; /* the bounds on a task over a fed file */
};

/* The backlog starts empty, and with no horizon. */
void spw_backlog_init(struct spw_backlog *backlog, struct spw_env *env,
		      const struct spw_plan *plan);
void spw_backlog_release(struct spw_backlog *backlog);

int spw_backlog_add(struct spw_backlog *backlog, uint64_t start, uint64_t end);

/* Drops the positions from `position` on. */
void spw_backlog_truncate(struct spw_backlog *backlog, uint64_t position);

static inline bool spw_backlog_empty(const struct spw_backlog *backlog)
{
	return backlog->gaps.size == 0;
}

/* True if there is enough for a task below the horizon. */
bool spw_backlog_ready(const struct spw_backlog *backlog);

/* The lowest position that no task has taken, or UINT64_MAX. */
uint64_t spw_backlog_first(const struct spw_backlog *backlog);

/* True if a worker whose last task ended at `reached` can go on there with its decoder. */
bool spw_backlog_continues(const struct spw_backlog *backlog, uint64_t reached);

/* Takes the positions for one of `idle` workers. The backlog must be ready. */
struct spw_allotment spw_backlog_take(struct spw_backlog *backlog, unsigned idle, uint64_t reached);

/* Counts positions as done. */
void spw_backlog_count(struct spw_backlog *backlog, uint64_t start, uint64_t end);

/* Estimates the weight of all that is not done. It is 0 only if nothing is left. */
uint64_t spw_backlog_weight_left(const struct spw_backlog *backlog);

/* For a task that got as far as `end`: takes back the rest of its allotment. */
int spw_backlog_finish(struct spw_backlog *backlog, struct spw_allotment allotment, uint64_t end,
		       struct spw_hot_key hot);

#endif
