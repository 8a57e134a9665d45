/* formats/table/row_text.c - a row written anew, with other columns or in another dialect. */
#include "formats/table/shaper.h"

static bool writes_json(const struct spw_shaper *shaper)
{
	return shaper->request.flags.output.format == SPW_JSON_LINES;
}

static bool packs(const struct spw_shaper *shaper)
{
	return shaper->request.flags.output.format == SPW_PARQUET;
}

/* Where rows end with CR alone, a cell may hold a bare LF, which would end the row written. */
static bool has_bare_lf(struct spw_csv_syntax syntax, struct spw_slice field)
{
	return syntax.newline != '\n' && memchr(field.data, '\n', field.size) != NULL &&
	       !(syntax.quoted && *(const char *)field.data == '"');
}

static bool has_comma_to_quote(const struct spw_shaper *shaper, struct spw_slice text)
{
	return shaper->quotes_commas && text.size > 0 && memchr(text.data, ',', text.size) != NULL;
}

static bool stays_as_written(const struct spw_shaper *shaper, struct spw_slice field)
{
	if (has_comma_to_quote(shaper, field))
		return false;
	return spw_same_dialect(shaper->layout->dialect, shaper->request.flags.output) &&
	       (writes_json(shaper) || !has_bare_lf(shaper->layout->syntax, field));
}

static const struct spw_slice *written_fields(const struct spw_shaper *shaper,
					      const struct spw_slice *fields)
{
	return fields + shaper->cell_count + shaper->condition_count;
}

static size_t bound_fields(const struct spw_shaper *shaper, const struct spw_slice *fields)
{
	const struct spw_table_request *request = &shaper->request;
	struct spw_dialect output = request->flags.output;
	size_t count = spw_request_list(request, SPW_LIST_WRITTEN).count;
	size_t size = sizeof("{}") + count * sizeof("\"\":null,");

	if (writes_json(shaper))
		size += spw_cell_bound(output, request->lists[SPW_LIST_LABELS].text.size);
	for (size_t i = 0; i < count; i++)
		size += stays_as_written(shaper, fields[i])
				? fields[i].size
				: spw_cell_bound(output, fields[i].size);
	return size;
}

/* A row's text on its way into the arena. */
struct writer {
	struct spw_shaper *shaper;
	char *end;
	bool unfit; /* JSON was given text that is no UTF-8 */
};

static void put_cell(struct writer *writer, struct spw_slice cell)
{
	struct spw_dialect output = writer->shaper->request.flags.output;
	const char *start = writer->end;

	if (has_comma_to_quote(writer->shaper, cell))
		output.separator = ',';
	writer->unfit |= !spw_cell_put(&writer->end, output, cell);
	if (!output.quoted && output.format != SPW_JSON_LINES && writer->end > start + cell.size)
		writer->shaper->escaped_cells++;
}

static void put_label(struct writer *writer, const char *label)
{
	put_cell(writer, spw_string(label));
	*writer->end++ = ':';
}

static int put_field(struct writer *writer, struct spw_slice field)
{
	struct spw_shaper *shaper = writer->shaper;
	size_t decoded;
	char *room;
	int rc;

	if (stays_as_written(shaper, field)) {
		if (field.size == 0 && writes_json(shaper))
			field = spw_string("null");
		writer->end = mempcpy(writer->end, field.data, field.size);
		return SPW_OK;
	}
	rc = spw_buffer_reserve(shaper->env, &shaper->scratch, field.size);
	if (rc < 0)
		return rc;
	room = (char *)shaper->scratch.data;
	if (packs(shaper)) {
		struct spw_cell cell = spw_field_cell(shaper, field, &room);

		spw_cell_pack(&writer->end, cell.form, cell.text);
		return SPW_OK;
	}
	field = spw_field_decode(shaper, field, &room);
	decoded = (size_t)(room - (char *)shaper->scratch.data);
	if (decoded > 0 && spw_shaper_reads_json(shaper))
		spw_replace_surrogates((char *)shaper->scratch.data, decoded);
	put_cell(writer, field);
	return SPW_OK;
}

static int put_fields(struct writer *writer, const struct spw_slice *fields)
{
	const struct spw_shaper *shaper = writer->shaper;
	struct spw_names labels = spw_request_list(&shaper->request, SPW_LIST_LABELS);
	int rc = SPW_OK;

	for (size_t i = 0; i < labels.count && rc == SPW_OK; i++) {
		if (i > 0 && !packs(shaper))
			*writer->end++ = shaper->request.flags.output.separator;
		if (writes_json(shaper))
			put_label(writer, labels.items[i]);
		rc = put_field(writer, fields[i]);
	}
	return rc;
}

/* Gives the member's new name, which is empty to leave it out, or NULL if it keeps its own. */
static int find_new_name(struct spw_shaper *shaper, const struct spw_json_member *member,
			 const char **new_name)
{
	const struct spw_table_request *request = &shaper->request;
	struct spw_slice name;
	int rc = spw_json_name(shaper->env, member, &shaper->scratch, &name);
	int rename = rc < 0 ? SPW_NO_COLUMN
			    : spw_name_list_index(&request->lists[SPW_LIST_OLD_NAMES], name);

	*new_name =
		rename >= 0 ? spw_request_list(request, SPW_LIST_NEW_NAMES).items[rename] : NULL;
	return rc;
}

static int put_members(struct writer *writer, struct spw_slice object)
{
	struct spw_json_scanner scanner = spw_json_scan(object);
	struct spw_json_member member;
	struct spw_slice added = spw_buffer_slice(&writer->shaper->path_members);
	const char *start = writer->end;

	while (spw_json_next(&scanner, &member)) {
		const char *new_name;
		int rc = find_new_name(writer->shaper, &member, &new_name);

		if (rc < 0)
			return rc;
		if (new_name != NULL && *new_name == '\0')
			continue;
		if (writer->end > start)
			*writer->end++ = ',';
		if (new_name != NULL) {
			put_label(writer, new_name);
		} else {
			writer->end = mempcpy(writer->end, member.name.data, member.name.size);
			*writer->end++ = ':';
		}
		writer->end = mempcpy(writer->end, member.value.data, member.value.size);
	}
	if (added.size > 0) {
		spw_take_bytes(&added, writer->end == start);
		writer->end = mempcpy(writer->end, added.data, added.size);
	}
	return SPW_OK;
}

/* A name may occur any number of times in a line, so the bound takes a scan of its own. */
static int bound_members(struct spw_shaper *shaper, struct spw_slice object, size_t *size)
{
	struct spw_json_scanner scanner = spw_json_scan(object);
	struct spw_json_member member;
	int rc = SPW_OK;

	*size += object.size + shaper->path_members.size;
	while (rc == SPW_OK && spw_json_next(&scanner, &member)) {
		const char *new_name;

		rc = find_new_name(shaper, &member, &new_name);
		if (new_name != NULL)
			*size += spw_cell_bound(shaper->request.flags.output, strlen(new_name));
	}
	return rc;
}

int spw_row_text_bound(struct spw_shaper *shaper, struct spw_slice line,
		       const struct spw_slice *fields, size_t *size)
{
	if (shaper->method == SPW_TEXT_MEMBERS)
		return bound_members(shaper, line, size);
	*size += bound_fields(shaper, written_fields(shaper, fields));
	return SPW_OK;
}

int spw_row_text_write(struct spw_shaper *shaper, const struct spw_slice *fields, char **room,
		       struct spw_slice *text, bool *kept)
{
	struct writer writer = { .shaper = shaper, .end = *room };
	int rc;

	if (writes_json(shaper))
		*writer.end++ = '{';
	rc = shaper->method == SPW_TEXT_MEMBERS
		     ? put_members(&writer, *text)
		     : put_fields(&writer, written_fields(shaper, fields));
	if (writes_json(shaper))
		*writer.end++ = '}';
	*text = spw_bytes(*room, (size_t)(writer.end - *room));
	*room = writer.end;
	*kept = !writer.unfit;
	if (rc < 0 || *kept)
		return rc;
	return shaper->complaints.reject(shaper->complaints.call, fields,
					 "JSON can hold only UTF-8; name the input's --encoding");
}

int spw_row_text_mark(struct spw_shaper *shaper)
{
	struct spw_dialect output = shaper->request.flags.output;
	struct spw_row *end = shaper->rows + shaper->row_count;
	size_t size = 0;
	char *room;
	int rc;

	for (const struct spw_row *row = shaper->rows; row < end; row++) {
		if (spw_row_needs_mark(output, row->text))
			size += SPW_EMPTY_ROW_MARK_SIZE + row->text.size;
	}
	if (size == 0)
		return SPW_OK;
	rc = spw_buffer_reserve(shaper->env, &shaper->marked, size);
	room = (char *)shaper->marked.data;
	for (struct spw_row *row = shaper->rows; row < end && rc == SPW_OK; row++) {
		char *start = room;

		if (!spw_row_needs_mark(output, row->text))
			continue;
		room = mempcpy(room, SPW_EMPTY_ROW_MARK, SPW_EMPTY_ROW_MARK_SIZE);
		room = mempcpy(room, row->text.data, row->text.size);
		row->text = spw_bytes(start, (size_t)(room - start));
	}
	return rc;
}
