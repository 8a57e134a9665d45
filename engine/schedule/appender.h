/*
 * engine/schedule/appender.h - joining the bodies that tasks encode, in order, into an output.
 *
 * Each task of a save writes its *body* into one of a few scratch files, the *slots*. Those are
 * used over and over and never synced, so a body passes through the page cache and reaches the disk
 * only once, in the output. Tasks end in any order, and a body waits in its slot for its turn.
 *
 * No task knows its body's offset in the output. Once all earlier bodies have arrived, a body is
 * *placed*, and most of it is handed out again as errands (errands.h). For a compressed output,
 * workers compress the blocks that end in it (seam.h). For a plain one, writers copy all but its
 * unaligned ends into the file (writers.h). The appender itself does only what is left: it joins
 * ends and members in order, and copies what is small or bound for a stream.
 *
 * Invariant: a task's piece is committed only after its body is synced in the output. So the pieces
 * of a save always cover a prefix of its positions, and the last one tells the output's size.
 */
#ifndef SPW_ENGINE_SCHEDULE_APPENDER_H
#define SPW_ENGINE_SCHEDULE_APPENDER_H

#include "engine/graph/stage.h"
#include "engine/task/attempt.h"

struct spw_appender;

/* After a failure `*result`, if set, is still to be freed. */
int spw_appender_new(struct spw_appender **result, spw_dataset *save, const struct spw_plan *plan);

/* Resumes after the piece `last`; all zero means the beginning. SPW_DONE if its bytes are gone.
 */
int spw_appender_seek(struct spw_appender *appender, const struct spw_piece_header *last);

/* Gives the id of a slot's file, for the task that begins at `start`. False if it must wait. */
bool spw_appender_reserve(struct spw_appender *appender, uint64_t start, uint64_t *body);

/* Takes a finished task. Its piece, its messages and its notes wait with its body. */
int spw_appender_accept(struct spw_appender *appender, uint64_t body, const struct spw_piece *piece,
			const struct spw_task_result *result);

/* Taking an errand fills in an assignment's errand, body and allotment. */
bool spw_appender_has_errand(const struct spw_appender *appender, enum spw_errand_kind kind);
int spw_appender_take_errand(struct spw_appender *appender, struct spw_assignment *assignment);
void spw_appender_accept_errand(struct spw_appender *appender,
				const struct spw_assignment *assignment,
				const struct spw_task_result *result);

/* Whether the bytes that come next in the output are there. */
bool spw_appender_can_step(const struct spw_appender *appender);

/* Appends a few milliseconds' worth of them. At the end of a body, it commits. */
int spw_appender_step(struct spw_appender *appender);

/* True if no slot is in use. */
bool spw_appender_is_idle(const struct spw_appender *appender);

/* Ends the last part. */
int spw_appender_finish(struct spw_appender *appender);

/* Accepts NULL. */
void spw_appender_free(struct spw_appender *appender);

#endif
