#include "formats/output/uploader.h"

#include "formats/output/destination.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

/* Chunks double in size after every thousand, so the 10,000 that S3 allows hold 7.8 TiB. */
#define FIRST_CAPACITY (8 * SPW_MIB)
#define CHUNKS_PER_DOUBLING 1000
#define MOST_CHUNKS 10000

struct chunk_path {
	char text[PATH_MAX + 32];
};

static struct chunk_path path_of(const struct spw_uploader *uploader, uint64_t index,
				 const char *suffix)
{
	struct chunk_path path;

	(void)snprintf(path.text, sizeof(path.text), "%s/%" PRIu64 "%s", uploader->staged, index,
		       suffix);
	return path;
}

static uint64_t capacity_of(const struct spw_upload_record *chunk)
{
	return FIRST_CAPACITY << (spw_min(chunk->facts.number - 1, MOST_CHUNKS) /
				  CHUNKS_PER_DOUBLING);
}

static struct spw_shipment *shipment_of(struct spw_uploader *uploader, uint64_t index)
{
	return &uploader->shipments[index % SPW_CHUNKS_IN_FLIGHT];
}

int spw_uploader_init(struct spw_uploader *uploader, struct spw_env *env, const char *output,
		      bool parts, uint64_t tag)
{
	int rc = spw_path_format(env, uploader->head.path, "%s", output);

	uploader->env = env;
	uploader->head.facts.kind = SPW_RECORD_HEAD;
	uploader->head.facts.number = parts;
	return rc < 0 ? rc
		      : spw_path_format(env, uploader->staged, "%s/%016" PRIx64 SPW_STAGED_SUFFIX,
					env->directory, tag);
}

void spw_uploader_release(struct spw_uploader *uploader)
{
	spw_crew_free(uploader->crew);
	uploader->crew = NULL;
	for (size_t i = 0; i < SPW_CHUNKS_IN_FLIGHT; i++)
		spw_file_release(uploader->env, &uploader->shipments[i].file);
	spw_file_release(uploader->env, &uploader->file);
	spw_file_release(uploader->env, &uploader->log);
}

int spw_uploader_fail(struct spw_uploader *uploader, int cause, const char *path)
{
	struct spw_env *env = uploader->env;
	char log[PATH_MAX];

	if (cause != ENOENT && cause != ESTALE)
		return spw_io_result(env, cause, "writing", path);
	if (spw_path_join(log, uploader->staged, SPW_UPLOAD_LOG_NAME) == 0)
		(void)spw_try_remove(env, log);
	return spw_error_set(&env->error, SPW_EIO,
			     "writing %s: something else has ended or changed its upload; "
			     "run the job again",
			     path);
}

/* Shipping chunks */

static int upload_chunk(struct spw_env *env, struct spw_chore *chore)
{
	struct spw_shipment *shipment = (struct spw_shipment *)chore;
	struct spw_upload_record *chunk = &shipment->chunk;
	const struct spw_upload_operations *uploads = spw_uploads_of(env, chunk->path);
	struct spw_stretch_of_file bytes = { &shipment->file, SPW_UPLOAD_RECORD_ROOM,
					     chunk->facts.size };
	int cause = 0;

	if (chunk->upload[0] == '\0')
		cause = uploads->begin(env, chunk->path, shipment->mark, chunk->upload);
	return cause != 0 ? cause
			  : uploads->send_part(env, chunk->path, chunk->upload, chunk->facts.number,
					       bytes, chunk->tag);
}

static int set_aside(struct spw_uploader *uploader, uint64_t index)
{
	return spw_path_rename(uploader->env, path_of(uploader, index, SPW_CHUNK_SUFFIX).text,
			       path_of(uploader, index, SPW_SCRATCH_SUFFIX).text);
}

/* Waits for the oldest chunk in flight. */
static int log_next(struct spw_uploader *uploader)
{
	struct spw_env *env = uploader->env;
	struct spw_shipment *shipment = shipment_of(uploader, uploader->logged);
	int cause = spw_crew_wait(uploader->crew, env, &shipment->chore);
	int rc;

	if (cause != 0)
		return spw_uploader_fail(uploader, cause, shipment->chunk.path);
	spw_file_release(env, &shipment->file);
	rc = spw_upload_record_write(env, &uploader->log, &uploader->log_size, &shipment->chunk);
	if (rc == SPW_OK && uploader->logged != uploader->synced)
		rc = set_aside(uploader, uploader->logged);
	uploader->logged++;
	return rc;
}

/* Takes over the open file. */
static int ship(struct spw_uploader *uploader)
{
	struct spw_shipment *shipment = shipment_of(uploader, uploader->shipped);
	int rc = uploader->shipped - uploader->logged == SPW_CHUNKS_IN_FLIGHT ? log_next(uploader)
									      : SPW_OK;

	if (rc != SPW_OK)
		return rc;
	shipment->chore.run = upload_chunk;
	shipment->chunk = uploader->chunk;
	shipment->file = uploader->file;
	shipment->mark = uploader->head.facts.mark;
	uploader->file = (struct spw_file){ 0 };
	uploader->shipped++;
	spw_crew_add(uploader->crew, &shipment->chore);
	return SPW_OK;
}

/* Gathering chunks */

static int sync_chunk(struct spw_uploader *uploader)
{
	uint64_t offset = 0;
	int rc;

	uploader->chunk.facts.end = uploader->position.size;
	rc = spw_upload_record_write(uploader->env, &uploader->file, &offset, &uploader->chunk);
	return rc < 0 ? rc : spw_file_sync(uploader->env, &uploader->file);
}

static int begin_chunk(struct spw_uploader *uploader)
{
	struct spw_upload_record *chunk = &uploader->chunk;

	if (++chunk->facts.number > MOST_CHUNKS)
		return spw_io_result(uploader->env, EFBIG, "writing", chunk->path);
	chunk->facts.start = uploader->position;
	chunk->facts.size = 0;
	return spw_file_open(uploader->env, &uploader->file,
			     path_of(uploader, uploader->shipped, SPW_CHUNK_SUFFIX).text,
			     O_RDWR | O_CREAT | O_TRUNC);
}

int spw_uploader_end_file(struct spw_uploader *uploader)
{
	int rc = uploader->file.path != NULL ? sync_chunk(uploader) : SPW_DONE;

	if (rc == SPW_OK)
		rc = ship(uploader);
	return rc < 0 ? rc : SPW_OK;
}

/* All chunks of a file need its upload's id. A file of one chunk gets that in the background. */
static int next_chunk(struct spw_uploader *uploader)
{
	struct spw_env *env = uploader->env;
	struct spw_upload_record *chunk = &uploader->chunk;
	int cause = 0;
	int rc;

	if (chunk->upload[0] == '\0')
		cause = spw_uploads_of(env, chunk->path)
				->begin(env, chunk->path, uploader->head.facts.mark, chunk->upload);
	rc = spw_io_result(env, cause, "writing", chunk->path);
	if (rc == SPW_OK)
		rc = spw_uploader_end_file(uploader);
	return rc < 0 ? rc : begin_chunk(uploader);
}

int spw_uploader_begin_file(struct spw_uploader *uploader, const char *path, uint64_t extra)
{
	int rc;

	assert(uploader->file.path == NULL);
	uploader->chunk = (struct spw_upload_record){ .facts.kind = SPW_RECORD_CHUNK };
	rc = spw_path_format(uploader->env, uploader->chunk.path, "%s", path);
	if (rc == SPW_OK && !uploader->was_finished)
		rc = begin_chunk(uploader);
	uploader->position.size += extra;
	return rc;
}

int spw_uploader_write(struct spw_uploader *uploader, struct spw_slice bytes)
{
	struct spw_upload_record *chunk = &uploader->chunk;

	if (uploader->was_finished) {
		uploader->position.size += bytes.size;
		return SPW_OK;
	}
	while (bytes.size > 0) {
		int rc = chunk->facts.size == capacity_of(chunk) ? next_chunk(uploader) : SPW_OK;
		struct spw_slice part = spw_take_bytes(
			&bytes, spw_min(bytes.size, capacity_of(chunk) - chunk->facts.size));

		if (rc == SPW_OK)
			rc = spw_file_write(uploader->env, &uploader->file, part.data, part.size,
					    SPW_UPLOAD_RECORD_ROOM + chunk->facts.size);
		if (rc < 0)
			return rc;
		chunk->facts.size += part.size;
		uploader->position.size += part.size;
	}
	return SPW_OK;
}

static int remove_unneeded(struct spw_uploader *uploader)
{
	int rc = SPW_OK;

	while (rc == SPW_OK && uploader->removed < spw_min(uploader->confirmed, uploader->logged))
		rc = spw_path_remove(
			uploader->env,
			path_of(uploader, uploader->removed++, SPW_SCRATCH_SUFFIX).text);
	return rc;
}

int spw_uploader_sync(struct spw_uploader *uploader)
{
	uint64_t former = uploader->synced;
	int rc = SPW_OK;

	if (uploader->was_finished)
		return SPW_OK;
	uploader->synced = uploader->shipped;
	uploader->synced_at = uploader->position;
	if (former < uploader->logged)
		rc = set_aside(uploader, former);
	if (rc == SPW_OK && uploader->file.path != NULL)
		rc = sync_chunk(uploader);
	while (rc == SPW_OK && uploader->logged < uploader->shipped &&
	       atomic_load(&shipment_of(uploader, uploader->logged)->chore.is_done))
		rc = log_next(uploader);
	if (rc == SPW_OK)
		rc = spw_file_sync(uploader->env, &uploader->log);
	if (rc == SPW_OK)
		rc = spw_directory_sync(uploader->env, uploader->staged);
	return rc < 0 ? rc : remove_unneeded(uploader);
}

int spw_uploader_finish(struct spw_uploader *uploader)
{
	struct spw_upload_record end = { .facts = { .kind = SPW_RECORD_END,
						    .start = uploader->synced_at,
						    .end = uploader->position.size } };
	int rc;

	if (uploader->was_finished)
		return uploader->position.size == uploader->final_size
			       ? SPW_OK
			       : spw_uploader_fail(uploader, ESTALE, uploader->head.path);
	rc = spw_uploader_end_file(uploader);
	while (rc == SPW_OK && uploader->logged < uploader->shipped)
		rc = log_next(uploader);
	memcpy(end.path, uploader->head.path, sizeof(end.path));
	if (rc == SPW_OK)
		rc = spw_upload_record_write(uploader->env, &uploader->log, &uploader->log_size,
					     &end);
	return rc < 0 ? rc : spw_file_sync(uploader->env, &uploader->log);
}

/* Starting afresh */

static int create(struct spw_uploader *uploader)
{
	struct spw_env *env = uploader->env;
	uint64_t *mark = &uploader->head.facts.mark;
	char path[PATH_MAX];
	int rc = spw_upload_log_discard(env, uploader->staged);

	if (rc == SPW_DONE)
		rc = spw_tree_remove(env, uploader->staged);
	if (rc == SPW_OK && getrandom(mark, sizeof(*mark), 0) < 0)
		return spw_error_system(&env->error, errno, "getting random numbers");
	*mark |= 1;
	uploader->log_size = 0;
	if (rc == SPW_OK)
		rc = spw_directory_make(env, uploader->staged, S_IRWXU);
	if (rc == SPW_OK)
		rc = spw_path_format(env, path, "%s/" SPW_UPLOAD_LOG_NAME, uploader->staged);
	if (rc == SPW_OK)
		rc = spw_file_open(env, &uploader->log, path, O_RDWR | O_CREAT);
	if (rc == SPW_OK)
		rc = spw_upload_record_write(env, &uploader->log, &uploader->log_size,
					     &uploader->head);
	return rc < 0 ? rc : spw_directory_sync(env, env->directory);
}

/* Going on from an earlier start */

struct replay {
	struct spw_uploader *uploader;
	bool inside_file;
	struct spw_output_position reached; /* by the chunks that are kept whole */
};

static bool precedes(struct spw_output_position a, struct spw_output_position b)
{
	return a.part != b.part ? a.part < b.part : a.size < b.size;
}

/* Whether the chunk is complete at the position that is sought. */
static bool is_kept_whole(const struct replay *replay, const struct spw_upload_record *chunk)
{
	struct spw_output_position position = replay->uploader->position;
	struct spw_output_position start = chunk->facts.start;

	if (chunk->facts.kind != SPW_RECORD_CHUNK || !precedes(start, position))
		return false;
	return !replay->inside_file || start.part < position.part ||
	       start.size + capacity_of(chunk) < position.size;
}

/* A bucket's rules may end old uploads. Asking about the oldest is enough. */
static int check_upload(struct spw_env *env, const struct spw_upload_record *chunk)
{
	int cause = spw_uploads_of(env, chunk->path)->check(env, chunk->path, chunk->upload);

	if (cause == ENOENT)
		return SPW_DONE;
	return spw_io_result(env, cause == EACCES ? 0 : cause, "writing", chunk->path);
}

/* Once an output is finished its uploads may have been completed, so nothing can be sent again. */
static int look_for_end(struct spw_uploader *uploader, uint64_t offset)
{
	struct spw_upload_record record;
	int rc;

	do
		rc = spw_upload_record_read(uploader->env, &uploader->log, &offset, &record);
	while (rc == SPW_OK && record.facts.kind != SPW_RECORD_END);
	if (rc != SPW_OK)
		return rc < 0 ? rc : SPW_OK;
	uploader->was_finished = !precedes(record.facts.start, uploader->position) &&
				 !precedes(uploader->position, record.facts.start);
	uploader->final_size = record.facts.end;
	return SPW_OK;
}

static int replay_log(struct replay *replay)
{
	struct spw_uploader *uploader = replay->uploader;
	struct spw_upload_record record;
	uint64_t offset = uploader->log_size;
	int rc;

	while ((rc = spw_upload_record_read(uploader->env, &uploader->log, &offset, &record)) ==
		       SPW_OK &&
	       is_kept_whole(replay, &record)) {
		rc = uploader->logged++ == 0 ? check_upload(uploader->env, &record) : SPW_OK;
		if (rc != SPW_OK)
			return rc;
		replay->reached =
			(struct spw_output_position){ record.facts.start.part, record.facts.end };
		uploader->log_size = offset;
	}
	uploader->removed = uploader->confirmed = uploader->shipped = uploader->logged;
	if (rc >= 0)
		rc = spw_file_truncate(uploader->env, &uploader->log, uploader->log_size);
	return rc < 0 ? rc : spw_file_sync(uploader->env, &uploader->log);
}

/* Opens the next chunk of the sequence as the one that is being gathered. */
static int reopen_chunk(struct spw_uploader *uploader)
{
	struct spw_env *env = uploader->env;
	struct chunk_path path = path_of(uploader, uploader->shipped, SPW_CHUNK_SUFFIX);
	const struct spw_upload_record *chunk = &uploader->chunk;
	struct spw_path_status status;
	uint64_t offset = 0;
	int rc;

	(void)spw_try_rename(env, path_of(uploader, uploader->shipped, SPW_SCRATCH_SUFFIX).text,
			     path.text);
	rc = spw_path_examine(env, path.text, SPW_KEEP_LINKS, &status);
	if (rc < 0 || status.kind != SPW_PATH_FILE)
		return rc < 0 ? rc : SPW_DONE;
	rc = spw_file_open(env, &uploader->file, path.text, O_RDWR);
	if (rc == SPW_OK)
		rc = spw_upload_record_read(env, &uploader->file, &offset, &uploader->chunk);
	if (rc != SPW_OK)
		return rc;
	if (chunk->facts.size > 0 && status.size < SPW_UPLOAD_RECORD_ROOM + chunk->facts.size)
		return SPW_DONE;
	return uploader->shipped == 0 && chunk->upload[0] != '\0' ? check_upload(env, chunk)
								  : SPW_OK;
}

/* Sends again the whole chunks that the log lacks, and leaves open the one that goes on. */
static int replay_chunks(struct replay *replay)
{
	struct spw_uploader *uploader = replay->uploader;
	struct spw_output_position position = uploader->position;
	struct spw_upload_record *chunk = &uploader->chunk;
	int rc;

	while ((rc = reopen_chunk(uploader)) == SPW_OK && is_kept_whole(replay, chunk)) {
		replay->reached =
			(struct spw_output_position){ chunk->facts.start.part, chunk->facts.end };
		rc = ship(uploader);
		if (rc < 0)
			return rc;
	}
	if (rc < 0)
		return rc;
	if (!replay->inside_file) {
		spw_file_release(uploader->env, &uploader->file);
		/* A part starts at size 0, and a tree's sizes run on from file to file. */
		if (position.size == 0)
			return uploader->shipped > 0 && replay->reached.part + 1 == position.part
				       ? SPW_OK
				       : SPW_DONE;
		return replay->reached.size == position.size ? SPW_OK : SPW_DONE;
	}
	if (rc == SPW_DONE || chunk->facts.start.part != position.part ||
	    chunk->facts.start.size >= position.size || chunk->facts.end < position.size)
		return SPW_DONE;
	chunk->facts.size = position.size - chunk->facts.start.size;
	return sync_chunk(uploader);
}

static int remove_if_stale(struct spw_env *env, const char *path, const char *name, void *argument)
{
	const struct spw_uploader *uploader = argument;
	uint64_t end = uploader->shipped + (uploader->file.path != NULL);
	uint64_t index = strtoull(name, NULL, 10);

	if (strcmp(name, SPW_UPLOAD_LOG_NAME) == 0 || (index >= uploader->removed && index < end))
		return SPW_OK;
	return spw_path_remove(env, path);
}

static int reopen(struct spw_uploader *uploader, bool inside_file)
{
	struct replay replay = { uploader, inside_file };
	struct spw_upload_record head;
	int rc = spw_upload_log_open(uploader->env, uploader->staged, &uploader->log,
				     &uploader->log_size, &head);

	if (rc != SPW_OK || strcmp(head.path, uploader->head.path) != 0)
		return rc < 0 ? rc : SPW_DONE;
	uploader->head.facts.mark = head.facts.mark;
	rc = look_for_end(uploader, uploader->log_size);
	if (rc < 0 || uploader->was_finished)
		return rc;
	rc = replay_log(&replay);
	if (rc == SPW_OK)
		rc = replay_chunks(&replay);
	uploader->synced = uploader->shipped;
	return rc != SPW_OK ? rc
			    : spw_entries_visit(uploader->env, uploader->staged, remove_if_stale,
						uploader);
}

int spw_uploader_seek(struct spw_uploader *uploader, struct spw_output_position position,
		      bool inside_file)
{
	struct spw_env *env = uploader->env;
	int rc;

	spw_uploader_release(uploader);
	uploader->position = uploader->synced_at = position;
	uploader->removed = uploader->confirmed = uploader->logged = uploader->shipped = 0;
	uploader->synced = UINT64_MAX;
	uploader->was_finished = false;
	rc = spw_io_result(env, spw_crew_new(&uploader->crew, env, SPW_CHUNKS_IN_FLIGHT), "writing",
			   uploader->head.path);
	if (rc < 0)
		return rc;
	return position.part == 0 && position.size == 0 ? create(uploader)
							: reopen(uploader, inside_file);
}
