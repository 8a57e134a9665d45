#include "engine/reuse/evidence.h"

#include "engine/checkpoint/entries.h"
#include "engine/report/monitor.h"
#include "engine/reuse/content_map.h"

#include <fcntl.h>

#define READ_SIZE (256 * SPW_KIB)
#define SECONDS_PER_REPORT 0.2

/* The numbers are big-endian, so a file's parts are found in the order of their starts. */
struct __attribute__((packed)) witness_key {
	struct spw_entry_key entry;
	uint64_t content, start, parts, end;
};

struct part {
	struct spw_input_file *file;
	uint64_t start, end, checksum;
};

struct inquiry {
	spw_dataset *source;
	struct spw_content_map map;
	int (*visit)(struct inquiry *inquiry, const struct part *part); /* NULL prunes */

	/* Only for checking. */
	struct spw_buffer bytes;
	uint64_t checked, doubted; /* bytes */
	double started, reported;
};

void spw_evidence_put(spw_dataset *source, struct spw_slice log)
{
	struct spw_witness witness;
	struct spw_slice checksums;

	while (spw_witness_take(&log, &witness, &checksums)) {
		struct witness_key key = { { SPW_ENTRY_WITNESS, source->identity.shape },
					   __builtin_bswap64(witness.content),
					   __builtin_bswap64(witness.start),
					   __builtin_bswap64(witness.parts),
					   __builtin_bswap64(witness.end) };

		spw_db_put(source->job->db, spw_bytes(&key, sizeof(key)), &checksums, 1);
	}
}

int spw_evidence_put_copies(spw_dataset *source)
{
	const struct spw_input *input = &source->source.data.files;
	struct spw_env *env = &source->job->env;
	struct spw_witness_log log = { .file = NULL };
	int rc = SPW_OK;

	for (size_t i = 0; i < spw_input_count(input) && rc == SPW_OK; i++) {
		const struct spw_input_file *file = spw_input_file(input, i);

		if (file->decoding == SPW_COPIED && !file->is_witnessed)
			rc = spw_witness_file(env, &log, file, file->copy.checksum);
		if (rc == SPW_OK && log.bytes.size >= READ_SIZE) {
			spw_evidence_put(source, spw_buffer_slice(&log.bytes));
			log.bytes.size = 0;
			rc = spw_db_commit(source->job->db);
		}
	}
	spw_evidence_put(source, spw_buffer_slice(&log.bytes));
	spw_buffer_release(env, &log.bytes);
	return rc;
}

static int visit_witness(void *argument, struct spw_slice stored_key, struct spw_slice checksums)
{
	struct inquiry *inquiry = argument;
	uint64_t count = checksums.size / sizeof(uint64_t);
	bool has_files = false;
	struct witness_key key;
	int rc = SPW_OK;

	if (stored_key.size != sizeof(key))
		return spw_job_refuse_checkpoint(inquiry->source->job);
	memcpy(&key, stored_key.data, sizeof(key));
	for (uint64_t i = 0; i < count && rc == SPW_OK; i++) {
		struct part part = {
			spw_content_map_find(&inquiry->map, __builtin_bswap64(key.content) + i),
			.checksum =
				spw_load64((const uint8_t *)checksums.data + i * sizeof(uint64_t)),
		};

		if (part.file == NULL)
			continue;
		part.start = i == 0 ? __builtin_bswap64(key.start) : 0;
		part.end = i + 1 == count ? __builtin_bswap64(key.end) : part.file->stored_size;
		has_files = true;
		if (inquiry->visit != NULL)
			rc = inquiry->visit(inquiry, &part);
	}
	if (rc == SPW_OK && !has_files && inquiry->visit == NULL)
		spw_db_remove_prefix(inquiry->source->job->db, stored_key);
	return rc;
}

static int inquire(struct inquiry *inquiry)
{
	spw_job *job = inquiry->source->job;
	struct spw_entry_key key = { SPW_ENTRY_WITNESS, inquiry->source->identity.shape };
	int rc =
		spw_content_map_init(&inquiry->map, &job->env, &inquiry->source->source.data.files);

	if (rc == SPW_OK)
		rc = spw_db_scan(job->db, spw_bytes(&key, sizeof(key)), visit_witness, inquiry);
	spw_content_map_release(&inquiry->map, &job->env);
	return rc;
}

static int extend_witnessed(struct inquiry *inquiry, const struct part *part)
{
	struct spw_input_file *file = part->file;

	if (part->start <= file->witnessed)
		file->witnessed = spw_max(file->witnessed, part->end);
	file->is_witnessed = file->witnessed >= file->stored_size;
	return SPW_OK;
}

int spw_evidence_mark_witnessed(spw_dataset *source)
{
	const struct spw_input *input = &source->source.data.files;

	for (size_t i = 0; i < spw_input_count(input); i++) {
		const struct spw_input_file *file = spw_input_file(input, i);

		if (!file->is_witnessed && file->stored_size > 0)
			return inquire(&(struct inquiry){ source, .visit = extend_witnessed });
	}
	return SPW_OK;
}

int spw_evidence_prune(spw_dataset *source)
{
	return inquire(&(struct inquiry){ source });
}

/* Checking */

static int report(struct inquiry *inquiry)
{
	spw_job *job = inquiry->source->job;
	double now = spw_now();

	if (now - inquiry->reported >= SECONDS_PER_REPORT) {
		inquiry->reported = now;
		job->progress = (struct spw_progress){
			.activity = "check",
			.fraction = (double)spw_min(inquiry->checked, inquiry->doubted) /
				    (double)inquiry->doubted,
			.seconds = now - inquiry->started,
			.seconds_left = -1,
			.bytes_per_second = (double)inquiry->checked / (now - inquiry->started),
		};
		spw_monitor_tell_progress(job);
	}
	return spw_job_check_cancel(job);
}

static int read_part(struct inquiry *inquiry, const struct part *part, uint64_t *checksum)
{
	struct spw_env *env = &inquiry->source->job->env;
	struct spw_file file = { 0 };
	size_t got = 1;
	int rc = spw_buffer_reserve(env, &inquiry->bytes, READ_SIZE);

	if (rc == SPW_OK)
		rc = spw_input_file_open(env, inquiry->map.input, part->file, &file);
	for (uint64_t at = part->start; rc == SPW_OK && at < part->end && got > 0; at += got) {
		rc = spw_file_read(env, &file, inquiry->bytes.data,
				   spw_min(READ_SIZE, part->end - at), part->file->skip + at, &got);
		if (rc < 0)
			break;
		*checksum = spw_crc(*checksum, inquiry->bytes.data, got);
		inquiry->checked += got;
		rc = report(inquiry);
	}
	spw_file_release(env, &file);
	return rc;
}

static int check_part(struct inquiry *inquiry, const struct part *part)
{
	uint64_t checksum = 0;
	int rc;

	if (!part->file->is_doubted || part->file->content == 0)
		return SPW_OK;
	rc = read_part(inquiry, part, &checksum);
	if (rc == SPW_OK && checksum != part->checksum)
		part->file->content = 0;
	return rc;
}

int spw_evidence_check(spw_dataset *source)
{
	const struct spw_input *input = &source->source.data.files;
	struct inquiry inquiry = { source, .visit = check_part, .doubted = 1,
				   .started = spw_now() };
	int rc;

	inquiry.reported = inquiry.started;
	for (size_t i = 0; i < spw_input_count(input); i++) {
		if (spw_input_file(input, i)->is_doubted)
			inquiry.doubted += spw_input_file(input, i)->stored_size;
	}
	rc = inquire(&inquiry);
	spw_buffer_release(&source->job->env, &inquiry.bytes);
	return rc;
}
