#include "formats/table/survey.h"

#include "formats/json/array.h"
#include "formats/json/paths.h"

/* The picker is made again for every new name, so it knows only the first so many. */
#define MOST_PICKED 256

static bool has_stopped(const struct spw_survey *survey, const struct spw_table_request *request)
{
	return request->flags.purpose != SPW_STREAM_FIELDS && spw_survey_is_full(&survey->names);
}

static int note(struct spw_env *env, struct spw_survey *survey,
		const struct spw_table_request *request, struct spw_slice name)
{
	if (has_stopped(survey, request))
		return SPW_OK;
	if (spw_survey_is_full(&survey->names) && survey->reported == survey->names.text.size) {
		spw_name_list_clear(&survey->names);
		survey->reported = 0;
	}
	return spw_name_list_include(env, &survey->names, name);
}

static int note_members(struct spw_env *env, struct spw_survey *survey,
			const struct spw_table_request *request, struct spw_slice line)
{
	struct spw_json_scanner scanner = spw_json_scan(line);
	struct spw_json_member member;
	bool is_valid = false;
	int rc = SPW_OK;

	while (rc == SPW_OK && spw_json_next(&scanner, &member)) {
		struct spw_slice name;

		rc = spw_json_name(env, &member, &survey->scratch, &name);
		if (rc < 0 || spw_name_list_index(&survey->names, name) >= 0)
			continue;
		/* A new name is rare, so only then is the rest of the line checked in advance. */
		is_valid = is_valid || spw_json_is_object(line);
		if (!is_valid)
			break;
		rc = note(env, survey, request, name);
	}
	return rc;
}

static const char *sought_field(const struct spw_table_request *request)
{
	return spw_request_list(request, SPW_LIST_CELLS).items[0];
}

int spw_survey_line(struct spw_env *env, struct spw_survey *survey,
		    const struct spw_table_request *request, struct spw_slice line)
{
	struct spw_slice value;
	int rc;

	if (has_stopped(survey, request))
		return SPW_OK;
	if (request->flags.purpose != SPW_SEEK_ONE_FIELD)
		return note_members(env, survey, request, line);
	rc = spw_json_find(env, line, sought_field(request), &survey->scratch, &value);
	if (rc < 0 || value.size == 0 || !spw_json_is_object(line))
		return rc;
	return note(env, survey, request, spw_string(sought_field(request)));
}

int spw_survey_header(struct spw_env *env, struct spw_survey *survey,
		      const struct spw_table_request *request, struct spw_names columns)
{
	int rc = SPW_OK;

	if (request->flags.purpose == SPW_SEEK_ONE_FIELD) {
		if (spw_names_find(columns, sought_field(request)) == SPW_NO_COLUMN)
			return SPW_OK;
		return note(env, survey, request, spw_string(sought_field(request)));
	}
	for (size_t i = 0; i < columns.count && rc == SPW_OK; i++)
		rc = note(env, survey, request, spw_string(columns.items[i]));
	return rc;
}

int spw_survey_update_picker(struct spw_env *env, struct spw_survey *survey,
			     const struct spw_table_request *request)
{
	struct spw_names names = spw_name_list_view(&survey->names);
	int rc;

	if (request->flags.purpose != SPW_LIST_ALL_FIELDS || names.count > MOST_PICKED ||
	    names.count == SPW_LENGTH(survey->values, struct spw_slice))
		return SPW_OK;
	spw_json_picker_release(env, &survey->picker);
	survey->picker = (struct spw_json_picker){ .wants_all = true };
	rc = spw_buffer_reserve(env, &survey->values, names.count * sizeof(struct spw_slice));
	if (rc < 0)
		return rc;
	survey->values.size = names.count * sizeof(struct spw_slice);
	return spw_json_picker_init(env, &survey->picker, names, 0);
}

struct spw_slice spw_survey_take_news(struct spw_survey *survey)
{
	const struct spw_buffer *text = &survey->names.text;
	size_t start = survey->reported;

	survey->reported = text->size;
	return start < text->size ? spw_bytes(text->data + start, text->size - start)
				  : spw_string("");
}

void spw_survey_release(struct spw_env *env, struct spw_survey *survey)
{
	spw_name_list_release(env, &survey->names);
	spw_buffer_release(env, &survey->scratch);
	spw_json_picker_release(env, &survey->picker);
	spw_buffer_release(env, &survey->values);
}

/* The head of a file */

static bool take_line(const struct spw_layout *layout, size_t *offset, struct spw_slice *line)
{
	struct spw_csv_walk walk = { .state = SPW_CSV_ROW_START };

	if (*offset >= layout->head.size)
		return false;
	line->data = layout->head.data + *offset;
	line->size = layout->head.size - *offset;
	if (layout->is_array)
		line->size =
			spw_json_item_end(&(struct spw_json_walk){ 0 }, line->data, line->size);
	else
		line->size = spw_csv_walk_row(&walk, layout->syntax, line->data, line->size);
	*offset += line->size + 1;
	return true;
}

int spw_survey_head(struct spw_env *env, struct spw_layout *layout)
{
	struct spw_json_member member;
	struct spw_slice line;
	int rc = SPW_OK;

	for (size_t offset = layout->first_row;
	     rc == SPW_OK && take_line(layout, &offset, &line);) {
		struct spw_json_scanner scanner = spw_json_scan(line);
		bool is_object = spw_json_is_object(line);

		if (!is_object && (offset <= layout->head.size || layout->head_is_all))
			layout->has_bad_line |= spw_json_trim(line).size > 0 &&
						!spw_csv_is_blank(line, layout->syntax) &&
						!spw_csv_is_comment(line, layout->syntax);
		while (is_object && rc == SPW_OK && spw_json_next(&scanner, &member)) {
			struct spw_slice name;

			rc = spw_json_name(env, &member, &layout->scratch, &name);
			if (rc == SPW_OK)
				rc = spw_name_list_include(env, &layout->columns, name);
		}
	}
	return rc;
}

int spw_survey_head_has(struct spw_env *env, struct spw_layout *layout, const char *path,
			bool *found)
{
	struct spw_slice line;
	struct spw_slice value;

	*found = false;
	for (size_t offset = layout->first_row; !*found && take_line(layout, &offset, &line);) {
		int rc = spw_json_find(env, line, path, &layout->scratch, &value);

		if (rc < 0)
			return rc;
		*found = value.size > 0 && spw_json_is_object(line);
	}
	return SPW_OK;
}
