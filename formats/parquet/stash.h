/*
 * formats/parquet/stash.h - the rows of a row group, taken apart into the entries of its leaves.
 *
 * Rows arrive side by side, but a row group is written a column at a time, so it must wait
 * somewhere. Whenever the leaves hold their allowance of memory, what they hold goes to a scratch
 * file as one *layer*. A leaf is then read back as a piece from each layer. So the size of a row
 * group depends neither on the memory nor on the number of columns.
 */
#ifndef SPW_FORMATS_PARQUET_STASH_H
#define SPW_FORMATS_PARQUET_STASH_H

#include "formats/parquet/element.h"

/* A byte for each level that the leaf has, and then plain values, with a byte for a boolean. */
enum { SPW_VALUES = SPW_DEFINITIONS + 1, SPW_STREAMS };

struct spw_stashed_leaf {
	const struct spw_type *type;
	uint8_t physical;
	uint8_t greatest[2]; /* of each kind of level */
	uint32_t width;      /* as spw_element_width() */
	size_t entries;      /* in its streams */
	struct spw_buffer streams[SPW_STREAMS];
};

/* Whole rows of one leaf. The slices are padded. */
struct spw_stashed_piece {
	size_t entries;
	struct spw_slice streams[SPW_STREAMS];
};

struct spw_stash {
	struct spw_env *env;
	const struct spw_type *columns;
	struct spw_stashed_leaf *leaves;
	size_t leaf_count;
	size_t allowance;

	struct spw_file scratch;
	uint64_t scratch_size;
	struct spw_buffer layers; /* uint64_t: the offset of each one's directory */
	struct spw_buffer buffer; /* for a layer on its way out, or a piece on its way in */
};

/* `stash` is all zero, and is to be released even after a failure. */
int spw_stash_init(struct spw_stash *stash, struct spw_env *env, const struct spw_type *columns,
		   size_t allowance);
void spw_stash_release(struct spw_stash *stash);

/* Adds so many of the batch's selected rows, from the `first` on: shred.c. */
int spw_stash_shred(struct spw_stash *stash, const struct spw_batch *batch, size_t first,
		    size_t count);

/* After shredding: makes a layer if the leaves hold too much. */
int spw_stash_settle(struct spw_stash *stash);

/* Ends the row group, and gives the number of pieces that each leaf has. */
int spw_stash_close(struct spw_stash *stash, size_t *pieces);

/* The piece lasts until the next call. */
int spw_stash_piece(struct spw_stash *stash, size_t leaf, size_t number,
		    struct spw_stashed_piece *piece);

/* For the next row group. */
void spw_stash_clear(struct spw_stash *stash);

#endif
