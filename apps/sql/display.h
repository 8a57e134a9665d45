/* apps/sql/display.h - a result as an aligned table, for a terminal. */
#ifndef SPW_APPS_SQL_DISPLAY_H
#define SPW_APPS_SQL_DISPLAY_H

#include <signal.h>
#include <spillway.h>

/* The first rows wait, and set the widths for all. All zero but for the first two is ready. */
struct display {
	spw_job *job;
	const volatile sig_atomic_t *is_cancelled; /* may be NULL */
	size_t columns, rows;
	struct display_column *layout;
	char **cells; /* of the header, and of the rows that wait */
	size_t waiting;
	bool has_started;
};

spw_sql_row_fn display_row;

/* After a statement, whether or not it had rows or failed. */
void display_end(struct display *display, bool is_whole);

#endif
