/*
 * apps/tables/extremes.h - whether min and max compare a column as numbers or as text.
 *
 * All groups must compare alike, so the choice is made before they are read, from the column's
 * first cells. Text further down a column of numbers is then an error, never a silent change.
 */
#ifndef SPILLWAY_TABLES_EXTREMES_H
#define SPILLWAY_TABLES_EXTREMES_H

#include "apps/cli/tables.h"

/* An action, which reads the table up to the column's thousandth cell that is not empty. */
int column_holds_text(const struct invocation *invocation, spw_table *table, const char *column,
		      bool *holds_text);

#endif
