/*
 * formats/input.h - the files behind a list of paths, laid end to end.
 *
 * A position is a place in that concatenation. Each file takes its size plus one,
 * so that even an empty file lies in exactly one range of positions.
 */
#ifndef SPW_FORMATS_INPUT_H
#define SPW_FORMATS_INPUT_H

#include "spill/env.h"
#include "spill/hash.h"

struct spw_input_file {
	size_t path;       /* offsets into the input's `names`: what to open, */
	size_t name;       /* and what users know it by */
	uint64_t position; /* of its first byte */
	uint64_t skip;     /* bytes before that one: standard input may be read in part */
	uint64_t size;     /* from there on */
	uint64_t device, inode;
	int64_t modified, changed; /* in nanoseconds */
	bool unspooled;            /* a pipe or device, whose size is unknown until it is spooled */
	bool spooled;
};

/* All zero is empty. */
struct spw_input {
	struct spw_buffer files;
	struct spw_buffer names;
	uint64_t size; /* the position past the last file */
};

/* Adds the files at `path`, as spw_read_text() describes. Fails for one that cannot be read. */
int spw_input_add(struct spw_env *env, struct spw_input *input, const char *path);
void spw_input_release(struct spw_env *env, struct spw_input *input);

/* True if some file is a pipe or device, spooled or not: what it gave cannot be had again. */
bool spw_input_has_stream(const struct spw_input *input);

/* Copies each pipe or device into env->directory. Gives up when env->cancelled is set. */
int spw_input_spool(struct spw_env *env, struct spw_input *input);

/* Adds each file's name, size and times, but for `except` and the files directly in it. */
void spw_input_stamp(const struct spw_input *input, const struct stat *except,
		     struct spw_digest *stamp);

/* Writes "FILE, offsets A to B", or the like for a range over several files. */
void spw_input_describe(const struct spw_input *input, uint64_t start, uint64_t end, char *text,
			size_t size);

#endif
