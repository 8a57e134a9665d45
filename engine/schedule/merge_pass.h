/*
 * engine/schedule/merge_pass.h - merging surplus runs, until one task can open all that it reads.
 *
 * Each merge takes the cheapest stretch of consecutive runs, which keeps equal keys in
 * order, and takes no more of them than are in the way. All workers share it by key
 * range. Its result replaces its inputs in one commit, so it needs little spare disk.
 */
#ifndef SPW_ENGINE_SCHEDULE_MERGE_PASS_H
#define SPW_ENGINE_SCHEDULE_MERGE_PASS_H

#include "engine/plan/plan.h"

/* Afterwards the plan's legs are out of date if it returns SPW_OK; SPW_DONE if all fit as it is. */
int spw_compact(const struct spw_plan *plan);

#endif
