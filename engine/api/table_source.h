/*
 * engine/api/table_source.h - a table's place in the graph: one source, and an operator per query.
 *
 * The operator carries its query as bytes, and hands it to the task's reader. So one table
 * serves any number of queries.
 */
#ifndef SPW_ENGINE_API_TABLE_SOURCE_H
#define SPW_ENGINE_API_TABLE_SOURCE_H

#include "engine/graph/dataset.h"

#include <spillway/table.h>

/* The dataset owns `table`, and frees it in the end. After a failure it does not. */
spw_dataset *spw_table_source_new(spw_job *job, const char *const *paths, size_t count,
				  spw_table *table, void (*free_table)(void *table));

/* Lists the files. */
int spw_table_source_list(spw_dataset *source, const struct spw_input **input);

/* Calls `map` for the rows that a packed spw_table_request asks for. */
spw_dataset *spw_table_source_rows(spw_dataset *source, struct spw_slice request, spw_rows_fn *map,
				   const struct spw_closure *closure);

#endif
