/*
 * formats/table/shaper.h - from cells as a file has them to the rows that a query asks for.
 *
 * The reader cuts out of each row only the fields that the shaper names in `picks`: the
 * query's cells, those of its conditions, and what the text is made from. They are then
 * decoded in place. With no quotes, nulls or conditions that leaves nothing to do.
 */
#ifndef SPW_FORMATS_TABLE_SHAPER_H
#define SPW_FORMATS_TABLE_SHAPER_H

#include "formats/json/paths.h"
#include "formats/json/picker.h"
#include "formats/table/condition.h"
#include "formats/table/layout.h"
#include "formats/table/typing.h"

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

/* A pick whose column the file lacks. Its field is empty, or comes from the file's path. */
struct spw_constant {
	size_t pick;
	size_t start, size; /* in `constant_text` */
};

struct spw_shaper {
	struct spw_env *env;
	struct spw_complaints complaints;
	struct spw_table_request request;
	size_t cell_count, condition_count;
	struct spw_test tests[SPW_MOST_CELLS];
	struct spw_typing typing;

	/* For the current file */
	const struct spw_layout *layout;
	enum spw_text_method method;
	bool quotes_commas;      /* in the text, though they are not its separator */
	struct spw_buffer picks; /* uint32_t: the column of each field. Unused for JSON Lines. */
	size_t pick_count;
	struct spw_buffer constant_text;
	struct spw_buffer path_members; /* what SPW_TEXT_MEMBERS adds to each object */
	struct spw_buffer constants;    /* of struct spw_constant */
	bool has_paths;
	struct spw_json_paths paths;   /* the picks of JSON Lines, the same for every file */
	struct spw_json_picker picker; /* which finds those faster in ordinary lines */
	size_t stride;                 /* of a row in `fields`; never 0 */
	size_t most_rows;              /* in a batch */

	/* The batch. The reader fills the lines and the fields. */
	struct spw_slice lines[SPW_BATCH];
	struct spw_slice *fields;
	struct spw_row rows[SPW_BATCH];
	size_t row_count;

	struct spw_buffer field_room;
	struct spw_buffer arena;  /* for what is decoded or written */
	struct spw_buffer marked; /* for rows that gain SPW_EMPTY_ROW_MARK */
	struct spw_buffer scratch;
	size_t escaped_cells; /* not yet counted */
};

/* `shaper` is all zero. */
int spw_shaper_init(struct spw_shaper *shaper, struct spw_env *env, const void *packed_request,
		    struct spw_complaints complaints);
void spw_shaper_release(struct spw_shaper *shaper);

/* Complaints that pass over every bad row. */
struct spw_complaints spw_no_complaints(void);

/* Adds to one of the job's counters, unless the query is tentative. */
int spw_shaper_count(const struct spw_shaper *shaper, const char *counter, size_t amount);

/* Finds the query's columns in a file. The layout must last until the next call. */
int spw_shaper_bind(struct spw_shaper *shaper, const struct spw_layout *layout, const char *file);

/* Makes a line of JSON the batch's row `*count` and counts it, or else rejects the line. */
int spw_shaper_pick_json(struct spw_shaper *shaper, size_t *count, struct spw_slice line);

/* What the reader knows of a batch's lines. Each step costs more to shape than the one before. */
enum spw_batch_kind {
	SPW_BATCH_PLAIN,   /* no field is quoted */
	SPW_BATCH_QUOTED,  /* fields may need decoding */
	SPW_BATCH_UNUSUAL, /* and lines may be bare separators */
};

/* Makes `rows` of the first `count` lines. `origin` plus a line's address is its position. */
int spw_shaper_run(struct spw_shaper *shaper, size_t count, uint64_t origin,
		   enum spw_batch_kind kind);

static inline bool spw_shaper_reads_json(const struct spw_shaper *shaper)
{
	return shaper->layout->dialect.format == SPW_JSON_LINES;
}

/* Private to the shaper: formats/table/row_text.c */

/* Adds to `*size` the most bytes that writing this row's text takes from the arena. */
int spw_row_text_bound(struct spw_shaper *shaper, struct spw_slice line,
		       const struct spw_slice *fields, size_t *size);

/*
 * For the methods that write: replaces `*text`, the line, by the row written at `*room`.
 * Rejects a row that the dialect cannot hold, and clears `*kept`.
 */
int spw_row_text_write(struct spw_shaper *shaper, const struct spw_slice *fields, char **room,
		       struct spw_slice *text, bool *kept);

/* Puts SPW_EMPTY_ROW_MARK before the text of the batch's rows that need it. */
int spw_row_text_mark(struct spw_shaper *shaper);

static inline struct spw_names spw_shaper_list(const struct spw_shaper *shaper,
					       enum spw_request_list which)
{
	return spw_request_list(&shaper->request, which);
}

/* The cell that a field stands for, which may be written at `*room`. */
static inline struct spw_slice spw_field_decode(const struct spw_shaper *shaper,
						struct spw_slice field, char **room)
{
	int first = field.size > 0 ? *(const char *)field.data : '\0';

	if (!spw_shaper_reads_json(shaper))
		return first == '"' && shaper->layout->syntax.quoted ? spw_csv_unquote(field, room)
								     : field;
	if (first == '"')
		return spw_json_unquote_padded(field, room);
	return first == 'n' ? spw_bytes(field.data, 0) : field;
}

/* The same as a cell that is to get a type. */
static inline struct spw_cell spw_field_cell(const struct spw_shaper *shaper,
					     struct spw_slice field, char **room)
{
	const struct spw_name_list *nulls = &shaper->request.lists[SPW_LIST_NULLS];
	struct spw_cell cell;

	if (spw_shaper_reads_json(shaper)) {
		cell = spw_cell_of_json(field, room);
	} else {
		cell.text = spw_field_decode(shaper, field, room);
		cell.form =
			shaper->request.flags.decimal_comma ? SPW_CELL_COMMA_TEXT : SPW_CELL_TEXT;
		cell.form = cell.text.size > 0 ? cell.form : SPW_CELL_NULL;
	}
	if (spw_name_list_count(nulls) > 0 && spw_name_list_index(nulls, cell.text) >= 0)
		cell.form = SPW_CELL_NULL;
	return cell;
}

#endif
