/*
 * formats/output/upload_log.h - what the work directory holds of an output that is being uploaded.
 *
 * TAG.staged is then a directory. Each file of the output is cut into *chunks*, which S3 calls
 * parts, and all chunks are numbered in one sequence. A chunk is gathered in the file N.chunk,
 * behind a record that describes it. Once it is uploaded, the record goes into the *log*, in the
 * order of the sequence. So the log and the chunks that follow it always hold all bytes so far.
 *
 * A chunk that only an older checkpoint could need is renamed to N.scratch, until that is gone too.
 */
#ifndef SPW_FORMATS_OUTPUT_UPLOAD_LOG_H
#define SPW_FORMATS_OUTPUT_UPLOAD_LOG_H

#include "spill/env.h"

#define SPW_UPLOAD_LOG_NAME "uploads"
#define SPW_CHUNK_SUFFIX ".chunk"
/* A record is never larger. In a chunk's file, the bytes start here. */
#define SPW_UPLOAD_RECORD_ROOM (2 * SPW_PAGE)

/* As spw_output_seek() takes it. */
struct spw_output_position {
	uint64_t part, size;
};

enum spw_upload_record_kind {
	SPW_RECORD_HEAD = 1, /* the first in the log */
	SPW_RECORD_CHUNK,
	SPW_RECORD_END, /* the last, once the output is finished */
};

struct spw_upload_record {
	struct {
		uint32_t kind;
		uint32_t
			number; /* of a chunk in its file, from 1; in the head, 1 for a directory */
		struct spw_output_position start; /* of a chunk; in the end, of the last sync */
		uint64_t end;  /* the output's size after a chunk, or at its end */
		uint64_t size; /* of a chunk's bytes */
		uint64_t mark; /* in the head: what the output's objects are marked with */
	} facts;
	char path[PATH_MAX];             /* of a chunk's file; in the head, of the output */
	char upload[SPW_UPLOAD_ID_SIZE]; /* empty until that has begun */
	char tag[SPW_TAG_SIZE];          /* empty until the chunk is uploaded */
};

/* Both advance `*offset`. SPW_DONE if no sound record lies there. */
int spw_upload_record_write(struct spw_env *env, struct spw_file *file, uint64_t *offset,
			    const struct spw_upload_record *record);
int spw_upload_record_read(struct spw_env *env, struct spw_file *file, uint64_t *offset,
			   struct spw_upload_record *record);

/* Opens the log of a staged output, and reads its head. SPW_DONE, with it closed, if there is none.
 */
int spw_upload_log_open(struct spw_env *env, const char *staged, struct spw_file *log,
			uint64_t *offset, struct spw_upload_record *head);

/* Aborts the open uploads to an output's file, or to its parts. Returns 0 or an errno. */
int spw_uploads_abort(struct spw_env *env, const char *output, bool parts);

/* Aborts a staged output's uploads, and removes it. SPW_DONE if it is not of this kind. */
int spw_upload_log_discard(struct spw_env *env, const char *staged);

#endif
