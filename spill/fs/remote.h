/*
 * spill/fs/remote.h - what a file system across a network offers besides the common operations.
 *
 * As those do, these take whole paths, return 0 or an errno, and set no error. One that fails may
 * leave the server's own words in env->network.reason. Any thread may call them, with its own env.
 */
#ifndef SPW_SPILL_FS_REMOTE_H
#define SPW_SPILL_FS_REMOTE_H

#include "spill/bytes.h"

struct spw_env;
struct spw_file;

/* A *tag* is the server's name for one version of an object, or of a part. */
#define SPW_TAG_SIZE 128
#define SPW_UPLOAD_ID_SIZE 1024

/* Of a local file. With no file it is empty. */
struct spw_stretch_of_file {
	struct spw_file *file;
	uint64_t offset, size;
};

/* A request for a range into `data`, or else for all bytes into an empty local `file`. */
struct spw_fetch {
	const char *path;
	uint64_t offset;
	size_t size;
	uint8_t *data;
	struct spw_file *file;
	char tag[SPW_TAG_SIZE]; /* that the object must have, or empty; then the one that it has */

	/* The answer. A range is short only at the end of the object. */
	uint64_t got;
	uint64_t total;
	uint64_t version; /* as `contents` in a status */
};

typedef int spw_upload_fn(void *argument, const char *path, const char *id);

/*
 * An *upload* gathers the parts of an object, in any order and over any time. The object appears
 * when the upload is completed. ENOENT means that the upload is no longer open.
 */
struct spw_upload_operations {
	/* The object will show the `mark` in its status. */
	int (*begin)(struct spw_env *env, const char *path, uint64_t mark,
		     char id[SPW_UPLOAD_ID_SIZE]);
	/* Parts count from 1 to 10,000. All but the last must have 5 MiB. */
	int (*send_part)(struct spw_env *env, const char *path, const char *id, uint32_t number,
			 struct spw_stretch_of_file bytes, char tag[SPW_TAG_SIZE]);
	/* Takes the parts' tags in order, each ended by a NUL. ESTALE if a part has another. */
	int (*complete)(struct spw_env *env, const char *path, const char *id,
			struct spw_slice tags);
	int (*check)(struct spw_env *env, const char *path, const char *id);
	int (*abort)(struct spw_env *env, const char *path, const char *id);
	/* Visits the open uploads whose paths start with `path`, until a visit fails. */
	int (*list)(struct spw_env *env, const char *path, spw_upload_fn *visit, void *argument);
};

/* A *register* is a small object that is changed only by someone who has seen its latest version.
 */
struct spw_register {
	const char *path;
	char tag[SPW_TAG_SIZE]; /* of the version that was last read or written; empty if absent */
	double least_age;       /* of the version that was read, in seconds by the server's clock */
	double patience;        /* these two as in spill/net/http.h */
	unsigned attempts;
};

/* ESTALE means that the register has another version. It may be that of an unanswered write. */
struct spw_register_operations {
	int (*read)(struct spw_env *env, struct spw_register *state, void *data, size_t capacity,
		    size_t *size);
	int (*write)(struct spw_env *env, struct spw_register *state, struct spw_slice bytes);
	int (*remove)(struct spw_env *env, struct spw_register *state);
};

/* All but the first are optional. */
struct spw_remote_operations {
	int (*fetch)(struct spw_env *env, struct spw_fetch *fetch);
	/* The number in the id of whatever is at `path`, where that takes no request. */
	uint64_t (*identify)(const char *path);
	/* Makes or replaces a file. */
	int (*send)(struct spw_env *env, const char *path, struct spw_stretch_of_file bytes,
		    uint64_t mark);
	/* Adds to a file that has `size` bytes. */
	int (*append)(struct spw_env *env, const char *path, struct spw_stretch_of_file bytes,
		      uint64_t size);
	const struct spw_upload_operations *uploads;
	const struct spw_register_operations *registers;
};

#endif
