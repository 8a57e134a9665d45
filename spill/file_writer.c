#include "spill/file_writer.h"

#include "spill/fs/local.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>

#define LEAST_EXTENSION (4 * SPW_MIB)
#define GREATEST_EXTENSION (256 * SPW_MIB)

int spw_file_writer_init(struct spw_file_writer *writer, struct spw_env *env, size_t buffer_size)
{
	*writer = (struct spw_file_writer){
		.env = env,
		.buffer_size = spw_round_up(buffer_size, SPW_PAGE),
	};
	return spw_io_buffer_reserve(env, &writer->memory,
				     SPW_WRITER_BUFFERS * writer->buffer_size);
}

void spw_file_writer_release(struct spw_file_writer *writer)
{
	if (writer->env == NULL)
		return;
	for (size_t i = 0; i < SPW_WRITER_BUFFERS; i++)
		spw_io_abandon(writer->env, &writer->requests[i]);
	spw_file_release(writer->env, &writer->file);
	spw_io_buffer_release(writer->env, &writer->memory);
	*writer = (struct spw_file_writer){ 0 };
}

static uint8_t *current_buffer(const struct spw_file_writer *writer)
{
	return writer->memory.data + writer->current * writer->buffer_size;
}

int spw_file_writer_open(struct spw_file_writer *writer, const char *path, int flags, uint64_t keep)
{
	size_t got;
	int rc = spw_file_open(writer->env, &writer->file, path, O_RDWR | flags);

	writer->current = 0;
	writer->offset = spw_round_down(keep, SPW_PAGE);
	writer->filled = keep - writer->offset;
	writer->allocated = writer->offset;
	if (rc < 0 || writer->filled == 0)
		return rc;
	rc = spw_file_read(writer->env, &writer->file, current_buffer(writer), writer->filled,
			   writer->offset, &got);
	if (rc == SPW_OK && got < writer->filled)
		return spw_error_system(&writer->env->error, ENODATA, "reading %s", path);
	return rc;
}

/*
 * A direct write past the end of the file is synchronous, so the end is kept ahead
 * of the writes. If that fails, they will find out whether it mattered. Each extension waits for
 * the writes in flight, so the fewer the better.
 */
static void extend_file(struct spw_file_writer *writer)
{
	uint64_t wanted = writer->extends_far ? 8 * writer->offset : writer->offset / 4;
	uint64_t extension = spw_clamp(wanted, LEAST_EXTENSION, GREATEST_EXTENSION);

	if (writer->offset + writer->buffer_size <= writer->allocated)
		return;
	spw_file_set_direct(writer->env, &writer->file, true);
	spw_file_preallocate(&writer->file, writer->offset, extension);
	writer->allocated = writer->offset + extension;
}

static void start_current(struct spw_file_writer *writer, size_t size)
{
	struct spw_request *request = &writer->requests[writer->current];

	*request = (struct spw_request){ .file = &writer->file,
					 .step = SPW_IO_WRITE,
					 .data = current_buffer(writer),
					 .size = size,
					 .offset = writer->offset };
	spw_io_start(writer->env, request);
}

static int wait_for(struct spw_file_writer *writer, size_t buffer)
{
	double start = spw_now();
	int rc = spw_io_wait(writer->env, &writer->requests[buffer]);

	writer->seconds_waited += spw_now() - start;
	return rc;
}

uint8_t *spw_file_writer_room(struct spw_file_writer *writer, size_t *size)
{
	*size = writer->buffer_size - writer->filled;
	return current_buffer(writer) + writer->filled;
}

int spw_file_writer_advance(struct spw_file_writer *writer, size_t size)
{
	assert(size <= writer->buffer_size - writer->filled);
	writer->filled += size;
	if (writer->filled < writer->buffer_size)
		return SPW_OK;
	extend_file(writer);
	start_current(writer, writer->buffer_size);
	writer->offset += writer->buffer_size;
	writer->filled = 0;
	writer->current = (writer->current + 1) % SPW_WRITER_BUFFERS;
	return wait_for(writer, writer->current);
}

int spw_file_writer_append(struct spw_file_writer *writer, const void *data, size_t size)
{
	const uint8_t *from = data;
	int rc = SPW_OK;

	while (size > 0 && rc == SPW_OK) {
		size_t room;
		uint8_t *to = spw_file_writer_room(writer, &room);
		size_t taken = spw_min(room, size);

		memcpy(to, from, taken);
		from += taken;
		size -= taken;
		rc = spw_file_writer_advance(writer, taken);
	}
	return rc;
}

/*
 * Completes all writes, oldest first, and writes the unfinished buffer too. That buffer stays
 * current, to be written again when it is full. A direct write is always padded to a page.
 */
static int drain(struct spw_file_writer *writer, bool pad)
{
	size_t size = spw_round_up(writer->filled, pad || writer->file.direct ? SPW_PAGE : 1);
	int rc = SPW_OK;

	memset(current_buffer(writer) + writer->filled, 0, size - writer->filled);
	if (size > 0)
		start_current(writer, size);
	for (size_t i = 1; i <= SPW_WRITER_BUFFERS && rc == SPW_OK; i++)
		rc = wait_for(writer, (writer->current + i) % SPW_WRITER_BUFFERS);
	return rc;
}

int spw_file_writer_skip(struct spw_file_writer *writer, uint64_t size)
{
	int rc;

	assert(writer->filled % SPW_PAGE == 0 && size % SPW_PAGE == 0);
	rc = drain(writer, false);
	writer->offset += writer->filled + size;
	writer->filled = 0;
	return rc;
}

int spw_file_writer_sync(struct spw_file_writer *writer)
{
	int rc;

	/* Elsewhere the unfinished buffer could not be written a second time. */
	if (!spw_file_is_local(&writer->file))
		return SPW_OK;
	rc = drain(writer, false);
	return rc < 0 ? rc : spw_file_sync(writer->env, &writer->file);
}

int spw_file_writer_finish(struct spw_file_writer *writer, struct spw_slice trailer)
{
	struct spw_env *env = writer->env;
	uint64_t size = spw_file_writer_size(writer);
	int rc = drain(writer, trailer.size > 0);

	if (rc == SPW_OK && trailer.size > 0) {
		size = spw_round_up(size, SPW_PAGE);
		spw_file_set_direct(env, &writer->file, false);
		rc = spw_file_write(env, &writer->file, trailer.data, trailer.size, size);
		size += trailer.size;
	}
	/* Only a local file has been extended past its end. */
	if (rc == SPW_OK && spw_file_is_local(&writer->file))
		rc = spw_file_truncate(env, &writer->file, size);
	if (rc == SPW_OK && !writer->skips_sync)
		rc = spw_file_sync(env, &writer->file);
	return rc < 0 ? rc : spw_file_close(env, &writer->file);
}
