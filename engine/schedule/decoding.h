/*
 * engine/schedule/decoding.h - choosing who decodes each archive that a plan reads.
 *
 * An archive is *streamed* if possible: the worker that reads it decodes it. One so large that the
 * other workers would wait for that one is *fed* to all of them (feed.h). A decoded *copy* is the
 * last resort, for plans that need sizes in advance and decoders that need most of the memory.
 *
 * Invariant: whether an input is laid out densely depends on the plan's operators alone. All the
 * other choices leave positions as they are, so a later start may choose otherwise.
 */
#ifndef SPW_ENGINE_SCHEDULE_DECODING_H
#define SPW_ENGINE_SCHEDULE_DECODING_H

#include "engine/schedule/feed.h"

/*
 * Chooses, and makes the copies. `*feed` is NULL unless a file is fed. Call it before the memory is
 * shared out, and free the feed even after a failure.
 */
int spw_decoding_prepare(const struct spw_planner *planner, struct spw_feed **feed);

/* After a decoder has run out of memory: has later plans make copies. False if this one did. */
bool spw_decoding_fall_back(const struct spw_plan *plan);

#endif
