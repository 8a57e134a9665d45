/* formats/output/destination.h - what an output's path leads to, and whether it may be replaced. */
#ifndef SPW_FORMATS_OUTPUT_DESTINATION_H
#define SPW_FORMATS_OUTPUT_DESTINATION_H

#include "spill/env.h"

#include <limits.h>

#define SPW_PART_PREFIX "part-"
#define SPW_PART_DIGITS 5
#define SPW_SUCCESS_NAME "_SUCCESS"
#define SPW_STAGED_SUFFIX ".staged"

struct spw_destination {
	const char *path; /* NULL is standard output */
	bool parts;
	const char *suffix; /* of each part's name; may be NULL */
	bool is_tree;       /* the parts lie in folders, and name themselves: see tree.h */
};

/* What tells a published output from any other file at its path. A rename keeps it. */
struct spw_output_identity {
	uint64_t inode;
	uint64_t size;
	uint64_t version;
};

struct spw_target {
	bool stream;
	int descriptor;           /* of a stream that this process already holds, or -1 */
	char path[PATH_MAX];      /* unless it is a stream: absolute, and free of links */
	char directory[PATH_MAX]; /* that holds it */
};

/*
 * Refuses at once what could not be published in the end: a missing or read-only
 * directory, a file where parts are to go, a directory that holds more than parts.
 */
int spw_destination_check(struct spw_env *env, const struct spw_destination *destination,
			  bool *is_stream);

/* spw_destination_check(), telling what it found. */
int spw_destination_resolve(struct spw_env *env, const struct spw_destination *destination,
			    struct spw_target *target);

/* The path of one of its parts, or of the destination itself if that is one file. */
int spw_part_path(struct spw_env *env, const struct spw_destination *destination, uint32_t part,
		  char path[PATH_MAX]);

/* True for _SUCCESS, and for a part with any suffix. */
bool spw_is_part_name(const char *name);

/* Removes an entry of a directory if it is a part, or a folder like "dt=2024" with only parts
 * below. */
int spw_remove_if_part(struct spw_env *env, const char *path, const char *name, void *unused);

/* Fails if the directory holds a file that replacing its parts would lose. */
int spw_parts_check(struct spw_env *env, const char *path);

/* SPW_DONE unless `path` is a symbolic link. */
int spw_link_read(struct spw_env *env, const char *path, char text[PATH_MAX]);

#endif
