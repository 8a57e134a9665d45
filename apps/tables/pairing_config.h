/* apps/tables/pairing_config.h - what a join's workers are told about its key and its output. */
#ifndef SPILLWAY_TABLES_PAIRING_CONFIG_H
#define SPILLWAY_TABLES_PAIRING_CONFIG_H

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
	bool right_is_json, quotes_commas; /* for the row_writer of a lone key */
	uint8_t right_text_form;
	struct spw_dialect dialect;
	uint32_t widths[2]; /* the columns that each side gives the output */

	/* For each cell of the key, as the left table has it */
	struct name_pool key_labels;
	int32_t key_places[SPW_MOST_CELLS]; /* the output's column, or NOT_WRITTEN */
	/* How much of the label names that column. The rest is a path inside it. */
	uint16_t column_name_sizes[SPW_MOST_CELLS];
	bool has_nested_key;
};

#endif
