/*
 * engine/schedule/phase.h - the event loop that takes one plan from its checkpoint to its end.
 *
 * A *phase* is one run of a plan: for a stage, or for a merge pass before it. One thread does all
 * the scheduling. In each turn it decodes a little input (feed.h), gives idle workers errands or
 * tasks, appends a little output (appender.h), and takes the outcomes that the executor has. The
 * successes are committed together (ledger.h). A task whose worker or command died is tried again.
 * Any other failure ends the phase, and what has been committed stays.
 *
 * Invariants:
 *  - While a phase runs, the coordinator's budget is lowered by what the workers may use.
 *  - When it succeeds, the backlog is empty, no task runs, and every body has been appended.
 *  - When it returns, its workers write nothing more that a later phase could read.
 */
#ifndef SPW_ENGINE_SCHEDULE_PHASE_H
#define SPW_ENGINE_SCHEDULE_PHASE_H

#include "engine/schedule/feed.h"

/* How far job->progress.fraction moves during a phase. */
struct spw_stretch {
	double from, to;
};

#define SPW_WHOLE_STAGE ((struct spw_stretch){ 0, 1 })

/*
 * The plan must have its legs and its shares. `feed` may be NULL. On success the stage has all its
 * pieces and the totals of their counters, and the caller then commits it as complete.
 */
int spw_phase_run(struct spw_planner *planner, struct spw_feed *feed, struct spw_stretch stretch);

#endif
