/*
 * formats/table/array.c - the rows of a file that is one array of JSON.
 *
 * A row starts behind the opening bracket, or behind a comma of the array itself. Only a walk from
 * the file's start tells those commas from others. So a worker leaves a landmark where it stops,
 * and its next task walks on from there.
 */
#include "formats/json/array.h"
#include "formats/table/batch.h"

#include <inttypes.h>

#define BATCH_SIZE (64 * SPW_KIB)

static void leave_landmark(struct table_reader *reader, uint64_t offset)
{
	reader->base.env->landmark = (struct spw_landmark){ reader->file, offset };
}

static int refuse(struct table_reader *reader, uint64_t offset, const char *fault)
{
	return spw_batch_blame(reader, offset,
			       spw_error_set(&reader->base.env->error, SPW_EDATA, "%s", fault));
}

int spw_array_seek(struct table_reader *reader, uint64_t from)
{
	struct spw_env *env = reader->base.env;
	struct spw_window *window = &reader->window;
	struct spw_json_walk walk = { 0 };
	uint64_t start = env->landmark.file == reader->file && env->landmark.offset <= from
				 ? env->landmark.offset
				 : reader->layout.first_row;
	int rc;

	spw_window_close(env, window);
	rc = spw_window_open(env, window, reader->input, reader->file, start, reader->limit);
	while (rc == SPW_OK && start < from) {
		size_t size = spw_window_size(window);
		size_t end = spw_json_item_end(&walk, spw_window_data(window), size);

		if (end < size && spw_window_data(window)[end] == ']')
			rc = SPW_DONE;
		spw_window_take(window, spw_min(end + 1, size));
		if (end == size)
			rc = spw_window_fill(env, window);
		else
			start = spw_window_offset(window);
	}
	/* The task that has the last row checks how the file ends. */
	if (rc == SPW_DONE)
		reader->limit = 0;
	return rc < 0 ? rc : SPW_OK;
}

/* Where the window's first byte that is no white space lies in the file. */
static uint64_t offset_of_text(const struct spw_window *window)
{
	const uint8_t *data = spw_window_data(window);
	struct spw_slice text = spw_json_trim(spw_bytes(data, spw_window_size(window)));

	return spw_window_offset(window) + (size_t)((const uint8_t *)text.data - data);
}

/* Fills the window with its first row, the comma or bracket behind that, and a byte more. */
static int fetch_item(struct table_reader *reader, size_t *end)
{
	struct spw_env *env = reader->base.env;
	struct spw_window *window = &reader->window;
	struct spw_json_walk walk = { 0 };
	int rc = SPW_OK;

	for (*end = 0; rc == SPW_OK; rc = spw_window_fill(env, window)) {
		size_t size = spw_window_size(window);

		*end += spw_json_item_end(&walk, spw_window_data(window) + *end, size - *end);
		if (*end > env->largest_record) {
			rc = spw_refuse_record_start(env, *end);
			return spw_batch_blame(reader, spw_window_offset(window), rc);
		}
		if (*end + 1 < size || (*end < size && spw_window_data(window)[*end] == ']'))
			return SPW_OK;
	}
	if (rc < 0)
		return rc;
	return refuse(reader, offset_of_text(window),
		      "the array is not closed: the file is cut short, or this item is malformed");
}

/* For a window at the closing bracket. */
static int check_end(struct table_reader *reader)
{
	struct spw_window *window = &reader->window;
	int rc = SPW_OK;

	for (spw_window_take(window, 1); rc == SPW_OK;
	     rc = spw_window_fill(reader->base.env, window)) {
		spw_window_take(window, offset_of_text(window) - spw_window_offset(window));
		if (spw_window_size(window) > 0)
			return refuse(reader, spw_window_offset(window), "text follows the array");
	}
	return rc < 0 ? rc : SPW_DONE;
}

/* A row that is written out must be one line. */
static int add_item(struct table_reader *reader, size_t *count, struct spw_slice item)
{
	struct spw_buffer *copies = &reader->copies;

	item = spw_json_trim(item);
	reader->starts[*count] = item.data;
	if (!spw_is_survey(reader) && reader->shaper.method != SPW_TEXT_NONE &&
	    memchr(item.data, reader->layout.syntax.newline, item.size) != NULL &&
	    spw_json_is_object(item)) {
		uint8_t *copy = copies->data + copies->size;

		item = spw_bytes(copy, (size_t)(spw_json_compact(copy, item) - copy));
		copies->size += item.size;
	}
	return spw_batch_add_object(reader, count, item);
}

int spw_array_read(struct table_reader *reader)
{
	struct spw_window *window = &reader->window;
	size_t most = spw_is_survey(reader) ? SPW_BATCH : reader->shaper.most_rows;
	size_t count = 0;
	size_t start = 0;
	size_t end, reach;
	const uint8_t *text;
	int rc;

	if (reader->is_at_array_end) {
		reader->is_at_array_end = false;
		return check_end(reader);
	}
	rc = fetch_item(reader, &end);
	text = spw_window_data(window);
	reach = spw_min(spw_window_size(window),
			spw_min(BATCH_SIZE, reader->base.env->largest_record));
	reader->walked = true;
	reader->copies.size = 0;
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(reader->base.env, &reader->copies, spw_max(end, reach));
	while (rc == SPW_OK) {
		rc = add_item(reader, &count, spw_bytes(text + start, end - start));
		reader->is_at_array_end = text[end] == ']';
		start = end + !reader->is_at_array_end;
		if (reader->is_at_array_end || count == most || start >= reach ||
		    spw_window_offset(window) + start >= reader->limit)
			break;
		end = start +
		      spw_json_item_end(&(struct spw_json_walk){ 0 }, text + start, reach - start);
		if (end + 1 >= reach)
			break;
	}
	/* No row starts at the bracket, so the task must go on to check what follows it. */
	reader->base.stopping = reader->is_at_array_end ? SPW_CANNOT_STOP : SPW_MAY_STOP;
	if (reader->is_at_array_end)
		reader->limit = UINT64_MAX;
	else
		leave_landmark(reader, spw_window_offset(window) + start);
	return rc < 0 ? rc : spw_batch_finish(reader, start, count, SPW_BATCH_QUOTED);
}
