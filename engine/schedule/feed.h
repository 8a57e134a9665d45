/*
 * engine/schedule/feed.h - having a plan's archives decoded when its tasks come to read them.
 *
 * Several archives are decoded side by side before the first task. A single large one
 * would leave the workers idle meanwhile, so the coordinator decodes it between its other
 * duties, and hands out the positions that it has reached. That takes a plan which does
 * not need its size in advance, and a decoder which leaves the workers most of the memory.
 */
#ifndef SPW_ENGINE_SCHEDULE_FEED_H
#define SPW_ENGINE_SCHEDULE_FEED_H

#include "engine/plan/backlog.h"

/* Decodes all that the plan reads, or sets plan->feed for the rest. Call it before dividing. */
int spw_feed_open(struct spw_plan *plan);

/* Does a few milliseconds of work, and tells the backlog. SPW_DONE if none was left. */
int spw_feed_step(struct spw_plan *plan, struct spw_backlog *backlog);

/*
 * Gives up an unfinished copy. True if a later member of the archive needed more memory than
 * the workers had left: the next plan decodes it all before they start.
 */
bool spw_feed_close(struct spw_plan *plan);

#endif
