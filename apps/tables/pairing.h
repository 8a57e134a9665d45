/* apps/tables/pairing.h - the plan of join: from the rows of two tables to rows of both. */
#ifndef SPILLWAY_TABLES_PAIRING_H
#define SPILLWAY_TABLES_PAIRING_H

#include "apps/tables/cells.h"

enum side { LEFT, RIGHT };

/* What a join writes. */
enum {
	KEEPS_LONE_LEFT = 1 << LEFT,
	KEEPS_LONE_RIGHT = 1 << RIGHT,
	KEEPS_PAIRS = 4,
	KEEPS_MATCHED_LEFT = 8, /* once each, and alone */
};

enum { NOT_WRITTEN = -1 };

/* A function's configuration: it holds no pointers, and its padding must be zeroed. */
struct pairing {
	struct key_shape key;
	uint8_t keeps;
	struct spw_dialect dialect;
	uint32_t widths[2]; /* the columns that each side gives the output */

	/* For each cell of the key, as the left table has it */
	struct name_pool key_labels;
	int32_t key_places[SPW_MOST_CELLS]; /* the output's column, or NOT_WRITTEN */
	/* How much of the label names that column. The rest is a path inside it. */
	uint16_t column_name_sizes[SPW_MOST_CELLS];
	bool has_nested_key;
};

/* The cells of each query are its side's key. The keys of the result are the rows to write. */
spw_dataset *pair_rows(spw_table *const tables[2], const struct spw_query queries[2],
		       const struct pairing *pairing);

#endif
