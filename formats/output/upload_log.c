#include "formats/output/upload_log.h"

#include "formats/output/destination.h"
#include "spill/hash.h"

#include <errno.h>
#include <fcntl.h>

#define RECORD_VERSION 1

/* Followed by the facts, and then by the three strings. */
struct envelope {
	uint64_t checksum; /* of all that follows it */
	uint32_t version;
	uint32_t size; /* of the whole record */
};

static uint64_t checksum_of(const char *record, size_t size)
{
	return spw_hash(record + sizeof(uint64_t), size - sizeof(uint64_t), 0);
}

int spw_upload_record_write(struct spw_env *env, struct spw_file *file, uint64_t *offset,
			    const struct spw_upload_record *record)
{
	struct envelope envelope = { .version = RECORD_VERSION };
	char bytes[SPW_UPLOAD_RECORD_ROOM];
	char *end = mempcpy(bytes + sizeof(envelope), &record->facts, sizeof(record->facts));

	_Static_assert(sizeof(envelope) + sizeof(*record) <= sizeof(bytes), "a record must fit");
	end = stpcpy(end, record->path) + 1;
	end = stpcpy(end, record->upload) + 1;
	end = stpcpy(end, record->tag) + 1;
	envelope.size = (uint32_t)(end - bytes);
	memcpy(bytes, &envelope, sizeof(envelope));
	envelope.checksum = checksum_of(bytes, envelope.size);
	memcpy(bytes, &envelope, sizeof(envelope));
	*offset += envelope.size;
	return spw_file_write(env, file, bytes, envelope.size, *offset - envelope.size);
}

static bool take_string(struct spw_slice *rest, char *to, size_t capacity)
{
	size_t length = strnlen(rest->data, rest->size);

	if (length >= spw_min(rest->size, capacity))
		return false;
	memcpy(to, spw_take_bytes(rest, length + 1).data, length + 1);
	return true;
}

int spw_upload_record_read(struct spw_env *env, struct spw_file *file, uint64_t *offset,
			   struct spw_upload_record *record)
{
	char bytes[SPW_UPLOAD_RECORD_ROOM] = { 0 };
	struct envelope envelope;
	struct spw_slice rest;
	size_t got;
	int rc = spw_file_read(env, file, bytes, sizeof(bytes), *offset, &got);

	if (rc < 0)
		return rc;
	memcpy(&envelope, bytes, sizeof(envelope));
	if (envelope.version != RECORD_VERSION || envelope.size > got ||
	    envelope.size < sizeof(envelope) + sizeof(record->facts) ||
	    envelope.checksum != checksum_of(bytes, envelope.size))
		return SPW_DONE;
	rest = spw_bytes(bytes + sizeof(envelope), envelope.size - sizeof(envelope));
	memcpy(&record->facts, spw_take_bytes(&rest, sizeof(record->facts)).data,
	       sizeof(record->facts));
	if (!take_string(&rest, record->path, sizeof(record->path)) ||
	    !take_string(&rest, record->upload, sizeof(record->upload)) ||
	    !take_string(&rest, record->tag, sizeof(record->tag)) ||
	    spw_uploads_of(env, record->path) == NULL)
		return SPW_DONE;
	*offset += envelope.size;
	return SPW_OK;
}

int spw_upload_log_open(struct spw_env *env, const char *staged, struct spw_file *log,
			uint64_t *offset, struct spw_upload_record *head)
{
	struct spw_path_status status = { .kind = SPW_PATH_ABSENT };
	char path[PATH_MAX];
	int rc = spw_path_format(env, path, "%s/" SPW_UPLOAD_LOG_NAME, staged);

	*offset = 0;
	if (rc == SPW_OK)
		rc = spw_path_examine(env, path, SPW_KEEP_LINKS, &status);
	if (rc < 0 || status.kind != SPW_PATH_FILE)
		return rc < 0 ? rc : SPW_DONE;
	rc = spw_file_open(env, log, path, O_RDWR);
	if (rc == SPW_OK)
		rc = spw_upload_record_read(env, log, offset, head);
	if (rc == SPW_OK && head->facts.kind != SPW_RECORD_HEAD)
		rc = SPW_DONE;
	if (rc != SPW_OK)
		spw_file_release(env, log);
	return rc;
}

/* Aborting */

struct sweep {
	struct spw_env *env;
	char prefix[PATH_MAX];
	bool parts;
};

/* Like "dt=2024/part-00000". */
static bool leads_to_part(const char *path)
{
	for (const char *slash; (slash = strchr(path, '/')) != NULL; path = slash + 1) {
		if (memchr(path, '=', (size_t)(slash - path)) == NULL)
			return false;
	}
	return spw_is_part_name(path);
}

static int abort_if_ours(void *argument, const char *path, const char *id)
{
	const struct sweep *sweep = argument;
	const char *rest = path + strlen(sweep->prefix);

	if (sweep->parts ? !leads_to_part(rest) : *rest != '\0')
		return 0;
	return spw_uploads_of(sweep->env, path)->abort(sweep->env, path, id);
}

/* The log would not do: an upload whose beginning went unanswered has an id that nobody knows. */
int spw_uploads_abort(struct spw_env *env, const char *output, bool parts)
{
	struct sweep sweep = { .env = env, .parts = parts };
	int cause = parts ? spw_path_join(sweep.prefix, output, "")
			  : spw_path_join(sweep.prefix, "", output);

	if (cause == 0)
		cause = spw_uploads_of(env, output)->list(env, sweep.prefix, abort_if_ours, &sweep);
	/* A bucket that is gone has no uploads. */
	return cause == ENODEV ? 0 : cause;
}

static int abort_logged(struct spw_env *env, struct spw_file *log, uint64_t offset)
{
	struct spw_upload_record record;
	int rc;

	while ((rc = spw_upload_record_read(env, log, &offset, &record)) == SPW_OK) {
		int cause = 0;

		if (record.facts.kind == SPW_RECORD_CHUNK && record.facts.number == 1)
			cause = spw_uploads_of(env, record.path)
					->abort(env, record.path, record.upload);
		if (cause != 0)
			return spw_io_result(env, cause, "aborting the upload of", record.path);
	}
	return rc < 0 ? rc : SPW_OK;
}

int spw_upload_log_discard(struct spw_env *env, const char *staged)
{
	struct spw_upload_record head;
	struct spw_file log = { 0 };
	uint64_t offset;
	int rc = spw_upload_log_open(env, staged, &log, &offset, &head);
	int cause;

	if (rc != SPW_OK)
		return rc;
	cause = spw_uploads_abort(env, head.path, head.facts.number != 0);
	/* Listing uploads takes a permission of its own. */
	rc = cause == EACCES ? abort_logged(env, &log, offset)
			     : spw_io_result(env, cause, "aborting the uploads of", head.path);
	spw_file_release(env, &log);
	return rc < 0 ? rc : spw_tree_remove(env, staged);
}
