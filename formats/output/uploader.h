/*
 * formats/output/uploader.h - sending an output's files to an object store while they are written.
 *
 * Each file is an upload that stays open, and so unseen, until the output is published. Chunks end
 * at fixed offsets. So if a copy of the job that was given up still sends one, it sends the same
 * bytes as its successor, or else the tags differ and completing the upload fails.
 *
 * Invariant: after a sync, the log and the chunks on disk hold all bytes so far (upload_log.h). The
 * chunk in which a sync lies stays on disk until a later sync is confirmed.
 */
#ifndef SPW_FORMATS_OUTPUT_UPLOADER_H
#define SPW_FORMATS_OUTPUT_UPLOADER_H

#include "formats/output/upload_log.h"
#include "spill/net/crew.h"

#define SPW_CHUNKS_IN_FLIGHT 4

struct spw_shipment {
	struct spw_chore chore;
	struct spw_upload_record chunk;
	struct spw_file file;
	uint64_t mark;
};

struct spw_uploader {
	struct spw_env *env;
	struct spw_crew *crew;
	char staged[PATH_MAX];
	struct spw_upload_record head;
	struct spw_file log;
	uint64_t log_size;

	struct spw_output_position position;
	struct spw_upload_record chunk; /* that is being gathered, while `file` is open */
	struct spw_file file;
	struct spw_output_position synced_at;

	/* Places in the sequence of chunks, in rising order but for `synced`. */
	uint64_t removed;   /* those before it are no longer on disk */
	uint64_t confirmed; /* no seek will lead to one before it */
	uint64_t logged;
	uint64_t shipped; /* also the one that is being gathered */
	uint64_t synced;  /* the one in which the latest sync lies */
	struct spw_shipment shipments[SPW_CHUNKS_IN_FLIGHT];

	/* An earlier start has finished the output. What comes now is only counted. */
	bool was_finished;
	uint64_t final_size;
};

/* `uploader` must be zero. It is to be released even if this fails. */
int spw_uploader_init(struct spw_uploader *uploader, struct spw_env *env, const char *output,
		      bool parts, uint64_t tag);
void spw_uploader_release(struct spw_uploader *uploader);

/* As spw_output_seek(). Unless it is `inside_file`, a new file must begin next. */
int spw_uploader_seek(struct spw_uploader *uploader, struct spw_output_position position,
		      bool inside_file);

/* The file counts as `extra` bytes more than it has. The one before it must have been ended. */
int spw_uploader_begin_file(struct spw_uploader *uploader, const char *path, uint64_t extra);
int spw_uploader_write(struct spw_uploader *uploader, struct spw_slice bytes);
/* Does nothing if no file is open. */
int spw_uploader_end_file(struct spw_uploader *uploader);

int spw_uploader_sync(struct spw_uploader *uploader);
/* Ends the file, waits for all chunks, and ends the log. */
int spw_uploader_finish(struct spw_uploader *uploader);

/* Reports a failed request. If it shows that an upload is lost, the next start begins afresh. */
int spw_uploader_fail(struct spw_uploader *uploader, int cause, const char *path);

#endif
