#include "formats/files/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#define PAUSE_NANOSECONDS 2000000
#define SEAL UINT64_MAX /* in place of a chunk's number */
#define UNSEALED UINT64_MAX

static struct spw_copy_path chunk_path(const struct spw_env *env, const struct spw_input *input,
				       const struct spw_input_file *file, uint64_t number)
{
	struct spw_copy_path path;

	(void)snprintf(path.text, sizeof(path.text),
		       "%s/ring-%016" PRIx64 "-%zx-%" PRIx64 SPW_SCRATCH_SUFFIX, env->directory,
		       input->ring_id, spw_input_index(input, file), number);
	return path;
}

/* A reader looks at the byte before its range, whatever its format. */
static uint64_t lowest_promised(const struct spw_input *input, uint64_t start)
{
	return start - spw_min(start, input->look_behind + SPW_PAGE);
}

/* A file that stays is swept away with the directory. */
static void remove_chunk(const struct spw_ring *ring, uint64_t number)
{
	(void)spw_try_remove(ring->env,
			     chunk_path(ring->env, ring->input, ring->file, number).text);
}

static void remove_below(struct spw_ring *ring, uint64_t number)
{
	while (ring->oldest > 0 && ring->oldest < number) {
		remove_chunk(ring, ring->oldest);
		ring->oldest = ring->oldest < ring->newest ? ring->oldest + 1 : 0;
	}
}

void spw_ring_raise_floor(struct spw_ring *ring, uint64_t floor)
{
	ring->kept_from = spw_round_down(lowest_promised(ring->input, floor), SPW_CHUNK_SIZE);
	remove_below(ring, ring->kept_from / SPW_CHUNK_SIZE);
}

static int write_chunk(struct spw_ring *ring, uint64_t number, struct spw_slice bytes, size_t at)
{
	struct spw_env *env = ring->env;
	struct spw_file chunk;
	int rc = spw_file_open(env, &chunk, chunk_path(env, ring->input, ring->file, number).text,
			       O_WRONLY | O_CREAT);

	if (rc < 0)
		return rc;
	rc = spw_file_write(env, &chunk, bytes.data, bytes.size, at);
	if (rc == SPW_OK)
		return spw_file_close(env, &chunk);
	spw_file_release(env, &chunk);
	return rc;
}

int spw_ring_write(struct spw_ring *ring, struct spw_slice text, uint64_t offset)
{
	int rc = SPW_OK;

	while (rc == SPW_OK && text.size > 0) {
		uint64_t number = offset / SPW_CHUNK_SIZE;
		size_t at = offset % SPW_CHUNK_SIZE;
		size_t size = spw_min(text.size, SPW_CHUNK_SIZE - at);

		if (number == 0 || offset >= ring->kept_from) {
			if (ring->oldest == 0)
				ring->oldest = number;
			ring->newest = number;
			rc = write_chunk(ring, number, spw_bytes(text.data, size), at);
		}
		text = spw_bytes((const uint8_t *)text.data + size, text.size - size);
		offset += size;
	}
	return rc;
}

int spw_ring_seal(struct spw_ring *ring, uint64_t size)
{
	return write_chunk(ring, SEAL, spw_bytes(&size, sizeof(size)), 0);
}

void spw_ring_remove(struct spw_ring *ring)
{
	remove_chunk(ring, 0);
	remove_below(ring, UINT64_MAX);
	remove_chunk(ring, SEAL);
}

bool spw_ring_holds(const struct spw_text_request *request, uint64_t start)
{
	uint64_t end = request->offset + request->size;

	return end <= SPW_CHUNK_SIZE ||
	       (request->offset >= lowest_promised(request->input, start) &&
		end <= start + request->input->ring_reach);
}

/* A chunk that does not exist yet is empty. */
static int read_chunk(struct spw_env *env, const struct spw_text_request *request, uint64_t number,
		      size_t at, void *data, size_t *size)
{
	struct spw_copy_path path = chunk_path(env, request->input, request->file, number);
	struct spw_file chunk;
	size_t wanted = *size;
	int cause = spw_try_open(env, &chunk, path.text, O_RDONLY, 0);

	*size = 0;
	if (cause == 0) {
		cause = spw_try_read(env, &chunk, data, wanted, at, size);
		spw_file_release(env, &chunk);
	}
	return spw_io_result(env, cause == ENOENT ? 0 : cause, "reading", path.text);
}

/* Sets `*text_size` if the ring is sealed, and otherwise waits a moment. */
static int await_text(struct spw_env *env, const struct spw_text_request *request,
		      uint64_t *text_size)
{
	const char *name = spw_input_text(request->input, request->file->name);
	size_t size = sizeof(*text_size);
	uint64_t sealed;
	int rc;

	if (*text_size != UNSEALED)
		return spw_io_result(env, ENOENT, "reading the decoded text of", name);
	if (atomic_load(&env->cancelled))
		return spw_error_set(&env->error, SPW_ECANCELLED, "cancelled while reading %s",
				     name);
	rc = read_chunk(env, request, SEAL, 0, &sealed, &size);
	if (size == sizeof(sealed))
		*text_size = sealed;
	else
		(void)nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NANOSECONDS }, NULL);
	return rc;
}

int spw_ring_read(struct spw_env *env, struct spw_text_request *request)
{
	uint64_t text_size = UNSEALED;
	int rc = SPW_OK;

	request->got = 0;
	while (rc == SPW_OK && request->got < request->size &&
	       request->offset + request->got < text_size) {
		uint64_t offset = request->offset + request->got;
		size_t at = offset % SPW_CHUNK_SIZE;
		size_t size = spw_min(request->size - request->got, SPW_CHUNK_SIZE - at);

		rc = read_chunk(env, request, offset / SPW_CHUNK_SIZE, at,
				request->data + request->got, &size);
		request->got += size;
		if (rc == SPW_OK && size == 0)
			rc = await_text(env, request, &text_size);
	}
	return rc;
}
