#include "formats/files/ring.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#define PAUSE_NANOSECONDS 2000000

/* These two files are named like chunks. The second is empty, and made by a reader that waits. */
#define TABLE UINT64_MAX
#define PLEA (UINT64_MAX - 1)

static struct spw_copy_path chunk_path(const struct spw_env *env, const struct spw_input *input,
				       const struct spw_input_file *file, uint64_t number)
{
	struct spw_copy_path path;

	(void)snprintf(path.text, sizeof(path.text),
		       "%s/ring-%016" PRIx64 "-%zx-%" PRIx64 SPW_SCRATCH_SUFFIX, env->directory,
		       input->ring_id, spw_input_index(input, file), number);
	return path;
}

static struct spw_copy_path own_path(const struct spw_ring *ring, uint64_t number)
{
	return chunk_path(ring->env, ring->input, ring->file, number);
}

/* A reader looks at the byte before its range, whatever its format. */
static uint64_t lowest_promised(const struct spw_input *input, uint64_t start)
{
	return start - spw_min(start, input->look_behind + SPW_PAGE);
}

/* A file that stays is swept away with the directory. */
static bool remove_chunk(const struct spw_ring *ring, uint64_t number)
{
	return spw_try_remove(ring->env, own_path(ring, number).text) == 0;
}

/* Takes the oldest chunk off the list, if it ends by `offset`. */
static bool take_oldest(struct spw_ring *ring, uint64_t offset, uint64_t *number)
{
	uint64_t *ends = SPW_ITEMS(ring->ends, uint64_t);

	if (ring->ends.size == 0 || ends[0] > offset)
		return false;
	*number = ring->count - SPW_LENGTH(ring->ends, uint64_t);
	ring->ends.size -= sizeof(*ends);
	memmove(ends, ends + 1, ring->ends.size);
	return true;
}

static void remove_up_to(struct spw_ring *ring, uint64_t offset)
{
	uint64_t number;

	while (take_oldest(ring, offset, &number))
		remove_chunk(ring, number);
}

void spw_ring_raise_floor(struct spw_ring *ring, uint64_t floor)
{
	ring->kept_from = lowest_promised(ring->input, floor);
}

int spw_ring_recycle(struct spw_ring *ring, const char *path)
{
	uint64_t number;

	if (!take_oldest(ring, ring->kept_from, &number))
		return SPW_OK;
	return spw_path_rename(ring->env, own_path(ring, number).text, path);
}

static int enter(struct spw_ring *ring, struct spw_chunk chunk)
{
	struct spw_env *env = ring->env;
	int rc = SPW_OK;

	if (chunk.start < SPW_RING_HEAD)
		ring->head_count++;
	else
		rc = spw_buffer_append(env, &ring->ends, &chunk.end, sizeof(chunk.end));
	if (rc < 0)
		return rc;
	ring->count++;
	/* Files that wait to be reused must not make the ring longer. */
	remove_up_to(ring, spw_min(ring->kept_from,
				   chunk.end - spw_min(chunk.end, ring->input->ring_reach)));
	return spw_path_write(env, own_path(ring, TABLE).text, spw_bytes(&chunk, sizeof(chunk)),
			      (ring->count - 1) * sizeof(chunk));
}

static int begin_chunk(struct spw_ring *ring, uint64_t offset)
{
	struct spw_copy_path path = own_path(ring, ring->count);
	int rc = spw_ring_recycle(ring, path.text);

	ring->next = (struct spw_chunk){ offset, offset };
	return rc < 0 ? rc : spw_file_open(ring->env, &ring->open, path.text, O_WRONLY | O_CREAT);
}

int spw_ring_write(struct spw_ring *ring, struct spw_slice text, uint64_t offset)
{
	bool is_wanted = offset < SPW_RING_HEAD || offset + text.size > ring->kept_from;
	int rc = SPW_OK;

	if (text.size == 0)
		return SPW_OK;
	if (!is_wanted)
		return spw_ring_end_chunk(ring);
	if (ring->open.path == NULL)
		rc = begin_chunk(ring, offset);
	if (rc < 0)
		return rc;
	assert(offset == ring->next.end);
	ring->next.end += text.size;
	return spw_file_write(ring->env, &ring->open, text.data, text.size,
			      offset - ring->next.start);
}

int spw_ring_end_chunk(struct spw_ring *ring)
{
	int rc;

	if (ring->open.path == NULL)
		return SPW_OK;
	rc = spw_file_truncate(ring->env, &ring->open, ring->next.end - ring->next.start);
	if (rc == SPW_OK)
		rc = spw_file_close(ring->env, &ring->open);
	return rc < 0 ? rc : enter(ring, ring->next);
}

int spw_ring_adopt(struct spw_ring *ring, const char *path, struct spw_chunk chunk)
{
	int rc = spw_path_rename(ring->env, path, own_path(ring, ring->count).text);

	assert(ring->open.path == NULL && chunk.start < chunk.end);
	return rc < 0 ? rc : enter(ring, chunk);
}

int spw_ring_seal(struct spw_ring *ring, uint64_t size)
{
	assert(ring->open.path == NULL);
	return enter(ring, (struct spw_chunk){ size, size });
}

bool spw_ring_is_awaited(const struct spw_ring *ring)
{
	return remove_chunk(ring, PLEA);
}

void spw_ring_remove(struct spw_ring *ring)
{
	spw_file_release(ring->env, &ring->open);
	remove_chunk(ring, ring->count);
	remove_up_to(ring, UINT64_MAX);
	while (ring->head_count > 0)
		remove_chunk(ring, --ring->head_count);
	remove_chunk(ring, TABLE);
	remove_chunk(ring, PLEA);
	spw_buffer_release(ring->env, &ring->ends);
}

bool spw_ring_holds(const struct spw_text_request *request, uint64_t start)
{
	uint64_t end = request->offset + request->size;

	return end <= SPW_RING_HEAD || (request->offset >= lowest_promised(request->input, start) &&
					end <= start + request->input->ring_reach);
}

/* Gives the first chunk that ends past `offset`, or else the last. Returns 0 or an errno. */
static int search_table(struct spw_env *env, struct spw_file *table, uint64_t offset,
			uint64_t *number, struct spw_chunk *chunk)
{
	struct spw_path_status status;
	int cause = spw_try_examine_file(env, table, &status);
	uint64_t low = 0;
	uint64_t high = cause == 0 ? status.size / sizeof(*chunk) : 0;
	uint64_t last = high - 1;

	if (cause == 0 && high == 0)
		return ENOENT;
	while (cause == 0 && low < high) {
		uint64_t middle = low + (high - low) / 2;
		struct spw_chunk entry = { 0 };
		size_t got;

		cause = spw_try_read(env, table, &entry, sizeof(entry), middle * sizeof(entry),
				     &got);
		if (entry.end > offset || middle == last) {
			*number = middle;
			*chunk = entry;
			high = middle;
		} else {
			low = middle + 1;
		}
	}
	return cause;
}

/* Leaves `*chunk` alone while the table is empty. */
static int find_chunk(struct spw_env *env, const struct spw_text_request *request, uint64_t *number,
		      struct spw_chunk *chunk)
{
	struct spw_copy_path path = chunk_path(env, request->input, request->file, TABLE);
	struct spw_file table;
	int cause = spw_try_open(env, &table, path.text, O_RDONLY, 0);

	if (cause == 0) {
		cause = search_table(env, &table, request->offset + request->got, number, chunk);
		spw_file_release(env, &table);
	}
	return spw_io_result(env, cause == ENOENT ? 0 : cause, "reading", path.text);
}

static int read_chunk(struct spw_env *env, struct spw_text_request *request, uint64_t number,
		      struct spw_chunk chunk)
{
	struct spw_copy_path path = chunk_path(env, request->input, request->file, number);
	uint64_t offset = request->offset + request->got;
	size_t size = spw_min(request->size - request->got, chunk.end - offset);
	size_t got = 0;
	struct spw_file file;
	int cause =
		offset < chunk.start ? ENOENT : spw_try_open(env, &file, path.text, O_RDONLY, 0);

	if (cause == 0) {
		cause = spw_try_read(env, &file, request->data + request->got, size,
				     offset - chunk.start, &got);
		spw_file_release(env, &file);
	}
	request->got += got;
	return spw_io_result(env, cause == 0 && got < size ? ENODATA : cause, "reading", path.text);
}

static int await_text(struct spw_env *env, const struct spw_text_request *request)
{
	struct spw_copy_path path = chunk_path(env, request->input, request->file, PLEA);
	struct spw_file plea;
	int rc;

	if (atomic_load(&env->cancelled))
		return spw_error_set(&env->error, SPW_ECANCELLED, "cancelled while reading %s",
				     spw_input_text(request->input, request->file->name));
	rc = spw_file_open(env, &plea, path.text, O_WRONLY | O_CREAT);
	if (rc < 0)
		return rc;
	(void)nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NANOSECONDS }, NULL);
	return spw_file_close(env, &plea);
}

int spw_ring_read(struct spw_env *env, struct spw_text_request *request)
{
	int rc = SPW_OK;

	request->got = 0;
	while (rc == SPW_OK && request->got < request->size) {
		struct spw_chunk chunk = { 0 };
		uint64_t number = TABLE;

		rc = find_chunk(env, request, &number, &chunk);
		if (rc == SPW_OK && request->offset + request->got < chunk.end)
			rc = read_chunk(env, request, number, chunk);
		else if (rc == SPW_OK && number != TABLE && chunk.start == chunk.end)
			break;
		else if (rc == SPW_OK)
			rc = await_text(env, request);
	}
	return rc;
}
