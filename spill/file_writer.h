/*
 * spill/file_writer.h - appending to a file while the disk works behind us.
 *
 * Bytes fill a ring of aligned buffers, each written as soon as it is full. A file
 * that never fills the first stays in the page cache, where its reader finds it.
 * One writer serves many files in turn.
 */
#ifndef SPW_SPILL_FILE_WRITER_H
#define SPW_SPILL_FILE_WRITER_H

#include "spill/env.h"

#define SPW_WRITER_BUFFERS 4

struct spw_file_writer {
	struct spw_env *env;
	struct spw_file file;
	struct spw_buffer memory;
	size_t buffer_size;
	struct spw_request requests[SPW_WRITER_BUFFERS];
	size_t current;     /* the buffer being filled */
	size_t filled;      /* bytes in it */
	uint64_t offset;    /* of its first byte; always aligned */
	uint64_t allocated; /* how far the file has been extended */
	bool extends_far;   /* for a disk with room to spare */
	bool skips_sync;    /* when a file is finished */
	double seconds_waited;
};

int spw_file_writer_init(struct spw_file_writer *writer, struct spw_env *env, size_t buffer_size);
/* Also abandons an open file. Accepts a zeroed writer. */
void spw_file_writer_release(struct spw_file_writer *writer);

/* Opens a file with these extra `flags`, to write on after its first `keep` bytes. */
int spw_file_writer_open(struct spw_file_writer *writer, const char *path, int flags,
			 uint64_t keep);

static inline uint64_t spw_file_writer_size(const struct spw_file_writer *writer)
{
	return writer->offset + writer->filled;
}

int spw_file_writer_append(struct spw_file_writer *writer, const void *data, size_t size);

/* To append without a copy: fill some of the room, which is never empty, then advance. */
uint8_t *spw_file_writer_room(struct spw_file_writer *writer, size_t *size);
int spw_file_writer_advance(struct spw_file_writer *writer, size_t size);

/* Passes over bytes that another process has written. Both their ends must be page-aligned. */
int spw_file_writer_skip(struct spw_file_writer *writer, uint64_t size);

/* Makes everything appended so far durable, if the file is local. Any other file is durable only
 * once it is finished. */
int spw_file_writer_sync(struct spw_file_writer *writer);

/*
 * Ends the file, syncs it and closes it. A `trailer` starts at the next page
 * boundary and goes through the page cache, to be read back cheaply.
 */
int spw_file_writer_finish(struct spw_file_writer *writer, struct spw_slice trailer);

#endif
