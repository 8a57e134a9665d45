/* engine/query/stages/session.h - what the statements and the trees of one spw_sql share. */
#ifndef SPW_ENGINE_QUERY_STAGES_SESSION_H
#define SPW_ENGINE_QUERY_STAGES_SESSION_H

#include "engine/query/stages/output.h"

#define SQL_LINE_SHOWN 160

struct spw_sql {
	spw_job *job;
	struct sql_context context; /* of what outlasts a statement */
	struct spw_sql_options options;
	struct spw_table_options reading;
	struct sql_catalog catalog;
	struct sql_list paths; /* for each of its table names */
	uint32_t plan_numbers;
	char error_line[2 * SQL_LINE_SHOWN + 32];
};

/* The path that a table or a path in FROM stands for, or NULL. */
const char *sql_session_path(const spw_sql *sql, const struct sql_relation *table);
spw_table *sql_session_open(spw_sql *sql, struct sql_context *context, const char *path);

/* The caller releases the datasets that it comes to hold. */
struct sql_compiler sql_session_compiler(spw_sql *sql, struct sql_context *context);

#endif
