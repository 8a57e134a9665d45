/* engine/rekey.h - operators that wrap keys as string fields for a shuffle, and unwrap them. */
#ifndef SPW_ENGINE_REKEY_H
#define SPW_ENGINE_REKEY_H

#include "engine/graph.h"

/* Makes keys sort the other way. */
extern const struct spw_operator spw_reverse_keys;
/* Makes the value a part of the key. */
extern const struct spw_operator spw_whole_keys;
/* Undoes either. */
extern const struct spw_operator spw_restore_keys;

#endif
