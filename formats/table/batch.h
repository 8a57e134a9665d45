/* formats/table/batch.h - the state of a table's reader, which the files that read text share. */
#ifndef SPW_FORMATS_TABLE_BATCH_H
#define SPW_FORMATS_TABLE_BATCH_H

#include "formats/files/locator.h"
#include "formats/files/reader.h"
#include "formats/scan/scan.h"
#include "formats/table/shaper.h"
#include "formats/table/survey.h"

struct table_reader {
	struct spw_reader base;
	const struct spw_input *input;
	spw_csv_scan_fn *scan;
	uint64_t position, end; /* the range of the rows not yet lent */

	/* Of the current file */
	const struct spw_input_file *file;
	struct spw_layout layout;
	size_t width;
	size_t least_width; /* a row with this many cells is filled up to the width */
	struct spw_window window;
	uint64_t limit; /* rows start below this offset */
	struct spw_locator locator;

	/* Of the current batch */
	struct spw_record taken;
	struct spw_csv_marks marks;
	bool is_at_array_end;
	bool walked; /* the walk found its rows, and their lines may be copies */
	const uint8_t *starts[SPW_BATCH]; /* if so, where each row starts in the window */
	struct spw_buffer copies;
	struct spw_buffer cells; /* of one such row */

	struct spw_shaper shaper;
	struct spw_survey survey;
};

static inline bool spw_is_survey(const struct table_reader *reader)
{
	return reader->shaper.request.flags.purpose > SPW_READ_VECTORS;
}

/* Takes rows off the window, and has them shaped. SPW_DONE if the range has no more in this file.
 */
int spw_batch_read(struct table_reader *reader);

/*
 * Reads until the window holds the end of the row at its front, and tells the index of that end.
 * It keeps no more than `most` bytes of the row, and so may move the front.
 */
int spw_batch_find_row_end(struct table_reader *reader, struct spw_csv_walk *walk, size_t most,
			   size_t *end);

/* Steps of spw_batch_read() */

/* Takes `size` bytes off the window, and shapes the `count` rows that were found in them. */
int spw_batch_finish(struct table_reader *reader, size_t size, size_t count,
		     enum spw_batch_kind kind);

/* Adds a row of JSON to the batch, or to the survey. */
int spw_batch_add_object(struct table_reader *reader, size_t *count, struct spw_slice line);

/* Puts the file and line of an offset before env->error, and returns `rc`. */
int spw_batch_blame(struct table_reader *reader, uint64_t offset, int rc);

/* Parses the columns that have types, and drops the rows that do not fit: vectors.c. */
int spw_batch_type(struct table_reader *reader, enum spw_batch_kind kind);

/* For a file that is one array: array.c */

int spw_array_read(struct table_reader *reader);

/* Opens the window at the first row that starts at `from` or later. */
int spw_array_seek(struct table_reader *reader, uint64_t from);

#endif
