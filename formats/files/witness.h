/*
 * formats/files/witness.h - checksums of the stored bytes that a process has read.
 *
 * A file's times and inode can prove it unchanged, but not changed: a copy, a restore and chmod all
 * alter them. So every read of an input is noted here, and the notes are committed no later than
 * the work that depends on them. A later start that finds other times reads those bytes again. If
 * all the checksums hold, so does the work (engine/reuse/recognize.h).
 *
 * A *witness* covers one unbroken stretch, which may run on through many files. It has a checksum
 * for its *part* of each.
 */
#ifndef SPW_FORMATS_FILES_WITNESS_H
#define SPW_FORMATS_FILES_WITNESS_H

#include "formats/files/input.h"

#define SPW_MOST_PARTS 4096

/* Followed by the checksum of each part. The files' content ids are consecutive. */
struct spw_witness {
	uint64_t content; /* of the first file */
	uint64_t start;   /* in the first file */
	uint64_t parts;
	uint64_t end; /* in the last file */
};

/* All zero is empty. Reads go into the log that env->witnesses points to, if any. */
struct spw_witness_log {
	struct spw_buffer bytes;
	size_t latest;                     /* the offset of the last witness */
	const struct spw_input_file *file; /* its last file */
};

/* Notes that these stored bytes were read at this offset of a file. */
int spw_witness_read(struct spw_env *env, const struct spw_input_file *file, uint64_t offset,
		     struct spw_slice bytes);

/* Notes a whole file whose checksum is known. */
int spw_witness_file(struct spw_env *env, struct spw_witness_log *log,
		     const struct spw_input_file *file, uint64_t checksum);

/* Moves the witnesses of another log into env->witnesses, if there is that. */
int spw_witness_adopt(struct spw_env *env, struct spw_witness_log *other);

/* The checksum of the last part, or 0 if the log is empty. */
uint64_t spw_witness_latest(const struct spw_witness_log *log);

/* Takes the first witness off a log's bytes, which need not be aligned. False if none is left. */
bool spw_witness_take(struct spw_slice *log, struct spw_witness *witness,
		      struct spw_slice *checksums);

#endif
