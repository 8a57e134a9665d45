/*
 * engine/task/chain.h - the sinks that a task's records pass through. For a shuffle:
 *
 *   operators -> [hash combiner] -> [partitioner] -> sorter -> [fold] -> run writer
 *
 * Other products end in a run writer or an encoder alone.
 */
#ifndef SPW_ENGINE_TASK_CHAIN_H
#define SPW_ENGINE_TASK_CHAIN_H

#include "engine/task/task.h"

/* Returns the first sink. NULL means that the task's error is set. */
struct spw_sink *spw_chain_new(struct spw_task *task);

#endif
