/*
 * formats/parquet/leaf.h - the levels and values of one leaf, by rows.
 *
 * Below a list, a row has any number of entries, and may run on into the next page. It ends where
 * an entry has the repetition level 0, so the reader looks ahead at those levels.
 */
#ifndef SPW_FORMATS_PARQUET_LEAF_H
#define SPW_FORMATS_PARQUET_LEAF_H

#include "formats/parquet/overflow.h"

/* A page at which reading can start again. */
struct spw_bookmark {
	uint64_t offset, left; /* as in struct spw_pages */
	uint64_t rows;         /* that start before it */
};

struct spw_leaf {
	struct spw_pages pages;
	struct spw_page page;
	struct spw_overflow overflow;
	size_t resident; /* its part of the pool's */

	uint64_t rows;           /* of the chunk that have been begun */
	struct spw_buffer ahead; /* repetition levels of the page's next entries */
	size_t ahead_taken;
	struct spw_bookmark current; /* of the file's page that is being decoded */
	struct spw_bookmark saved;

	/* What the last read gave */
	size_t entries, value_count;
	struct spw_buffer levels[2]; /* empty for a kind that the leaf does not have */
	struct spw_values_out values;
};

int spw_leaf_start(struct spw_leaf *leaf, const struct spw_chunk *chunk);

/* Moves on to a row of the chunk. Where it can, it passes over pages unread. */
int spw_leaf_skip_to(struct spw_leaf *leaf, uint64_t row);

/*
 * Reads so many rows, and takes their size off `*room`. After SPW_NO_ROOM, spw_leaf_rewind() must
 * come next.
 */
int spw_leaf_read(struct spw_leaf *leaf, size_t rows, size_t *room);

/* Goes back to before the rows of the last read. spw_leaf_skip_to() must follow. */
void spw_leaf_rewind(struct spw_leaf *leaf);

/* After the last row of the chunk: fails if it has more. */
int spw_leaf_check_end(const struct spw_leaf *leaf);

void spw_leaf_release(struct spw_leaf *leaf);

#endif
