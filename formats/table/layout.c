/*
 * formats/table/layout.c - reading the head of a file, and telling its format and line ends.
 *
 * The head is the first 64 KiB, doubled until it holds the header or the first row. For separated
 * text, header.c then finds the header in it, and habits.c looks at the rows below that.
 *
 * Invariant: the layout depends on the file and the request alone. Every task that reads a part
 * of the file works it out again, and they must all agree.
 */
#include "formats/table/layout.h"

#include "formats/json/array.h"
#include "formats/json/json.h"
#include "formats/parquet/file.h"

#include <strings.h>

#define BOM "\xef\xbb\xbf"

static bool take_extension(const char *name, size_t *size, const char *extension)
{
	size_t length = strlen(extension);
	bool found = *size >= length && strncasecmp(name + *size - length, extension, length) == 0;

	*size -= found ? length : 0;
	return found;
}

enum spw_table_format spw_format_of_name(const char *name)
{
	static const char *const archives[] = { ".gz", ".zst", ".bz2", ".xz", ".lz4", ".deflate" };
	static const struct {
		const char *extension;
		enum spw_table_format format;
	} known[] = {
		{ ".csv", SPW_CSV },           { ".tsv", SPW_TSV },
		{ ".tab", SPW_TSV },           { ".jsonl", SPW_JSON_LINES },
		{ ".ndjson", SPW_JSON_LINES }, { ".json", SPW_JSON_LINES },
	};
	size_t size = strlen(name);

	if (spw_is_parquet_name(name))
		return SPW_PARQUET;
	for (size_t i = 0; i < SPW_COUNT(archives); i++)
		take_extension(name, &size, archives[i]);
	for (size_t i = 0; i < SPW_COUNT(known); i++) {
		if (take_extension(name, &size, known[i].extension))
			return known[i].format;
	}
	return SPW_ANY_FORMAT;
}

struct spw_slice spw_layout_take_line(const struct spw_layout *layout, size_t *offset)
{
	const uint8_t *line = layout->head.data + *offset;
	size_t left = layout->head.size - *offset;
	const uint8_t *end = memchr(line, layout->syntax.newline, left);
	size_t size = end != NULL ? (size_t)(end - line) : left;

	*offset += spw_min(size + 1, left);
	return spw_without_cr(line, size);
}

/* Where the first line break is that lies outside quotes, or else the first of all. */
static size_t find_first_break(struct spw_slice head)
{
	const char *text = head.data;
	size_t first = head.size;
	bool in_quotes = false;

	for (size_t at = 0; at < head.size; at++) {
		in_quotes ^= text[at] == '"';
		if (text[at] != '\r' && text[at] != '\n')
			continue;
		if (!in_quotes)
			return at;
		first = spw_min(first, at);
	}
	return first;
}

static uint8_t find_newline(struct spw_slice head)
{
	const char *text = head.data;
	size_t at = find_first_break(head);

	while (at < head.size && text[at] == '\r')
		at++;
	return at < head.size && text[at] != '\n' ? '\r' : '\n';
}

static int examine_separated(struct spw_env *env, struct spw_layout *layout,
			     const struct spw_table_request *request,
			     const struct spw_header_place *place)
{
	int rc = spw_layout_find_header(env, layout, request, place);

	if (rc != SPW_OK || layout->empty)
		return rc;
	if (layout->syntax.escape != 0 && !layout->syntax.quoted)
		return spw_error_set(&env->error, SPW_EDATA,
				     "%s is TSV, and --escape applies inside quotes; add --quote",
				     place->file);
	spw_layout_learn_habits(layout);
	return SPW_OK;
}

/* Returns SPW_DONE if the head is too short to tell the layout. */
static int examine_head(struct spw_env *env, struct spw_layout *layout,
			const struct spw_table_request *request, const char *name,
			bool has_other_files)
{
	const struct spw_request_flags *flags = &request->flags;
	const uint8_t *head = layout->head.data;
	size_t size = layout->head.size;
	size_t top = size >= strlen(BOM) && memcmp(head, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
	enum spw_table_format format = flags->input.format != SPW_ANY_FORMAT
					       ? flags->input.format
					       : spw_format_of_name(name);
	struct spw_slice text;

	if (spw_window_check_start(env, name, spw_bytes(head, size)) < 0)
		return SPW_EDATA;
	if (size >= 2 && (head[0] == '\0') != (head[1] == '\0'))
		return spw_error_set(&env->error, SPW_EDATA,
				     "%s looks like UTF-16; read it with --encoding UTF-16%s", name,
				     head[0] == '\0' ? "BE" : "LE");
	layout->syntax = (struct spw_csv_syntax){ .separator = ' ',
						  .newline = find_newline(spw_bytes(head, size)),
						  .escape = (uint8_t)flags->escape,
						  .comment = (uint8_t)flags->comment };
	for (size_t i = 0; i < flags->skip_lines; i++)
		spw_layout_take_line(layout, &top);
	if (top == size && !layout->head_is_all)
		return SPW_DONE;
	text = spw_json_trim(spw_bytes(head + top, size - top));
	if (format == SPW_PARQUET)
		format = SPW_ANY_FORMAT;
	if (format == SPW_ANY_FORMAT && flags->input.separator == '\0' && text.size > 0 &&
	    (*(const char *)text.data == '{' || spw_json_starts_array(text)))
		format = SPW_JSON_LINES;
	if (format != SPW_JSON_LINES) {
		struct spw_header_place place = { name, format, top, has_other_files };

		return examine_separated(env, layout, request, &place);
	}
	layout->dialect = spw_usual_dialect(SPW_JSON_LINES);
	layout->syntax.newline = find_newline(text);
	layout->first_row = top;
	layout->empty = text.size == 0 && layout->head_is_all;
	layout->is_array = spw_json_starts_array(text);
	if (layout->is_array) {
		layout->first_row = (size_t)((const uint8_t *)text.data - head) + 1;
		layout->syntax.comment = 0;
		return layout->head_is_all || spw_json_item_end(&(struct spw_json_walk){ 0 },
								head + layout->first_row,
								text.size - 1) < text.size - 1
			       ? SPW_OK
			       : SPW_DONE;
	}
	if (layout->head_is_all || memchr(text.data, layout->syntax.newline, text.size) != NULL)
		return SPW_OK;
	return SPW_DONE;
}

static void forget_file(struct spw_layout *layout)
{
	layout->empty = false;
	layout->is_array = false;
	layout->header.size = 0;
	layout->title_lines = 0;
	layout->trailing_separators = false;
	layout->seems_quoted = false;
	layout->seems_spaced = false;
	spw_name_list_clear(&layout->columns);
}

static int read_head(struct spw_env *env, struct spw_layout *layout, const struct spw_input *input,
		     const struct spw_input_file *file, size_t size)
{
	struct spw_window window = { .buffer = layout->head };
	int rc = spw_window_open(env, &window, input, file, 0, size);

	window.task_start = SPW_NO_TASK;
	while (rc == SPW_OK && spw_window_size(&window) <= size)
		rc = spw_window_fill(env, &window);
	spw_window_close(env, &window);
	layout->head = window.buffer;
	layout->head.size = spw_min(layout->head.size, size);
	layout->head_is_all = rc == SPW_DONE;
	return rc < 0 ? rc : SPW_OK;
}

int spw_layout_read(struct spw_env *env, struct spw_layout *layout,
		    const struct spw_table_request *request, const struct spw_input *input,
		    const struct spw_input_file *file)
{
	const char *name = spw_input_text(input, file->name);
	int rc = SPW_DONE;

	for (size_t size = SPW_FIRST_HEAD; rc == SPW_DONE; size *= 2) {
		forget_file(layout);
		rc = read_head(env, layout, input, file, size);
		if (rc == SPW_OK)
			rc = examine_head(env, layout, request, name, spw_input_count(input) > 1);
	}
	if (rc == SPW_EMEMORY)
		spw_error_prefix(&env->error, "%s: reading its first row", name);
	return rc;
}

int spw_layout_add_column(struct spw_env *env, struct spw_layout *layout, const char *name)
{
	struct spw_buffer *header = &layout->header;
	int rc = spw_name_list_add(env, &layout->columns, spw_string(name));
	char *end;

	if (rc < 0 || header->size == 0)
		return rc;
	rc = spw_buffer_grow(env, header, 1 + spw_cell_bound(layout->dialect, strlen(name)));
	if (rc < 0)
		return rc;
	end = (char *)header->data + header->size;
	*end++ = layout->dialect.separator;
	spw_cell_put(&end, layout->dialect, spw_string(name));
	header->size = (size_t)(end - (char *)header->data);
	return SPW_OK;
}

void spw_layout_release(struct spw_env *env, struct spw_layout *layout)
{
	spw_name_list_release(env, &layout->columns);
	spw_buffer_release(env, &layout->header);
	spw_buffer_release(env, &layout->head);
	spw_buffer_release(env, &layout->scratch);
}
