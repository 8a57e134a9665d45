/* formats/table/request.h - all that a reader is told about a table and a query, as plain bytes. */
#ifndef SPW_FORMATS_TABLE_REQUEST_H
#define SPW_FORMATS_TABLE_REQUEST_H

#include "formats/keys/names.h"

enum spw_request_list {
	SPW_LIST_REQUIRED,     /* the names by which a header is recognised */
	SPW_LIST_NULLS,        /* the cells that count as empty */
	SPW_LIST_COLUMNS,      /* all the columns of the table */
	SPW_LIST_CELLS,        /* the query's cells, and then the column of each condition */
	SPW_LIST_VALUES,       /* the value of each condition */
	SPW_LIST_WRITTEN,      /* the columns of a row's text */
	SPW_LIST_LABELS,       /* the name of each written column in that text */
	SPW_LIST_OLD_NAMES,    /* the columns to rename */
	SPW_LIST_NEW_NAMES,    /* the name that each gets, or "" to leave it out */
	SPW_LIST_FROM_PATH,    /* the columns that a file's path gives, unless the file has them */
	SPW_LIST_FOLDER_TESTS, /* conditions on those: see folders.h */
	SPW_LIST_TYPES,    /* of text: the type of each written column, or "" if it needs none */
	SPW_LIST_DECLARED, /* the columns whose types the user gave */
	SPW_LIST_SCHEMA,   /* of Parquet: one struct, with the table's type for each column */
	SPW_LIST_COUNT,
};

enum spw_request_purpose {
	SPW_READ_ROWS,
	SPW_READ_VECTORS, /* of the written columns */
	/* Surveys, as in survey.h */
	SPW_LIST_ALL_FIELDS, /* each once, up to the limit; of Parquet, each file's schema */
	SPW_SEEK_ONE_FIELD,  /* the first of SPW_LIST_CELLS */
	SPW_STREAM_FIELDS,   /* each at least once, with no limit */
};

/* Part of the work's identity, so it must have no padding. Most fields are as in table.h. */
struct spw_request_flags {
	uint16_t skip_lines;
	struct spw_dialect input, output;
	char escape, comment;
	bool no_header, decimal_comma, pad_rows, union_by_name, keep_empty_rows;
	bool partial, tentative, whole_characters;
	bool surveyed;    /* SPW_LIST_COLUMNS has every field of every row */
	bool all_columns; /* no --select: a column that the text would lose is an error */
	bool counts;      /* the reader adds what it passes over to the job's counters */
	bool reads_paths; /* SPW_LIST_FROM_PATH is not empty */
	bool only_hints;  /* no row is tested against the conditions */
	uint8_t purpose;  /* an enum spw_request_purpose */
	uint8_t accepted[SPW_MOST_CELLS];
	bool as_text[SPW_MOST_CELLS];
};

_Static_assert(offsetof(struct spw_request_flags, as_text) + SPW_MOST_CELLS ==
		       sizeof(struct spw_request_flags),
	       "the flags end with padding");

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
