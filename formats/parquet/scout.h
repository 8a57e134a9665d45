/*
 * formats/parquet/scout.h - telling a remote file which of its chunks a scan will read.
 *
 * So the chunks of a row group are fetched side by side, and nothing between them is. Small row
 * groups would still cost a round trip each. A scout therefore reads ahead in the footer, the
 * further the more row groups the scan has read without skipping one.
 */
#ifndef SPW_FORMATS_PARQUET_SCOUT_H
#define SPW_FORMATS_PARQUET_SCOUT_H

#include "formats/parquet/leaf.h"

/* All zero is at the start of a file. */
struct spw_scout {
	uint64_t end_row; /* no row group from this row on is wanted; the scan's user may set it */

	uint64_t expected_row; /* at which the next row group starts, if none is skipped */
	uint64_t streak;
	struct spw_parquet_file ahead; /* only its place in the footer, and its row group */
};

/* For the file's current row group, which is to be read from `row` on. It never fails. */
void spw_scout_announce(struct spw_scout *scout, struct spw_parquet_file *file, uint64_t row,
			const struct spw_leaf *leaves, size_t count);

void spw_scout_release(struct spw_env *env, struct spw_scout *scout);

#endif
