/*
 * engine/checkpoint/snapshot.h - a checkpoint database for a directory that other hosts share.
 *
 * LMDB's writes and its map are not safe on a network file system. So the live file is
 * local and has no name, and the directory gets whole copies of it, each by a rename.
 * A copy is an ordinary database.
 */
#ifndef SPW_ENGINE_CHECKPOINT_SNAPSHOT_H
#define SPW_ENGINE_CHECKPOINT_SNAPSHOT_H

#include "spill/env.h"

/* Makes the live file. Its `path` holds in this process and its forks, while it is open. */
int spw_snapshot_open_live(struct spw_env *env, struct spw_file *live, char path[PATH_MAX]);

/* Copies it to `scratch`, durably, and renames that to `path`. */
int spw_snapshot_take(struct spw_env *env, struct spw_file *live, const char *scratch,
		      const char *path);

#endif
