/*
 * engine/schedule/appender.h - joining the bodies that tasks encode, in order, into an output.
 *
 * Tasks write into a few scratch files, the slots, which are never synced and are used
 * over and over: so bodies pass through the page cache and reach the disk only once.
 * A piece commits when its body has been appended and synced.
 */
#ifndef SPW_ENGINE_SCHEDULE_APPENDER_H
#define SPW_ENGINE_SCHEDULE_APPENDER_H

#include "engine/plan/plan.h"

struct spw_appender;

int spw_appender_new(struct spw_appender **result, spw_dataset *node, unsigned workers);

/* Goes on after this piece, or from the start after a zeroed one. SPW_DONE if it cannot. */
int spw_appender_seek(struct spw_appender *appender, const struct spw_piece_header *last);

/* False if all slots are in use. */
bool spw_appender_reserve(struct spw_appender *appender, uint64_t *number);

int spw_appender_accept(struct spw_appender *appender, uint64_t number,
			const struct spw_piece *piece, uint64_t body_size);

/* Does a few milliseconds of work, or returns SPW_DONE if the next body is not there. */
int spw_appender_step(struct spw_appender *appender);

/* Ends the last part. */
int spw_appender_finish(struct spw_appender *appender);

/* Accepts NULL. */
void spw_appender_free(struct spw_appender *appender);

#endif
