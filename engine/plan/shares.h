/*
 * engine/plan/shares.h - dividing the memory between the coordinator and the workers.
 *
 * Between phases the coordinator may use it all. For each phase it keeps what it holds and a
 * margin, and lends the rest to the workers in equal *shares*.
 */
#ifndef SPW_ENGINE_PLAN_SHARES_H
#define SPW_ENGINE_PLAN_SHARES_H

#include "spill/bytes.h"

#include <spillway/job.h>

struct spw_shares {
	unsigned workers; /* in all: at least one, even if tasks run in the caller's process */
	unsigned local;   /* on each node of a cluster; without one, the same as `workers` */
	size_t each;
	size_t largest_record; /* follows from the settings alone, so that all stages agree */
	size_t network;        /* beside each share, for connections and what they fetch ahead */
};

/* For one machine. If `most_workers` is less than usual, each of them gets a larger share. */
int spw_shares_divide(spw_job *job, unsigned most_workers, struct spw_shares *shares);

/* What spw_shares_divide() gives while the coordinator holds little. */
struct spw_shares spw_shares_usual(const spw_job *job);

/* Sets aside what a job that has come to use URLs needs for them. Fails if it has too little. */
int spw_shares_admit_network(spw_job *job);

/* These lower the coordinator's own limit, and restore it. */
void spw_shares_lend(spw_job *job, const struct spw_shares *shares);
void spw_shares_take_back(spw_job *job);

/* The part of a share that a task's functions may take. For its merge, see fan_in.h. */
static inline size_t spw_share_allowance(size_t share)
{
	return share / 8 * 3;
}

/* If the job's error is a refused record or page, adds the --memory that would admit it. */
void spw_shares_advise(spw_job *job);

#endif
