/*
 * formats/text/reader.c - lines, words and files as records.
 *
 * The scanner is shown only bytes that lie inside the range, and no more than one
 * record may have, so nothing that it finds needs a check. A record that does not
 * end among those bytes is read by itself, with every check.
 */
#include "formats/files/locator.h"
#include "formats/files/window.h"
#include "formats/scan/scan.h"
#include "formats/text/text.h"

#include <assert.h>
#include <inttypes.h>

#define BOM "\xef\xbb\xbf"
#define BOM_SIZE (sizeof(BOM) - 1)
#define HEAD_SIZE (64 * SPW_KIB)
#define PIECE_SIZE (64 * SPW_KIB)
#define LOW_WATER (4 * SPW_KIB) /* fewer bytes than this are topped up before a scan */

struct text_reader {
	struct spw_reader base;
	const struct spw_input *input;
	const struct spw_scanner *scanner;
	enum spw_text_unit unit;
	uint8_t delimiter;
	uint64_t position, end; /* the range of the records not yet lent */

	/* Of the current file */
	const struct spw_input_file *file;
	struct spw_window window;
	uint64_t limit;         /* records start below this offset */
	struct spw_buffer head; /* empty until it is asked for */
	struct spw_locator locator;

	struct spw_slice lent; /* the bytes of the window that the last batch covers */
	struct spw_record records[SPW_BATCH];
};

static bool yields_files(const struct text_reader *reader)
{
	return reader->unit == SPW_WHOLE_FILES || reader->unit == SPW_FILE_NAMES;
}

static bool ends_at_space(const struct text_reader *reader)
{
	return reader->unit == SPW_WORDS || reader->unit == SPW_FILE_PIECES;
}

static bool drops_bom(const struct text_reader *reader)
{
	return reader->unit == SPW_LINES || reader->unit == SPW_LINE_BLOCKS ||
	       ends_at_space(reader);
}

/* The size of the byte order mark to drop, if `data` starts a file. */
static size_t bom_size(const struct text_reader *reader, const uint8_t *data, size_t size)
{
	bool present = size >= BOM_SIZE && memcmp(data, BOM, BOM_SIZE) == 0;

	return present && drops_bom(reader) ? BOM_SIZE : 0;
}

static const char *file_name(const struct text_reader *reader)
{
	return spw_input_text(reader->input, reader->file->name);
}

static int open_window(struct text_reader *reader, uint64_t offset, uint64_t horizon)
{
	return spw_window_open(reader->base.env, &reader->window, reader->input, reader->file,
			       offset, horizon);
}

static int fill(struct text_reader *reader)
{
	int rc = spw_window_fill(reader->base.env, &reader->window);

	reader->limit = spw_min(reader->limit, reader->window.size);
	return rc;
}

static int refuse(struct text_reader *reader, uint64_t offset, uint64_t size, bool is_all)
{
	struct spw_env *env = reader->base.env;
	int rc = is_all ? spw_refuse_record(env, size) : spw_refuse_record_start(env, size);

	spw_error_prefix(&env->error, "%s, offset %" PRIu64, file_name(reader), offset);
	return rc;
}

/* Lines and words */

/* The index of the first byte that ends a record, or `size`. */
static size_t find_separator(const struct text_reader *reader, const uint8_t *data, size_t size)
{
	const uint8_t *found;

	if (ends_at_space(reader))
		return reader->scanner->find_space(data, size);
	found = memchr(data, reader->delimiter, size);
	return found != NULL ? (size_t)(found - data) : size;
}

/* The bytes of the window that lie inside the range. */
static size_t size_in_range(const struct text_reader *reader)
{
	const struct spw_window *window = &reader->window;

	return spw_min(spw_window_size(window), reader->limit - spw_window_offset(window));
}

/* Takes bytes through the next separator, or else to the end of the range. */
static int skip_record(struct text_reader *reader)
{
	struct spw_window *window = &reader->window;

	while (spw_window_offset(window) < reader->limit) {
		int rc = spw_window_size(window) > 0 ? SPW_OK : fill(reader);
		size_t size = size_in_range(reader);
		size_t found;

		if (rc < 0)
			return rc;
		found = find_separator(reader, spw_window_data(window), size);
		spw_window_take(window, spw_min(found + 1, size));
		if (found < size)
			break;
	}
	return SPW_OK;
}

/* Leaves the window at the first record that starts at `from` or later. */
static int open_text(struct text_reader *reader, uint64_t from)
{
	struct spw_window *window = &reader->window;
	/* Only the byte before it tells whether a record starts at `from`. */
	int rc = open_window(reader, from > BOM_SIZE ? from - 1 : 0, reader->limit);

	if (rc < 0)
		return rc;
	window->task_start = from;
	if (from > BOM_SIZE)
		return skip_record(reader);
	rc = fill(reader);
	if (rc == SPW_OK && drops_bom(reader))
		rc = spw_window_check_start(reader->base.env, window->name,
					    spw_buffer_slice(&window->buffer));
	if (rc < 0)
		return rc;
	spw_window_take(window, bom_size(reader, spw_window_data(window), spw_window_size(window)));
	if (from <= spw_window_offset(window))
		return SPW_OK;
	spw_window_take(window, from - 1 - spw_window_offset(window));
	return skip_record(reader);
}

/* Takes bytes from the window as the batch's. */
static void lend(struct text_reader *reader, size_t size)
{
	reader->lent = spw_bytes(spw_window_data(&reader->window), size);
	spw_window_take(&reader->window, size);
}

/*
 * Reads until the window holds the whole record at its front, and sets `*end` to its end. A record
 * over the limit is only measured: all is dropped but its last byte, which may be a CR.
 */
static int find_record_end(struct text_reader *reader, size_t *end)
{
	struct spw_window *window = &reader->window;
	uint64_t hopeless = spw_window_offset(window) + reader->base.env->largest_record + 1;
	int rc = SPW_OK;

	*end = 0;
	while (rc == SPW_OK) {
		size_t size = spw_window_size(window);

		*end += find_separator(reader, spw_window_data(window) + *end, size - *end);
		if (*end < size)
			return SPW_OK;
		if (spw_window_offset(window) + size > hopeless) {
			spw_window_take(window, size - 1);
			*end = 1;
		}
		if (spw_window_gives_up(window, hopeless))
			return SPW_OK;
		rc = fill(reader);
	}
	return rc < 0 ? rc : SPW_OK;
}

static int read_one_record(struct text_reader *reader)
{
	struct spw_window *window = &reader->window;
	uint64_t start = spw_window_offset(window);
	uint64_t size;
	size_t end;
	bool separated;
	int rc = find_record_end(reader, &end);

	if (rc < 0)
		return rc;
	separated = end < spw_window_size(window);
	size = spw_window_offset(window) + end - start;
	if (separated && reader->unit == SPW_LINE_BLOCKS)
		size++;
	if (separated && reader->unit == SPW_LINES && end > 0)
		size -= spw_window_data(window)[end - 1] == '\r';
	if (size > reader->base.env->largest_record)
		return refuse(reader, start, size, separated || start + size >= window->size);
	reader->records[0] = spw_key_record(spw_window_data(window), size);
	lend(reader, end + separated);
	return SPW_OK;
}

static struct spw_scan split_block(const uint8_t *text, size_t size, struct spw_record *records)
{
	const uint8_t *last = memrchr(text, '\n', size);

	if (last == NULL)
		return (struct spw_scan){ 0, 0 };
	records[0] = spw_key_record(text, (size_t)(last + 1 - text));
	return (struct spw_scan){ 1, records[0].key.size };
}

static struct spw_scan split_piece(const uint8_t *text, size_t size, struct spw_record *records)
{
	while (size > 0 && text[size - 1] != ' ' &&
	       (text[size - 1] < '\t' || text[size - 1] > '\r'))
		size--;
	records[0] = spw_key_record(text, size);
	return (struct spw_scan){ 1, size };
}

static struct spw_scan split(struct text_reader *reader)
{
	const uint8_t *text = spw_window_data(&reader->window);
	size_t size = spw_min(size_in_range(reader), reader->base.env->largest_record);

	if (reader->unit == SPW_WORDS)
		return reader->scanner->split_words(text, size, reader->records);
	if (reader->unit == SPW_LINE_BLOCKS)
		return split_block(text, size, reader->records);
	if (reader->unit == SPW_FILE_PIECES)
		return split_piece(text, spw_min(size, PIECE_SIZE), reader->records);
	return reader->scanner->split_lines(text, size, reader->delimiter,
					    reader->unit == SPW_LINES, reader->records);
}

/* SPW_DONE when the range has no more records in this file. */
static int read_text(struct text_reader *reader, size_t *count)
{
	struct spw_window *window = &reader->window;

	while (spw_window_offset(window) < reader->limit) {
		size_t wanted = spw_min(LOW_WATER, reader->limit - spw_window_offset(window));
		int rc = spw_window_size(window) < wanted ? fill(reader) : SPW_OK;
		struct spw_scan scan;

		if (rc < 0)
			return rc;
		if (spw_window_size(window) == 0)
			break;
		scan = split(reader);
		if (scan.size == 0) {
			*count = 1;
			return read_one_record(reader);
		}
		lend(reader, scan.size);
		*count = scan.count;
		if (scan.count > 0)
			return SPW_OK;
	}
	return SPW_DONE;
}

/* Whole files */

static int read_contents(struct text_reader *reader, struct spw_record *record)
{
	struct spw_env *env = reader->base.env;
	uint64_t size = reader->file->size;
	int rc;

	if (record->key.size + size > env->largest_record)
		return refuse(reader, 0, record->key.size + size, true);
	rc = open_window(reader, 0, size);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &reader->window.buffer, size);
	while (rc == SPW_OK)
		rc = fill(reader);
	if (rc < 0)
		return rc;
	lend(reader, size);
	record->value = reader->lent;
	return SPW_OK;
}

/* A file's record starts at its first position. */
static int read_file(struct text_reader *reader, size_t *count)
{
	const char *name = file_name(reader);

	if (reader->position > reader->file->position)
		return SPW_DONE;
	reader->records[0] = spw_key_record(name, strlen(name));
	*count = 1;
	return reader->unit == SPW_WHOLE_FILES ? read_contents(reader, reader->records) : SPW_OK;
}

/* A file without text still has one piece, an empty one, at its first position. */
static int read_piece(struct text_reader *reader, size_t *count)
{
	struct spw_record *record = reader->records;
	int rc = read_text(reader, count);

	if (rc == SPW_DONE && reader->position == reader->file->position &&
	    spw_window_offset(&reader->window) == reader->window.size) {
		lend(reader, 0);
		*record = spw_key_record(reader->lent.data, 0);
		*count = 1;
		rc = SPW_OK;
	}
	if (rc == SPW_OK)
		*record = (struct spw_record){ spw_string(file_name(reader)), record->key };
	return rc;
}

/* From file to file */

static void advance(struct text_reader *reader, uint64_t offset)
{
	reader->position = spw_min(reader->file->position + offset, reader->end);
}

static void advance_to_next_file(struct text_reader *reader)
{
	reader->position = spw_min(spw_input_file_end(reader->input, reader->file), reader->end);
}

static int enter_file(struct text_reader *reader)
{
	const struct spw_input *input = reader->input;
	const struct spw_input_file *file = spw_input_file_at(input, reader->position);

	reader->file = file;
	reader->limit = spw_min(file->size, reader->end - file->position);
	reader->head.size = 0;
	reader->locator = (struct spw_locator){ 0 };
	return yields_files(reader) ? SPW_OK : open_text(reader, reader->position - file->position);
}

static int verify(struct text_reader *reader)
{
	if (!spw_window_is_open(&reader->window))
		return SPW_OK;
	return spw_window_verify(reader->base.env, &reader->window);
}

static int leave_file(struct text_reader *reader)
{
	int rc = verify(reader);

	spw_window_close(reader->base.env, &reader->window);
	advance_to_next_file(reader);
	reader->file = NULL;
	return rc;
}

/*
 * A range ends inside a streamed file only where an archive is read in slices. If text follows,
 * the file stays open, so that the worker keeps its decoder. Otherwise the range takes in the rest
 * of the file's positions. SPW_DONE in the first case.
 */
static int end_slice(struct text_reader *reader)
{
	uint64_t file_end = spw_input_file_end(reader->input, reader->file);
	uint8_t next;
	size_t got = 0;
	int rc;

	if (reader->file->decoding != SPW_STREAMED || reader->end >= file_end)
		return SPW_OK;
	rc = spw_window_peek_some(reader->base.env, &reader->window, &next, 1,
				  reader->end - reader->file->position, &got);
	if (rc < 0)
		return rc;
	if (got == 0)
		reader->end = file_end;
	reader->position = reader->end;
	return got > 0 ? SPW_DONE : SPW_OK;
}

static int read_batch(struct text_reader *reader, size_t *count)
{
	bool whole = yields_files(reader);
	int rc;

	reader->lent = spw_bytes(NULL, 0);
	if (reader->unit == SPW_FILE_PIECES)
		rc = read_piece(reader, count);
	else
		rc = whole ? read_file(reader, count) : read_text(reader, count);
	if (rc != SPW_OK)
		return rc;
	/* A batch that took no bytes stands for all of its file. */
	if (whole || reader->lent.size == 0)
		advance_to_next_file(reader);
	else
		advance(reader, spw_window_offset(&reader->window));
	return SPW_OK;
}

static int text_next(struct spw_reader *base, struct spw_record **records, size_t *count)
{
	struct text_reader *reader = (struct text_reader *)base;

	*records = reader->records;
	while (reader->file != NULL || reader->position < reader->end) {
		int rc = reader->file != NULL ? SPW_OK : enter_file(reader);

		if (rc == SPW_OK)
			rc = read_batch(reader, count);
		if (rc != SPW_DONE)
			return rc;
		rc = end_slice(reader);
		if (rc == SPW_OK)
			rc = leave_file(reader);
		if (rc != SPW_OK)
			return rc;
	}
	*count = 0;
	return SPW_DONE;
}

static int text_stop(struct spw_reader *base, uint64_t *position)
{
	struct text_reader *reader = (struct text_reader *)base;

	*position = reader->position;
	return verify(reader);
}

/* Where a byte came from */

static bool find_offset(const struct text_reader *reader, const void *where, uint64_t *offset)
{
	const struct spw_window *window = &reader->window;

	*offset = 0;
	if (reader->file == NULL)
		return false;
	if (!spw_points_into(reader->lent, where))
		return spw_points_into(spw_string(file_name(reader)), where);
	*offset = window->base + (uint64_t)((const uint8_t *)where - window->buffer.data);
	return true;
}

static uint64_t text_tell(struct spw_reader *base, const struct spw_record *rest, size_t count)
{
	const struct text_reader *reader = (struct text_reader *)base;
	uint64_t offset;
	bool in_batch = find_offset(reader, rest->key.data, &offset);

	assert(in_batch);
	return reader->file->position + offset;
}

static bool text_divide(struct spw_reader *base, const void *where, uint64_t *position)
{
	const struct text_reader *reader = (struct text_reader *)base;
	uintptr_t index = (uintptr_t)where - (uintptr_t)reader->lent.data;
	uint64_t offset;

	if (reader->unit != SPW_LINE_BLOCKS || index == 0 || index >= reader->lent.size)
		return false;
	if (((const uint8_t *)where)[-1] != '\n' || !find_offset(reader, where, &offset))
		return false;
	*position = reader->file->position + offset;
	return true;
}

static int read_head(struct text_reader *reader)
{
	struct spw_env *env = reader->base.env;
	size_t size = spw_min(reader->file->size, HEAD_SIZE);
	int rc = spw_buffer_reserve(env, &reader->head, size);

	if (rc == SPW_OK && !spw_window_is_open(&reader->window))
		rc = open_window(reader, 0, 0);
	if (rc == SPW_OK)
		rc = spw_window_peek_some(env, &reader->window, reader->head.data, size, 0, &size);
	if (rc == SPW_OK)
		reader->head.size = size;
	return rc;
}

static int text_origin(struct spw_reader *base, const void *where, struct spw_origin *origin)
{
	struct text_reader *reader = (struct text_reader *)base;
	const struct spw_buffer *head = &reader->head;
	size_t dropped;
	int rc;

	if (!find_offset(reader, where, &origin->offset))
		return SPW_DONE;
	rc = head->size > 0 ? SPW_OK : read_head(reader);
	if (rc < 0)
		return rc;
	dropped = bom_size(reader, head->data, head->size);
	origin->file = file_name(reader);
	origin->head = spw_bytes(head->data + dropped, head->size - dropped);
	return SPW_OK;
}

static int text_rank(struct spw_reader *base, const void *where, struct spw_rank *rank)
{
	const struct text_reader *reader = (struct text_reader *)base;

	if (!find_offset(reader, where, &rank->offset))
		return SPW_DONE;
	rank->file = reader->file->rank;
	return SPW_OK;
}

static bool text_locate(struct spw_reader *base, const void *where, char *text, size_t size)
{
	struct text_reader *reader = (struct text_reader *)base;
	uint64_t offset;

	if (!find_offset(reader, where, &offset))
		return false;
	spw_locate(base->env, &reader->locator, &reader->window, reader->delimiter, offset, text,
		   size);
	return true;
}

static void text_release(struct spw_reader *base)
{
	struct text_reader *reader = (struct text_reader *)base;

	spw_window_release(base->env, &reader->window);
	spw_buffer_release(base->env, &reader->head);
}

struct spw_reader *spw_text_reader_new(struct spw_env *env, const struct spw_input *input,
				       enum spw_text_unit unit, uint64_t start, uint64_t end)
{
	static const struct spw_reader_ops ops = {
		.next = text_next,
		.stop = text_stop,
		.tell = text_tell,
		.divide = text_divide,
		.origin = text_origin,
		.rank = text_rank,
		.locate = text_locate,
		.release = text_release,
	};
	struct text_reader *reader;

	if ((unsigned)unit > SPW_FILE_PIECES) {
		spw_error_format(&env->error, SPW_EINVAL, "there is no text unit %d", (int)unit);
		return NULL;
	}
	reader = spw_new(env, sizeof(*reader));
	if (reader == NULL)
		return NULL;
	reader->base = (struct spw_reader){ &ops, env };
	reader->input = input;
	reader->scanner = spw_scanner_best();
	reader->unit = unit;
	reader->delimiter = unit == SPW_NUL_LINES ? '\0' : '\n';
	reader->position = start;
	reader->end = spw_min(end, input->size);
	return &reader->base;
}
