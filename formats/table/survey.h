/*
 * formats/table/survey.h - which fields a range of a table has.
 *
 * JSON Lines declares no columns, so only reading it tells them. A reader that is asked for a
 * survey yields no rows of data. Its rows list the names that it meets. It remembers those, so as
 * to list each only once. With SPW_STREAM_FIELDS it forgets them whenever they become many.
 */
#ifndef SPW_FORMATS_TABLE_SURVEY_H
#define SPW_FORMATS_TABLE_SURVEY_H

#include "formats/json/picker.h"
#include "formats/table/layout.h"

/* A survey stops noting names once it has more than this many, or more bytes in them. */
#define SPW_COLUMN_LIMIT 32768
#define SPW_COLUMN_NAMES_LIMIT SPW_MIB

/* All zero is empty. */
struct spw_survey {
	struct spw_name_list names;
	size_t reported; /* bytes of the names' text */
	struct spw_buffer scratch;
	struct spw_json_picker picker; /* passes over the lines that have only known names */
	struct spw_buffer values;      /* which it finds, and nobody needs */
};

static inline bool spw_survey_is_full(const struct spw_name_list *names)
{
	return spw_name_list_count(names) > SPW_COLUMN_LIMIT ||
	       names->text.size > SPW_COLUMN_NAMES_LIMIT;
}

/* Whether the reader should end its batch, so that these names are taken. */
static inline bool spw_survey_has_much_news(const struct spw_survey *survey)
{
	return survey->names.text.size - survey->reported > SPW_FIRST_HEAD;
}

/* Notes what the request asks to know about a line of JSON, or about the header of a file. */
int spw_survey_line(struct spw_env *env, struct spw_survey *survey,
		    const struct spw_table_request *request, struct spw_slice line);
int spw_survey_header(struct spw_env *env, struct spw_survey *survey,
		      const struct spw_table_request *request, struct spw_names columns);

/* Between batches: tells the picker of the names that have been noted. */
int spw_survey_update_picker(struct spw_env *env, struct spw_survey *survey,
			     const struct spw_table_request *request);

/* The names noted since the last call, in their order, each ended by NUL. */
struct spw_slice spw_survey_take_news(struct spw_survey *survey);

void spw_survey_release(struct spw_env *env, struct spw_survey *survey);

/* These look only at the head of a file of JSON Lines, and so need no reader. */

/* Makes the layout's columns the fields of the rows in its head. */
int spw_survey_head(struct spw_env *env, struct spw_layout *layout);

/* Whether one of those rows has a field at this path. */
int spw_survey_head_has(struct spw_env *env, struct spw_layout *layout, const char *path,
			bool *found);

#endif
