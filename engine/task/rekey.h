/* engine/task/rekey.h - operators that prepare records for a shuffle, and restore them. */
#ifndef SPW_ENGINE_TASK_REKEY_H
#define SPW_ENGINE_TASK_REKEY_H

#include "engine/graph/dataset.h"

/* Makes every value 1. */
extern const struct spw_operator spw_ones;
/* These two wrap a key as a string field. The first makes keys sort the other way. */
extern const struct spw_operator spw_reverse_keys;
/* The second makes the value a part of the key. */
extern const struct spw_operator spw_whole_keys;
/* Undoes either. */
extern const struct spw_operator spw_restore_keys;

#endif
