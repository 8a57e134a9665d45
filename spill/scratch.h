/* spill/scratch.h - a file for data that one task sets aside and reads back itself. */
#ifndef SPW_SPILL_SCRATCH_H
#define SPW_SPILL_SCRATCH_H

#include "spill/env.h"

/* Opens a file in env->directory. It has no name, so it is gone once it is closed. */
int spw_scratch_open(struct spw_env *env, struct spw_file *file, const char *purpose);

#endif
