/*
 * engine/api/table_source.h - a table's place in the graph: one source, and an operator per query.
 *
 * The operator carries its query as bytes, and hands it to the task's reader. So one table
 * serves any number of queries.
 */
#ifndef SPW_ENGINE_API_TABLE_SOURCE_H
#define SPW_ENGINE_API_TABLE_SOURCE_H

#include "engine/graph/dataset.h"
#include "formats/table/request.h"

/* The dataset owns `table`, and frees it in the end. After a failure it does not. */
spw_dataset *spw_table_source_new(spw_job *job, const char *const *paths, size_t count,
				  uint8_t format, spw_table *table,
				  void (*free_table)(void *table));

/* Lists the files. */
int spw_table_source_list(spw_dataset *source, const struct spw_input **input);

/* Calls `map` for the rows or the batches that the request asks for. */
spw_dataset *spw_table_source_read(spw_dataset *source, const struct spw_table_request *request,
				   spw_code *map, const struct spw_closure *closure);

/* The same for any operator whose `begin` calls spw_table_source_ask(). `source` may be a split of
 * it. */
spw_dataset *spw_table_source_apply(spw_dataset *source, const struct spw_operator *operation,
				    const struct spw_table_request *request, spw_code *code,
				    const struct spw_closure *closure);
int spw_table_source_ask(spw_call *call);

#endif
