/* spill/merge.h - combine sorted runs into one sorted stream. */
#ifndef SPW_SPILL_MERGE_H
#define SPW_SPILL_MERGE_H

#include "spill/run.h"
#include "spill/sink.h"

#define SPW_MERGE_MOST_RUNS 8192

struct spw_merge;

/* The least memory that a merge takes for itself, and then for each of its runs. */
size_t spw_merge_fixed_cost(size_t largest_record);
size_t spw_merge_run_cost(struct spw_run run);
/* The same for a run whose largest block has this size. */
size_t spw_merge_block_cost(size_t block_size);

/*
 * `list` holds the runs' segments, and must outlive the merge. Whatever `memory`
 * offers above the least goes to reading ahead. Seek before reading.
 */
int spw_merge_open(struct spw_merge **merge, struct spw_env *env, struct spw_run list,
		   size_t memory);

/*
 * Confines the stream to [lower, upper). NULL is no bound. The cuts must stay in place,
 * and their keys be padded. A key may be longer than SPW_CUT_KEY_LIMIT only in a lower cut whose
 * run and position are 0.
 */
int spw_merge_seek(struct spw_merge *merge, const struct spw_cut *lower,
		   const struct spw_cut *upper);

/*
 * For one run, which need not be sorted: confines it to the blocks that hold the
 * positions [start, end), and tells the position of the first record to come.
 */
int spw_merge_seek_positions(struct spw_merge *merge, uint64_t start, uint64_t end,
			     uint64_t *first);

/*
 * Lends a non-empty batch until the next call, or returns SPW_DONE. Equal keys come
 * in the order of their runs. Within a batch they are the very same slice.
 */
int spw_merge_next(struct spw_merge *merge, struct spw_record **records, size_t *count);

/* Accepts NULL. */
void spw_merge_free(struct spw_merge *merge);

#endif
