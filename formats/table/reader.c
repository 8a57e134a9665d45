/*
 * The scanner is shown only bytes that lie inside the range, and no more than one row may
 * have. A batch ends before any row that it does not reach or that does not fit. That row
 * is read by itself, with every check.
 */
#include "formats/table/reader.h"

#include "formats/files/locator.h"
#include "formats/scan/scan.h"

#include <inttypes.h>

#define LOW_WATER (16 * SPW_KIB) /* fewer bytes than this are topped up before a scan */

struct table_reader {
	struct spw_reader base;
	const struct spw_input *input;
	spw_csv_scan_fn *scan;
	uint64_t position, end; /* the range of the rows not yet lent */

	/* Of the current file */
	const struct spw_input_file *file;
	struct spw_layout layout;
	size_t width;
	struct spw_window window;
	uint64_t limit; /* rows start below this offset */
	struct spw_locator locator;

	struct spw_buffer cells; /* of a row that is read by itself */
	struct spw_record taken;
	struct spw_csv_marks marks;
	struct spw_shaper shaper;
};

static bool reads_json(const struct table_reader *reader)
{
	return reader->layout.dialect.format == SPW_JSON_LINES;
}

static int shape(struct table_reader *reader, size_t count, bool encoded)
{
	const struct spw_window *window = &reader->window;
	uint64_t origin = reader->file->position + window->base - (uintptr_t)window->buffer.data;

	return spw_shaper_run(&reader->shaper, count, origin, encoded);
}

static void take(struct table_reader *reader, size_t size)
{
	reader->taken = spw_key_record(spw_window_data(&reader->window), size);
	spw_window_take(&reader->window, size);
}

/* Many rows. Both take nothing if they cannot deal with the first. */

/* A spreadsheet saves an empty row as its separators. */
static bool has_only_separators(struct spw_slice row, size_t width)
{
	return row.size == width - 1;
}

static int read_separated(struct table_reader *reader, const uint8_t *text)
{
	struct spw_shaper *shaper = &reader->shaper;
	const struct spw_csv_marks *marks = &reader->marks;
	const uint32_t *picks = SPW_ITEMS(shaper->picks, uint32_t);
	size_t rows = spw_min(marks->rows, shaper->most_rows);
	size_t pick_count = shaper->pick_count;
	size_t width = reader->width;
	struct spw_slice *fields = shaper->fields;
	size_t start = 0;
	size_t cell = 0;
	size_t count = 0;

	for (size_t i = 0; i < rows; start = (size_t)marks->row_ends[i++] + 1) {
		const uint16_t *ends = marks->cell_ends + cell;
		struct spw_slice row = spw_without_cr(text + start, marks->row_ends[i] - start);

		if (SPW_UNLIKELY(row.size == 0)) {
			cell++;
			continue;
		}
		cell += width;
		if (SPW_UNLIKELY(cell > marks->cells || ends[width - 1] != marks->row_ends[i]))
			break;
		if (SPW_UNLIKELY(has_only_separators(row, width)))
			continue;
		for (size_t j = 0; j < pick_count; j++) {
			size_t from = picks[j] > 0 ? (size_t)ends[picks[j] - 1] + 1 : start;

			fields[j] = spw_bytes(text + from,
					      spw_min(ends[picks[j]], start + row.size) - from);
		}
		fields += shaper->stride;
		shaper->lines[count++] = row;
	}
	take(reader, start);
	return shape(reader, count, marks->has_quotes);
}

static int read_objects(struct table_reader *reader, const uint8_t *text, size_t size)
{
	struct spw_shaper *shaper = &reader->shaper;
	struct spw_csv_syntax syntax = reader->layout.syntax;
	size_t start = 0;
	size_t count = 0;
	const uint8_t *end;

	while (count < shaper->most_rows &&
	       (end = memchr(text + start, syntax.newline, size - start)) != NULL) {
		struct spw_slice line = spw_bytes(text + start, (size_t)(end - text) - start);
		int rc = spw_csv_is_blank(line, syntax) ? SPW_DONE
							: spw_shaper_pick_json(shaper, count, line);

		if (rc < 0)
			return rc;
		count += rc == SPW_OK;
		start += line.size + 1;
	}
	take(reader, start);
	return shape(reader, count, true);
}

/* One row */

/*
 * Reads until the window holds the end of the row at its front, and tells the index of that.
 * It keeps no more than `most` bytes of the row, and so may move the front.
 */
static int find_row_end(struct table_reader *reader, struct spw_csv_walk *walk, size_t most,
			size_t *end)
{
	struct spw_window *window = &reader->window;
	uint64_t hopeless = spw_window_offset(window) + most;
	int rc = SPW_OK;

	*end = 0;
	while (rc == SPW_OK) {
		size_t size = spw_window_size(window);

		*end += spw_csv_walk_row(walk, reader->layout.syntax,
					 spw_window_data(window) + *end, size - *end);
		if (*end < size || walk->state == SPW_CSV_LOST)
			return SPW_OK;
		if (spw_window_offset(window) + size > hopeless) {
			spw_window_take(window, size);
			*end = 0;
		}
		rc = spw_window_fill(reader->base.env, window);
	}
	return rc < 0 ? rc : SPW_OK;
}

static int blame_row(struct table_reader *reader, uint64_t offset, int rc)
{
	struct spw_env *env = reader->base.env;
	char place[sizeof(env->error.message) / 2];

	spw_locate(env, &reader->locator, &reader->window, reader->layout.syntax.newline, offset,
		   place, sizeof(place));
	spw_error_prefix(&env->error, "%s", place);
	return rc;
}

static int refuse_quote(struct spw_env *env, const struct spw_csv_walk *walk)
{
	if (walk->quoted_size > SPW_MULTILINE_LIMIT)
		return spw_error_set(&env->error, SPW_EDATA,
				     "a quote is not closed within 8 MiB, the limit on a cell with "
				     "line breaks; close it, or use JSON Lines for such cells");
	return spw_error_set(&env->error, SPW_EDATA,
			     "a quote is not closed at the end of a cell, so it is unknown which "
			     "lines are rows; close it, and write a quote in a cell as two");
}

/* Returns SPW_DONE for a row that is passed over. */
static int pick_cells(struct table_reader *reader, struct spw_slice row, bool misquoted)
{
	struct spw_shaper *shaper = &reader->shaper;
	const struct spw_complaints *complaints = &shaper->complaints;
	struct spw_slice *cells = SPW_ITEMS(reader->cells, struct spw_slice);
	struct spw_slice rest = row;
	size_t width = 0;
	int rc = SPW_OK;

	/* The surplus cells all land in one spare place. */
	while (spw_csv_take_cell(&rest, reader->layout.syntax,
				 &cells[spw_min(width, reader->width)]))
		width++;
	if (misquoted) {
		rc = complaints->reject(
			complaints->call, row.data,
			"text follows a closing quote; write a quote in a cell as two");
	} else if (width != reader->width) {
		if (!spw_csv_is_blank(row, reader->layout.syntax))
			rc = complaints->reject(complaints->call, row.data,
						"the row has %zu cell%s, but the table %zu", width,
						width == 1 ? "" : "s", reader->width);
	} else if (!has_only_separators(row, width)) {
		for (size_t i = 0; i < shaper->pick_count; i++)
			shaper->fields[i] = cells[SPW_ITEMS(shaper->picks, uint32_t)[i]];
		shaper->lines[0] = row;
		return SPW_OK;
	}
	return rc < 0 ? rc : SPW_DONE;
}

static int read_one_row(struct table_reader *reader)
{
	struct spw_env *env = reader->base.env;
	struct spw_window *window = &reader->window;
	struct spw_csv_walk walk = { .state = SPW_CSV_CELL_START };
	uint64_t start = spw_window_offset(window);
	struct spw_slice row;
	uint64_t size;
	size_t end;
	int rc = find_row_end(reader, &walk, env->largest_record, &end);

	if (rc < 0)
		return rc;
	if (walk.state == SPW_CSV_LOST || walk.state == SPW_CSV_QUOTED)
		return blame_row(reader, start, refuse_quote(env, &walk));
	size = spw_window_offset(window) + end - start;
	if (size > env->largest_record) {
		rc = spw_refuse_record(env, size);
		spw_error_prefix(&env->error, "%s, offset %" PRIu64, window->name, start);
		return rc;
	}
	row = spw_without_cr(spw_window_data(window), end);
	take(reader, spw_min(end + 1, spw_window_size(window)));
	if (!reads_json(reader))
		rc = pick_cells(reader, row, walk.misquoted);
	else if (spw_csv_is_blank(row, reader->layout.syntax))
		rc = SPW_DONE;
	else
		rc = spw_shaper_pick_json(&reader->shaper, 0, row);
	return rc < 0 ? rc : shape(reader, rc == SPW_OK, true);
}

/* SPW_DONE when the range has no more rows in this file. */
static int read_batch(struct table_reader *reader)
{
	struct spw_env *env = reader->base.env;
	struct spw_window *window = &reader->window;
	uint64_t left = reader->limit - spw_min(spw_window_offset(window), reader->limit);
	size_t size;
	int rc = SPW_OK;

	if (spw_window_size(window) < spw_min(left, LOW_WATER))
		rc = spw_window_fill(env, window);
	size = spw_min(spw_min(spw_window_size(window), left), env->largest_record);
	if (rc < 0 || size == 0)
		return rc < 0 ? rc : SPW_DONE;
	if (reads_json(reader)) {
		rc = read_objects(reader, spw_window_data(window), size);
	} else {
		reader->scan(spw_window_data(window), size, reader->layout.syntax, &reader->marks);
		rc = read_separated(reader, spw_window_data(window));
	}
	return rc == SPW_OK && reader->taken.key.size == 0 ? read_one_row(reader) : rc;
}

/* From file to file */

/* Leaves the window at the first row that starts past `offset`, which it is open at. */
static int skip_row(struct table_reader *reader, uint64_t offset)
{
	struct spw_csv_walk walk = { .state = SPW_CSV_CELL_START };
	struct spw_window *window = &reader->window;
	size_t end = 0;
	int rc = SPW_OK;

	if (reader->layout.syntax.quoted)
		rc = spw_csv_walk_to(reader->base.env, window, reader->layout.syntax,
				     reader->layout.first_row, offset, &walk);
	if (rc == SPW_OK)
		rc = find_row_end(reader, &walk, 0, &end);
	if (rc < 0)
		return rc;
	spw_window_take(window, spw_min(end + 1, spw_window_size(window)));
	/* The task that has the start of that row is sure to fail, and can tell why. */
	if (walk.state == SPW_CSV_LOST)
		reader->limit = 0;
	return SPW_OK;
}

static int enter_file(struct table_reader *reader)
{
	struct spw_env *env = reader->base.env;
	const struct spw_input *input = reader->input;
	const struct spw_input_file *file =
		&spw_input_files(input)[spw_input_find(input, reader->position)];
	struct spw_layout *layout = &reader->layout;
	uint64_t from = reader->position - file->position;
	uint64_t offset;
	int rc = spw_layout_read(env, layout, &reader->shaper.request, input, file);

	if (rc < 0)
		return rc;
	reader->file = file;
	reader->width = spw_name_list_view(&layout->columns).count;
	reader->limit = layout->empty ? 0 : spw_min(file->size, reader->end - file->position);
	reader->locator = (struct spw_locator){ 0 };
	/* Only the byte before it tells whether a row starts at `from`. */
	offset = layout->empty ? 0 : spw_max(from, layout->first_row + 1) - 1;
	rc = spw_window_open(env, &reader->window, input, file, offset, reader->limit);
	if (rc < 0 || layout->empty)
		return rc;
	rc = spw_shaper_bind(&reader->shaper, layout, reader->window.name);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &reader->cells,
					(reader->width + 1) * sizeof(struct spw_slice));
	return rc == SPW_OK && from > layout->first_row ? skip_row(reader, offset) : rc;
}

static int table_stop(struct spw_reader *base, uint64_t *position)
{
	struct table_reader *reader = (struct table_reader *)base;

	*position = reader->position;
	return reader->file != NULL ? spw_window_verify(base->env, &reader->window) : SPW_OK;
}

static int table_next(struct spw_reader *base, struct spw_record **records, size_t *count)
{
	struct table_reader *reader = (struct table_reader *)base;

	*records = &reader->taken;
	*count = 1;
	while (reader->file != NULL || reader->position < reader->end) {
		int rc = reader->file != NULL ? SPW_OK : enter_file(reader);
		uint64_t reached;

		if (rc == SPW_OK)
			rc = read_batch(reader);
		if (rc < 0)
			return rc;
		reached =
			rc == SPW_OK ? spw_window_offset(&reader->window) : reader->file->size + 1;
		reader->position = spw_min(reader->file->position + reached, reader->end);
		if (rc == SPW_OK)
			return SPW_OK;
		rc = spw_window_verify(base->env, &reader->window);
		spw_window_close(base->env, &reader->window);
		reader->file = NULL;
		if (rc < 0)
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
	if (spw_points_into(spw_bytes(shaper->fields, shaper->most_rows * row_size - 1), where))
		where = shaper->lines[((uintptr_t)where - (uintptr_t)shaper->fields) / row_size]
				.data;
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
	spw_shaper_release(&reader->shaper);
}

struct spw_reader *spw_table_reader_new(struct spw_env *env, const struct spw_input *input,
					uint64_t start, uint64_t end)
{
	static const struct spw_reader_ops ops = {
		.next = table_next,
		.stop = table_stop,
		.origin = table_origin,
		.locate = table_locate,
		.release = table_release,
	};
	struct table_reader *reader = spw_new(env, sizeof(*reader));

	if (reader == NULL)
		return NULL;
	reader->base = (struct spw_reader){ &ops, env };
	reader->input = input;
	reader->scan = spw_csv_scanner();
	reader->position = start;
	reader->end = spw_min(end, input->size);
	reader->shaper.env = env;
	return &reader->base;
}

int spw_table_reader_ask(struct spw_reader *reader, const void *packed_request,
			 struct spw_complaints complaints)
{
	return spw_shaper_init(&((struct table_reader *)reader)->shaper, reader->env,
			       packed_request, complaints);
}

const struct spw_row *spw_table_reader_rows(const struct spw_reader *reader, size_t *count)
{
	const struct spw_shaper *shaper = &((const struct table_reader *)reader)->shaper;

	*count = shaper->row_count;
	return shaper->rows;
}
