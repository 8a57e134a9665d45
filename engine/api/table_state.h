/* engine/api/table_state.h - an open table, as the files of the table API share it. */
#ifndef SPW_ENGINE_API_TABLE_STATE_H
#define SPW_ENGINE_API_TABLE_STATE_H

#include "engine/api/build.h"
#include "formats/columns/type.h"
#include "formats/table/survey.h"

/* Which of a table's columns are known. */
enum knowledge {
	KNOWS_HEAD, /* those in the head of the first file */
	KNOWS_ALL,
	KNOWS_SOME, /* a survey has stopped at the limit */
};

struct spw_table {
	spw_job *job;
	spw_dataset *source;
	const struct spw_input *input;
	struct spw_table_request options; /* a request that asks for nothing yet */
	struct spw_layout layout;         /* of the first file that is not empty */
	enum knowledge knowledge;
	struct spw_name_list folders; /* the columns that the files' paths can give */

	struct spw_arena arena;
	const struct spw_type *declared; /* of text: a struct of the declared columns, or NULL */
	const struct spw_type *stored;   /* of Parquet: a struct of all columns */
	const struct spw_type *first;    /* the same as its first file has it */
	struct spw_buffer properties;    /* and that file's: see spw_parquet_type_properties() */

	bool is_widened;
	struct spw_buffer inferred;     /* structs of the types that all rows were asked about */
	const struct spw_type *scanned; /* the types for the latest request for vectors */
	struct spw_buffer scanned_request;
};

static inline struct spw_env *env_of(const spw_table *table)
{
	return &table->job->env;
}

static inline bool is_parquet(const spw_table *table)
{
	return table->layout.dialect.format == SPW_PARQUET;
}

/* For a dataset or a type that could not be made. */
static inline int last_failure(const spw_table *table)
{
	return (int)env_of(table)->error.code;
}

/* table_head.c */

/*
 * Reads the head of the first file that has rows and is not ruled out by its folders. Tells its
 * name, and decides which of the named columns come from paths.
 */
int spw_table_read_head(spw_table *table, const struct spw_table_options *options,
			const char **file);

/* Adds those to the table's columns. */
int spw_table_show_path_columns(spw_table *table);
int spw_table_add_path_column(spw_table *table, const char *name);

/* Adds the columns of a Parquet file, given as the notation of a struct. */
int spw_table_unite(spw_table *table, const char *notation);

/* table_queries.c. A request is all zero, and is to be released even after a failure. */

/* For a query as spw_table_scan() takes it: asks for packed rows, or for vectors of the returned
 * types. */
int spw_table_draft_packed(spw_table *table, const struct spw_query *query,
			   struct spw_table_request *request);
const struct spw_type *spw_table_draft_vectors(spw_table *table, const struct spw_query *query,
					       struct spw_table_request *request);

/* Each is the value of a record. */
spw_dataset *spw_table_packed_rows(spw_table *table, const struct spw_table_request *request);

/* spw_table_type() for the written columns in turn, which may share a name. `*next` starts as 0. */
const struct spw_type *spw_table_written_type(const spw_table *table,
					      const struct spw_table_request *request, size_t index,
					      size_t *next);

#endif
