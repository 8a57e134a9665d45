/* formats/table/layout.h - what the head of a file tells: its dialect, columns and first row. */
#ifndef SPW_FORMATS_TABLE_LAYOUT_H
#define SPW_FORMATS_TABLE_LAYOUT_H

#include "formats/table/csv.h"
#include "formats/table/request.h"

#define SPW_UNION_ADVICE "--union-by-name reads files whose columns differ"

/* All zero is empty. Its buffers are kept from file to file. */
struct spw_layout {
	bool empty; /* the file has no rows at all, and the rest means nothing */
	struct spw_dialect dialect;
	struct spw_csv_syntax syntax;
	uint64_t first_row;           /* the offset past the header */
	struct spw_name_list columns; /* none for JSON Lines */
	struct spw_buffer header;     /* as RFC 4180 has it; empty if the file has none */
	size_t title_lines;           /* that the search for the header passed over */

	/* What the first rows show: formats/table/habits.c */
	bool trailing_separators; /* rows end with a separator that the header lacks */
	bool seems_quoted;        /* cells are in quotes, though the dialect takes those for text */

	bool has_bad_line; /* spw_layout_survey_json() met a whole line that is no object */

	struct spw_buffer head; /* the first 64 KiB, or as many more as the header needs */
	bool head_is_all;
	uint64_t copy_id; /* for the head of a file that has yet to be decoded */
	struct spw_buffer scratch;
};

int spw_layout_read(struct spw_env *env, struct spw_layout *layout,
		    const struct spw_table_request *request, const struct spw_input *input,
		    const struct spw_input_file *file);

/* For JSON Lines: makes the columns the fields of the rows in the head. */
int spw_layout_survey_json(struct spw_env *env, struct spw_layout *layout);

/* For JSON Lines: whether one of those rows has a field at this path. */
int spw_layout_has_field(struct spw_env *env, struct spw_layout *layout, const char *path,
			 bool *found);

/* For separated text whose header is known: completes the syntax from the first rows. */
void spw_layout_learn_habits(struct spw_layout *layout);

/* Adds a column that a later file or row has. The header gains it too, if there is one. */
int spw_layout_add_column(struct spw_env *env, struct spw_layout *layout, const char *name);

void spw_layout_release(struct spw_env *env, struct spw_layout *layout);

/* The format that a file's extension names, as in "a.csv" or "a.csv.gz". */
enum spw_table_format spw_format_of_name(const char *name);

static inline struct spw_dialect spw_usual_dialect(enum spw_table_format format)
{
	return (struct spw_dialect){ format, format == SPW_TSV ? '\t' : ',', format == SPW_CSV };
}

static inline bool spw_same_dialect(struct spw_dialect a, struct spw_dialect b)
{
	if (a.format == SPW_JSON_LINES || b.format == SPW_JSON_LINES)
		return a.format == b.format;
	return a.separator == b.separator && a.quoted == b.quoted;
}

#endif
