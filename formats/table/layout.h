/* formats/table/layout.h - what the head of a file tells: its dialect, columns and first row. */
#ifndef SPW_FORMATS_TABLE_LAYOUT_H
#define SPW_FORMATS_TABLE_LAYOUT_H

#include "formats/table/csv.h"
#include "formats/table/request.h"

/* All zero is empty. Its buffers are kept from file to file. */
struct spw_layout {
	bool empty; /* the file has no rows at all, and the rest means nothing */
	struct spw_dialect dialect;
	struct spw_csv_syntax syntax;
	uint64_t first_row;           /* the offset past the header */
	struct spw_name_list columns; /* none for JSON Lines */
	struct spw_slice header;      /* in `head` */

	struct spw_buffer head;
	bool head_is_all;
	uint64_t copy_id; /* for the head of a file that has yet to be decoded */
	struct spw_buffer scratch;
};

int spw_layout_read(struct spw_env *env, struct spw_layout *layout,
		    const struct spw_table_request *request, const struct spw_input *input,
		    const struct spw_input_file *file);

/*
 * For JSON Lines: makes the columns the fields of the first rows. `*absent` is the first
 * required name that none of those has, or NULL. `*certain` tells whether they were all.
 */
int spw_layout_survey_json(struct spw_env *env, struct spw_layout *layout,
			   struct spw_names required, const char **absent, bool *certain);

void spw_layout_release(struct spw_env *env, struct spw_layout *layout);

/* By its extension, behind any that tells of compression. */
enum spw_table_format spw_format_of_name(const char *name);

static inline bool spw_same_dialect(struct spw_dialect a, struct spw_dialect b)
{
	if (a.format == SPW_JSON_LINES || b.format == SPW_JSON_LINES)
		return a.format == b.format;
	return a.separator == b.separator && a.quoted == b.quoted;
}

#endif
