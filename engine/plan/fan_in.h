/*
 * engine/plan/fan_in.h - letting one task read all the runs of a shuffle.
 *
 * A merge holds a block of each run, so its memory limits its *fan-in*: the number of runs that it
 * can read. Any more cost a merge pass, which writes and reads their records once again. Two
 * things put that off. A shuffle that is heading for many runs writes them in smaller blocks, and
 * a task that calls no function gives the functions' memory to its merge.
 */
#ifndef SPW_ENGINE_PLAN_FAN_IN_H
#define SPW_ENGINE_PLAN_FAN_IN_H

#include "engine/plan/plan.h"

/* For the next task of a plan whose finished tasks have made `runs` out of `done` positions. */
size_t spw_fan_in_block_size(const struct spw_plan *plan, uint64_t runs, uint64_t done);

/* The most memory that a task's merges may take, over a leg of sorted input. */
size_t spw_fan_in_memory(const struct spw_plan *plan, const struct spw_leg *leg);

#endif
