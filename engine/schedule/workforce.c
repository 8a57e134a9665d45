#include "engine/schedule/workforce.h"

#include "engine/executor/cluster/remote.h"
#include "engine/executor/in_process.h"
#include "engine/executor/pool.h"

/*
 * A worker costs a fork and the page faults of its buffers, and its runs cost every other worker
 * a seek. Sorting this much takes a tenth of a second or more, which dwarfs those costs.
 */
#define BYTES_PER_WORKER (32 * SPW_MIB)
/* So few workers waste little, however small the input. */
#define ALWAYS_REPAID 8

/* The coordinator may have few descriptors to spare. */
#define MOST_RUNS_IN_PROCESS 8

#define UNFORESEEABLE UINT64_MAX

static struct spw_backend *new_backend(spw_job *job)
{
	if (spw_settings_use_cluster(&job->settings))
		return spw_cluster_backend_new(job);
	if (job->settings.workers == 0)
		return spw_in_process_backend_new(job);
	return spw_pool_backend_new(job, -1);
}

int spw_workforce_engage(spw_job *job)
{
	spw_sigchld_hold(&job->sigchld);
	if (job->backend == NULL)
		job->backend = new_backend(job);
	return job->backend != NULL ? SPW_OK : (int)job->env.error.code;
}

void spw_workforce_dismiss(spw_job *job)
{
	if (job->backend != NULL && job->backend->ops->await_workers != NULL)
		job->backend->ops->await_workers(job->backend);
	spw_sigchld_release(&job->sigchld);
}

static uint64_t source_bytes(const struct spw_source *source)
{
	const struct spw_input *input = &source->files;
	uint64_t bytes = 0;

	if (!source->format->reads_files || input->encoding != NULL)
		return UNFORESEEABLE;
	for (size_t i = 0; i < spw_input_count(input); i++) {
		const struct spw_input_file *file = spw_input_file(input, i);

		if (spw_input_archive(input, file) != SPW_NO_ARCHIVE)
			return UNFORESEEABLE;
		bytes += file->stored_size;
	}
	return bytes;
}

/* A function or an archive may take any time for a byte. */
static uint64_t leg_bytes(const struct spw_plan *plan, const struct spw_leg *leg)
{
	if (spw_leg_calls_functions(plan, leg))
		return UNFORESEEABLE;
	if (leg->source != NULL)
		return source_bytes(leg->source);
	return spw_run_totals(leg->runs[0]).weight;
}

/* Counting a few stored records takes far less time than a fork, and runs none of the user's code.
 */
static bool needs_no_worker(const spw_job *job, const struct spw_plan *plan)
{
	const struct spw_leg *leg = spw_plan_leg(plan, 0);
	const struct spw_operator *operation;

	if (job->backend->is_remote || !plan->rules.is_small || spw_plan_leg_count(plan) != 1 ||
	    leg->source != NULL || leg->step_count != 1)
		return false;
	operation = spw_plan_step(plan, leg->first_step)->function->operation;
	return operation != NULL && operation->only_counts &&
	       spw_run_totals(leg->runs[0]).weight < SPW_DIRECT_SEGMENT_SIZE / 2 &&
	       spw_run_count(leg->runs[0]) <= MOST_RUNS_IN_PROCESS;
}

int spw_workforce_open(spw_job *job, const struct spw_plan *plan, struct spw_executor **executor)
{
	if (plan->shares.workers == 1 && needs_no_worker(job, plan))
		return spw_in_process_open(job, plan, executor);
	return job->backend->ops->open(job->backend, plan, executor);
}

unsigned spw_workforce_repaid(const struct spw_planner *planner)
{
	const spw_dataset *dataset = planner->dataset;
	const struct spw_plan *plan = &planner->plan;
	uint64_t total = 0;

	if (needs_no_worker(dataset->job, plan))
		return 1;
	if (dataset->job->backend->is_remote ||
	    (dataset->kind == SPW_DATASET_SAVE && dataset->save.archive != SPW_NO_ARCHIVE))
		return UINT_MAX;
	for (size_t i = 0; i < spw_plan_leg_count(plan); i++) {
		uint64_t bytes = leg_bytes(plan, spw_plan_leg(plan, i));

		if (bytes == UNFORESEEABLE)
			return UINT_MAX;
		total += bytes;
	}
	return spw_clamp(total / BYTES_PER_WORKER, ALWAYS_REPAID, UINT_MAX);
}

int spw_workforce_divide(spw_job *job, unsigned most_per_node, struct spw_shares *shares)
{
	struct spw_backend *backend = job->backend;
	int rc = spw_shares_divide(job, most_per_node, shares);

	if (rc < 0 || backend->ops->count_workers == NULL)
		return rc;
	return backend->ops->count_workers(backend, shares->local, &shares->workers);
}
