/*
 * formats/table/reader.c - from file to file of a range, and from a row back to its line.
 *
 * For each file the reader learns the layout (layout.c), finds the query's columns in it
 * (binding.c), and moves to the first row that starts in its range. batch.c then cuts rows into
 * fields, and shaper.c turns those into the rows that the query asks for.
 *
 * Invariant: a row belongs to the one range that holds its first byte, wherever it ends.
 */
#include "formats/table/reader.h"

#include "formats/table/batch.h"
#include "formats/table/folders.h"

#include <assert.h>

/* From file to file */

/* Leaves the window at the first row that starts past `offset`, which it is open at. */
static int skip_row(struct table_reader *reader, uint64_t offset)
{
	struct spw_csv_walk walk = { .state = SPW_CSV_ROW_START };
	struct spw_window *window = &reader->window;
	size_t end = 0;
	int rc = SPW_OK;

	if (reader->layout.syntax.quoted)
		rc = spw_csv_walk_to(reader->base.env, window, reader->layout.syntax,
				     reader->layout.first_row, offset, &walk);
	if (rc == SPW_OK)
		rc = spw_batch_find_row_end(reader, &walk, 0, &end);
	if (rc < 0)
		return rc;
	spw_window_take(window, spw_min(end + 1, spw_window_size(window)));
	/* The task that has the start of that row is sure to fail, and can tell why. */
	if (walk.state == SPW_CSV_LOST)
		reader->limit = 0;
	return SPW_OK;
}

/* A file is counted by the task that reads its start. spw_table_open() reports the first file. */
static int count_oddities(const struct table_reader *reader)
{
	const struct spw_layout *layout = &reader->layout;
	int rc;

	if (reader->file->position == 0 || reader->position > reader->file->position)
		return SPW_OK;
	rc = spw_shaper_count(&reader->shaper, SPW_TITLE_LINES, layout->title_lines);
	return rc < 0 ? rc
		      : spw_shaper_count(&reader->shaper, SPW_QUOTED_FILES, layout->seems_quoted);
}

/* Gets the shaper ready for the file's rows. */
static int bind_file(struct table_reader *reader)
{
	struct spw_names columns = spw_name_list_view(&reader->layout.columns);
	int rc = spw_shaper_bind(&reader->shaper, &reader->layout, reader->window.name);

	reader->width = columns.count;
	reader->least_width = reader->shaper.request.flags.pad_rows ? 1 : columns.count;
	/* A header that ends with a separator names no column there. */
	while (reader->least_width > 1 && columns.items[reader->least_width - 1][0] == '\0')
		reader->least_width--;
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(reader->base.env, &reader->cells,
					(reader->width + 1) * sizeof(struct spw_slice));
	return rc < 0 ? rc : count_oddities(reader);
}

static int enter_file(struct table_reader *reader)
{
	struct spw_env *env = reader->base.env;
	const struct spw_input *input = reader->input;
	const struct spw_input_file *file = spw_input_file_at(input, reader->position);
	struct spw_layout *layout = &reader->layout;
	uint64_t from = reader->position - file->position;
	bool starts_at_row = spw_window_stopped_at(env, file, from);
	uint64_t offset;
	int rc = spw_layout_read(env, layout, &reader->shaper.request, input, file);

	if (rc < 0)
		return rc;
	reader->file = file;
	reader->limit = layout->empty ? 0 : spw_min(file->size, reader->end - file->position);
	reader->locator = (struct spw_locator){ 0 };
	/* Only the byte before it tells whether a row starts at `from`. */
	offset = layout->empty ? 0 : spw_max(from, layout->first_row + 1) - 1;
	if (starts_at_row)
		offset = from;
	rc = spw_window_open(env, &reader->window, input, file, offset, reader->limit);
	reader->window.task_start = from;
	if (rc < 0 || layout->empty)
		return rc;
	if (!spw_is_survey(reader)) {
		rc = bind_file(reader);
	} else if (layout->dialect.format != SPW_JSON_LINES) {
		reader->limit = 0;
		return spw_survey_header(env, &reader->survey, &reader->shaper.request,
					 spw_name_list_view(&layout->columns));
	}
	if (rc == SPW_OK && layout->is_array && !starts_at_row)
		return spw_array_seek(reader, from);
	if (rc < 0 || starts_at_row || from <= layout->first_row)
		return rc;
	return skip_row(reader, offset);
}

/* Moves on to a file whose folders do not rule it out. SPW_DONE if the range has no more. */
static int find_file(struct table_reader *reader)
{
	int rc = spw_folders_skip(reader->base.env, &reader->shaper.request, reader->input,
				  &reader->position, reader->end);

	return rc == SPW_OK ? enter_file(reader) : rc;
}

static int table_stop(struct spw_reader *base, uint64_t *position)
{
	struct table_reader *reader = (struct table_reader *)base;

	*position = reader->position;
	if (reader->file == NULL)
		return SPW_OK;
	spw_window_note_stop(base->env, &reader->window);
	return spw_window_verify(base->env, &reader->window);
}

/* Makes the batch one row that lists the names which a survey has just met. False if none. */
static bool report_news(struct table_reader *reader, uint64_t position)
{
	struct spw_slice news = spw_survey_take_news(&reader->survey);
	bool is_json = reader->layout.dialect.format == SPW_JSON_LINES;

	reader->shaper.rows[0] = (struct spw_row){ NULL, news, position, is_json };
	reader->shaper.row_count = news.size > 0;
	return news.size > 0;
}

/* The reader's position as rows have theirs, which does not depend on the input's layout. */
static uint64_t row_position(const struct table_reader *reader)
{
	return reader->file->sparse_position + (reader->position - reader->file->position);
}

static int table_next(struct spw_reader *base, struct spw_record **records, size_t *count)
{
	struct table_reader *reader = (struct table_reader *)base;

	*records = &reader->taken;
	*count = 1;
	while (reader->file != NULL || reader->position < reader->end) {
		int rc = reader->file != NULL ? SPW_OK : find_file(reader);
		uint64_t start, reached;

		if (rc != SPW_OK)
			return rc;
		start = row_position(reader);
		rc = spw_batch_read(reader);
		if (rc < 0)
			return rc;
		reached = rc == SPW_OK ? reader->file->position + spw_window_offset(&reader->window)
				       : spw_input_file_end(reader->input, reader->file);
		reader->position = spw_min(reached, reader->end);
		if (rc == SPW_OK) {
			if (spw_is_survey(reader))
				report_news(reader, start);
			return SPW_OK;
		}
		rc = spw_window_verify(base->env, &reader->window);
		spw_window_close(base->env, &reader->window);
		reader->file = NULL;
		reader->taken = spw_key_record(reader->layout.head.data, 0);
		if (rc < 0 || (spw_is_survey(reader) && report_news(reader, start)))
			return rc;
	}
	return SPW_DONE;
}

/* Where a row came from */

/* `where` is a row's cells, or a byte of the window. */
static bool find_offset(const struct table_reader *reader, const void *where, uint64_t *offset)
{
	const struct spw_shaper *shaper = &reader->shaper;
	const struct spw_window *window = &reader->window;
	size_t row_size = shaper->stride * sizeof(*shaper->fields);

	if (reader->file == NULL)
		return false;
	if (shaper->fields != NULL &&
	    spw_points_into(spw_bytes(shaper->fields, shaper->most_rows * row_size - 1), where)) {
		size_t index = ((uintptr_t)where - (uintptr_t)shaper->fields) / row_size;

		where = reader->walked ? reader->starts[index] : shaper->lines[index].data;
	}
	*offset = window->base + ((uintptr_t)where - (uintptr_t)window->buffer.data);
	return spw_points_into(spw_buffer_slice(&window->buffer), where);
}

static int table_origin(struct spw_reader *base, const void *where, struct spw_origin *origin)
{
	struct table_reader *reader = (struct table_reader *)base;

	origin->file = reader->window.name;
	origin->head = spw_buffer_slice(&reader->layout.head);
	return find_offset(reader, where, &origin->offset) ? SPW_OK : SPW_DONE;
}

static int table_rank(struct spw_reader *base, const void *where, struct spw_rank *rank)
{
	const struct table_reader *reader = (struct table_reader *)base;

	if (!find_offset(reader, where, &rank->offset))
		return SPW_DONE;
	rank->file = reader->file->rank;
	return SPW_OK;
}

static bool table_locate(struct spw_reader *base, const void *where, char *text, size_t size)
{
	struct table_reader *reader = (struct table_reader *)base;
	uint64_t offset;

	if (!find_offset(reader, where, &offset))
		return false;
	spw_locate(base->env, &reader->locator, &reader->window, reader->layout.syntax.newline,
		   offset, text, size);
	return true;
}

static void table_release(struct spw_reader *base)
{
	struct table_reader *reader = (struct table_reader *)base;

	spw_window_release(base->env, &reader->window);
	spw_layout_release(base->env, &reader->layout);
	spw_buffer_release(base->env, &reader->cells);
	spw_buffer_release(base->env, &reader->copies);
	spw_survey_release(base->env, &reader->survey);
	spw_shaper_release(&reader->shaper);
}

static int table_ask(struct spw_reader *base, const void *packed_request,
		     struct spw_complaints complaints)
{
	struct table_reader *reader = (struct table_reader *)base;

	assert(reader->file == NULL);
	return spw_shaper_init(&reader->shaper, base->env, packed_request, complaints);
}

static struct spw_table_yield table_yield(const struct spw_reader *base)
{
	const struct spw_shaper *shaper = &((const struct table_reader *)base)->shaper;

	return (struct spw_table_yield){ shaper->rows, shaper->row_count, &shaper->typing.batch };
}

static const void *table_where(struct spw_reader *base, size_t number)
{
	return ((struct table_reader *)base)->shaper.rows[number].cells;
}

struct spw_reader *spw_table_reader_new(struct spw_env *env, const struct spw_input *input,
					uint64_t start, uint64_t end)
{
	static const struct spw_table_reader_ops ops = {
		.base.next = table_next,
		.base.stop = table_stop,
		.base.origin = table_origin,
		.base.rank = table_rank,
		.base.locate = table_locate,
		.base.release = table_release,
		.ask = table_ask,
		.yield = table_yield,
		.where = table_where,
	};
	struct table_reader *reader = spw_new(env, sizeof(*reader));

	if (reader == NULL)
		return NULL;
	reader->base = (struct spw_reader){ &ops.base, env };
	reader->input = input;
	reader->scan = spw_csv_scanner();
	reader->position = start;
	reader->end = spw_min(end, input->size);
	reader->shaper.env = env;
	return &reader->base;
}
