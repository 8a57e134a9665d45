#include "spill/file_reader.h"

#include "spill/fs/local.h"

#include <fcntl.h>

/* A disk has too few operations a second for smaller reads. The page cache reads ahead for those.
 */
#define LEAST_DIRECT_READ (32 * SPW_KIB)

void spw_file_reader_init(struct spw_file_reader *reader, struct spw_env *env, uint8_t *memory,
			  size_t buffer_size)
{
	*reader = (struct spw_file_reader){ .env = env, .buffer_size = buffer_size };
	reader->memory = memory;
}

static void read_ahead(struct spw_file_reader *reader, size_t buffer)
{
	struct spw_request *request = &reader->requests[buffer];
	uint64_t left = spw_round_up(reader->end, SPW_PAGE) - reader->requested;

	*request = (struct spw_request){ .file = &reader->file,
					 .step = SPW_IO_READ,
					 .data = reader->memory + buffer * reader->buffer_size,
					 .size = spw_min(left, reader->buffer_size),
					 .offset = reader->requested };
	reader->requested += request->size;
	if (request->size > 0)
		spw_io_start(reader->env, request);
}

int spw_file_reader_open(struct spw_file_reader *reader, const char *path, uint64_t start,
			 uint64_t end, bool direct)
{
	int rc = spw_file_open(reader->env, &reader->file, path, O_RDONLY);

	if (rc < 0)
		return rc;
	direct = direct && reader->buffer_size >= LEAST_DIRECT_READ;
	spw_file_set_direct(reader->env, &reader->file, direct);
	reader->position = start;
	reader->requested = spw_round_down(start, SPW_PAGE);
	reader->end = end;
	spw_file_expect(reader->env, &reader->file, reader->requested,
			spw_round_up(end, SPW_PAGE) - reader->requested, SPW_EXPECT_ALL);
	reader->available = 0;
	reader->current = 1;
	read_ahead(reader, 0);
	return SPW_OK;
}

void spw_file_reader_close(struct spw_file_reader *reader)
{
	spw_io_abandon(reader->env, &reader->requests[0]);
	spw_io_abandon(reader->env, &reader->requests[1]);
	spw_file_release(reader->env, &reader->file);
}

/* Hands the spent buffer back to the disk and moves on to the other. */
static int switch_buffers(struct spw_file_reader *reader)
{
	struct spw_request *request = &reader->requests[!reader->current];
	uint64_t arrived;
	int rc;

	read_ahead(reader, reader->current);
	reader->current = !reader->current;
	rc = spw_io_wait(reader->env, request);
	if (rc < 0)
		return rc;
	arrived = spw_min(request->offset + (uint64_t)request->result, reader->end);
	if (reader->position < request->offset || reader->position >= arrived)
		return spw_error_set(&reader->env->error, SPW_ECORRUPT, "the file ends too soon");
	reader->next = request->data + (reader->position - request->offset);
	reader->available = arrived - reader->position;
	return SPW_OK;
}

static const uint8_t *consume(struct spw_file_reader *reader, size_t size)
{
	const uint8_t *bytes = reader->next;

	reader->next += size;
	reader->available -= size;
	reader->position += size;
	return bytes;
}

int spw_file_reader_copy(struct spw_file_reader *reader, void *to, size_t size)
{
	for (size_t done = 0; done < size;) {
		int rc = reader->available > 0 ? SPW_OK : switch_buffers(reader);
		size_t taken = spw_min(reader->available, size - done);

		if (rc < 0)
			return rc;
		memcpy((uint8_t *)to + done, consume(reader, taken), taken);
		done += taken;
	}
	return SPW_OK;
}

int spw_file_reader_borrow(struct spw_file_reader *reader, size_t size, uint8_t *spare,
			   const uint8_t **bytes)
{
	if (size <= reader->available) {
		*bytes = consume(reader, size);
		return SPW_OK;
	}
	*bytes = spare;
	return spw_file_reader_copy(reader, spare, size);
}
