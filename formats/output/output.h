/*
 * formats/output/output.h - an output that appears whole or not at all.
 *
 * It is staged as env->directory/TAG.staged, which is a file or, for parts, a directory with parts/
 * in it. It is published by a rename. Where a rename from there will not do, it is staged beside
 * the output under a hidden name, and TAG.staged is a symbolic link to it. A stream (standard
 * output, a pipe, a device) is written in place. An object store gets uploads, which stay open
 * until the output is published (uploader.h).
 *
 * Calls go: open, seek, then append, sync and next_part at will, finish, publish.
 */
#ifndef SPW_FORMATS_OUTPUT_OUTPUT_H
#define SPW_FORMATS_OUTPUT_OUTPUT_H

#include "formats/compression/archive.h"
#include "formats/output/destination.h"

struct spw_output;

/* The destination must outlive the output. Takes about 4 * `buffer_size` of memory. */
int spw_output_open(struct spw_output **output, struct spw_env *env,
		    const struct spw_destination *destination, uint64_t tag, size_t buffer_size);

/*
 * Puts gzip or zstd in front of a newly opened output. After a failure `*output` is still to be
 * freed.
 */
int spw_output_pack(struct spw_output **output, enum spw_archive archive);

/*
 * Goes on after `size` bytes of a part, all synced by an earlier start, and drops what
 * follows. SPW_DONE if they are not there. (0, 0) starts afresh and is always there.
 * A stream can seek only to (0, 0). It then passes over what it has already sent, and fails with
 * SPW_EDATA if that comes out differently.
 */
int spw_output_seek(struct spw_output *output, uint32_t part, uint64_t size);

/* A stream fails with SPW_EPIPE, without a signal, or with SPW_ECANCELLED while it blocks. */
int spw_output_append(struct spw_output *output, struct spw_slice bytes);
int spw_output_append_file(struct spw_output *output, struct spw_file *from, uint64_t offset,
			   size_t size);

/*
 * For a packed output: appends members that were compressed elsewhere, from the start of a file.
 * They take the place of the carry, so their text must begin with it.
 */
int spw_output_append_members(struct spw_output *output, struct spw_file *from, size_t size);

/*
 * Other processes of this machine may write stretches of the current part, ahead of what has been
 * appended. A stretch starts and ends at a multiple of this, so that it shares no page of the
 * cache.
 */
#define SPW_STRETCH_ALIGNMENT (64 * SPW_KIB)

/* Those processes. */
struct spw_writers {
	unsigned count; /* if it is 0, so is the rest */
	size_t buffer_size;
	struct spw_destination files; /* of the staged output */
};

/* Tells them where the files are. SPW_DONE unless it is staged on a local disk, and not packed. */
int spw_output_share(struct spw_output *output, struct spw_destination *files);

/* Extends the current part to at least `size`, as writes past a file's end go one at a time. */
void spw_output_extend(struct spw_output *output, uint64_t size);

/* Counts such a stretch as appended, once it is written. The next sync covers it. */
int spw_output_skip(struct spw_output *output, uint64_t size);

/* Of the current part. */
uint64_t spw_output_size(const struct spw_output *output);

/* Makes the appended bytes and the files' names durable. The carry is not written. */
int spw_output_sync(struct spw_output *output);

/* Tells that the checkpoint of the latest sync is durable, so that no seek will go further back. */
void spw_output_confirm(struct spw_output *output);

/*
 * The carry is the text that a compressor holds until its block is full. The caller stores it with
 * the checkpoint after a sync, and appends it again after a seek.
 */
struct spw_slice spw_output_carry(const struct spw_output *output);

int spw_output_next_part(struct spw_output *output);

/* Leaves the staged output complete and durable, with the attributes of the one it replaces. */
int spw_output_finish(struct spw_output *output, struct spw_output_identity *identity);
int spw_output_publish(struct spw_output *output);

/* Keeps what is staged. Accepts NULL. */
void spw_output_free(struct spw_output *output);

/* Tells the identity of the output at `path`. SPW_DONE if there is none. */
int spw_output_examine(struct spw_env *env, const char *path, struct spw_output_identity *identity);

/* Removes the staged file or directory at `path`, or the link and what it leads to. */
int spw_staged_remove(struct spw_env *env, const char *path);

#endif
