#include "engine/schedule/errands.h"

#include <assert.h>

/* With two, a worker can go on while its last errand waits for an older one. */
#define TICKETS_PER_WORKER 2

int spw_errands_init(struct spw_errands *errands, struct spw_env *env, unsigned workers,
		     uint64_t first_file)
{
	size_t count = (size_t)workers * TICKETS_PER_WORKER;

	*errands = (struct spw_errands){ .env = env, .count = count };
	errands->tickets = spw_new(env, count * sizeof(*errands->tickets));
	if (errands->tickets == NULL)
		return SPW_EMEMORY;
	for (size_t i = 0; i < count; i++)
		errands->tickets[i].file = first_file + i;
	return SPW_OK;
}

void spw_errands_release(struct spw_errands *errands)
{
	struct spw_env *env = errands->env;

	if (errands->tickets == NULL)
		return;
	/* A file that stays is swept away with the directory. */
	for (size_t i = 0; i < spw_min(errands->given, errands->count); i++)
		(void)spw_try_remove(env, spw_body_path(env, errands->tickets[i].file).text);
	spw_delete(env, errands->tickets);
}

void spw_errands_add(struct spw_errands *errands, const struct spw_errand *whole, uint64_t stride,
		     struct spw_allotment allotment)
{
	assert(spw_errands_all_given(errands) && whole->seam_size < stride);
	errands->rest = *whole;
	errands->stride = stride;
	errands->allotment = allotment;
}

bool spw_errands_can_give(const struct spw_errands *errands)
{
	return !spw_errands_all_given(errands) &&
	       errands->given - errands->retired < errands->count;
}

void spw_errands_give(struct spw_errands *errands, struct spw_assignment *assignment)
{
	struct spw_errand *rest = &errands->rest;
	struct spw_ticket *ticket = &errands->tickets[errands->given % errands->count];

	assert(spw_errands_can_give(errands));
	errands->given++;
	ticket->to = spw_min(rest->from + errands->stride - rest->seam_size, rest->to);
	ticket->done = false;
	assignment->allotment = errands->allotment;
	assignment->body = ticket->file;
	assignment->errand = *rest;
	assignment->errand.to = ticket->to;
	rest->from = ticket->to;
	rest->seam_size = 0;
}

void spw_errands_accept(struct spw_errands *errands, uint64_t file, uint64_t size)
{
	uint64_t number = file - errands->tickets[0].file;

	assert(number < errands->count && !errands->tickets[number].done);
	errands->tickets[number].done = true;
	errands->tickets[number].size = size;
}

const struct spw_ticket *spw_errands_oldest(const struct spw_errands *errands)
{
	const struct spw_ticket *ticket = &errands->tickets[errands->retired % errands->count];

	return errands->retired < errands->given && ticket->done ? ticket : NULL;
}

void spw_errands_retire(struct spw_errands *errands)
{
	assert(spw_errands_oldest(errands) != NULL);
	errands->retired++;
}
