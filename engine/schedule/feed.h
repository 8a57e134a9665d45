/*
 * engine/schedule/feed.h - having a plan's archives decoded by the time that its tasks read them.
 *
 * Several archives are decoded side by side, before the first task. A single large one would leave
 * the workers idle meanwhile. So it becomes a *feed*: the coordinator decodes it between its other
 * duties, and tasks get the positions that it has reached. That takes a plan which does not need
 * its size in advance, and a decoder which leaves the workers most of the memory.
 */
#ifndef SPW_ENGINE_SCHEDULE_FEED_H
#define SPW_ENGINE_SCHEDULE_FEED_H

#include "engine/plan/backlog.h"
#include "engine/plan/planner.h"

struct spw_feed;

/*
 * Decodes all that the plan reads and leaves `*feed` NULL, or else starts a feed. Call it before
 * the memory is shared out. Free the feed even after a failure.
 */
int spw_feed_open(struct spw_feed **feed, const struct spw_planner *planner);

/* Does a few milliseconds of work. Moves the backlog's horizon, and estimates the plan's size. */
int spw_feed_step(struct spw_feed *feed, struct spw_plan *plan, struct spw_backlog *backlog);

/* The rest accept NULL. */

bool spw_feed_has_more(const struct spw_feed *feed);

/*
 * True if a later member of the archive needed more memory than the workers had left. The next
 * plan that reads this archive decodes all of it before they start.
 */
bool spw_feed_starved(const struct spw_feed *feed);

/* Gives up an unfinished copy. */
void spw_feed_free(struct spw_feed *feed);

#endif
