/* formats/table/query.h - turns a caller's query into the request that a reader is given. */
#ifndef SPW_FORMATS_TABLE_QUERY_H
#define SPW_FORMATS_TABLE_QUERY_H

#include "formats/table/layout.h"

/*
 * Makes the request, which is to be released even after a failure. `options` is a request that
 * holds only the table's options, and `table` has the table's dialect and columns.
 */
int spw_query_draft(struct spw_env *env, const struct spw_table_request *options,
		    const struct spw_layout *table, const struct spw_query *query,
		    struct spw_table_request *request);

#endif
