/*
 * tests/spill/memory_fs.h - a file system in memory, for paths that start with "mem://".
 *
 * It is as strict as an object store: a file is written front to back, appears only when it is
 * committed, and gives few bytes at a time. It lives in one process.
 */
#ifndef TESTS_SPILL_MEMORY_FS_H
#define TESTS_SPILL_MEMORY_FS_H

#include "spill/env.h"

/* Empties it, but for the directory "mem://b", and mounts it. */
void memory_fs_mount(struct spw_env *env);
/* The same without rename, as one of the optional operations. */
void memory_fs_mount_without_rename(struct spw_env *env);

/* Makes the directories above the file too. */
void memory_fs_put(const char *path, struct spw_slice bytes);
/* NULL if there is no such file. The bytes are followed by a NUL. */
const char *memory_fs_text(const char *path);

/* The files and directories below a path, at any depth. */
size_t memory_fs_count(const char *path);

#endif
