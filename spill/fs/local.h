/*
 * spill/fs/local.h - what only local files have: links, modes, locks and ways to go faster.
 *
 * All of it is optional. For a path or file of another file system a call fails with ENOTSUP,
 * unless it says otherwise, and a hint does nothing. Calls ask the fault hook, return 0 or an
 * errno, and leave env->error alone.
 */
#ifndef SPW_SPILL_FS_LOCAL_H
#define SPW_SPILL_FS_LOCAL_H

#include "spill/env.h"

/* Names */

/* The absolute path, free of links. A path of another file system stays as it is. */
int spw_local_resolve(struct spw_env *env, const char *path, char real[PATH_MAX]);

/* EINVAL if the path is not a symbolic link. */
int spw_local_read_link(struct spw_env *env, const char *path, char text[PATH_MAX]);
int spw_local_make_link(struct spw_env *env, const char *text, const char *path);

/* Swaps two paths in one step. ENOTSUP also where a local file system cannot. */
int spw_local_exchange(struct spw_env *env, const char *from, const char *to);

/* Mounts */

enum spw_mount_kind {
	SPW_MOUNT_DISK,
	SPW_MOUNT_NETWORK, /* other hosts may write there too; so is any path that is not local */
	SPW_MOUNT_KERNEL,  /* like /proc: files are made up when read, and sizes mean nothing */
};

int spw_local_mount_kind(struct spw_env *env, const char *path, enum spw_mount_kind *kind);

/* What this user may still write there, or 0 if that cannot be told. */
uint64_t spw_local_free_bytes(struct spw_env *env, const char *path);

/* False if that cannot be told. */
bool spw_local_is_mount_point(struct spw_env *env, const char *path);

/* Permissions */

/* `wanted` as for access(2). Another file system passes, and refuses later if it must. */
int spw_local_check_access(struct spw_env *env, const char *path, int wanted);

int spw_local_set_mode(struct spw_env *env, const char *path, mode_t mode);

/*
 * Gives `to` the mode, owner, group and extended attributes of `from`, as far as this user
 * and the file system are allowed to.
 */
int spw_local_copy_attributes(struct spw_env *env, const char *from, struct spw_file *to);

/*
 * Tells whether a new file gets the same group and ACL in either directory. Directories that are
 * not both local are never alike.
 */
int spw_local_compare_defaults(struct spw_env *env, const char *one, const char *other,
			       bool *alike);

/*
 * A directory with exactly this mode is shared with its group. If env->directory is, all
 * that the library makes directly in it is opened to the group too, whatever the umask.
 */
#define SPW_SHARED_MODE (S_ISGID | S_IRWXU | S_IRWXG)

/* Gives a file, or a directory and what is later made in it, to a group. Follows no link. */
int spw_local_share(struct spw_env *env, const char *path, gid_t group);

/* Locks, which belong to an open file and die with its last descriptor */

/* EAGAIN if the lock is held. ENOTSUP also where a local file system has no locks. */
int spw_local_lock(struct spw_env *env, struct spw_file *file);
/* Gives the same answer without taking the lock. */
int spw_local_test_lock(struct spw_env *env, struct spw_file *file);

/* Open files */

static inline bool spw_file_is_local(const struct spw_file *file)
{
	return file->system == NULL || file->system == &spw_local_file_system;
}

/* Creates a file with no name. Its `path` holds in this process and its forks. */
int spw_local_open_nameless(struct spw_env *env, struct spw_file *file, const char *directory,
			    char path[PATH_MAX]);

int spw_local_truncate(struct spw_env *env, struct spw_file *file, uint64_t size);

/*
 * Maps the first `size` bytes, shared and without reading ahead. A file that is to be written gets
 * its disk space first, because a full disk would otherwise show only as a signal.
 */
int spw_local_map(struct spw_env *env, struct spw_file *file, size_t size, bool writable,
		  void **address);

/* Streams and inherited descriptors. EAGAIN means that nothing has moved yet: call again. */

/* Waits a moment at most, so that the caller can look for a cancellation. No bytes is the end. */
int spw_local_read_stream(struct spw_env *env, struct spw_file *stream, void *data, size_t size,
			  size_t *moved);
/* Waits until the stream can take more, but only for a moment. */
int spw_local_await_room(struct spw_file *stream);
/* Writes once. It blocks unless the descriptor is non-blocking. */
int spw_local_write_stream(struct spw_env *env, struct spw_file *stream, const void *data,
			   size_t size, size_t *moved);
/* Writes once to a socket, and never blocks. */
int spw_local_write_socket(struct spw_env *env, struct spw_file *stream, const void *data,
			   size_t size, size_t *moved);

/* Moves the descriptor's own offset to the end of the file, and tells where it was. */
int spw_local_skip_to_end(struct spw_file *file, uint64_t *offset);

bool spw_local_is_writable(int fd);
int spw_local_close_on_exec(int fd);

/* Hints */

/* Switches O_DIRECT. file->direct tells whether that worked. */
void spw_file_set_direct(struct spw_env *env, struct spw_file *file, bool direct);
void spw_file_preallocate(struct spw_file *file, uint64_t offset, uint64_t size);
void spw_file_expect_sequential(struct spw_file *file);
void spw_file_widen_pipe(struct spw_file *stream, int size);

/* For spill/io.c and the local file system's own files */

/* Hands a request for a direct file to the kernel, if it can. `in_flight` tells. */
void spw_local_submit(struct spw_env *env, struct spw_request *request);

/* ENOTSUP for a path that is not local, and otherwise the fault hook's answer. */
int spw_local_begin(struct spw_env *env, enum spw_io_step step, const char *path);

/* Opens what was just made at `path` to the group, if it lies in a shared env->directory. */
int spw_local_follow_sharing(struct spw_env *env, const char *path);

#endif
