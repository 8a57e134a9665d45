/*
 * engine/schedule/feed.h - decoding a large archive once, for all the workers.
 *
 * The coordinator decodes it between its other duties, into a ring (formats/files/ring.h), and
 * tasks get the positions that it has reached. It pauses while it is a ring's length ahead of the
 * slowest task. Where the archive allows it, the workers decode it instead, and the coordinator
 * only strings their portions together (portions.h). Several files are fed one after another.
 *
 * Invariants:
 *  - The input is that of one leg, whose positions are the input's, shifted.
 *  - A file's last positions are dealt out only once its checksums have passed.
 *  - A full ring always holds enough for a task, so feed and workers never wait for each other.
 */
#ifndef SPW_ENGINE_SCHEDULE_FEED_H
#define SPW_ENGINE_SCHEDULE_FEED_H

#include "engine/plan/planner.h"
#include "engine/task/attempt.h"

struct spw_feed;

/*
 * Begins the first of the leg's files that are marked SPW_FED, and takes its decoder's memory.
 * SPW_DONE if that would leave the workers too little. Free the feed whatever this returns.
 */
int spw_feed_open(struct spw_feed **result, const struct spw_planner *planner, size_t leg);

/*
 * Does a few milliseconds of work, and sets the backlog's horizon. `floor` is the lowest position
 * that is not yet done. SPW_DONE if there is nothing to do until a worker has answered.
 */
int spw_feed_step(struct spw_feed *feed, struct spw_backlog *backlog, uint64_t floor);

int spw_feed_take_errand(struct spw_feed *feed, struct spw_assignment *assignment);
void spw_feed_accept_errand(struct spw_feed *feed, const struct spw_assignment *assignment,
			    const struct spw_task_result *result);

/* The rest accept NULL. */

bool spw_feed_has_errand(const struct spw_feed *feed);

/* Notes the witnesses of what has been decoded, for the next commit. */
void spw_feed_testify(struct spw_feed *feed);

/* True if a later member or file needed more memory than the workers had left. */
bool spw_feed_starved(const struct spw_feed *feed);

void spw_feed_free(struct spw_feed *feed);

#endif
