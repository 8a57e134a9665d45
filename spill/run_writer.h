/* spill/run_writer.h - the sink that writes records as runs. */
#ifndef SPW_SPILL_RUN_WRITER_H
#define SPW_SPILL_RUN_WRITER_H

#include "spill/run.h"
#include "spill/sink.h"

/*
 * Each flush ends a run. Its segments are then synced, though their directory is
 * not, and described at the end of `segments`. They take consecutive ids from
 * env->next_segment, by which the caller can remove them after a failure.
 */
struct spw_sink *spw_run_writer_new(struct spw_env *env, struct spw_buffer *segments);

/*
 * Ends blocks at `size`, so that a merge can hold more runs. A longer record is still compressed,
 * alone in its block, if it fits in SPW_BLOCK_SIZE.
 */
void spw_run_writer_set_block_size(struct spw_sink *sink, size_t size);

/* From now on it leaves the small segments, the large ones or both for someone else to sync. */
void spw_run_writer_spare_syncs(struct spw_sink *sink, bool small, bool large);

#endif
