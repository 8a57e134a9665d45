#include "spill/paged.h"

#include "spill/fs/local.h"
#include "spill/fs/transfer.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

/* Linux maps this much around a page that is touched. */
#define CHUNK_SIZE (64 * SPW_KIB)
#define RESIDENT_SIZE (SPW_RESIDENT_CHUNKS * CHUNK_SIZE)
/* An array stays in memory until it takes this part of the budget. */
#define MEMORY_FRACTION 64

struct path {
	char text[PATH_MAX + 64];
};

static struct path path_of(const struct spw_env *env, uint64_t number)
{
	struct path path;

	(void)snprintf(path.text, sizeof(path.text), "%s/array-%" PRIu64 SPW_SCRATCH_SUFFIX,
		       env->directory, number);
	return path;
}

static size_t mapped_size(const struct spw_paged *paged)
{
	return paged->bytes.capacity + SPW_PADDING;
}

/* The notes are only a cache, so readers of a constant array keep them too, and may race. */
static void note_chunk(const struct spw_paged *paged, uint32_t chunk)
{
	struct spw_paged *notes = (struct spw_paged *)paged;
	uint32_t count = __atomic_load_n(&notes->resident_count, __ATOMIC_RELAXED);

	for (uint32_t i = count; i-- > 0;) {
		if (__atomic_load_n(&notes->resident[i], __ATOMIC_RELAXED) == chunk)
			return;
	}
	if (count == SPW_RESIDENT_CHUNKS) {
		/* The file keeps the bytes. A failure would only leave the pages resident. */
		(void)madvise(paged->bytes.data, mapped_size(paged), MADV_DONTNEED);
		count = 0;
	}
	__atomic_store_n(&notes->resident[count], chunk, __ATOMIC_RELAXED);
	__atomic_store_n(&notes->resident_count, count + 1, __ATOMIC_RELAXED);
}

void spw_paged_touch(const struct spw_paged *paged, size_t offset, size_t size)
{
	uintptr_t start = (uintptr_t)(paged->bytes.data + offset);

	for (uintptr_t chunk = start / CHUNK_SIZE; chunk * CHUNK_SIZE < start + size; chunk++)
		note_chunk(paged, (uint32_t)chunk);
}

/* What an array that has a file takes of the budget. */
static size_t charge_of(const struct spw_paged *paged)
{
	return spw_max(RESIDENT_SIZE, paged->longest);
}

static int admit_item(struct spw_env *env, struct spw_paged *paged, size_t size)
{
	int rc = SPW_OK;

	if (paged->file != 0 && size > charge_of(paged))
		rc = spw_budget_charge(env, size - charge_of(paged));
	if (rc == SPW_OK)
		paged->longest = spw_max(paged->longest, size);
	return rc;
}

static int map(struct spw_env *env, uint64_t number, int flags, size_t size, void **address)
{
	struct path path = path_of(env, number);
	struct spw_file file;
	int cause = spw_try_open(env, &file, path.text, flags, 0);

	if (cause == 0) {
		cause = spw_local_map(env, &file, size, flags == O_RDWR, address);
		spw_file_release(env, &file);
	}
	return spw_io_result(env, cause, "mapping", path.text);
}

/* Takes the first free number, as all of a job's arrays share the directory. */
static int create_file(struct spw_env *env, struct spw_slice bytes, uint64_t *number)
{
	struct spw_file file;
	struct path path;
	int cause = EEXIST;

	for (*number = 0; cause == EEXIST;) {
		path = path_of(env, ++*number);
		cause = spw_try_open(env, &file, path.text, O_WRONLY | O_CREAT | O_EXCL,
				     DEFFILEMODE);
	}
	if (cause != 0)
		return spw_io_result(env, cause, "creating", path.text);
	cause = spw_try_write(env, &file, bytes.data, bytes.size, 0);
	if (cause == 0)
		cause = spw_try_close(env, &file);
	else
		spw_file_release(env, &file);
	return spw_io_result(env, cause, "writing", path.text);
}

static int grow_file(struct spw_env *env, struct spw_paged *paged, size_t needed)
{
	size_t size = spw_round_up(needed + needed / 2 + SPW_PADDING, CHUNK_SIZE);
	size_t used = paged->bytes.size;
	uint64_t number = paged->file;
	void *address = NULL;
	int rc = number == 0 ? create_file(env, spw_buffer_slice(&paged->bytes), &number) : SPW_OK;

	if (rc == SPW_OK)
		rc = map(env, number, O_RDWR, size, &address);
	if (rc == SPW_OK && paged->file == 0 && (rc = spw_budget_charge(env, charge_of(paged))) < 0)
		(void)munmap(address, size);
	if (rc < 0)
		return rc;
	if (paged->file == 0)
		spw_buffer_release(env, &paged->bytes);
	else
		spw_paged_detach(paged);
	*paged = (struct spw_paged){ .bytes = { address, used, size - SPW_PADDING },
				     .file = number,
				     .longest = paged->longest };
	return SPW_OK;
}

int spw_paged_append(struct spw_env *env, struct spw_paged *paged, const void *data, size_t size)
{
	size_t needed = paged->bytes.size + size;
	int rc = admit_item(env, paged, size);

	if (rc < 0)
		return rc;
	if (paged->file == 0) {
		if (needed > env->budget.limit / MEMORY_FRACTION)
			rc = spw_env_need_directory(env);
		if (rc < 0)
			return rc;
		if (needed <= env->budget.limit / MEMORY_FRACTION || env->directory == NULL)
			return spw_buffer_append(env, &paged->bytes, data, size);
	}
	if (paged->file == 0 || needed > paged->bytes.capacity)
		rc = grow_file(env, paged, needed);
	if (rc < 0)
		return rc;
	memcpy(spw_paged_at(paged, paged->bytes.size, size), data, size);
	paged->bytes.size = needed;
	return SPW_OK;
}

void spw_paged_release(struct spw_env *env, struct spw_paged *paged)
{
	if (paged->file == 0) {
		spw_buffer_release(env, &paged->bytes);
		return;
	}
	spw_paged_detach(paged);
	spw_budget_refund(env, charge_of(paged));
	/* A file that stays is swept away with the directory. */
	if (env->directory != NULL)
		(void)spw_try_remove(env, path_of(env, paged->file).text);
	*paged = (struct spw_paged){ .file = 0 };
}

int spw_paged_flush(struct spw_env *env, const struct spw_paged *paged)
{
	assert(paged->file != 0);
	if (msync(paged->bytes.data, mapped_size(paged), MS_SYNC) == 0)
		return spw_mirrored_send(env, path_of(env, paged->file).text);
	return spw_io_result(env, errno, "writing", path_of(env, paged->file).text);
}

int spw_paged_attach(struct spw_env *env, struct spw_paged *paged)
{
	void *address = NULL;
	int rc = spw_mirrored_fetch(env, path_of(env, paged->file).text);

	if (rc == SPW_OK)
		rc = map(env, paged->file, O_RDONLY, mapped_size(paged), &address);
	paged->bytes.data = address;
	paged->resident_count = 0;
	return rc;
}

void spw_paged_detach(struct spw_paged *paged)
{
	assert(paged->file != 0);
	if (paged->bytes.data != NULL)
		(void)munmap(paged->bytes.data, mapped_size(paged));
	paged->bytes.data = NULL;
}
