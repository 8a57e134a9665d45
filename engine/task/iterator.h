/* engine/task/iterator.h - reading a materialized dataset a record at a time. */
#ifndef SPW_ENGINE_TASK_ITERATOR_H
#define SPW_ENGINE_TASK_ITERATOR_H

#include "engine/checkpoint/fingerprint.h"
#include "engine/plan/plan.h"

/* The records between two positions of a run. */
struct spw_stored {
	struct spw_run run;
	uint64_t start, end;
	struct spw_fingerprint fingerprint; /* of the whole run, where that is known */
};

/* An iterator belongs to a function's call, or to the job. */
struct spw_iterator_owner {
	struct spw_env *env;
	spw_iterator **list; /* of the iterators that the owner must free in the end */
	spw_call *call;      /* if it is set, a failure to read fails the task */

	/* If it is set, this makes a damaged run again, and tells where the records now are. */
	int (*rebuild)(void *argument, struct spw_stored *stored);
	void *argument;
};

/* One partition of a side, or SPW_ALL_PARTITIONS. The result borrows from the side. */
struct spw_stored spw_side_partition(const struct spw_side *side, uint32_t partition);

/* The iterator keeps its own copy of the list of segments. */
int spw_iterator_open(spw_iterator **result, const struct spw_iterator_owner *owner,
		      const struct spw_stored *stored);

void spw_iterator_rewind(spw_iterator *iterator);

#endif
