/* formats/typed/selection.h - a request at work on Parquet: from a file's rows to those that it
 * asks for. */
#ifndef SPW_FORMATS_TYPED_SELECTION_H
#define SPW_FORMATS_TYPED_SELECTION_H

#include "formats/table/reader.h"
#include "formats/typed/filter.h"
#include "formats/typed/rows.h"

#define SPW_VECTOR_ROWS 2048
/* A row's position has its number in these low bits, and the index of its file above them. */
#define SPW_ROW_BITS 40

struct spw_selection {
	struct spw_env *env;
	struct spw_table_request request;
	struct spw_complaints complaints;
	struct spw_filter filters[SPW_MOST_CELLS];
	struct spw_projection projection;
	struct spw_parquet_scan scan;
	uint64_t file_position; /* of the first row of the scan's file */

	/* The latest batch */
	uint64_t first_row;
	/* The row that is being complained of. The complaint's `where` points to this field. */
	uint64_t blamed;
	bool is_dropped[SPW_VECTOR_ROWS];
	uint32_t rows[SPW_VECTOR_ROWS];
	struct spw_vector *vectors; /* of the written columns */
	struct spw_batch batch;
	struct spw_row_maker maker;
	struct spw_buffer text;
};

/* `selection` is all zero but for `env` and `request`. */
int spw_selection_init(struct spw_selection *selection);
void spw_selection_release(struct spw_selection *selection);

/* Whether the statistics of the scan's row group leave any hope that a row meets the conditions. */
bool spw_selection_may_pass(const struct spw_selection *selection);

static inline size_t spw_selection_most_rows(const struct spw_selection *selection)
{
	return selection->request.flags.purpose == SPW_READ_VECTORS ? SPW_VECTOR_ROWS : SPW_BATCH;
}

/* Reads 1 to `most` rows from where the scan is, and makes the batch or the rows of them. */
int spw_selection_read(struct spw_selection *selection, size_t most);

#endif
