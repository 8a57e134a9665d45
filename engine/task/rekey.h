/* engine/task/rekey.h - operators that prepare records for a shuffle, and restore them. */
#ifndef SPW_ENGINE_TASK_REKEY_H
#define SPW_ENGINE_TASK_REKEY_H

#include "engine/graph/function.h"

/* Makes every value 1. */
extern const struct spw_operator spw_ones;
/* Wraps each key as a descending string field, so that keys sort the other way. */
extern const struct spw_operator spw_reverse_keys;
/* Wraps each key as a string field and moves the value behind it, so that records compare whole. */
extern const struct spw_operator spw_whole_keys;
/* Undoes either of those two. */
extern const struct spw_operator spw_restore_keys;

#endif
