/*
 * formats/output/staged.c - writing the file, or the parts, of an output that is staged.
 *
 * Invariant: a part is durable before the next one starts, and a file's bytes before its name.
 */
#include "formats/output/kind.h"
#include "formats/output/output.h"
#include "formats/output/publish.h"
#include "spill/file_writer.h"
#include "spill/fs/local.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>

#define GREATEST_EXTENSION (256 * SPW_MIB)

struct staged {
	struct spw_output output;
	struct spw_staging staging;
	struct spw_file_writer writer;
	const char *suffix;
	uint32_t part;
	uint32_t earlier_parts; /* that a seek has found */
	uint64_t extended;      /* how far the current file has been, for other processes */
	bool root_synced;
	bool parts_synced;
};

static struct spw_destination staged_files(const struct staged *staged)
{
	return (struct spw_destination){ staged->staging.path, staged->staging.parts,
					 staged->suffix };
}

/* SPW_DONE if the file has fewer than `keep` bytes. */
static int open_current(struct staged *staged, uint64_t keep)
{
	char path[PATH_MAX];
	struct spw_path_status status;
	struct spw_destination files = staged_files(staged);
	int rc = spw_part_path(staged->output.env, &files, staged->part, path);

	if (rc < 0)
		return rc;
	staged->parts_synced = false;
	staged->extended = keep;
	if (keep == 0)
		return spw_file_writer_open(&staged->writer, path, O_CREAT | O_TRUNC, 0);
	/* Only a local file can be reopened to add to it. */
	if (!spw_path_is_local(path))
		return SPW_DONE;
	rc = spw_path_examine(staged->output.env, path, SPW_FOLLOW_LINKS, &status);
	if (rc < 0 || status.size < keep)
		return rc < 0 ? rc : SPW_DONE;
	rc = spw_file_writer_open(&staged->writer, path, 0, keep);
	return rc < 0 ? rc : spw_file_truncate(staged->output.env, &staged->writer.file, keep);
}

/* UINT64_MAX unless it is one of this output's parts. The suffix may start with a digit. */
static uint64_t part_number(const struct staged *staged, const char *name)
{
	const size_t prefix = strlen(SPW_PART_PREFIX);
	size_t end = strlen(name) - spw_min(strlen(staged->suffix), strlen(name));
	uint64_t number = 0;

	if (end < prefix + SPW_PART_DIGITS || strcmp(name + end, staged->suffix) != 0)
		return UINT64_MAX;
	for (size_t i = prefix; i < end; i++) {
		if (name[i] < '0' || name[i] > '9')
			return UINT64_MAX;
		number = 10 * number + (uint64_t)(name[i] - '0');
	}
	return number;
}

static int count_or_drop(struct spw_env *env, const char *path, const char *name, void *argument)
{
	struct staged *staged = argument;
	uint64_t number = part_number(staged, name);

	staged->earlier_parts += number < staged->part;
	return number > staged->part ? spw_path_remove(env, path) : SPW_OK;
}

/* SPW_DONE if an earlier part is missing. */
static int drop_later_parts(struct staged *staged)
{
	int rc;

	staged->earlier_parts = 0;
	rc = spw_entries_visit(staged->output.env, staged->staging.path, count_or_drop, staged);
	return rc == SPW_OK && staged->earlier_parts != staged->part ? SPW_DONE : rc;
}

static int staged_seek(struct spw_output *output, uint32_t part, uint64_t size)
{
	struct staged *staged = (struct staged *)output;
	int rc;

	spw_file_writer_release(&staged->writer);
	rc = spw_file_writer_init(&staged->writer, output->env, output->buffer_size);
	if (rc < 0)
		return rc;
	staged->part = part;
	staged->root_synced = false;
	rc = part == 0 && size == 0 ? spw_staging_create(&staged->staging)
				    : spw_staging_reopen(&staged->staging);
	if (rc == SPW_OK && staged->staging.parts)
		rc = drop_later_parts(staged);
	return rc != SPW_OK ? rc : open_current(staged, size);
}

static uint8_t *staged_room(struct spw_output *output, size_t *size)
{
	return spw_file_writer_room(&((struct staged *)output)->writer, size);
}

static int staged_advance(struct spw_output *output, size_t size)
{
	return spw_file_writer_advance(&((struct staged *)output)->writer, size);
}

static uint64_t staged_size(const struct spw_output *output)
{
	return spw_file_writer_size(&((const struct staged *)output)->writer);
}

static int sync_names(struct staged *staged)
{
	int rc = SPW_OK;

	if (staged->staging.parts && !staged->parts_synced)
		rc = spw_directory_sync(staged->output.env, staged->staging.path);
	if (rc == SPW_OK && !staged->root_synced)
		rc = spw_staging_sync(&staged->staging);
	if (rc == SPW_OK)
		staged->parts_synced = staged->root_synced = true;
	return rc;
}

static int staged_sync(struct spw_output *output)
{
	struct staged *staged = (struct staged *)output;
	int rc = spw_file_writer_sync(&staged->writer);

	return rc < 0 ? rc : sync_names(staged);
}

static int close_current(struct staged *staged)
{
	return spw_file_writer_finish(&staged->writer, spw_bytes(NULL, 0));
}

static int staged_next_part(struct spw_output *output)
{
	struct staged *staged = (struct staged *)output;
	int rc = close_current(staged);

	if (rc < 0)
		return rc;
	staged->part++;
	return open_current(staged, 0);
}

static int mark_success(struct staged *staged)
{
	struct spw_env *env = staged->output.env;
	struct spw_file file = { 0 };
	char path[PATH_MAX];
	int rc = spw_path_format(env, path, "%s/" SPW_SUCCESS_NAME, staged->staging.path);

	staged->parts_synced = false;
	if (rc == SPW_OK)
		rc = spw_file_open(env, &file, path, O_WRONLY | O_CREAT);
	if (rc == SPW_OK)
		rc = spw_file_sync(env, &file);
	if (rc == SPW_OK)
		rc = spw_file_close(env, &file);
	spw_file_release(env, &file);
	return rc;
}

static int staged_finish(struct spw_output *output, struct spw_output_identity *identity)
{
	struct staged *staged = (struct staged *)output;
	const char *path = staged->staging.path;
	int rc = close_current(staged);

	if (rc == SPW_OK && staged->staging.parts)
		rc = mark_success(staged);
	if (rc == SPW_OK)
		rc = sync_names(staged);
	if (rc == SPW_OK)
		rc = spw_staging_inherit(&staged->staging);
	if (rc == SPW_OK)
		rc = spw_output_examine(output->env, path, identity);
	return rc == SPW_DONE ? spw_io_result(output->env, ENOENT, "examining", path) : rc;
}

static int staged_publish(struct spw_output *output)
{
	return spw_publish(&((struct staged *)output)->staging);
}

static void staged_release(struct spw_output *output)
{
	spw_file_writer_release(&((struct staged *)output)->writer);
}

/* Writing side by side */

/* Over a network, a sync may not cover what another process wrote, nor writes come out of order. */
int spw_output_share(struct spw_output *output, struct spw_destination *files)
{
	struct staged *staged = (struct staged *)output;
	enum spw_mount_kind kind = SPW_MOUNT_NETWORK;
	const char *directory;
	int cause;

	if (output->ops->release != staged_release)
		return SPW_DONE;
	directory = staged->staging.target.directory;
	cause = spw_local_mount_kind(output->env, directory, &kind);
	if (cause != 0)
		return spw_io_result(output->env, cause, "examining", directory);
	*files = staged_files(staged);
	return kind == SPW_MOUNT_DISK ? SPW_OK : SPW_DONE;
}

void spw_output_extend(struct spw_output *output, uint64_t size)
{
	struct staged *staged = (struct staged *)output;
	uint64_t wanted = size + spw_min(size / 4, GREATEST_EXTENSION);

	assert(output->ops->release == staged_release);
	if (size <= staged->extended)
		return;
	spw_file_preallocate(&staged->writer.file, staged->extended, wanted - staged->extended);
	staged->extended = wanted;
}

int spw_output_skip(struct spw_output *output, uint64_t size)
{
	assert(output->ops->release == staged_release);
	return spw_file_writer_skip(&((struct staged *)output)->writer, size);
}

int spw_staged_output_open(struct spw_output **output, const struct spw_output *base,
			   const struct spw_target *target, uint64_t tag)
{
	static const struct spw_output_ops ops = {
		.seek = staged_seek,
		.room = staged_room,
		.advance = staged_advance,
		.size = staged_size,
		.sync = staged_sync,
		.next_part = staged_next_part,
		.finish = staged_finish,
		.publish = staged_publish,
		.release = staged_release,
	};
	const struct spw_destination *destination = base->destination;
	struct staged *staged = spw_new(base->env, sizeof(*staged));
	int rc;

	if (staged == NULL)
		return (int)base->env->error.code;
	*output = &staged->output;
	staged->output = *base;
	staged->output.ops = &ops;
	staged->suffix = destination->suffix != NULL ? destination->suffix : "";
	rc = spw_staging_init(&staged->staging, base->env, target, destination->parts, tag);
	return rc < 0 ? rc : spw_file_writer_init(&staged->writer, base->env, base->buffer_size);
}
