/* apps/sort/columns.h - an order of a table's rows, by named columns. */
#ifndef SPILLWAY_SORT_COLUMNS_H
#define SPILLWAY_SORT_COLUMNS_H

#include "apps/cli/tables.h"

struct column_order {
	struct name_list names;
	uint32_t flags[SPW_MOST_CELLS]; /* of enum key_flag */
};

/* Adds COL[:n][r],... to a column_order. */
option_parser parse_columns;

/* Applies `flags` to the columns without letters of their own. Returns what is wrong, or NULL. */
const char *column_order_settle(struct column_order *order, uint32_t flags);

/* Reads the operands as a table. Each row is a value, under a key that compares as it should. */
spw_dataset *column_order_read(struct invocation *invocation, const struct column_order *order);

#endif
