/* formats/table/row_text.c - a row written anew, with other columns or in another dialect. */
#include "formats/table/json.h"
#include "formats/table/shaper.h"

static bool writes_json(const struct spw_shaper *shaper)
{
	return shaper->request.flags.output.format == SPW_JSON_LINES;
}

/* Where rows end with CR alone, a cell may hold a bare LF, which would end the row written. */
static bool has_bare_lf(struct spw_csv_syntax syntax, struct spw_slice field)
{
	return syntax.newline != '\n' && memchr(field.data, '\n', field.size) != NULL &&
	       !(syntax.quoted && *(const char *)field.data == '"');
}

static bool stays_as_written(const struct spw_shaper *shaper, struct spw_slice field)
{
	return spw_same_dialect(shaper->layout->dialect, shaper->request.flags.output) &&
	       (writes_json(shaper) || !has_bare_lf(shaper->layout->syntax, field));
}

static const struct spw_slice *written_fields(const struct spw_shaper *shaper,
					      const struct spw_slice *fields)
{
	return fields + shaper->cell_count + shaper->condition_count;
}

size_t spw_row_text_bound(const struct spw_shaper *shaper, struct spw_slice line,
			  const struct spw_slice *fields)
{
	const struct spw_table_request *request = &shaper->request;
	struct spw_dialect output = request->flags.output;
	size_t count = spw_request_list(request, SPW_LIST_WRITTEN).count;
	size_t size = sizeof("{}") + count * sizeof("\"\":null,");

	if (shaper->method == SPW_TEXT_MEMBERS)
		return line.size +
		       spw_cell_bound(output, request->lists[SPW_LIST_NEW_NAMES].text.size);
	if (writes_json(shaper))
		size += spw_cell_bound(output, request->lists[SPW_LIST_LABELS].text.size);
	fields = written_fields(shaper, fields);
	for (size_t i = 0; i < count; i++)
		size += stays_as_written(shaper, fields[i])
				? fields[i].size
				: spw_cell_bound(output, fields[i].size);
	return size;
}

/* These return SPW_DONE for text that the dialect cannot hold. */

static int put_label(const struct spw_shaper *shaper, char **out, const char *label)
{
	if (!spw_cell_put(out, shaper->request.flags.output, spw_string(label)))
		return SPW_DONE;
	*(*out)++ = ':';
	return SPW_OK;
}

static int put_field(struct spw_shaper *shaper, char **out, struct spw_slice field)
{
	char *room;
	int rc;

	if (stays_as_written(shaper, field)) {
		if (field.size == 0 && writes_json(shaper))
			field = spw_string("null");
		*out = mempcpy(*out, field.data, field.size);
		return SPW_OK;
	}
	rc = spw_buffer_reserve(shaper->env, &shaper->scratch, field.size);
	room = (char *)shaper->scratch.data;
	if (rc == SPW_OK)
		rc = spw_field_decode(shaper, &field, &room);
	if (rc < 0)
		return rc;
	return spw_cell_put(out, shaper->request.flags.output, field) ? SPW_OK : SPW_DONE;
}

static int put_fields(struct spw_shaper *shaper, char **out, const struct spw_slice *fields)
{
	struct spw_names labels = spw_request_list(&shaper->request, SPW_LIST_LABELS);
	int rc = SPW_OK;

	for (size_t i = 0; i < labels.count && rc == SPW_OK; i++) {
		if (i > 0)
			*(*out)++ = shaper->request.flags.output.separator;
		if (writes_json(shaper))
			rc = put_label(shaper, out, labels.items[i]);
		if (rc == SPW_OK)
			rc = put_field(shaper, out, fields[i]);
	}
	return rc;
}

static int put_members(struct spw_shaper *shaper, char **out, struct spw_slice object)
{
	struct spw_names old_names = spw_request_list(&shaper->request, SPW_LIST_OLD_NAMES);
	struct spw_names new_names = spw_request_list(&shaper->request, SPW_LIST_NEW_NAMES);
	struct spw_json_member member;
	const char *start = *out;
	int rc;

	while ((rc = spw_json_take_member(shaper->env, &object, &shaper->scratch, &member)) ==
	       SPW_OK) {
		int rename = spw_names_index(old_names, member.name);

		if (rename >= 0 && new_names.items[rename][0] == '\0')
			continue;
		if (*out > start)
			*(*out)++ = ',';
		if (rename < 0) {
			*out = mempcpy(*out, member.written_name.data, member.written_name.size);
			*(*out)++ = ':';
		} else if (put_label(shaper, out, new_names.items[rename]) != SPW_OK) {
			return SPW_DONE;
		}
		*out = mempcpy(*out, member.value.data, member.value.size);
	}
	return rc < 0 ? rc : SPW_OK;
}

int spw_row_text_write(struct spw_shaper *shaper, struct spw_slice line,
		       const struct spw_slice *fields, char **room, struct spw_slice *text)
{
	char *start = *room;
	int rc;

	if (writes_json(shaper))
		*(*room)++ = '{';
	rc = shaper->method == SPW_TEXT_MEMBERS
		     ? put_members(shaper, room, line)
		     : put_fields(shaper, room, written_fields(shaper, fields));
	if (writes_json(shaper))
		*(*room)++ = '}';
	*text = spw_bytes(start, (size_t)(*room - start));
	if (rc != SPW_DONE)
		return rc;
	rc = shaper->complaints.reject(shaper->complaints.call, fields,
				       "JSON can hold only UTF-8; name the input's --encoding");
	return rc < 0 ? rc : SPW_DONE;
}
