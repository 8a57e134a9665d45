/* formats/typed/rows.h - vectors as the rows that spw_table_map() gives. */
#ifndef SPW_FORMATS_TYPED_ROWS_H
#define SPW_FORMATS_TYPED_ROWS_H

#include "formats/typed/line.h"
#include "formats/typed/projection.h"
#include "spill/sink.h"

/* All zero but for the first three is ready. */
struct spw_row_maker {
	struct spw_env *env;
	const struct spw_table_request *request;
	const struct spw_projection *projection;

	struct spw_row rows[SPW_BATCH];
	size_t count;
	struct spw_buffer cells;
	struct spw_buffer text; /* each row's cells and then its text, end to end */
	struct spw_line line;
};

int spw_row_maker_begin(struct spw_row_maker *maker);

/* Adds a row of the projection's vectors. After SPW_EDATA the maker is as it was. */
int spw_row_maker_add(struct spw_row_maker *maker, size_t row, uint64_t position);

/* The text may move while it grows, so only this points the rows at it. */
void spw_row_maker_end(struct spw_row_maker *maker);

/* The row whose `cells` these are, or NULL. */
const struct spw_row *spw_row_maker_find(const struct spw_row_maker *maker, const void *cells);

void spw_row_maker_release(struct spw_row_maker *maker);

#endif
