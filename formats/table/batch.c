/*
 * formats/table/batch.c - the rows at the front of a reader's window.
 *
 * The scanner is shown only bytes that lie inside the range, and no more than one row may
 * have. Its batch ends before any row that it does not reach or that is not ordinary. From that
 * row on the walk takes over, with every check. Either way a row gives the same result, so the
 * rows do not depend on where a task or a batch begins.
 */
#include "formats/table/batch.h"

#include <assert.h>
#include <inttypes.h>

#define LOW_WATER (16 * SPW_KIB)  /* fewer bytes than this are topped up before a scan */
#define WALK_REACH (64 * SPW_KIB) /* how far a batch of the walk goes past its first row */
#define PATIENCE 16 /* after so many ordinary rows, the walk hands back to the scanner */

#define ESCAPE_ADVICE "write a quote in a cell as two, or read \\\" as one with --escape '\\'"

static bool reads_json(const struct table_reader *reader)
{
	return reader->layout.dialect.format == SPW_JSON_LINES;
}

/* Added to the address of a byte in the window, this gives the byte's position. */
static uint64_t origin_of(const struct table_reader *reader)
{
	const struct spw_window *window = &reader->window;

	return reader->file->sparse_position + window->base - (uintptr_t)window->buffer.data;
}

/* A copy's address says nothing of its position, so the rows get theirs from `starts`. */
static void restore_positions(struct table_reader *reader)
{
	struct spw_shaper *shaper = &reader->shaper;

	for (struct spw_row *row = shaper->rows; row < shaper->rows + shaper->row_count; row++) {
		size_t index = (size_t)(row->cells - shaper->fields) / shaper->stride;

		row->position = origin_of(reader) + (uintptr_t)reader->starts[index];
	}
}

int spw_batch_finish(struct table_reader *reader, size_t size, size_t count,
		     enum spw_batch_kind kind)
{
	int rc;

	assert(size <= spw_window_size(&reader->window) && count <= SPW_BATCH);
	reader->taken = spw_key_record(spw_window_data(&reader->window), size);
	spw_window_take(&reader->window, size);
	if (spw_is_survey(reader))
		return SPW_OK;
	/* A value from the file's path may have had to be quoted. */
	if (kind == SPW_BATCH_PLAIN && reader->shaper.constant_text.size > 0)
		kind = SPW_BATCH_QUOTED;
	rc = spw_shaper_run(&reader->shaper, count, origin_of(reader), kind);
	if (rc == SPW_OK && reader->shaper.typing.count > 0)
		rc = spw_batch_type(reader, kind);
	if (rc == SPW_OK && reader->walked)
		restore_positions(reader);
	return rc;
}

/* Ordinary rows. If the first row is not ordinary, these functions take nothing. */

/* The scanner knows neither escapes nor comments, so it stops before a byte that may be one. */
static size_t size_before(const uint8_t *text, size_t size, uint8_t byte)
{
	const uint8_t *found =
		byte != 0 ? memchr(text, byte, spw_min(size, LOW_WATER)) : text + size;

	return found != NULL ? (size_t)(found - text) : spw_min(size, LOW_WATER);
}

SPW_INLINE int read_scanned(struct table_reader *reader, const uint8_t *text, bool quoted)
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

		/* The row is blank or bare separators. Only a blank one is dealt with here. */
		if (SPW_UNLIKELY(row.size < width)) {
			if (row.size > 0 || width == 1)
				break;
			cell++;
			continue;
		}
		cell += width;
		if (SPW_UNLIKELY(cell > marks->cells || ends[width - 1] != marks->row_ends[i]))
			break;
		if (!quoted && SPW_UNLIKELY(text[start] == '"') &&
		    spw_csv_unmark(row, reader->layout.syntax).size < row.size)
			break;
		for (size_t j = 0; j < pick_count; j++) {
			size_t from = picks[j] > 0 ? (size_t)ends[picks[j] - 1] + 1 : start;

			fields[j] = spw_bytes(text + from,
					      spw_min(ends[picks[j]], start + row.size) - from);
		}
		fields += shaper->stride;
		shaper->lines[count++] = row;
	}
	return spw_batch_finish(reader, start, count,
				marks->has_quotes ? SPW_BATCH_QUOTED : SPW_BATCH_PLAIN);
}

static int read_separated(struct table_reader *reader, const uint8_t *text, size_t size)
{
	struct spw_csv_syntax syntax = reader->layout.syntax;

	size = size_before(text, size_before(text, size, syntax.escape), syntax.comment);
	reader->scan(text, size, syntax, &reader->marks);
	return syntax.quoted ? read_scanned(reader, text, true) : read_scanned(reader, text, false);
}

int spw_batch_add_object(struct table_reader *reader, size_t *count, struct spw_slice line)
{
	struct spw_csv_syntax syntax = reader->layout.syntax;

	if (spw_csv_is_blank(line, syntax) || spw_csv_is_comment(line, syntax))
		return SPW_OK;
	if (spw_is_survey(reader))
		return spw_survey_line(reader->base.env, &reader->survey, &reader->shaper.request,
				       line);
	return spw_shaper_pick_json(&reader->shaper, count, line);
}

/* The picker takes most lines. It leaves the others to the exact scanner. */
static int read_objects(struct table_reader *reader, const uint8_t *text, size_t size)
{
	struct spw_shaper *shaper = &reader->shaper;
	struct spw_json_picker *picker = &shaper->picker;
	struct spw_json_picks picks = { shaper->lines, shaper->fields, shaper->stride, 0,
					shaper->most_rows };
	uint8_t newline = reader->layout.syntax.newline;
	size_t start = 0;

	if (spw_is_survey(reader)) {
		int rc = spw_survey_update_picker(reader->base.env, &reader->survey,
						  &shaper->request);

		if (rc < 0)
			return rc;
		picker = &reader->survey.picker;
		picks = (struct spw_json_picks){ shaper->lines,
						 SPW_ITEMS(reader->survey.values, struct spw_slice),
						 .most = SPW_BATCH };
	}
	spw_json_picker_start(picker, text, newline);
	while (!spw_survey_has_much_news(&reader->survey)) {
		const uint8_t *end;
		int rc;

		if (reader->layout.syntax.comment != '{')
			start = spw_json_pick(picker, start, size, &picks);
		end = memchr(text + start, newline, size - start);
		if (end == NULL || picks.count == picks.most)
			break;
		rc = spw_batch_add_object(reader, &picks.count,
					  spw_bytes(text + start, (size_t)(end - text) - start));
		if (rc < 0)
			return rc;
		start = (size_t)(end - text) + 1;
	}
	return spw_batch_finish(reader, start, picks.count, SPW_BATCH_QUOTED);
}

/* Finding the end of any row */

int spw_batch_find_row_end(struct table_reader *reader, struct spw_csv_walk *walk, size_t most,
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
		if (most > 0 && spw_window_gives_up(window, hopeless))
			return SPW_OK;
		rc = spw_window_fill(reader->base.env, window);
	}
	return rc < 0 ? rc : SPW_OK;
}

int spw_batch_blame(struct table_reader *reader, uint64_t offset, int rc)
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
			     "lines are rows; close it, and " ESCAPE_ADVICE);
}

/* Brings the whole row at the window's front into the window, or refuses it. */
static int fetch_row(struct table_reader *reader, struct spw_csv_walk *walk, size_t *end)
{
	struct spw_env *env = reader->base.env;
	struct spw_window *window = &reader->window;
	uint64_t start = spw_window_offset(window);
	uint64_t size;
	bool is_all;
	int rc = spw_batch_find_row_end(reader, walk, env->largest_record, end);

	if (rc < 0)
		return rc;
	size = spw_window_offset(window) + *end - start;
	is_all = *end < spw_window_size(window) || start + size >= window->size;
	if (walk->state == SPW_CSV_LOST || (is_all && spw_csv_in_quotes(walk)))
		return spw_batch_blame(reader, start, refuse_quote(env, walk));
	if (size > env->largest_record) {
		rc = is_all ? spw_refuse_record(env, size) : spw_refuse_record_start(env, size);
		spw_error_prefix(&env->error, "%s, offset %" PRIu64, window->name, start);
	}
	return rc;
}

/* Rows that the scanner leaves */

enum row_kind {
	ROW_ORDINARY,
	ROW_MENDED,  /* its line is not the text that the file has */
	ROW_IGNORED, /* a comment or a blank line */
	ROW_EMPTY,   /* bare separators, and to be skipped */
	ROW_MISQUOTED,
	ROW_MISFIT, /* it has too few cells or too many */
};

/* Fills `cells`, and returns how many the row has. Any surplus cells land in one spare place. */
static size_t cut_cells(struct table_reader *reader, struct spw_slice row)
{
	struct spw_slice *cells = SPW_ITEMS(reader->cells, struct spw_slice);
	size_t width = 0;

	while (spw_csv_take_cell(&row, reader->layout.syntax,
				 &cells[spw_min(width, reader->width)]))
		width++;
	return width;
}

/* Copies the row to the free end of `copies`, where it may lie already, and appends separators. */
static struct spw_slice pad_row(struct table_reader *reader, struct spw_slice row, size_t missing)
{
	uint8_t *copy = reader->copies.data + reader->copies.size;

	memmove(copy, row.data, row.size);
	memset(copy + row.size, reader->layout.syntax.separator, missing);
	row = spw_bytes(copy, row.size + missing);
	cut_cells(reader, row);
	return row;
}

/* For a row that has been cut. False if one of its surplus cells is not empty. */
static bool drop_surplus(const struct table_reader *reader, struct spw_slice *row)
{
	struct spw_slice last = SPW_ITEMS(reader->cells, struct spw_slice)[reader->width - 1];
	const uint8_t *end = (const uint8_t *)last.data + last.size;
	size_t size = (size_t)(end - (const uint8_t *)row->data);

	if (!spw_csv_is_blank(spw_bytes(end, row->size - size), reader->layout.syntax))
		return false;
	row->size = size;
	return true;
}

/* For a row of separators and white space that holds no text in a cell of the table. */
static enum row_kind judge_empty(struct table_reader *reader, struct spw_slice *row, size_t cells)
{
	/* Where CR and LF both end rows, CRLF leaves a blank line that is no row at all. */
	if (cells == 1 && (reader->width > 1 || reader->layout.syntax.mixed_ends))
		return ROW_IGNORED;
	if (!reader->shaper.request.flags.keep_empty_rows)
		return ROW_EMPTY;
	*row = pad_row(reader, spw_bytes(row->data, 0), reader->width - 1);
	return ROW_MENDED;
}

/* Turns `*row` into a line with as many cells as the table, if it can, and cuts those. */
static enum row_kind judge_row(struct table_reader *reader, const struct spw_csv_walk *walk,
			       struct spw_slice *row)
{
	struct spw_csv_syntax syntax = reader->layout.syntax;
	bool drops_surplus =
		reader->layout.trailing_separators || reader->shaper.request.flags.pad_rows;
	struct spw_slice written = *row;
	size_t cells;

	if (spw_csv_is_comment(written, syntax))
		return ROW_IGNORED;
	if (walk->misquoted)
		return ROW_MISQUOTED;
	*row = walk->irregular ? spw_csv_regularize(written, syntax,
						    reader->copies.data + reader->copies.size)
			       : spw_csv_unmark(written, syntax);
	cells = cut_cells(reader, *row);
	if (cells == reader->width ? written.size < cells : spw_csv_is_blank(written, syntax))
		return judge_empty(reader, row, cells);
	if (cells == reader->width)
		return row->data == written.data ? ROW_ORDINARY : ROW_MENDED;
	if (cells > reader->width)
		return drops_surplus && drop_surplus(reader, row) ? ROW_MENDED : ROW_MISFIT;
	if (cells < reader->least_width)
		return ROW_MISFIT;
	*row = pad_row(reader, *row, reader->width - cells);
	return ROW_MENDED;
}

static const char *advise_on_misfit(const struct table_reader *reader, struct spw_slice row,
				    size_t cells)
{
	struct spw_csv_syntax syntax = reader->layout.syntax;

	if (*(const char *)row.data == '#')
		return "; --comment '#' passes over such lines";
	if (!syntax.quoted && memchr(row.data, '"', row.size) != NULL)
		return "; --quote reads quoted cells";
	if (syntax.quoted && syntax.escape == 0 && memmem(row.data, row.size, "\\\"", 2) != NULL)
		return "; " ESCAPE_ADVICE;
	if (spw_name_list_view(&reader->layout.columns).items[0][0] == '#' && reader->width == 1)
		return "; if the line taken for its header is a comment, give --comment '#'";
	if (cells < reader->width)
		return "; --pad-rows fills short rows with empty cells";
	if (drop_surplus(reader, &row))
		return "; --pad-rows drops surplus cells that are empty";
	if (memchr(row.data, spw_other_newline(syntax), row.size) != NULL)
		return "; if both CR and LF end its lines, convert them with tr '\\r' '\\n'";
	if (reader->width == 1)
		return "; --skip-lines passes over a title, and --format tsv takes commas for text";
	return "";
}

static int reject_row(struct table_reader *reader, enum row_kind kind, const uint8_t *start,
		      struct spw_slice row)
{
	const struct spw_complaints *complaints = &reader->shaper.complaints;
	size_t cells;

	if (kind == ROW_MISQUOTED)
		return complaints->reject(complaints->call, start,
					  "text follows a closing quote; %s", ESCAPE_ADVICE);
	cells = cut_cells(reader, row);
	return complaints->reject(
		complaints->call, start, "the row has %zu cell%s, but the table %zu%s", cells,
		cells == 1 ? "" : "s", reader->width, advise_on_misfit(reader, row, cells));
}

static void add_row(struct table_reader *reader, size_t index, const uint8_t *start,
		    struct spw_slice line)
{
	struct spw_shaper *shaper = &reader->shaper;
	const struct spw_slice *cells = SPW_ITEMS(reader->cells, struct spw_slice);
	const uint32_t *picks = SPW_ITEMS(shaper->picks, uint32_t);

	for (size_t i = 0; i < shaper->pick_count; i++)
		shaper->fields[index * shaper->stride + i] = cells[picks[i]];
	shaper->lines[index] = line;
	reader->starts[index] = start;
	if (line.data == reader->copies.data + reader->copies.size)
		reader->copies.size += line.size;
}

/* Lines point into `copies`, so it cannot grow during a batch. */
static int reserve_copies(struct table_reader *reader, size_t first_row_size)
{
	struct spw_csv_syntax syntax = reader->layout.syntax;
	bool copies_text =
		syntax.padded || syntax.escape != 0 || reader->least_width < reader->width;
	size_t row_bound = reader->width + (copies_text ? spw_max(first_row_size, WALK_REACH) : 0);

	reader->copies.size = 0;
	return spw_buffer_reserve(reader->base.env, &reader->copies, WALK_REACH + row_bound);
}

/* How many bytes at the window's front lie in the range, and are few enough to be one row. */
static size_t usable_size(const struct table_reader *reader)
{
	const struct spw_window *window = &reader->window;
	uint64_t left = reader->limit - spw_min(spw_window_offset(window), reader->limit);

	return spw_min(spw_min(spw_window_size(window), left), reader->base.env->largest_record);
}

/* Reads the row that `walk` has followed up to `end`, and more while unusual ones keep coming. */
static int read_walked(struct table_reader *reader, struct spw_csv_walk walk, size_t end)
{
	const uint8_t *text = spw_window_data(&reader->window);
	size_t reach = spw_min(usable_size(reader), WALK_REACH);
	size_t patience = 1;
	size_t empty_rows = 0;
	size_t count = 0;
	size_t start = 0;
	int rc = reserve_copies(reader, end);

	reader->walked = true;
	while (rc == SPW_OK) {
		struct spw_slice row = spw_without_cr(text + start, end - start);
		enum row_kind kind = judge_row(reader, &walk, &row);

		/* The rows above a bad one go first, so that errors come in the order of the lines.
		 */
		if (kind >= ROW_MISQUOTED && count > 0)
			break;
		if (kind >= ROW_MISQUOTED)
			rc = reject_row(reader, kind, text + start, row);
		else if (kind <= ROW_MENDED)
			add_row(reader, count++, text + start, row);
		empty_rows += kind == ROW_EMPTY;
		patience = kind == ROW_ORDINARY ? patience - 1 : PATIENCE;
		start = spw_min(end + 1, spw_window_size(&reader->window));
		if (patience == 0 || start >= reach || count == reader->shaper.most_rows ||
		    reader->copies.size > WALK_REACH)
			break;
		walk = (struct spw_csv_walk){ .state = SPW_CSV_ROW_START };
		end = start +
		      spw_csv_walk_row(&walk, reader->layout.syntax, text + start, reach - start);
		if (end == reach)
			break;
	}
	if (rc == SPW_OK)
		rc = spw_shaper_count(&reader->shaper, SPW_EMPTY_ROWS, empty_rows);
	return rc < 0 ? rc : spw_batch_finish(reader, start, count, SPW_BATCH_UNUSUAL);
}

static int read_any_row(struct table_reader *reader)
{
	struct spw_window *window = &reader->window;
	struct spw_csv_walk walk = { .state = SPW_CSV_ROW_START };
	size_t count = 0;
	size_t end;
	int rc = fetch_row(reader, &walk, &end);

	if (rc < 0)
		return rc;
	if (!reads_json(reader))
		return read_walked(reader, walk, end);
	rc = spw_batch_add_object(reader, &count, spw_bytes(spw_window_data(window), end));
	if (rc < 0)
		return rc;
	return spw_batch_finish(reader, spw_min(end + 1, spw_window_size(window)), count,
				SPW_BATCH_QUOTED);
}

int spw_batch_read(struct table_reader *reader)
{
	struct spw_window *window = &reader->window;
	uint64_t left = reader->limit - spw_min(spw_window_offset(window), reader->limit);
	size_t size;
	int rc = SPW_OK;

	if (spw_window_size(window) < spw_min(left, LOW_WATER))
		rc = spw_window_fill(reader->base.env, window);
	size = usable_size(reader);
	if (rc < 0 || size == 0)
		return rc < 0 ? rc : SPW_DONE;
	reader->walked = false;
	if (reader->layout.is_array)
		return spw_array_read(reader);
	rc = reads_json(reader) ? read_objects(reader, spw_window_data(window), size)
				: read_separated(reader, spw_window_data(window), size);
	return rc == SPW_OK && reader->taken.key.size == 0 ? read_any_row(reader) : rc;
}
