/* formats/table/layout.h - what the head of a file tells: its dialect, columns and first row. */
#ifndef SPW_FORMATS_TABLE_LAYOUT_H
#define SPW_FORMATS_TABLE_LAYOUT_H

#include "formats/table/csv.h"
#include "formats/table/request.h"

#define SPW_UNION_ADVICE "--union-by-name reads files whose columns differ"
#define SPW_FIRST_HEAD (64 * SPW_KIB)

/* All zero is empty. Its buffers are kept from file to file. */
struct spw_layout {
	bool empty; /* the file has no rows at all, and the rest means nothing */
	struct spw_dialect dialect;
	struct spw_csv_syntax syntax;
	bool is_array;      /* its rows are the items of one array of JSON, and not lines */
	uint64_t first_row; /* the offset past the header */
	struct spw_name_list columns; /* none for JSON Lines */
	struct spw_buffer header;     /* as RFC 4180 has it; empty if the file has none */
	size_t title_lines;           /* that the search for the header passed over */

	/* What the first rows show: formats/table/habits.c */
	bool trailing_separators; /* rows end with a separator that the header lacks */
	bool seems_quoted;        /* cells are in quotes, though the dialect takes those for text */
	bool seems_spaced;        /* a space follows each separator, and so starts cells of text */

	bool has_bad_line; /* spw_survey_head() met a whole line that is no object */

	struct spw_buffer head; /* the first 64 KiB, or as many more as the header needs */
	bool head_is_all;
	struct spw_buffer scratch;
};

int spw_layout_read(struct spw_env *env, struct spw_layout *layout,
		    const struct spw_table_request *request, const struct spw_input *input,
		    const struct spw_input_file *file);

/* Adds a column that a later file or row has. The header gains it too, if there is one. */
int spw_layout_add_column(struct spw_env *env, struct spw_layout *layout, const char *name);

void spw_layout_release(struct spw_env *env, struct spw_layout *layout);

/* The format that a file's extension names, as in "a.csv" or "a.csv.gz". */
enum spw_table_format spw_format_of_name(const char *name);

static inline struct spw_dialect spw_usual_dialect(enum spw_table_format format)
{
	if (format == SPW_PARQUET)
		return (struct spw_dialect){ .format = SPW_PARQUET };
	return (struct spw_dialect){ format, format == SPW_TSV ? '\t' : ',', format == SPW_CSV };
}

static inline bool spw_same_dialect(struct spw_dialect a, struct spw_dialect b)
{
	if (a.format == SPW_JSON_LINES || b.format == SPW_JSON_LINES)
		return a.format == b.format;
	return a.separator == b.separator && a.quoted == b.quoted;
}

/* The steps of spw_layout_read() */

/* Returns the line of the head at `*offset`, which it advances to the next. */
struct spw_slice spw_layout_take_line(const struct spw_layout *layout, size_t *offset);

/* Where to look for a header. */
struct spw_header_place {
	const char *file;
	enum spw_table_format format; /* as given, or by the file's name; perhaps SPW_ANY_FORMAT */
	size_t top;                   /* the offset in the head of the first line to try */
	bool has_other_files;
};

/* Sets the dialect, header, columns and first row. SPW_DONE if the head is too short to tell. */
int spw_layout_find_header(struct spw_env *env, struct spw_layout *layout,
			   const struct spw_table_request *request,
			   const struct spw_header_place *place);

/* Completes the syntax from the rows below the header. */
void spw_layout_learn_habits(struct spw_layout *layout);

#endif
