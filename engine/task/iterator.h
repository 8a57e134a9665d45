/* engine/task/iterator.h - reading a store a record at a time, in a task or in the caller. */
#ifndef SPW_ENGINE_TASK_ITERATOR_H
#define SPW_ENGINE_TASK_ITERATOR_H

#include "engine/graph/dataset.h"

/*
 * The store must be complete and open. Without a `call`, the iterator is the job's,
 * and rebuilds the store if it finds it damaged.
 */
int spw_iterator_open(spw_iterator **result, spw_dataset *store, uint32_t partition,
		      spw_call *call);

void spw_iterator_rewind(spw_iterator *iterator);

/* Fills the store's `bytes` with its values. */
int spw_broadcast_load(spw_dataset *store);

#endif
