/* engine/checkpoint/counters.h - named sums, kept as the very bytes that are sent and stored. */
#ifndef SPW_ENGINE_CHECKPOINT_COUNTERS_H
#define SPW_ENGINE_CHECKPOINT_COUNTERS_H

#include "spill/env.h"

#include <spillway/job.h>

#define SPW_BAD_RECORDS "bad_records"
/* Counts the calls of spw_forbid_reuse(). */
#define SPW_UNREUSABLE "unreusable"

/* Takes the first counter off a list, which need not be aligned. False if none is left. */
bool spw_counters_take(struct spw_slice *list, struct spw_figure *counter);

int64_t spw_counters_get(struct spw_slice list, const char *name);
int spw_counters_add(struct spw_env *env, struct spw_buffer *list, const char *name,
		     int64_t amount);
int spw_counters_add_all(struct spw_env *env, struct spw_buffer *list, struct spw_slice others);

#endif
