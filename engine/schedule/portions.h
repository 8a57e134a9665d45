/*
 * engine/schedule/portions.h - having the workers decode a fed archive ahead of the feed.
 *
 * If an archive has a grain, the bytes ahead of the feed's decoder go out as errands, each for one
 * portion (formats/files/portion.h). When the decoder is at the boundary where a portion starts,
 * the portion's text enters the ring as it is, and the decoder skips to its end. The decoder itself
 * does whatever lies between, which is usually nothing.
 *
 * Invariant: the ring gets the text that the decoder alone would have made, and the same errors.
 */
#ifndef SPW_ENGINE_SCHEDULE_PORTIONS_H
#define SPW_ENGINE_SCHEDULE_PORTIONS_H

#include "engine/task/attempt.h"
#include "formats/files/ring.h"

struct spw_portion_ticket {
	uint64_t file; /* an id for spw_body_path() */
	uint64_t from;
	bool is_done;
	struct spw_portion portion;
};

/* All zero but for the first three members is empty. */
struct spw_portions {
	struct spw_decoder *decoder;
	struct spw_ring *ring;
	const struct spw_shares *shares;
	struct spw_buffer tickets; /* in the order of the archive */
	uint64_t next;             /* the offset in it past the latest errand's stretch */
};

/* Whether the archive can be divided, and another errand is not too far ahead. */
bool spw_portions_can_give(const struct spw_portions *portions);
int spw_portions_give(struct spw_portions *portions, uint64_t file,
		      struct spw_portion_order *order);
void spw_portions_accept(struct spw_portions *portions, uint64_t file,
			 const struct spw_portion *portion);

/* Takes the portions that the decoder has reached, and sets its `stop` for the next. */
int spw_portions_adopt(struct spw_portions *portions);

/* True if the decoder is at a boundary where a portion may start. */
bool spw_portions_have_stopped(const struct spw_portions *portions);

/* The first is true if the decoder should wait for a running errand, the second for a new one. */
bool spw_portions_are_awaited(const struct spw_portions *portions);
bool spw_portions_are_due(const struct spw_portions *portions);

/* Forgets all the errands, and deletes their files. Those that still run may be accepted later. */
void spw_portions_abandon(struct spw_portions *portions);

#endif
