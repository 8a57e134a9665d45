/* spill/cursor.h - the blocks of one run that lie between two cuts, decoded in turn. */
#ifndef SPW_SPILL_CURSOR_H
#define SPW_SPILL_CURSOR_H

#include "spill/file_reader.h"
#include "spill/index.h"

struct spw_cursor {
	struct spw_run run;
	size_t number;  /* of the run, among those that the cuts speak of */
	uint8_t *block; /* borrowed: room for the run's largest block, padded */
	size_t block_room;
	uint8_t *staging; /* borrowed, and shared: SPW_BLOCK_SIZE bytes */
	struct spw_file_reader reader;
	const struct spw_cut *lower; /* until a record at or after it has been found */
	const struct spw_cut *upper;
	struct spw_place first;
	struct spw_boundary final;
	size_t segment;
	bool exhausted;
};

/*
 * Both find their place and start reading ahead. The cuts must outlive the cursor,
 * and their keys be padded; NULL is no bound.
 */
int spw_cursor_seek_cuts(struct spw_cursor *cursor, const struct spw_cut *lower,
			 const struct spw_cut *upper);
/* The whole blocks that hold the records which start at these positions. */
int spw_cursor_seek_positions(struct spw_cursor *cursor, uint64_t start, uint64_t end);

/*
 * Lends the next packed records, at least one, or returns SPW_DONE. The first of
 * all takes its shared bytes from the lower cut's key.
 */
int spw_cursor_next(struct spw_cursor *cursor, const uint8_t **start, const uint8_t **end);

/* The failure for a current block whose records make no sense, though its checksum holds. */
int spw_cursor_refuse_block(struct spw_cursor *cursor);

#endif
