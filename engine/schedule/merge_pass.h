/*
 * engine/schedule/merge_pass.h - merging surplus runs, until one task can open all that it reads.
 *
 * Each merge takes the cheapest stretch of consecutive runs, which keeps equal keys in
 * order, and takes no more of them than are in the way. All workers share it by key
 * range. Its result replaces its inputs in one commit, so it needs little spare disk.
 */
#ifndef SPW_ENGINE_SCHEDULE_MERGE_PASS_H
#define SPW_ENGINE_SCHEDULE_MERGE_PASS_H

#include "engine/plan/planner.h"

/* Sets `*merged` if it merged runs. The plan is then out of date, and must be made again. */
int spw_merge_surplus(const struct spw_planner *planner, bool *merged);

#endif
