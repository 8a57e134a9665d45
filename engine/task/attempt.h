/*
 * engine/task/attempt.h - what a worker is told, what it answers, and the files that it writes.
 *
 * Both messages are plain bytes, for a socket. An *attempt* is one try at a task. It names its
 * segments after an id that no other attempt has, so a worker that was given up for lost cannot
 * harm the attempt that replaces it.
 */
#ifndef SPW_ENGINE_TASK_ATTEMPT_H
#define SPW_ENGINE_TASK_ATTEMPT_H

#include "engine/checkpoint/fingerprint.h"
#include "engine/plan/backlog.h"
#include "formats/files/portion.h"

enum spw_errand_kind {
	SPW_ERRAND_NONE,
	SPW_ERRAND_COMPRESS, /* into members, which the worker writes as if they were a body */
	SPW_ERRAND_COPY,     /* into the staged output */
	SPW_ERRAND_DECODE,   /* a portion of the archive in which the allotment lies, into a body */
};

/*
 * Work that commits nothing. Two kinds handle a stretch of a body, once the body's place in the
 * output is known.
 */
struct spw_errand {
	enum spw_errand_kind kind;
	uint64_t body; /* the id of the scratch file to read */
	uint64_t from, to;

	/* To compress. The *seam*, in the same file, is the text that precedes it in its block. */
	enum spw_archive archive;
	uint64_t seam_offset, seam_size;

	/* To copy. */
	uint32_t part;
	uint64_t place; /* the offset in that part of the body's first byte */

	/* To decode. */
	struct spw_portion_order portion;
};

struct spw_assignment {
	struct spw_allotment allotment;
	uint64_t attempt;         /* its id, which is also that of its first segment */
	uint64_t follows;         /* the attempt whose decoder it may take over, or 0 */
	uint64_t body;            /* for a save: the id of the scratch file to encode into */
	uint64_t bad_allowed;     /* how many records it may skip */
	uint64_t fingerprinted;   /* true or false */
	uint64_t block_size;      /* of the runs that it writes */
	uint64_t measures_memory; /* true or false */
	uint64_t has_ample_disk;  /* true or false; see struct spw_codec */
	struct spw_errand errand; /* if any; the allotment is then that of its body, for messages */
};

static inline bool spw_is_errand(const struct spw_assignment *assignment)
{
	return assignment->errand.kind != SPW_ERRAND_NONE;
}

/* What follows a result, in this order. */
enum spw_result_section {
	SPW_RESULT_SEGMENTS, /* of struct spw_segment */
	SPW_RESULT_COUNTERS,
	SPW_RESULT_REJECTIONS, /* strings: why the first few skipped records were bad */
	SPW_RESULT_MESSAGES,   /* strings, from spw_send() */
	SPW_RESULT_WITNESSES,  /* formats/files/witness.h */
	SPW_RESULT_NOTES,      /* formats/output/encoder.h */
	SPW_RESULT_SECTIONS,
};

struct spw_task_result {
	uint64_t section_sizes[SPW_RESULT_SECTIONS];
	uint64_t attempt;
	uint64_t end; /* the position that the task reached */
	struct spw_hot_key hot_key;
	struct spw_body_sum body;
	struct spw_portion portion;
	uint64_t seen;   /* any of enum spw_sight */
	uint64_t memory; /* of the worker's process */
	struct spw_fingerprint fingerprint;
	struct spw_error error; /* its code is SPW_OK if the task succeeded */
};

/* These two are for a result that has its sections behind it. */
struct spw_slice spw_result_section(const struct spw_task_result *result,
				    enum spw_result_section section);
size_t spw_result_size(const struct spw_task_result *result);

struct spw_segment_path spw_body_path(const struct spw_env *env, uint64_t body);

/* Adds exactly `size` bytes of a body's file to a buffer, which must have room for them. */
int spw_body_read(struct spw_env *env, struct spw_file *body, uint64_t offset, size_t size,
		  struct spw_buffer *buffer);

/* Deletes an attempt's segments, as far as it can. The next start sweeps away any that stay. */
void spw_attempt_remove(struct spw_env *env, uint64_t attempt);

#endif
