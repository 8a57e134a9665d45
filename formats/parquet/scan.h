/*
 * formats/parquet/scan.h - some columns of a Parquet file, as vectors, from any row on.
 *
 * It reads only the chunks of those columns, a page at a time. Nothing tells in advance how large a
 * row is, so batches start small and grow while they stay light. One that turns out too heavy is
 * read again with fewer rows.
 *
 * Calls go: open the file, select, and then seek and read at will, but never backwards.
 */
#ifndef SPW_FORMATS_PARQUET_SCAN_H
#define SPW_FORMATS_PARQUET_SCAN_H

#include "formats/parquet/assembly.h"
#include "formats/parquet/scout.h"

/* All zero is closed. */
struct spw_parquet_scan {
	struct spw_parquet_file file;
	struct spw_page_pool pool;
	struct spw_scout scout;
	struct spw_assembly *columns;
	struct spw_vector *vectors; /* of the last batch */
	struct spw_leaf *leaves;
	size_t column_count, leaf_count;

	uint64_t row;     /* the next */
	bool has_started; /* the leaves are in the current row group */
	size_t batch_rows;
};

/* The types are the file's own, and lie in no list. The names, for messages, must last. */
int spw_parquet_select(struct spw_env *env, struct spw_parquet_scan *scan,
		       const struct spw_type *const *types, const char *const *names, size_t count);

/* Moves to a row of the file, and has its row group described. It reads no page. */
int spw_parquet_seek(struct spw_parquet_scan *scan, uint64_t row);

/* Reads 1 to `most` rows, all of the row group that was sought. */
int spw_parquet_read(struct spw_parquet_scan *scan, size_t most, size_t *count);

/* What the footer says of a column in the current row group. */
struct spw_column_bounds {
	bool may_have_nulls, may_have_values;
	bool is_known;
	struct spw_slice values[2]; /* the least and the greatest, as a vector has them */
	uint8_t room[2][SPW_PADDING];
};

void spw_parquet_bounds(const struct spw_parquet_scan *scan, size_t column,
			struct spw_column_bounds *bounds);

/* Passes what the leaves have witnessed on to env->witnesses. */
int spw_parquet_hand_over(struct spw_parquet_scan *scan);

void spw_parquet_scan_close(struct spw_env *env, struct spw_parquet_scan *scan);

#endif
