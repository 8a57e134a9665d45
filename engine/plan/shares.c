#include "engine/plan/shares.h"

#include "engine/executor/cluster/cluster.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* What no budget sees: code, stacks, the C library's heap, LMDB's pages. */
#define COORDINATOR_OVERHEAD (4 * SPW_MIB)
#define WORKER_OVERHEAD SPW_MIB

/* The coordinator's usual needs: this, and a fraction of the memory. */
#define COORDINATOR_ROOM (3 * SPW_MIB)
#define COORDINATOR_FRACTION 32
/* Of that, what must still be free when a phase starts. */
#define COORDINATOR_MARGIN (SPW_MIB * 3 / 2)

#define LEAST_SHARE (11 * SPW_MIB)
#define RECORDS_PER_SHARE 8
#define LARGEST_RECORD_EVER (1024 * SPW_MIB)

static unsigned wanted_workers(const spw_job *job)
{
	return spw_max(job->settings.workers, 1);
}

static struct spw_shares usual_shares(const spw_job *job)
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

static int spread(spw_job *job, struct spw_shares *shares)
{
	int rc = spw_cluster_open(job);

	if (rc == SPW_OK)
		shares->workers = spw_max(spw_cluster_seats(job->cluster, shares->local), 1);
	return rc;
}

int spw_shares_divide(spw_job *job, unsigned most_workers, struct spw_shares *shares)
{
	size_t available = spw_budget_available(&job->env);
	size_t pool = available - spw_min(available, COORDINATOR_MARGIN);
	size_t least;

	*shares = usual_shares(job);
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
	return spw_settings_use_cluster(&job->settings) ? spread(job, shares) : SPW_OK;
}

void spw_shares_lend(spw_job *job, const struct spw_shares *shares)
{
	spw_budget_trim(&job->env);
	job->env.budget.limit -= shares->local * (shares->each + WORKER_OVERHEAD);
}

void spw_shares_take_back(spw_job *job)
{
	job->env.budget.limit = job->settings.memory - COORDINATOR_OVERHEAD;
	job->env.largest_record = usual_shares(job).largest_record;
}

size_t spw_job_allowance(spw_job *job)
{
	return spw_share_allowance(usual_shares(job).each);
}

void spw_shares_advise(spw_job *job)
{
	struct spw_error *error = &job->env.error;
	size_t share = error->record_size * RECORDS_PER_SHARE + WORKER_OVERHEAD;
	size_t memory = share * wanted_workers(job) + COORDINATOR_OVERHEAD + COORDINATOR_ROOM;

	if (error->code != SPW_EMEMORY || error->record_size == 0)
		return;
	memory += memory / (COORDINATOR_FRACTION - 1);
	spw_error_advise(error, "run it with --memory %zuM%s", memory / SPW_MIB + 1,
			 wanted_workers(job) > 1 ? ", or with less and fewer --workers" : "");
	error->record_size = 0;
}

uint64_t spw_process_memory(void)
{
	static const char label[] = "\nPss:";
	char text[512] = { 0 };
	int fd = open("/proc/self/smaps_rollup", O_RDONLY | O_CLOEXEC);
	const char *line;

	if (fd < 0)
		return 0;
	line = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, label) : NULL;
	(void)close(fd);
	return line != NULL ? strtoull(line + strlen(label), NULL, 10) * SPW_KIB : 0;
}
