/* engine/checkpoint/scratch.h - directories in which functions and their commands keep files of
 * their own. */
#ifndef SPW_ENGINE_CHECKPOINT_SCRATCH_H
#define SPW_ENGINE_CHECKPOINT_SCRATCH_H

#include "spill/env.h"

/* Removes a file, or a directory with all that it holds. Links are not followed. */
int spw_scratch_remove(struct spw_env *env, const char *path);

#endif
