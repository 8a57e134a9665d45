/*
 * engine/schedule/restarts.h - the restart points of a fed archive, in the checkpoint.
 *
 * A feed notes points as it decodes, and they are committed along with the next piece. A later
 * start goes to the last point before its first unfinished position. Points only save time: without
 * one, the feed decodes from the file's start and discards what is not wanted.
 */
#ifndef SPW_ENGINE_SCHEDULE_RESTARTS_H
#define SPW_ENGINE_SCHEDULE_RESTARTS_H

#include "engine/graph/dataset.h"
#include "formats/files/decoder.h"

/* All zero but for `stage` is empty. */
struct spw_restarts {
	spw_dataset *stage;
	struct spw_buffer positions; /* of the points in the checkpoint, in order */
};

/* Learns of the committed points. Moves the decoder to the last one up to `offset`, if that is
 * ahead. */
int spw_restarts_resume(struct spw_restarts *restarts, struct spw_decoder *decoder,
			uint64_t offset);

/* Notes the decoder's latest point. SPW_DONE if that is not `distance` past the one before it. */
int spw_restarts_note(struct spw_restarts *restarts, const struct spw_decoder *decoder,
		      uint64_t distance);

/* Forgets the points of which no start at `position` or later has any use. */
void spw_restarts_forget(struct spw_restarts *restarts, uint64_t position);

void spw_restarts_release(struct spw_restarts *restarts);

#endif
