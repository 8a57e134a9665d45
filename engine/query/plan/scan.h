/* engine/query/plan/scan.h - the columns of a table, as a query comes to use them. */
#ifndef SPW_ENGINE_QUERY_PLAN_SCAN_H
#define SPW_ENGINE_QUERY_PLAN_SCAN_H

#include "engine/query/plan/plan.h"

/* A scan of the columns that the table is known to have. */
struct sql_plan *sql_plan_scan(struct sql_context *context, spw_table *table, const char *name);

/* Adds those that only a survey finds, as in JSON. */
void sql_scan_complete(struct sql_context *context, struct sql_scan *scan);

/* The column for a path such as user.id, or NULL if the table has none. This may survey. */
struct sql_expr *sql_scan_find(struct sql_context *context, struct sql_scan *scan,
			       const char *path);

/* If the expression is a field of a scanned struct, the column that reads only that. Else NULL. */
struct sql_expr *sql_scan_field(struct sql_context *context, const struct sql_expr *expr);
/* Whether a column is the file's path, which * leaves out. A file may have a _file of its own. */
bool sql_is_file_path(const struct sql_expr *column);

/* What reads these columns. Without any, it reads some column, so that there are rows. */
struct spw_query sql_scan_query(struct sql_context *context, const struct sql_scan *scan,
				struct sql_list columns);

#endif
