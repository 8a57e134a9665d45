/* engine/task/readers.h - readers for the sources that are no input files. */
#ifndef SPW_ENGINE_TASK_READERS_H
#define SPW_ENGINE_TASK_READERS_H

#include "engine/graph/dataset.h"
#include "formats/files/reader.h"
#include "spill/merge.h"

/* NULL is no bound. */
struct spw_key_range {
	const struct spw_cut *lower, *upper;
};

/* A record that is kept in memory is these, then its key and its value. */
struct spw_record_sizes {
	uint32_t key, value;
};

/* Both return its size there. */
size_t spw_record_pack(uint8_t *to, struct spw_record record);
size_t spw_record_unpack(const uint8_t *from, struct spw_record *record);

/* For a range or a records node, whose positions count records. */
struct spw_reader *spw_memory_reader_new(struct spw_env *env, const spw_dataset *source,
					 uint64_t start, uint64_t end);

/* For one run, whose positions are weights. */
struct spw_reader *spw_stored_reader_new(struct spw_env *env, struct spw_run run, uint64_t start,
					 uint64_t end);

/* Merges the runs, and takes `prefix` bytes off each key. It cannot be stopped. */
struct spw_reader *spw_sorted_reader_new(struct spw_env *env, struct spw_run runs,
					 struct spw_key_range range, size_t prefix);

/* What a task gives to reading ahead in its sorted input. */
static inline size_t spw_merge_memory(const struct spw_env *env)
{
	return env->budget.limit / 4;
}

#endif
