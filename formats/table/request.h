/* formats/table/request.h - all that a reader is told about a table and a query, as plain bytes. */
#ifndef SPW_FORMATS_TABLE_REQUEST_H
#define SPW_FORMATS_TABLE_REQUEST_H

#include "formats/table/names.h"

enum spw_request_list {
	SPW_LIST_REQUIRED,
	SPW_LIST_NULLS,
	SPW_LIST_COLUMNS,   /* the table's */
	SPW_LIST_CELLS,     /* the query's, and then the column of each condition */
	SPW_LIST_VALUES,    /* of the conditions */
	SPW_LIST_WRITTEN,   /* the columns of a row's text, */
	SPW_LIST_LABELS,    /* and what they are called there */
	SPW_LIST_OLD_NAMES, /* the renames, for fields that are not among the columns */
	SPW_LIST_NEW_NAMES, /* empty for one that is left out */
	SPW_LIST_COUNT,
};

/* Only bytes, so that it has no padding. */
struct spw_request_flags {
	struct spw_dialect input, output;
	bool no_header;
	bool decimal_comma;
	bool all_columns; /* the text must lose none */
	uint8_t accepted[SPW_MOST_CELLS];
	bool as_text[SPW_MOST_CELLS];
};

/* All zero is empty. */
struct spw_table_request {
	struct spw_request_flags flags;
	struct spw_name_list lists[SPW_LIST_COUNT];
};

static inline struct spw_names spw_request_list(const struct spw_table_request *request,
						enum spw_request_list list)
{
	return spw_name_list_view(&request->lists[list]);
}

int spw_table_request_pack(struct spw_env *env, const struct spw_table_request *request,
			   struct spw_buffer *packed);
int spw_table_request_unpack(struct spw_env *env, struct spw_table_request *request,
			     const void *packed);
void spw_table_request_release(struct spw_env *env, struct spw_table_request *request);

#endif
