#include "formats/files/witness.h"

/* NULL if the log is empty. */
static struct spw_witness *latest_of(const struct spw_witness_log *log)
{
	return log->bytes.size > 0 ? (struct spw_witness *)(void *)(log->bytes.data + log->latest)
				   : NULL;
}

static uint64_t *latest_checksum(const struct spw_witness_log *log)
{
	return (uint64_t *)(void *)(log->bytes.data + log->bytes.size) - 1;
}

static bool continues_part(const struct spw_witness_log *log, const struct spw_input_file *file,
			   uint64_t offset)
{
	const struct spw_witness *latest = latest_of(log);

	return latest != NULL && log->file == file && offset <= latest->end &&
	       (latest->parts > 1 || offset >= latest->start);
}

static bool starts_next_part(const struct spw_witness_log *log, const struct spw_input_file *file,
			     uint64_t offset)
{
	const struct spw_witness *latest = latest_of(log);

	return latest != NULL && offset == 0 && latest->end == log->file->stored_size &&
	       file->content == log->file->content + 1 && latest->parts < SPW_MOST_PARTS;
}

/* Adds an empty part. */
static int begin_part(struct spw_env *env, struct spw_witness_log *log,
		      const struct spw_input_file *file, uint64_t offset)
{
	struct spw_witness fresh = { .content = file->content, .start = offset };
	int rc = spw_buffer_grow(env, &log->bytes, sizeof(fresh) + sizeof(uint64_t));

	if (rc < 0)
		return rc;
	if (!starts_next_part(log, file, offset)) {
		log->latest = log->bytes.size;
		log->bytes.size += sizeof(fresh);
		*latest_of(log) = fresh;
	}
	log->bytes.size += sizeof(uint64_t);
	log->file = file;
	*latest_checksum(log) = 0;
	latest_of(log)->parts++;
	latest_of(log)->end = offset;
	return SPW_OK;
}

int spw_witness_read(struct spw_env *env, const struct spw_input_file *file, uint64_t offset,
		     struct spw_slice bytes)
{
	struct spw_witness_log *log = env->witnesses;
	uint64_t end = offset + bytes.size;
	struct spw_witness *latest;
	int rc;

	if (log == NULL || file->is_witnessed)
		return SPW_OK;
	/* An empty file gets a part only so that it does not break the stretch. */
	if (bytes.size == 0 && !(file->stored_size == 0 && starts_next_part(log, file, 0)))
		return SPW_OK;
	rc = continues_part(log, file, offset) ? SPW_OK : begin_part(env, log, file, offset);
	if (rc < 0)
		return rc;
	latest = latest_of(log);
	/* Readers check that a file does not change meanwhile, so no byte is needed twice. */
	if (end > latest->end) {
		const uint8_t *fresh = (const uint8_t *)bytes.data + (latest->end - offset);

		*latest_checksum(log) = spw_crc(*latest_checksum(log), fresh, end - latest->end);
		latest->end = end;
	}
	return SPW_OK;
}

int spw_witness_file(struct spw_env *env, struct spw_witness_log *log,
		     const struct spw_input_file *file, uint64_t checksum)
{
	int rc = begin_part(env, log, file, 0);

	if (rc < 0)
		return rc;
	*latest_checksum(log) = checksum;
	latest_of(log)->end = file->stored_size;
	return SPW_OK;
}

int spw_witness_adopt(struct spw_env *env, struct spw_witness_log *other)
{
	struct spw_witness_log *log = env->witnesses;
	int rc = SPW_OK;

	if (log != NULL && other->bytes.size > 0) {
		size_t start = log->bytes.size;

		rc = spw_buffer_append(env, &log->bytes, other->bytes.data, other->bytes.size);
		if (rc < 0)
			return rc;
		log->latest = start + other->latest;
		log->file = other->file;
	}
	other->bytes.size = 0;
	return rc;
}

uint64_t spw_witness_latest(const struct spw_witness_log *log)
{
	return log->bytes.size > 0 ? *latest_checksum(log) : 0;
}

bool spw_witness_take(struct spw_slice *log, struct spw_witness *witness,
		      struct spw_slice *checksums)
{
	const uint8_t *at = log->data;
	size_t size;

	if (log->size < sizeof(*witness))
		return false;
	memcpy(witness, at, sizeof(*witness));
	if (witness->parts > (log->size - sizeof(*witness)) / sizeof(uint64_t))
		return false;
	*checksums = spw_bytes(at + sizeof(*witness), witness->parts * sizeof(uint64_t));
	size = sizeof(*witness) + checksums->size;
	*log = spw_bytes(at + size, log->size - size);
	return true;
}
