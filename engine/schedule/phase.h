/* engine/schedule/phase.h - the event loop that takes one plan from its checkpoint to its end. */
#ifndef SPW_ENGINE_SCHEDULE_PHASE_H
#define SPW_ENGINE_SCHEDULE_PHASE_H

#include "engine/plan/plan.h"

/*
 * For a plan that has its legs and its shares. On success every piece is committed, and
 * the stage has the totals of their counters; the caller then commits its completion.
 * job->progress moves from `from` to `to` meanwhile.
 */
int spw_phase_run(struct spw_plan *plan, double from, double to);

#endif
