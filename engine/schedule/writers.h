/*
 * engine/schedule/writers.h - the processes that copy a plain output's bodies into its file.
 *
 * A *writer* is a worker that runs only errands of copying. It mostly waits for the disk, so it is
 * not counted among the workers, whose cores would otherwise stand idle meanwhile. It is forked for
 * its first errand, so a small output has none. Where there are no writers, the coordinator copies.
 *
 * Invariant: a writer never writes into an output that a later phase or start has taken over. The
 * pool waits for the end of one that it gives up, and a writer keeps the work directory's lock.
 * Neither could be promised of another machine, so only a pool has writers.
 */
#ifndef SPW_ENGINE_SCHEDULE_WRITERS_H
#define SPW_ENGINE_SCHEDULE_WRITERS_H

#include "engine/plan/planner.h"

/* Gives the plan of a save its writers, if it can have any. Adds their memory to `*charged`. */
int spw_writers_choose(struct spw_planner *planner, size_t *charged);

#endif
