/* apps/tables/grouping.h - from the rows of a table to a written row for each key. */
#ifndef SPILLWAY_TABLES_GROUPING_H
#define SPILLWAY_TABLES_GROUPING_H

#include "apps/tables/cells.h"

/* A function's configuration: it holds no pointers, and its padding must be zeroed. */
struct grouping {
	uint8_t key_count, aggregate_count;
	uint8_t kinds[SPW_MOST_CELLS];  /* of enum spw_aggregate_kind */
	bool reads_json, quotes_commas; /* for the row_writer, as is the next */
	uint8_t text_form;
	bool writes_decimal_comma;
	bool numbers_are_plain; /* they need no quotes; set by group_rows() */
	struct spw_dialect dialect;
	struct name_pool labels; /* the output's columns */
};

static inline bool keeps_text(enum spw_aggregate_kind kind)
{
	return kind >= SPW_FIRST && kind <= SPW_MAX_TEXT;
}

/*
 * The query's cells are the keys, and then one for each aggregate that has a column.
 * The keys of the result are the rows to write.
 */
spw_dataset *group_rows(spw_table *table, struct spw_query query, struct grouping *grouping);

#endif
