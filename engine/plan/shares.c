#include "engine/plan/shares.h"

#include "engine/graph/job.h"

#include <assert.h>

/* What no budget sees: code, stacks, the C library's heap, LMDB's pages. */
#define COORDINATOR_OVERHEAD (4 * SPW_MIB)
#define WORKER_OVERHEAD SPW_MIB

/* The coordinator's usual needs: this, and a fraction of the memory. */
#define COORDINATOR_ROOM (3 * SPW_MIB)
#define COORDINATOR_FRACTION 32
/* What the coordinator must still have free when a phase starts. */
#define COORDINATOR_MARGIN (SPW_MIB * 3 / 2)

/* With URLs: libcurl with its TLS library, and the coordinator's threads that upload. */
#define NETWORK_OVERHEAD (10 * SPW_MIB)
/* Each process fetches ahead. The workers together may take one part of the memory for that. */
#define LEAST_NETWORK (3 * SPW_MIB)
#define GREATEST_NETWORK (40 * SPW_MIB)
#define WORKERS_NETWORK_FRACTION 6
#define OWN_NETWORK_FRACTION 20

#define LEAST_SHARE (11 * SPW_MIB)
#define RECORDS_PER_SHARE 8
#define LARGEST_RECORD_EVER (1024 * SPW_MIB)

static unsigned wanted_workers(const spw_job *job)
{
	return spw_max(job->settings.workers, 1);
}

static bool has_network(const spw_job *job)
{
	return job->start.uses_network && job->settings.memory >= SPW_LEAST_MEMORY_FOR_URLS;
}

static size_t network_memory(const spw_job *job, size_t fraction)
{
	size_t part = job->settings.memory / fraction;

	return has_network(job) ? spw_clamp(part, LEAST_NETWORK, GREATEST_NETWORK) : 0;
}

static size_t coordinator_overhead(const spw_job *job)
{
	return COORDINATOR_OVERHEAD + (has_network(job) ? NETWORK_OVERHEAD : 0) +
	       network_memory(job, OWN_NETWORK_FRACTION);
}

struct spw_shares spw_shares_usual(const spw_job *job)
{
	size_t memory = job->settings.memory;
	size_t pool = memory - coordinator_overhead(job) - COORDINATOR_ROOM -
		      memory / COORDINATOR_FRACTION;
	size_t network =
		network_memory(job, (size_t)WORKERS_NETWORK_FRACTION * wanted_workers(job));
	size_t overhead = WORKER_OVERHEAD + network;
	unsigned workers = spw_clamp(pool / (LEAST_SHARE + overhead), 1, wanted_workers(job));
	size_t each = pool / workers - overhead;

	return (struct spw_shares){ workers, workers, each,
				    spw_min(each / RECORDS_PER_SHARE, LARGEST_RECORD_EVER),
				    network };
}

int spw_shares_divide(spw_job *job, unsigned most_workers, struct spw_shares *shares)
{
	size_t available = spw_budget_available(&job->env);
	size_t pool = available - spw_min(available, COORDINATOR_MARGIN);
	size_t overhead, least;

	assert(most_workers > 0);
	*shares = spw_shares_usual(job);
	overhead = WORKER_OVERHEAD + shares->network;
	least = spw_max(shares->each / 2, LEAST_SHARE * 3 / 4) + overhead;
	if (most_workers < shares->workers) {
		shares->each = shares->each * shares->workers / most_workers;
		shares->workers = most_workers;
	}
	shares->workers = spw_min(shares->workers, pool / least);
	if (shares->workers == 0)
		return spw_error_set(
			&job->env.error, SPW_EMEMORY,
			"the plan, its broadcasts and its open iterators take %zu bytes, "
			"which leaves too little for a worker; raise --memory",
			job->env.budget.used);
	shares->each = spw_min(shares->each, pool / shares->workers - overhead);
	shares->local = shares->workers;
	return SPW_OK;
}

void spw_shares_lend(spw_job *job, const struct spw_shares *shares)
{
	size_t lent = shares->local * (shares->each + WORKER_OVERHEAD + shares->network);

	assert(lent < job->env.budget.limit);
	spw_budget_trim(&job->env);
	job->env.budget.limit -= lent;
}

void spw_shares_take_back(spw_job *job)
{
	job->env.budget.limit = job->settings.memory - coordinator_overhead(job);
	job->env.network.memory = network_memory(job, OWN_NETWORK_FRACTION);
	job->env.largest_record = spw_shares_usual(job).largest_record;
}

int spw_shares_admit_network(spw_job *job)
{
	if (!job->start.uses_network || job->env.network.memory > 0)
		return SPW_OK;
	if (!has_network(job))
		return spw_error_set(&job->env.error, SPW_EINVAL,
				     "a job with URLs needs --memory %zuM or more",
				     SPW_LEAST_MEMORY_FOR_URLS / SPW_MIB);
	spw_shares_take_back(job);
	return SPW_OK;
}

void spw_shares_advise(spw_job *job)
{
	struct spw_error *error = &job->env.error;
	size_t share = error->record_size * RECORDS_PER_SHARE + WORKER_OVERHEAD;
	/* Where a share is too small the job goes on with fewer workers, so one such share will do.
	 */
	unsigned workers = error->record_size > 0 ? wanted_workers(job) : 1;
	size_t memory = COORDINATOR_OVERHEAD + COORDINATOR_ROOM;

	if (error->code != SPW_EMEMORY || (error->record_size | error->wanted_share) == 0)
		return;
	if (error->record_size == 0)
		share = spw_max(error->wanted_share, job->settings.memory) +
			(size_t)WORKER_OVERHEAD * wanted_workers(job);
	memory += share * workers;
	memory += memory / (COORDINATOR_FRACTION - 1);
	/* The network's two fractions come to less than a quarter of the whole. */
	if (has_network(job))
		memory += memory / 3 + 2 * NETWORK_OVERHEAD + LEAST_NETWORK * (workers + 1);
	spw_error_advise(error, "run it with --memory %zuM%s", memory / SPW_MIB + 1,
			 workers > 1 ? ", or with less and fewer --workers" : "");
	error->record_size = error->wanted_share = 0;
}
