/*
 * spill/fs/directory.h - examining, listing, making, renaming and removing paths.
 *
 * As in spill/io.h, a call named spw_try_* returns 0 or an errno and leaves env->error alone.
 * It serves a caller that expects some failures, or that is cleaning up after another error.
 */
#ifndef SPW_SPILL_FS_DIRECTORY_H
#define SPW_SPILL_FS_DIRECTORY_H

#include "spill/fs/file_system.h"
#include "spill/fs/path.h"

/* It is no failure if nothing is there: the kind is then SPW_PATH_ABSENT. */
int spw_path_examine(struct spw_env *env, const char *path, enum spw_links links,
		     struct spw_path_status *status);
/* After any failure, ENOENT included, the kind is SPW_PATH_ABSENT. */
int spw_try_examine(struct spw_env *env, const char *path, enum spw_links links,
		    struct spw_path_status *status);

/* Visits all entries but "." and "..", in any order, until one visit fails. */
typedef int spw_entry_fn(struct spw_env *env, const char *path, const char *name, void *argument);
int spw_entries_visit(struct spw_env *env, const char *path, spw_entry_fn *visit, void *argument);
int spw_try_list(struct spw_env *env, const char *path, spw_name_fn *visit, void *argument);

/* The new directory gets `mode`, less the umask. Fails if the name is taken. */
int spw_directory_make(struct spw_env *env, const char *path, mode_t mode);
int spw_try_make_directory(struct spw_env *env, const char *path, mode_t mode);

/* Makes the directory's entries durable. */
int spw_directory_sync(struct spw_env *env, const char *path);

int spw_path_rename(struct spw_env *env, const char *from, const char *to);
int spw_try_rename(struct spw_env *env, const char *from, const char *to);

/* Removes a file or an empty directory, if there is one. */
int spw_path_remove(struct spw_env *env, const char *path);
/* Returns ENOENT if there was none. */
int spw_try_remove(struct spw_env *env, const char *path);

/* Removes a file, or a directory with all that it holds, if there is one. Follows no link. */
int spw_tree_remove(struct spw_env *env, const char *path);
int spw_try_remove_tree(struct spw_env *env, const char *path);

#endif
