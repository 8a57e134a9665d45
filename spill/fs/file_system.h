/*
 * spill/fs/file_system.h - what the library asks of a place that holds files.
 *
 * A path's scheme, as in "s3://bucket/key", chooses a table of operations; a path with no
 * scheme is local. To add a scheme, implement the table and list it in file_system.c.
 *
 * The required operations are few enough for an object store: files are written once, from
 * front to back, and read by ranges. What only a local disk has (libaio, O_DIRECT, modes,
 * links and locks) is not in the table at all, but in spill/fs/local.h.
 *
 * Only spill/io.c and spill/fs/ call the operations, and they ask the fault hook first.
 * Everything else uses spill/io.h for open files and spill/fs/directory.h for their names.
 */
#ifndef SPW_SPILL_FS_FILE_SYSTEM_H
#define SPW_SPILL_FS_FILE_SYSTEM_H

#include "spill/fs/remote.h"

#include <sys/types.h>

struct spw_env;
struct spw_file;

enum spw_path_kind {
	SPW_PATH_ABSENT,
	SPW_PATH_FILE,
	SPW_PATH_DIRECTORY,
	SPW_PATH_LINK,
	SPW_PATH_PIPE,
	SPW_PATH_SOCKET,
	SPW_PATH_DEVICE,
};

/* Opaque: versions are only ever compared for equality. */
struct spw_version {
	uint64_t contents; /* changes with the bytes, and a rename keeps it */
	uint64_t entry;    /* may also change with the name, the mode or the owner */
};

/* Equal for two paths only if they lead to the same file or directory. */
struct spw_file_id {
	uint64_t volume;
	uint64_t number;
};

struct spw_path_status {
	enum spw_path_kind kind;
	uint64_t size;
	struct spw_version version;
	struct spw_file_id id;
	uint64_t mark; /* that an object was written with, or 0; a listing does not tell it */

	/* Zero unless the file is local. */
	mode_t mode; /* the permission bits */
	uid_t owner;
	gid_t group;
	uint64_t links;
	uint64_t disk_bytes;
};

static inline bool spw_same_file(struct spw_file_id a, struct spw_file_id b)
{
	return a.volume == b.volume && a.number == b.number;
}

/* What to tell of a path whose last name is a symbolic link. */
enum spw_links { SPW_FOLLOW_LINKS, SPW_KEEP_LINKS };

/* What a reader knows of its coming reads. */
enum spw_expectation {
	SPW_EXPECT_ALL,     /* it will read this stretch in order */
	SPW_EXPECT_SOME,    /* the same, but it may skip much */
	SPW_EXPECT_NEXT,    /* it will read all of it, after the stretches that it has announced */
	SPW_EXPECT_LATER,   /* it will close the file now, and soon open it again to read this */
	SPW_EXPECT_NOTHING, /* the stretches that it has announced no longer hold */
};

/* A reader announces at most so many files for later. */
#define SPW_FILES_AHEAD 16

/* Hears one name in a directory. Returns false to end the listing. */
typedef bool spw_name_fn(void *argument, const char *name);

/* Operations get whole paths, scheme included. They return 0 or an errno, and set no error. */
struct spw_file_system {
	const char *scheme;

	int (*status)(struct spw_env *env, const char *path, enum spw_links links,
		      struct spw_path_status *status);
	/* In any order, and without "." and "..". The visitor may remove the entry that it hears.
	 */
	int (*list)(struct spw_env *env, const char *path, spw_name_fn *visit, void *argument);
	/* A file or an empty directory. */
	int (*remove)(struct spw_env *env, const char *path);

	/*
	 * Opens file->path, with flags as for open(2). O_CREAT creates the file. With O_EXCL
	 * the write is conditional: if the name is taken, this or the commit fails with EEXIST.
	 */
	int (*open)(struct spw_env *env, struct spw_file *file, int flags, mode_t mode);
	int (*file_status)(struct spw_env *env, struct spw_file *file,
			   struct spw_path_status *status);
	/* Both may move fewer bytes than were asked for. A read of none is the end of the file. */
	int (*read)(struct spw_env *env, struct spw_file *file, void *data, size_t size,
		    uint64_t offset, size_t *moved);
	int (*write)(struct spw_env *env, struct spw_file *file, const void *data, size_t size,
		     uint64_t offset, size_t *moved);
	/* Closes the file, even if it fails. Only now are others sure to see what was written. */
	int (*commit)(struct spw_env *env, struct spw_file *file);
	/* Closes a file that was only read, or gives one up. Its bytes may or may not stay. */
	void (*abort)(struct spw_env *env, struct spw_file *file);

	/* The rest are optional. */

	/* NULL if a commit is durable by itself. */
	int (*sync)(struct spw_env *env, struct spw_file *file);
	int (*sync_directory)(struct spw_env *env, const char *path);
	/* NULL if a directory exists just by holding files. */
	int (*make_directory)(struct spw_env *env, const char *path, mode_t mode);
	/* Replaces `to` in one step. If it is NULL, a commit must do that for its own path. */
	int (*rename)(struct spw_env *env, const char *from, const char *to);

	/* Both as in spill/io.h. */
	void (*pin)(struct spw_env *env, struct spw_file *file,
		    const struct spw_path_status *listed);
	void (*expect)(struct spw_env *env, struct spw_file *file, uint64_t offset, uint64_t size,
		       enum spw_expectation expectation);
	/* NULL unless it lies across a network. */
	const struct spw_remote_operations *remote;
};

extern const struct spw_file_system spw_local_file_system;
/* These are in spill/net/. */
extern const struct spw_file_system spw_s3_file_system, spw_web_file_system,
	spw_webhdfs_file_system;

/* NULL if the path has a scheme that is unknown. */
const struct spw_file_system *spw_file_system_of(const struct spw_env *env, const char *path);

/* Both are NULL unless the path's file system has such operations. */
const struct spw_remote_operations *spw_remote_of(const struct spw_env *env, const char *path);
const struct spw_upload_operations *spw_uploads_of(const struct spw_env *env, const char *path);

#endif
