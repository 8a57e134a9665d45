/*
 * formats/saved/reader.c - the records of spw_save() that lie in a range of positions.
 *
 * The marker is sought only once, and before the range. From there each header leads to
 * the next, so a damaged marker in the range is met, and never passed over.
 */
#include "formats/files/window.h"
#include "formats/saved/format.h"
#include "formats/saved/saved.h"

#include <inttypes.h>

#define HEADER_SIZE sizeof(struct spw_saved_header)
#define HEAD_SIZE sizeof(struct spw_saved_head)
#define SEARCH_SIZE (SPW_SAVED_BLOCK + SPW_SAVED_MARKER_SIZE)

struct binary_reader {
	struct spw_reader reader;
	const struct spw_input *input;
	uint64_t position; /* everything before it has been lent */
	uint64_t end;
	struct spw_window window;
	uint64_t block; /* offsets in the open file: of the current block, */
	uint64_t next_block;
	uint64_t tail;
	struct spw_saved_header header; /* of the current block; all zero before the first */
	struct spw_buffer stored;
	struct spw_buffer payload;
	size_t parsed;  /* bytes of the payload, */
	size_t batches; /* and the batches that they made */
	struct spw_buffer long_record;
	struct spw_record batch[SPW_BATCH];
};

static int malformed(struct binary_reader *reader, uint64_t offset, const char *problem)
{
	struct spw_env *env = reader->reader.env;
	int rc = spw_window_verify(env, &reader->window);

	if (rc < 0)
		return rc;
	return spw_error_set(&env->error, SPW_EDATA, "%s, offset %" PRIu64 ": %s",
			     reader->window.name, offset, problem);
}

static int damaged(struct binary_reader *reader, uint64_t offset)
{
	return malformed(reader, offset, "the file is damaged; restore it or save it again");
}

static int peek(struct binary_reader *reader, void *to, size_t size, uint64_t offset)
{
	return spw_window_peek(reader->reader.env, &reader->window, to, size, offset);
}

static int check_head(struct binary_reader *reader)
{
	struct spw_saved_head head = { .version = SPW_SAVED_VERSION };
	int rc = peek(reader, &head, spw_min(HEAD_SIZE, reader->window.source->size), 0);

	if (rc < 0)
		return rc;
	if (memcmp(head.magic, SPW_SAVED_MAGIC, sizeof(head.magic)) != 0)
		return malformed(reader, 0, "not a file that spw_save() wrote, or a damaged one");
	if (head.version > SPW_SAVED_VERSION)
		return spw_error_set(&reader->reader.env->error, SPW_EDATA,
				     "%s, offset %zu: format version %" PRIu32
				     " is later than this spillway's %d; use a newer spillway",
				     reader->window.name, sizeof(head.magic), head.version,
				     SPW_SAVED_VERSION);
	return head.version == SPW_SAVED_VERSION ? SPW_OK : damaged(reader, sizeof(head.magic));
}

static int check_tail(struct binary_reader *reader)
{
	uint64_t size = reader->window.source->size;
	struct spw_saved_header tail = { .kind = 0 };
	int rc = SPW_OK;

	reader->tail = size - spw_min(size, HEADER_SIZE);
	if (reader->tail >= HEAD_SIZE)
		rc = peek(reader, &tail, sizeof(tail), reader->tail);
	if (rc < 0 || (spw_saved_header_valid(&tail) && tail.kind == SPW_SAVED_TAIL))
		return rc;
	return malformed(
		reader, size,
		"the file is cut short or its end is damaged; restore it or save it again");
}

/* Finds a block that starts at `offset` or before it. */
static int find_block(struct binary_reader *reader, uint64_t offset)
{
	const uint8_t *marker;
	uint64_t from;
	int rc;

	reader->next_block = offset >= reader->tail ? reader->tail : HEAD_SIZE;
	if (offset >= reader->tail || offset < HEAD_SIZE + SPW_SAVED_BLOCK)
		return SPW_OK;
	from = offset - SPW_SAVED_BLOCK;
	rc = peek(reader, reader->stored.data, SEARCH_SIZE, from);
	if (rc < 0)
		return rc;
	marker = memmem(reader->stored.data, SEARCH_SIZE, SPW_SAVED_MARKER, SPW_SAVED_MARKER_SIZE);
	if (marker == NULL)
		return damaged(reader, offset);
	reader->next_block = from + (uint64_t)(marker - reader->stored.data);
	return SPW_OK;
}

static int open_file(struct binary_reader *reader)
{
	const struct spw_input *input = reader->input;
	const struct spw_input_file *file = spw_input_file_at(input, reader->position);
	uint64_t offset = reader->position - file->position;
	int rc = spw_window_open(reader->reader.env, &reader->window, input, file, offset,
				 spw_min(reader->end - file->position, file->size));

	reader->header = (struct spw_saved_header){ .kind = 0 };
	if (rc == SPW_OK)
		rc = check_head(reader);
	if (rc == SPW_OK)
		rc = check_tail(reader);
	return rc < 0 ? rc : find_block(reader, offset);
}

static int close_file(struct binary_reader *reader)
{
	const struct spw_input_file *file = reader->window.source;
	int rc = spw_window_verify(reader->reader.env, &reader->window);

	spw_window_close(reader->reader.env, &reader->window);
	reader->position = spw_min(file->position + file->size + 1, reader->end);
	return rc;
}

static int read_header(struct binary_reader *reader)
{
	struct spw_saved_header *header = &reader->header;
	bool after_whole_records = header->kind == SPW_SAVED_RECORDS;
	int rc;

	reader->block = reader->next_block;
	rc = peek(reader, header, HEADER_SIZE, reader->block);
	if (rc < 0)
		return rc;
	reader->next_block = reader->block + HEADER_SIZE + header->stored_size;
	if (!spw_saved_header_valid(header) || header->kind == SPW_SAVED_TAIL ||
	    reader->next_block > reader->tail ||
	    (after_whole_records && header->kind == SPW_SAVED_CONTINUED))
		return damaged(reader, reader->block);
	return SPW_OK;
}

/* Puts the `header.size` bytes of the current block at `to`, which is padded. */
static int read_payload(struct binary_reader *reader, uint8_t *to)
{
	const struct spw_saved_header *header = &reader->header;
	uint8_t *stored = header->stored_size < header->size ? reader->stored.data : to;
	int rc = peek(reader, stored, header->stored_size, reader->block + HEADER_SIZE);

	if (rc < 0)
		return rc;
	if (!spw_saved_unseal(header, stored))
		return damaged(reader, reader->block);
	if (stored != to)
		rc = spw_codec_decompress(reader->reader.env,
					  spw_bytes(stored, header->stored_size), to, header->size);
	return rc == SPW_ECORRUPT ? damaged(reader, reader->block) : rc;
}

static uint64_t position_of(const struct binary_reader *reader, uint64_t offset)
{
	return reader->window.source->position + offset;
}

/* Moves on by a block, and reads it if some batch of it may lie in the range. */
static int next_block(struct binary_reader *reader)
{
	int rc;

	reader->payload.size = reader->parsed = reader->batches = 0;
	spw_buffer_release(reader->reader.env, &reader->long_record);
	if (reader->next_block == reader->tail ||
	    position_of(reader, reader->next_block) >= reader->end)
		return close_file(reader);
	rc = read_header(reader);
	if (rc < 0 || reader->header.kind == SPW_SAVED_CONTINUED)
		return rc;
	if (position_of(reader, reader->block) +
		    (reader->header.kind == SPW_SAVED_LONG ? 1 : SPW_SAVED_BATCHES) <=
	    reader->position)
		return SPW_OK;
	reader->payload.size = reader->header.size;
	return read_payload(reader, reader->payload.data);
}

static int refuse(struct binary_reader *reader, size_t size)
{
	struct spw_env *env = reader->reader.env;
	int rc = spw_refuse_record(env, size);

	spw_error_prefix(&env->error, "%s, offset %" PRIu64, reader->window.name, reader->block);
	return rc;
}

/* Returns where the key starts. Reads into the padding at worst. */
SPW_INLINE const uint8_t *get_sizes(const uint8_t *from, struct spw_record *record)
{
	return spw_varint_get(spw_varint_get(from, &record->key.size), &record->value.size);
}

static int parse_batch(struct binary_reader *reader, size_t *count)
{
	const uint8_t *start = reader->payload.data;
	const size_t largest = reader->reader.env->largest_record;
	const size_t end = reader->payload.size;
	size_t at = reader->parsed;
	size_t made = 0;

	for (; made < SPW_BATCH && at < end; made++) {
		struct spw_record *record = &reader->batch[made];
		const uint8_t *key = get_sizes(start + at, record);
		size_t size = record->key.size + record->value.size;

		at = (size_t)(key - start) + size;
		if (SPW_UNLIKELY(at > end))
			return damaged(reader, reader->block);
		if (SPW_UNLIKELY(size > largest))
			return refuse(reader, size);
		record->key.data = key;
		record->value.data = key + record->key.size;
	}
	reader->parsed = at;
	*count = made;
	return ++reader->batches > SPW_SAVED_BATCHES ? damaged(reader, reader->block) : SPW_OK;
}

static int gather_long_record(struct binary_reader *reader, size_t *count)
{
	struct spw_record *record = &reader->batch[0];
	struct spw_buffer *whole = &reader->long_record;
	const uint8_t *key = get_sizes(reader->payload.data, record);
	size_t sizes = (size_t)(key - reader->payload.data);
	size_t size = record->key.size + record->value.size;
	int rc;

	if (sizes > reader->payload.size || reader->payload.size - sizes > size)
		return damaged(reader, reader->block);
	if (size > reader->reader.env->largest_record)
		return refuse(reader, size);
	rc = spw_buffer_reserve(reader->reader.env, whole, size);
	if (rc == SPW_OK)
		rc = spw_buffer_assign(reader->reader.env, whole,
				       spw_bytes(key, reader->payload.size - sizes));
	while (rc == SPW_OK && whole->size < size) {
		rc = read_header(reader);
		if (rc < 0)
			return rc;
		if (reader->header.kind != SPW_SAVED_CONTINUED ||
		    reader->header.size > size - whole->size)
			return damaged(reader, reader->block);
		rc = read_payload(reader, whole->data + whole->size);
		whole->size += reader->header.size;
	}
	if (rc < 0)
		return rc;
	record->key.data = whole->data;
	record->value.data = whole->data + record->key.size;
	reader->parsed = reader->payload.size;
	*count = 1;
	return SPW_OK;
}

/* Leaves `count` 0 for a batch that lies before the range. */
static int next_batch(struct binary_reader *reader, size_t *count)
{
	uint64_t position = position_of(reader, reader->block) + reader->batches;
	int rc;

	if (position >= reader->end)
		return close_file(reader);
	rc = reader->header.kind == SPW_SAVED_LONG ? gather_long_record(reader, count)
						   : parse_batch(reader, count);
	if (rc < 0 || position < reader->position)
		*count = 0;
	else
		reader->position = position + 1;
	return rc;
}

static int binary_next(struct spw_reader *base, struct spw_record **records, size_t *count)
{
	struct binary_reader *reader = (struct binary_reader *)base;
	int rc = SPW_OK;

	*records = reader->batch;
	*count = 0;
	while (rc == SPW_OK && *count == 0) {
		if (!spw_window_is_open(&reader->window))
			rc = reader->position < reader->end ? open_file(reader) : SPW_DONE;
		else if (reader->parsed < reader->payload.size)
			rc = next_batch(reader, count);
		else
			rc = next_block(reader);
	}
	return rc;
}

static int binary_stop(struct spw_reader *base, uint64_t *position)
{
	struct binary_reader *reader = (struct binary_reader *)base;

	*position = reader->position;
	return spw_window_is_open(&reader->window) ? spw_window_verify(base->env, &reader->window)
						   : SPW_OK;
}

static void binary_release(struct spw_reader *base)
{
	struct binary_reader *reader = (struct binary_reader *)base;

	spw_window_release(base->env, &reader->window);
	spw_buffer_release(base->env, &reader->stored);
	spw_buffer_release(base->env, &reader->payload);
	spw_buffer_release(base->env, &reader->long_record);
}

struct spw_reader *spw_saved_reader_new(struct spw_env *env, const struct spw_input *input,
					uint64_t start, uint64_t end)
{
	static const struct spw_reader_ops ops = { .next = binary_next,
						   .stop = binary_stop,
						   .release = binary_release };
	struct binary_reader *reader = spw_new(env, sizeof(*reader));

	if (reader == NULL)
		return NULL;
	reader->reader = (struct spw_reader){ .ops = &ops, .env = env };
	reader->input = input;
	reader->position = start;
	reader->end = spw_min(end, input->size);
	if (spw_codec_prepare_decompressor(env) < 0 ||
	    spw_buffer_reserve(env, &reader->stored, SEARCH_SIZE) < 0 ||
	    spw_buffer_reserve(env, &reader->payload, SPW_SAVED_PAYLOAD) < 0) {
		spw_reader_free(&reader->reader);
		return NULL;
	}
	return &reader->reader;
}
