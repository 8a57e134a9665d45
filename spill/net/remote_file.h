/*
 * spill/net/remote_file.h - open files, for any file system that can fetch a range and send a file.
 *
 * Opening makes no request, so a missing file shows at the first read.
 *
 * Reads are fetched ahead along *streams*. A stream is a stretch of the file that the reader has
 * announced, or else the place where it happens to be. The longer it has read on without a jump,
 * the further ahead it is fetched, up to an equal part of the cache for each stream.
 *
 * Writes gather in a local scratch file, which is sent when the file is committed.
 */
#ifndef SPW_SPILL_NET_REMOTE_FILE_H
#define SPW_SPILL_NET_REMOTE_FILE_H

#include "spill/env.h"

/* For the table in spill/fs/file_system.h. */
int spw_remote_open(struct spw_env *env, struct spw_file *file, int flags, mode_t mode);
int spw_remote_file_status(struct spw_env *env, struct spw_file *file,
			   struct spw_path_status *status);
int spw_remote_read(struct spw_env *env, struct spw_file *file, void *data, size_t size,
		    uint64_t offset, size_t *moved);
int spw_remote_write(struct spw_env *env, struct spw_file *file, const void *data, size_t size,
		     uint64_t offset, size_t *moved);
int spw_remote_commit(struct spw_env *env, struct spw_file *file);
void spw_remote_abort(struct spw_env *env, struct spw_file *file);
void spw_remote_pin(struct spw_env *env, struct spw_file *file,
		    const struct spw_path_status *listed);
void spw_remote_expect(struct spw_env *env, struct spw_file *file, uint64_t offset, uint64_t size,
		       enum spw_expectation expectation);

#define SPW_REMOTE_FILE_OPERATIONS                                                                 \
	.open = spw_remote_open, .file_status = spw_remote_file_status, .read = spw_remote_read,   \
	.write = spw_remote_write, .commit = spw_remote_commit, .abort = spw_remote_abort,         \
	.pin = spw_remote_pin, .expect = spw_remote_expect

/*
 * Has a listing's visitor hear one entry. Meanwhile spw_remote_is_listed() tells its status, which
 * saves a request for each file.
 */
bool spw_remote_visit(struct spw_env *env, const char *directory, const char *name,
		      struct spw_path_status status, spw_name_fn *visit, void *argument);
bool spw_remote_is_listed(const struct spw_env *env, const char *path,
			  struct spw_path_status *status);

/* The status of a remote file or directory. In a listing, `path` is NULL. */
struct spw_path_status spw_remote_status(const char *path, enum spw_path_kind kind, uint64_t size,
					 const char *tag);
uint64_t spw_remote_version(const char *tag);

#endif
