/* engine/query/stages/output.h - running a query, and giving its rows to a file or to the caller.
 */
#ifndef SPW_ENGINE_QUERY_STAGES_OUTPUT_H
#define SPW_ENGINE_QUERY_STAGES_OUTPUT_H

#include "engine/query/bind/bind.h"
#include "engine/query/stages/compiler.h"

#include <spillway/sql.h>

struct sql_delivery {
	struct spw_sql_output output;
	bool is_plain;    /* the rows are lines of text, without a header or quotes */
	bool may_restart; /* a cell may yet change a type, so no row may leave before the last is
			     made */
};

void sql_deliver(struct sql_compiler *compiler, struct sql_query query,
		 const struct sql_delivery *delivery);

/* Its rows as keys. */
spw_dataset *sql_packed_rows(struct sql_compiler *compiler, struct sql_query query);

/* The same output as spillway/table.h has it, without columns. */
struct spw_table_output sql_table_output(const struct spw_sql_output *output);

#endif
