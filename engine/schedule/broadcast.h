/* engine/schedule/broadcast.h - holding a plan's broadcasts in memory, once for all its workers. */
#ifndef SPW_ENGINE_SCHEDULE_BROADCAST_H
#define SPW_ENGINE_SCHEDULE_BROADCAST_H

#include "engine/plan/planner.h"

/* Gives each such side of the plan its `bytes`. Unload them even after a failure. */
int spw_broadcasts_load(struct spw_planner *planner);
void spw_broadcasts_unload(struct spw_planner *planner);

#endif
