/* formats/table/typing.h - the vectors of a text table's batch: see spw_batch_type(). */
#ifndef SPW_FORMATS_TABLE_TYPING_H
#define SPW_FORMATS_TABLE_TYPING_H

#include "formats/columns/parse.h"
#include "formats/table/request.h"
#include "spill/sink.h"

struct spw_typed_column {
	size_t written; /* its index among the written columns */
	bool is_declared;
	struct spw_builder builder;
};

/* All zero has no columns. */
struct spw_typing {
	struct spw_arena arena;
	struct spw_cell_parser parser;
	struct spw_typed_column *columns;
	struct spw_vector *vectors;
	size_t count;
	struct spw_buffer room; /* for one column's decoded cells */
	struct spw_batch batch;
	uint32_t selection[SPW_BATCH];
};

int spw_typing_init(struct spw_env *env, struct spw_typing *typing,
		    const struct spw_table_request *request);
void spw_typing_release(struct spw_env *env, struct spw_typing *typing);

#endif
