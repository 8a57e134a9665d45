/*
 * spillway/sql.h - SQL over tables in files. docs/sql.md describes the dialect.
 *
 * A query is a plan of the job, so it keeps to the job's memory, and resumes when it is run again.
 */
#ifndef SPILLWAY_SQL_H
#define SPILLWAY_SQL_H

#include <spillway/table.h>

/* The named tables, views and settings of some statements. Free it before its job. */
typedef struct spw_sql spw_sql;

struct spw_sql_options {
	/* How every table is read. The strings in it must last. It may have no conditions. */
	const struct spw_table_options *tables;
	/* Sees each table that a statement opens, as to declare types. May be NULL. */
	int (*prepare)(void *argument, spw_table *table);
	void *argument;
	void *reserved[8];
};

/* `options` may be NULL. NULL on failure. */
SPW_API spw_sql *spw_sql_new(spw_job *job, const struct spw_sql_options *options);
/* Accepts NULL. */
SPW_API void spw_sql_free(spw_sql *sql);

/* Names a file, a folder or a pattern as a table. It is opened when a statement uses it. */
SPW_API int spw_sql_table(spw_sql *sql, const char *name, const char *path);

/*
 * `columns` is a struct. A cell is a value's text, and has no data if it is null. The first call of
 * a result has no cells.
 */
typedef int spw_sql_row_fn(void *argument, const struct spw_type *columns,
			   const struct spw_slice *cells);

enum spw_sql_output_flag {
	SPW_SQL_NO_HEADER = 1,
	SPW_SQL_OVERWRITES = 2, /* whatever the job's setting says */
};

/* Where the rows of a statement go. All zero is CSV on standard output. */
struct spw_sql_output {
	/* Its extension tells the format, unless it is a folder and there is a suffix. */
	const char *path;
	/* As in struct spw_table_output. */
	struct spw_names partition_by;
	uint32_t parts;
	const char *suffix;
	/* Unless NULL, this gets the rows instead, until it returns other than SPW_OK. */
	spw_sql_row_fn *on_row;
	void *argument;
	/* Unless NULL, this tells the format instead. */
	const struct spw_dialect *dialect;
	size_t flags; /* any of enum spw_sql_output_flag */
	void *reserved[6];
};

/* What spw_sql_run() returns besides SPW_OK, which is for a statement that has no rows to give. */
enum { SPW_SQL_END = SPW_DONE, SPW_SQL_ROWS };

/*
 * Runs the statement at `*offset` in a script, and advances that. If no statement is left, it
 * returns SPW_SQL_END. `output` may be NULL.
 */
SPW_API int spw_sql_run(spw_sql *sql, const char *script, size_t *offset,
			const struct spw_sql_output *output);

/* After a failure: the line that is to blame and a caret below it, or NULL if no line is. */
SPW_API const char *spw_sql_error_line(const spw_sql *sql);

/* The number of statements in a text. `*is_open` tells whether the last lacks its semicolon. */
SPW_API size_t spw_sql_count(const char *text, bool *is_open);

/* Later versions may add members at the end. */
struct spw_sql_function {
	const char *family;
	const char *names;     /* with spaces between them */
	const char *signature; /* such as "string text, int length? -> string" */
	const char *summary;
};

typedef void spw_sql_function_fn(void *argument, const struct spw_sql_function *function);

/* Shows each function, family by family. */
SPW_API void spw_sql_functions(spw_sql_function_fn *show, void *argument);

#endif
