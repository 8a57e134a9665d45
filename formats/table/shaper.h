/*
 * formats/table/shaper.h - from cells as a file has them to the rows that a query asks for.
 *
 * The reader cuts out of each row only the fields that the shaper names in `picks`: the
 * query's cells, those of its conditions, and what the text is made from. They are then
 * decoded in place. With no quotes, nulls or conditions that leaves nothing to do.
 */
#ifndef SPW_FORMATS_TABLE_SHAPER_H
#define SPW_FORMATS_TABLE_SHAPER_H

#include "formats/table/layout.h"

/* Where bad rows go: spw_reject() and spw_reject_number(), and their call. */
struct spw_complaints {
	spw_call *call;
	int (*reject)(spw_call *call, const void *where, const char *format, ...) SPW_PRINTF(3, 4);
	int (*reject_number)(spw_call *call, const void *where, const char *column,
			     struct spw_slice cell);
};

/* How the text of a file's rows is made. */
enum spw_text_method {
	SPW_TEXT_NONE,
	SPW_TEXT_LINE,    /* it is the row as it stands */
	SPW_TEXT_SPAN,    /* it runs from one picked field to another */
	SPW_TEXT_FIELDS,  /* from a picked field for each column */
	SPW_TEXT_MEMBERS, /* from all members of an object, some of them renamed */
};

struct spw_shaper {
	struct spw_env *env;
	struct spw_complaints complaints;
	struct spw_table_request request;
	size_t cell_count, condition_count;
	struct spw_decimal bounds[SPW_MOST_CELLS]; /* of the conditions that are numeric */
	bool numeric[SPW_MOST_CELLS];

	/* For the current file */
	const struct spw_layout *layout;
	enum spw_text_method method;
	struct spw_buffer picks; /* uint32_t: each one's column. Unused for JSON Lines. */
	size_t pick_count;
	size_t stride;    /* of a row in `fields`; never 0 */
	size_t most_rows; /* in a batch */

	/* The batch. The reader fills the lines and the fields. */
	struct spw_slice lines[SPW_BATCH];
	struct spw_slice *fields;
	struct spw_row rows[SPW_BATCH];
	size_t row_count;

	struct spw_buffer field_room;
	struct spw_buffer arena; /* for what is decoded or written */
	struct spw_buffer scratch;
};

/* `shaper` is all zero. */
int spw_shaper_init(struct spw_shaper *shaper, struct spw_env *env, const void *packed_request,
		    struct spw_complaints complaints);
void spw_shaper_release(struct spw_shaper *shaper);

/* Finds the query's columns in a file. The layout must last until the next call. */
int spw_shaper_bind(struct spw_shaper *shaper, const struct spw_layout *layout, const char *file);

/* Makes a line of JSON the batch's row `index`, or rejects it and returns SPW_DONE. */
int spw_shaper_pick_json(struct spw_shaper *shaper, size_t index, struct spw_slice line);

/*
 * Makes `rows` of the first `count` lines. `origin` plus a line's address is its position.
 * `encoded` is false if no field is quoted.
 */
int spw_shaper_run(struct spw_shaper *shaper, size_t count, uint64_t origin, bool encoded);

/* Private to the shaper: formats/table/row_text.c */

/* The most bytes that writing this row's text takes from the arena. */
size_t spw_row_text_bound(const struct spw_shaper *shaper, struct spw_slice line,
			  const struct spw_slice *fields);

/* For the methods that write. SPW_DONE if the row was rejected. */
int spw_row_text_write(struct spw_shaper *shaper, struct spw_slice line,
		       const struct spw_slice *fields, char **room, struct spw_slice *text);

/* Replaces a field by the cell that it stands for, which may be written at `*room`. */
int spw_field_decode(const struct spw_shaper *shaper, struct spw_slice *field, char **room);

#endif
