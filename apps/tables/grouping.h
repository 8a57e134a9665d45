/* apps/tables/grouping.h - the plan of groupby: from rows to a row for each key. */
#ifndef SPILLWAY_TABLES_GROUPING_H
#define SPILLWAY_TABLES_GROUPING_H

#include "apps/tables/cells.h"

/* A function's configuration: it holds no pointers, and its padding must be zeroed. */
struct grouping {
	struct key_shape key;
	uint8_t aggregate_count;
	uint8_t kinds[SPW_MOST_CELLS];  /* of enum aggregate */
	bool reads_json, quotes_commas; /* for the row_writer, as is the next */
	uint8_t text_form;
	bool reads_decimal_comma, writes_decimal_comma;
	bool numbers_are_plain; /* they need no quotes; set by group_rows() */
	struct spw_dialect dialect;
	struct name_pool labels;  /* the output's columns */
	struct name_pool columns; /* those that the aggregates read */
};

/*
 * The query's cells are the keys, and then one for each aggregate that has a column.
 * The keys of the result are the rows to write.
 */
spw_dataset *group_rows(spw_table *table, const struct spw_query *query, struct grouping *grouping);

#endif
