/* spill/fs/transfer.h - copying whole files between this machine and a remote file system. */
#ifndef SPW_SPILL_FS_TRANSFER_H
#define SPW_SPILL_FS_TRANSFER_H

#include "spill/env.h"

/* Both return 0 or an errno. A failed fetch leaves no file. */
int spw_try_send(struct spw_env *env, const char *local, const char *url);
int spw_try_fetch(struct spw_env *env, const char *url, const char *local);

/*
 * Where hosts share no disk, they pass the files of env->directory through env->mirror. These take
 * the local path, and do nothing if there is no mirror.
 */
int spw_mirrored_send(struct spw_env *env, const char *path);
int spw_mirrored_fetch(struct spw_env *env, const char *path);
/* Sends the file, and removes it here. */
int spw_mirrored_hand_over(struct spw_env *env, const char *path);
/* A file that stays is swept away with the mirror. */
void spw_mirrored_remove(struct spw_env *env, const char *path);

#endif
