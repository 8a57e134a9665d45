/* engine/os/isolate.h - runs code that bad data may crash or hang, in a process of its own. */
#ifndef SPW_ENGINE_OS_ISOLATE_H
#define SPW_ENGINE_OS_ISOLATE_H

#include "spill/env.h"

/* `env` is the child's own, with the caller's directory and fault hook. */
typedef int spw_isolated_fn(struct spw_env *env, const void *argument);

/*
 * Returns the function's result, with its error. If it crashes, or outlasts `seconds` of
 * processor time, that is SPW_ECORRUPT and leaves no trace. Any other death is SPW_EIO.
 */
int spw_isolate(struct spw_env *env, spw_isolated_fn *function, const void *argument,
		unsigned seconds);

#endif
