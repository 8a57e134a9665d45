/*
 * formats/output/frames.h - the bodies of an output that is a tree of folders.
 *
 * They are *frames*, each a header and some bytes. A frame names a new file, or adds to the latest.
 */
#ifndef SPW_FORMATS_OUTPUT_FRAMES_H
#define SPW_FORMATS_OUTPUT_FRAMES_H

#include "spill/env.h"

struct spw_tree_frame {
	uint32_t is_name; /* the bytes are a path below the tree's root */
	uint32_t size;
};

/* Reads frames that arrive in any pieces. All zero is at the start of one. */
struct spw_frame_reader {
	struct spw_tree_frame frame;
	size_t header_size; /* as far as it has arrived */
	size_t left;        /* of the frame's bytes */
	bool has_file;
	char name[PATH_MAX];
};

struct spw_frame_target {
	int (*begin_file)(void *argument, const char *name);
	int (*add_bytes)(void *argument, struct spw_slice bytes);
	void *argument;
	const char *path; /* of the output, for messages */
};

int spw_frames_read(struct spw_env *env, struct spw_frame_reader *reader, struct spw_slice bytes,
		    const struct spw_frame_target *target);

#endif
