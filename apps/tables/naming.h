/*
 * apps/tables/naming.h - the names of a join's columns.
 *
 * A left column keeps its name. A right column whose name the left has too gains "_right", as
 * often as it takes to make the name unique. The right table's reader is told so by a list of
 * renames. --where and --select use the output's names, which must be traced back to a table.
 */
#ifndef SPILLWAY_TABLES_NAMING_H
#define SPILLWAY_TABLES_NAMING_H

#include "apps/tables/rivals.h"

struct naming {
	spw_job *job;
	spw_table *tables[2];
	struct spw_names right_key;
	int right_key_places[SPW_MOST_CELLS]; /* as spw_table_find() gives them */
	/* Each table's columns, sorted. Where those are too many to list, only its rivals. */
	struct spw_names sorted[2];
	struct rivals rivals[2];
	/* For the right table, sorted by `from`. Every `to` is allocated, or NULL. */
	struct spw_rename *renames;
	size_t rename_count;
	/* The names that naming_resolve() has made. */
	char *made_names[3 * MOST_NAMES + SPW_MOST_CELLS];
	size_t made_name_count;
};

void naming_init(struct naming *naming, spw_job *job, spw_table *const tables[2],
		 struct spw_names right_key);

/* Finds the side of one of the output's columns, and makes `*name` that side's name for it. */
int naming_resolve(struct naming *naming, const char **name, enum side *side);

/* Exactly one of the next two functions makes the renames. No survey may follow it. */

/* For a join of all columns: surveys, leaves out the right's key, and renames what the left has
 * too. */
int naming_rename_clashes(struct naming *naming, struct spw_dialect output);

/* For --select: lists each side's columns under their own names, in `selections`. */
int naming_select(struct naming *naming, struct spw_names labels, struct name_list selections[2]);

/* The output's name for a right column, or NULL if it is left out. */
const char *naming_right_label(const struct naming *naming, const char *column);

void naming_release(struct naming *naming);

#endif
