/* engine/os/self.h - what the kernel tells this process about itself. */
#ifndef SPW_ENGINE_OS_SELF_H
#define SPW_ENGINE_OS_SELF_H

#include "spill/env.h"

/* The proportional set size in bytes, or 0 if the system does not tell. */
uint64_t spw_process_memory(void);

/* How many descriptors below `limit` are open. */
size_t spw_count_open_descriptors(size_t limit);

/* Appends the arguments after the program's name, each ended by a NUL. */
int spw_append_own_arguments(struct spw_env *env, struct spw_buffer *words);

#endif
