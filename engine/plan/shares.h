/*
 * engine/plan/shares.h - dividing the memory between the coordinator and the workers.
 *
 * Between phases the coordinator may use it all. For each phase it lends the workers
 * equal shares of what it does not hold, and keeps a margin.
 */
#ifndef SPW_ENGINE_PLAN_SHARES_H
#define SPW_ENGINE_PLAN_SHARES_H

#include "engine/graph/job.h"

struct spw_shares {
	unsigned workers; /* at least one, even if tasks run in the caller's process */
	unsigned local;   /* of them, on each node of a cluster; all, if there is none */
	size_t each;
	size_t largest_record; /* fixed by the settings alone, so that all stages agree */
};

/*
 * Fewer workers than usual on a node, if `most_workers` asks for that, get larger shares.
 * Starts the job's cluster, if it is to have one, to count its nodes.
 */
int spw_shares_divide(spw_job *job, unsigned most_workers, struct spw_shares *shares);

/* Lower and restore the coordinator's own limit. */
void spw_shares_lend(spw_job *job, const struct spw_shares *shares);
void spw_shares_take_back(spw_job *job);

/* The part of a share that a stage's functions may take, and that its merges may. */
static inline size_t spw_share_allowance(size_t share)
{
	return share / 8 * 3;
}

/* If the job's error is a refused record, adds the --memory that would admit it. */
void spw_shares_advise(spw_job *job);

/* This process's proportional set size, or 0 if the system does not tell. */
uint64_t spw_process_memory(void);

#endif
