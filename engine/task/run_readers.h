/* engine/task/run_readers.h - readers for the runs that earlier stages wrote. */
#ifndef SPW_ENGINE_TASK_RUN_READERS_H
#define SPW_ENGINE_TASK_RUN_READERS_H

#include "engine/task/key_range.h"

/* For one run, in which a record takes as many positions as it weighs. */
struct spw_reader *spw_stored_reader_new(struct spw_env *env, struct spw_run run, uint64_t start,
					 uint64_t end);

/*
 * Merges the runs between the range's cuts, and takes `prefix` bytes off each key. It reads ahead
 * only as far as `most_memory` allows. Its `stop` is NULL, as the pump counts its positions.
 */
struct spw_reader *spw_sorted_reader_new(struct spw_env *env, struct spw_run runs,
					 struct spw_key_range range, size_t prefix,
					 size_t most_memory);

/* What a task gives to reading ahead in its sorted input. */
static inline size_t spw_merge_memory(const struct spw_env *env)
{
	return env->budget.limit / 4;
}

#endif
