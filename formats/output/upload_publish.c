/*
 * One object appears whole when its upload is completed. A prefix of parts cannot. There _REPLACING
 * is written and _SUCCESS is deleted, then the new parts appear and the remaining old ones go, and
 * last of all _SUCCESS is written.
 */
#include "formats/output/upload_publish.h"

#include "formats/files/folder.h"
#include "formats/output/destination.h"
#include "spill/hash.h"
#include "spill/ids.h"

#include <errno.h>

/* Uploads are completed side by side, in batches of about this many bytes. */
#define BATCH_SIZE (64 * SPW_KIB)

struct publication {
	struct spw_uploader *uploader;
	struct spw_buffer batch;  /* for each file, strings: its path, its upload, and its tags */
	struct spw_buffer starts; /* the offset of each file in the batch */
	struct spw_buffer paths;  /* the hashes of all files' paths */
};

static int complete_file(struct spw_env *env, void *argument, size_t number)
{
	const struct publication *publication = argument;
	const size_t *starts = SPW_ITEMS(publication->starts, size_t);
	bool is_last = number + 1 == SPW_LENGTH(publication->starts, size_t);
	struct spw_slice strings = spw_bytes(
		publication->batch.data + starts[number],
		(is_last ? publication->batch.size : starts[number + 1]) - starts[number]);
	const char *path = spw_take_string(&strings);
	const char *id = spw_take_string(&strings);
	struct spw_path_status status;
	int cause = spw_uploads_of(env, path)->complete(env, path, id, strings);

	if (cause != ENOENT)
		return cause;
	/* An earlier start, or an attempt whose answer was lost, may have completed it. */
	cause = spw_try_examine(env, path, SPW_KEEP_LINKS, &status);
	return cause == 0 && status.mark != publication->uploader->head.facts.mark ? ENOENT : cause;
}

static int complete_batch(struct publication *publication)
{
	struct spw_uploader *uploader = publication->uploader;
	int cause =
		spw_crew_share(uploader->crew, uploader->env,
			       SPW_LENGTH(publication->starts, size_t), complete_file, publication);

	publication->batch.size = publication->starts.size = 0;
	return cause == 0 ? SPW_OK : spw_uploader_fail(uploader, cause, uploader->head.path);
}

static int add_string(struct publication *publication, const char *text)
{
	return spw_buffer_append(publication->uploader->env, &publication->batch, text,
				 strlen(text) + 1);
}

static uint64_t hash_path(const char *path)
{
	return spw_hash(path, strlen(path), 0);
}

static int add_file(struct publication *publication, const struct spw_upload_record *chunk)
{
	struct spw_env *env = publication->uploader->env;
	uint64_t hash = hash_path(chunk->path);
	int rc = publication->batch.size >= BATCH_SIZE ? complete_batch(publication) : SPW_OK;

	if (rc == SPW_OK)
		rc = spw_buffer_append(env, &publication->paths, &hash, sizeof(hash));
	if (rc == SPW_OK)
		rc = spw_buffer_append(env, &publication->starts, &publication->batch.size,
				       sizeof(size_t));
	if (rc == SPW_OK)
		rc = add_string(publication, chunk->path);
	return rc < 0 ? rc : add_string(publication, chunk->upload);
}

static int complete_files(struct publication *publication)
{
	struct spw_uploader *uploader = publication->uploader;
	struct spw_upload_record record;
	uint64_t offset = 0;
	int rc;

	while ((rc = spw_upload_record_read(uploader->env, &uploader->log, &offset, &record)) ==
		       SPW_OK &&
	       record.facts.kind != SPW_RECORD_END) {
		if (record.facts.kind != SPW_RECORD_CHUNK)
			continue;
		rc = record.facts.number == 1 ? add_file(publication, &record) : SPW_OK;
		if (rc == SPW_OK)
			rc = add_string(publication, record.tag);
		if (rc < 0)
			return rc;
	}
	if (rc == SPW_DONE)
		return spw_uploader_fail(uploader, ESTALE, uploader->head.path);
	return rc < 0 ? rc : complete_batch(publication);
}

static int remove_if_old(struct spw_env *env, const char *path, const char *name, void *argument)
{
	const struct spw_buffer *paths = argument;
	struct spw_path_status status;
	int rc = spw_path_examine(env, path, SPW_KEEP_LINKS, &status);

	if (rc == SPW_OK && status.kind == SPW_PATH_DIRECTORY && strchr(name, '=') != NULL)
		return spw_entries_visit(env, path, remove_if_old, argument);
	if (rc < 0 || !spw_is_part_name(name))
		return rc;
	return spw_ids_hold(paths, hash_path(path)) ? SPW_OK : spw_path_remove(env, path);
}

static int write_marker(const struct spw_uploader *uploader, const char *path)
{
	struct spw_env *env = uploader->env;
	int cause = spw_remote_of(env, path)->send(env, path, (struct spw_stretch_of_file){ NULL },
						   uploader->head.facts.mark);

	return spw_io_result(env, cause, "writing", path);
}

static int replace_parts(struct publication *publication)
{
	struct spw_uploader *uploader = publication->uploader;
	struct spw_env *env = uploader->env;
	struct spw_buffer *paths = &publication->paths;
	const char *folder = uploader->head.path;
	char replacing[PATH_MAX], success[PATH_MAX];
	int rc = spw_path_format(env, replacing, "%s/" SPW_REPLACING_NAME, folder);

	if (rc == SPW_OK)
		rc = spw_path_format(env, success, "%s/" SPW_SUCCESS_NAME, folder);
	if (rc == SPW_OK)
		rc = spw_parts_check(env, folder);
	/* A prefix with no keys is not there. */
	if (rc == SPW_OK || env->error.system_error == ENOENT)
		rc = write_marker(uploader, replacing);
	if (rc == SPW_OK)
		rc = spw_path_remove(env, success);
	if (rc == SPW_OK)
		rc = complete_files(publication);
	spw_ids_sort(paths);
	if (rc == SPW_OK)
		rc = spw_entries_visit(env, folder, remove_if_old, paths);
	if (rc == SPW_OK)
		rc = spw_path_remove(env, replacing);
	return rc < 0 ? rc : write_marker(uploader, success);
}

int spw_uploads_publish(struct spw_uploader *uploader)
{
	struct spw_env *env = uploader->env;
	struct publication publication = { uploader };
	bool parts = uploader->head.facts.number != 0;
	int rc = parts ? replace_parts(&publication) : complete_files(&publication);
	int cause;

	spw_buffer_release(env, &publication.batch);
	spw_buffer_release(env, &publication.starts);
	spw_buffer_release(env, &publication.paths);
	if (rc < 0)
		return rc;
	/*
	 * Runs that were killed may have left uploads. Without the right to list them, they stay.
	 */
	cause = spw_uploads_abort(env, uploader->head.path, parts);
	rc = spw_io_result(env, cause == EACCES ? 0 : cause, "tidying the uploads of",
			   uploader->head.path);
	return rc < 0 ? rc : spw_tree_remove(env, uploader->staged);
}
