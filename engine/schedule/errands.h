/*
 * engine/schedule/errands.h - dividing the work on a body among workers, and keeping it in order.
 *
 * An errand (engine/task/attempt.h) goes to a worker as a task does, and is retried as one. But it
 * covers no positions and commits nothing, so a crash simply forgets it. Errands are given out in
 * the order of the output and end in any order. Each has a *ticket*, with a scratch file for what
 * it makes, until the appender has reached it.
 */
#ifndef SPW_ENGINE_SCHEDULE_ERRANDS_H
#define SPW_ENGINE_SCHEDULE_ERRANDS_H

#include "engine/task/attempt.h"

struct spw_ticket {
	uint64_t file; /* an id for spw_body_path() */
	uint64_t to;   /* where the errand's stretch of its body ends */
	bool done;
	uint64_t size; /* of what is in the file, once it is done */
};

struct spw_errands {
	struct spw_env *env;
	struct spw_ticket *tickets; /* a ring */
	size_t count;
	uint64_t given, retired; /* so far */

	/* What has not been given out of the latest body. */
	struct spw_errand rest;
	struct spw_allotment allotment;
	uint64_t stride;
};

/* The files' ids follow `first_file`. Release it even after a failure. */
int spw_errands_init(struct spw_errands *errands, struct spw_env *env, unsigned workers,
		     uint64_t first_file);
/* Also removes the files. Accepts a zeroed struct. */
void spw_errands_release(struct spw_errands *errands);

/* Whether all of the latest body has been given out. Only then can the next be added. */
static inline bool spw_errands_all_given(const struct spw_errands *errands)
{
	return errands->rest.from == errands->rest.to;
}

/* `whole` is to be cut every `stride` bytes, counting its seam. */
void spw_errands_add(struct spw_errands *errands, const struct spw_errand *whole, uint64_t stride,
		     struct spw_allotment allotment);

bool spw_errands_can_give(const struct spw_errands *errands);
void spw_errands_give(struct spw_errands *errands, struct spw_assignment *assignment);
void spw_errands_accept(struct spw_errands *errands, uint64_t file, uint64_t size);

/* The oldest ticket, or NULL unless its errand is done. Retiring it frees its file for another. */
const struct spw_ticket *spw_errands_oldest(const struct spw_errands *errands);
void spw_errands_retire(struct spw_errands *errands);

#endif
