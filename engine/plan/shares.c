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

#define LEAST_SHARE (11 * SPW_MIB)
#define RECORDS_PER_SHARE 8
#define LARGEST_RECORD_EVER (1024 * SPW_MIB)

static unsigned wanted_workers(const spw_job *job)
{
	return spw_max(job->settings.workers, 1);
}

struct spw_shares spw_shares_usual(const spw_job *job)
{
	size_t memory = job->settings.memory;
	size_t pool =
		memory - COORDINATOR_OVERHEAD - COORDINATOR_ROOM - memory / COORDINATOR_FRACTION;
	unsigned workers =
		spw_clamp(pool / (LEAST_SHARE + WORKER_OVERHEAD), 1, wanted_workers(job));
	size_t each = pool / workers - WORKER_OVERHEAD;

	return (struct spw_shares){ workers, workers, each,
				    spw_min(each / RECORDS_PER_SHARE, LARGEST_RECORD_EVER) };
}

int spw_shares_divide(spw_job *job, unsigned most_workers, struct spw_shares *shares)
{
	size_t available = spw_budget_available(&job->env);
	size_t pool = available - spw_min(available, COORDINATOR_MARGIN);
	size_t least;

	assert(most_workers > 0);
	*shares = spw_shares_usual(job);
	least = spw_max(shares->each / 2, LEAST_SHARE * 3 / 4) + WORKER_OVERHEAD;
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
	shares->each = spw_min(shares->each, pool / shares->workers - WORKER_OVERHEAD);
	shares->local = shares->workers;
	return SPW_OK;
}

void spw_shares_lend(spw_job *job, const struct spw_shares *shares)
{
	size_t lent = shares->local * (shares->each + WORKER_OVERHEAD);

	assert(lent < job->env.budget.limit);
	spw_budget_trim(&job->env);
	job->env.budget.limit -= lent;
}

void spw_shares_take_back(spw_job *job)
{
	job->env.budget.limit = job->settings.memory - COORDINATOR_OVERHEAD;
	job->env.largest_record = spw_shares_usual(job).largest_record;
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
	spw_error_advise(error, "run it with --memory %zuM%s", memory / SPW_MIB + 1,
			 workers > 1 ? ", or with less and fewer --workers" : "");
	error->record_size = error->wanted_share = 0;
}
